// A call runs at compile time, is inlined, or goes to an instance that is compiled once.
#include "runtime/sim/csl/Evaluator.h"

#include <algorithm>

namespace tessera::sim {

void Evaluator::bindParameters(const Node &function, std::vector<Value> &arguments,
                               Location location) {
  if (arguments.size() != function.list.size())
    fail(location, "'", function.name, "' takes ", function.list.size(), " arguments, not ",
         arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Node &formal = *function.list[i];
    if (formal.type)
      arguments[i] = coerce(arguments[i], evaluateType(formal.type), location);
    if (formal.isComptime && !arguments[i].isKnown())
      fail(location, "argument '", formal.name, "' must be known at compile time");
    bindings.push_back({formal.name, Place::temporary(arguments[i])});
  }
}

Value Evaluator::evaluateBody(const Node &function, const Type *result) {
  if (!function.value)
    fail(function.location, "'", function.name, "' has no body");
  openTarget(Target::Kind::Function, {}, result);
  const Value end = evaluate(function.value);
  // A run-time `@assert(false)` may be what keeps control from getting here.
  const bool fallsOff = !end.is(TypeKind::NoReturn) && result != types.voidType;
  if (fallsOff && (!code() || targets.back().merge.empty()))
    fail(function.location, "'", function.name, "' ends without returning a value");
  if (fallsOff)
    callIntrinsic(Intrinsic::Assert, {makeBool(false)}, function.location);
  return closeTarget(fallsOff ? Value::of(types.noReturn) : end, function.location);
}

Value Evaluator::emitCall(Instruction instruction, const std::vector<Value> &arguments,
                          const Type *result, Location location) {
  // The callee's registers start with its arguments, and it leaves its result in their place.
  int slots = 0;
  for (const Value &argument : arguments)
    slots += argument.type->slots;
  const int first = code()->allocate(std::max(slots, result->slots));
  int slot = first;
  for (const Value &argument : arguments)
    moveInto(std::exchange(slot, slot + argument.type->slots), argument, location);
  instruction.to = static_cast<uint16_t>(first);
  emit(instruction, location);
  return inSlots(result, first, location);
}

Value Evaluator::call(const Value &callee, std::vector<Value> arguments, Location location) {
  const Type *signature = callee.is(TypeKind::Pointer) ? callee.type->element : callee.type;
  if (!signature->is(TypeKind::Function))
    fail(location, "a '", callee.type->name, "' cannot be called");
  if (jump)
    fail(location, "a jump from the middle of an expression is not supported");
  const auto *closure = callee.find<Closure>();
  if (signature->isTask || (closure && closure->function->isTask))
    fail(location, "a task cannot be called; activate it instead");
  if (!closure) {
    if (arguments.size() != signature->fields.size())
      fail(location, "'", signature->name, "' takes ", signature->fields.size(), " arguments");
    for (size_t i = 0; i < arguments.size(); ++i)
      arguments[i] = coerce(arguments[i], signature->fields[i].type, location);
    return emitCall(
        {.opcode = Opcode::CallIndirect, .a = static_cast<uint16_t>(slotOf(callee, location))},
        arguments, signature->element, location);
  }

  const Node &function = *closure->function;
  const Scope scope(*this, closure->module, &function, code(), location);
  bindParameters(function, arguments, location);
  const Type *result = evaluateType(function.type);
  const bool isKnown = std::ranges::all_of(arguments, &Value::isKnown);
  if (isKnown && (result->isComptimeOnly || result->is(TypeKind::Array)))
    context.code = context.enclosingCode = nullptr;
  const bool isMixed = std::ranges::any_of(arguments, [](const Value &argument) {
    return argument.type->isComptimeOnly && !argument.isKnown();
  });
  if (!code() || function.isInline || result->isComptimeOnly || isMixed)
    return evaluateBody(function, result);

  Instance instance{*closure, arguments};
  std::vector<Value> passed;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (function.list[i]->isComptime || arguments[i].type->isComptimeOnly ||
        arguments[i].is(TypeKind::Void))
      continue;
    passed.push_back(arguments[i]);
    instance.arguments[i] = Value::inSlot(arguments[i].type, 0);
  }
  return emitCall({.opcode = Opcode::Call, .immediate = builder.request(instance)}, passed, result,
                  location);
}

Entry Evaluator::makeEntry(const Value &function, Location location) {
  if (!function.is(TypeKind::Function) || function.type->isGeneric)
    fail(location, "expected a function or a task, found '", function.type->name, "'");
  Entry entry;
  Instance instance{function.get<Closure>(), {}};
  for (const Field &parameter : function.type->fields) {
    if (parameter.type->bits == 0 || parameter.type->bits > 32)
      fail(location, "a task or an exported function cannot take a '", parameter.type->name, "'");
    entry.parameters.push_back(
        {static_cast<uint8_t>(parameter.type->bits), parameter.type->isSigned});
    instance.arguments.push_back(Value::inSlot(parameter.type, 0));
  }
  entry.function = builder.request(instance);
  return entry;
}

void Evaluator::compileRequestedFunctions() {
  for (size_t i = 0; i < builder.instances.size(); ++i) {
    const Closure closure = builder.instances[i].closure;
    const Node &function = *closure.function;
    Emitter emitter(builder.program.functions[i], session.architecture.costs);
    const Scope scope(*this, closure.module, &function, &emitter, {});
    std::vector<Value> arguments = builder.instances[i].arguments;
    for (Value &argument : arguments)
      if (!argument.isKnown())
        argument =
            inSlots(argument.type, emitter.allocate(argument.type->slots), function.location);
    bindParameters(function, arguments, function.location);
    const Type *type = evaluateType(function.type);
    const Value result = evaluateBody(function, type);
    const int slot = emitter.allocate(type->slots);
    if (!result.is(TypeKind::NoReturn))
      moveInto(slot, result, function.location);
    emit({.opcode = Opcode::Return, .a = static_cast<uint16_t>(slot), .immediate = type->slots},
         function.location);
  }
}

} // namespace tessera::sim
