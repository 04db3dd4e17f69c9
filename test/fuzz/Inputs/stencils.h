// What the programs of stencils.py share.
#pragma once

#include <algorithm>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

using byte = unsigned char;

/// Repeatable noise, in memory that ends at an unmapped page.
template <class T>
T *noise(long count, double scale = 1) {
  static unsigned long long state = 1;
  size_t page = 65536, bytes = count * sizeof(T), usable = (bytes + page - 1) / page * page;
  auto *start = static_cast<char *>(
      mmap(nullptr, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(start, usable, PROT_READ | PROT_WRITE);
  T *cells = reinterpret_cast<T *>(start + usable - bytes);
  for (long i = 0; i < count; ++i) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    cells[i] = T(0.5) != 0 ? T(scale * (1 + double(state >> 40) / (1 << 24))) : T(state >> 56);
  }
  return cells;
}

/// A table of the rows. An even number of them lie last row first, and so have no positive pitch.
template <class T>
T **rowsOf(T *cells, long rows, long pitch) {
  T **table = new T *[rows];
  for (long row = 0; row < rows; ++row)
    table[row] = cells + (rows % 2 ? row : rows - 1 - row) * pitch;
  return table;
}

template <class T>
void show(const T *cells, long count) {
  unsigned long long hash = 14695981039346656037u;
  for (long i = 0; i < count; ++i) {
    T cell = isnan(double(cells[i])) ? 0 : cells[i]; // a NaN's payload is outside the promise
    for (size_t at = 0; at < sizeof(T); ++at)
      hash = (hash ^ reinterpret_cast<byte *>(&cell)[at]) * 1099511628211u;
  }
  printf(" %016llx", hash);
}

// The programs run from their initialisers.
int main() {}
