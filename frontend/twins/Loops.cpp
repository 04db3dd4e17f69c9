#include "frontend/twins/Loops.h"

#include "runtime/host/queue/Queue.h"

#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace tessera::twins {

LoopAnalyses::LoopAnalyses(Function &function)
    : dominators(function), loops(dominators),
      libraryOfTarget(function.getParent()->getTargetTriple()), library(libraryOfTarget, &function),
      assumptions(function), evolution(function, library, assumptions, dominators, loops),
      expander(evolution, "", /*PreserveLCSSA=*/false) {}

const SCEV *LoopAnalyses::mostIterationsOf(Loop &loop) {
  const SCEV *taken = evolution.getSymbolicMaxBackedgeTakenCount(&loop);
  if (isa<SCEVCouldNotCompute>(taken) || evolution.getTypeSizeInBits(taken->getType()) > 64)
    return nullptr;
  // A large constant is only the range of the counter's type.
  constexpr unsigned closeBits = 28;
  if (const auto *constant = dyn_cast<SCEVConstant>(taken);
      constant && constant->getAPInt().getActiveBits() > closeBits)
    return nullptr;
  Type *word = Type::getInt64Ty(loop.getHeader()->getContext());
  return evolution.getAddExpr(evolution.getNoopOrZeroExtend(taken, word), evolution.getOne(word));
}

namespace {

class LoopTwinner {
public:
  LoopTwinner(Loop &loop, Scope &scope, Support &support)
      : loop(loop), scope(scope), support(support), header(loop.getHeader()),
        preheader(loop.getLoopPreheader()), latch(loop.getLoopLatch()), where(loop.getStartLoc()),
        builder(header->getContext()) {
    builder.SetCurrentDebugLocation(where);
  }

  /// `stepsLeft` is computed in the header; it may be null.
  void run(Value *stepsLeft) {
    cloneBlocks();
    BasicBlock *enter = newBlock(), *leave = newBlock(), *next = newBlock();
    auto *twinHeader = twinOf(header), *twinLatch = twinOf(latch);
    for (PHINode &phi : header->phis()) {
      auto *twin = twinOf(&phi);
      phi.addIncoming(twin->getIncomingValueForBlock(twinLatch), leave);
      twin->setIncomingValueForBlock(preheader, &phi);
    }
    twinHeader->replacePhiUsesWith(preheader, enter);
    twinHeader->replacePhiUsesWith(twinLatch, next);
    twinLatch->getTerminator()->replaceSuccessorWith(twinHeader, next);
    twinLatch->getTerminator()->setMetadata(LLVMContext::MD_loop, nullptr);
    flushAtExits();

    at(next).CreateCondBr(ask("tesseraNextStep", {scope.queue}), twinHeader, leave);
    at(enter).CreateBr(twinHeader);
    if (stepsLeft) {
      builder.SetInsertPoint(
          &*twinOf(cast<Instruction>(stepsLeft))->getInsertionPointAfterDef().value());
      support.set(builder, scope.queue, offsetof(host::Queue, stepsLeft), clones[stepsLeft]);
    }
    scope.blocks.insert(next);
    addTurn(enter, leave);
  }

private:
  template <class T>
  T *twinOf(T *original) {
    return cast<T>(clones[original]);
  }

  BasicBlock *newBlock() { return BasicBlock::Create(header->getContext(), "", &scope.function); }

  IRBuilder<> &at(BasicBlock *block) {
    builder.SetInsertPoint(block);
    builder.SetCurrentDebugLocation(where);
    return builder;
  }

  Value *ask(StringRef function, ArrayRef<Value *> arguments) {
    return builder.CreateIsNotNull(
        support.call(builder, function, arguments, builder.getInt64Ty()));
  }

  void cloneBlocks() {
    for (BasicBlock *block : loop.blocks()) {
      blocks.push_back(CloneBasicBlock(block, clones, ".twin", &scope.function));
      clones[block] = blocks.back();
    }
    remapInstructionsInBlocks(blocks, clones);
    scope.blocks.insert_range(blocks);
  }

  /// Values leave the loop only through the phis of its exits.
  void flushAtExits() {
    SmallVector<BasicBlock *> exits;
    loop.getUniqueExitBlocks(exits);
    for (BasicBlock *exit : exits) {
      SmallSetVector<BasicBlock *, 4> sources;
      for (BasicBlock *block : predecessors(exit))
        if (scope.blocks.contains(block) && is_contained(blocks, block))
          sources.insert(block);
      for (PHINode &phi : exit->phis())
        for (unsigned edge = 0, edges = phi.getNumIncomingValues(); edge < edges; ++edge)
          if (BasicBlock *from = phi.getIncomingBlock(edge); loop.contains(from)) {
            Value *value = phi.getIncomingValue(edge), *twin = clones.lookup(value);
            phi.addIncoming(twin ? twin : value, twinOf(from));
          }
      if (exit->isLandingPad())
        continue;
      builder.SetInsertPoint(
          SplitBlockPredecessors(exit, sources.getArrayRef(), "")->getTerminator());
      support.call(builder, "tesseraFlush",
                   {scope.queue, ConstantPointerNull::get(builder.getPtrTy())});
    }
  }

  Value *countChances() {
    Type *word = builder.getInt64Ty();
    LoadInst *count =
        builder.CreateLoad(word, support.module.getOrInsertGlobal("tesseraQueueChances", word));
    count->setAtomic(AtomicOrdering::Monotonic);
    return count;
  }

  void addTurn(BasicBlock *enter, BasicBlock *leave) {
    BasicBlock *body = header->splitBasicBlock(header->getFirstNonPHIIt()), *open = newBlock();
    header->getTerminator()->eraseFromParent();
    PHINode *seen = at(header).CreatePHI(builder.getInt64Ty(), 3);
    Value *count = countChances();
    builder.CreateCondBr(builder.CreateICmpNE(count, seen), open, body,
                         MDBuilder(header->getContext()).createUnlikelyBranchWeights());
    at(leave);
    seen->addIncoming(countChances(), leave);
    builder.CreateBr(header);
    builder.SetInsertPoint(preheader->getTerminator());
    seen->addIncoming(countChances(), preheader);
    for (BasicBlock *from : predecessors(header))
      if (from != leave && from != preheader)
        seen->addIncoming(count, from);

    auto *rest =
        ArrayType::get(builder.getInt64Ty(), sizeof(host::LoopSite) / sizeof(abi::Word) - 2);
    Constant *content = ConstantStruct::getAnon(
        {support.text("loop"), support.placeOf(where), Constant::getNullValue(rest)});
    auto *site = new GlobalVariable(support.module, content->getType(), false,
                                    GlobalValue::PrivateLinkage, content, "tessera.loop");
    Value *frameTop =
        at(open).CreateIntrinsic(Intrinsic::addressofreturnaddress, builder.getPtrTy(), {});
    builder.CreateCondBr(ask("tesseraOpenLoop", {scope.queue, site, frameTop}), enter, body);
  }

  Loop &loop;
  Scope &scope;
  Support &support;
  BasicBlock *header, *preheader, *latch;
  DebugLoc where;
  IRBuilder<> builder;
  ValueToValueMapTy clones;
  SmallVector<BasicBlock *> blocks;
};

/// The steps after the current one, computed in the header; or null. Only the twin will use it.
Value *countStepsLeft(Loop &loop, LoopAnalyses &analyses) {
  ScalarEvolution &evolution = analyses.evolution;
  const SCEV *steps = analyses.mostIterationsOf(loop);
  if (!steps)
    return nullptr;
  // A loop that tests at its top passes through its header once more than through its body.
  const SCEV *minusOne = evolution.getMinusOne(steps->getType());
  for (unsigned more = loop.isRotatedForm() ? 1 : 2; more > 0; --more)
    steps = evolution.getAddExpr(steps, minusOne);
  const SCEV *left = evolution.getAddRecExpr(steps, minusOne, &loop, SCEV::FlagAnyWrap);
  Instruction *first = &*loop.getHeader()->getFirstInsertionPt();
  if (!analyses.expander.isSafeToExpandAt(left, first))
    return nullptr;
  Value *value = analyses.expander.expandCodeFor(left, left->getType(), first);
  analyses.expander.clear();
  return isa<Instruction>(value) && loop.contains(cast<Instruction>(value)) ? value : nullptr;
}

} // namespace

void addLoopTwin(BasicBlock &header, Scope &scope, Support &support) {
  LoopAnalyses analyses(scope.function);
  Loop *loop = analyses.loops.getLoopFor(&header);
  simplifyLoop(loop, &analyses.dominators, &analyses.loops, nullptr, nullptr, nullptr, false);
  // Simplifying may find two loops behind one header.
  while (loop->getParentLoop() && loop->getHeader() != &header)
    loop = loop->getParentLoop();
  if (!loop->isLoopSimplifyForm() || loop->getHeader()->isEHPad())
    return;
  Value *stepsLeft = countStepsLeft(*loop, analyses);
  formLCSSARecursively(*loop, analyses.dominators, &analyses.loops, nullptr);
  LoopTwinner(*loop, scope, support).run(stepsLeft);
}

} // namespace tessera::twins
