// Maxwell's equations in a box with absorbing ends, driven at its middle.
#pragma once

typedef struct {
  int n;
  double *ex, *ey, *ez, *hx, *hy, *hz, *medium;
  /// What the absorbing ends remember of the step before.
  double *near, *far;
} Box;

void advanceMagnetic(Box *box);
void advanceElectric(Box *box);
void absorb(Box *box);
