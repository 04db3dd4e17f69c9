// Sweeps in a file of their own. Grids are n cells a side, rim included.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

void relax(double *to, const double *from, int n, double rate);
double *makeGrid(long cells, unsigned seed);
unsigned long hashOf(const void *cells, long bytes);

#ifdef __cplusplus
}
#endif
