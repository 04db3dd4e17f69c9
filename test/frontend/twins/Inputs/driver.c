// usage: driver SIDE STEPS
#include "sweeps.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  double *u = makeGrid((long)n * n, 1), *v = makeGrid((long)n * n, 2);
  void (*volatile sweep)(double *, const double *, int, double) = relax;
  for (int t = 0; t < steps; ++t) {
#ifdef THROUGH_POINTER
    sweep(v, u, n, 0.3 + 0.001 * t);
#else
    relax(v, u, n, 0.3 + 0.001 * t);
#endif
    double *old = u;
    u = v, v = old;
  }
  printf("%lx %lx\n", hashOf(u, 8L * n * n), hashOf(v, 8L * n * n));
}
