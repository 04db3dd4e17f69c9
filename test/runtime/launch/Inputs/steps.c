// usage: steps SIDE DEPTH CALLS [turns|fork]
// Calls a sweep again and again. All cells are small integers, so every build prints the same.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((tessera_stencil)) void sweep(float *v, const float *u, const float *weight, int n,
                                            int depth) {
  for (int i = 1; i < n - 1; ++i)
    for (int j = 1; j < n - 1; ++j)
      for (int k = 1; k < depth - 1; ++k) {
        int p = (i * n + j) * depth + k;
        v[p] = weight[p] * u[p - n * depth] + u[p + depth] - u[p - 1];
      }
}

__attribute__((tessera_stencil)) void shift(float *v, const float *u, int n) {
  for (int p = 1; p < n; ++p)
    v[p] = u[p - 1] - u[p];
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), depth = atoi(argv[2]), cells = n * n * depth;
  const char *mode = argc > 4 ? argv[4] : "";
  float *u = calloc(cells, sizeof *u), *v = calloc(cells, sizeof *v);
  float *weight = calloc(cells, sizeof *weight);
  for (int p = 0; p < cells; ++p) {
    u[p] = (float)(p * 7 % 11);
    weight[p] = (float)(p % 3 - 1);
  }
  for (int call = 0; call < atoi(argv[3]); ++call) {
    sweep(v, u, weight, n, depth);
    if (strcmp(mode, "turns") == 0)
      shift(u, v, n);
    float *held = u;
    u = v;
    v = held;
    weight[cells / 2] += (float)(call == 2);
    if (strcmp(mode, "fork") == 0 && fork() == 0)
      exit(0);
    while (wait(NULL) > 0)
      continue;
  }
  double sum = 0;
  for (int p = 0; p < cells; ++p)
    sum += (double)u[p] * (p % 13 + 1);
  printf("sum: %.0f\n", sum);
}
