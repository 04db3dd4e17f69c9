// Ordinary code around and between two calls.
// RUN: %compare -lgmpxx -lgmp -Wl,--wrap=__gmpz_pow_ui | FileCheck %s --match-full-lines
#include "Inputs/harness.h"

#include <gmpxx.h>
#include <optional>
#include <tessera/rules/gmp.h>
#include <vector>

struct Big {
  double v[9];
};
TESSERA_PURE_OP("b.neg(x: byref)") Big neg(const Big &x) { return count(), Big{{-x.v[0]}}; }
TESSERA_RULE("b.neg(b.neg(x)) -> x")

struct Box {
  Big big;
  const Big &get() const { return big; }
};
// CHECK: getter: 2 -> 0
CASE(getter) {
  Big x{{3}};
  Box box{neg(x)};
  show(neg(box.get()).v[0]);
}

// CHECK-NEXT: pair: 2 -> 0
CASE(pair) {
  Big x{{3}};
  auto [once, other] = std::pair<Big, int>{neg(x), 1};
  show(neg(once).v[0] + other);
}

// CHECK-NEXT: optional: 2 -> 0
CASE(optional) {
  Big x{{3}};
  std::optional<Big> once = neg(x);
  show(neg(*once).v[0]);
}

using Vector = std::vector<int>;
TESSERA_PURE_OP("v.rev(x: byref)") Vector rev(const Vector &x) {
  return count(), Vector(x.rbegin(), x.rend());
}
TESSERA_RULE("v.rev(v.rev(x)) -> x")
static void (*volatile unknownCode)() = [] {};
// CHECK-NEXT: unrelatedCall: 3 -> 1
CASE(unrelatedCall) {
  Vector x = rev({1, 2}), once = rev(x);
  unknownCode();
  show(rev(once)[0]);
}

extern "C" void __real___gmpz_pow_ui(mpz_ptr, mpz_srcptr, unsigned long);
extern "C" void __wrap___gmpz_pow_ui(mpz_ptr r, mpz_srcptr b, unsigned long e) {
  count(), __real___gmpz_pow_ui(r, b, e);
}
__attribute__((noinline)) static mpz_class powerModulo(const mpz_class &b, const mpz_class &m) {
  mpz_class power;
  mpz_pow_ui(power.get_mpz_t(), b.get_mpz_t(), 777);
  return power % m;
}
// The remainder of a negative power is negative, unlike mpz_powm_ui's.
// CHECK-NEXT: gmpClass: 2 -> 1
CASE(gmpClass) { show(powerModulo(12345, 1009).get_d()), show(powerModulo(-12345, 1009).get_d()); }
