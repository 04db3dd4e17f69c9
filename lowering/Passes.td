#ifndef TESSERA_LOWERING_PASSES_TD
#define TESSERA_LOWERING_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertApplyToSweep : Pass<"convert-apply-to-sweep", "::mlir::ModuleOp"> {
  let summary = "Turns functions in xDSL's form of the stencil dialect into kernels";
  let description = [{
    Each `stencil.store` becomes a sweep, into which the applies that feed it are inlined, and an
    `scf.for` becomes a `stencil.loop`. A field that is overwritten while a snapshot of it is in use
    is copied first. Such copies, and fields from `stencil.alloc`, become arguments marked
    `stencil.scratch`. Calls of `timer_start` and `timer_end` are dropped, with their stores.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def ConvertStencilToCslStencil : Pass<"convert-stencil-to-csl-stencil", "::mlir::ModuleOp"> {
  let summary = "Turns each kernel into the function that one PE runs on its block";
  let description = [{
    Fields become flat buffers whose sizes depend on the launch. A sweep becomes the exchanges and
    broadcasts that it needs, then a `csl_stencil.apply` over this PE's share of its box. The time
    loop is repeated until swapped buffers are back in place, so every window is a constant.

    It refuses `f64` without `narrow` or `pairs`, and a sweep over the whole grid whose points
    depend on those of other PEs.
  }];
  let options = [Option<"narrow", "narrow", "bool", "false", "Run f64 arithmetic as f32">,
                 Option<"pairs", "pairs", "bool", "false", "Store each f64 as two f32">];
  let dependentDialects = ["::tessera::csl_stencil::CslStencilDialect",
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"];
}

def CslStencilExpandPairs : Pass<"csl-stencil-expand-pairs", "::mlir::func::FuncOp"> {
  let summary = "Turns `f64` arithmetic into arithmetic on pairs of `f32`";
  let description = [{
    The rounding error of each `f32` operation on the high halves is computed, and joins the low
    half. That needs neither fused multiply-adds nor a particular direction of rounding.
  }];
  let dependentDialects = ["::mlir::math::MathDialect"];
}

def CslStencilSimplifyPoints : Pass<"csl-stencil-simplify-points", "::mlir::func::FuncOp"> {
  let summary = "Removes needless work from the body of each `apply`";
  let description = [{
    It drops repeated reads, reads of what was just stored, and one of two opposite masks on a cell.
    A product with zero goes too, if its other factor would spoil the same results by being
    infinite. Signs move out of products, so that more of them are equal.
  }];
}

def CslStencilInvertDivisors : Pass<"csl-stencil-invert-divisors", "::mlir::func::FuncOp"> {
  let summary = "Multiplies by the inverse of a divisor that stays the same";
  let description = [{
    A scalar is inverted once for its sweep, and a divisor made of grids that are only read once
    before the time loop. Where an inverse would overflow or underflow, the PE divides after all.
    A kernel that rounds floats to whole numbers keeps its divisions.
  }];
  let dependentDialects = ["::mlir::math::MathDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"];
}

def CslStencilStripMine : Pass<"csl-stencil-strip-mine", "::mlir::func::FuncOp"> {
  let summary = "Lets the launcher run a sweep with many partial results one row at a time";
  let description = [{
    It does so if the parameter `by_rows` is set, and scratch then takes rows in place of blocks.
    On a block of a few cells, such a sweep is instead one scalar loop.
  }];
  let dependentDialects = ["::mlir::scf::SCFDialect"];
}

def CslStencilShareNeighbors : Pass<"csl-stencil-share-neighbors", "::mlir::func::FuncOp"> {
  let summary = "Computes once what adjacent points both compute, such as a slope or a flux";
  let dependentDialects = ["::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect"];
}

def CslStencilStreamColumns : Pass<"csl-stencil-stream-columns", "::mlir::func::FuncOp"> {
  let summary = "Sums neighbours' columns on their way, instead of storing them";
  let description = [{
    Removes every `csl_stencil.access` to another PE. If all of them are the four adjacent columns
    with one coefficient, each PE multicasts its column. Otherwise partial sums are relayed along
    each arm of the star, which costs r + 1 operations for an arm of r columns.
  }];
  let dependentDialects = ["::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect"];
}

def CslStencilVectorize : Pass<"csl-stencil-vectorize", "::mlir::func::FuncOp"> {
  let summary = "Turns f32 arithmetic into operations on whole windows";
  let description = [{
    Terms that share a coefficient are added first and multiplied once. Each partial result starts
    in other banks than the window that it meets next. Sums and extrema over the points are vector
    operations too. What has no vector form gets an `apply` of its own, whose result they go on
    from; masked stores and integers stay in the first one.
  }];
  let options = [Option<"target", "target", "std::string", "\"wse3\"", "wse2 or wse3">];
  let dependentDialects = ["::mlir::math::MathDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"];
}

def CslStencilShareBuffers : Pass<"csl-stencil-share-buffers", "::mlir::func::FuncOp"> {
  let summary = "Merges scratch buffers whose lifetimes are disjoint";
}

def CslStencilToCslWrapper : Pass<"csl-stencil-to-csl-wrapper", "::mlir::ModuleOp"> {
  let summary = "Wraps each PE function in a `csl_wrapper.module`";
  let description = [{
    Parameters become the module's properties. The layout region yields the memcpy parameters, the
    routes, `isBorderRegionPE` and each other `csl_stencil.place`. Arguments become exported
    buffers, and the body an exported entry point with the function's name.
  }];
  let options = [Option<"target", "target", "std::string", "\"wse3\"", "wse2 or wse3">];
  let dependentDialects = ["::tessera::csl_wrapper::CslWrapperDialect",
    "::tessera::csl_stencil::CslStencilDialect", "::mlir::arith::ArithDialect",
    "::mlir::memref::MemRefDialect"];
}

def CslWrapperHoistBuffers : Pass<"csl-wrapper-hoist-buffers", "::mlir::ModuleOp"> {
  let summary = "Moves allocations to the top of the program region";
  let description = [{
    PE memory is static, so a size must be computed from constants and the module's parameters; any
    other is an error. A buffer exported as `buf` gets that name, and its pointer `buf_ptr`. Names
    are name locations, which `-mlir-use-nameloc-as-prefix` shows.
  }];
}

#endif
