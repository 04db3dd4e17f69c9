// Seven-point diffusion.
!f = !stencil.field<?x?x?xf32>
func.func @heat3d(%a: !f {stencil.name = "u"}, %b: !f {stencil.name = "v"},
                  %n: index {stencil.name = "n"}, %steps: index {stencil.name = "steps"})
    attributes {stencil.kernel} {
  %c1 = arith.constant 1 : index
  %m = arith.subi %n, %c1 : index
  %p = arith.constant 0.4 : f32
  %q = arith.constant 0.1 : f32
  %r:3 = stencil.loop %steps carry(%u = %a, %v = %b) : !f, !f step %t {
    stencil.sweep (%i, %j, %k) = (%c1, %c1, %c1) to (%m, %m, %m) {
      %0 = stencil.read %u[%i, %j, %k] : !f
      %1 = stencil.read %u[%i - 1, %j, %k] : !f
      %2 = stencil.read %u[%i + 1, %j, %k] : !f
      %3 = stencil.read %u[%i, %j - 1, %k] : !f
      %4 = stencil.read %u[%i, %j + 1, %k] : !f
      %5 = stencil.read %u[%i, %j, %k - 1] : !f
      %6 = stencil.read %u[%i, %j, %k + 1] : !f
      %s1 = arith.addf %1, %2 : f32
      %s2 = arith.addf %s1, %3 : f32
      %s3 = arith.addf %s2, %4 : f32
      %s4 = arith.addf %s3, %5 : f32
      %s5 = arith.addf %s4, %6 : f32
      %w = arith.mulf %q, %s5 : f32
      %x = stencil.muladd %p, %0, %w : f32
      stencil.write %x, %v[%i, %j, %k] : !f
    }
    stencil.next %v, %u : !f, !f
  }
  return
}
