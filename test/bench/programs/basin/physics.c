#include "basin.h"

void findFluxes(Basin *basin) {
  const double *u = basin->now.u, *v = basin->now.v, *h = basin->now.height;
  int n = basin->n;
  for (int i = 1; i < n - 1; ++i)
    for (int j = 1; j < n - 1; ++j) {
      int p = i * n + j;
      basin->east[p] = 0.5 * (h[p] + h[p + 1]) * u[p];
      basin->north[p] = 0.5 * (h[p] + h[p + n]) * v[p];
      basin->head[p] = 9.8 * h[p] + 0.25 * (u[p] * u[p - 1] + v[p] * v[p - n]);
    }
}

void advance(Basin *basin, double dt) {
  const double *east = basin->east, *north = basin->north, *head = basin->head;
  Water now = basin->now, next = basin->next;
  int n = basin->n;
  for (int i = 1; i < n - 1; ++i)
    for (int j = 1; j < n - 1; ++j) {
      int p = i * n + j;
      next.u[p] = 0.99 * now.u[p] - dt * (head[p + 1] - head[p]);
      next.v[p] = 0.99 * now.v[p] - dt * (head[p + n] - head[p]);
      next.height[p] = now.height[p] - dt * (east[p] - east[p - 1] + north[p] - north[p - n]);
    }
  basin->now = next, basin->next = now;
}
