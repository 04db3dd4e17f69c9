// Names that have accents, or that are keywords in CSL or Python. The test saves this file with a
// byte-order mark and CRLF line ends, in a folder with an awkward name.
#include <stdio.h>

__attribute__((tessera_stencil)) void lambda(float *var, float *été, int def, float comptime) {
  for (int fn = 1; fn < def; ++fn)
    été[fn] = comptime * var[fn - 1] + var[fn];
}

static void déjà(float *None, const float *task, int import) {
#pragma tessera stencil
  for (int x = 1; x < import; ++x)
    None[x] += task[x - 1];
}

#ifdef REFUSED
__attribute__((tessera_stencil)) void refused(volatile float *cells, int n) {
  for (int x = 0; x < n; ++x)
    cells[x] = 0;
}
#endif

int main(void) {
  float a[9] = {3, 1, 4, 1, 5, 9, 2, 6, 5}, b[9] = {0};
  lambda(a, b, 9, 2);
  déjà(a, b, 9);
  for (int x = 0; x < 9; ++x)
    printf("%g %g\n", a[x], b[x]);
}
