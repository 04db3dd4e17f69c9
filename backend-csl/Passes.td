#ifndef TESSERA_BACKEND_CSL_PASSES_TD
#define TESSERA_BACKEND_CSL_PASSES_TD

include "mlir/Pass/PassBase.td"

def LowerCslStencil : Pass<"lower-csl-stencil", "::mlir::ModuleOp"> {
  let summary = "Turns csl_stencil ops in a wrapper into descriptors, loops, functions and library calls";
  let dependentDialects = ["::tessera::csl::CslDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::arith::ArithDialect"];
}

def LowerCslWrapper : Pass<"lower-csl-wrapper", "::mlir::ModuleOp"> {
  let summary = "Splits each `csl_wrapper.module` into the files layout.csl and program.csl";
  let description = [{
    The layout region is spread over a loop on x around a loop on y: each op sits at the depth where
    its operands exist, and the yield becomes `@set_tile_code`. That passes on the yielded fields
    and each parameter that the program uses. An import goes to the top of its file, so it cannot
    depend on x or y.
  }];
  let dependentDialects = ["::tessera::csl::CslDialect", "::mlir::scf::SCFDialect",
    "::mlir::arith::ArithDialect"];
}

def EmitCsl : Pass<"emit-csl", "::mlir::ModuleOp"> {
  let summary = "Writes each kernel's folder";
  let options = [Option<"out", "out", "std::string", "",
    "Write the files in OUT/KERNEL/; by default, print the CSL files on stdout">];
}

#endif
