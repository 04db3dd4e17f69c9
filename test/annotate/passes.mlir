// RUN: tessera-opt %s --llvm-to-tessera > %t.graph && FileCheck %s --check-prefix=GRAPH < %t.graph
// RUN: tessera-opt %t.graph --tessera-apply-pdl=print-patterns | FileCheck %s --check-prefix=PDL
// RUN: tessera-opt %t.graph --tessera-apply-pdl > %t.fired && FileCheck %s --check-prefix=FIRED < %t.fired
// RUN: tessera-opt %t.fired --tessera-to-llvm | FileCheck %s --check-prefix=LOWERED

// A graph that no longer describes its program is an error.
// RUN: sed 's/site 2/site 9/' %t.graph | not tessera-opt --tessera-apply-pdl 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BAD-SITE
// BAD-SITE: 'tessera.call' op is not a call in the program
// RUN: sed 's/pure @la.inv(%%.) site 1/@rule.0.0(%%0) site 1/' %t.graph \
// RUN:   | not tessera-opt --tessera-to-llvm 2>&1 | FileCheck %s --check-prefix=BAD-RULE
// BAD-RULE: 'tessera.call' op applies a rule that may not fire here

module attributes {tessera.library = {
  types = [{name = "Mat", kind = "trivial", size = 72, dataSize = 72, alignment = 8}],
  ops = [{name = "la.inv", symbol = "inv", pure = true, result = 0, resultInMemory = true,
          parameters = [{name = "x", type = 0, passing = "address", argument = 1}]}],
  rules = [{text = "la.inv(la.inv(x)) -> x", instances = [{
    nodes = [{kind = "variable", index = 0}, {index = 0, operands = [0]}, {index = 0, operands = [1]}],
    variables = [{name = "x"}], right = "copy"}]}]}} {

  llvm.func @inv(!llvm.ptr, !llvm.ptr)
  llvm.func @copy(%result: !llvm.ptr, %x: !llvm.ptr) {
    %size = llvm.mlir.constant(72 : i64) : i64
    "llvm.intr.memcpy"(%result, %x, %size) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
    llvm.return
  }

  // The first two calls meet only in memory, and nothing reads the third.
  llvm.func @twice(%result: !llvm.ptr {llvm.noalias}, %x: !llvm.ptr {llvm.noalias}) {
    %one = llvm.mlir.constant(1 : i32) : i32
    %once = llvm.alloca %one x !llvm.array<9 x f64> : (i32) -> !llvm.ptr
    %unused = llvm.alloca %one x !llvm.array<9 x f64> : (i32) -> !llvm.ptr
    llvm.call @inv(%once, %x) : (!llvm.ptr, !llvm.ptr) -> ()
    llvm.call @inv(%result, %once) : (!llvm.ptr, !llvm.ptr) -> ()
    llvm.call @inv(%unused, %x) : (!llvm.ptr, !llvm.ptr) -> ()
    llvm.return
  }

  llvm.func @changed(%result: !llvm.ptr, %x: !llvm.ptr, %value: f64) {
    %one = llvm.mlir.constant(1 : i32) : i32
    %once = llvm.alloca %one x !llvm.array<9 x f64> : (i32) -> !llvm.ptr
    llvm.call @inv(%once, %x) : (!llvm.ptr, !llvm.ptr) -> ()
    llvm.store %value, %x : f64, !llvm.ptr
    llvm.call @inv(%result, %once) : (!llvm.ptr, !llvm.ptr) -> ()
    llvm.return
  }
}

// GRAPH:      tessera.define pure @la.inv(1) = "inv"
// GRAPH-NEXT: tessera.define @rule.0.0(1) = "copy"
// GRAPH-NEXT: tessera.graph "twice" {
// GRAPH-NEXT:   %[[X:.*]] = tessera.input 0
// GRAPH-NEXT:   %[[ONCE:.*]] = tessera.call pure @la.inv(%[[X]]) site 0
// GRAPH-NEXT:   %[[TWICE:.*]] = tessera.call pure @la.inv(%[[ONCE]]) site 1
// GRAPH-NEXT:   tessera.use %[[TWICE]]
// GRAPH-NEXT:   tessera.call pure @la.inv(%[[X]]) site 2
// GRAPH-NEXT: }

// PDL: pdl.pattern @rule.0.0
// PDL:   %[[X:.*]] = operand
// PDL:   %[[INNER:.*]] = operation "tessera.call"(%[[X]] :
// PDL:   %[[ONCE:.*]] = result 0 of %[[INNER]]
// PDL:   %[[OUTER:.*]] = operation "tessera.call"(%[[ONCE]] :
// PDL:   apply_native_constraint "tessera.may_fire"(%[[OUTER]],
// PDL:   rewrite %[[OUTER]] with "tessera.fire"

// FIRED:      tessera.graph "twice" {
// FIRED-NEXT:   %[[X:.*]] = tessera.input 0
// FIRED-NEXT:   %[[COPY:.*]] = tessera.call @rule.0.0(%[[X]]) site 1
// FIRED-NEXT:   tessera.use %[[COPY]]
// FIRED-NEXT: }
// FIRED-NEXT: tessera.graph "changed" {
// FIRED-COUNT-2: tessera.call pure @la.inv

// LOWERED:     llvm.func @twice(%[[RESULT:.*]]: {{.*}}, %[[X:.*]]: !llvm.ptr
// LOWERED-NOT:   llvm.call
// LOWERED:       "llvm.intr.memcpy"(%[[RESULT]], %[[X]],
// LOWERED-NEXT:  llvm.return
// LOWERED:     llvm.func @changed
// LOWERED-COUNT-2: llvm.call @inv
// LOWERED-NOT: tessera.
