#include <stdio.h>
#include <tessera/tessera.h>

TESSERA_STENCIL static void shift(const float *u, float *v, long n) {
  for (long i = 1; i < n - 1; ++i)
    v[i] = u[i - 1] + 2 * u[i + 1];
}

int main(void) {
  float u[8] = {1, 2, 4, 8, 16, 32, 64, 128}, v[8] = {0};
  shift(u, v, 8);
  printf("%g %g\n", v[1], v[6]);
  return 0;
}
