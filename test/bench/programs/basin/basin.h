// Shallow water on a torus, with a clock round each part of a step.
#pragma once

typedef struct {
  double *u, *v, *height;
} Water;

typedef struct {
  int n;
  Water now, next;
  double *east, *north, *head;
} Basin;

void findFluxes(Basin *basin);
void advance(Basin *basin, double dt);
void wrap(double *field, int n);
