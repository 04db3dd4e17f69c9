#include "plate.h"

void diffuse(Plate *plate, double rate) {
  double *now = plate->now, *next = plate->next;
  int width = plate->columns + 2;
  for (int i = 1; i <= plate->rows; ++i)
    for (int j = 1; j <= plate->columns; ++j) {
      int p = i * width + j;
      next[p] =
          now[p] + rate * (now[p - width] + now[p + width] + now[p - 1] + now[p + 1] - 4 * now[p]);
    }
  plate->now = next;
  plate->next = now;
}
