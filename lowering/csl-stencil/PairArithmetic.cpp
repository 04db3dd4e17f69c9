#include "lowering/csl-stencil/PairArithmetic.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::arith;

namespace tessera::csl_stencil {

/// The low half is rounded as it grows, so it is folded back after this many operations.
constexpr unsigned mostDrift = 8;

static bool isZero(Value value) { return matchPattern(value, m_AnyZeroFloat()); }

template <class Op, class... Operands>
Value PairArithmetic::make(Operands... operands) {
  Operation *op = Op::create(builder, operands...);
  op->setAttr(verbatimAttrName, builder.getUnitAttr());
  SmallVector<Value, 1> folded;
  if (failed(builder.tryFold(op, folded)) || folded.empty())
    return op->getResult(0);
  op->erase();
  return folded[0];
}

Value PairArithmetic::plus(Value left, Value right) {
  return isZero(right) ? left : isZero(left) ? right : make<AddFOp>(left, right);
}

Value PairArithmetic::plusProduct(Value sum, Value left, Value right) {
  return isZero(left) || isZero(right) ? sum : plus(sum, make<MulFOp>(left, right));
}

/// Knuth's sum: the rounded result, and what the rounding lost.
template <class Op>
Pair PairArithmetic::withError(Value left, Value right) {
  Value result = make<Op>(left, right);
  Value ofRight = make<SubFOp>(result, left);
  Value lostOfLeft = make<SubFOp>(left, make<SubFOp>(result, ofRight));
  if constexpr (std::is_same_v<Op, AddFOp>)
    return {result, make<AddFOp>(lostOfLeft, make<SubFOp>(right, ofRight))};
  return {result, make<SubFOp>(lostOfLeft, make<AddFOp>(right, ofRight))};
}

/// Veltkamp's split into two floats of 12 bits each, whose products are exact.
Pair PairArithmetic::halve(Value value) {
  Value scaled = plusProduct(value, value, floatConstant(builder, 4096));
  Value upper = make<SubFOp>(scaled, make<SubFOp>(scaled, value));
  return {upper, make<SubFOp>(value, upper)};
}

Pair PairArithmetic::constant(double value) {
  auto high = static_cast<float>(value);
  return {floatConstant(builder, high),
          floatConstant(builder, std::isfinite(high) ? static_cast<float>(value - high) : 0)};
}

Pair PairArithmetic::fromInteger(Value value, bool isSigned) {
  constexpr unsigned pieceBits = 22;
  unsigned bits = value.getType().getIntOrFloatBitWidth();
  Type single = builder.getF32Type();
  std::optional<Pair> sum;
  for (unsigned from = 0; from < bits; from += pieceBits) {
    bool isTop = from + pieceBits >= bits;
    uint64_t mask = isTop ? ~uint64_t{0} : llvm::maxUIntN(pieceBits);
    Value piece = Int(builder, value) & static_cast<int64_t>(mask << from);
    Pair part = fromFloat(isSigned ? builder.createOrFold<SIToFPOp>(single, piece)
                                   : builder.createOrFold<UIToFPOp>(single, piece));
    sum = sum ? add(part, *sum) : part;
  }
  return *sum;
}

Value PairArithmetic::toInteger(Pair value) {
  Pair whole = normalize(floor(abs(value)));
  Int size = Int(builder, FPToUIOp::create(builder, builder.getI64Type(), whole.high)) +
             Value(FPToSIOp::create(builder, builder.getI64Type(), whole.low));
  return Int(builder, compare(CmpFPredicate::OLT, value, constant(0)))
      .pick(Int::constant(builder, 0, 64) - size, size);
}

Pair PairArithmetic::normalize(Pair value) {
  if (value.drift == 0 || isZero(value.low))
    return {value.high, value.low};
  return withError<AddFOp>(value.high, value.low);
}

Pair PairArithmetic::negate(Pair value) {
  return {make<NegFOp>(value.high), make<NegFOp>(value.low), value.drift};
}

Pair PairArithmetic::abs(Pair value) {
  auto [high, low, drift] = normalize(value);
  Int isNegative(builder, make<CmpFOp>(CmpFPredicate::OLT, high, floatConstant(builder, 0)));
  return {make<math::AbsFOp>(high), isNegative.pick({builder, make<NegFOp>(low)}, low)};
}

template <class Op>
Pair PairArithmetic::addOrSubtract(Pair left, Pair right) {
  Pair sum = withError<Op>(left.high, right.high);
  sum.low = plus(sum.low, left.low);
  if (!isZero(right.low))
    sum.low = make<Op>(sum.low, right.low);
  sum.drift = left.drift + right.drift + 1;
  return sum.drift > mostDrift ? normalize(sum) : sum;
}

Pair PairArithmetic::multiply(Pair left, Pair right) {
  APFloat factor(0.0f);
  if (isZero(right.low) && matchPattern(right.high, m_ConstantFloat(&factor)) &&
      factor.getExactLog2Abs() != INT_MIN)
    return {make<MulFOp>(left.high, right.high), make<MulFOp>(left.low, right.high), left.drift};
  // After a cancellation a low half may be all there is, and the product of the two is left out.
  if (left.drift != 0 && right.drift != 0) {
    left = normalize(left);
    right = normalize(right);
  }
  Pair one = halve(left.high), other = halve(right.high);
  Value high = make<MulFOp>(one.high, other.high), low = floatConstant(builder, 0);
  for (auto [a, b] : {std::pair(one.high, other.low), std::pair(one.low, other.high)}) {
    if (isZero(a) || isZero(b))
      continue;
    Value larger = plusProduct(high, a, b);
    low = plus(low, plusProduct(make<SubFOp>(high, larger), a, b));
    high = larger;
  }
  low = plusProduct(low, one.low, other.low);
  low = plusProduct(plusProduct(low, left.high, right.low), left.low, right.high);
  Pair product{high, low, left.drift + right.drift + 2};
  return product.drift > mostDrift ? normalize(product) : product;
}

// These two take one step of Newton's method from the result in `f32`, which need not be the
// nearest float.
Pair PairArithmetic::divide(Pair left, Pair right) {
  left = normalize(left);
  right = normalize(right);
  Value guess = make<DivFOp>(left.high, right.high);
  Pair rest = subtract(left, multiply(fromFloat(guess), right));
  return {guess, make<DivFOp>(plus(rest.high, rest.low), right.high), 1};
}

Pair PairArithmetic::sqrt(Pair value) {
  value = normalize(value);
  Value guess = make<math::SqrtOp>(value.high), zero = floatConstant(builder, 0);
  Pair rest = subtract(value, multiply(fromFloat(guess), fromFloat(guess)));
  Value step = make<DivFOp>(plus(rest.high, rest.low), make<AddFOp>(guess, guess));
  Int isOrigin(builder, make<CmpFOp>(CmpFPredicate::OEQ, guess, zero));
  return {guess, isOrigin.pick({builder, zero}, step), 1};
}

Pair PairArithmetic::floor(Pair value) {
  value = normalize(value);
  Value high = make<math::FloorOp>(value.high);
  Int wasWhole(builder, make<CmpFOp>(CmpFPredicate::OEQ, high, value.high));
  return {high, wasWhole.pick({builder, make<math::FloorOp>(value.low)}, floatConstant(builder, 0)),
          1};
}

Value PairArithmetic::compare(CmpFPredicate predicate, Pair left, Pair right) {
  left = normalize(left);
  right = normalize(right);
  Value ofHighs = make<CmpFOp>(predicate, left.high, right.high);
  if (left.high == right.high && left.low == right.low)
    return ofHighs;
  return Int(builder, make<CmpFOp>(CmpFPredicate::OEQ, left.high, right.high))
      .pick({builder, make<CmpFOp>(predicate, left.low, right.low)}, ofHighs);
}

Pair PairArithmetic::select(Value condition, Pair ifTrue, Pair ifFalse) {
  // An infinity has no rounding error to compute, and must not be normalized afterwards.
  ifTrue = normalize(ifTrue);
  ifFalse = normalize(ifFalse);
  return {builder.createOrFold<SelectOp>(condition, ifTrue.high, ifFalse.high),
          builder.createOrFold<SelectOp>(condition, ifTrue.low, ifFalse.low)};
}

} // namespace tessera::csl_stencil
