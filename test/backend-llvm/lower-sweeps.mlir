// RUN: tessera-opt %s --host-lower-sweeps --cse | FileCheck %s

!grid = !stencil.field<?x?xf64>

// Two slices read four rows, not six. The whole turn has no masks, and the turn at the ends has.
// CHECK-LABEL:   func.func @shares_rows
// CHECK:           scf.while
// CHECK:           scf.for
// CHECK-COUNT-4:     mem.load %{{[0-9]+}} : !mem.ptr<f64> -> vector<8xf64>
// CHECK-NOT:         mem.load
// CHECK-COUNT-2:     mem.store %{{.*}} : vector<8xf64> -> !mem.ptr<f64>
// CHECK:           scf.if
// CHECK-COUNT-4:     mem.load %{{.*}} if %{{.*}} : vector<8xi1> : !mem.ptr<f64>
func.func @shares_rows(%a: !mem.ptr<i8>, %b: !mem.ptr<i8>, %low: index, %high: index) {
  %in = mem.field %a : !mem.ptr<i8> -> !grid
  %out = mem.field %b : !mem.ptr<i8> -> !grid
  "stencil.sweep"(%low, %low, %high, %high) <{operandSegmentSizes = array<i32: 2, 2, 0, 0>}> ({
  ^bb0(%i: index, %j: index):
    %up = stencil.read %in[%i - 1, %j] : !grid
    %here = stencil.read %in[%i, %j] : !grid
    %down = stencil.read %in[%i + 1, %j] : !grid
    %new = stencil.muladd %up, %here, %down : f64
    stencil.write %new, %out[%i, %j] : !grid
    stencil.yield
  }) {host.lanes = 8, host.block = 2, host.ends = "masked"} : (index, index, index, index) -> ()
  return
}

!line = !stencil.field<?xi32>

// A lane past the end of the row holds zero, and must not divide by it.
// CHECK-LABEL: func.func @guards_division
// CHECK:         %[[CELLS:.*]] = mem.load %{{.*}} if %[[ACTIVE:.*]] : vector<16xi1> : !mem.ptr<i32>
// CHECK:         %[[DIVISOR:.*]] = arith.select %[[ACTIVE]], %[[CELLS]],
// CHECK:         arith.divui %[[CELLS]], %[[DIVISOR]]
func.func @guards_division(%a: !mem.ptr<i8>, %low: index, %high: index) {
  %cells = mem.field %a : !mem.ptr<i8> -> !line
  "stencil.sweep"(%low, %high) <{operandSegmentSizes = array<i32: 1, 1, 0, 0>}> ({
  ^bb0(%i: index):
    %x = stencil.read %cells[%i] : !line
    %one = arith.divui %x, %x : i32
    stencil.write %one, %cells[%i] : !line
    stencil.yield
  }) {host.lanes = 16, host.ends = "masked"} : (index, index) -> ()
  return
}
