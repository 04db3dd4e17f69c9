// Ops and right sides are found under the names that Clang's own code generator gives them.
// RUN: %tessera-cxx -S -emit-llvm -o /dev/null -Rpass=tessera -Xclang -verify %s -funique-internal-linkage-names
// RUN: %tessera-cxx -S -emit-llvm -o /dev/null -Rpass=tessera -Xclang -verify %s --target=arm64-apple-macos
__attribute__((pure_tessera_op("s.flip"))) static int flip(int x) { return ~x; }
#pragma tessera rule "s.flip(s.flip(x)) -> x"

int twice(int x) { return flip(flip(x)); } // expected-remark {{applied rule}}
