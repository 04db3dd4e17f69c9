// Rules reach the program through a precompiled header, a preprocessed file, an OpenMP region,
// and the intrinsics that stand for libm's functions.
// RUN: %tessera-cc -x c-header -DHEADER %s -o %t.pch
// RUN: %tessera-cc -include-pch %t.pch -DBODY -S -emit-llvm %s -o - | FileCheck %s
// RUN: %tessera-cc -E -DHEADER -DBODY %s -o %t.i
// RUN: %tessera-cc -S -emit-llvm %t.i -o - | FileCheck %s
// RUN: %tessera-cc -DHEADER -DBODY -fopenmp -g -S -emit-llvm %s -o - | FileCheck %s
// RUN: %tessera-cc -DHEADER -DBODY -ffast-math -S -emit-llvm %s -o - | FileCheck %s
// RUN: %tessera-cc -DHEADER -DBODY -frounding-math -S -emit-llvm %s -o - | FileCheck %s
// CHECK-NOT: {{call.*@flip|@__tessera}}
// CHECK: call {{.*}}sqrt
// CHECK-NOT: {{call.*@flip|@__tessera}}
#if defined(HEADER) && !defined(INCLUDED)
#define INCLUDED
#include <tessera/rules/libm_inexact.h>
typedef struct {
  double v[4];
} Vec;
TESSERA_PURE_OP("v.flip(x: byref)") Vec flip(const Vec *x);
TESSERA_RULE("v.flip(v.flip(x)) -> x")
#endif

#ifdef BODY
void all(Vec *out, const Vec *in, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i) {
    Vec once = flip(&in[i]);
    out[i] = flip(&once);
    out[i].v[0] = cos(atan2(in[i].v[0], in[i].v[1]));
  }
}
#endif
