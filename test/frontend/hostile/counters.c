// Counters, strides and scalars that are not what they first seem.
// RUN: %same %s --allow-original | FileCheck %s --implicit-check-not=warning
// CHECK-DAG: tessera: strided: host
// CHECK-DAG: tessera: downwards: host
// CHECK-DAG: tessera: pitched: host
// CHECK-DAG: tessera: pitched: original (the rows of 'a' run backwards or into each other)
// CHECK-DAG: tessera: carried: host
// CHECK-DAG: tessera: outlives: host
// CHECK-DAG: tessera: hashed: host
// CHECK-DAG: tessera: narrow: host
// CHECK-DAG: tessera: once: host
#include "trials.h"

STENCIL void strided(const double *a, double *b, int n, int stride) {
  for (int x = 1; x < n; x += stride)
    b[x] = a[x] - 0.3 * a[x - 1];
}

STENCIL void downwards(double *a, size_t n) {
  for (size_t x = n; x-- > 1;)
    a[x - 1] += 0.3 * a[x];
}

STENCIL void pitched(const double *a, double *b, int n, long pitch) {
  for (int y = 1; y < n; ++y)
    for (int x = 0; x < n; ++x)
      b[y * n + x] += a[y * pitch + x] - 0.3 * a[(y - 1) * pitch + x];
}

STENCIL double carried(double *a, int n) {
  double previous = 0.5;
  for (int y = 0; y < n; ++y)
    for (int x = 0; x < n; ++x) {
      double here = a[y * n + x];
      a[y * n + x] = 0.7 * here + 0.2 * previous;
      previous = here;
    }
  return previous;
}

STENCIL double outlives(const double *a, double *b, int n, int *where) {
  int x = -7, y = -9;
  double last = -1;
  for (y = 1; y < n; ++y)
    for (x = 2; x < n - 1; ++x)
      b[y * n + x] = last = a[y * n + x + 1] - a[(y - 1) * n + x];
  *where = 100 * y + x;
  return last;
}

// The increments are widened after they have wrapped, or without their sign.
STENCIL unsigned long hashed(double *a, int n, unsigned increment) {
  unsigned long state = 1, other = 2;
  for (int x = 0; x < n; ++x) {
    state += increment;
    other += (int)(increment + 0x70000000u);
    a[x] += (double)(state >> 30 & 1023) + (double)(other >> 30 & 1023);
  }
  return state ^ other;
}

STENCIL int narrow(double *a, int n) {
  unsigned char phase = 250;
  for (int x = 0; x < n; ++x)
    a[x] += phase++;
  return phase;
}

STENCIL double once(const double *a, int n) {
  double sum = 0;
  int x = 0;
  do
    sum += a[x + 1] - 0.3 * a[x];
  while (++x < n);
  return sum;
}

static void trial(int n, int steps) {
  int size = n * n + 2, where = 0;
  double *a = doubles(size), *b = doubles(size);
  strided(a, b, n, steps + 1);
  downwards(a, n);
  pitched(a, b, n, n);
  pitched(a + size - n, b, n, -n);
  printf(" %a", carried(a, n));
  printf(" %a", outlives(a, b, n, &where));
  printf(" %d %lu", where, hashed(a, n, steps % 2 ? 0x9e3779b9u : 0x20000000u));
  printf(" %d", narrow(b, n));
  printf(" %a", once(a, n));
  SHOW(a, size);
  SHOW(b, size);
}
