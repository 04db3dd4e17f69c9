#include "frontend/prepare/OpenMp.h"

#include "frontend/prepare/Region.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace tessera::lift {

static StringRef calleeName(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  return call && call->getCalledFunction() ? call->getCalledFunction()->getName() : "";
}

Function *parallelBodyOf(const Instruction &instruction) {
  if (!is_contained({"__kmpc_fork_call", "__kmpc_fork_teams"}, calleeName(instruction)))
    return nullptr;
  return dyn_cast<Function>(instruction.getOperand(2));
}

bool isParallelBody(const Function &function) {
  return function.getName().contains(".omp_outlined");
}

SmallVector<Function *> outlinedPartsOf(Function &function) {
  SmallSetVector<Function *, 4> parts;
  for (Instruction &instruction : instructions(function))
    for (Value *operand : instruction.operand_values())
      if (auto *part = dyn_cast<Function>(operand))
        if (part->getName().contains(".omp_") || part->getName().starts_with("__omp_offloading"))
          parts.insert(part);
  return to_vector(parts);
}

Instruction &startOfCall(CallBase &call) {
  Instruction *start = &call;
  if (parallelBodyOf(call))
    for (Instruction *at = call.getPrevNode(); at && !parallelBodyOf(*at); at = at->getPrevNode())
      if (calleeName(*at).starts_with("__kmpc_push_"))
        start = at;
  return *start;
}

CallBase &callParallelBody(CallBase &fork) {
  IRBuilder<> builder(&*fork.getFunction()->getEntryBlock().begin());
  Value *thread = builder.CreateAlloca(builder.getInt32Ty());
  builder.SetInsertPoint(&fork);
  builder.CreateStore(builder.getInt32(0), thread);
  SmallVector<Value *> arguments = {thread, thread};
  append_range(arguments, drop_begin(fork.args(), 3));
  CallInst *call = builder.CreateCall(parallelBodyOf(fork), arguments);
  call->copyMetadata(fork);
  fork.eraseFromParent();
  return *call;
}

/// A schedule with chunks has a loop that fetches them. With one chunk, it runs once.
static void runOnce(Loop &chunks) {
  auto *test = cast<BranchInst>(chunks.getExitingBlock()->getTerminator());
  BasicBlock *done = test->getSuccessor(chunks.contains(test->getSuccessor(0)) ? 1 : 0);
  SmallVector<BasicBlock *> latches;
  chunks.getLoopLatches(latches);
  for (BasicBlock *latch : latches)
    latch->getTerminator()->replaceSuccessorWith(chunks.getHeader(), done);
}

/// Allows the additions into a reduction's private variable to be regrouped, as the clause does.
static bool allowRegrouping(Value *value, Value *variable) {
  if (auto *load = dyn_cast<LoadInst>(value))
    return load->getPointerOperand() == variable;
  auto *sum = dyn_cast<Instruction>(value);
  auto *intrinsic = dyn_cast<IntrinsicInst>(value);
  bool adds = false;
  if (intrinsic && intrinsic->getIntrinsicID() == Intrinsic::fmuladd)
    adds = allowRegrouping(intrinsic->getArgOperand(2), variable);
  else if (sum && is_contained({Instruction::FAdd, Instruction::FSub}, sum->getOpcode()))
    adds = any_of(sum->operands(), [&](Value *term) { return allowRegrouping(term, variable); });
  if (adds)
    sum->setHasAllowReassoc(true);
  return adds;
}

static SmallVector<StoreInst *> storesTo(Value *variable) {
  SmallVector<StoreInst *> stores;
  for (User *user : variable->users())
    if (auto *store = dyn_cast<StoreInst>(user); store && store->getPointerOperand() == variable)
      stores.push_back(store);
  return stores;
}

/// The stores to the private variables that a reduction combines.
static SmallVector<StoreInst *> updatesOf(CallBase &reduce) {
  SmallVector<StoreInst *> updates;
  for (Instruction &instruction : *reduce.getParent())
    if (auto *entry = dyn_cast<StoreInst>(&instruction);
        entry && getUnderlyingObject(entry->getPointerOperand()) == reduce.getArgOperand(4) &&
        isa<Instruction>(entry->getValueOperand()))
      append_range(updates, storesTo(entry->getValueOperand()));
  return updates;
}

/// Marks the loop that counts up from the lower bound that the runtime hands to a thread.
static void markShared(Value *lowerBound, LoopInfo &loops) {
  for (User *load : lowerBound->users())
    for (User *use : load->users())
      if (auto *start = dyn_cast<StoreInst>(use); start && isa<LoadInst>(load))
        for (StoreInst *step : storesTo(start->getPointerOperand()))
          if (Loop *loop = loops.getLoopFor(step->getParent());
              loop && isa<BinaryOperator>(step->getValueOperand()))
            addStringMetadataToLoop(loop, sharedLoopMarker.data(), 1);
}

namespace {

enum class RuntimeCall : uint8_t {
  Other,
  StaticInit,
  DispatchInit,
  DispatchNext,
  Reduce,
  Yes,
  Nothing
};

RuntimeCall classify(StringRef name) {
  return StringSwitch<RuntimeCall>(name)
      .StartsWith("__kmpc_for_static_init_", RuntimeCall::StaticInit)
      .StartsWith("__kmpc_dispatch_init_", RuntimeCall::DispatchInit)
      .StartsWith("__kmpc_dispatch_next_", RuntimeCall::DispatchNext)
      .Cases({"__kmpc_reduce", "__kmpc_reduce_nowait"}, RuntimeCall::Reduce)
      .Cases({"__kmpc_single", "__kmpc_master", "__kmpc_masked"}, RuntimeCall::Yes)
      .Cases({"__kmpc_for_static_fini", "__kmpc_dispatch_deinit", "__kmpc_barrier", "__kmpc_flush",
              "__kmpc_end_reduce", "__kmpc_end_reduce_nowait", "__kmpc_end_single",
              "__kmpc_end_master", "__kmpc_end_masked"},
             RuntimeCall::Nothing)
      .Default(RuntimeCall::Other);
}

/// The loop that Clang puts around the iterations of a static schedule with a chunk size.
Loop *chunkLoopAfter(CallBase &init, LoopInfo &loops) {
  // Only that loop reads the stride, to move on to the next chunk.
  for (User *user : init.getArgOperand(6)->users())
    if (auto *load = dyn_cast<LoadInst>(user))
      return loops.getLoopFor(load->getParent());
  return nullptr;
}

/// Tells the code that one thread runs for the team from the code that every thread runs.
class Sharing {
public:
  Sharing(ArrayRef<CallBase *> calls, const DominatorTree &dominators)
      : calls(calls), dominators(dominators) {}

  /// Whether every thread adds the same to its own sum, so that the total counts the threads.
  bool countsThreads(StoreInst &update) const {
    if (isRunOnce(update))
      return false;
    bool accumulates = false, addsOwnShare = false;
    SmallSetVector<Value *, 8> terms;
    terms.insert(update.getValueOperand());
    for (unsigned i = 0; i < terms.size(); ++i) {
      Value *source = getLoadStorePointerOperand(terms[i]);
      if (source == update.getPointerOperand())
        accumulates = true;
      else if (isa_and_nonnull<AllocaInst>(source))
        addsOwnShare |= any_of(storesTo(source), [&](StoreInst *s) { return isRunOnce(*s); });
      else if (isa<BinaryOperator, CastInst, IntrinsicInst>(terms[i]))
        terms.insert_range(cast<User>(terms[i])->operand_values());
    }
    return accumulates && !addsOwnShare;
  }

  /// Whether `single` or `master` changes one thread's copy of a variable that is used later.
  bool changesOwnCopy(CallBase &start) const {
    Instruction *branch = start.getParent()->getTerminator();
    SmallVector<BasicBlock *> inside;
    dominators.getDescendants(branch->getSuccessor(0), inside);
    for (BasicBlock *block : inside)
      for (Instruction &instruction : *block)
        if (auto *store = dyn_cast<StoreInst>(&instruction))
          if (auto *variable = dyn_cast<AllocaInst>(store->getPointerOperand());
              variable && isLiveAt(*variable, branch->getSuccessor(1)))
            return true;
    return false;
  }

private:
  bool isRunOnce(Instruction &instruction) const {
    return any_of(calls, [&](CallBase *start) {
      RuntimeCall kind = classify(calleeName(*start));
      if (kind == RuntimeCall::Yes || kind == RuntimeCall::DispatchNext)
        return dominators.dominates(start->getParent()->getTerminator()->getSuccessor(0),
                                    instruction.getParent());
      return kind == RuntimeCall::StaticInit && dominators.dominates(start, &instruction) &&
             none_of(calls, [&](CallBase *end) {
               return calleeName(*end) == "__kmpc_for_static_fini" &&
                      dominators.dominates(start, end) && dominators.dominates(end, &instruction);
             });
    });
  }

  ArrayRef<CallBase *> calls;
  const DominatorTree &dominators;
};

} // namespace

void removeWorkSharing(Function &function) {
  SmallVector<CallBase *> calls;
  for (Instruction &instruction : instructions(function))
    if (classify(calleeName(instruction)) != RuntimeCall::Other)
      calls.push_back(cast<CallBase>(&instruction));
  if (calls.empty())
    return;

  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  // A team of one would get another result, so the calls stay, and with them the team.
  Sharing sharing(calls, dominators);
  for (CallBase *call : calls) {
    RuntimeCall kind = classify(calleeName(*call));
    if ((kind == RuntimeCall::Yes && sharing.changesOwnCopy(*call)) ||
        (kind == RuntimeCall::Reduce &&
         any_of(updatesOf(*call), [&](StoreInst *s) { return sharing.countsThreads(*s); })))
      return;
  }
  SmallVector<Loop *> chunkLoops;
  for (CallBase *call : calls) {
    IRBuilder<> builder(call);
    switch (classify(calleeName(*call))) {
    case RuntimeCall::StaticInit: // the bounds already hold the whole range
      builder.CreateStore(builder.getInt32(1), call->getArgOperand(3));
      markShared(call->getArgOperand(4), loops);
      chunkLoops.push_back(chunkLoopAfter(*call, loops));
      break;
    case RuntimeCall::DispatchNext: {
      Loop *chunks = loops.getLoopFor(call->getParent());
      auto *init = find_if(calls, [&](CallBase *other) {
        return classify(calleeName(*other)) == RuntimeCall::DispatchInit &&
               other->getParent() == chunks->getLoopPredecessor();
      });
      builder.CreateStore(builder.getInt32(1), call->getArgOperand(2));
      builder.CreateStore((*init)->getArgOperand(3), call->getArgOperand(3));
      builder.CreateStore((*init)->getArgOperand(4), call->getArgOperand(4));
      markShared(call->getArgOperand(3), loops);
      chunkLoops.push_back(chunks);
      break;
    }
    case RuntimeCall::Reduce: // 1 selects the plain way of combining
      for (StoreInst *update : updatesOf(*call))
        allowRegrouping(update->getValueOperand(), update->getPointerOperand());
      break;
    default:
      break;
    }
  }
  for (Loop *chunks : chunkLoops)
    if (chunks && chunks->getExitingBlock())
      runOnce(*chunks);
  for (CallBase *call : calls) {
    if (!call->getType()->isVoidTy())
      call->replaceAllUsesWith(ConstantInt::get(call->getType(), 1));
    call->eraseFromParent();
  }
}

} // namespace tessera::lift
