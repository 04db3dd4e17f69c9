#include "box.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double *zeros(long count) { return calloc(count, sizeof(double)); }

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 180, steps = argc > 2 ? atoi(argv[2]) : 100;
  long cells = (long)n * n * n, middle = (n / 2 * n + n / 2) * n + n / 2;
  Box box = {n,
             zeros(cells),
             zeros(cells),
             zeros(cells),
             zeros(cells),
             zeros(cells),
             zeros(cells),
             zeros(cells),
             zeros(n * n),
             zeros(n * n)};
  for (long p = 0; p < cells; ++p)
    box.medium[p] = 0.5 / (1 + p % 5 * 0.1), box.ez[p] = p % 11 * 1e-3;
  for (int step = 0; step < steps; ++step) {
    advanceMagnetic(&box);
    advanceElectric(&box);
    box.ex[middle] += sin(0.3 * step);
    absorb(&box);
    printf("%d %a\n", step, box.hy[middle + 9]);
  }
}
