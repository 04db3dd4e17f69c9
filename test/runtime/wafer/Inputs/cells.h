// Grids of noise for the wafer's C tests, printed as compare.py reads them.
#pragma once
#include <stdio.h>
#include <stdlib.h>

static unsigned nextNoise(void) {
  static unsigned long long state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (unsigned)(state >> 40);
}

// Declares an array of `count` values in [low, high).
#define NOISE(type, name, count, low, high)                                                        \
  type *name = malloc(sizeof(type) * (count));                                                     \
  const long name##Count = (count);                                                                \
  for (long cell = 0; cell < name##Count; ++cell)                                                  \
  name[cell] = (type)((low) + ((high) - (low)) * (nextNoise() / 16777216.0))

#define PRINT_AS(format, type, label, name)                                                        \
  do {                                                                                             \
    printf("%s %s:", label, #name);                                                                \
    for (long cell = 0; cell < name##Count; ++cell)                                                \
      printf(format, (type)name[cell]);                                                            \
    printf("\n");                                                                                  \
  } while (0)
#define PRINT(label, name) PRINT_AS(" %.8e", double, label, name)
#define PRINT_INTEGERS(label, name) PRINT_AS(" %ld", long, label, name)
