// The names are a keyword of CSL, a keyword of Python, and text that no identifier could hold.
!grid = !stencil.field<?x?xf32>
func.func @heat(%a: !grid {stencil.name = "color"}, %b: !grid {stencil.name = "né\0A\"x\""},
                %n: index {stencil.name = "lambda"}, %steps: index {stencil.name = "steps"})
    attributes {stencil.kernel} {
  %one = arith.constant 1 : index
  %last = arith.subi %n, %one : index
  %weight = arith.constant 0.375 : f32
  %end:3 = stencil.loop %steps carry(%u = %a, %v = %b) : !grid, !grid step %t {
    stencil.sweep (%i, %j) = (%one, %one) to (%last, %last) {
      %west = stencil.read %u[%i - 1, %j] : !grid
      %south = stencil.read %u[%i, %j + 1] : !grid
      %cell = stencil.muladd %west, %weight, %south : f32
      stencil.write %cell, %v[%i, %j] : !grid
    }
    stencil.next %v, %u : !grid, !grid
  }
  return
}
