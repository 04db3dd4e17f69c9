#include "project.h"

#include <stdio.h>
#include <stdlib.h>

void show(const float *u, int step) {
  if (step < 0)
    abort();
  printf("%d %a\n", step, u[side + 2]);
}

void note(int count, ...) { printf("%d\n", count); }
