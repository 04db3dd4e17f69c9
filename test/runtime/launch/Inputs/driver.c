// usage: driver SIDE STEPS [MODE]
// A time loop whose sweeps are in another file. All cells are small integers.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void sweep(float *v, const float *u, const float *weight, int n, float bias);
void twice(float *u, float *v, int n);
void wrapped(float *v, const float *u, int n, int period);
void onHost(float *v, const float *u, int n);

static void show(const float *grid, int cells) {
  double sum = 0;
  for (int p = 0; p < cells; ++p)
    sum += (double)grid[p] * (p % 13 + 1);
  printf("%.0f\n", sum);
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]), cells = n * n;
  char mode = argc > 3 ? argv[3][0] : 0;
  float *u = malloc(cells * sizeof *u), *v = malloc(cells * sizeof *v);
  float *w = malloc(cells * sizeof *w), *weight = malloc(cells * sizeof *weight);
  for (int p = 0; p < cells; ++p) {
    u[p] = (float)(p * 7 % 11);
    v[p] = (float)(p * 5 % 13);
    w[p] = (float)(p % 4);
    weight[p] = (float)(p % 3 - 1);
  }
  for (int t = 0; t < steps; ++t) {
    if (mode == 'i') {
      twice(u, v, n);
      continue;
    }
    if (mode == 't')
      wrapped(v, u, n, n - 1);
    else if (mode == 'h' && t % 3 == 2)
      onHost(v, u, n);
    else
      sweep(v, u, weight, n, mode == 's' && t > 3 ? 2 : 1);
    float *held = u;
    u = v;
    v = mode == 'r' ? w : held;
    w = mode == 'r' ? held : w;
    if (mode == 'o' && t % 4 == 3)
      printf("%.0f\n", u[cells / 2 + 1]);
    if (mode == 'e' && t == 3)
      v[1] += 5;
    if (mode == 'w' && t == 3)
      weight[cells / 2 + 1] += 1;
    if (mode == 'c' && t == 3)
      memcpy(w, u, cells * sizeof *u);
  }
  show(u, cells), show(v, cells), show(w, cells);
}
