// Makes and changes descriptors: DSDs, tensor accesses, FIFOs and the names of registers.
#include "runtime/sim/csl/Builtins.h"

#include <algorithm>

namespace tessera::sim {
namespace {

//===--- Tensor accesses ---===//

/// `constant` plus the sum of each factor times its induction variable.
struct Affine {
  Value constant;
  std::array<Integer, 4> factors = {};
};

class TensorAccess {
public:
  TensorAccess(Evaluator &evaluator, const Node &node)
      : evaluator(evaluator), types(evaluator.types), node(node) {}

  Value evaluate() {
    const size_t rank = node.names.size();
    if (rank < 1 || rank > 4 || node.list.size() != rank || node.value->kind != NodeKind::Index)
      evaluator.fail(node.location, "a tensor access has one to four variables, a length for each, "
                                    "and an array element: |i|{n} -> a[i]");
    Place array = evaluator.place(node.value->subject);
    if (array.type->is(TypeKind::Pointer))
      array = evaluator.dereference(evaluator.load(array, node.location), node.location);
    const bool isArray = array.type->is(TypeKind::Array);
    if (!isArray && !array.type->is(TypeKind::ManyPointer))
      evaluator.fail(node.location, "'", array.type->name, "' cannot be indexed");
    const std::vector<int> lengths = isArray ? array.type->dimensions : std::vector{0};
    if (node.value->list.size() != lengths.size())
      evaluator.fail(node.location, "'", array.type->name, "' takes ", lengths.size(), " indices");

    Affine flat = {number(0)};
    for (size_t d = 0; d < lengths.size(); ++d)
      flat = add(scale(flat, lengths[d]), analyze(node.value->list[d]));

    Parts extents, strides;
    for (const Node *length : node.list) {
      extents.push_back(evaluator.evaluate(length));
      if (!extents.back().type->isInteger() || (rank > 1 && !extents.back().isKnown()))
        evaluator.fail(length->location, "a length must be an integer known at compile time");
    }
    // A stride is the step from the last element of the dimensions inside it.
    Integer covered = 0;
    for (size_t d = rank; d-- > 0;) {
      strides.push_back(number(flat.factors[d] - covered));
      covered += flat.factors[d] * (extents[d].number - 1);
    }
    return evaluator.makeStruct(
        {"base_address", "offset", "stride", "extent"},
        {isArray ? evaluator.addressOf(array, node.location) : evaluator.load(array, node.location),
         flat.constant, evaluator.makeStruct({}, strides), evaluator.makeStruct({}, extents)});
  }

private:
  Value number(Integer value) const { return Value::of(types.comptimeInt, value); }

  bool varies(const Node *part) const {
    if (!part)
      return false;
    if (part->kind == NodeKind::Identifier)
      return std::ranges::count(node.names, part->name) != 0;
    return varies(part->subject) || varies(part->value) || varies(part->other) ||
           std::ranges::any_of(part->list, [&](const Node *child) { return varies(child); });
  }

  Affine add(Affine left, const Affine &right) const {
    left.constant = evaluator.binary(Operator::Add, left.constant, right.constant, node.location);
    for (size_t d = 0; d < left.factors.size(); ++d)
      left.factors[d] += right.factors[d];
    return left;
  }

  Affine scale(Affine term, Integer factor) const {
    term.constant =
        evaluator.binary(Operator::Multiply, term.constant, number(factor), node.location);
    for (Integer &each : term.factors)
      each =
          evaluator.binary(Operator::Multiply, number(each), number(factor), node.location).number;
    return term;
  }

  Affine analyze(const Node *part) const {
    if (!varies(part)) {
      const Value value = evaluator.evaluate(part);
      if (!value.type->isInteger())
        evaluator.fail(part->location, "an index must be an integer, not '", value.type->name, "'");
      return {value.isKnown() ? number(value.number)
                              : evaluator.convert(value, types.i16, part->location)};
    }
    if (part->kind == NodeKind::Identifier) {
      Affine variable = {number(0)};
      variable.factors[std::ranges::find(node.names, part->name) - node.names.begin()] = 1;
      return variable;
    }
    if (part->kind == NodeKind::Negate)
      return scale(analyze(part->subject), -1);
    if (part->kind == NodeKind::Builtin && part->name == "as" && part->list.size() == 2)
      return analyze(part->list[1]);
    if (part->op == Operator::Add || part->op == Operator::Subtract)
      return add(analyze(part->subject),
                 scale(analyze(part->value), part->op == Operator::Add ? 1 : -1));
    if (part->op == Operator::Multiply && varies(part->subject) != varies(part->value)) {
      const bool leftVaries = varies(part->subject);
      const Affine factor = analyze(leftVaries ? part->value : part->subject);
      if (factor.constant.isKnown())
        return scale(analyze(leftVaries ? part->subject : part->value), factor.constant.number);
    }
    evaluator.fail(part->location, "a subscript must be affine in the induction variables, with "
                                   "factors known at compile time");
  }

  Evaluator &evaluator;
  Types &types;
  const Node &node;
};

//===--- DSDs ---===//

DsdField dimension(DsdField first, int d) {
  return static_cast<DsdField>(static_cast<int>(first) + d);
}

/// Sets known fields at once, and emits instructions for the others when it finishes.
class DsdEditor {
public:
  DsdEditor(const BuiltinCall &call, const Value &original) : call(call), original(original) {
    if (!original.is(TypeKind::Dsd))
      call.fail("expected a DSD, found '", original.type->name, "'");
    dsd = original.isKnown() ? original.get<Dsd>() : Dsd{.kind = original.type->dsd};
  }

  void set(DsdField field, const Value &value) {
    const bool followsBase = field == DsdField::Offset && !pending.empty();
    if (value.isKnown() && !setDsdField(dsd, field, bits(value)))
      call.fail(describeDsdRange(dsd, field, bits(value)));
    if (!value.isKnown() || !original.isKnown() || followsBase)
      pending.emplace_back(field, value);
    if (value.isKnown() && followsBase)
      setDsdField(dsd, field, -bits(value));
  }

  void setBase(const Value &pointer) {
    if (!pointer.type->isPointer())
      call.fail("a base address must be a pointer, not '", pointer.type->name, "'");
    set(DsdField::Base, pointer);
  }

  void moveBy(const Value &elements, int elementSize) {
    Evaluator &evaluator = call.evaluator;
    if (elements.isKnown()) {
      if (const int count = call.integer(elements, "the offset", INT16_MIN, INT16_MAX); count != 0)
        set(DsdField::Offset, Value::of(call.types.i32, count * elementSize));
      return;
    }
    const Value count = evaluator.convert(call.integerOperand(elements, call.types.i16),
                                          call.types.i32, call.location);
    set(DsdField::Offset, evaluator.emitValue(Opcode::Index, call.types.i32, call.types.i32, noSlot,
                                              count.slot, elementSize, call.location));
  }

  Value finish() const {
    const Value start = original.isKnown() ? Value::with(original.type, dsd) : original;
    if (pending.empty())
      return start;
    Evaluator &evaluator = call.evaluator;
    const int slot = evaluator.requireCode(call.location, "this DSD").allocate(Dsd::slots);
    evaluator.moveInto(slot, start, call.location);
    for (const auto &[field, value] : pending)
      evaluator.emit({.opcode = Opcode::SetDsdField,
                      .to = static_cast<uint16_t>(slot),
                      .a = static_cast<uint16_t>(evaluator.slotOf(value, call.location)),
                      .immediate = static_cast<int>(field)},
                     call.location);
    return Value::inSlot(original.type, slot);
  }

  Dsd dsd;

private:
  int64_t bits(const Value &value) const {
    return static_cast<int64_t>(call.builder.bitsOf(value));
  }

  const BuiltinCall &call;
  Value original;
  std::vector<std::pair<DsdField, Value>> pending;
};

/// A tuple or an array gives its parts; anything else is one.
Parts listOf(const Value &value) {
  if (!value.type->isAggregate())
    return {value};
  Parts parts;
  for (int i = 0; i < value.type->count; ++i)
    parts.push_back(value.part(i));
  return parts;
}

int pointeeSize(const Type *pointer) {
  const Type *element = pointer->element;
  while (element->is(TypeKind::Array))
    element = element->element;
  return element->size;
}

void readMemoryDsd(const BuiltinCall &call, const Value &value, DsdEditor &editor) {
  const Settings outer(call, value,
                       {"base_address", "offset", "stride", "extent", "tensor_access",
                        "wavelet_index_offset", "wraparound"});
  const Value *access = outer.find("tensor_access");
  if (access && (outer.find("base_address") || outer.find("offset") || outer.find("stride") ||
                 outer.find("extent")))
    call.fail("'.tensor_access' replaces the base address, offset, stride and extent");
  const Settings shape =
      access ? Settings(call, *access, {"base_address", "offset", "stride", "extent"}) : outer;
  Dsd &dsd = editor.dsd;
  dsd.flags = outer.flag("wavelet_index_offset") ? Dsd::usesIndex : 0;
  const Value &base = shape.require("base_address");
  editor.setBase(base);
  if (const Value *offset = shape.find("offset"))
    editor.moveBy(*offset, pointeeSize(base.type));

  const Parts extents = listOf(shape.require("extent"));
  const Parts strides = shape.find("stride") ? listOf(shape.require("stride"))
                                             : Parts(extents.size(), Value::of(call.types.i16, 1));
  const size_t maxRank = dsd.kind == DsdKind::Memory4 ? 4 : 1;
  if (extents.empty() || extents.size() > maxRank || strides.size() != extents.size())
    call.fail("this DSD has ", maxRank == 1 ? "one dimension" : "one to four dimensions",
              ", each with an extent and a stride");
  dsd.rank = static_cast<uint8_t>(extents.size());
  const Type *strideType = call.types.integer(maxRank == 1 ? 8 : 16, true);
  for (int d = 0; d < dsd.rank; ++d) {
    editor.set(dimension(DsdField::Extent, d),
               call.integerOperand(extents[dsd.rank - 1 - d], call.types.u16));
    editor.set(dimension(DsdField::Stride, d), call.integerOperand(strides[d], strideType));
  }
  if (dsd.kind != DsdKind::Circular)
    return;
  const Value *wraparound = outer.find("wraparound");
  const Value whole = Value::of(call.types.u16, base.type->element->count);
  dsd.extent[1] = static_cast<uint16_t>(
      call.integer(wraparound ? *wraparound : whole, "the wraparound", 1, endlessExtent));
}

/// The machine makes a buffer only for a queue that some DSD names.
void noteQueue(const BuiltinCall &call, bool isInput, const Value *queue, const Value *color) {
  auto &queues = isInput ? call.program.inputQueues : call.program.outputQueues;
  if (queue && queue->isKnown()) {
    const int number = static_cast<int>(queue->number);
    queues[number].isUsed = true;
    if (!queues[number].isInitialized)
      call.claim(isInput ? Claim::Kind::InputQueue : Claim::Kind::OutputQueue, number);
    if (call.session.options.legacy && isInput && color && color->isKnown())
      call.builder.impliedInputColors[number] = static_cast<int>(color->number);
  } else if (!isInput) {
    for (int number = 0; number < (queue ? call.session.architecture.outputQueueCount : 1);
         ++number)
      queues[number].isUsed = true;
  }
  // In SDK 1.x on WSE-2, each DSD gives the queue its own color for as long as it is in use.
  if (isInput && color && (!queue || (call.session.options.legacy && !call.isWse3())))
    call.program.queuelessColors |= color->isKnown() ? 1U << static_cast<int>(color->number) : ~0U;
}

void readFabricDsd(const BuiltinCall &call, const Value &value, DsdEditor &editor) {
  Dsd &dsd = editor.dsd;
  const bool isInput = dsd.kind == DsdKind::FabricIn;
  const Settings settings =
      isInput
          ? Settings(call, value,
                     {"extent", "input_queue", "fabric_color", "simd_mode", "control_transform",
                      "priority"})
          : Settings(call, value,
                     {"extent", "output_queue", "fabric_color", "simd_mode", "control_transform",
                      "priority", "control", "advance_switch", "wavelet_index_offset", "zero"});
  const int zeroes = settings.choice("zero", {"first_source", "second_source"});
  const int simd =
      settings.choice("simd_mode", {"simd_off", "simd_max", "simd_32", "simd_64", "simd_32_or_64"});
  for (const auto &[isSet, flag] : {std::pair(settings.flag("control"), Dsd::isControl),
                                    {settings.flag("advance_switch"), Dsd::advancesSwitch},
                                    {settings.flag("wavelet_index_offset"), Dsd::usesIndex},
                                    {settings.flag("control_transform"), Dsd::transformsControl},
                                    {zeroes == 0, Dsd::zeroesFirst},
                                    {zeroes == 1, Dsd::zeroesSecond},
                                    {simd > 0, Dsd::isPacked},
                                    {settings.priority() == Priority::Low, Dsd::isLowPriority}})
    dsd.flags |= isSet ? flag : 0;
  editor.set(DsdField::Extent, call.integerOperand(settings.require("extent"), call.types.u16));

  const Value *queue = settings.find(isInput ? "input_queue" : "output_queue");
  const Value *color = settings.find("fabric_color");
  if (!color && (!queue || (!isInput && !call.isWse3())))
    call.fail(queue ? "on WSE-2, a fabout_dsd needs '.fabric_color'" : "this DSD names no queue");
  if (color && queue && (isInput || call.isWse3()) && !call.session.options.legacy)
    call.warn("'.fabric_color' is deprecated here; the queue decides the color");
  dsd.base = dsd.anchor = Dsd::unnamed;
  const Type *queueType = isInput ? call.types.inputQueue : call.types.outputQueue;
  if (queue)
    editor.set(DsdField::Queue, call.evaluator.coerce(*queue, queueType, call.location));
  if (color)
    editor.set(DsdField::Color, call.evaluator.coerce(*color, call.types.color, call.location));
  noteQueue(call, isInput, queue, color);
}

Value getDsd(BuiltinCall &call) {
  const Type *type = call.type(0);
  if (!type->is(TypeKind::Dsd))
    call.fail("expected a DSD type, found '", type->name, "'");
  DsdEditor editor(call, call.evaluator.zero(type, call.location));
  (editor.dsd.isFabric() ? readFabricDsd : readMemoryDsd)(call, call.value(1), editor);
  return editor.finish();
}

DsdEditor edit(const BuiltinCall &call, std::initializer_list<DsdKind> kinds) {
  const Value original = call.value(0);
  if (std::ranges::count(kinds, original.type->dsd) == 0)
    call.fail("this does not apply to a '", original.type->name, "'");
  return {call, original};
}

Value incrementOffset(BuiltinCall &call) {
  DsdEditor editor = edit(call, {DsdKind::Memory1, DsdKind::Memory4});
  const Type *element = call.type(2);
  if (element->bits != 16 && element->bits != 32)
    call.fail("elements are 16 or 32 bits wide, and '", element->name, "' is not");
  editor.moveBy(call.value(1, call.types.i16), element->size);
  return editor.finish();
}

Value setBaseAddress(BuiltinCall &call) {
  DsdEditor editor = edit(call, {DsdKind::Memory1, DsdKind::Memory4});
  const Place base = call.evaluator.place(call.node.list[1]);
  if (base.type->is(TypeKind::Pointer) && !base.type->element->is(TypeKind::Array))
    call.fail("expected an array, a pointer to one or a '[*]T', found '", base.type->name,
              "'; use @ptrcast");
  editor.setBase(base.type->is(TypeKind::Array) ? call.evaluator.addressOf(base, call.location)
                                                : call.evaluator.load(base, call.location));
  return editor.finish();
}

Value setLength(BuiltinCall &call) {
  DsdEditor editor = edit(call, {DsdKind::Memory1, DsdKind::FabricIn, DsdKind::FabricOut});
  editor.set(DsdField::Extent, call.integerOperand(call.value(1, call.types.u16), call.types.u16));
  return editor.finish();
}

Value setStride(BuiltinCall &call) {
  DsdEditor editor = edit(call, {DsdKind::Memory1});
  const Type *i8 = call.types.integer(8, true);
  editor.set(DsdField::Stride, call.integerOperand(call.value(1, i8), i8));
  return editor.finish();
}

//===--- FIFOs and registers ---===//

Value allocateFifo(BuiltinCall &call) {
  Evaluator &evaluator = call.evaluator;
  Place buffer = evaluator.place(call.node.list[0]);
  if (buffer.type->is(TypeKind::Pointer))
    buffer = evaluator.dereference(evaluator.load(buffer, call.location), call.location);
  if (call.evaluator.code() || buffer.kind != Place::Kind::Cell ||
      !buffer.reference.cell->isMutableGlobal || !buffer.type->is(TypeKind::Array) ||
      buffer.type->size == 0)
    call.fail("a FIFO is made at global scope, from a global 'var' array");
  FifoConfig fifo = {.address = call.builder.addressOf(buffer.reference),
                     .size = buffer.type->size};
  const Settings settings(call, call.size() > 1 ? call.known(1) : call.evaluator.makeStruct({}, {}),
                          {"activate_push", "activate_pop", "empty_action", "full_action", "dest",
                           "src", "xdsr", "priority", "simd_mode"});
  const auto task = [&](std::string_view name) {
    const Value *target = settings.find(name);
    return target ? static_cast<int>(activationId(call, *target).number) : -1;
  };
  const auto action = [&](std::string_view name) {
    const int choice = settings.choice(name, {"test_or_suspend", "terminate", "suspend", "fault"});
    if (!call.isWse3() && (choice > 1 || (choice > 0 && name == "full_action")))
      call.fail("this '.", name, "' exists only on WSE-3");
    return static_cast<FifoConfig::Action>(std::max(choice, 0));
  };
  fifo.activateOnPush = task("activate_push");
  fifo.activateOnPop = task("activate_pop");
  fifo.onEmpty = action("empty_action");
  fifo.onFull = action("full_action");
  call.program.fifos.push_back(fifo);
  return Value::of(call.types.fifo, call.program.fifos.size() - 1);
}

Value setFifoLength(BuiltinCall &call) {
  Evaluator &evaluator = call.evaluator;
  evaluator.callIntrinsic(Intrinsic::SetFifoLength,
                          {evaluator.evaluateAs(call.node.list[0], call.types.fifo),
                           evaluator.makeBool(call.node.name == "set_fifo_write_length"),
                           call.integerOperand(call.value(1, call.types.u16), call.types.u16)},
                          call.location);
  return evaluator.makeVoid();
}

Value getDsr(BuiltinCall &call) {
  const Types &types = call.types;
  const Type *type = call.type(0);
  const std::array files = {types.dsrDest, types.dsrSource0, types.dsrSource1, types.dsrFifoDest,
                            types.dsrFifoSource};
  if (std::ranges::count(files, type) == 0)
    call.fail("expected a DSR type, found '", type->name, "'");
  const int number = call.integer(call.known(1), "DSR", 0, dsrsPerFile - 1);
  if (type == types.dsrDest || type == types.dsrSource1)
    call.claim(Claim::Kind::Dsr, number);
  const int id = static_cast<int>(std::ranges::find(files, type) - files.begin()) * dsrsPerFile;
  std::vector<int> &used = call.program.dsrs;
  if (std::ranges::count(used, id + number) == 0)
    used.push_back(id + number);
  return Value::of(type, number);
}

using Call = BuiltinCall &;

constexpr auto builtins = std::to_array<Builtin>({
    {"get_dsd", 2, 2, getDsd},
    {"increment_dsd_offset", 3, 3, incrementOffset},
    {"set_dsd_base_addr", 2, 2, setBaseAddress},
    {"set_dsd_length", 2, 2, setLength},
    {"set_dsd_stride", 2, 2, setStride},
    {"allocate_fifo", 1, 2, allocateFifo},
    {"set_fifo_read_length", 2, 2, setFifoLength},
    {"set_fifo_write_length", 2, 2, setFifoLength},
    {"get_dsr", 2, 2, getDsr},
    {"get_xdsr", 1, 1,
     [](Call call) {
       return Value::of(call.types.xdsr, call.integer(call.known(0), "XDSR", 0, 7));
     }},
    {"get_sr", 1, 1,
     [](Call call) {
       return Value::of(call.types.strideRegister,
                        call.integer(call.known(0), "stride register", 0, 7));
     }},
});

} // namespace

std::span<const Builtin> dsdBuiltins() { return builtins; }

Value evaluateTensorAccess(Evaluator &evaluator, const Node &node) {
  return TensorAccess(evaluator, node).evaluate();
}

} // namespace tessera::sim
