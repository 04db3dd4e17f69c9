!field = !stencil.field<[-2,9]x[-2,8]x[-2,7]xf32>
!temp = !stencil.temp<?x?x?xf32>

func.func private @timer_start() -> f64
func.func private @timer_end(f64) -> f64

// A time loop that rotates three fields, with a star feeding a star, and timers.
func.func @rotate(%a: !field, %b: !field, %c: !field, %steps: index, %timers: !llvm.ptr) {
  %began = func.call @timer_start() : () -> f64
  %one = arith.constant 1 : index
  %end = arith.addi %steps, %one : index
  %0:3 = scf.for %t = %one to %end step %one iter_args(%now = %a, %next = %b, %old = %c)
      -> (!field, !field, !field) {
    %u = stencil.load %now : !field -> !temp
    %w = "stencil.load"(%old) : (!field) -> !temp
    %first = "stencil.apply"(%u) <{"operandSegmentSizes" = array<i32: 1, 0>}> ({
    ^0(%s: !temp):
      %l = "stencil.access"(%s) {"offset" = #stencil.index<[-1, 0, 0]>} : (!temp) -> f32
      %r = stencil.access %s [0, 1, 0] : !temp
      %d = arith.subf %l, %r : f32
      "stencil.return"(%d) : (f32) -> ()
    }) : (!temp) -> !temp
    %second = stencil.apply(%s = %first : !temp, %o = %w : !temp) -> (!temp) {
      %h = arith.constant 2.0 : f32
      %power = arith.constant -2 : i64
      %scale = "math.fpowi"(%h, %power) : (f32, i64) -> f32
      %l = stencil.access %s[0, 1, 1] : !temp
      %r = stencil.access %o[0, 0, 0] : !temp
      %p = arith.mulf %scale, %l : f32
      %sum = arith.addf %p, %r : f32
      stencil.return %sum : f32
    }
    stencil.store %second to %next(<[0, 0, 0], [7, 6, 5]>) : !temp to !field
    scf.yield %next, %old, %now : !field, !field, !field
  }
  %took = func.call @timer_end(%began) : (f64) -> f64
  "llvm.store"(%took, %timers) <{"ordering" = 0 : i64}> : (f64, !llvm.ptr) -> ()
  func.return
}

// The load is a snapshot, so the update may be in place.
func.func @in_place(%raw: !stencil.field<?x?x?xf32>) {
  %a = stencil.cast %raw : !stencil.field<?x?x?xf32> -> !field
  %u = stencil.load %a : !field -> !temp
  %v = stencil.apply(%s = %u : !temp) -> (!temp) {
    %l = stencil.access %s[-1, 0, 0] : !temp
    %r = stencil.access %s[0, 0, 2] : !temp
    %sum = arith.addf %l, %r : f32
    stencil.reduce %sum init %l {
    ^bb0(%x: f32, %y: f32):
      stencil.yield %x : f32
    } : f32
    %cell = stencil.store_result %sum : !stencil.result<f32>
    stencil.return %cell : !stencil.result<f32>
  }
  stencil.store %v to %a(<[1, 2, 0], [7, 6, 5]>) : !temp to !field
  func.return
}

// The form with buffers, a field of lower rank, and the point's own index.
func.func @buffers(%a: !field, %profile: !stencil.field<[-2,8]xf32>, %b: !field) {
  %between = stencil.alloc : !field
  stencil.apply(%s = %a : !field, %p = %profile : !stencil.field<[-2,8]xf32>)
      outs (%between : !field) {
    %cell = stencil.access %s[1, 0, 0] : !field
    %weight = stencil.access %p[_, -1, _] : !stencil.field<[-2,8]xf32>
    %product = arith.mulf %cell, %weight : f32
    stencil.return %product : f32
  } to <[0, 0, 0], [7, 6, 5]>
  stencil.apply(%s = %between : !field) outs (%b : !field) {
    %cell = stencil.access %s[0, -1, 0] : !field
    %x = stencil.index 0 <[2, 0, 0]>
    %whole = arith.index_cast %x : index to i32
    %real = arith.sitofp %whole : i32 to f32
    %sum = arith.addf %cell, %real : f32
    stencil.return %sum : f32
  } to <[0, 1, 0], [7, 6, 5]>
  func.return
}

func.func @spliced(%a: !field, %b: !field) {
  %u = stencil.load %a : !field -> !temp
  %low, %high = stencil.apply(%s = %u : !temp) -> (!temp, !temp) {
    %l = stencil.access %s[-2, 0, 0] : !temp
    %r = stencil.access %s[2, 0, 0] : !temp
    stencil.return %l, %r : f32, f32
  }
  %kept = stencil.buffer %low : !temp -> !temp
  %both = stencil.combine 1 at 2 lower = (%kept : !temp) upper = (%high : !temp) : !temp
  stencil.store %both to %b(<[0, 0, 0], [7, 6, 5]>) : !temp to !field
  func.return
}

func.func @mirror(%a: !field, %b: !field) {
  %u = stencil.load %a : !field -> !temp
  %v = stencil.apply(%s = %u : !temp) -> (!temp) {
    %x = stencil.index 0 <[0, 0, 0]>
    %y = stencil.index 1 <[0, 0, 0]>
    %z = stencil.index 2 <[0, 0, 0]>
    %top = arith.constant 4 : index
    %flipped = arith.subi %top, %z : index
    %cell = stencil.dyn_access %s[%x, %y, %flipped] in <[0, 0, -4]> : <[0, 0, 4]> : !temp
    stencil.return %cell : f32
  }
  stencil.store %v to %b(<[0, 0, 0], [7, 6, 5]>) : !temp to !field
  func.return
}

!halves = !stencil.field<[-2,9]x[-2,8]x[-2,7]xf16>
func.func @halves(%a: !halves, %b: !halves) {
  stencil.apply(%s = %a : !halves) outs (%b : !halves) {
    %l = stencil.access %s[-1, 0, 0] : !halves
    %r = stencil.access %s[0, 1, 1] : !halves
    %product = arith.mulf %l, %r : f16
    stencil.return %product : f16
  } to <[0, 0, 0], [7, 6, 5]>
  func.return
}
