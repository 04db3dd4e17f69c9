include "mlir/Pass/PassBase.td"

// In the plugin, these passes work beside the LLVM module that Clang made. In tessera-opt, the
// program is the module's LLVM dialect, and its `tessera.library` attribute describes the ops
// and rules. test/annotate/passes.mlir shows each step.

def LlvmToTessera : Pass<"llvm-to-tessera", "::mlir::ModuleOp"> {
  let summary = "Build the graph of op calls, linking calls that meet only in memory";
  let description = [{
    Adds a `tessera.define` for each op and right side, and a `tessera.graph` for each function
    that calls an op. The program does not change.
  }];
  let dependentDialects = ["::tessera::annotate::TesseraDialect"];
}

def TesseraApplyPdl : Pass<"tessera-apply-pdl", "::mlir::ModuleOp"> {
  let summary = "Apply the rules, as PDL patterns, to the graphs, and drop unused pure calls";
  let description = [{
    A match becomes a call of the rule's right side, unless the program between the matched
    calls forbids it. No call takes part in two matches, so one run is one round.
  }];
  let options = [Option<"printPatterns", "print-patterns", "bool", "false",
                        "Print the PDL patterns">];
  let dependentDialects = ["::mlir::pdl::PDLDialect", "::mlir::pdl_interp::PDLInterpDialect"];
}

def TesseraToLlvm : Pass<"tessera-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Make the program agree with its rewritten graphs, and remove them";
  let description = [{
    Inlines each right side at the call that it replaces. Its operands get pointers again, in
    entry-block slots where they need one. A call that left its graph goes, together with the
    copies and destructors of its value.
  }];
  let dependentDialects = ["::mlir::DLTIDialect"];
}
