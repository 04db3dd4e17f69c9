#include "solver.h"

void insulate(Plate &plate) {
  for (int i = 1; i < plate.n - 1; ++i) {
    plate.at(i, 0) = plate.at(i, 1);
    plate.at(i, plate.n - 1) = plate.at(i, plate.n - 2);
  }
}
