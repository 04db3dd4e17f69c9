// AddressSanitizer sees the user's own loop, marked or not, and so finds its mistake.
// RUN: %tessera-cc -O1 -w -fsanitize=address %s -o %t && not %t 2>&1 | FileCheck %s
// RUN: %tessera-cc -O1 -Werror -fsanitize=address -fplugin-arg-tessera-auto -DUNMARKED %s -o %t
// RUN: not %t 2>&1 | FileCheck %s
// CHECK: heap-buffer-overflow
#include <stdlib.h>

__attribute__((noinline)) void smooth(const double *u, double *v, int n) {
#ifndef UNMARKED
#pragma tessera stencil
#endif
  for (int y = 1; y < n; ++y) // one row too many
    for (int x = 0; x < n; ++x)
      v[y * n + x] = u[(y - 1) * n + x] + u[(y + 1) * n + x];
}

int main(void) {
  const int n = 48;
  double *u = calloc(n, n * sizeof *u), *v = calloc(n, n * sizeof *v);
  smooth(u, v, n);
  int status = v[n] != 0;
  free(u);
  free(v);
  return status;
}
