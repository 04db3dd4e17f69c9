// Blocks, declarations and control flow. A jump whose every condition is known is simply made,
// by unwinding to its target; any other is emitted.
#include "runtime/sim/csl/Evaluator.h"

#include <algorithm>

namespace tessera::sim {

//===--- Jumps and merges ---===//

void Evaluator::addPath(Merge &merge, const Value &value, Location location) {
  if (!value.is(TypeKind::NoReturn))
    merge.emplace_back(emit({.opcode = Opcode::Jump}, location), value);
}

void Evaluator::addBranch(Merge &merge, const Node *node, const Type *hint, Location location) {
  const int firstFree = code()->nextSlot;
  ++context.depth;
  addPath(merge, node ? evaluate(node, hint) : makeVoid(), location);
  --context.depth;
  code()->nextSlot = firstFree;
}

Value Evaluator::finishMerge(const Merge &merge, const Type *hint, Location location) {
  if (merge.empty())
    return Value::of(types.noReturn);
  const bool isVoid =
      std::ranges::any_of(merge, [](const auto &path) { return path.second.is(TypeKind::Void); });
  if (isVoid || merge.size() == 1) {
    for (const auto &[from, value] : merge)
      code()->land(from);
    keep(merge[0].second);
    return isVoid ? makeVoid() : merge[0].second;
  }

  Value typical = merge[0].second;
  for (const auto &[from, value] : merge) {
    keep(value);
    if (commonType(typical, value, location) != typical.type)
      typical = value;
  }
  const Type *type = typical.type;
  if (hint && (type->isComptimeOnly || hint->isPointer()) && hint->isNumber() == type->isNumber())
    type = hint;
  if (type->isComptimeOnly && type->isNumber()) {
    doubt(location, "a '", type->name, "' cannot depend on a run-time condition; use @as");
    const bool isSmall = std::ranges::all_of(
        merge, [&](const auto &path) { return types.i16->holds(path.second.number); });
    type = type->isFloat() ? types.f32 : types.integer(isSmall ? 16 : 32, true);
  }
  const int slot = code()->allocate(type->slots);
  Value result = inSlots(type, slot, location);
  std::vector<int> exits;
  for (const auto &[from, value] : merge) {
    code()->land(from);
    moveInto(slot, coerce(value, type, location), location);
    exits.push_back(emit({.opcode = Opcode::Jump}, location));
  }
  for (const int exit : exits)
    code()->land(exit);
  return result;
}

void Evaluator::openTarget(Target::Kind kind, std::string_view label, const Type *hint) {
  targets.push_back({kind, label, hint, context.depth, {}});
}

Value Evaluator::leave(size_t target, const Value &value, Location location) {
  if (!code() || targets[target].depth == context.depth)
    jump.emplace(target, value);
  else
    addPath(targets[target].merge, value, location);
  return Value::of(types.noReturn);
}

Value Evaluator::closeTarget(Value value, Location location) {
  Target target = std::move(targets.back());
  targets.pop_back();
  if (jump && jump->first == targets.size()) {
    value = std::move(jump->second);
    jump.reset();
  } else if (jump && !target.merge.empty()) {
    // Other paths go on from here, so the jump past this target is no longer certain.
    addPath(targets[jump->first].merge, jump->second, location);
    jump.reset();
  }
  if (target.merge.empty()) {
    keep(value);
    return value;
  }
  addPath(target.merge, value, location);
  return finishMerge(target.merge, target.hint, location);
}

Value Evaluator::evaluateJump(const Node &node) {
  const auto matches = [&](const Target &target) {
    if (node.kind == NodeKind::Return)
      return target.kind == Target::Kind::Function;
    if (!node.name.empty() && target.label != node.name)
      return false;
    if (node.kind == NodeKind::Continue)
      return target.kind == Target::Kind::Iteration;
    return target.kind == Target::Kind::Loop ||
           (target.kind == Target::Kind::Block && !node.name.empty());
  };
  size_t end = targets.size();
  while (end > context.firstTarget && !matches(targets[end - 1]))
    --end;
  if (end == context.firstTarget)
    fail(node.location, "there is no enclosing ",
         node.kind == NodeKind::Return ? "function" : "loop or label", " to leave");
  const Type *hint = targets[end - 1].hint;
  Value value = node.value ? evaluate(node.value, hint) : makeVoid();
  if (value.is(TypeKind::NoReturn))
    return value;
  return leave(end - 1, node.kind == NodeKind::Return ? coerce(value, hint, node.location) : value,
               node.location);
}

//===--- Blocks and variables ---===//

Value Evaluator::evaluateBlock(const Node &node, const Type *hint) {
  if (!node.name.empty())
    openTarget(Target::Kind::Block, node.name, hint);
  const size_t outerBindings = bindings.size();
  const int outerSlots = code() ? code()->nextSlot : 0;
  Value result = makeVoid();
  for (const Node *statement : node.list) {
    const size_t declared = bindings.size();
    const int firstFree = code() ? code()->nextSlot : 0;
    if (evaluate(statement).is(TypeKind::NoReturn)) {
      result = Value::of(types.noReturn);
      break;
    }
    if (jump)
      fail(statement->location, "a jump from the middle of an expression is not supported");
    if (code() && bindings.size() == declared)
      code()->nextSlot = firstFree;
  }
  bindings.resize(outerBindings);
  if (code())
    code()->nextSlot = outerSlots;
  return node.name.empty() ? result : closeTarget(result, node.location);
}

Value Evaluator::evaluateComptime(const Node &node, const Type *hint) {
  Value value = evaluateAtCompileTime(node.value, hint);
  if (!jump)
    return value;
  const auto [target, carried] = *std::exchange(jump, std::nullopt);
  return leave(target, carried, node.location);
}

Value Evaluator::evaluateDeclaration(const Node &node) {
  const Location location = node.location;
  if (node.kind == NodeKind::Param)
    fail(location, "a 'param' must be declared at global scope");
  const int firstFree = code() ? code()->nextSlot : 0;
  const Type *type = node.type ? evaluateType(node.type) : nullptr;
  Value value;
  if (node.value)
    value = node.isComptime ? evaluateAtCompileTime(node.value, type) : evaluate(node.value, type);
  else
    value = zero(type, location);
  if (value.is(TypeKind::NoReturn))
    return value;
  if (type)
    value = coerce(value, type, location);
  type = value.type;

  const bool isVariable = node.kind == NodeKind::Var;
  const bool isAddressed =
      context.function && std::ranges::count(context.function->names, node.name) != 0;
  Place variable;
  if (isVariable ? !code() || node.isComptime
                 : value.isKnown() && (type->is(TypeKind::Array) || isAddressed)) {
    variable = Place::ofCell(makeCell(node, std::move(value)));
  } else if (isVariable && type->isComptimeOnly) {
    fail(location, "a run-time variable cannot have type '", type->name,
         "'; give it a type, or make it 'const' or 'comptime'");
  } else if (isVariable && (isAddressed || type->isAggregate() || type->is(TypeKind::Union))) {
    variable = allocateLocal(node.name, type, makeCell(node, value)->alignment, location);
    storeMemory(variable, value, location);
  } else if (isVariable || value.slot >= 0) {
    // The initializer's other registers are free again.
    code()->nextSlot = firstFree;
    const int slot = code()->allocate(type->slots);
    moveInto(slot, value, location);
    variable = Place::temporary(Value::inSlot(type, slot));
    variable.kind = isVariable ? Place::Kind::Register : Place::Kind::Temporary;
    variable.isConst = !isVariable;
  } else {
    variable = Place::temporary(own(value, location));
  }
  bindings.push_back({node.name, std::move(variable)});
  return makeVoid();
}

Value Evaluator::evaluateAssignment(const Node &node) {
  if (node.subject->kind == NodeKind::Identifier && node.subject->name == "_") {
    evaluate(node.value);
    return makeVoid();
  }
  const Place target = place(node.subject);
  if (node.op == Operator::None) {
    assign(target, node.value);
  } else {
    const Value operand = evaluate(node.value, target.type);
    if (!jump)
      store(target, binary(node.op, load(target, node.location), operand, node.location),
            node.location);
  }
  return jump ? Value::of(types.noReturn) : makeVoid();
}

//===--- Choices ---===//

Value Evaluator::evaluateIf(const Node &node, const Type *hint) {
  const Value condition = evaluateAs(node.subject, types.boolean);

  if (condition.isKnown()) {
    const Node *taken = condition.number != 0 ? node.value : node.other;
    return taken ? evaluate(taken, hint) : makeVoid();
  }
  Merge merge;
  const int skip = emit({.opcode = Opcode::JumpIfZero, .a = static_cast<uint16_t>(condition.slot)},
                        node.location);
  addBranch(merge, node.value, hint, node.location);
  code()->land(skip);
  addBranch(merge, node.other, hint, node.location);
  return finishMerge(merge, hint, node.location);
}

Value Evaluator::evaluateSwitch(const Node &node, const Type *hint) {
  const Value subject = evaluate(node.subject);
  const Type *type = subject.type;
  if (!type->isInteger() && !type->is(TypeKind::Enum) && type != types.direction)
    fail(node.location, "'switch' takes an integer or an enum, not '", type->name, "'");
  std::map<Integer, const Node *> cases;
  const Node *otherwise = nullptr;
  for (const Node *arm : node.list) {
    otherwise = arm->list.empty() ? arm : otherwise;
    for (const Node *label : arm->list)
      if (!cases.emplace(coerce(evaluateAtCompileTime(label), type, label->location).number, arm)
               .second)
        fail(label->location, "this case is already handled");
  }
  Integer possibilities = type->is(TypeKind::Enum) ? type->fields.size() : directionNames.size();
  if (type->isInteger())
    possibilities = Integer(1) << (type->bits != 0 ? type->bits : 64);
  if (!otherwise && cases.size() < possibilities)
    fail(node.location, "this 'switch' does not handle every value, and has no 'else'");
  if (node.list.empty())
    return makeVoid();
  otherwise = otherwise ? otherwise : node.list.back();
  if (subject.isKnown()) {
    const auto found = cases.find(subject.number);
    return evaluate((found == cases.end() ? otherwise : found->second)->value, hint);
  }

  std::multimap<const Node *, int> entries;
  const int firstFree = code()->nextSlot;
  for (const auto &[label, arm] : cases) {
    const Value differs =
        binary(Operator::NotEqual, subject, Value::of(type, label), node.location);
    entries.emplace(arm,
                    emit({.opcode = Opcode::JumpIfZero, .a = static_cast<uint16_t>(differs.slot)},
                         node.location));
    code()->nextSlot = firstFree;
  }
  entries.emplace(otherwise, emit({.opcode = Opcode::Jump}, node.location));
  Merge merge;
  for (const Node *arm : node.list) {
    for (auto [it, end] = entries.equal_range(arm); it != end; ++it)
      code()->land(it->second);
    addBranch(merge, arm->value, hint, arm->location);
  }
  return finishMerge(merge, hint, node.location);
}

//===--- Loops ---===//

void Evaluator::countIteration(int64_t count, Location location) const {
  constexpr int64_t limit = 1 << 22;
  if (count >= limit)
    fail(location, "this loop runs more than ", limit, " times at compile time");
}

bool Evaluator::evaluateIteration(const Node &loop, const std::vector<Value> &captures) {
  const size_t outerBindings = bindings.size();
  const int firstFree = code() ? code()->nextSlot : 0;
  for (size_t i = 0; i < loop.names.size(); ++i)
    bindings.push_back({loop.names[i], Place::temporary(captures[i])});
  openTarget(Target::Kind::Iteration, loop.name, nullptr);
  const bool leaves = evaluate(loop.value).is(TypeKind::NoReturn);
  const Value end = closeTarget(leaves ? Value::of(types.noReturn) : makeVoid(), loop.location);
  bindings.resize(outerBindings);
  if (code())
    code()->nextSlot = firstFree;
  return !end.is(TypeKind::NoReturn);
}

Value Evaluator::evaluateWhile(const Node &node) {
  openTarget(Target::Kind::Loop, node.name, nullptr);
  if (!code() || node.isInline) {
    for (int64_t count = 0;; ++count) {
      countIteration(count, node.location);
      if (coerce(evaluateAtCompileTime(node.subject), types.boolean, node.location).number == 0)
        return closeTarget(makeVoid(), node.location);
      if (!evaluateIteration(node, {}))
        return closeTarget(Value::of(types.noReturn), node.location);
      if (node.other)
        evaluate(node.other);
    }
  }
  const int top = code()->here();
  ++context.depth;
  const Value condition = evaluateAs(node.subject, types.boolean);
  int exit = -1;
  if (!condition.isKnown())
    exit = emit({.opcode = Opcode::JumpIfZero, .a = static_cast<uint16_t>(condition.slot)},
                node.location);
  const bool isEndless = condition.isKnown() && condition.number != 0;
  if ((isEndless || exit >= 0) && evaluateIteration(node, {})) {
    if (node.other)
      evaluate(node.other);
    code()->setCost(emit({.opcode = Opcode::Jump, .immediate = top}, node.location),
                    session.architecture.costs.branch);
  }
  --context.depth;
  if (exit >= 0)
    code()->land(exit);
  return closeTarget(isEndless ? Value::of(types.noReturn) : makeVoid(), node.location);
}

void Evaluator::unrollFor(const Node &node, const Value &sequence) {
  const bool isRange = sequence.is(TypeKind::Range);
  if (isRange && !sequence.isKnown())
    fail(node.location, "the range of an 'inline for' must be known at compile time");
  std::vector<Value> captures(2);
  for (int count = 0;; ++count) {
    countIteration(count, node.location);
    if (isRange) {
      const Integer stop = sequence.part(1).number, step = sequence.part(2).number;
      captures[0] = Value::of(sequence.type->element, sequence.part(0).number + (count * step));
      if (step > 0 ? captures[0].number >= stop : captures[0].number <= stop)
        return;
    } else if (count == sequence.type->count) {
      return;
    } else {
      captures[0] = sequence.part(count);
    }
    captures[1] = Value::of(types.u16->holds(count) ? types.u16 : types.u32, count);
    if (!evaluateIteration(node, captures))
      return;
  }
}

void Evaluator::emitFor(const Node &node, const Place &sequence) {
  const Location location = node.location;
  const auto freshCopy = [&](const Value &value) {
    const int slot = code()->allocate(1);
    moveInto(slot, value, location);
    return Value::inSlot(value.type, slot);
  };
  const Value one = Value::of(types.u16, 1);
  const Value index = freshCopy(Value::of(types.u16));
  if (!sequence.type->is(TypeKind::Range)) {
    const Place array = toMemory(sequence, location);
    return emitCountedLoop(
        index, Value::of(types.u16, array.type->count), one, false, location, [&] {
          evaluateIteration(node, {load(elementOf(array, index, location), location), index});
        });
  }
  const Value range = own(load(sequence, location), location);
  if (range.type->element->isComptimeOnly)
    fail(location, "a run-time loop needs a range of fixed-width integers");
  const Value counter = freshCopy(range.part(0));
  emitCountedLoop(counter, range.part(1), range.part(2), false, location, [&] {
    evaluateIteration(node, {counter, index});
    if (node.names.size() == 2)
      moveInto(index.slot, binary(Operator::Add, index, one, location), location);
  });
}

Value Evaluator::evaluateFor(const Node &node) {
  Place sequence = place(node.subject);
  if (sequence.type->is(TypeKind::Pointer))
    sequence = dereference(load(sequence, node.location), node.location);
  const bool unrolls = !code() || node.isInline;
  if (!sequence.type->is(TypeKind::Range) && !sequence.type->is(TypeKind::Array) &&
      !(unrolls && sequence.type->isTuple()))
    fail(node.subject->location, "'for' takes an array or a range, not '", sequence.type->name,
         "'");
  openTarget(Target::Kind::Loop, node.name, nullptr);
  if (unrolls)
    unrollFor(node, load(sequence, node.location));
  else
    emitFor(node, sequence);
  return closeTarget(jump ? Value::of(types.noReturn) : makeVoid(), node.location);
}

} // namespace tessera::sim
