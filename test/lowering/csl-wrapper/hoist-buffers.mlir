// RUN: tessera-opt %s --csl-wrapper-hoist-buffers --split-input-file --verify-diagnostics \
// RUN:   --mlir-use-nameloc-as-prefix | FileCheck %s

// CHECK: program {
// CHECK-NEXT: ^bb0(%{{.*}}: i16, %{{.*}}: i16, %[[DEPTH:.*]]: i16):
// CHECK-NEXT: %buf = memref.alloc() : memref<8xf32>
// CHECK-NEXT: %[[TWICE:.*]] = arith.addi %[[DEPTH]], %[[DEPTH]]
// CHECK-NEXT: %[[SIZE:.*]] = arith.index_cast %[[TWICE]]
// CHECK-NEXT: %[[INNER:.*]] = memref.alloc(%[[SIZE]])
// CHECK-NEXT: csl_wrapper.import
// CHECK-NEXT: %buf_ptr = csl_wrapper.address_of %buf
// CHECK: csl_wrapper.entry "go" {
// CHECK-NOT: memref.alloc
// CHECK: memref.store %{{.*}}, %[[INNER]]
csl_wrapper.module "k" for "wse3" params [#csl_wrapper.param<"depth" : i16>] layout {
^bb0(%x: i16, %y: i16, %width: i16, %height: i16, %depth: i16):
  csl_wrapper.yield []
} program {
^bb0(%width: i16, %height: i16, %depth: i16):
  %time = csl_wrapper.import "<time>" []
  %exported = memref.alloc() : memref<8xf32>
  %pointer = csl_wrapper.address_of %exported : memref<8xf32> -> !csl_wrapper.pointer<f32>
  csl_wrapper.export "buf" = %pointer : !csl_wrapper.pointer<f32>
  csl_wrapper.entry "go" {
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    scf.for %i = %zero to %one step %one {
      %twice = arith.addi %depth, %depth : i16
      %size = arith.index_cast %twice : i16 to index
      %inner = memref.alloc(%size) : memref<?xi16>
      memref.store %depth, %inner[%i] : memref<?xi16>
    }
  }
  csl_wrapper.yield []
}

// -----

csl_wrapper.module "k" for "wse3" params [] layout {
^bb0(%x: i16, %y: i16, %width: i16, %height: i16):
  csl_wrapper.yield []
} program {
^bb0(%width: i16, %height: i16):
  csl_wrapper.entry "go" {
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    scf.for %i = %zero to %one step %one {
      // expected-error @+2 {{the size of this buffer is known only at run time}}
      // expected-note @+1 {{compute the size from constants and module parameters}}
      %buffer = memref.alloc(%i) : memref<?xf32>
    }
  }
  csl_wrapper.yield []
}
