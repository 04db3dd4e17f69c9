#include "basin.h"

void wrap(double *field, int n) {
  for (int i = 1; i < n - 1; ++i) {
    field[i * n] = field[i * n + n - 2];
    field[i * n + n - 1] = field[i * n + 1];
  }
  for (int j = 0; j < n; ++j) {
    field[j] = field[(n - 2) * n + j];
    field[(n - 1) * n + j] = field[n + j];
  }
}
