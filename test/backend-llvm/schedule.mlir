// RUN: tessera-opt %s --split-input-file --host-schedule="isa=avx512 openmp" | FileCheck %s
// RUN: tessera-opt %s --split-input-file --host-schedule | FileCheck %s --check-prefix=SERIAL
// RUN: not tessera-opt %s --split-input-file --host-schedule=isa=mmx 2>&1 | FileCheck %s --check-prefix=ISA

// SERIAL:     host.summary = "time tiles, 4 lanes, one thread"
// SERIAL-NOT: tesseraHostOpenMp
// ISA:        isa must be avx512, avx2, avx or baseline, but is 'mmx'

// CHECK:       host.summary = "time tiles, 16 lanes, threads"
// CHECK:       func.func private @swap.sweep(%{{.*}}: !mem.ptr<i8>)
// CHECK:         stencil.sweep
// CHECK:         host.ends = "masked", host.lanes = 16
// CHECK:       func.func @swap(%{{.*}}: !mem.ptr<i8>, %{{.*}}: !mem.ptr<i8>, %{{.*}}: !mem.ptr<i8>) {
// CHECK:           call @tesseraHostAllowsInline(
// CHECK:           scf.while
// CHECK:             stencil.sweep
// CHECK:         } else {
// CHECK-NOT:       stencil.
// CHECK:           call @tesseraHostRun(
!line = !stencil.field<?xf32>
func.func @swap(%u: !line, %v: !line, %n: index, %steps: index) attributes {stencil.kernel} {
  %c1 = arith.constant 1 : index
  %r:3 = stencil.loop %steps carry(%old = %u, %new = %v) : !line, !line step %t {
    stencil.sweep (%i) = (%c1) to (%n) {
      %left = stencil.read %old[%i - 1] : !line
      stencil.write %left, %new[%i] : !line
    }
    stencil.next %new, %old : !line, !line
  }
  return
}

// -----

// CHECK: host.summary = "sweep by sweep (a sweep needs the result of a whole earlier sweep), 16 lanes
!line = !stencil.field<?xf32>
func.func @normalise(%u: !line, %n: index, %steps: index) attributes {stencil.kernel} {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %ran = stencil.loop %steps step %t {
    %peak = stencil.sweep (%i) = (%c0) to (%n) carry(%most = %zero) : f32 {
      %x = stencil.read %u[%i] : !line
      %larger = arith.maxnumf %most, %x : f32
      stencil.yield %larger : f32
    }
    stencil.sweep (%i) = (%c0) to (%n) {
      %x = stencil.read %u[%i] : !line
      %scaled = arith.divf %x, %peak : f32
      stencil.write %scaled, %u[%i] : !line
    }
    stencil.next
  }
  return
}

// -----

// A floating sum keeps its order unless the user permits another.
// CHECK: host.summary = "sweep by sweep (a scalar passes from point to point in order), 16 lanes
!line = !stencil.field<?xf32>
func.func @sum(%u: !line, %n: index) -> f32 attributes {stencil.kernel} {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %total = stencil.sweep (%i) = (%c0) to (%n) carry(%sum = %zero) : f32 {
    %x = stencil.read %u[%i] : !line
    %more = arith.addf %sum, %x : f32
    stencil.yield %more : f32
  }
  return %total : f32
}

// -----

// Running ahead would read `drive` past the step at which the source stops.
// CHECK: host.summary = "sweep by sweep (the loop may end early, and its steps may touch different cells)
!line = !stencil.field<?xf32>
func.func @driven(%u: !line, %drive: !line, %n: index, %steps: index) attributes {stencil.kernel} {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %ran = stencil.loop %steps step %t {
    %peak = stencil.sweep (%i) = (%c0) to (%n) carry(%most = %zero) : f32 {
      %x = stencil.read %drive[%t] : !line
      stencil.write %x, %u[%i] : !line
      %larger = arith.maxnumf %most, %x : f32
      stencil.yield %larger : f32
    }
    %again = arith.cmpf ogt, %peak, %zero : f32
    stencil.next while %again
  }
  return
}
