// Moves values into registers, and emits the instructions that several constructs share.
#include "runtime/sim/csl/Evaluator.h"

namespace tessera::sim {

static uint16_t narrow(int slot) { return static_cast<uint16_t>(slot); }

Emitter &Evaluator::requireCode(Location location, std::string_view what) const {
  if (!code())
    fail(location, what, " exists only at run time, but this is evaluated at compile time");
  return *code();
}

int Evaluator::emit(const Instruction &instruction, Location location) {
  return requireCode(location, "this value").emit(instruction, blame(location));
}

Value Evaluator::emitValue(Opcode opcode, const Type *result, const Type *width, int a, int b,
                           int64_t immediate, Location location) {
  const int slot = requireCode(location, "this value").allocate(result->slots);
  emit({.opcode = opcode,
        .bits = static_cast<uint8_t>(width->bits),
        .isSigned = width->isSigned,
        .to = narrow(slot),
        .a = narrow(a),
        .b = narrow(b),
        .immediate = immediate},
       location);
  return Value::inSlot(result, slot);
}

int Evaluator::slotOf(const Value &value, Location location) {
  if (value.slot >= 0)
    return value.slot;
  const int slot = requireCode(location, "this value").allocate(std::max(value.type->slots, 1));
  moveInto(slot, value, location);
  return slot;
}

void Evaluator::moveInto(int slot, const Value &value, Location location) {
  const Type *type = value.type;
  if (type->isAggregate()) {
    for (int i = 0; i < type->count; slot += type->partType(i++)->slots)
      moveInto(slot, value.part(i), location);
  } else if (value.slot >= 0) {
    if (value.slot != slot)
      emit({.opcode = Opcode::Copy,
            .to = narrow(slot),
            .a = narrow(value.slot),
            .immediate = type->slots},
           location);
  } else if (const auto *dsd = value.find<Dsd>()) {
    std::vector<Dsd> &dsds = builder.program.dsds;
    dsds.push_back(*dsd);
    emit({.opcode = Opcode::ConstantDsd, .to = narrow(slot), .immediate = std::ssize(dsds) - 1},
         location);
  } else if (type->bits != 0 || type->is(TypeKind::ComptimeInt)) {
    emit({.opcode = Opcode::Constant,
          .to = narrow(slot),
          .immediate = static_cast<int64_t>(builder.bitsOf(value))},
         location);
  } else if (type != types.voidType) {
    fail(location, "a '", type->name, "' cannot be a run-time value");
  }
}

Value Evaluator::inSlots(const Type *type, int slot, Location location) {
  if (type == types.voidType)
    return makeVoid();
  if (type->is(TypeKind::Union))
    fail(location, "passing a union by value is not supported; pass a pointer to it");
  if (type->isComptimeOnly)
    fail(location, "a '", type->name, "' cannot depend on a run-time value");
  if (!type->isAggregate())
    return Value::inSlot(type, slot);
  Parts parts;
  for (int i = 0; i < type->count; slot += type->partType(i++)->slots)
    parts.push_back(inSlots(type->partType(i), slot, location));
  return Value::with(type, std::move(parts));
}

Value Evaluator::own(const Value &value, Location location) {
  if (value.isKnown())
    return value;
  if (value.slot >= 0) {
    const int slot = requireCode(location, "this value").allocate(value.type->slots);
    moveInto(slot, value, location);
    return Value::inSlot(value.type, slot);
  }
  Parts parts;
  for (const Value &part : value.get<Parts>())
    parts.push_back(own(part, location));
  Value result = Value::with(value.type, std::move(parts));
  result.number = value.number;
  return result;
}

void Evaluator::keep(const Value &value) {
  if (!code())
    return;
  if (value.slot >= 0)
    code()->nextSlot = std::max(code()->nextSlot, value.slot + value.type->slots);
  else if (const auto *parts = value.find<Parts>())
    for (const Value &part : *parts)
      keep(part);
}

Value Evaluator::callIntrinsic(Intrinsic intrinsic, const std::vector<Value> &arguments,
                               Location location) {
  const int first = requireCode(location, "this").allocate(static_cast<int>(arguments.size()));
  for (int i = 0; i < std::ssize(arguments); ++i) {
    if (arguments[i].type->slots > 1)
      fail(location, "expected a scalar, found '", arguments[i].type->name, "'");
    moveInto(first + i, arguments[i], location);
  }
  const Value result = emitValue(Opcode::Intrinsic, types.u32, types.u32, first, noSlot,
                                 static_cast<int>(intrinsic), location);
  const Costs &costs = session.architecture.costs;
  if (intrinsic >= Intrinsic::SetTimer)
    code()->setCost(code()->here() - 1,
                    intrinsic == Intrinsic::Timestamp ? costs.timestamp : costs.configure);
  return result;
}

void Evaluator::emitCountedLoop(const Value &counter, const Value &stop, const Value &step,
                                bool isFree, Location location, const std::function<void()> &body) {
  // The counter runs in 64 bits, so that a step past the end can't wrap around.
  const auto wide = [&](Opcode opcode, int a, int b) {
    const int slot = emitValue(opcode, types.i64, types.i64, a, b, 0, location).slot;
    code()->setCost(code()->here() - 1, 0);
    return slot;
  };
  const int stopSlot = slotOf(stop, location), stepSlot = slotOf(step, location);
  const int zeroSlot = slotOf(Value::of(types.i64), location);
  const int top = code()->here();
  int inRange = 0;
  if (step.isKnown())
    inRange = step.number > 0 ? wide(Opcode::Less, counter.slot, stopSlot)
                              : wide(Opcode::Less, stopSlot, counter.slot);
  else
    inRange =
        wide(Opcode::Less, zeroSlot,
             wide(Opcode::Multiply, wide(Opcode::Subtract, stopSlot, counter.slot), stepSlot));
  const int exit = emit({.opcode = Opcode::JumpIfZero, .a = narrow(inRange)}, location);
  ++context.depth;
  body();
  --context.depth;
  const int advance = emit({.opcode = Opcode::Add,
                            .to = narrow(counter.slot),
                            .a = narrow(counter.slot),
                            .b = narrow(stepSlot)},
                           location);
  if (isFree) {
    code()->setCost(exit, 0);
    code()->setCost(advance, 0);
  }
  emit({.opcode = Opcode::Jump, .immediate = top}, location);
  code()->land(exit);
}

} // namespace tessera::sim
