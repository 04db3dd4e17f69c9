// The GMP pack sees through the proxies of mpz_class. The linker counts the powers computed.
// RUN: %tessera-cxx -O2 -fuse-ld=lld %s -lgmpxx -lgmp -Wl,--wrap=__gmpz_pow_ui -o %t && %t | FileCheck %s
#include <cstdio>
#include <gmpxx.h>
#include <tessera/rules/gmp.h>

static int powers;
extern "C" void __real___gmpz_pow_ui(mpz_ptr, mpz_srcptr, unsigned long);
extern "C" void __wrap___gmpz_pow_ui(mpz_ptr r, mpz_srcptr b, unsigned long e) {
  ++powers, __real___gmpz_pow_ui(r, b, e);
}

__attribute__((noinline)) static mpz_class powerModulo(const mpz_class &b, const mpz_class &m) {
  mpz_class power;
  mpz_pow_ui(power.get_mpz_t(), b.get_mpz_t(), 777);
  return power % m;
}

int main() {
  // The remainder of a negative power is negative, unlike that of mpz_powm_ui.
  // CHECK: {{^}}621 after 0 powers
  // CHECK: -621 after 1 powers
  for (int base : {12345, -12345}) {
    long remainder = powerModulo(base, 1009).get_si();
    std::printf("%ld after %d powers\n", remainder, powers);
  }
}
