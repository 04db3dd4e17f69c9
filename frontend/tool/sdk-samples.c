// What `tessera check-sdk` runs: small kernels that between them use each form of CSL that the
// wafer back end emits. With no argument it lists them; with a name it prints that one's results.
#include <math.h>
#include <stdio.h>
#include <string.h>

#define KERNEL __attribute__((tessera_stencil)) static
#define SWEEP(rim)                                                                                 \
  for (int i = rim; i < n - (rim); ++i)                                                            \
    for (int j = rim; j < n - (rim); ++j)
#define STEPS(type) for (int t = 0; t < steps; ++t, swap(type))
#define swap(type)                                                                                 \
  ({                                                                                               \
    type *held = u;                                                                                \
    u = v;                                                                                         \
    v = held;                                                                                      \
  })
#define U(i, j) u[(i) * n + (j)]
#define V(i, j) v[(i) * n + (j)]

enum { side = 24, depth = 12, cells = side * side };

KERNEL void halos(float *u, float *v, int n, int steps) {
  STEPS(float)
  SWEEP(2)
  V(i, j) = 0.5f * U(i - 2, j) - U(i + 1, j + 1) * U(i, j - 1) + fabsf(U(i, j) - U(i, j + 2));
}

KERNEL void line(float *u, float *v, int n, int steps) {
  STEPS(float)
  for (int i = 1; i < n * n - 1; ++i)
    v[i] = -(u[i - 1] + u[i + 1]);
}

KERNEL void torus(float *u, float *v, int n, int steps) {
  STEPS(float)
  SWEEP(0) V(i, j) = 0.6f * U((i + 1) % n, j) + 0.4f * U(i, (j + n - 1) % n);
}

KERNEL void edges(float *u, float *v, int n, int steps) {
  STEPS(float) {
    for (int j = 0; j < n; ++j)
      U(0, j) = U(n - 2, j);
    for (int i = 0; i < n; ++i)
      U(i, 0) = U(i, 1);
    SWEEP(1) V(i, j) = 0.3f * U(i - 1, j) + 0.7f * U(i, j - 1);
  }
}

#define COLUMNS(rim)                                                                               \
  SWEEP(rim)                                                                                       \
  for (int k = 1; k < depth - 1; ++k)
#define AT(array, i, j, k) array[((i) * n + (j)) * depth + (k)]

KERNEL void multicast(float *u, float *v, int n, int steps) {
  STEPS(float)
  COLUMNS(1)
  AT(v, i, j, k) = 0.1f * (AT(u, i - 1, j, k) + AT(u, i + 1, j, k) + AT(u, i, j - 1, k) +
                           AT(u, i, j + 1, k) + AT(u, i, j, k - 1) + AT(u, i, j, k + 1));
}

KERNEL void relay(float *u, float *v, int n, int steps) {
  STEPS(float)
  COLUMNS(1)
  AT(v, i, j, k) = 0.1f * AT(u, i - 1, j, k) + 0.2f * AT(u, i + 1, j, k) +
                   0.3f * AT(u, i, j - 1, k) + 0.15f * AT(u, i, j + 1, k) + AT(u, i, j, k + 1);
}

KERNEL void functions(float *u, float *v, int n, int steps) {
  STEPS(float)
  SWEEP(1) {
    float x = U(i - 1, j), y = U(i, j + 1);
    V(i, j) = sqrtf(fabsf(x)) / (2 + sinf(1e5f * (float)i)) + cosf(y) * tanhf(x) +
              logf(1 + expf(-y * y)) + powf(-1.5f, (float)(j % 3)) + floorf(0.3f * (float)i) -
              ceilf(0.3f * (float)j) + (x < y ? fminf(x, 1.25f) : fmaxf(y, 1.75f));
  }
}

KERNEL void reductions(float *u, float *v, int n, int steps, float *found) {
  float most, least, sum;
  int t = 0;
  do {
    most = -INFINITY, least = INFINITY, sum = 0;
    SWEEP(1) {
      V(i, j) = 0.5f * (U(i - 1, j) + U(i, j + 1));
      most = fmaxf(most, V(i, j));
      least = fminf(least, V(i, j));
      sum += V(i, j) * U(i, j);
    }
    swap(float);
  } while (++t < steps && most - least > 0.01f);
  found[0] = most, found[1] = least, found[2] = sum, found[3] = (float)t;
}

KERNEL void lists(float *u, float *v, int n, int steps, const int *places, const float *signal,
                  float *trace) {
  STEPS(float) {
    SWEEP(1) V(i, j) = 0.5f * (U(i - 1, j) + U(i, j + 1));
    for (int s = 0; s < 2; ++s)
      V(places[s], places[s + 1]) += signal[t];
    for (int r = 0; r < 2; ++r)
      trace[t * 2 + r] = V(places[r + 1], places[r]);
  }
}

KERNEL long integers(signed char *u, signed char *v, int n, int steps) {
  long sum = 0;
  STEPS(signed char)
  SWEEP(1) {
    int mixed = U(i - 1, j) * 251 + U(i + 1, j) / 7 - (unsigned char)U(i, j - 1) % 5U;
    V(i, j) = (signed char)((mixed >> 3) ^ (mixed & 0x55));
    sum += (long)mixed * 100003 >> 9;
  }
  return sum;
}

static float u[cells], v[cells], extra[8];

static void runColumns(void kernel(float *, float *, int, int)) { kernel(u, v, 4, 3); }

static void runIntegers(void) {
  signed char a[cells], b[cells];
  for (int p = 0; p < cells; ++p)
    a[p] = b[p] = (signed char)(p * 37 % 251 - 125);
  printf("%ld\n", integers(a, b, side, 3));
  for (int p = 0; p < cells; ++p)
    printf("%d\n%d\n", a[p], b[p]);
}

int main(int argc, char **argv) {
  for (int p = 0; p < cells; ++p) {
    u[p] = 1 + (float)(p * 37 % 101) / 101;
    v[p] = 2 - (float)(p * 53 % 97) / 97;
  }
#define SAMPLE(name, call)                                                                         \
  if (argc < 2)                                                                                    \
    puts(#name);                                                                                   \
  else if (strcmp(argv[1], #name) == 0)                                                            \
  call
  SAMPLE(halos, halos(u, v, side, 3));
  SAMPLE(line, line(u, v, side, 3));
  SAMPLE(torus, torus(u, v, side, 3));
  SAMPLE(edges, edges(u, v, side, 3));
  SAMPLE(multicast, runColumns(multicast));
  SAMPLE(relay, runColumns(relay));
  SAMPLE(functions, functions(u, v, side, 1));
  SAMPLE(reductions, reductions(u, v, side, 3, extra));
  SAMPLE(lists, lists(u, v, side, 3, (int[]){2, 7, 4}, (float[]){1, -2, 3}, extra));
  SAMPLE(integers, runIntegers());
  for (int p = 0; argc > 1 && p < cells; ++p)
    printf("%.9e\n%.9e\n%.9e\n", u[p], v[p], extra[p % 8]);
}
