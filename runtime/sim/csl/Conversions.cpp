// Implicit coercions and explicit casts.
#include "runtime/sim/csl/Evaluator.h"

#include <cmath>

namespace tessera::sim {

static bool widens(const Type *from, const Type *to) {
  if (from->is(TypeKind::Float) && to->is(TypeKind::Float))
    return to->bits > from->bits;
  return from->is(TypeKind::Int) && to->is(TypeKind::Int) && to->bits > from->bits &&
         (to->isSigned || !from->isSigned);
}

static Value wrapped(const Type *type, Integer number) {
  if (type->is(TypeKind::ComptimeInt))
    return Value::of(type, number);
  const uint64_t bits = wrapInteger(static_cast<uint64_t>(number), type->bits, type->isSigned);
  return Value::of(type, type->isSigned ? Integer(static_cast<int64_t>(bits)) : Integer(bits));
}

static Value retyped(Value value, const Type *type) {
  value.type = type;
  return value;
}

std::optional<Value> Evaluator::coerceNumber(const Value &value, const Type *type,
                                             Location location) {
  if (widens(value.type, type))
    return convert(value, type, location);
  if (!value.isKnown())
    return std::nullopt;
  if (value.type->isInteger() && type->isInteger()) {
    if (!type->holds(value.number))
      fail(location, value.str(), " does not fit in '", type->name, "'");
    return retyped(value, type);
  }
  if (value.is(TypeKind::ComptimeInt))
    doubt(location, "an integer may not coerce to '", type->name, "'; write ", value.str(), ".0");
  else if (!value.type->isFloat() || !type->isFloat())
    return std::nullopt;
  return Value::ofFloat(type, value.real());
}

std::optional<Value> Evaluator::coercePointer(const Value &value, const Type *type,
                                              Location location) {
  const Type *from = value.type;
  if (from == type->element && from->is(TypeKind::Function))
    return retyped(value, type);
  if (!from->isPointer() || (from->isConst && !type->isConst))
    return std::nullopt;
  const Type *element = from->element;
  if (type->is(TypeKind::ManyPointer) && from->is(TypeKind::Pointer)) {
    if (!element->is(TypeKind::Array))
      return std::nullopt;
    while (element != type->element && element->is(TypeKind::Array))
      element = element->element;
  } else if (from->kind != type->kind && !type->element->is(TypeKind::Opaque)) {
    return std::nullopt;
  }
  if (element != type->element && !type->element->is(TypeKind::Opaque))
    return std::nullopt;
  return castPointer(value, type, location);
}

Value Evaluator::pack(const Type *type, const Parts &parts, Location location) {
  const Type *word = types.integer(type->bits, false);
  Value bits = Value::of(word);
  for (int i = 0; i < type->count; ++i) {
    const Value field = bitcast(parts[i], types.integer(parts[i].type->bits, false), location);
    const Value offset = Value::of(types.u16, type->fields[i].offset);
    bits = binary(Operator::Or, bits,
                  shift(Operator::ShiftLeft, convert(field, word, location), offset, location),
                  location);
  }
  return retyped(bits, type);
}

std::optional<Value> Evaluator::coerceParts(const Value &value, const Type *type,
                                            Location location) {
  const Type *from = value.type;
  if (from->definition)
    return std::nullopt;
  if (type->is(TypeKind::Union) && from->is(TypeKind::Struct) && from->count == 1) {
    const int field = type->findField(from->fields[0].name);
    if (field < 0)
      return std::nullopt;
    Value result = Value::with(type, Parts{coerce(value.part(0), type->partType(field), location)});
    result.number = field;
    return result;
  }
  Parts parts;
  if (type->is(TypeKind::Array) || (type->isTuple() && from->isTuple())) {
    if (!from->isTuple() && !(from->is(TypeKind::Array) && from->dimensions == type->dimensions))
      return std::nullopt;
    if (from->count != type->count)
      fail(location, "'", type->name, "' takes ", type->count, " elements, not ", from->count);
    for (int i = 0; i < type->count; ++i)
      parts.push_back(coerce(value.part(i), type->partType(i), location));
    return Value::with(type, std::move(parts));
  }
  if (!from->is(TypeKind::Struct) || !(type->is(TypeKind::Struct) || type->is(TypeKind::Packed)))
    return std::nullopt;
  for (const Field &field : type->fields) {
    const Value *given = value.field(field.name);
    if (!given)
      fail(location, "field '", field.name, "' of '", type->name, "' is missing");
    parts.push_back(coerce(*given, field.type, location));
  }
  for (const Field &field : from->fields)
    if (type->findField(field.name) < 0)
      fail(location, "'", type->name, "' has no field '", field.name, "'");
  return type->is(TypeKind::Packed) ? pack(type, parts, location)
                                    : Value::with(type, std::move(parts));
}

Value Evaluator::coerce(const Value &value, const Type *type, Location location) {
  if (value.type == type || (type->is(TypeKind::AnyStruct) && value.is(TypeKind::Struct)))
    return value;
  std::optional<Value> result;
  if (value.type->isNumber() && type->isNumber())
    result = coerceNumber(value, type, location);
  else if (type->isPointer())
    result = coercePointer(value, type, location);
  else if (value.type->isAggregate())
    result = coerceParts(value, type, location);
  if (!result)
    fail(location, "expected '", type->name, "', found '", value.type->name, "'");
  return *result;
}

const Type *Evaluator::commonType(const Value &left, const Value &right, Location location) const {
  const auto yields = [](const Value &value, const Type *to) {
    const Type *from = value.type;
    return widens(from, to) || (from->is(TypeKind::ComptimeInt) && to->isNumber()) ||
           (from->is(TypeKind::ComptimeFloat) && to->isFloat()) ||
           (from->isPointer() && to->isPointer() && (to->isConst || !from->isConst) &&
            (from->kind == to->kind || to->is(TypeKind::ManyPointer))) ||
           (from->is(TypeKind::Struct) && !from->definition && to->is(TypeKind::Struct));
  };
  const auto fits = [](const Value &value, const Type *to) {
    return value.is(TypeKind::Int) && to->is(TypeKind::Int) && value.isKnown() &&
           to->holds(value.number);
  };
  if (left.type == right.type || yields(right, left.type))
    return left.type;
  if (yields(left, right.type))
    return right.type;
  if (fits(right, left.type) || fits(left, right.type)) {
    doubt(location, "'", left.type->name, "' and '", right.type->name, "' differ; use @as");
    return fits(right, left.type) ? left.type : right.type;
  }
  fail(location, "'", left.type->name, "' and '", right.type->name, "' do not mix; use @as");
}

Value Evaluator::widenHalf(const Value &value, Location location) {
  if (!value.type->isHalf())
    return value;
  return emitValue(Opcode::HalfToFloat, types.f32, types.f32, slotOf(value, location), noSlot,
                   static_cast<int>(value.type->format), location);
}

Value Evaluator::narrowFloat(const Value &single, const Type *type, Location location) {
  if (!type->isHalf())
    return single;
  return emitValue(Opcode::FloatToHalf, type, type, single.slot, noSlot,
                   static_cast<int>(type->format), location);
}

Value Evaluator::convert(const Value &value, const Type *type, Location location) {
  const Type *from = value.type;
  const auto isScalar = [](const Type *t) {
    return t->isNumber() || t->is(TypeKind::Bool) || t->is(TypeKind::Enum);
  };
  if (from == type || !isScalar(from) || !isScalar(type))
    return coerce(value, type, location);
  if (type->is(TypeKind::Bool))
    return binary(Operator::NotEqual, value, Value::of(from), location);
  if (value.isKnown()) {
    if (type->isFloat())
      return Value::ofFloat(type, value.real());
    return wrapped(type, from->isFloat() ? floatToInteger(value.real()) : value.number);
  }
  if (type->isComptimeOnly)
    fail(location, "a run-time value cannot become a '", type->name, "'");
  const Value wide = widenHalf(value, location);
  if (type->isFloat())
    return narrowFloat(from->isFloat() ? wide
                                       : emitValue(Opcode::IntegerToFloat, types.f32, from,
                                                   value.slot, noSlot, 0, location),
                       type, location);
  return emitValue(from->isFloat() ? Opcode::FloatToInteger : Opcode::Wrap, type, type, wide.slot,
                   noSlot, 0, location);
}

Value Evaluator::bitcast(const Value &value, const Type *type, Location location) {
  if (value.is(TypeKind::ComptimeInt) && type->bits != 0)
    return wrapped(type, value.number);
  if (type->bits == 0 || value.type->bits != type->bits)
    fail(location, "@bitcast needs two scalar types of one width, not '", value.type->name,
         "' and '", type->name, "'");
  if (value.isKnown())
    return wrapped(type, builder.bitsOf(value));
  return emitValue(Opcode::Wrap, type, type, value.slot, noSlot, 0, location);
}

Value Evaluator::castPointer(const Value &pointer, const Type *type, Location location) {
  if (!pointer.type->isPointer() || !type->isPointer())
    fail(location, "@ptrcast needs two pointer types, not '", pointer.type->name, "' and '",
         type->name, "'");
  const auto *reference = pointer.find<Reference>();
  if (!reference)
    return pointer.payload ? Value::of(type, builder.bitsOf(pointer)) : retyped(pointer, type);
  // Stay symbolic where the target really has the new type, so that compile-time code can use it.
  Reference target = *reference;
  const Type *element = pointer.type->element;
  for (; element != type->element && element->is(TypeKind::Array); element = element->element)
    target.path.push_back(0);
  return element == type->element ? Value::with(type, std::move(target))
                                  : Value::of(type, builder.bitsOf(pointer));
}

} // namespace tessera::sim
