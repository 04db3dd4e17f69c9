#include "project.h"

void swap(float **u, float **v) {
  float *old = *u;
  *u = *v, *v = old;
}
