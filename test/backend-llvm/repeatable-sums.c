// A sum that may be regrouped is grouped in the same way on every run, whichever thread is quicker.
// RUN: %tessera-cc -O2 -fopenmp %s -o %t
// RUN: env OMP_NUM_THREADS=4 TESSERA_SCHEDULE=eager,show,width=16,depth=3 %t 2>%t.log >%t.sums
// RUN: grep 'tiles, .* 4 threads' %t.log
// RUN: sort -u %t.sums | count 1
#include <stdio.h>

enum { side = 200 };
static float a[side][side], b[side][side];

__attribute__((tessera_stencil)) static float total(int steps) {
  float sum = 0;
  for (int t = 0; t < steps; ++t) {
    sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 1; i < side - 1; ++i)
      for (int j = 1; j < side - 1; ++j)
        sum += b[i][j] = a[i - 1][j] * 0.3f - a[i][j + 1] * 0.29f;
  }
  return sum;
}

int main(int argc, char **argv) {
  for (int i = 0; i < side; ++i)
    for (int j = 0; j < side; ++j)
      a[i][j] = (float)((i * 7919 + j * j) % 1013) / 7;
  for (int run = 0; run < 300; ++run)
    printf("%a\n", total(argc + 8));
}
