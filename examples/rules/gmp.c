// A power and then a remainder, as a first course writes it. The rule keeps the numbers small.
//   clang-22 -O2 -fplugin=tessera -Rpass=tessera gmp.c -lgmp
//   ./a.out [REPEATS]
// With -DBY_HAND, the source is what the rule makes of it.
#include <stdio.h>
#include <stdlib.h>
#include <tessera/rules/gmp.h>

static void encrypt(mpz_t cipher, const mpz_t message, unsigned long exponent,
                    const mpz_t modulus) {
#ifndef BY_HAND
  mpz_t power;
  mpz_init(power);
  mpz_pow_ui(power, message, exponent);
  mpz_mod(cipher, power, modulus);
  mpz_clear(power);
#else
  mpz_powm_ui(cipher, message, exponent, modulus);
#endif
}

int main(int argc, char **argv) {
  int repeats = argc > 1 ? atoi(argv[1]) : 1;
  mpz_t message, modulus;
  mpz_init_set_str(message, "271828182845904523536028747135266249775724709369995", 10);
  mpz_init(modulus);
  mpz_setbit(modulus, 1279);
  mpz_sub_ui(modulus, modulus, 1);
  for (int i = 0; i < repeats; ++i)
    encrypt(message, message, 257, modulus);
  printf("%lu\n", mpz_fdiv_ui(message, 1000000007));
  mpz_clears(message, modulus, NULL);
}
