// Takes the place of `relax`, and so must not be mistaken for the one that has the twin. It calls
// that one too, which gives the time loop a reason to try its own twin.
#define _GNU_SOURCE
#include <dlfcn.h>

#ifdef WRAP
void __real_relax(double *to, const double *from, int n, double rate);
#define relax __wrap_relax
#define replaced __real_relax
#else
#define replaced ((void (*)(double *, const double *, int, double))dlsym(RTLD_NEXT, "relax"))
#endif

void relax(double *to, const double *from, int n, double rate) {
  replaced(to, from, n, rate);
  to[n * n / 2] += from[n * n / 3];
}
