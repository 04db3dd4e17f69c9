// Decides whether one thread may stand in for the team of a parallel region.
//
// A value is *partial* if it may depend on which iterations a thread ran, or on whether that thread
// ran a `single` or `masked` construct. Such a value may leave its thread only through a reduction
// or `lastprivate`, and only if these make of it what a lone thread would have had. The test is
// made on a copy of the body with all calls inlined, so it does not matter how a variable is
// reached.
#include "frontend/prepare/OpenMp.h"
#include "frontend/prepare/PrivateCopy.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace tessera::lift {
namespace {

SmallVector<const Value *> objectsBehind(Value *pointer) {
  SmallVector<const Value *> objects;
  getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  return objects;
}

bool isLocal(Value *value) {
  return value->getType()->isPointerTy() && any_of(objectsBehind(value), IsaPred<AllocaInst>);
}

Value *writtenPointer(Instruction &instruction) {
  if (auto *fill = dyn_cast<MemIntrinsic>(&instruction))
    return fill->getRawDest();
  return isa<StoreInst>(instruction) ? getPointerOperand(&instruction) : nullptr;
}

Value *readPointer(Instruction &instruction) {
  if (auto *transfer = dyn_cast<MemTransferInst>(&instruction))
    return transfer->getRawSource();
  return isa<LoadInst>(instruction) ? getPointerOperand(&instruction) : nullptr;
}

bool handsToReduction(Instruction &instruction) {
  auto *call = dyn_cast<CallInst>(&instruction);
  return call && call->getCalledOperand()->getName() == probe::reduces;
}

/// Other calls, if they do more than set errno, keep the region from being a kernel anyway.
bool hasEffect(Instruction &instruction) {
  return isa<CallBase>(instruction)
             ? isa<MemIntrinsic>(instruction) || handsToReduction(instruction)
             : instruction.mayHaveSideEffects();
}

bool isConversion(Value *value) {
  return isa<ZExtInst, SExtInst, TruncInst, FPExtInst, FPTruncInst, SIToFPInst, UIToFPInst>(value);
}

/// The operands of an operation that a reduction by `combiner` may be carried through.
SmallVector<Use *, 2> termsOf(Instruction &update, unsigned combiner) {
  using enum Instruction::BinaryOps;
  auto isAmong = [&](ArrayRef<unsigned> kind) {
    return is_contained(kind, combiner) && is_contained(kind, update.getOpcode());
  };
  if (isAmong({Add, FAdd}) || isAmong({Mul, FMul}) || isAmong({Xor}))
    return {&update.getOperandUse(0), &update.getOperandUse(1)};
  if (isAmong({Add, FAdd, Sub, FSub}))
    return {&update.getOperandUse(0)};
  if (combiner == FAdd &&
      match(&update, m_CombineOr(m_Intrinsic<Intrinsic::fmuladd>(), m_Intrinsic<Intrinsic::fma>())))
    return {&update.getOperandUse(2)};
  return {};
}

/// Whether combining a value twice does no harm.
bool isIdempotent(unsigned combiner) {
  return combiner == Instruction::And || combiner == Instruction::Or || combiner >= probe::Largest;
}

/// Whether an operation does to a running value what the combiner would.
bool combinesAs(Instruction &update, unsigned combiner) {
  if (auto *extreme = dyn_cast<MinMaxIntrinsic>(&update))
    return probe::combinerFor(extreme->getPredicate()) == combiner;
  if (match(&update, m_Intrinsic<Intrinsic::maxnum>()))
    return combiner == probe::Largest;
  if (match(&update, m_Intrinsic<Intrinsic::minnum>()))
    return combiner == probe::Smallest;
  if (update.getOpcode() == Instruction::And)
    return combiner == Instruction::And || combiner == probe::All;
  return update.getOpcode() == Instruction::Or &&
         (combiner == Instruction::Or || combiner == probe::Any);
}

bool testsTruth(Value *value) {
  auto *test = dyn_cast<CmpInst>(value);
  return test && CmpInst::isEquality(test->getPredicate()) && match(test->getOperand(1), m_Zero());
}

/// Whether the source spells both alike, as it does `fabs(d)` in `if (fabs(d) > m) m = fabs(d)`.
bool isSameFormula(Value *a, Value *b, unsigned depth = 0) {
  for (Value **side : {&a, &b})
    while (isConversion(*side))
      *side = cast<Instruction>(*side)->getOperand(0);
  auto *first = dyn_cast<Instruction>(a), *second = dyn_cast<Instruction>(b);
  return a == b || (first && second && depth < 16 && first->isSameOperationAs(second) &&
                    equal(
                        first->operand_values(), second->operand_values(),
                        [&](Value *x, Value *y) { return isSameFormula(x, y, depth + 1); }));
}

class Team {
public:
  explicit Team(Function &body)
      : body(body), dominators(body), postDominators(body), loops(dominators) {}

  bool matters() {
    findConstructs();
    for (Instruction &instruction : instructions(body))
      if (!noteLocals(instruction))
        return true;
    findPartialValues();
    return any_of(instructions(body), [&](Instruction &at) { return showsTeam(at); });
  }

private:
  void findConstructs() {
    for (BasicBlock &block : body) {
      auto note = [&](ArrayRef<BasicBlock *> blocks) {
        for (BasicBlock *inside : blocks)
          constructs[inside] = &block;
      };
      if (loops.isLoopHeader(&block) &&
          getBooleanLoopAttribute(loops.getLoopFor(&block), probe::sharedLoop))
        note(loops.getLoopFor(&block)->getBlocks());
      if (block.getTerminator()->hasMetadata(probe::oneThread)) {
        SmallVector<BasicBlock *> blocks;
        dominators.getDescendants(block.getTerminator()->getSuccessor(0), blocks);
        note(blocks);
      }
    }
  }

  /// The block that starts the shared loop or the code for one thread around this one, or null.
  BasicBlock *constructOf(BasicBlock *block) const { return constructs.lookup(block); }

  /// Lists the accesses of the variables that are still in memory. False if that can't be done.
  bool noteLocals(Instruction &instruction) {
    if (isa<LifetimeIntrinsic>(instruction))
      return true;
    if (isa<StoreInst, PtrToIntInst, InsertValueInst, InsertElementInst>(instruction) ||
        (isa<CallBase>(instruction) && !isa<MemIntrinsic>(instruction)))
      for (Use &use : instruction.operands())
        if (isLocal(use) && !(isa<StoreInst>(instruction) && use.getOperandNo() == 1))
          return false;
    for (auto [pointer, accesses] : {std::pair(readPointer(instruction), &readers),
                                     std::pair(writtenPointer(instruction), &writers)})
      for (const Value *object : pointer ? objectsBehind(pointer) : SmallVector<const Value *>())
        if (isa<AllocaInst>(object))
          (*accesses)[object].push_back(&instruction);
    return true;
  }

  bool leavesConstruct(const Use &use) const {
    auto *user = cast<Instruction>(use.getUser());
    auto *source = dyn_cast<Instruction>(use.get());
    auto isLeft = [&](BasicBlock *from) {
      return constructOf(from) && constructOf(from) != constructOf(user->getParent());
    };
    return (source && isLeft(source->getParent())) ||
           (isa<PHINode>(user) && isLeft(cast<PHINode>(user)->getIncomingBlock(use)));
  }

  bool isPartial(const Use &use) const {
    return partial.contains(dyn_cast<Instruction>(use.get())) || leavesConstruct(use);
  }

  /// Whether this is a shared loop's variable with no first value. The trace refuses cells that
  /// depend on an earlier iteration's, and OpenMP leaves a `lastprivate` one unspecified.
  bool isTemporary(Instruction &variable) const {
    BasicBlock *header = variable.getParent();
    if (!isa<PHINode>(variable) || constructOf(header) != header)
      return false;
    SmallSetVector<PHINode *, 4> sources;
    sources.insert(cast<PHINode>(&variable));
    for (unsigned i = 0; i < sources.size(); ++i)
      for (auto [from, value] : zip(sources[i]->blocks(), sources[i]->incoming_values())) {
        if (constructOf(from) == header || isa<UndefValue>(value))
          continue;
        if (!isa<PHINode>(value))
          return false;
        sources.insert(cast<PHINode>(value));
      }
    return true;
  }

  /// Whether a shared loop hands this on from one of a thread's iterations to its next.
  bool isCarried(PHINode &phi) const {
    BasicBlock *header = phi.getParent();
    if (constructOf(header) != header || isTemporary(phi))
      return false;
    auto *branch = dyn_cast<BranchInst>(header->getTerminator());
    bool isCounter = branch && branch->isConditional() &&
                     match(branch->getCondition(), m_ICmp(m_Specific(&phi), m_Value()));
    return !isCounter;
  }

  void findPartialValues() {
    for (Instruction &instruction : instructions(body))
      if (any_of(instruction.operands(), [&](Use &use) { return leavesConstruct(use); }) ||
          (isa<PHINode>(instruction) && isCarried(cast<PHINode>(instruction))))
        partial.insert(&instruction);
    // A variable in memory that a construct writes must be that construct's own temporary.
    for (auto &[variable, writes] : writers) {
      SmallPtrSet<BasicBlock *, 4> places;
      for (Instruction *write : writes)
        places.insert(constructOf(write->getParent()));
      for (Instruction *read : readers.lookup(variable))
        if (places.size() > 1 ||
            !(places.contains(nullptr) || places.contains(constructOf(read->getParent()))))
          partial.insert(read);
    }

    for (unsigned i = 0; i < partial.size(); ++i) {
      Instruction *source = partial[i];
      for (User *user : source->users())
        if (!isTemporary(*cast<Instruction>(user)))
          partial.insert(cast<Instruction>(user));
      if (Value *pointer = writtenPointer(*source))
        for (const Value *object : objectsBehind(pointer))
          partial.insert_range(readers.lookup(object));
      if (source->getNumOperands() > 1 && source->isTerminator())
        followChoice(*source);
    }
  }

  /// Threads may go different ways here, until the ways meet again.
  void followChoice(Instruction &branch) {
    BasicBlock *meeting = postDominators[branch.getParent()]->getIDom()->getBlock();
    SmallSetVector<BasicBlock *, 8> reached(from_range, successors(&branch));
    for (unsigned i = 0; i < reached.size(); ++i) {
      BasicBlock *block = reached[i];
      for (Instruction &instruction : *block)
        if (isa<PHINode>(instruction) || (block != meeting && hasEffect(instruction))) {
          partial.insert(&instruction);
          choices[&instruction].push_back(&branch.getOperandUse(0));
        }
      if (block != meeting)
        reached.insert_range(successors(block));
    }
  }

  bool showsTeam(Instruction &instruction) const {
    if (instruction.hasMetadata(probe::needsTeam))
      return true;
    if (handsToReduction(instruction)) {
      unsigned combiner = cast<ConstantInt>(instruction.getOperand(0))->getZExtValue();
      Use &share = instruction.getOperandUse(1);
      return choices.contains(&instruction) ||
             !(isIdempotent(combiner) ? isExtreme(share, combiner) : addsUp(share, combiner));
    }
    if (!partial.contains(&instruction) || !hasEffect(instruction))
      return false;
    if (Value *pointer = writtenPointer(instruction);
        pointer && all_of(objectsBehind(pointer), IsaPred<AllocaInst>))
      return false;
    return !(isa<StoreInst>(instruction) && instruction.hasMetadata(probe::copiesLast) &&
             !choices.contains(&instruction) && !isPartial(instruction.getOperandUse(1)) &&
             isFromLastIteration(instruction.getOperand(0)));
  }

  /// Whether each iteration sets the value afresh.
  bool isFromLastIteration(Value *value) const {
    SmallSetVector<Value *, 8> sources;
    sources.insert(value);
    for (unsigned i = 0; i < sources.size(); ++i) {
      if (!partial.contains(dyn_cast<Instruction>(sources[i])))
        continue;
      auto *phi = dyn_cast<PHINode>(sources[i]);
      if (!phi || choices.contains(phi))
        return false;
      for (Use &use : phi->incoming_values()) {
        BasicBlock *construct = constructOf(phi->getIncomingBlock(use));
        if (construct && (construct != phi->getParent() || isPartial(use)))
          return false;
        sources.insert(use);
      }
    }
    return true;
  }

  /// Whether the threads' values combine to a lone thread's, where each counts every time.
  bool addsUp(Use &total, unsigned combiner) const {
    auto isIdentity = [&](Value *value) {
      return is_contained({Instruction::Mul, Instruction::FMul}, combiner)
                 ? match(value, m_CombineOr(m_One(), m_FPOne()))
                 : match(value, m_CombineOr(m_Zero(), m_AnyZeroFP()));
    };
    SmallSetVector<Use *, 16> shares;
    shares.insert(&total);
    for (unsigned i = 0; i < shares.size(); ++i) {
      Use &share = *shares[i];
      auto *user = cast<Instruction>(share.getUser());
      auto *phi = dyn_cast<PHINode>(user);
      if (isIdentity(share) && !constructOf(phi ? phi->getIncomingBlock(share) : user->getParent()))
        continue;
      auto *update = dyn_cast<Instruction>(share.get());
      if (!update || !isPartial(share) || choices.contains(update))
        return false;
      bool isShared = constructOf(update->getParent());
      SmallVector<Use *, 2> terms = termsOf(*update, combiner);
      if (isa<PHINode>(update) || isConversion(update))
        terms = to_vector<2>(make_pointer_range(update->operands()));
      else if (isa<SelectInst>(update))
        terms = {&update->getOperandUse(1), &update->getOperandUse(2)};
      else if (isShared && terms.size() == 2) // the other is this iteration's own term
        terms = {terms[!isPartial(*terms[0])]};
      else if (!isShared && terms.size() < 2)
        return false;
      if (terms.empty() || any_of(update->operands(), [&](Use &use) {
            return !is_contained(terms, &use) && isPartial(use);
          }))
        return false;
      shares.insert_range(terms);
    }
    return true;
  }

  /// The partial tests on which a choice takes this arm, each with its outcome.
  SmallVector<std::pair<Value *, bool>> testsBefore(Use &arm) const {
    auto *choice = cast<Instruction>(arm.getUser());
    SmallVector<std::pair<Value *, bool>> tests;
    if (isa<SelectInst>(choice) && isPartial(choice->getOperandUse(0)))
      tests.emplace_back(choice->getOperand(0), arm.getOperandNo() == 1);
    for (Use *test : choices.lookup(choice))
      if (auto *branch = dyn_cast<BranchInst>(test->getUser()))
        for (bool holds : {true, false})
          if (dominators.dominates({branch->getParent(), branch->getSuccessor(!holds)}, arm))
            tests.emplace_back(test->get(), holds);
    return tests;
  }

  /// Whether a choice takes an iteration's own value only where the combiner would.
  bool beatsRunningValue(Use &arm, unsigned combiner) const {
    bool isLogical = combiner == probe::All || combiner == probe::Any;
    if (auto *constant = dyn_cast<ConstantInt>(arm); constant && isLogical)
      return constant->isZero() == (combiner == probe::All);
    return any_of(testsBefore(arm), [&](std::pair<Value *, bool> outcome) {
      auto [test, holds] = outcome;
      auto *comparison = dyn_cast<CmpInst>(test);
      if (!comparison)
        return isLogical && holds == (combiner == probe::All);
      CmpInst::Predicate order =
          holds ? comparison->getPredicate() : comparison->getInversePredicate();
      if (isLogical)
        return testsTruth(test) && CmpInst::isTrueWhenEqual(order) == (combiner == probe::Any);
      return (probe::combinerFor(order) == combiner &&
              isSameFormula(comparison->getOperand(0), arm)) ||
             (probe::combinerFor(CmpInst::getSwappedPredicate(order)) == combiner &&
              isSameFormula(comparison->getOperand(1), arm));
    });
  }

  /// The same for reductions such as `max` and `||`. Iterations must update the value as the clause
  /// says, or else do nothing to it but set it to one constant.
  bool isExtreme(Use &total, unsigned combiner) const {
    SmallSetVector<Value *, 16> values;
    SmallSetVector<Value *, 8> tests;
    SmallPtrSet<Value *, 2> flags;
    bool combines = false;
    auto keepsValue = [&](Value *step) {
      return isConversion(step) ||
             (testsTruth(step) && (combiner == probe::All || combiner == probe::Any ||
                                   cast<CmpInst>(step)->getOperand(0)->getType()->isIntegerTy(8)));
    };
    values.insert(total);
    for (unsigned i = 0; i < values.size(); ++i) {
      auto *update = dyn_cast<Instruction>(values[i]);
      if (!partial.contains(update))
        continue;
      bool isChoice = isa<PHINode, SelectInst>(update);
      if (!isChoice && !keepsValue(update) && !(combines = combinesAs(*update, combiner)))
        return false;
      for (Use *test : choices.lookup(update))
        tests.insert(test->get());
      if (isa<SelectInst>(update))
        tests.insert(update->getOperand(0));
      for (Use &use : drop_begin(update->operands(), isa<SelectInst>(update))) {
        values.insert(use);
        auto *phi = dyn_cast<PHINode>(update);
        if (!isChoice || partial.contains(dyn_cast<Instruction>(use.get())) ||
            !constructOf(phi ? phi->getIncomingBlock(use) : update->getParent()))
          continue;
        if (beatsRunningValue(use, combiner))
          combines = true;
        else if (isa<Constant>(use))
          flags.insert(use);
        else
          return false;
      }
    }
    for (unsigned i = 0; i < tests.size(); ++i) {
      auto *test = dyn_cast<Instruction>(tests[i]);
      if (!partial.contains(test) || values.contains(test))
        continue;
      if (!isa<CmpInst, SelectInst>(test) && !isConversion(test) &&
          !(test->isBitwiseLogicOp() && test->getType()->isIntegerTy(1)))
        return false;
      tests.insert_range(test->operand_values());
    }
    return flags.size() + combines <= 1;
  }

  Function &body;
  DominatorTree dominators;
  PostDominatorTree postDominators;
  LoopInfo loops;
  DenseMap<BasicBlock *, BasicBlock *> constructs;
  DenseMap<const Value *, SmallVector<Instruction *>> readers, writers;
  /// With the instructions that use such values, or that run because of them.
  SetVector<Instruction *> partial;
  /// The partial conditions that decide whether an instruction runs, or what a phi picks.
  DenseMap<Instruction *, SmallVector<Use *, 1>> choices;
};

/// Turns a load from one of two places, as after `std::max`, into a choice between two loads. The
/// copy never runs, so both may be made.
bool loadBothPlaces(Function &function) {
  DominatorTree dominators(function);
  bool changed = false;
  for (Instruction &load : make_early_inc_range(instructions(function))) {
    Value *condition = nullptr, *first = nullptr, *second = nullptr;
    if (!isa<LoadInst>(load))
      continue;
    Value *place = load.getOperand(0);
    BasicBlock *ifTrue = nullptr, *ifFalse = nullptr;
    if (auto *phi = dyn_cast<PHINode>(place)) {
      BranchInst *branch = GetIfCondition(phi->getParent(), ifTrue, ifFalse);
      if (!branch || !dominators.properlyDominates(branch->getParent(), phi->getParent()))
        continue;
      condition = branch->getCondition();
      first = phi->getIncomingValueForBlock(ifTrue);
      second = phi->getIncomingValueForBlock(ifFalse);
    } else if (!match(place, m_Select(m_Value(condition), m_Value(first), m_Value(second)))) {
      continue;
    }
    if (!isLocal(place) || !dominators.dominates(first, &load) ||
        !dominators.dominates(second, &load))
      continue;
    IRBuilder<> builder(&load);
    first = builder.CreateLoad(load.getType(), first);
    second = builder.CreateLoad(load.getType(), second);
    load.replaceAllUsesWith(builder.CreateSelect(condition, first, second));
    load.eraseFromParent();
    RecursivelyDeleteTriviallyDeadInstructions(place);
    changed = true;
  }
  return changed;
}

} // namespace

bool dependsOnTeam(Function &probed) {
  // A failed assertion runs the original, whichever thread it would stop.
  SmallPtrSet<BasicBlock *, 8> doomed = doomedBlocks(probed);
  for (BasicBlock *block : doomed)
    changeToUnreachable(&*block->getFirstNonPHIIt());
  removeUnreachableBlocks(probed);
  do
    splitVariables(probed);
  while (loadBothPlaces(probed));
  return Team(probed).matters();
}

} // namespace tessera::lift
