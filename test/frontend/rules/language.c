// Literals, arithmetic, conditions, and the order of rules.
// RUN: %compare -Wno-unknown-pragmas | FileCheck %s --match-full-lines
#include "Inputs/harness.h"

TESSERA_PURE_OP("n.pow(x, n)") double power(double x, int n) {
  enter();
  double result = 1;
  for (int i = 0; i < abs(n); ++i)
    result *= x;
  return n < 0 ? 1 / result : result;
}
#pragma optimize "n.pow(x, -1) -> 1 / x"
#pragma tessera rule "n.pow(x, 0)"                                                                 \
                     " -> 1"
#pragma tessera rule "if n > 0 && n <= 4, n.pow(x, n) -> x * n.pow(x, n - 1)"
// CHECK: literals: 3 -> 1
CASE(literals) { show(power(4, -1)), show(power(4, 0)), show(power(4, -2)); }
// CHECK-NEXT: settledCondition: 2 -> 1
CASE(settledCondition) { show(power(1.5, 4)), show(power(1.5, 5)); }

TESSERA_PURE_OP("n.mod") unsigned modulo(unsigned x, unsigned m) { return enter(), x % m; }
TESSERA_PURE_OP("n.div") unsigned quotient(unsigned x, unsigned m) { return enter(), x / m; }
TESSERA_RULE("if x < m, n.mod(x, m) -> x")
TESSERA_RULE("if !(m != 1), n.mod(x, m) -> 0")
TESSERA_RULE("n.div(x, x) -> 1")
TESSERA_RULE("n.div(x, 4000000000) -> x / 4000000000")
TESSERA_RULE("n.div(n.div(x, 2), m) -> x / 2 / m")
// CHECK-NEXT: testedCondition: 4 -> 2
CASE(testedCondition) {
  unsigned x[] = {3, 9, 4000000001U, 7}, m[] = {5, 5, 7, 1};
  for (int i = 0; i < 4; ++i)
    show(modulo(x[i], m[i]));
}
// CHECK-NEXT: unsignedArithmetic: 3 -> 0
CASE(unsignedArithmetic) {
  unsigned x = 4100000000U + opaque();
  show(quotient(x, 4000000000U)), show(quotient(quotient(x, 2), 3));
}
// CHECK-NEXT: repeatedVariable: 2 -> 1
CASE(repeatedVariable) {
  unsigned x = 6 + opaque(), y = 3 + opaque();
  show(quotient(x + 1, x + 1)), show(quotient(x, y));
}

// In C, one name for two functions is the only way to overload.
TESSERA_PURE_OP("n.add") float addFloat(float x, float y) { return enter(), x + y; }
TESSERA_PURE_OP("n.add") double addDouble(double x, double y) { return enter(), x + y; }
TESSERA_PURE_OP("n.tenth") float tenthFloat(float x) { return enter(), x * 0.1F; }
TESSERA_PURE_OP("n.tenth") double tenthDouble(double x) { return enter(), x * 0.1; }
TESSERA_RULE("n.add(x, -0.0) -> x")
TESSERA_RULE("n.add(n.tenth(x), 0.1) -> n.add(0.1, x * 0.1)")
// CHECK-NEXT: floatLiterals: 6 -> 3
CASE(floatLiterals) {
  show(addDouble(-0.0, -0.0)), show(addDouble(-0.0, 0.0));
  show(addFloat(tenthFloat(9), 0.1F)), show(addDouble(tenthDouble(9), 0.1));
}

// Both rules hold, and the first is the cheaper.
TESSERA_PURE_OP("n.len") int length(const char *text) { return enter(), text ? 1 : 0; }
TESSERA_RULE("n.len(0) -> 0")
TESSERA_RULE("n.len(0) -> n.div(0, 5)")
// CHECK-NEXT: firstRuleWins: 2 -> 1
CASE(firstRuleWins) { show(length(NULL)), show(length("a")); }

// A right side is often written as its left side.
TESSERA_PURE_OP("n.next") int next(int x) { return enter(), x + 1; }
static int helper(int x) { return next(next(x)); }
TESSERA_PURE_OP("n.skip") int skip(int x) { return helper(x); }
TESSERA_RULE("n.next(n.next(x)) -> n.skip(x)")
// CHECK-NEXT: notInsideItsRightSide: 2 -> 2
CASE(notInsideItsRightSide) { show(next(next(1))); }
