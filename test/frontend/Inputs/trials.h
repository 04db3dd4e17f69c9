// A `main` that calls the test's `trial` at tiny and odd sizes, for 0, 1, even and odd step counts.
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define STENCIL __attribute__((tessera_stencil))

static void trial(int n, int steps);

static unsigned long long noiseState = 1;

/// Repeatable noise in [1, 2).
static inline double noise(void) {
  noiseState = noiseState * 6364136223846793005u + 1442695040888963407u;
  return 1 + (double)(noiseState >> 40) / (1 << 24);
}

/// Zeroed memory that ends at an unmapped page, so that reading past it crashes.
static inline void *guarded(size_t bytes) {
  size_t page = 65536, usable = (bytes + page - 1) / page * page;
  // NOLINTNEXTLINE(modernize-use-nullptr): C tests include this too.
  char *start = (char *)mmap(NULL, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(start, usable, PROT_READ | PROT_WRITE);
  return start + usable - bytes;
}

static inline double *doubles(long count) {
  double *cells = (double *)guarded(count * sizeof(double));
  for (long i = 0; i < count; ++i)
    cells[i] = noise();
  return cells;
}

static inline float *floats(long count) {
  float *cells = (float *)guarded(count * sizeof(float));
  for (long i = 0; i < count; ++i)
    cells[i] = (float)noise();
  return cells;
}

static inline void showBytes(const void *start, size_t bytes) {
  unsigned long long hash = 14695981039346656037u;
  for (size_t i = 0; i < bytes; ++i)
    hash = (hash ^ ((const unsigned char *)start)[i]) * 1099511628211u;
  printf(" %016llx", hash);
}

#define SHOW(cells, count) showBytes(cells, (count) * sizeof *(cells))

int main(void) {
  const int sizes[] = {0, 1, 2, 3, 5, 19, 37}, stepCounts[] = {0, 1, 4, 7};
  for (int size = 0; size < 7; ++size)
    for (int steps = 0; steps < 4; ++steps) {
      printf("%d cells a side, %d steps:", sizes[size], stepCounts[steps]);
      trial(sizes[size], stepCounts[steps]);
      printf("\n");
    }
  return 0;
}
