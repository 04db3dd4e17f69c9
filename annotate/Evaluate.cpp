// Evaluates the parts of a rule that are not its right side: a condition at compile time, and
// the comparison of both sides at run time.
#include "annotate/Plan.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

#include <cmath>

using namespace llvm;

namespace tessera::annotate {
namespace {

/// Runs a function without loops on partly known arguments, down both arms of an unknown branch.
class ConditionRunner {
public:
  explicit ConditionRunner(ArrayRef<Constant *> arguments) : arguments(arguments) {}

  void run(BasicBlock &block, BasicBlock *from) {
    if (++visits > maxVisits) {
      canHold = canFail = true;
      return;
    }
    for (Instruction &instruction : block)
      known[&instruction] = fold(instruction, from);
    Instruction *exit = block.getTerminator();
    auto *decided = dyn_cast_or_null<ConstantInt>(
        isa<ReturnInst, BranchInst>(exit) && exit->getNumOperands() ? valueOf(exit->getOperand(0))
                                                                    : nullptr);
    if (isa<ReturnInst>(exit)) {
      canHold |= !decided || !decided->isZero();
      canFail |= !decided || decided->isZero();
    } else if (decided) {
      run(*exit->getSuccessor(decided->isZero()), &block);
    } else {
      for (BasicBlock *successor : successors(&block))
        run(*successor, &block);
    }
  }

  bool canHold = false;
  bool canFail = false;

private:
  static constexpr unsigned maxVisits = 1024;

  Constant *valueOf(Value *value) const {
    return isa<Constant>(value) ? cast<Constant>(value) : known.lookup(value);
  }

  Constant *fold(Instruction &instruction, BasicBlock *from) const {
    if (auto *phi = dyn_cast<PHINode>(&instruction))
      return valueOf(phi->getIncomingValueForBlock(from));
    if (auto *load = dyn_cast<LoadInst>(&instruction)) {
      auto *variable = dyn_cast<Argument>(load->getPointerOperand());
      Constant *value = variable && variable->getArgNo() < arguments.size()
                            ? arguments[variable->getArgNo()]
                            : nullptr;
      if (value && value->getType()->isIntegerTy(1) && load->getType()->isIntegerTy())
        return ConstantInt::get(load->getType(), value->isOneValue());
      return value && value->getType() == load->getType() ? value : nullptr;
    }
    if (instruction.isTerminator() || instruction.mayHaveSideEffects() ||
        isa<AllocaInst, LandingPadInst>(instruction) ||
        (isa<CallBase>(instruction) && !isa<IntrinsicInst>(instruction)))
      return nullptr;
    SmallVector<Constant *> operands;
    for (Value *operand : instruction.operand_values())
      operands.push_back(valueOf(operand));
    return is_contained(operands, nullptr)
               ? nullptr
               : ConstantFoldInstOperands(&instruction, operands, instruction.getDataLayout());
  }

  ArrayRef<Constant *> arguments;
  DenseMap<Value *, Constant *> known;
  unsigned visits = 0;
};

void emitLoop(IRBuilder<> &builder, Value *count, function_ref<void(Value *)> body) {
  BasicBlock *before = builder.GetInsertBlock();
  auto addBlock = [&] { return BasicBlock::Create(builder.getContext(), "", before->getParent()); };
  BasicBlock *header = addBlock(), *inside = addBlock(), *after = addBlock();
  builder.CreateBr(header);
  builder.SetInsertPoint(header);
  PHINode *index = builder.CreatePHI(count->getType(), 2);
  index->addIncoming(Constant::getNullValue(count->getType()), before);
  builder.CreateCondBr(builder.CreateICmpULT(index, count), inside, after);
  builder.SetInsertPoint(inside);
  body(index);
  index->addIncoming(builder.CreateAdd(index, builder.getInt64(1)), builder.GetInsertBlock());
  builder.CreateBr(header);
  builder.SetInsertPoint(after);
}

} // namespace

std::optional<bool> settleCondition(Function &condition, ArrayRef<Constant *> arguments) {
  ConditionRunner runner(arguments);
  runner.run(condition.getEntryBlock(), nullptr);
  return runner.canHold != runner.canFail ? std::optional(runner.canHold) : std::nullopt;
}

/// Integers must be equal. A rule may change rounding, so floating-point numbers need only agree
/// in half their digits, measured against the largest of them.
void defineComparison(Function &comparison, const ValueType &element) {
  comparison.setLinkage(Function::InternalLinkage);
  IRBuilder<> builder(BasicBlock::Create(comparison.getContext(), "", &comparison));
  Type *real = builder.getDoubleTy();
  Constant *zero = ConstantFP::get(real, 0), *infinity = ConstantFP::getInfinity(real);
  Value *error = builder.CreateAlloca(real), *scale = builder.CreateAlloca(real);
  auto raise = [&](Value *maximum, Value *value) {
    builder.CreateStore(builder.CreateMaxNum(builder.CreateLoad(real, maximum), value), maximum);
  };
  auto magnitudeOr = [&](Value *value, Value *ifNotFinite) {
    Value *magnitude = builder.CreateUnaryIntrinsic(Intrinsic::fabs, value);
    return builder.CreateSelect(builder.CreateFCmpOLT(magnitude, infinity), magnitude, ifNotFinite);
  };
  Value *sameCount = builder.CreateICmpEQ(comparison.getArg(1), comparison.getArg(3));
  builder.CreateStore(builder.CreateSelect(sameCount, zero, infinity), error);
  builder.CreateStore(zero, scale);

  double epsilon = std::numeric_limits<double>::epsilon();
  auto compare = [&](const Field &field, Value *offset) {
    Type *type = field.kind != Field::Float ? builder.getIntNTy(8 * field.size)
                 : field.size == 4          ? builder.getFloatTy()
                 : field.size == 8          ? real
                                            : Type::getX86_FP80Ty(builder.getContext());
    auto load = [&](unsigned argument) {
      return builder.CreateAlignedLoad(
          type, builder.CreatePtrAdd(comparison.getArg(argument), offset), Align(1));
    };
    if (field.kind != Field::Float)
      return raise(error,
                   builder.CreateSelect(builder.CreateICmpEQ(load(0), load(2)), zero, infinity));
    if (field.size == 4)
      epsilon = std::numeric_limits<float>::epsilon();
    Value *left = builder.CreateFPCast(load(0), real), *right = builder.CreateFPCast(load(2), real);
    Value *bothNan =
        builder.CreateAnd(builder.CreateFCmpUNO(left, left), builder.CreateFCmpUNO(right, right));
    Value *same = builder.CreateOr(builder.CreateFCmpOEQ(left, right), bothNan);
    raise(error,
          builder.CreateSelect(same, zero, magnitudeOr(builder.CreateFSub(left, right), infinity)));
    raise(scale, magnitudeOr(left, zero));
  };
  Value *count = builder.CreateSelect(sameCount, comparison.getArg(1), builder.getInt64(0));
  emitLoop(builder, count, [&](Value *index) {
    Value *start = builder.CreateMul(index, builder.getInt64(element.size));
    for (const Field &field : element.fields)
      emitLoop(builder, builder.getInt64(field.count), [&](Value *item) {
        Value *inField = builder.CreateMul(item, builder.getInt64(field.size));
        compare(field, builder.CreateAdd(builder.CreateAdd(start, inField),
                                         builder.getInt64(field.offset)));
      });
  });

  // The second term is for a result that is zero on one side, and a rounding error on the other.
  Value *allowed = builder.CreateFAdd(builder.CreateFMul(builder.CreateLoad(real, scale),
                                                         ConstantFP::get(real, std::sqrt(epsilon))),
                                      ConstantFP::get(real, 16 * epsilon));
  builder.CreateRet(builder.CreateZExt(
      builder.CreateFCmpOGT(builder.CreateLoad(real, error), allowed), comparison.getReturnType()));
}

} // namespace tessera::annotate
