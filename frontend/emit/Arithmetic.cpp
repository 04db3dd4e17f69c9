#include "frontend/emit/Arithmetic.h"

#include "frontend/analysis/Guards.h"
#include "lowering/stencil/Stencil.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Intrinsics.h"

using namespace mlir;

namespace tessera::lift {

Type convertType(Builder &builder, llvm::Type *type) {
  if (type->isIntegerTy())
    return builder.getIntegerType(type->getIntegerBitWidth());
  return type->isFloatTy() ? builder.getF32Type() : builder.getF64Type();
}

TypedAttr convertConstant(Builder &builder, Ex expr) {
  if (auto *integer = dyn_cast_or_null<llvm::ConstantInt>(expr->value))
    return builder.getIntegerAttr(convertType(builder, expr->type), integer->getValue());
  if (auto *real = dyn_cast_or_null<llvm::ConstantFP>(expr->value))
    return builder.getFloatAttr(convertType(builder, expr->type), real->getValue());
  return {};
}

static StringRef nameOfOp(unsigned opcode) {
  using I = llvm::Instruction;
  static constexpr std::pair<unsigned, StringLiteral> names[] = {
      {I::Add, "arith.addi"},      {I::Sub, "arith.subi"},        {I::Mul, "arith.muli"},
      {I::SDiv, "arith.divsi"},    {I::UDiv, "arith.divui"},      {I::SRem, "arith.remsi"},
      {I::URem, "arith.remui"},    {I::Shl, "arith.shli"},        {I::LShr, "arith.shrui"},
      {I::AShr, "arith.shrsi"},    {I::And, "arith.andi"},        {I::Or, "arith.ori"},
      {I::Xor, "arith.xori"},      {I::FAdd, "arith.addf"},       {I::FSub, "arith.subf"},
      {I::FMul, "arith.mulf"},     {I::FDiv, "arith.divf"},       {I::FRem, "arith.remf"},
      {I::FNeg, "arith.negf"},     {I::Trunc, "arith.trunci"},    {I::ZExt, "arith.extui"},
      {I::SExt, "arith.extsi"},    {I::FPTrunc, "arith.truncf"},  {I::FPExt, "arith.extf"},
      {I::FPToSI, "arith.fptosi"}, {I::FPToUI, "arith.fptoui"},   {I::SIToFP, "arith.sitofp"},
      {I::UIToFP, "arith.uitofp"}, {I::BitCast, "arith.bitcast"}, {I::Select, "arith.select"},
      {I::ICmp, "arith.cmpi"},     {I::FCmp, "arith.cmpf"}};
  return llvm::find_if(names, [&](auto &entry) { return entry.first == opcode; })->second;
}

/// The op for an intrinsic whose vector form gives the same bits; or nothing.
static StringRef nameOfIntrinsic(llvm::Intrinsic::ID id) {
  namespace I = llvm::Intrinsic;
  static constexpr std::pair<I::ID, StringLiteral> names[] = {
      {I::fmuladd, "stencil.muladd"}, {I::fma, "math.fma"},        {I::sqrt, "math.sqrt"},
      {I::fabs, "math.absf"},         {I::floor, "math.floor"},    {I::ceil, "math.ceil"},
      {I::trunc, "math.trunc"},       {I::round, "math.round"},    {I::copysign, "math.copysign"},
      {I::maxnum, "arith.maxnumf"},   {I::minnum, "arith.minnumf"}};
  const auto *found = llvm::find_if(names, [&](auto &entry) { return entry.first == id; });
  return found == std::end(names) ? StringRef() : StringRef(found->second);
}

static arith::FastMathFlags convertFlags(llvm::FastMathFlags flags) {
  using enum arith::FastMathFlags;
  arith::FastMathFlags result = none;
  // No `nnan` or `ninf`: the kernel also computes the lanes that a mask then drops.
  for (auto [isSet, flag] : {std::pair(flags.allowReassoc(), reassoc),
                             {flags.noSignedZeros(), nsz},
                             {flags.allowReciprocal(), arcp},
                             {flags.allowContract(), contract},
                             {flags.approxFunc(), afn}})
    result = isSet ? result | flag : result;
  return result;
}

Value buildArithmetic(OpBuilder &builder, Location loc, Ex expr, ValueRange operands) {
  MLIRContext *context = builder.getContext();
  Type type = convertType(builder, expr->type);
  if (expr->kind == Expr::Decision)
    return builder.createOrFold<arith::SelectOp>(loc, operands[0], operands[1], operands[2]);
  auto *callee = dyn_cast_or_null<llvm::Function>(expr->value);
  StringRef name = callee ? nameOfIntrinsic(callee->getIntrinsicID()) : nameOfOp(expr->code);
  if (name.empty()) {
    bool isGuarded = guardOf(expr);
    Value mask = isGuarded && !matchPattern(operands.back(), m_One()) ? operands.back() : Value();
    return stencil::CallOp::create(builder, loc, type, callee->getName(),
                                   operands.drop_back(isGuarded), mask,
                                   expr->fastMath.approxFunc());
  }

  OperationState state(loc, name, operands, type);
  StringRef predicate = llvm::CmpInst::getPredicateName(expr->predicate);
  if (expr->is(llvm::Instruction::ICmp))
    state.addAttribute("predicate", arith::CmpIPredicateAttr::get(
                                        context, *arith::symbolizeCmpIPredicate(predicate)));
  if (expr->is(llvm::Instruction::FCmp))
    state.addAttribute("predicate", arith::CmpFPredicateAttr::get(
                                        context, *arith::symbolizeCmpFPredicate(predicate)));
  Operation *op = builder.create(state);
  if (auto mulAdd = dyn_cast<stencil::MulAddOp>(op))
    mulAdd.setReassoc(expr->fastMath.allowReassoc());
  else if (auto math = dyn_cast<arith::ArithFastMathInterface>(op); math && expr->fastMath.any())
    op->setAttr(math.getFastMathAttrName(),
                arith::FastMathFlagsAttr::get(context, convertFlags(expr->fastMath)));
  return op->getResult(0);
}

} // namespace tessera::lift
