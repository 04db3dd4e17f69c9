#include "backend-llvm/Emitter.h"

#include "lowering/stencil/Stencil.h"
#include "runtime/host/Program.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace tessera::host {

Value withoutBroadcast(Value value) {
  auto broadcast = value.getDefiningOp<vector::BroadcastOp>();
  return broadcast ? broadcast.getSource() : value;
}

Value Emitter::index(int64_t value) { return arith::ConstantIndexOp::create(*this, value); }
Value Emitter::constant(TypedAttr value) { return arith::ConstantOp::create(*this, value); }
Value Emitter::add(Value a, Value b) { return createOrFold<arith::AddIOp>(a, b); }
Value Emitter::sub(Value a, Value b) { return createOrFold<arith::SubIOp>(a, b); }
Value Emitter::mul(Value a, Value b) { return createOrFold<arith::MulIOp>(a, b); }
Value Emitter::min(Value a, Value b) { return createOrFold<arith::MinSIOp>(a, b); }
Value Emitter::max(Value a, Value b) { return createOrFold<arith::MaxSIOp>(a, b); }

Value Emitter::less(Value a, Value b) {
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::slt, a, b);
}

Value Emitter::both(Value a, Value b) {
  if (!a || !b)
    return a ? a : b;
  return arith::AndIOp::create(*this, a, b);
}

Value Emitter::select(Value condition, Value a, Value b) {
  return arith::SelectOp::create(*this, condition, a, b);
}

Value Emitter::bitsOf(Value mask) {
  Type bits = getIntegerType(cast<VectorType>(mask.getType()).getNumElements());
  Value packed = vector::BitCastOp::create(*this, VectorType::get(1, bits), mask);
  return vector::ExtractOp::create(*this, packed, 0);
}

Value Emitter::anyLane(Value mask) {
  if (!isa<VectorType>(mask.getType()))
    return mask;
  Value bits = bitsOf(mask);
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::ne, bits, zero(bits.getType()));
}

Value Emitter::rarely(Value condition) {
  return stencil::CallOp::create(*this, getI1Type(), "llvm.expect.i1",
                                 ValueRange{condition, zero(getI1Type())}, Value());
}

Value Emitter::oneUnless(Value mask, Value lanes) {
  // If LLVM knew the number, it would divide first and choose afterwards.
  Type cell = getElementTypeOrSelf(lanes);
  APInt bits = getFloatAttr(cell, 1).getValue().bitcastToAPInt();
  Value hidden = arith::IndexCastUIOp::create(*this, getIntegerType(bits.getBitWidth()),
                                              opaque(index(bits.getZExtValue())));
  Value one = arith::BitcastOp::create(*this, cell, hidden);
  return select(mask, lanes, vector::BroadcastOp::create(*this, lanes.getType(), one));
}

Value Emitter::wrap(Value position, Value period) {
  Value before = less(position, index(0));
  Value raised = add(position, period);
  Value within = less(position, period);
  return select(before, raised, select(within, position, sub(position, period)));
}

void Emitter::loop(Bounds bounds, int64_t step, function_ref<void(Value)> body) {
  auto op = scf::ForOp::create(*this, bounds.begin, bounds.end, index(step));
  InsertionGuard guard(*this);
  setInsertionPoint(op.getBody()->getTerminator());
  body(op.getInductionVar());
}

void Emitter::loopWhile(function_ref<Value()> condition, function_ref<void()> body) {
  auto op = scf::WhileOp::create(*this, TypeRange(), ValueRange());
  InsertionGuard guard(*this);
  createBlock(&op.getBefore());
  scf::ConditionOp::create(*this, condition(), ValueRange());
  createBlock(&op.getAfter());
  body();
  scf::YieldOp::create(*this);
}

void Emitter::when(Value condition, function_ref<void()> body) {
  if (!condition)
    return body();
  auto op = scf::IfOp::create(*this, condition, /*withElseRegion=*/false);
  InsertionGuard guard(*this);
  setInsertionPoint(op.thenYield());
  body();
}

SmallVector<Value> Emitter::either(Value condition, Body ifTrue, Body ifFalse) {
  auto yielding = [this](Body body) {
    return [this, body](OpBuilder &, Location) { scf::YieldOp::create(*this, body()); };
  };
  return scf::IfOp::create(*this, condition, yielding(ifTrue), yielding(ifFalse)).getResults();
}

Value Emitter::valueOrZero(Value condition, Type type, function_ref<Value()> body) {
  if (!condition)
    return body();
  auto given = [&] { return SmallVector{body()}; };
  return either(condition, given, [&] { return SmallVector{zero(type)}; }).front();
}

Value Emitter::variable(Value initializer) {
  return mem::VariableOp::create(*this, mem::PointerType::get(initializer.getType()), initializer,
                                 IntegerAttr());
}

Value Emitter::records(size_t bytes) {
  Type array = mem::ArrayType::get(getContext(), std::max<size_t>(bytes, 1), getI8Type());
  return pointerTo(getI8Type(), mem::VariableOp::create(*this, mem::PointerType::get(array),
                                                        Value(), getI64IntegerAttr(alignof(Slot))));
}

Value Emitter::load(Value pointer) {
  Type pointee = cast<mem::PointerType>(pointer.getType()).getPointee();
  return mem::LoadOp::create(*this, pointee, pointer, Value());
}

void Emitter::store(Value value, Value pointer, Value mask) {
  mem::StoreOp::create(*this, value, pointer, mask);
}

Value Emitter::offset(Value pointer, Value bytes) {
  return mem::IndexOp::create(*this, bytePointerType(), pointer, bytes);
}

Value Emitter::pointerTo(Type pointee, Value pointer) {
  Type type = mem::PointerType::get(pointee);
  return pointer.getType() == type ? pointer : mem::CastOp::create(*this, type, pointer);
}

Value Emitter::address(Value pointer) {
  return mem::AddressOp::create(*this, getIndexType(), pointer);
}

Value Emitter::get(Value record, size_t member, Type type) {
  return load(pointerTo(type, offset(record, member)));
}

void Emitter::put(Value record, size_t member, Value value) {
  store(value, pointerTo(value.getType(), offset(record, member)));
}

} // namespace tessera::host
