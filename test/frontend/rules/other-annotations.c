// Other tools' annotations survive, on an op too, and nothing of the rules is left in the module.
// RUN: %compare | FileCheck %s --check-prefix=CALLS
// RUN: %tessera-cc -S -emit-llvm %s -o - | FileCheck %s --implicit-check-not='{{[@"]_*tessera[-_]}}'
#include "Inputs/harness.h"

// CHECK: @llvm.global.annotations = appending global [2 x {{.*}} @flip, {{.*}} @flip,
__attribute__((annotate("first"), annotate("second"))) TESSERA_PURE_OP("a.flip") int flip(int x) {
  return enter(), ~x;
}
TESSERA_PURE_OP("a.same") int same(int x) { return enter(), x; }
TESSERA_RULE("a.flip(a.flip(x)) -> a.same(x)")

// CALLS: annotated: 2 -> 1
CASE(annotated) { show(flip(flip(5))); }
