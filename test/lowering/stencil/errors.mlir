// RUN: tessera-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{a field has 1 to 3 dimensions, not 4}}
func.func private @tooDeep(!stencil.field<?x?x?x?xf32>)

// -----

// expected-error @+1 {{a shape is either all ranges or all '?'}}
func.func private @mixed(!stencil.field<?x[0,4]xf32>)

// -----

// expected-error @+1 {{the last dimension cannot go through a table}}
func.func private @allTables(!stencil.field<?xf32, tables 1>)

// -----

func.func @tooFewSubscripts(%u: !stencil.field<?x?xf32>, %n: index) {
  stencil.sweep {
    // expected-error @+1 {{needs 2 subscripts, but has 1}}
    %0 = stencil.read %u[%n] : !stencil.field<?x?xf32>
  }
  return
}

// -----

!line = !stencil.field<?xf32>
func.func @dropsBuffer(%u: !line, %v: !line, %n: index) {
  %r:3 = stencil.loop %n carry(%a = %u, %b = %v) : !line, !line step %t {
    // expected-error @+1 {{may only permute the fields, but passes on field 0 2 times}}
    stencil.next %a, %a : !line, !line
  }
  return
}

// -----

func.func @growingBox(%n: index) {
  %r = stencil.loop %n step %t {
    // expected-error @+1 {{has a bound that changes from step to step}}
    stencil.sweep (%i) = (%t) to (%n) {
    }
    stencil.next
  }
  return
}

// -----

func.func @changesType(%n: index, %x: f32) {
  // expected-error @+1 {{carries ('f32'), but passes on ('index')}}
  %r = stencil.sweep (%i) = (%n) to (%n) carry(%sum = %x) : f32 {
    stencil.yield %i : index
  }
  return
}

// -----

func.func @wrapsConstant(%n: index) {
  stencil.sweep (%i) = (%n) to (%n) {
    // expected-error @+1 {{must wrap a coordinate of its sweep}}
    %0 = stencil.wrap %n by 1 around %n
  }
  return
}
