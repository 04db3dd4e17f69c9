// The three passes, and the loop that the plugin runs them in.
#include "annotate/Annotate.h"
#include "annotate/Graph.h"

#include "mlir/Dialect/DLTI/DLTI.h"
#include "mlir/Dialect/PDL/IR/PDL.h"
#include "mlir/Dialect/PDLInterp/IR/PDLInterp.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMIRToLLVMTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Target/LLVMIR/Import.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace mlir;

namespace tessera::annotate {

#define GEN_PASS_DECL
#include "annotate/Passes.h.inc"
#define GEN_PASS_DEF_LLVMTOTESSERA
#define GEN_PASS_DEF_TESSERAAPPLYPDL
#define GEN_PASS_DEF_TESSERATOLLVM
#define GEN_PASS_REGISTRATION
#include "annotate/Passes.h.inc"

namespace {

/// Runs a step on the program that the module holds in the LLVM dialect. The same text always
/// gives the same sites, so separate runs of tessera-opt agree on their numbers.
LogicalResult runStandalone(ModuleOp module, bool writesBack,
                            function_ref<LogicalResult(Graphs &)> step) {
  FailureOr<Library> library = getLibrary(module);
  if (failed(library))
    return failure();
  OwningOpRef<ModuleOp> source = module.clone();
  for (Operation &operation : llvm::make_early_inc_range(*source->getBody()))
    if (isa<DefineOp, GraphOp>(operation))
      operation.erase();
  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::Module> translated = translateModuleToLLVMIR(*source, llvmContext);
  if (!translated)
    return failure();
  if (llvm::Error error = Catalog::validate(*translated, *library))
    return module.emitError(llvm::toString(std::move(error)));

  Settings settings{.report = [&](const Report &report) {
    emitRemark(UnknownLoc::get(module.getContext()), report.message);
  }};
  Program program(*translated, *library, settings);
  for (const auto &group : program.groups())
    program.open(group);
  Graphs graphs(program, *module.getContext());
  if (failed(step(graphs)))
    return failure();
  if (!writesBack)
    return success();

  program.close();
  program.finish();
  // The importer loads dialects, which a running pass may not do in its own context.
  std::string text;
  llvm::raw_string_ostream stream(text);
  printForTesseraOpt(*translated, *library, stream);
  auto result = parseSourceString<ModuleOp>(text, module.getContext());
  if (!result)
    return failure();
  module.getBodyRegion().takeBody(result->getBodyRegion());
  return success();
}

/// A pass that works on the plugin's program, or else on the one in its own module.
template <typename Base>
class StepPass : public Base {
public:
  using Base::Base;
  explicit StepPass(Graphs *shared) : shared(shared) {}

protected:
  void runStep(bool writesBack, function_ref<LogicalResult(Graphs &)> step) {
    if (failed(shared ? step(*shared) : runStandalone(this->getOperation(), writesBack, step)))
      this->signalPassFailure();
  }

private:
  Graphs *shared = nullptr;
};

struct LlvmToTesseraPass : StepPass<impl::LlvmToTesseraBase<LlvmToTesseraPass>> {
  using StepPass::StepPass;
  void runOnOperation() override {
    runStep(false, [&](Graphs &graphs) {
      graphs.build(getOperation());
      return success();
    });
  }
};

struct ApplyPdlPass : StepPass<impl::TesseraApplyPdlBase<ApplyPdlPass>> {
  using StepPass::StepPass;
  void runOnOperation() override {
    runStep(false, [&](Graphs &graphs) {
      if (printPatterns)
        graphs.printPatterns(llvm::outs());
      return graphs.applyPatterns(getOperation());
    });
  }
};

struct TesseraToLlvmPass : StepPass<impl::TesseraToLlvmBase<TesseraToLlvmPass>> {
  using StepPass::StepPass;
  void runOnOperation() override {
    runStep(true, [&](Graphs &graphs) { return graphs.lower(getOperation()); });
  }
};

void rewriteToTheEnd(Program &program, ArrayRef<std::vector<llvm::Function *>> groups) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<TesseraDialect>();
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    program.settings.report({Report::Error, nullptr, "internal error: " + diagnostic.str()});
  });
  Graphs graphs(program, context);
  PassManager round(&context);
  round.addPass(std::make_unique<LlvmToTesseraPass>(&graphs));
  round.addPass(std::make_unique<ApplyPdlPass>(&graphs));
  round.addPass(std::make_unique<TesseraToLlvmPass>(&graphs));
  round.enableVerifier(false);
  if (program.settings.dump)
    round.enableIRPrinting(
        [](Pass *pass, Operation *) { return pass->getArgument() != "llvm-to-tessera"; }, nullptr,
        false, false, false, *program.settings.dump);

  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  bool hasFailed = false;
  for (const auto &group : groups) {
    program.open(group);
    while (!hasFailed && llvm::any_of(llvm::make_second_range(program.bodies),
                                      [](const Body &body) { return !body.isSettled; }))
      hasFailed = failed(round.run(*module));
    program.close();
  }
}

} // namespace

void applyRules(llvm::Module &module, const Library &library, const Settings &settings) {
  if (llvm::Error error = Catalog::validate(module, library))
    return settings.report({Report::Error, nullptr, llvm::toString(std::move(error))});
  Program program(module, library, settings);
  checkMarkers(program);
  if (auto groups = program.groups(); !groups.empty())
    rewriteToTheEnd(program, groups);
  program.finish();
  program.removeGenerated();
}

void printForTesseraOpt(const llvm::Module &module, const Library &library, raw_ostream &out) {
  DialectRegistry registry;
  registerLLVMDialectImport(registry);
  registry.insert<DLTIDialect>();
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  OwningOpRef<ModuleOp> imported = translateLLVMIRToModule(llvm::CloneModule(module), &context,
                                                           /*emitExpensiveWarnings=*/false);
  if (!imported)
    return;
  setLibrary(*imported, library);
  imported->print(out);
}

void registerDialectAndPasses(DialectRegistry &registry) {
  registry.insert<TesseraDialect, DLTIDialect, pdl::PDLDialect>();
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerAnnotatePasses();
}

} // namespace tessera::annotate
