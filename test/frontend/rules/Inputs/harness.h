// Values go to stdout, and the number of op calls in each case to stderr; see compare.py.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <tessera/tessera.h>

static int calls, liveObjects;
static int untilFailure = -1;

// Zero, but the compiler can't know.
static inline int opaque(void) { return !!getenv("TESSERA_TEST_UNSET"); }

static inline void show(double value) {
  if (untilFailure == -1)
    printf("%.17g\n", value);
}

static inline void count(void) { ++calls; }

static inline void runCase(const char *name, void (*body)(void)) {
  calls = 0;
  puts(name);
  body();
  printf("live %d\n", liveObjects);
  fprintf(stderr, "%s: %d\n", name, calls);
#ifdef __cpp_exceptions
  // Again, with an exception at each place that may throw in turn. Nothing may leak.
  for (int place = 0, threw = 1; threw; ++place) {
    untilFailure = place;
    try {
      body();
      threw = 0;
    } catch (int) {
      threw = 1;
    }
    if (liveObjects != 0)
      abort();
  }
  untilFailure = -1;
#endif
}

#ifdef __cpp_exceptions
static inline void mayThrow() {
  if (untilFailure > 0) {
    --untilFailure;
  } else if (untilFailure == 0) {
    untilFailure = -2;
    throw 0;
  }
}
#else
static inline void mayThrow(void) {}
#endif

// The start of each op's body.
static inline void enter(void) {
  count();
  mayThrow();
}

static void (*cases[128])(void);
static const char *caseNames[128];
static int caseCount;

#define CASE(name)                                                                                 \
  static void name(void);                                                                          \
  __attribute__((constructor)) static void add_##name(void) {                                      \
    cases[caseCount] = name;                                                                       \
    caseNames[caseCount++] = #name;                                                                \
  }                                                                                                \
  static void name(void)

int main(void) {
  for (int index = 0; index < caseCount; ++index)
    runCase(caseNames[index], cases[index]);
}
