#include <tessera/rules/gmp.h>
#include <tessera/rules/libm_inexact.h>
#include <tessera/tessera.h>
#ifdef __cplusplus
#include <tessera/rules/string.h>
#endif

TESSERA_PURE_OP("p.neg(x: byref)", sizeof(double)) double negate(const double *x);
TESSERA_OP("p.log") void record(double x);
TESSERA_RULE("p.neg(p.neg(x)) -> x")
