#include "frontend/plugin/Pipeline.h"

#include "frontend/lift/Lift.h"
#include "frontend/plugin/Compilation.h"

#include "clang/Frontend/CompilerInstance.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

namespace tessera {
namespace {

struct TesseraPass : PassInfoMixin<TesseraPass> {
  explicit TesseraPass(std::shared_ptr<Compilation> compilation)
      : compilation(std::move(compilation)) {}

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) {
    transform(*compilation, module);
    return PreservedAnalyses::none();
  }

  static bool isRequired() { return true; }

  std::shared_ptr<Compilation> compilation;
};

} // namespace

void transform(Compilation &compilation, Module &module) {
  MapVector<Function *, Marks> marks = takeMarks(module);
  // Rules may dissolve a function that only `auto` has an interest in, and then it is gone.
  DenseMap<Function *, WeakVH> survivors;
  for (Function *function : marks.keys())
    survivors[function] = function;
  rules::applyRules(compilation, module, [&](Function &function) {
    const auto *found = marks.find(&function);
    return found != marks.end() && (found->second.whole || !found->second.loops.empty());
  });
  marks.remove_if([&](const auto &entry) { return !survivors[entry.first]; });
  liftStencils(compilation, module, marks);
  if (compilation.addedLocations)
    StripDebugInfo(module);
}

void addToPipeline(PassBuilder &builder, std::shared_ptr<Compilation> compilation) {
  // Under -save-temps, the step that has the source only writes bitcode, and runs no pipeline.
  if (compilation->compiler.getCodeGenOpts().DisableLLVMPasses) {
    builder.getPassInstrumentationCallbacks()->registerBeforeNonSkippedPassCallback(
        [compilation = std::move(compilation)](StringRef, const Any &unit) mutable {
          if (const auto *module = any_cast<const Module *>(&unit); module && compilation)
            transform(*std::exchange(compilation, nullptr), const_cast<Module &>(**module));
        });
    return;
  }
  builder.registerPipelineStartEPCallback(
      [compilation = std::move(compilation)](ModulePassManager &passes, OptimizationLevel) {
        passes.addPass(TesseraPass(compilation));
      });
}

} // namespace tessera
