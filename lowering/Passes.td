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

    It refuses `f64` without `narrow`, and a sweep over the whole grid whose points depend on those
    of other PEs.
  }];
  let options = [Option<"narrow", "narrow", "bool", "false", "Run f64 arithmetic as f32">];
  let dependentDialects = ["::tessera::csl_stencil::CslStencilDialect",
    "::mlir::arith::ArithDialect", "::mlir::math::MathDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"];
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
    in other banks than the window that it meets next. What has no vector form stays in the `apply`.
  }];
  let options = [Option<"target", "target", "std::string", "\"wse3\"", "wse2 or wse3">];
  let dependentDialects = ["::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect"];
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
