// Where no rule fires, the object code is that of the plain build.
// RUN: %cxx -O2 -c %s -o %t.plain.o && %tessera-cxx -O2 -c %s -o %t.o && cmp %t.plain.o %t.o
// RUN: %cxx -O0 -c %s -o %t.plain.o && %tessera-cxx -O0 -c %s -o %t.o && cmp %t.plain.o %t.o
#include <tessera/tessera.h>

struct Mat {
  double v[9];
};
TESSERA_PURE_OP("m.neg(x: byref)") inline Mat neg(const Mat &x) {
  Mat result;
  for (int i = 0; i < 9; ++i)
    result.v[i] = -x.v[i];
  return result;
}
TESSERA_PURE_OP("m.elsewhere(x: byref)") Mat elsewhere(const Mat &x);
TESSERA_PURE_OP("m.copy(x: byref)") inline Mat copy(const Mat &x) { return elsewhere(x); }
TESSERA_RULE("m.neg(m.neg(x)) -> m.copy(x)")

static Mat wrapper(const Mat &x) { return neg(x); }

Mat nearMiss(Mat x) {
  Mat once = wrapper(x);
  once.v[0] = 1;
  return neg(once);
}
