// Loops that only resemble stencils are neither listed nor marked.
// RUN: tessera scan %s -- | FileCheck %s --implicit-check-not=ordinary-code.c
int next(void);

void grey(const unsigned char *rgb, unsigned char *out, long n) {
  for (long i = 0; i < n; ++i)
    out[i] = rgb[3 * i] + rgb[3 * i + 1] + rgb[3 * i + 2] + next();
}

void butterflies(float *block) {
  for (int i = 0; i < 8; ++i)
    block[i] = block[i + 8] + block[i + 16];
}

static int bit(int *state) { return *state > 7 ? next() : *state > 3 ? 2 : *state & 1 ? 1 : 0; }
static int nibble(int *state) { return bit(state) + bit(state) + bit(state) + bit(state); }
static int word(int *state) { return nibble(state) + nibble(state) + nibble(state); }

// The decoder's own loop is not even tried, but a stencil inside it is found.
void decode(int *state, int *u, int *v, long n, int rows) {
  for (int row = 0; row < rows; ++row) {
    u[row] = word(state) + word(state) + word(state) + word(state) + word(state);
    // CHECK: ordinary-code.c:[[@LINE+1]]: decode: 2-point line of 32-bit integers
    for (long i = 1; i < n - 1; ++i)
      v[i] = u[i - 1] + u[i + 1];
  }
}
// CHECK: ordinary-code.c:[[@LINE-7]]: decode: a time loop that reaches
// CHECK: ordinary-code.c:{{.*}}'next' is defined in no scanned file
// CHECK: 1 stencil loop and 0 near misses
