#include "project.h"

void mirror(float *u, int n) {
  for (int x = 0; x < n; ++x)
    u[x] = u[n + x];
}
