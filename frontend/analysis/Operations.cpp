#include "frontend/analysis/Operations.h"

#include "frontend/marks/Names.h"
#include "frontend/prepare/PrivateCopy.h"

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace tessera::lift {

bool isSupported(Type *type) {
  if (type->isIntegerTy())
    return is_contained({1U, 8U, 16U, 32U, 64U}, type->getIntegerBitWidth());
  return type->isFloatTy() || type->isDoubleTy() ||
         (type->isPointerTy() && type->getPointerAddressSpace() == 0);
}

/// The name of a C library function that the call is known to reach, without its `f` suffix.
static StringRef libraryFunctionOf(const CallBase &call) {
  const Function *callee = call.getCalledFunction();
  Type *type = call.arg_empty() ? nullptr : call.getArgOperand(0)->getType();
  if (!callee || !callee->isDeclaration() || call.isNoBuiltin() || !type ||
      !type->isFloatingPointTy())
    return "";
  StringRef name = callee->getName();
  return type->isFloatTy() && name.ends_with("f") ? name.drop_back() : name;
}

bool isArithmetic(const CallBase &call) {
  auto isNumber = [](const Value *value) {
    return isSupported(value->getType()) && !value->getType()->isPointerTy();
  };
  if (!isNumber(&call) || !all_of(call.args(), isNumber) || call.isStrictFP())
    return false;
  if (isa<IntrinsicInst>(call))
    return call.doesNotAccessMemory() && !call.getCalledFunction()->isTargetIntrinsic();
  if (call.getCalledOperand()->getName().starts_with(complexPartPrefix))
    return true;
  // These touch only errno, which their guards keep right.
  static constexpr StringLiteral maths[] = {
      "acos",  "acosh",     "asin", "asinh", "atan",  "atan2", "atanh", "cbrt",   "cos",
      "cosh",  "erf",       "erfc", "exp",   "exp2",  "expm1", "fdim",  "fma",    "fmod",
      "hypot", "ldexp",     "log",  "log10", "log1p", "log2",  "lrint", "lround", "pow",
      "sin",   "remainder", "sinh", "sqrt",  "tan",   "tanh",  "tgamma"};
  return is_contained(maths, libraryFunctionOf(call));
}

bool hasNoEffect(const CallBase &call) {
  // With the team gone, it makes no difference where a parallel region would have run.
  if (is_contained({"__kmpc_global_thread_num", "__kmpc_serialized_parallel",
                    "__kmpc_end_serialized_parallel", "__kmpc_push_proc_bind"},
                   call.getCalledOperand()->getName()))
    return true;
  const auto *intrinsic = dyn_cast<IntrinsicInst>(&call);
  return intrinsic && (intrinsic->getIntrinsicID() == Intrinsic::prefetch ||
                       intrinsic->getIntrinsicID() == Intrinsic::stacksave ||
                       intrinsic->getIntrinsicID() == Intrinsic::stackrestore ||
                       (intrinsic->isAssumeLikeIntrinsic() && call.use_empty()));
}

bool managesMemory(const CallBase &call) {
  // The Itanium names of operator new and operator delete, as containers call them.
  StringRef name = call.getCalledOperand()->getName();
  return name.starts_with("_Znw") || name.starts_with("_Zdl");
}

static Ex translateCall(ExprPool &pool, CallBase &call, ArrayRef<Ex> arguments) {
  Expr node{.kind = Expr::Call, .type = call.getType(), .value = call.getCalledFunction()};
  if (isa<FPMathOperator>(call))
    node.fastMath = call.getFastMathFlags();
  if (auto *extreme = dyn_cast<MinMaxIntrinsic>(&call))
    return pool.select(pool.compare(extreme->getPredicate(), arguments[0], arguments[1]),
                       arguments[0], arguments[1]);
  switch (call.getIntrinsicID()) {
  case Intrinsic::expect:
  case Intrinsic::expect_with_probability:
    return arguments[0];
  case Intrinsic::is_constant:
    return pool.truth(false);
  case Intrinsic::abs: {
    Ex zero = pool.integer(0, node.type);
    return pool.select(pool.less(arguments[0], zero), pool.subtract(zero, arguments[0]),
                       arguments[0]);
  }
  default:
    break;
  }
  // These two are correctly rounded, so the instruction gives what the library does.
  StringRef name = libraryFunctionOf(call);
  if (name == "sqrt" || name == "fma")
    node.value = Intrinsic::getOrInsertDeclaration(
        call.getModule(), name == "sqrt" ? Intrinsic::sqrt : Intrinsic::fma, node.type);
  return pool.remake(node, arguments);
}

static Ex translateAddress(ExprPool &pool, GetElementPtrInst &element,
                           function_ref<Ex(Value *)> valueOf) {
  SmallMapVector<Value *, APInt, 4> scaled;
  APInt constant(64, 0);
  if (!element.collectOffset(element.getDataLayout(), 64, scaled, constant))
    return nullptr;
  Ex bytes = pool.integer(constant.getSExtValue());
  for (auto &[index, scale] : scaled)
    bytes = pool.add(bytes,
                     pool.multiply(pool.widen(valueOf(index)), pool.integer(scale.getSExtValue())));
  return pool.make(Expr::Offset, pool.word, {valueOf(element.getPointerOperand()), bytes});
}

Ex translateOperation(ExprPool &pool, Instruction &instruction, function_ref<Ex(Value *)> valueOf) {
  // Splitting a struct leaves integers of odd widths, on the way to its members.
  auto fits = [](Value *value) {
    Type *type = value->getType();
    return isSupported(type) || (type->isIntegerTy() && type->getIntegerBitWidth() <= 64);
  };
  auto *call = dyn_cast<CallBase>(&instruction);
  auto sources = call ? call->args() : instruction.operands();
  if (!fits(&instruction) || !all_of(sources, fits))
    return nullptr;
  if (auto *element = dyn_cast<GetElementPtrInst>(&instruction))
    return translateAddress(pool, *element, valueOf);
  SmallVector<Ex, 3> operands = map_to_vector<3>(sources, valueOf);
  if (call)
    return translateCall(pool, *call, operands);

  Expr node{.kind = Expr::Op, .type = instruction.getType(), .code = instruction.getOpcode()};
  if (node.type->isPointerTy())
    node.type = pool.word;
  if (isa<FreezeInst>(instruction))
    return operands[0];
  if (isa<PtrToIntInst, PtrToAddrInst, IntToPtrInst>(instruction))
    node.code = node.type == pool.word ? Instruction::ZExt : Instruction::Trunc;
  else if (!isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst>(instruction))
    return nullptr;
  if (auto *comparison = dyn_cast<CmpInst>(&instruction))
    node.predicate = comparison->getPredicate();
  if (isa<FPMathOperator>(instruction) && !isa<SelectInst>(instruction))
    node.fastMath = instruction.getFastMathFlags();
  // At full width nothing depends on the flag, and equal sums should be one expression.
  node.noSignedWrap = isa<OverflowingBinaryOperator>(instruction) &&
                      instruction.hasNoSignedWrap() && node.type != pool.word;
  return pool.remake(node, operands);
}

std::string describeOperation(Instruction &instruction) {
  SmallVector<Type *> types = {instruction.getType()};
  for (Value *operand : instruction.operand_values())
    types.push_back(operand->getType());
  for (Type *type : types)
    if (!type->isVoidTy() && !isSupported(type))
      return type->isFloatingPointTy() ? "a floating-point type other than float and double"
             : type->isIntegerTy()     ? "an integer of this width"
             : type->isPointerTy()     ? "a pointer into another address space"
                                       : "a vector or a whole struct";
  return std::string("the operation '") + instruction.getOpcodeName() + "'";
}

static bool dividesComplexNumbers(const CallBase &call) {
  return is_contained({"__divdc3", "__divsc3"}, call.getCalledOperand()->getName());
}

StringRef wayAround(const CallBase &call) {
  if (dividesComplexNumbers(call))
    return "multiply by the conjugate and divide by the norm, or compile with "
           "-fcomplex-arithmetic=improved";
  StringRef name = call.getCalledOperand()->getName();
  if (name.starts_with("__kmpc_") || name.starts_with("omp_"))
    return "use only 'parallel', 'for', 'single' and 'reduction' in the sweep";
  LibFunc standard;
  TargetLibraryInfoImpl library(call.getModule()->getTargetTriple());
  const Function *callee = call.getCalledFunction();
  if (callee && callee->isDeclaration() &&
      (callee->isIntrinsic() || name.starts_with("_ZNS") || name.starts_with("_ZSt") ||
       library.getLibFunc(name, standard)))
    return "move the call out of the sweep";
  return obstacleToInlining(call);
}

std::string describeCallee(const CallBase &call) {
  if (call.isInlineAsm())
    return "inline assembly";
  if (call.getCalledOperand()->getName().starts_with("__kmpc_"))
    return "OpenMP's runtime";
  if (dividesComplexNumbers(call))
    return "the C library to divide complex numbers";
  if (isa<IntrinsicInst>(call))
    return "'" + Intrinsic::getBaseName(call.getIntrinsicID()).str() + "'";
  return call.getCalledFunction() ? "'" + userNameOf(*call.getCalledFunction()) + "'"
                                  : "a function through a pointer";
}

} // namespace tessera::lift
