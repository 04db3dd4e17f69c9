// A name that the program defines as a constant is that constant, never a variable.
// RUN: %compare | FileCheck %s --match-full-lines
// RUN: %tessera-cxx -fsyntax-only -Xclang -verify -DUNMATCHABLE %s
#include "Inputs/harness.h"

#include <string.h>

namespace calc {
enum Mode { Add, Mul };
enum class Sign { Plus = 1, Minus = -1 };
TESSERA_PURE_OP("c.apply") int apply(Mode m, int x, int y) {
  return enter(), m == Add ? x + y : x * y;
}
TESSERA_PURE_OP("c.sign") int sign(Sign s, int x) { return enter(), int(s) * x; }
} // namespace calc
TESSERA_RULE("c.apply(Add, x, y) -> x + y")
TESSERA_RULE("c.sign(calc::Sign::Minus, x) -> -x")

// CHECK: enumerators: 4 -> 2
CASE(enumerators) {
  show(apply(calc::Add, 2, 7)), show(apply(calc::Mul, 2, 7));
  show(sign(calc::Sign::Plus, 3)), show(sign(calc::Sign::Minus, 3));
}

#define SQUARE (TWO)
#define TWO 2u
TESSERA_PURE_OP("c.pow") double power(double x, int n) {
  return enter(), n == 0 ? 1 : n == 2 ? x * x : x;
}
TESSERA_RULE("c.pow(x, SQUARE) -> x * x")
namespace app {
TESSERA_RULE("c.pow(x, none) -> 1")
constexpr int none = 0;
} // namespace app

// CHECK-NEXT: macrosAndConstants: 3 -> 1
CASE(macrosAndConstants) { show(power(3, 2)), show(power(3, app::none)), show(power(3, 1)); }

struct Pair {
  int a, b;
};
const int p = 1, k = 2;
TESSERA_PURE_OP("c.first(p: byref)") int first(const Pair &pair) { return enter(), pair.a; }
TESSERA_PURE_OP("c.swap(p: byref)") Pair swapped(const Pair &pair) {
  return enter(), Pair{pair.b, pair.a};
}
TESSERA_PURE_OP("c.twice") int twice(int x) { return enter(), 2 * x; }
TESSERA_RULE("c.swap(c.swap(p)) -> p")
TESSERA_VARIABLES("k")
TESSERA_RULE("c.twice(k) -> k + k")

// CHECK-NEXT: onlyNamesakes: 4 -> 1
CASE(onlyNamesakes) { show(first(swapped(swapped({p, k})))), show(twice(5)); }

#define LIMIT 7
int table = 30, row[2] = {5, 6};
TESSERA_PURE_OP("c.run") int run(int x) { return enter(), enter(), x + 39; }
TESSERA_PURE_OP("c.with")
int with(int x, const int *a, const int *b, const char *text, calc::Mode m) {
  return enter(), x + *a + b[1] + int(strlen(text)) + m;
}
TESSERA_RULE("if x < LIMIT, c.run(x) -> c.with(x, @table, row, 'cg', calc::Mul)")

// CHECK-NEXT: onTheRight: 4 -> 3
CASE(onTheRight) { show(run(1)), show(run(9)); }

#ifdef UNMATCHABLE
#define MASK (1 << 3)
// expected-warning@+1 {{'MASK' is a constant of the program, but no plain number}}
#pragma tessera rule "c.pow(x, MASK) -> x"
#endif
