#include "frontend/prepare/OpenMp.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;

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

std::optional<SmallVector<Value *>> addressesInBody(const Use &shared) {
  auto *call = dyn_cast<CallBase>(shared.getUser());
  Function *forked = call ? parallelBodyOf(*call) : nullptr;
  Function *body = call && !forked ? call->getCalledFunction() : forked;
  if (!body || !isParallelBody(*body))
    return std::nullopt;
  // The body keeps the address in a variable. A fork has one argument more before those it shares.
  SmallVector<Value *> addresses;
  for (User *kept : body->getArg(shared.getOperandNo() - (forked ? 1 : 0))->users())
    if (auto *store = dyn_cast<StoreInst>(kept))
      for (User *address : store->getPointerOperand()->users())
        if (isa<LoadInst>(address))
          addresses.push_back(address);
  return addresses;
}

bool isSetByBody(const Use &shared) {
  return any_of(addressesInBody(shared).value_or(SmallVector<Value *>()), [](Value *address) {
    return any_of(address->uses(), [](const Use &use) {
      return isa<StoreInst>(use.getUser()) ? use.getOperandNo() == 1 : isSetByBody(use);
    });
  });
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

/// The calls that take what `push` leaves for the next parallel region. An `if` clause makes two.
static SmallVector<Instruction *> takersOf(Instruction &push) {
  SmallVector<Instruction *> takers;
  SmallSetVector<Instruction *, 32> reached;
  reached.insert(&push);
  for (unsigned i = 0; i < reached.size(); ++i) {
    Instruction *at = reached[i];
    if (parallelBodyOf(*at) || calleeName(*at) == "__kmpc_serialized_parallel")
      takers.push_back(at);
    else if (!at->isTerminator())
      reached.insert(at->getNextNode());
    else
      for (BasicBlock *next : successors(at))
        if (!next->isEHPad())
          reached.insert(&next->front());
  }
  return takers;
}

Instruction &startOfCall(CallBase &call) {
  Instruction *start = &call;
  if (!parallelBodyOf(call))
    return *start;
  // A clause that stayed behind would apply to whichever region ran after the kernel.
  SmallVector<Instruction *> pushes;
  for (Instruction &instruction : instructions(call.getFunction()))
    if (calleeName(instruction).starts_with("__kmpc_push_"))
      pushes.push_back(&instruction);
  for (Instruction *push : pushes)
    if (SmallVector<Instruction *> takers = takersOf(*push); is_contained(takers, &call)) {
      for (Instruction *taker : takers)
        push->clone()->insertBefore(taker->getIterator());
      push->eraseFromParent();
    }
  while (start->getPrevNode() && calleeName(*start->getPrevNode()).starts_with("__kmpc_push_"))
    start = start->getPrevNode();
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
static void runOnce(Loop &chunks, const DominatorTree &dominators) {
  // Later exits are those of the body, such as a failed assertion.
  SmallVector<BasicBlock *> exiting;
  chunks.getExitingBlocks(exiting);
  Instruction *test = (*min_element(exiting, [&](BasicBlock *a, BasicBlock *b) {
                        return dominators[a]->getLevel() < dominators[b]->getLevel();
                      }))->getTerminator();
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

/// The threads' own variables that a reduction combines.
static SmallVector<Value *> variablesOf(CallBase &reduce) {
  SmallVector<Value *> variables;
  for (Instruction &instruction : *reduce.getParent())
    if (auto *entry = dyn_cast<StoreInst>(&instruction);
        entry && getUnderlyingObject(entry->getPointerOperand()) == reduce.getArgOperand(4) &&
        isa<Instruction>(entry->getValueOperand()))
      variables.push_back(entry->getValueOperand());
  return variables;
}

/// Whether a value may come from a variable's, directly or by way of other variables.
static bool comesFrom(Value *value, Value *variable) {
  SmallSetVector<Value *, 16> sources;
  sources.insert(value);
  for (unsigned i = 0; i < sources.size() && !sources.contains(variable); ++i)
    if (isa<AllocaInst>(sources[i]))
      for (StoreInst *store : storesTo(sources[i]))
        sources.insert(store->getValueOperand());
    else if (auto *instruction = dyn_cast<Instruction>(sources[i]))
      sources.insert_range(instruction->operand_values());
  return sources.contains(variable);
}

/// The variable that a value is loaded from, or null.
static Value *variableBehind(Value *value) {
  while (isa<CastInst, CmpInst>(value))
    value = cast<Instruction>(value)->getOperand(0);
  auto *load = dyn_cast<LoadInst>(value);
  return load && isa<AllocaInst>(load->getPointerOperand()) ? load->getPointerOperand() : nullptr;
}

/// Marks the loop that counts up from the lower bound that the runtime hands to a thread.
static void markShared(Value *lowerBound, LoopInfo &loops, StringRef marker = sharedLoopMarker) {
  for (User *load : lowerBound->users())
    for (User *use : load->users())
      if (auto *start = dyn_cast<StoreInst>(use); start && isa<LoadInst>(load))
        for (StoreInst *step : storesTo(start->getPointerOperand()))
          if (Loop *loop = loops.getLoopFor(step->getParent());
              loop && isa<BinaryOperator>(step->getValueOperand()))
            addStringMetadataToLoop(loop, marker.data(), 1);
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
  // The stride moves on to the next chunk. Under `distribute parallel for schedule(static, 1)`
  // there is no such loop, and it moves the counter of the iterations, not the lower bound.
  constexpr uint64_t scheduleMask = 0xffff, staticChunked = 33;
  auto *schedule = cast<ConstantInt>(init.getArgOperand(2));
  Value *lowerBound = init.getArgOperand(4), *stride = init.getArgOperand(6);
  if ((schedule->getZExtValue() & scheduleMask) == staticChunked &&
      none_of(storesTo(lowerBound),
              [&](StoreInst *store) { return comesFrom(store->getValueOperand(), stride); }))
    return nullptr;
  for (User *user : stride->users())
    if (auto *load = dyn_cast<LoadInst>(user))
      return loops.getLoopFor(load->getParent());
  return nullptr;
}

SmallVector<CallBase *> runtimeCallsOf(Function &function) {
  SmallVector<CallBase *> calls;
  for (Instruction &instruction : instructions(function))
    if (classify(calleeName(instruction)) != RuntimeCall::Other)
      calls.push_back(cast<CallBase>(&instruction));
  return calls;
}

void tag(Instruction &instruction, StringRef kind) {
  instruction.setMetadata(kind, MDNode::get(instruction.getContext(), {}));
}

/// Tags the stores that only the thread with the last iteration makes.
void probeLastIteration(Value *isLast, const DominatorTree &dominators) {
  SmallVector<BasicBlock *> blocks;
  for (User *user : isLast->users()) {
    if (!isa<LoadInst>(user))
      continue;
    Instruction *branch = cast<LoadInst>(user)->getParent()->getTerminator();
    dominators.getDescendants(branch->getSuccessor(0), blocks);
    for (BasicBlock *block : blocks)
      for (Instruction &instruction : *block)
        tag(instruction, probe::copiesLast);
  }
}

/// The thread's variable that Clang combines here with the shared one, and how; or zeros.
std::pair<Value *, unsigned> combinationAt(Instruction &instruction) {
  using enum Instruction::BinaryOps;
  if (is_contained({Add, FAdd, Mul, FMul, Xor, And, Or}, instruction.getOpcode()))
    return {variableBehind(instruction.getOperand(1)), instruction.getOpcode()};
  if (auto *order = dyn_cast<CmpInst>(&instruction))
    return {variableBehind(order->getOperand(1)), probe::combinerFor(order->getPredicate())};
  if (auto *both = dyn_cast<PHINode>(&instruction); both && both->getType()->isIntegerTy(1))
    return {variableBehind(both->getIncomingValue(1)),
            match(both->getIncomingValue(0), m_Zero()) ? probe::All : probe::Any};
  return {};
}

void probeReduction(CallBase &reduce) {
  IRBuilder<> builder(&reduce);
  FunctionCallee reduces = reduce.getModule()->getOrInsertFunction(
      probe::reduces, FunctionType::get(builder.getVoidTy(), builder.getInt32Ty(), true));
  auto *choice = cast<SwitchInst>(reduce.getParent()->getTerminator());
  // The operators that the user declares are calls, and sections of arrays are not variables.
  SmallSetVector<BasicBlock *, 8> combining;
  combining.insert(choice->case_begin()->getCaseSuccessor());
  DenseMap<Value *, unsigned> combiners;
  for (unsigned i = 0; i < combining.size(); ++i) {
    for (Instruction &instruction : *combining[i])
      if (calleeName(instruction).starts_with(".omp_combiner"))
        tag(reduce, probe::needsTeam);
      else if (auto [variable, combiner] = combinationAt(instruction); combiner)
        combiners[variable] = combiner;
    if (!is_contained(successors(combining[i]), choice->getDefaultDest()))
      combining.insert_range(successors(combining[i]));
  }
  for (Value *value : variablesOf(reduce)) {
    auto *variable = dyn_cast<AllocaInst>(value);
    Type *type = variable ? variable->getAllocatedType() : nullptr;
    if (!variable || variable->isArrayAllocation() || !type->isSingleValueType()) {
      tag(reduce, probe::needsTeam);
      continue;
    }
    builder.CreateCall(reduces, {builder.getInt32(combiners.lookup(variable)),
                                 builder.CreateLoad(type, variable)});
    builder.CreateStore(Constant::getNullValue(type), variable);
  }
}

} // namespace

unsigned probe::combinerFor(CmpInst::Predicate order) {
  using enum CmpInst::Predicate;
  order = CmpInst::getStrictPredicate(order);
  return is_contained({ICMP_SGT, ICMP_UGT, FCMP_OGT, FCMP_UGT}, order)   ? Largest
         : is_contained({ICMP_SLT, ICMP_ULT, FCMP_OLT, FCMP_ULT}, order) ? Smallest
                                                                         : 0;
}

bool fetchesChunks(Loop &loop, LoopInfo &loops) {
  return any_of(runtimeCallsOf(*loop.getHeader()->getParent()), [&](CallBase *call) {
    return classify(calleeName(*call)) == RuntimeCall::StaticInit &&
           chunkLoopAfter(*call, loops) == &loop;
  });
}

bool combinesReduction(const BasicBlock &block, const DominatorTree &dominators) {
  for (const DomTreeNode *node = dominators[&block]; node->getIDom(); node = node->getIDom())
    if (auto *choice = dyn_cast<SwitchInst>(node->getIDom()->getBlock()->getTerminator()))
      if (auto *call = dyn_cast<CallBase>(choice->getCondition());
          call && classify(calleeName(*call)) == RuntimeCall::Reduce &&
          node->getBlock() != choice->getDefaultDest())
        return true;
  return false;
}

void probeWorkSharing(Function &function) {
  SmallVector<CallBase *> calls = runtimeCallsOf(function);
  if (calls.empty())
    return;
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  for (CallBase *call : calls) {
    RuntimeCall kind = classify(calleeName(*call));
    if (kind == RuntimeCall::StaticInit || kind == RuntimeCall::DispatchNext) {
      unsigned isLast = kind == RuntimeCall::StaticInit ? 3 : 2;
      markShared(call->getArgOperand(isLast + 1), loops, probe::sharedLoop);
      probeLastIteration(call->getArgOperand(isLast), dominators);
      // What the runtime sets must not look like a constant.
      IRBuilder<> builder(call);
      for (Value *result : drop_begin(call->args(), isLast))
        if (auto *variable = dyn_cast<AllocaInst>(result))
          builder.CreateStore(builder.CreateLoad(variable->getAllocatedType(),
                                                 call->getArgOperand(0), /*isVolatile=*/true),
                              variable);
    } else if (kind == RuntimeCall::Reduce) {
      probeReduction(*call);
    } else if (kind == RuntimeCall::Yes) {
      tag(*call->getParent()->getTerminator(), probe::oneThread);
      // A team need not have the thread that a `filter` clause names.
      if (calleeName(*call) == "__kmpc_masked" && !match(call->getArgOperand(2), m_Zero()))
        tag(*call, probe::needsTeam);
    }
  }
  for (CallBase *call : calls) {
    for (Use &argument : call->args())
      if (argument->getType()->isPointerTy())
        argument.set(Constant::getNullValue(argument->getType()));
    if (classify(calleeName(*call)) == RuntimeCall::Reduce) {
      call->replaceAllUsesWith(ConstantInt::get(call->getType(), 1));
      ConstantFoldTerminator(call->getParent());
    }
  }
}

void removeWorkSharing(Function &function) {
  SmallVector<CallBase *> calls = runtimeCallsOf(function);
  if (calls.empty())
    return;
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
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
      for (Value *variable : variablesOf(*call))
        for (StoreInst *update : storesTo(variable))
          allowRegrouping(update->getValueOperand(), variable);
      break;
    default:
      break;
    }
  }
  for (Loop *chunks : chunkLoops)
    if (chunks)
      runOnce(*chunks, dominators);
  for (CallBase *call : calls) {
    if (!call->getType()->isVoidTy())
      call->replaceAllUsesWith(ConstantInt::get(call->getType(), 1));
    call->eraseFromParent();
  }
}

} // namespace tessera::lift
