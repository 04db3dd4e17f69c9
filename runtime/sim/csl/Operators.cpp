// Unary and binary operators: folded if their operands are known, emitted otherwise.
#include "runtime/sim/csl/Evaluator.h"

#include <cmath>

namespace tessera::sim {

static bool isComparison(Operator op) {
  return op >= Operator::Equal && op <= Operator::GreaterEqual;
}

template <typename T>
static bool compare(Operator op, T left, T right) {
  switch (op) {
  case Operator::Equal:
    return left == right;
  case Operator::NotEqual:
    return left != right;
  case Operator::Less:
    return left < right;
  case Operator::LessEqual:
    return left <= right;
  case Operator::Greater:
    return left > right;
  default:
    return left >= right;
  }
}

Value Evaluator::foldInteger(Operator op, const Value &left, const Value &right,
                             Location location) const {
  const Integer a = left.number, b = right.number;
  if (isComparison(op))
    return makeBool(compare(op, a, b));
  Integer result = 0;
  bool overflows = false;
  switch (op) {
  case Operator::Add:
    overflows = __builtin_add_overflow(a, b, &result);
    break;
  case Operator::Subtract:
    overflows = __builtin_sub_overflow(a, b, &result);
    break;
  case Operator::Multiply:
    overflows = __builtin_mul_overflow(a, b, &result);
    break;
  case Operator::Divide:
  case Operator::Remainder:
    if (b == 0)
      fail(location, "division by zero");
    result = op == Operator::Divide ? a / b : a % b;
    break;
  case Operator::And:
    result = a & b;
    break;
  case Operator::Or:
    result = a | b;
    break;
  default:
    result = a ^ b;
  }
  constexpr Integer limit = Integer(1) << 126;
  if (overflows || result >= limit || result <= -limit)
    fail(location, "integers of more than 126 bits are not supported");
  const Type *type = left.type;
  if (type->holds(result))
    return Value::of(type, result);
  warn(location, "this overflows '", type->name, "'");
  const uint64_t bits = wrapInteger(static_cast<uint64_t>(result), type->bits, type->isSigned);
  return Value::of(type, type->isSigned ? Integer(static_cast<int64_t>(bits)) : Integer(bits));
}

Value Evaluator::foldFloat(Operator op, const Value &left, const Value &right,
                           Location location) const {
  const double a = left.real(), b = right.real();
  if (isComparison(op))
    return makeBool(compare(op, a, b));
  double result = a / b;
  if (op != Operator::Divide)
    result = op == Operator::Multiply ? a * b : a + (op == Operator::Add ? b : -b);
  if (left.is(TypeKind::ComptimeFloat) && !std::isfinite(result))
    fail(location, "the result is not a finite number");
  return Value::ofFloat(left.type, result);
}

Value Evaluator::shift(Operator op, const Value &left, const Value &right, Location location) {
  if (!left.type->isInteger() || !right.type->isInteger())
    fail(location, "'", spell(op), "' takes integers, not '", left.type->name, "' and '",
         right.type->name, "'");
  if (right.isKnown() ? right.number < 0 : right.type->isSigned)
    fail(location, "a shift count must be unsigned");
  if (!left.isKnown() || !right.isKnown()) {
    const Type *type = left.is(TypeKind::ComptimeInt) ? right.type : left.type;
    return emitValue(op == Operator::ShiftLeft ? Opcode::ShiftLeft : Opcode::ShiftRight, type, type,
                     slotOf(coerce(left, type, location), location), slotOf(right, location), 0,
                     location);
  }
  const int count = static_cast<int>(std::min<Integer>(right.number, 126));
  if (op == Operator::ShiftRight)
    return Value::of(left.type, left.number >> count);
  if (left.is(TypeKind::ComptimeInt))
    return foldInteger(Operator::Multiply, left, Value::of(left.type, Integer(1) << count),
                       location);
  return convert(Value::of(types.comptimeInt, left.number << count), left.type, location);
}

Value Evaluator::emitBinary(Operator op, Value left, Value right, Location location) {
  if (op == Operator::Greater || op == Operator::GreaterEqual) {
    std::swap(left, right);
    op = op == Operator::Greater ? Operator::Less : Operator::LessEqual;
  }
  using enum Opcode;
  // By `Operator`: the opcode for integers, and the one for floats.
  constexpr auto opcodes = std::to_array<std::pair<Opcode, Opcode>>({{},
                                                                     {Add, FloatAdd},
                                                                     {Subtract, FloatSubtract},
                                                                     {Multiply, FloatMultiply},
                                                                     {Divide, FloatDivide},
                                                                     {Remainder, {}},
                                                                     {ShiftLeft, {}},
                                                                     {ShiftRight, {}},
                                                                     {And, {}},
                                                                     {Or, {}},
                                                                     {Xor, {}},
                                                                     {Equal, FloatEqual},
                                                                     {NotEqual, FloatNotEqual},
                                                                     {Less, FloatLess},
                                                                     {LessEqual, FloatLessEqual}});
  const auto [forIntegers, forFloats] = opcodes[static_cast<size_t>(op)];
  const Type *type = left.type;
  const int a = slotOf(widenHalf(left, location), location);
  const int b = slotOf(widenHalf(right, location), location);
  const Value result = emitValue(type->isFloat() ? forFloats : forIntegers,
                                 isComparison(op) ? types.boolean : type, type, a, b, 0, location);
  // Any compiler divides by a constant with a shift, after a multiplication if need be.
  if (type->isInteger() && (op == Operator::Divide || op == Operator::Remainder) && right.isKnown())
    code()->setCost(code()->here() - 1,
                    session.architecture.costs.wideArithmetic *
                        (std::has_single_bit(static_cast<uint64_t>(right.number)) ? 1 : 3));
  return narrowFloat(result, result.type, location);
}

Value Evaluator::binary(Operator op, const Value &left, const Value &right, Location location) {
  if (op == Operator::ShiftLeft || op == Operator::ShiftRight)
    return shift(op, left, right, location);
  const Type *type = commonType(left, right, location);
  const Value a = coerce(left, type, location), b = coerce(right, type, location);
  const bool isEquality = op == Operator::Equal || op == Operator::NotEqual;
  const bool isBitwise = op == Operator::And || op == Operator::Or || op == Operator::Xor;
  const bool isKnown = a.isKnown() && b.isKnown();
  bool exists = type->isInteger() || (isEquality && (type->bits != 0 || isKnown));
  exists |= type->isFloat() && !isBitwise && op != Operator::Remainder;
  exists |= type->is(TypeKind::Bool) && isBitwise;
  if (!exists)
    fail(location, "'", spell(op), "' does not take '", type->name, "'");
  if (!isKnown)
    return emitBinary(op, a, b, location);
  if (type->isFloat())
    return foldFloat(op, a, b, location);
  if (type->isPointer())
    return makeBool(compare(op, builder.bitsOf(a), builder.bitsOf(b)));
  return isEquality ? makeBool((a == b) == (op == Operator::Equal))
                    : foldInteger(op, a, b, location);
}

Value Evaluator::evaluateLogical(const Node &node) {
  const bool decisive = node.op == Operator::LogicalOr;
  const Value left = evaluateAs(node.subject, types.boolean);
  if (left.isKnown())
    return (left.number != 0) == decisive ? left : evaluateAs(node.value, types.boolean);
  Merge merge;
  const int ifFalse =
      emit({.opcode = Opcode::JumpIfZero, .a = static_cast<uint16_t>(left.slot)}, node.location);
  for (const bool side : {true, false}) {
    if (!side)
      code()->land(ifFalse);
    if (side == decisive)
      addPath(merge, makeBool(decisive), node.location);
    else
      addBranch(merge, node.value, types.boolean, node.location);
  }
  return coerce(finishMerge(merge, types.boolean, node.location), types.boolean, node.location);
}

Value Evaluator::evaluateBinary(const Node &node, const Type *hint) {
  if (node.op == Operator::LogicalAnd || node.op == Operator::LogicalOr)
    return evaluateLogical(node);
  const Value left = evaluate(node.subject, isComparison(node.op) ? nullptr : hint);
  const Value right = evaluate(node.value, left.type->isComptimeOnly ? hint : left.type);
  return binary(node.op, left, right, node.location);
}

Value Evaluator::negate(const Value &operand, Location location) {
  const Type *type = operand.type;
  if (!type->isFloat())
    return binary(Operator::Subtract, Value::of(type), operand, location);
  if (operand.isKnown())
    return Value::ofFloat(type, -operand.real());
  const int sign = slotOf(Value::of(type, Integer(1) << (type->bits - 1)), location);
  const Value result = emitValue(Opcode::Xor, type, type, operand.slot, sign, 0, location);
  code()->setCost(code()->here() - 1, session.architecture.costs.floatArithmetic);
  return result;
}

Value Evaluator::evaluateUnary(const Node &node, const Type *hint) {
  if (node.kind == NodeKind::AddressOf)
    return addressOf(place(node.subject), node.location);
  if (node.kind == NodeKind::Not)
    return binary(Operator::Equal, evaluateAs(node.subject, types.boolean), makeBool(false),
                  node.location);
  const Value operand = evaluate(node.subject, hint);
  if (node.kind == NodeKind::Negate)
    return negate(operand, node.location);
  if (!operand.is(TypeKind::Int))
    fail(node.location, "'~' takes a fixed-width integer, not '", operand.type->name, "'");
  const Value ones = convert(Value::of(types.comptimeInt, -1), operand.type, node.location);
  return binary(Operator::Xor, operand, ones, node.location);
}

Value Evaluator::applyMath(int function, const Value &x, const Value &y, Location location) {
  if (!x.type->isFloat())
    fail(location, "expected a float, found '", x.type->name, "'");
  if (x.isKnown() && y.isKnown())
    return Value::ofFloat(x.type, mathFunctions()[function].evaluate(x.real(), y.real()));
  const int a = slotOf(convert(x, types.f32, location), location);
  const int b = slotOf(convert(y, types.f32, location), location);
  return narrowFloat(emitValue(Opcode::Math, types.f32, types.f32, a, b, function, location),
                     x.type, location);
}

} // namespace tessera::sim
