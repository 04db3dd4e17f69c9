#include "box.h"

static void absorbAt(double *field, double *before, int n, int wall, int inside) {
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j) {
      double *row = field + (i * n + j) * n;
      row[wall] = before[i * n + j] - (row[inside] - row[wall]) / 3;
      before[i * n + j] = row[inside];
    }
}

void absorb(Box *box) {
  absorbAt(box->ex, box->near, box->n, 0, 1);
  absorbAt(box->ex, box->far, box->n, box->n - 1, box->n - 2);
}
