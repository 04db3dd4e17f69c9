// A right side in one file falls back on a function in another, where the rule fires.
// RUN: %tessera-cxx -g -O2 -fverify-intermediate-code -DHELPER -Rpass=tessera -Xclang -verify -c %s -o %t.o
// RUN: %tessera-cxx -fuse-ld=lld %s %t.o -o %t && %t | FileCheck %s
#include <stdio.h>
#include <tessera/tessera.h>

TESSERA_PURE_OP("n.inv") double inv(double a);
TESSERA_PURE_OP("n.mul") double mul(double a, double b);
TESSERA_PURE_OP("n.solve") double solve(double a, double b);
TESSERA_RULE("n.mul(n.inv(a), b) -> n.solve(a, b)")
double fallback(double a, double b);
double optedOut(double a, double b);

#ifdef HELPER
double fallback(double a, double b) { return mul(inv(a), b); } // expected-remark {{applied rule}}

TESSERA_NO_REWRITE static double inverse(double a) { return inv(a); }
template <typename T>
[[tessera_no_rewrite]] T generic(T a, T b) {
  return mul(inv(a), b);
}
__attribute__((annotate("tessera_no_rewrite"))) double annotated(double a, double b) {
  return mul(inv(a), b);
}
__attribute__((optnone, noinline)) double unoptimised(double a, double b) { return mul(inv(a), b); }
double optedOut(double a, double b) { return mul(inverse(a), b) + generic(a, b); }
#else
static int solves;
double inv(double a) { return a == 0 ? throw 0 : 1 / a; }
double mul(double a, double b) { return a * b; }
double solve(double a, double b) { return ++solves, fallback(a, b); }

int main() {
  try {
    fallback(0, 1);
  } catch (int) {
    printf("%g ", fallback(2, 6));
  }
  printf("%g ", optedOut(2, 6));
  // CHECK: 3 6 after 2 solves
  printf("after %d solves\n", solves);
}
#endif
