#include "lowering/csl-stencil/Int.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace tessera::csl_stencil {

Value nameValue(Value value, const Twine &name) {
  Operation *op = value.getDefiningOp();
  if (!isa<NameLoc>(value.getLoc()) && !(op && op->hasTrait<OpTrait::ConstantLike>()))
    value.setLoc(NameLoc::get(StringAttr::get(value.getContext(), name), value.getLoc()));
  return value;
}

Int Int::constant(CodeBuilder &builder, int64_t value, unsigned bits) {
  APInt number(bits, value, /*isSigned=*/true, /*implicitTrunc=*/true);
  return {builder, arith::ConstantOp::create(
                       builder, builder.getIntegerAttr(builder.getIntegerType(bits), number))};
}

Value Int::materialize(Operand operand) const {
  if (operand.value)
    return operand.value;
  return constant(*builder, operand.number, value.getType().getIntOrFloatBitWidth());
}

template <class Op, class... Leading>
Int Int::apply(Operand other, Leading... leading) const {
  return {*builder, builder->createOrFold<Op>(leading..., value, materialize(other))};
}

static std::optional<int64_t> smallConstant(Value value) {
  std::optional<int64_t> number = getConstantIntValue(value);
  return number && llvm::isInt<16>(*number) ? number : std::nullopt;
}

/// Adds a number, merging it with one that was added just before.
Int Int::plus(int64_t number) const {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<arith::AddIOp, arith::SubIOp>(op) && !isa<NameLoc>(op->getLoc()))
    if (std::optional<int64_t> earlier = smallConstant(op->getOperand(1)))
      return Int(*builder, op->getOperand(0))
          .plus(number + (isa<arith::AddIOp>(op) ? *earlier : -*earlier));
  return number < 0 ? apply<arith::SubIOp>(-number) : apply<arith::AddIOp>(number);
}

Int Int::operator+(Operand other) const {
  std::optional<int64_t> number = other.value ? smallConstant(other.value) : other.number;
  return number ? plus(*number) : apply<arith::AddIOp>(other);
}
Int Int::operator-(Operand other) const {
  std::optional<int64_t> number = other.value ? smallConstant(other.value) : other.number;
  return number ? plus(-*number) : apply<arith::SubIOp>(other);
}
Int Int::operator*(Operand other) const { return apply<arith::MulIOp>(other); }
Int Int::operator/(Operand other) const { return apply<arith::DivSIOp>(other); }
Int Int::operator%(Operand other) const { return apply<arith::RemSIOp>(other); }
Int Int::min(Operand other) const { return apply<arith::MinSIOp>(other); }
Int Int::max(Operand other) const { return apply<arith::MaxSIOp>(other); }
Int Int::operator&(Operand other) const { return apply<arith::AndIOp>(other); }
Int Int::operator!() const { return apply<arith::XOrIOp>(1); }

Int Int::lessThan(Operand other) const {
  return apply<arith::CmpIOp>(other, arith::CmpIPredicate::slt);
}
Int Int::greaterThan(Operand other) const {
  return apply<arith::CmpIOp>(other, arith::CmpIPredicate::sgt);
}
Int Int::equals(Operand other) const {
  return apply<arith::CmpIOp>(other, arith::CmpIPredicate::eq);
}

Int Int::pick(Int ifTrue, Operand ifFalse) const {
  return ifTrue.apply<arith::SelectOp>(ifFalse, value);
}

Int Int::toBits(unsigned bits) const {
  unsigned own = value.getType().getIntOrFloatBitWidth();
  Type type = builder->getIntegerType(bits);
  if (own == bits)
    return *this;
  return {*builder, own < bits ? builder->createOrFold<arith::ExtSIOp>(type, value)
                               : builder->createOrFold<arith::TruncIOp>(
                                     type, value, arith::IntegerOverflowFlags::nsw)};
}

Value Int::toIndex() const {
  return builder->createOrFold<arith::IndexCastOp>(builder->getIndexType(), value);
}

Value limitOf(Value size) {
  auto constant = size.getDefiningOp<PlaceOp>();
  return constant && constant.getLimit() ? constant.getLimit() : size;
}

Int param(CodeBuilder &builder, StringRef name) {
  return {builder, ParamOp::create(builder, builder.getI16Type(), name, nullptr)};
}

Int coordinate(CodeBuilder &builder, unsigned axis) {
  return {builder, CoordinateOp::create(builder, builder.getI32Type(), static_cast<Axis>(axis))};
}

Int place(CodeBuilder &builder, const Twine &name, Int value, Value limit) {
  return {builder, PlaceOp::create(builder, Value(value).getType(), name.str(), value, limit)};
}

Value allocateScratch(CodeBuilder &builder, Int size, Type word) {
  auto type = MemRefType::get({ShapedType::kDynamic}, word);
  return nameValue(memref::AllocOp::create(builder, type, ValueRange{size.toIndex()}), "scratch");
}

Value makeWindow(CodeBuilder &builder, Value buffer, Value first, ValueRange counts,
                 ValueRange pitches) {
  return WindowOp::create(builder, builder.getType<WindowType>(), buffer, first, counts, pitches,
                          nullptr);
}

Value makeRun(CodeBuilder &builder, Value buffer, Value first, Value count) {
  return makeWindow(builder, buffer, first, count, Value(Int::constant(builder, 1)));
}

} // namespace tessera::csl_stencil
