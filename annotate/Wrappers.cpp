// Which functions rules look into, and how their bodies get into a working copy.
#include "annotate/Program.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace tessera::annotate {
namespace {

/// In instructions before any optimisation, not counting a sanitizer's.
constexpr unsigned maxWrapperSize = 200;
constexpr unsigned maxWrapperDepth = 16;

/// A call that returns twice, or a jump to a label's address, has paths that the CFG lacks or
/// that a copy can't keep.
bool canRewrite(const Function &function) {
  return !function.callsFunctionThatReturnsTwice() &&
         none_of(function, [](const BasicBlock &block) { return block.hasAddressTaken(); });
}

bool holdsOnlyPointers(Type *type) {
  return type->isPointerTy() || (type->isStructTy() && type->getNumContainedTypes() > 0 &&
                                 all_of(type->subtypes(), holdsOnlyPointers));
}

/// Puts the references that a proxy or a lambda holds into registers, so that the objects behind
/// them stay private. All other variables must stay whole. Returns whether anything changed.
bool splitProxies(Function &function) {
  SmallVector<AllocaInst *> proxies, others;
  for (Instruction &instruction : function.getEntryBlock())
    if (auto *slot = dyn_cast<AllocaInst>(&instruction))
      (holdsOnlyPointers(slot->getAllocatedType()) ? proxies : others).push_back(slot);
  if (proxies.empty())
    return false;
  Module &module = *function.getParent();
  Function *pin = Function::Create(FunctionType::get(Type::getVoidTy(module.getContext()), true),
                                   Function::ExternalLinkage, "", module);
  CallInst *pinning = IRBuilder<>(function.getEntryBlock().getTerminator())
                          .CreateCall(pin, SmallVector<Value *>(others.begin(), others.end()));
  FunctionAnalysisManager analyses;
  analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return DominatorTreeAnalysis(); });
  analyses.registerPass([] { return AssumptionAnalysis(); });
  analyses.registerPass([] { return TargetIRAnalysis(); });
  bool changes = !SROAPass(SROAOptions::PreserveCFG).run(function, analyses).areAllPreserved();
  pinning->eraseFromParent();
  pin->eraseFromParent();

  // A proxy that was returned in registers is put together only to be taken apart.
  SmallVector<WeakTrackingVH> unused;
  for (Instruction &instruction : instructions(function))
    if (Value *part = isa<ExtractValueInst>(instruction)
                          ? simplifyInstruction(&instruction, module.getDataLayout())
                          : nullptr) {
      instruction.replaceAllUsesWith(part);
      unused.push_back(&instruction);
    }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused);
  return changes;
}

} // namespace

bool Program::canInline(const CallBase &call, const Function &caller) const {
  const Function *callee = call.getCalledFunction();
  return callee != &caller && !call.isMustTailCall() &&
         !call.getAttributes().hasFnAttr(Attribute::NoInline) &&
         AttributeFuncs::areInlineCompatible(caller, *callee) &&
         caller.getFnAttribute("target-features") == callee->getFnAttribute("target-features");
}

bool Program::mayDissolve(Function &function) const {
  // At -O0 every function is `noinline`, so there the attribute says nothing about the user's wish.
  if (function.isDeclaration() || catalog.opFor(&function) || catalog.isMember(&function) ||
      function.isInterposable() || function.isPresplitCoroutine() || exempt.contains(&function) ||
      (function.hasFnAttribute(Attribute::NoInline) && !function.hasOptNone()) ||
      (settings.isPinned && settings.isPinned(function)))
    return false;
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> loops;
  FindFunctionBackedges(function, loops);
  return loops.empty() && isInlineViable(function).isSuccess();
}

/// An accessor calls nothing but special members and other accessors.
std::optional<unsigned> Program::accessorSize(Function &function, unsigned depth) {
  auto [entry, isNew] = accessors.try_emplace(&function);
  if (!isNew || depth > maxWrapperDepth || !mayDissolve(function))
    return entry->second;
  unsigned size = 0;
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallBase>(&instruction);
    Function *callee = call ? call->getCalledFunction() : nullptr;
    if (instruction.hasMetadata(LLVMContext::MD_nosanitize) || isa<AllocaInst>(instruction))
      continue;
    std::optional<unsigned> part = 1;
    if (call &&
        !(callee && (callee->isIntrinsic() || catalog.isMember(callee) || callee->doesNotReturn())))
      part = callee ? accessorSize(*callee, depth + 1) : std::nullopt;
    if (!part || (size += *part) > maxWrapperSize)
      return std::nullopt;
  }
  return accessors[&function] = size;
}

bool Program::inlineAccessors(Body &body) {
  auto isAccessorCall = [&](const CallBase &call) {
    return call.getCalledFunction() && accessorSize(*call.getCalledFunction(), 0) &&
           canInline(call, *body.original);
  };
  SmallVector<CallBase *> calls;
  for (Instruction &instruction : instructions(*body.copy))
    if (auto *call = dyn_cast<CallBase>(&instruction);
        call && any_of(call->args(), [](const Value *a) { return a->getType()->isPointerTy(); }) &&
        isAccessorCall(*call))
      calls.push_back(call);
  bool inlines = !calls.empty();
  while (!calls.empty()) {
    InlineFunctionInfo inlined;
    if (InlineFunction(*calls.pop_back_val(), inlined, true).isSuccess())
      for (CallBase *inner : inlined.InlinedCallSites)
        if (isAccessorCall(*inner))
          calls.push_back(inner);
  }
  return inlines;
}

bool Program::isWrapperCall(const Instruction &instruction, const Function &caller) const {
  const auto *call = dyn_cast<CallBase>(&instruction);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  return wrappers.contains(callee) && canInline(*call, caller);
}

std::optional<unsigned> Program::wrapperSize(Function &function) {
  if (!mayDissolve(function))
    return std::nullopt;
  unsigned size = 0;
  for (const Instruction &instruction : instructions(function)) {
    size += isWrapperCall(instruction, function)
                ? wrappers.at(cast<CallBase>(instruction).getCalledFunction()).size
                : !instruction.hasMetadata(LLVMContext::MD_nosanitize);
    if (size > maxWrapperSize)
      return std::nullopt;
  }
  return size;
}

std::vector<std::vector<Function *>> Program::groups() {
  SetVector<Function *> found;
  auto addCallersOf = [&](Function &callee) {
    for (User *user : callee.users())
      if (auto *call = dyn_cast<CallBase>(user); call && call->getCalledFunction() == &callee)
        found.insert(call->getFunction());
  };
  for (Function &function : catalog.module)
    if (catalog.opFor(&function))
      addCallersOf(function);
  // Sizes are lower bounds for now: they leave out the wrappers inside.
  for (size_t next = 0; next < found.size(); ++next)
    if (!catalog.generated().contains(found[next]) && wrapperSize(*found[next]))
      addCallersOf(*found[next]);

  std::vector<std::vector<Function *>> groups(maxWrapperDepth + 1);
  DenseSet<const Function *> seen;
  auto place = [&](auto &self, Function &function, unsigned depth) -> void {
    if (!found.contains(&function) || !seen.insert(&function).second)
      return;
    unsigned group = 0;
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallBase>(&instruction); call && call->getCalledFunction()) {
        if (depth < maxWrapperDepth)
          self(self, *call->getCalledFunction(), depth + 1);
        if (isWrapperCall(*call, function))
          group = std::max(group, wrappers.at(call->getCalledFunction()).group + 1);
      }
    if (catalog.generated().contains(&function) || exempt.contains(&function) ||
        !canRewrite(function))
      return;
    groups[group].push_back(&function);
    if (std::optional<unsigned> size = wrapperSize(function); size && group < maxWrapperDepth)
      wrappers[&function] = {*size, group};
  };
  for (Function &function : catalog.module)
    place(place, function, 0);
  erase_if(groups, [](const auto &group) { return group.empty(); });
  return groups;
}

void Program::inlineWrappers(Body &body) {
  SmallVector<std::pair<CallBase *, unsigned>> calls;
  for (Instruction &instruction : instructions(*body.copy))
    if (isWrapperCall(instruction, *body.original))
      calls.emplace_back(cast<CallBase>(&instruction), maxWrapperDepth + 1);
  bool inlines = !calls.empty();
  // Wrappers that call each other have different groups, so following only descents ends.
  while (!calls.empty()) {
    auto [call, outerGroup] = calls.pop_back_val();
    unsigned group = wrappers.at(call->getCalledFunction()).group;
    InlineFunctionInfo inlined;
    if (group < outerGroup && InlineFunction(*call, inlined, true).isSuccess())
      for (CallBase *inner : inlined.InlinedCallSites)
        if (isWrapperCall(*inner, *body.original))
          calls.emplace_back(inner, group);
  }
  if (!inlineAccessors(body) && !inlines)
    return;
  promoteScalars(*body.copy);
  for (unsigned depth = 0; depth < maxWrapperDepth && splitProxies(*body.copy); ++depth)
    promoteScalars(*body.copy);
}

} // namespace tessera::annotate
