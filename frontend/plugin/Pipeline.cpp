#include "frontend/plugin/Pipeline.h"

#include "frontend/lift/Lift.h"
#include "frontend/plugin/Compilation.h"

#include "clang/Frontend/CompilerInstance.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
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

using Replacements = DenseMap<MDNode *, MDNode *>;

/// A loop's properties, or null if it had only locations.
MDNode *withoutLocations(MDNode *node, Replacements &done) {
  if (auto found = done.find(node); found != done.end())
    return found->second;
  bool isLoop = node->getNumOperands() && node->getOperand(0) == node;
  SmallVector<Metadata *> kept;
  for (Metadata *part : node->operands())
    if (auto *inner = dyn_cast_if_present<MDTuple>(part); inner && inner != node)
      kept.push_back(withoutLocations(inner, done));
    else if (!isa_and_present<DILocation>(part))
      kept.push_back(part);
  if (equal(kept, node->operands()))
    return done[node] = node;
  if (!isLoop)
    return done[node] = MDNode::get(node->getContext(), kept);
  if (kept.size() == 1)
    return done[node] = nullptr;
  MDNode *loop = MDNode::getDistinct(node->getContext(), kept);
  loop->replaceOperandWith(0, loop);
  return done[node] = loop;
}

/// StripDebugInfo would register a kind of metadata, which then shows in the bitcode for LTO.
void removeLocations(Module &module) {
  Replacements done;
  for (Function &function : module) {
    function.setSubprogram(nullptr);
    for (Instruction &instruction : instructions(function)) {
      instruction.setDebugLoc({});
      instruction.dropDbgRecords();
      if (MDNode *loop = instruction.getMetadata(LLVMContext::MD_loop))
        instruction.setMetadata(LLVMContext::MD_loop, withoutLocations(loop, done));
    }
  }
  if (NamedMDNode *units = module.getNamedMetadata("llvm.dbg.cu"))
    units->eraseFromParent();
  NamedMDNode *flags = module.getModuleFlagsMetadata();
  if (!flags)
    return;
  SmallVector<MDNode *> all(flags->operands());
  flags->clearOperands();
  for (MDNode *flag : all)
    if (!flag->getOperand(1).equalsStr("Debug Info Version"))
      flags->addOperand(flag);
}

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
    removeLocations(module);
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
