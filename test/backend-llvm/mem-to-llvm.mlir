// RUN: tessera-opt %s --convert-mem-to-llvm | FileCheck %s

// However deeply it is declared, a variable is one alloca in the entry block, just after its count.
// CHECK-LABEL: llvm.func @nested_declaration
// CHECK-NEXT:    %[[ONE:.*]] = llvm.mlir.constant(1 : i32) : i32
// CHECK-NEXT:    llvm.alloca %[[ONE]] x f32 {alignment = 4 : i64}
// CHECK-NOT:     llvm.alloca
func.func @nested_declaration(%n: index, %one: index) {
  scf.for %i = %one to %n step %one {
    scf.for %j = %one to %n step %one {
      %x = mem.variable : !mem.ptr<f32>
    }
  }
  return
}

// The initializer is stored where the variable is declared, so on each iteration.
// CHECK-LABEL: llvm.func @initializer_in_loop
// CHECK:         %[[X:.*]] = llvm.alloca
// CHECK-NOT:     llvm.store
// CHECK:         llvm.cond_br %{{.*}}, ^[[BODY:bb[0-9]+]],
// CHECK-NEXT:  ^[[BODY]]:
// CHECK-NEXT:    llvm.store %arg2, %[[X]]
func.func @initializer_in_loop(%n: index, %one: index, %first: f64) {
  scf.for %i = %one to %n step %one {
    %x = mem.variable = %first : f64 : !mem.ptr<f64>
  }
  return
}

// CHECK-LABEL: llvm.func @no_initializer
// CHECK-NEXT:    llvm.mlir.constant
// CHECK-NEXT:    llvm.alloca %{{.*}} x !llvm.array<5 x i16> {alignment = 2 : i64}
// CHECK-NEXT:    llvm.return
func.func @no_initializer() {
  %x = mem.variable : !mem.ptr<!mem.array<5 x i16>>
  return
}

// Both the alloca and the initializer have the declared alignment.
// CHECK-LABEL: llvm.func @over_aligned
// CHECK:         %[[X:.*]] = llvm.alloca %{{.*}} x vector<4xf32> {alignment = 128 : i64}
// CHECK-NEXT:    llvm.store %arg0, %[[X]] {alignment = 128 : i64}
func.func @over_aligned(%first: vector<4xf32>) {
  %x = mem.variable = %first : vector<4xf32> {alignment = 128} : !mem.ptr<vector<4xf32>>
  return
}

// One index, over the result's pointee, and no `inbounds`.
// CHECK-LABEL: llvm.func @index
// CHECK-NEXT:    llvm.getelementptr %arg0[%arg1] : (!llvm.ptr, i64) -> !llvm.ptr, f64
func.func @index(%array: !mem.ptr<!mem.array<8 x f64>>, %i: index) -> !mem.ptr<f64> {
  %p = mem.index %array[%i : index] : !mem.ptr<!mem.array<8 x f64>> -> !mem.ptr<f64>
  return %p : !mem.ptr<f64>
}

// An unsigned index of 200 must not become -56. There is no `nneg`.
// CHECK-LABEL: llvm.func @top_bit_set
// CHECK-NEXT:    %[[NARROW:.*]] = llvm.mlir.constant(-56 : i8)
// CHECK-NEXT:    %[[WIDE:.*]] = llvm.zext %[[NARROW]] : i8 to i64
// CHECK-NEXT:    llvm.getelementptr %arg0[%[[WIDE]]]
func.func @top_bit_set(%base: !mem.ptr<i32>) -> !mem.ptr<i32> {
  %i = arith.constant 200 : i8
  %p = mem.index %base[%i : i8] : !mem.ptr<i32> -> !mem.ptr<i32>
  return %p : !mem.ptr<i32>
}

// A GEP extends the sign itself.
// CHECK-LABEL: llvm.func @signed_index
// CHECK-NEXT:    llvm.getelementptr %arg0[%arg1] : (!llvm.ptr, i8)
func.func @signed_index(%base: !mem.ptr<i32>, %i: i8) -> !mem.ptr<i32> {
  %p = mem.index %base[signed %i : i8] : !mem.ptr<i32> -> !mem.ptr<i32>
  return %p : !mem.ptr<i32>
}

// A vector has its own alignment; a run of cells has only that of a cell.
// CHECK-LABEL: llvm.func @explicit_alignment
// CHECK-NEXT:    llvm.load %arg0 {alignment = 64 : i64}
// CHECK-NEXT:    llvm.store %{{.*}}, %arg0 {alignment = 64 : i64}
// CHECK-NEXT:    llvm.load %arg1 {alignment = 8 : i64}
// CHECK:         llvm.intr.masked.load %arg1, %arg2, %{{.*}} {alignment = 8 : i32}
// CHECK-NEXT:    llvm.intr.masked.store %{{.*}}, %arg1, %arg2 {alignment = 8 : i32}
func.func @explicit_alignment(%whole: !mem.ptr<vector<8xf64>>, %cells: !mem.ptr<f64>,
                              %mask: vector<8xi1>) {
  %a = mem.load %whole : !mem.ptr<vector<8xf64>> -> vector<8xf64>
  mem.store %a, %whole : vector<8xf64> -> !mem.ptr<vector<8xf64>>
  %b = mem.load %cells : !mem.ptr<f64> -> vector<8xf64>
  %c = mem.load %cells if %mask : vector<8xi1> : !mem.ptr<f64> -> vector<8xf64>
  mem.store %c, %cells if %mask : vector<8xi1> : vector<8xf64> -> !mem.ptr<f64>
  return
}

// A barrier has no storage and no initializer.
// CHECK-LABEL: llvm.func @barrier
// CHECK-NEXT:    %[[DUMMY:.*]] = llvm.mlir.constant(0 : i32) : i32
// CHECK-NEXT:    llvm.return %[[DUMMY]]
func.func @barrier(%threads: i32) -> !mem.ptr<!mem.barrier> {
  %b = mem.variable = %threads : i32 : !mem.ptr<!mem.barrier>
  return %b : !mem.ptr<!mem.barrier>
}
