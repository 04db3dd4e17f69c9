// RUN: tessera-opt %s --host-fuse-sweeps=isa=avx512 | FileCheck %s
!line = !stencil.field<?xf64>

// The second sweep needs only its own point of the first. The third needs a neighbour's.
// CHECK-LABEL: @pointwise
// CHECK:         stencil.sweep
// CHECK-NOT:     stencil.sweep
// CHECK-COUNT-2:   stencil.write
// CHECK:         stencil.sweep
// CHECK-NEXT:      stencil.read %arg1[%{{.*}} + 1]
func.func @pointwise(%a: !line {stencil.name = "a"}, %b: !line {stencil.name = "b"},
                     %c: !line {stencil.name = "c"}, %n: index {stencil.name = "n"})
    attributes {stencil.kernel} {
  %c0 = arith.constant 0 : index
  stencil.sweep (%i) = (%c0) to (%n) {
    %x = stencil.read %a[%i + 1] : !line
    stencil.write %x, %b[%i] : !line
  }
  stencil.sweep (%i) = (%c0) to (%n) {
    %x = stencil.read %b[%i] : !line
    stencil.write %x, %c[%i] : !line
  }
  stencil.sweep (%i) = (%c0) to (%n) {
    %x = stencil.read %b[%i + 1] : !line
    stencil.write %x, %c[%i] : !line
  }
  return
}

// The flux is stored for the last point alone, which reads a cell that no sweep writes.
// CHECK-LABEL: @temporary
// CHECK:       stencil.loop
// CHECK:         stencil.sweep (%{{.*}}) = (%[[EDGE:.*]]) to (%arg3)
// CHECK:           stencil.write %{{.*}}, %arg2
// CHECK:         stencil.sweep (%[[I:.*]]) = (%c0{{.*}}) to
// CHECK-NOT:       %arg2
// CHECK:           stencil.read %{{.*}}[%[[I]] + 2]
// CHECK-NOT:       %arg2
// CHECK:           stencil.write
// CHECK:         stencil.sweep
// CHECK-NEXT:      stencil.read %arg2
// CHECK:       stencil.loop
// CHECK:         stencil.sweep (%{{.*}}) = (%c0) to (%arg3)
// CHECK:           stencil.write %{{.*}}, %arg2
func.func @temporary(%a: !line {stencil.name = "a"}, %b: !line {stencil.name = "b"},
                     %flux: !line {stencil.name = "flux"}, %n: index {stencil.name = "n"},
                     %steps: index {stencil.name = "steps"}) attributes {stencil.kernel} {
  %c0 = arith.constant 0 : index
  %r:3 = stencil.loop %steps carry(%old = %a, %new = %b) : !line, !line step %t {
    stencil.sweep (%i) = (%c0) to (%n) {
      %x = stencil.read %old[%i + 1] : !line
      %square = arith.mulf %x, %x : f64
      stencil.write %square, %flux[%i] : !line
    }
    stencil.sweep (%i) = (%c0) to (%n) {
      %in = stencil.read %flux[%i] : !line
      %out = stencil.read %flux[%i + 1] : !line
      %gain = arith.subf %in, %out : f64
      stencil.write %gain, %new[%i] : !line
    }
    stencil.next %new, %old : !line, !line
  }
  return
}
