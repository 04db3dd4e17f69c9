// Kernels parse, verify, and survive printing in both forms.
// RUN: tessera-opt %s | tessera-opt --mlir-print-op-generic | tessera-opt | FileCheck %s

// CHECK-LABEL: func.func @seidel2d
// CHECK: stencil.sweep ordered (%[[I:.*]], %[[J:.*]]) = (%c1, %c1) to
// CHECK: stencil.read %arg0[%[[I]] - 1, %[[J]]] : !stencil.field<?x?xf64>
!grid = !stencil.field<?x?xf64>
func.func @seidel2d(%a: !grid {stencil.name = "a"}, %n: index {stencil.name = "n"},
                    %steps: index {stencil.name = "steps"}) attributes {stencil.kernel} {
  %c1 = arith.constant 1 : index
  %minus1 = arith.constant -1 : index
  %fifth = arith.constant 0.2 : f64
  %end = arith.addi %n, %minus1 : index
  %ran = stencil.loop %steps step %t {
    stencil.sweep ordered (%i, %j) = (%c1, %c1) to (%end, %end) {
      %up = stencil.read %a[%i - 1, %j] : !grid
      %left = stencil.read %a[%i, %j - 1] : !grid
      %here = stencil.read %a[%i, %j] : !grid
      %right = stencil.read %a[%i, %j + 1] : !grid
      %down = stencil.read %a[%i + 1, %j] : !grid
      %0 = arith.addf %up, %left : f64
      %1 = arith.addf %0, %here : f64
      %2 = arith.addf %1, %right : f64
      %3 = arith.addf %2, %down : f64
      %new = arith.mulf %fifth, %3 : f64
      stencil.write %new, %a[%i, %j] : !grid
    }
    stencil.next
  }
  return
}

// CHECK-LABEL: func.func @grayscott
// CHECK: stencil.wrap %{{.*}} by -1 around %arg4
!torus = !stencil.field<?x?xf32>
func.func @grayscott(%u0: !torus {stencil.name = "u"}, %v0: !torus {stencil.name = "v"},
                     %u1: !torus {stencil.name = "nextU"}, %v1: !torus {stencil.name = "nextV"},
                     %n: index {stencil.name = "n"}, %steps: index {stencil.name = "steps"},
                     %rate: f32 {stencil.name = "rate"}) attributes {stencil.kernel} {
  %c0 = arith.constant 0 : index
  %r:5 = stencil.loop %steps carry(%u = %u0, %v = %v0, %nextU = %u1, %nextV = %v1)
      : !torus, !torus, !torus, !torus step %t {
    stencil.sweep (%i, %j) = (%c0, %c0) to (%n, %n) {
      %above = stencil.wrap %i by -1 around %n
      %after = stencil.wrap %j by 1 around %n
      %uUp = stencil.read %u[%above, %j] : !torus
      %uRight = stencil.read %u[%i, %after] : !torus
      %vUp = stencil.read %v[%above, %j] : !torus
      %vRight = stencil.read %v[%i, %after] : !torus
      %uHere = stencil.read %u[%i, %j] : !torus
      %vHere = stencil.read %v[%i, %j] : !torus
      %uSpread = arith.addf %uUp, %uRight : f32
      %vSpread = arith.addf %vUp, %vRight : f32
      %0 = arith.mulf %uHere, %vHere : f32
      %reaction = arith.mulf %0, %vHere : f32
      %1 = stencil.muladd %rate, %uSpread, %uHere : f32
      %2 = stencil.muladd %rate, %vSpread, %vHere : f32
      %uNew = arith.subf %1, %reaction : f32
      %vNew = arith.addf %2, %reaction : f32
      stencil.write %uNew, %nextU[%i, %j] : !torus
      stencil.write %vNew, %nextV[%i, %j] : !torus
    }
    stencil.next %nextU, %nextV, %u, %v : !torus, !torus, !torus, !torus
  }
  return
}

// CHECK-LABEL: func.func @wave25
// CHECK: stencil.loop {{.*}} step %[[T:.*]] {
// CHECK: stencil.sweep {
// CHECK: stencil.read %arg3[%[[T]]] : !stencil.field<?xf32>
!cube = !stencil.field<?x?x?xf32>
!series = !stencil.field<?xf32>
func.func @wave25(%u0: !cube {stencil.name = "u"}, %u1: !cube {stencil.name = "old"},
                  %speed: !cube {stencil.name = "speed"},
                  %source: !series {stencil.name = "source"},
                  %trace: !series {stencil.name = "trace"}, %end: index {stencil.name = "end"},
                  %middle: index {stencil.name = "middle"},
                  %steps: index {stencil.name = "steps"}) attributes {stencil.kernel} {
  %c4 = arith.constant 4 : index
  %two = arith.constant 2.0 : f32
  %weight = arith.constant -0.0017857 : f32
  %r:3 = stencil.loop %steps carry(%u = %u0, %old = %u1) : !cube, !cube step %t {
    stencil.sweep (%i, %j, %k) = (%c4, %c4, %c4) to (%end, %end, %end) {
      %here = stencil.read %u[%i, %j, %k] : !cube
      %far = stencil.read %u[%i - 4, %j, %k] : !cube
      %deep = stencil.read %u[%i, %j, %k + 4] : !cube
      %ring = arith.addf %far, %deep : f32
      %laplace = arith.mulf %weight, %ring : f32
      %past = stencil.read %old[%i, %j, %k] : !cube
      %0 = arith.negf %past : f32
      %1 = stencil.muladd %two, %here, %0 : f32
      %c = stencil.read %speed[%i, %j, %k] : !cube
      %new = stencil.muladd %c, %laplace, %1 : f32
      stencil.write %new, %old[%i, %j, %k] : !cube
    }
    stencil.sweep {
      %cell = stencil.read %old[%middle, %middle, %middle] : !cube
      %pulse = stencil.read %source[%t] : !series
      %sum = arith.addf %cell, %pulse : f32
      stencil.write %sum, %old[%middle, %middle, %middle] : !cube
      %heard = stencil.read %old[%middle + 1, %middle, %middle] : !cube
      stencil.write %heard, %trace[%t] : !series
    }
    stencil.next %old, %u : !cube, !cube
  }
  return
}
