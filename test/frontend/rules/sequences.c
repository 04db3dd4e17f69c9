// Several statements on either side of a rule.
// RUN: %compare | FileCheck %s --match-full-lines
#include "Inputs/harness.h"

TESSERA_OP("s.scale") void scale(int n, double k, double *y) {
  for (count(); n--;)
    y[n] *= k;
}
TESSERA_OP("s.shift") void shift(int n, double k, double *y) {
  for (count(); n--;)
    y[n] += k;
}
TESSERA_OP("s.both") void both(int n, double a, double b, double *y) {
  for (count(); n--;)
    y[n] = a * y[n] + b;
}
TESSERA_RULE("if n > 1, s.scale(n, a, y); s.shift(n, b, y) -> s.both(n, a, b, y)")

// CHECK: together: 4 -> 3
CASE(together) {
  double y[2] = {1, 2};
  for (int n = 1; n <= 2; ++n) {
    scale(n, 3, y);
    shift(n, n + 4, y);
  }
  show(y[0]), show(y[1]);
}

// CHECK-NEXT: apart: 11 -> 11
CASE(apart) {
  double y[2] = {1, 2}, z[2] = {5, 6};
  int never = opaque();
  scale(2, 3, y), shift(2, 4, z);
  scale(2, 3, y), show(y[0]), shift(2, 4, y);
  scale(2, 3, y), shift(2, y[1], y);
  scale(2, 3, y);
  if (never)
    shift(2, 4, y);
  show(y[0]);
  scale(2, 3, y);
  for (int i = 0; i < 2; ++i)
    shift(2, 4, y);
  if (never)
    scale(2, 3, y);
  shift(2, 4, y);
  show(y[0]), show(y[1]), show(z[0]);
}

TESSERA_OP("s.hint") int hint(int x) { return count(), x + 1; }
TESSERA_OP("s.solve") int solve(int x) { return 2 * x; }
TESSERA_OP("s.run") int run(int x) { return 3 * x + 2; }
TESSERA_OP("s.with") int with(int x, int a, int b) { return x + a + b; }
TESSERA_RULE("s.solve(x) -> s.hint(x); s.solve(x)")
TESSERA_RULE("s.run(x) -> h = s.hint(x); s.with(x, h, h)")

// CHECK-NEXT: onTheRight: 0 -> 2
CASE(onTheRight) { show(solve(4)), show(run(5)); }
