// What the plugin prints for tessera-opt goes through the three passes, exceptions included.
// RUN: %tessera-cxx -c -o /dev/null -fplugin-arg-tessera-dump=rules-input %s 2> %t.mlir
// RUN: tessera-opt %t.mlir --llvm-to-tessera --tessera-apply-pdl --tessera-to-llvm | FileCheck %s
// RUN: %tessera-cxx -c -o /dev/null -fplugin-arg-tessera-dump=rules %s 2>&1 \
// RUN:   | FileCheck %s --check-prefix=DUMP
struct Text {
  Text(const Text &);
  ~Text();
  char *data;
};
__attribute__((pure_tessera_op("t.reverse(x: byref)"))) Text reverse(const Text &x);
#pragma tessera rule "t.reverse(t.reverse(x)) -> x"

// CHECK-LABEL: llvm.func @_Z5twiceRK4Text(
// CHECK-NOT: {{(call|invoke) .*(reverse|TextD1)}}
// CHECK: llvm.call @_ZN4TextC1ERKS_(%arg0, %arg1)
// CHECK-NOT: {{(call|invoke) .*(reverse|TextD1)}}
// CHECK: llvm.func
// DUMP: tessera.call pure @t.reverse
// DUMP: tessera.call @rule.0.0
Text twice(const Text &x) { return reverse(reverse(x)); }
