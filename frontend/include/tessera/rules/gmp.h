/* Rules for GMP's integers, in C and C++. They are exact.
 *
 * A rule fires only if the intermediate is never read again. To show that, make it a local
 * variable between its own mpz_init and mpz_clear, or overwrite it with the result. */
#ifndef TESSERA_RULES_GMP_H
#define TESSERA_RULES_GMP_H

#include <gmp.h>
#include <tessera/tessera.h>

#ifdef TESSERA_ENABLED
#ifdef __cplusplus
extern "C" {
#endif

/* Neither of these reads the number. */
TESSERA_OP("gmp.init(x: val=out)") void mpz_init(mpz_ptr);
TESSERA_OP("gmp.clear(x: val=out)") void mpz_clear(mpz_ptr);

TESSERA_PURE_OP("gmp.pow_ui(r: val=out mayalias, base: val=in, exponent)")
void mpz_pow_ui(mpz_ptr, mpz_srcptr, unsigned long);
TESSERA_PURE_OP("gmp.ui_pow_ui(r: val=out, base, exponent)")
void mpz_ui_pow_ui(mpz_ptr, unsigned long, unsigned long);
TESSERA_PURE_OP("gmp.mod(r: val=out mayalias, n: val=in, modulus: val=in)")
void mpz_mod(mpz_ptr, mpz_srcptr, mpz_srcptr);
TESSERA_PURE_OP("gmp.powm_ui(r: val=out mayalias, base: val=in, exponent, modulus: val=in)")
void mpz_powm_ui(mpz_ptr, mpz_srcptr, unsigned long, mpz_srcptr);
TESSERA_PURE_OP("gmp.mul(r: val=out mayalias, a: val=in, b: val=in)")
void mpz_mul(mpz_ptr, mpz_srcptr, mpz_srcptr);
TESSERA_PURE_OP("gmp.mul_2exp(r: val=out mayalias, a: val=in, bits)")
void mpz_mul_2exp(mpz_ptr, mpz_srcptr, mp_bitcnt_t);

#ifdef __cplusplus
}
#endif
#endif

TESSERA_RULE("gmp.mod(gmp.pow_ui(b, e), m) -> gmp.powm_ui(b, e, m)")
TESSERA_RULE("gmp.mul(a, gmp.ui_pow_ui(2, k)) -> gmp.mul_2exp(a, k)")
TESSERA_RULE("gmp.mul(gmp.ui_pow_ui(2, k), a) -> gmp.mul_2exp(a, k)")

#endif
