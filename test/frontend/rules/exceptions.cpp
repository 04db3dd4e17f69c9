// A call that can throw keeps its handler, and its place among the program's effects.
// RUN: %compare | FileCheck %s --match-full-lines
#include "Inputs/harness.h"

#include <initializer_list>

struct Singular {};
static double checked(double a) { return a == 0 ? throw Singular() : a; }
TESSERA_PURE_OP("n.inv") double inv(double a) { return count(), 1 / checked(a); }
TESSERA_PURE_OP("n.mul") double mul(double a, double b) { return count(), a * checked(b); }
TESSERA_PURE_OP("n.solve") double solve(double a, double b) { return count(), b / checked(a); }
TESSERA_RULE("n.mul(n.inv(a), b) -> n.solve(a, b)")

static double state;
__attribute__((noinline)) static void tryBoth(double (*step)(double)) {
  for (double a : {0, 4}) {
    try {
      state = 0;
      show(step(a + opaque()));
    } catch (Singular) {
      show(-2);
    }
    show(state);
  }
}
#define STEP(name)                                                                                 \
  static double name##Step(double a);                                                              \
  CASE(name) { tryBoth(name##Step); }                                                              \
  static double name##Step(double a)

// CHECK: sameTry: 3 -> 2
STEP(sameTry) {
  try {
    double i = inv(a);
    return mul(i, 2);
  } catch (Singular) {
    return -1;
  }
}

// CHECK-NEXT: outOfTry: 3 -> 3
STEP(outOfTry) {
  double i;
  try {
    i = inv(a);
  } catch (Singular) {
    return -1;
  }
  return mul(i, 2);
}

// CHECK-NEXT: intoTry: 3 -> 3
STEP(intoTry) {
  double i = inv(a);
  try {
    return mul(i, 2);
  } catch (Singular) {
    return -1;
  }
}

// CHECK-NEXT: pastOutput: 3 -> 3
STEP(pastOutput) {
  double i = inv(a);
  show(7);
  return mul(i, 2);
}

// CHECK-NEXT: pastStore: 3 -> 3
STEP(pastStore) {
  double i = inv(a);
  state = 1;
  return mul(i, 2);
}

// The handler sees a local variable, which is in a register by now.
// CHECK-NEXT: pastLocal: 3 -> 3
STEP(pastLocal) {
  int stage = 0;
  try {
    double i = inv(a);
    stage = 1;
    return mul(i, 2);
  } catch (Singular) {
    return stage;
  }
}

// CHECK-NEXT: onlyToSeeIfItThrows: 2 -> 2
STEP(onlyToSeeIfItThrows) {
  try {
    inv(a);
  } catch (Singular) {
    return -1;
  }
  return 1;
}

// A lack of memory may be reported later.
TESSERA_PURE_OP("n.neg") double neg(double a) { return count(), delete new int, -a; }
TESSERA_PURE_OP("n.sub") double sub(double a, double b) { return count(), delete new int, a - b; }
TESSERA_PURE_OP("n.add") double add(double a, double b) { return count(), delete new int, a + b; }
TESSERA_RULE("n.add(a, n.neg(b)) -> n.sub(a, b)")
// CHECK-NEXT: onlyAllocates: 4 -> 2
STEP(onlyAllocates) {
  double n = neg(a);
  show(7);
  return add(2, n);
}
