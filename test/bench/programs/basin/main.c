#include "basin.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double *filled(int n, double level, int period) {
  double *field = malloc(sizeof(double) * n * n);
  for (int p = 0; p < n * n; ++p)
    field[p] = level + 1e-3 * (p % period);
  return field;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 2050, steps = argc > 2 ? atoi(argv[2]) : 150;
  Basin basin = {n,
                 {filled(n, 0, 7), filled(n, 0, 11), filled(n, 1, 13)},
                 {filled(n, 0, 1), filled(n, 0, 1), filled(n, 1, 1)},
                 filled(n, 0, 1),
                 filled(n, 0, 1),
                 filled(n, 0, 1)};
  clock_t spent = 0;
  for (int step = 0; step < steps; ++step) {
    wrap(basin.now.u, n), wrap(basin.now.v, n), wrap(basin.now.height, n);
    spent -= clock();
    findFluxes(&basin);
    wrap(basin.east, n), wrap(basin.north, n), wrap(basin.head, n);
    advance(&basin, 0.005);
    spent += clock();
  }
  double volume = 0;
  for (int p = 0; p < n * n; ++p)
    volume += basin.now.height[p] * (1 + p % 3);
  printf("%a\n", volume);
  fprintf(stderr, "%.3f s\n", (double)spent / CLOCKS_PER_SEC);
}
