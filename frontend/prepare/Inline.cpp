// Inlining into the private copy.
#include "frontend/prepare/OpenMp.h"
#include "frontend/prepare/PrivateCopy.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"

using namespace llvm;

namespace tessera::lift {

constexpr unsigned mostInlinedCalls = 4000, deepestCall = 24, mostCallees = 4;

static bool formsMultiplyAdds(const Function &function) {
  SmallSetVector<const Function *, 8> reached;
  reached.insert(&function);
  for (unsigned i = 0; i < reached.size(); ++i)
    for (const Instruction &instruction : instructions(reached[i]))
      if (const auto *call = dyn_cast<CallBase>(&instruction)) {
        if (call->getIntrinsicID() == Intrinsic::fmuladd)
          return true;
        if (const Function *callee = calleeOf(*call))
          reached.insert(callee);
      }
  return false;
}

static bool fusesMultiplyAdds(const Function &function) {
  return function.getFnAttribute("target-features").getValueAsString().contains("+fma");
}

/// A callee's multiply-adds are fused as its caller's are only if LLVM happens to inline it.
static bool mayRoundDifferently(const Function &callee, const Function &caller) {
  return callee.getFnAttribute("denormal-fp-math") != caller.getFnAttribute("denormal-fp-math") ||
         (fusesMultiplyAdds(callee) != fusesMultiplyAdds(caller) &&
          !callee.hasFnAttribute(Attribute::AlwaysInline) && formsMultiplyAdds(callee));
}

StringRef obstacleToInlining(const CallBase &call) {
  Function *callee = call.getCalledFunction();
  if (!callee)
    return "move it out of the sweep, or call a function of this file by its name";
  if (callee->isDeclaration())
    return "move the call out of the sweep, or define the function in this file";
  if (callee->isInterposable())
    return "make the function static, so that the linker cannot replace it";
  if (callee->isVarArg() || callee->isPresplitCoroutine() || !isInlineViable(*callee).isSuccess())
    return "move the call out of the sweep: a recursive or variadic function is not followed, "
           "nor one that jumps to a computed label or calls setjmp";
  if (mayRoundDifferently(*callee, *call.getCaller()))
    return "give the function its caller's 'target' attribute, or 'always_inline', so that both "
           "round multiply-adds alike";
  return "";
}

bool canInline(const CallBase &call) { return obstacleToInlining(call).empty(); }

/// A copy of a function in which nothing throws. OpenMP is undone in such a copy, while its code is
/// still as Clang left it.
static Function *copyOf(Function &function) {
  ValueToValueMapTy clones;
  Function *copy = CloneFunction(&function, clones);
  for (BasicBlock &block : *copy)
    if (auto *invoke = dyn_cast<InvokeInst>(block.getTerminator()))
      changeToCall(invoke);
  removeUnreachableBlocks(*copy);
  copy->setPersonalityFn(nullptr);
  for (Instruction &instruction : instructions(copy))
    instruction.dropDbgRecords();
  return copy;
}

/// Uses up a copy of the callee, and returns the calls that it brings in.
static SmallVector<WeakVH> inlineCopy(CallBase &call, Function *callee) {
  call.setCalledFunction(callee);
  InlineFunctionInfo inlined;
  InlineFunction(call, inlined, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false);
  callee->eraseFromParent();
  return {inlined.InlinedCallSites.begin(), inlined.InlinedCallSites.end()};
}

/// Inlines the calls in a function, and those that this uncovers. `prepare` gets the copy of each
/// callee, and returns the state for the calls in that. Returns how many there were, or nothing if
/// too many.
template <class State, class Prepare>
static std::optional<unsigned> inlineAll(Function &function, State outermost, Prepare prepare) {
  SmallVector<std::tuple<WeakVH, unsigned, State>> pending;
  SmallPtrSet<BasicBlock *, 8> doomed = doomedBlocks(function);
  for (Instruction &instruction : instructions(function))
    if (isa<CallBase>(instruction) && !doomed.contains(instruction.getParent()))
      pending.emplace_back(&instruction, 0, outermost);

  unsigned inlined = 0;
  while (!pending.empty()) {
    auto [handle, depth, state] = pending.pop_back_val();
    auto *call = cast_or_null<CallBase>(handle);
    if (!call || call->doesNotReturn() ||
        call->getCalledOperand()->getName().starts_with(complexPartPrefix))
      continue;
    bool forks = parallelBodyOf(*call);
    if (forks)
      call = &callParallelBody(*call);
    if (!canInline(*call))
      continue;
    if (depth > deepestCall || ++inlined > mostInlinedCalls)
      return std::nullopt;
    Function *callee = copyOf(*call->getCalledFunction());
    State inside = prepare(*call, *callee, forks, state);
    for (const WeakVH &inner : inlineCopy(*call, callee))
      pending.emplace_back(inner, depth + 1, inside);
  }
  return inlined;
}

static bool needsItsTeam(Function &body) {
  Function *probed = copyOf(body);
  probed->removeFnAttr(Attribute::OptimizeNone);
  probeWorkSharing(*probed);
  // A region inside this one is judged by itself.
  auto prepare = [](CallBase &, Function &callee, bool forks, bool isNested) {
    (forks || isNested ? removeWorkSharing : probeWorkSharing)(callee);
    return forks || isNested;
  };
  bool needs = !inlineAll(*probed, false, prepare) || dependsOnTeam(*probed);
  probed->eraseFromParent();
  return needs;
}

bool inlineCalls(PrivateCopy &copy, Verdict &verdict) {
  // The runtime's calls stay, unless the team both starts in the region and makes no difference.
  enum class Team : uint8_t { Outside, Needed, Undone };
  auto prepare = [&](CallBase &call, Function &callee, bool forks, Team team) {
    // The body of a parallel region is called directly when its `if` clause is false.
    bool runsAlone = !forks && team == Team::Outside && isParallelBody(callee) &&
                     !isParallelBody(copy.region.function());
    if (forks || runsAlone) {
      IRBuilder<>(&call).CreateCall(copy.declare(forks ? marker::fork : marker::noFork, {}));
      team = forks && needsItsTeam(*call.getCalledFunction()) ? Team::Needed : Team::Undone;
    }
    if (team == Team::Undone)
      removeWorkSharing(callee);
    if (team != Team::Outside)
      copy.parallelBodies.insert(callee.getSubprogram());
    for (Instruction &instruction : instructions(callee))
      if (instruction.mayReadOrWriteMemory())
        instruction.setMetadata(marker::origin, call.getMetadata(marker::origin));
    return team;
  };
  std::optional<unsigned> inlined = inlineAll(*copy.function, Team::Outside, prepare);
  if (!inlined)
    return verdict.refuse(Refusal::TooLarge, copy.region.where,
                          Twine(mostInlinedCalls) + " calls, or calls " + Twine(deepestCall) +
                              " deep");
  return *inlined != 0;
}

bool mayRunLoop(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  return parallelBodyOf(instruction) || (callee && mayContainLoop(*callee));
}

bool mayContainLoop(const Function &function) {
  constexpr unsigned deepestSearch = 6;
  MapVector<const Function *, unsigned> depths;
  depths[&function] = 0;
  for (size_t next = 0; next < depths.size(); ++next) {
    auto [caller, depth] = depths.begin()[next];
    if (caller->isDeclaration())
      continue;
    SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> backEdges;
    FindFunctionBackedges(*caller, backEdges);
    if (!backEdges.empty())
      return true;
    for (const Instruction &instruction : instructions(caller))
      if (const auto *call = dyn_cast<CallBase>(&instruction)) {
        if (parallelBodyOf(*call))
          return true;
        if (call->getCalledFunction() && depth < deepestSearch)
          depths.try_emplace(call->getCalledFunction(), depth + 1);
      }
  }
  return false;
}

bool guessCallees(PrivateCopy &copy) {
  SmallVector<CallBase *> indirect;
  for (Instruction &instruction : instructions(copy.function))
    if (auto *call = dyn_cast<CallBase>(&instruction); call && call->isIndirectCall())
      indirect.push_back(call);
  bool changed = false;
  DenseMap<FunctionType *, SmallVector<Function *>> calleesByType;
  for (CallBase *call : indirect) {
    auto [entry, isNew] = calleesByType.try_emplace(call->getFunctionType());
    SmallVector<Function *> &callees = entry->second;
    for (Function &function : *copy.function->getParent()) {
      if (!isNew || callees.size() > mostCallees)
        break;
      if (function.getFunctionType() == call->getFunctionType() && function.hasAddressTaken() &&
          mayContainLoop(function))
        callees.push_back(&function);
    }
    if (callees.empty() || callees.size() > mostCallees)
      continue;
    for (Function *callee : callees)
      promoteCallWithIfThenElse(*call, callee);
    copy.expectNot(ConstantInt::getTrue(call->getContext()), call,
                   "a function pointer leads to another file");
    changed = true;
  }
  return changed;
}

} // namespace tessera::lift
