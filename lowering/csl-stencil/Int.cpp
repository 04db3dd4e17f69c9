#include "lowering/csl-stencil/Int.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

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

Int limitOf(CodeBuilder &builder, Value size) {
  if (auto constant = size.getDefiningOp<PlaceOp>(); constant && constant.getLimit())
    return {builder, constant.getLimit()};
  if (auto sum = size.getDefiningOp<arith::AddIOp>())
    return limitOf(builder, sum.getLhs()) + limitOf(builder, sum.getRhs());
  if (auto choice = size.getDefiningOp<arith::SelectOp>())
    return Int(builder, choice.getCondition())
        .pick(limitOf(builder, choice.getTrueValue()), limitOf(builder, choice.getFalseValue()));
  return {builder, size};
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
                          nullptr, nullptr);
}

Value moveWindow(CodeBuilder &builder, WindowOp window, ArrayRef<int64_t> shift,
                 ValueRange counts) {
  Int first(builder, window.getFirst());
  for (auto [cells, pitch] : llvm::zip(shift, window.getPitches()))
    first = first + Int(builder, pitch) * cells;
  auto moved = cast<WindowOp>(builder.clone(*window));
  moved.getFirstMutable().assign(first);
  moved.getCountsMutable().assign(counts);
  if (window.getOffset()) {
    SmallVector<int64_t, 3> offset(*window.getOffset());
    for (auto [cells, more] : llvm::zip(offset, shift))
      cells += more;
    moved.setOffset(offset);
  }
  return moved;
}

WindowOp makeScratchWindow(CodeBuilder &builder, ValueRange counts, Value skew, WindowOp model) {
  SmallVector<Value, 3> pitches(counts.size());
  Int span = Int::constant(builder, 1), dense = span;
  for (size_t dim : llvm::reverse(llvm::seq(counts.size()))) {
    if (model && dim + 1 != counts.size())
      span = (span + (span % 4 * 3 + model.getPitches()[dim]) % 4)
                 .named(dim + 2 == counts.size() ? "scratch_row" : "scratch_plane");
    pitches[dim] = model ? span : dense;
    dense = dense * counts[dim];
    span = span * limitOf(builder, counts[dim]);
  }
  Value buffer = allocateScratch(builder, (span + 3).named("scratch_size"), builder.getF32Type());
  return windowOf(makeWindow(builder, buffer, skew, counts, pitches));
}

Value makeRun(CodeBuilder &builder, Value buffer, Value first, Value count) {
  return makeWindow(builder, buffer, first, count, Value(Int::constant(builder, 1)));
}

Value floatConstant(CodeBuilder &builder, float value) {
  return arith::ConstantOp::create(builder, builder.getF32FloatAttr(value));
}

void buildIf(CodeBuilder &builder, Value condition, function_ref<void()> body) {
  if (matchPattern(condition, m_One()))
    return body();
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(scf::IfOp::create(builder, condition, false).thenBlock());
  body();
}

Values buildChoice(CodeBuilder &builder, Value condition, function_ref<Values()> ifTrue,
                   function_ref<Values()> ifFalse) {
  auto fill = [&](function_ref<Values()> body) {
    return [&builder, body](OpBuilder &, Location) { scf::YieldOp::create(builder, body()); };
  };
  return scf::IfOp::create(builder, condition, fill(ifTrue), fill(ifFalse)).getResults();
}

ApplyOp buildApply(CodeBuilder &builder, ValueRange counts, ValueRange inits,
                   function_ref<Values(ApplyOp)> body) {
  auto apply = ApplyOp::create(builder, Int::constant(builder, 1, 1), counts, inits);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(apply.getBody());
  YieldOp::create(builder, body(apply));
  return apply;
}

Value cloneFromBody(CodeBuilder &builder, ApplyOp apply, Value value, IRMapping &copies) {
  if (!apply.isUniform(value) && !copies.contains(value)) {
    for (Value operand : value.getDefiningOp()->getOperands())
      cloneFromBody(builder, apply, operand, copies);
    builder.clone(*value.getDefiningOp(), copies);
  }
  return copies.lookupOrDefault(value);
}

void buildSection(CodeBuilder &builder, const Twine &name, function_ref<void()> body) {
  auto section = SectionOp::create(builder, name.str());
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&section.getRegion().emplaceBlock());
  body();
}

void guardApply(ApplyOp apply) {
  if (matchPattern(apply.getActive(), m_One()))
    return;
  CodeBuilder builder(apply.getLoc(), apply);
  bool hasResults = apply.getNumResults() != 0;
  auto guard = scf::IfOp::create(builder, apply.getResultTypes(), apply.getActive(),
                                 /*addThenBlock=*/true, /*addElseBlock=*/hasResults);
  apply->replaceAllUsesWith(guard);
  if (hasResults) {
    builder.setInsertionPointToStart(guard.elseBlock());
    scf::YieldOp::create(builder, apply.getInits());
  }
  builder.setInsertionPointToStart(guard.thenBlock());
  apply.getActiveMutable().assign(Int::constant(builder, 1, 1));
  apply->moveBefore(scf::YieldOp::create(builder, apply.getResults()));
}

} // namespace tessera::csl_stencil
