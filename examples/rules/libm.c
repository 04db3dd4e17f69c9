// The mean cosine of the directions of many vectors, by way of their angles.
//   clang-22 -O2 -fplugin=tessera -Rpass=tessera libm.c -lm
//   ./a.out [REPEATS]
// With -DBY_HAND, the source is what the rule makes of it.
#include <stdio.h>
#include <stdlib.h>
#include <tessera/rules/libm_inexact.h>

static double alignment(double x, double y) {
#ifndef BY_HAND
  double angle = atan2(y, x);
  return cos(angle);
#else
  double square = x * x + y * y;
  return square > 1e-290 && square < 1e290 ? x / sqrt(square) : cos(atan2(y, x));
#endif
}

int main(int argc, char **argv) {
  int repeats = argc > 1 ? atoi(argv[1]) : 1;
  double total = 0;
  for (int row = 0; row < repeats; ++row)
    for (int column = -300; column < 700; ++column)
      total += alignment(column, row % 100);
  printf("%.6g\n", total / repeats / 1000);
}
