// The check for overlap decides rightly for rows in any order, as a comparison of all pairs does.
// RUN: %tessera-cc -O2 %s -o %t
// RUN: env TESSERA_LOG=1 TESSERA_SCHEDULE=always %t 2> %t.log > %t.expected
// RUN: sed 's/ (.*//' %t.log | diff %t.expected -
// RUN: grep -q host %t.log
// RUN: grep -q "the rows of 'b' overlap" %t.log
// RUN: grep -q "'a' overlaps 'b'\|'b' overlaps 'a'" %t.log
#include <stdio.h>
#include <stdlib.h>

enum { mostRows = 300, width = 4 };

__attribute__((tessera_stencil)) void scale(float **a, float **b, int rows) {
  for (int y = 0; y < rows; ++y)
    for (int x = 0; x < width; ++x)
      b[y][x] += a[y][x];
}

int main(void) {
  static float cells[(2 * mostRows + 1) * width], *rows[2 * mostRows];
  for (int round = 0; round < 400; ++round) {
    // The rows of the two alternate or follow each other, and then some or all change places.
    int count = 1 + rand() % mostRows, swaps = round % 3 == 0 ? 2 * count : round % 5;
    for (int row = 0; row < 2 * count; ++row)
      rows[row] = cells + width * (round % 2 ? row : 2 * (row % count) + row / count);
    for (; swaps > 0; --swaps) {
      float **first = rows + rand() % (2 * count), **second = rows + rand() % (2 * count),
            *old = *first;
      *first = *second, *second = old;
    }
    if (rand() % 2)
      rows[rand() % (2 * count)] += 1 + rand() % width;

    int overlaps = 0;
    for (int i = 0; i < 2 * count; ++i)
      for (int j = 0; j < i; ++j)
        overlaps |= labs(rows[i] - rows[j]) < width;
    printf("tessera: scale: %s\n", overlaps ? "original" : "host");
    scale(rows, rows + count, count);
  }
  return 0;
}
