// RUN: tessera-opt %s --stencil-to-csl --split-input-file --verify-diagnostics

func.func @wide(%u: !stencil.field<?xf64>, %from: index, %to: index) attributes {stencil.kernel} {
  stencil.sweep (%i) = (%from) to (%to) {
    // expected-error @+2 {{this uses 'double', and the wafer has no 64-bit floating point}}
    // expected-note @+1 {{-fplugin-arg-tessera-narrow}}
    %cell = stencil.read %u[%i] : !stencil.field<?xf64>
    stencil.write %cell, %u[%i] : !stencil.field<?xf64>
  }
  return
}

// -----

func.func @seidel(%u: !stencil.field<?xf32>, %from: index, %to: index) attributes {stencil.kernel} {
  stencil.sweep ordered (%i) = (%from) to (%to) {
    // expected-error @+2 {{this reads a neighbour that the same sweep writes}}
    // expected-note @+1 {{write to a second grid}}
    %cell = stencil.read %u[%i - 1] : !stencil.field<?xf32>
    stencil.write %cell, %u[%i] : !stencil.field<?xf32>
  }
  return
}

// -----

!grid = !stencil.field<?x?xf32>
func.func @transpose(%u: !grid, %v: !grid, %from: index, %to: index) attributes {stencil.kernel} {
  stencil.sweep (%i, %j) = (%from, %from) to (%to, %to) {
    %cell = stencil.read %v[%i, %j] : !grid
    stencil.write %cell, %u[%i, %j] : !grid
  }
  stencil.sweep (%i, %j) = (%from, %from) to (%to, %to) {
    // expected-error @+2 {{this subscript does not follow the same loop as the grid's others}}
    // expected-note @+1 {{the same counters in the same order}}
    %cell = stencil.read %u[%j, %i] : !grid
    %other = stencil.read %u[%i, %j] : !grid
    %sum = arith.addf %cell, %other : f32
    stencil.write %sum, %v[%i, %j] : !grid
  }
  return
}

// -----

func.func @far(%u: !stencil.field<?xf32>, %v: !stencil.field<?xf32>, %from: index, %to: index)
    attributes {stencil.kernel} {
  stencil.sweep (%i) = (%from) to (%to) {
    // expected-error @+1 {{this reaches 70000 cells away}}
    %cell = stencil.read %u[%i + 70000] : !stencil.field<?xf32>
    stencil.write %cell, %v[%i] : !stencil.field<?xf32>
  }
  return
}

// -----

func.func @erf(%u: !stencil.field<?xf32>, %from: index, %to: index) attributes {stencil.kernel} {
  stencil.sweep (%i) = (%from) to (%to) {
    %cell = stencil.read %u[%i] : !stencil.field<?xf32>
    // expected-error @+2 {{the wafer's maths library has no 'erff'}}
    // expected-note @+1 {{it has sqrt}}
    %next = stencil.call "erff"(%cell) : (f32) -> f32
    stencil.write %next, %u[%i] : !stencil.field<?xf32>
  }
  return
}

// -----

func.func @verified(%buffer: memref<?xf32>, %one: i16, %active: i1) {
  %line = csl_stencil.window %buffer[%one] counts(%one : i16) pitches(%one) : memref<?xf32>
  csl_stencil.apply if %active counts(%one, %one : i16, i16) {
  ^bb0(%i: i16, %j: i16):
    // expected-error @+1 {{needs a window of 2 dimensions, but has one of 1}}
    %cell = csl_stencil.access %line : f32
    csl_stencil.yield
  }
  return
}
