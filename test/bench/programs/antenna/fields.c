#include "box.h"

#define EACH_CELL(first, last)                                                                     \
  for (int i = first; i < last; ++i)                                                               \
    for (int j = first; j < last; ++j)                                                             \
      for (int k = first; k < last; ++k)
#define AT(field, di, dj, dk) box->field[((i + di) * n + j + dj) * n + k + dk]
#define HERE(field) AT(field, 0, 0, 0)

void advanceMagnetic(Box *box) {
  int n = box->n;
  EACH_CELL(0, n - 1) HERE(hx) += 0.5 * (AT(ey, 0, 0, 1) - HERE(ey) - AT(ez, 0, 1, 0) + HERE(ez));
  EACH_CELL(0, n - 1) HERE(hy) += 0.5 * (AT(ez, 1, 0, 0) - HERE(ez) - AT(ex, 0, 0, 1) + HERE(ex));
  EACH_CELL(0, n - 1) HERE(hz) += 0.5 * (AT(ex, 0, 1, 0) - HERE(ex) - AT(ey, 1, 0, 0) + HERE(ey));
}

void advanceElectric(Box *box) {
  int n = box->n;
  EACH_CELL(1, n - 1)
  HERE(ex) += HERE(medium) * (HERE(hz) - AT(hz, 0, -1, 0) - HERE(hy) + AT(hy, 0, 0, -1));
  EACH_CELL(1, n - 1)
  HERE(ey) += HERE(medium) * (HERE(hx) - AT(hx, 0, 0, -1) - HERE(hz) + AT(hz, -1, 0, 0));
  EACH_CELL(1, n - 1)
  HERE(ez) += HERE(medium) * (HERE(hy) - AT(hy, -1, 0, 0) - HERE(hx) + AT(hx, 0, -1, 0));
}
