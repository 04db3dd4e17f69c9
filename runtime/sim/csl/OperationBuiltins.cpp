// The DSD operations, the loading of DSRs, and `@map`.
#include "runtime/sim/csl/Builtins.h"

#include <algorithm>

namespace tessera::sim {
namespace {

/// The position of a DSR type in `dsrFileNames`, or -1.
int dsrFile(const Type *type) {
  const auto *found = std::ranges::find(dsrFileNames, type->name);
  return found == dsrFileNames.end() ? -1 : static_cast<int>(found - dsrFileNames.begin());
}

bool isDescriptor(const BuiltinCall &call, const Value &value) {
  return value.is(TypeKind::Dsd) || value.type == call.types.fifo || dsrFile(value.type) >= 0;
}

Scalar scalarOf(const BuiltinCall &call, const Value &value) {
  return {value.slot, value.isKnown() ? static_cast<uint32_t>(call.builder.bitsOf(value)) : 0};
}

void checkQueue(const BuiltinCall &call, const Dsd &dsd) {
  if (!dsd.isFabric() || dsd.base == Dsd::unnamed)
    return;
  const bool isInput = dsd.kind == DsdKind::FabricIn;
  const Claim::Kind kind = isInput ? Claim::Kind::InputQueueUse : Claim::Kind::OutputQueueUse;
  const auto isSame = [&](const Claim &claim) {
    return claim.kind == kind && claim.number == dsd.base;
  };
  if (std::ranges::none_of(call.builder.claims, isSame))
    call.claim(kind, dsd.base);
}

Operand descriptorOperand(const BuiltinCall &call, const Value &value) {
  if (value.type == call.types.fifo)
    return {Operand::Kind::Fifo, scalarOf(call, value)};
  if (!value.is(TypeKind::Dsd))
    return {.kind = Operand::Kind::Dsr,
            .where = scalarOf(call, value),
            .dsrFile = static_cast<uint8_t>(dsrFile(value.type))};
  if (!value.isKnown())
    return {Operand::Kind::Dsd, {value.slot}};
  checkQueue(call, value.get<Dsd>());
  return {Operand::Kind::Dsd, {}, value.get<Dsd>()};
}

/// What a `mem4d_dsd` needs beside its DSR and its extended DSR.
int strideRegisters(const Value &dsd) {
  const Dsd *known = dsd.find<Dsd>();
  return known ? std::max(known->rank - (known->stride[0] == 1 ? 2 : 1), 0) : 3;
}

/// The cycles that it takes to get a DSD into its registers.
int setupCost(const BuiltinCall &call, const Value &value) {
  const Costs &costs = call.session.architecture.costs;
  if (!value.is(TypeKind::Dsd))
    return 0;
  const int extension = value.type->dsd == DsdKind::Memory4 ? 1 + strideRegisters(value) : 0;
  return (value.isKnown() ? costs.staticOperand : costs.dynamicOperand) +
         (extension * costs.staticOperand);
}

Value scalarArgument(const BuiltinCall &call, const Value &value, Element element) {
  const Types &types = call.types;
  if (element == Element::Float32 || element == Element::Float16)
    return call.evaluator.coerce(value, element == Element::Float32 ? types.f32 : types.half,
                                 call.location);
  const int bits = 8 * widthOf(element);
  if (value.is(TypeKind::ComptimeFloat) && bits == 32)
    return call.evaluator.coerce(value, types.f32, call.location);
  if (value.is(TypeKind::ComptimeInt))
    call.evaluator.coerce(value, call.types.integer(bits, value.number < 0), call.location);
  else if (value.type->bits != bits && !(value.is(TypeKind::Int) && value.type->bits < bits))
    call.fail("expected a scalar of ", bits, " bits, found '", value.type->name, "'");
  return value;
}

void readCompletion(const BuiltinCall &call, const Settings &settings, Completion &completion,
                    int &slot) {
  const Value *activated = settings.find("activate"), *unblocked = settings.find("unblock");
  if (activated && unblocked)
    call.fail("'.activate' and '.unblock' cannot be given together");
  if (!activated && !unblocked)
    return;
  const Value id = activated ? activationId(call, *activated) : blockingId(call, *unblocked);
  completion = {activated ? Completion::Action::Activate : Completion::Action::Unblock,
                static_cast<uint8_t>(id.number)};
  slot = id.slot;
}

void readOptions(const BuiltinCall &call, const Settings &settings, Site &site) {
  OperationOptions &options = site.options;
  options.isAsync = settings.flag("async");
  options.savesAddress = settings.flag("save_address");
  options.priority = settings.priority();
  readCompletion(call, settings, options.onDone, site.onDoneSlot);
  if (const Value *value = settings.find("on_control")) {
    const Settings onControl(call, *value, {"terminate", "activate", "unblock"});
    readCompletion(call, onControl, options.onControl, site.onControlSlot);
    options.stopsOnControl =
        onControl.flag("terminate") || options.onControl.action != Completion::Action::None;
  }
  if (const Value *thread = settings.find("ut_id")) {
    if (!call.isWse3())
      call.fail("'.ut_id' exists only on WSE-3");
    options.microthread = call.handle(*thread, call.types.microthread);
    call.claim(Claim::Kind::Microthread, options.microthread);
  }
  if (const Value *index = settings.find("index"))
    site.index = scalarOf(call, call.integerOperand(*index, call.types.u16));
}

int addSite(const BuiltinCall &call, Site site) {
  site.location = call.location;
  call.program.sites.push_back(site);
  return static_cast<int>(call.program.sites.size()) - 1;
}

void delay(const BuiltinCall &call, int cycles) {
  if (cycles > 0)
    call.evaluator.code()->setCost(call.evaluator.emit({}, call.location), cycles);
}

bool isSameExpression(const Node *a, const Node *b) {
  if (!a || !b)
    return a == b;
  return a->kind == b->kind && a->op == b->op && a->name == b->name &&
         isSameExpression(a->subject, b->subject) && isSameExpression(a->value, b->value) &&
         std::ranges::equal(a->list, b->list, isSameExpression);
}

/// `(&t, t, A)` and `(p, p.*, A)` read what they have just written.
bool isReduction(const Node *pointer, const Node *scalar) {
  return (pointer->kind == NodeKind::AddressOf && isSameExpression(pointer->subject, scalar)) ||
         (scalar->kind == NodeKind::Dereference && isSameExpression(pointer, scalar->subject));
}

std::string spellForm(std::string_view form) {
  std::string text;
  for (const char letter : form) {
    text += text.empty() ? "(" : ", ";
    text += letter == 's' ? "scalar" : "";
    text += letter == 'p' ? "pointer" : "";
    text += letter == 'D' || letter == 'A' ? "DSD" : "";
  }
  return text.empty() ? "()" : text + ")";
}

std::string checkForm(const BuiltinCall &call, const VectorOperation &operation,
                      const Parts &operands) {
  std::string form, allowed;
  for (const Value &operand : operands) {
    if (isDescriptor(call, operand))
      form += form.empty() ? 'D' : 'A';
    else
      form += operand.type->isPointer() ? 'p' : 's';
  }
  std::istringstream forms{std::string(operation.forms)};
  for (std::string candidate; forms >> candidate;) {
    if (candidate == form)
      return form;
    allowed += (allowed.empty() ? "" : ", ") + spellForm(candidate);
  }
  call.fail("there is no form ", spellForm(form), "; the forms are ", allowed);
}

void checkOperands(const BuiltinCall &call, const Parts &operands, const std::string &form,
                   const OperationOptions &options) {
  const Types &types = call.types;
  const auto count = [&](DsdKind kind) {
    return std::ranges::count(operands, kind, [](const Value &v) { return v.type->dsd; });
  };
  const Type *destination = operands[0].type;
  if (destination->dsd == DsdKind::FabricIn || destination == types.dsrSource1)
    call.fail("a '", destination->name, "' cannot be a destination");
  for (size_t i = 1; i < operands.size(); ++i)
    if (operands[i].type->dsd == DsdKind::FabricOut || operands[i].type == types.dsrDest)
      call.fail("a '", operands[i].type->name, "' cannot be a source");
  if (count(DsdKind::Circular) != 0)
    call.fail("a 'circbuf_dsd' is usable only through @load_to_dsr_xdsr");
  if (call.isWse3() && count(DsdKind::FabricIn) > 1)
    call.fail("WSE-3 permits one fabric input for each operation");
  if (form.starts_with("DAA") && operands[1].type == types.fifo)
    call.fail("with two sources, only the second may be a FIFO");

  const bool mayUseFabric = std::ranges::any_of(operands, [&](const Value &operand) {
    return isDescriptor(call, operand) &&
           (!operand.is(TypeKind::Dsd) || Dsd{.kind = operand.type->dsd}.isFabric());
  });
  if (options.isAsync && !mayUseFabric)
    call.fail("'.async' needs a fabric operand; an operation on memory alone is synchronous");
  if (options.isAsync && form.find_first_of("sp") != std::string::npos)
    call.fail("an asynchronous operation takes no scalar operand; use a DSD of stride 0");
}

Value loadToDsr(BuiltinCall &call) {
  const Types &types = call.types;
  const std::string_view name = call.node.name;
  const size_t position = name == "load_to_dsr" ? 1 : (name.ends_with("_sr") ? 3 : 2);
  const Value dsr = call.value(0), dsd = call.value(position);
  const DsdKind kind = dsd.type->dsd;
  if (dsrFile(dsr.type) < 0 || (!dsd.is(TypeKind::Dsd) && dsd.type != types.fifo))
    call.fail("expected a DSR and a DSD, found '", dsr.type->name, "' and '", dsd.type->name, "'");
  if ((kind == DsdKind::Memory4) != (position == 3) ||
      (kind == DsdKind::Circular) != (position == 2))
    call.fail("a 'mem4d_dsd' goes with @load_to_dsr_xdsr_sr, a 'circbuf_dsd' with "
              "@load_to_dsr_xdsr, and any other with @load_to_dsr");
  if (kind == (dsr.type == types.dsrDest ? DsdKind::FabricIn : DsdKind::FabricOut))
    call.fail("a '", dsd.type->name, "' cannot go into a '", dsr.type->name, "'");
  if (position > 1)
    call.handle(call.known(1), types.xdsr);
  if (position == 3) {
    const int needed = strideRegisters(dsd);
    if (const int given = call.known(2).type->count; given < needed)
      call.fail("this DSD needs ", needed, " stride registers, not ", given);
  }

  Site site;
  site.operands = {descriptorOperand(call, dsr), descriptorOperand(call, dsd)};
  if (call.size() > position + 1)
    readOptions(call,
                Settings(call, call.value(position + 1),
                         {"async", "activate", "unblock", "on_control", "ut_id", "priority",
                          "save_address", "single_step"}),
                site);
  if (site.options.isAsync && !Dsd{.kind = kind}.isFabric())
    call.warn("'.async' belongs with the DSR of a fabric DSD");
  const int index = addSite(call, site);
  if (Emitter *code = call.evaluator.code())
    code->setCost(
        call.evaluator.emit({.opcode = Opcode::LoadDsr, .immediate = index}, call.location),
        setupCost(call, dsd));
  else
    call.program.initialDsrLoads.push_back(index);
  return call.evaluator.makeVoid();
}

/// `@map` becomes a loop that reads one element of each DSD, calls the function and writes one.
class MapLowering {
public:
  explicit MapLowering(const BuiltinCall &call)
      : call(call), evaluator(call.evaluator), types(call.types), location(call.location),
        function(call.value(0)) {}

  void emit() {
    evaluator.requireCode(location, "@map");
    const Type *signature = function.is(TypeKind::Pointer) ? function.type->element : function.type;
    if (!signature->is(TypeKind::Function) || signature->isGeneric)
      call.fail("expected a function that is not generic, found '", function.type->name, "'");
    const size_t inputs = signature->fields.size();
    const bool hasOutput = signature->element != types.voidType;
    if (call.size() - 1 != inputs + (hasOutput ? 1 : 0))
      call.fail("'", signature->name, "' needs ", inputs, " inputs and ", hasOutput ? "an" : "no",
                " output");
    for (size_t i = 1; i < call.size(); ++i)
      addArgument(call.value(i),
                  i <= inputs ? signature->partType(static_cast<int>(i) - 1) : signature->element);
    if (!length.type)
      call.fail("at least one argument must be a DSD");

    counter =
        evaluator.emitValue(Opcode::Constant, types.i64, types.i64, noSlot, noSlot, 0, location);
    evaluator.emitCountedLoop(counter, length, Value::of(types.i64, 1), true, location,
                              [&] { emitBody(inputs, hasOutput); });
    for (const Argument &argument : arguments)
      if (argument.site >= 0)
        access(Opcode::MapEnd, argument, noSlot);
  }

private:
  struct Argument {
    Value value;
    const Type *element;
    /// -1 for an argument that is passed unchanged.
    int site;
  };

  void addArgument(const Value &value, const Type *element) {
    if (value.type == types.fifo)
      call.fail("a FIFO cannot be mapped over");
    if (!isDescriptor(call, value) || value.type == element)
      return arguments.push_back({evaluator.own(value, location), element, -1});
    if (element->bits != 16 && element->bits != 32)
      call.fail("elements are 16 or 32 bits wide, and '", element->name, "' is not");
    Site site;
    site.operands[0] = descriptorOperand(call, evaluator.own(value, location));
    arguments.push_back({value, element, addSite(call, site)});
    length = evaluator.emitValue(Opcode::MapLength, types.i64, element, length.slot, noSlot,
                                 arguments.back().site, location);
    evaluator.code()->setCost(evaluator.code()->here() - 1, setupCost(call, value));
  }

  Value access(Opcode opcode, const Argument &argument, int source) const {
    return evaluator.emitValue(opcode, argument.element, argument.element, counter.slot, source,
                               argument.site, location);
  }

  void emitBody(size_t inputs, bool hasOutput) const {
    std::vector<Value> passed;
    for (size_t i = 0; i < inputs; ++i)
      passed.push_back(arguments[i].site < 0 ? arguments[i].value
                                             : access(Opcode::MapRead, arguments[i], noSlot));
    const Value result = evaluator.call(function, passed, location);
    const Argument &output = arguments.back();
    if (!hasOutput)
      return;
    if (output.site >= 0)
      access(Opcode::MapWrite, output, evaluator.slotOf(result, location));
    else if (output.value.type->isPointer())
      evaluator.store(evaluator.dereference(output.value, location), result, location);
    else
      call.fail("the output must be a DSD or a pointer, not '", output.value.type->name, "'");
  }

  const BuiltinCall &call;
  Evaluator &evaluator;
  Types &types;
  Location location;
  Value function, length, counter;
  std::vector<Argument> arguments;
};

Value map(BuiltinCall &call) {
  MapLowering(call).emit();
  return call.evaluator.makeVoid();
}

constexpr auto builtins = std::to_array<Builtin>({
    {"load_to_dsr", 2, 3, loadToDsr},
    {"load_to_dsr_xdsr", 3, 4, loadToDsr},
    {"load_to_dsr_xdsr_sr", 4, 5, loadToDsr},
    {"map", 2, anyNumber, map},
});

} // namespace

std::span<const Builtin> operationBuiltins() { return builtins; }

Value evaluateVectorOperation(BuiltinCall &call) {
  call.evaluator.requireCode(call.location, "a DSD operation");
  const VectorOperation &operation =
      *std::ranges::find(vectorOperations(), call.node.name, &VectorOperation::name);
  const std::array elements = {operation.result, operation.first, operation.second,
                               operation.factor};
  Site site = {.operation = &operation};
  Parts operands;
  for (size_t i = 0; i < call.size(); ++i)
    operands.push_back(call.value(i));
  if (!operands.empty() && operands.back().is(TypeKind::Struct)) {
    readOptions(
        call,
        Settings(call, operands.back(),
                 {"async", "activate", "unblock", "on_control", "ut_id", "priority", "index"}),
        site);
    operands.pop_back();
  }
  const std::string form = checkForm(call, operation, operands);
  checkOperands(call, operands, form, site.options);

  int setup = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    setup += setupCost(call, operands[i]);
    if (form[i] == 'p') {
      if (operands[i].type->isConst || operands[i].type->element->size != widthOf(elements[i]))
        call.fail("a '", operands[i].type->name, "' cannot receive the result");
      site.operands[i] = {Operand::Kind::Pointer, scalarOf(call, operands[i])};
    } else if (form[i] != 's') {
      site.operands[i] = descriptorOperand(call, operands[i]);
    } else {
      const Scalar scalar = scalarOf(call, scalarArgument(call, operands[i], elements[i]));
      if (i == 3)
        site.factor = scalar;
      else
        site.operands[i] = {Operand::Kind::Scalar, scalar};
    }
  }
  if (form == "psA" && isReduction(call.node.list[0], call.node.list[1]))
    site.operands[1] = site.operands[0];

  delay(call, setup == 0 ? 0 : setup + call.session.architecture.costs.operationStart);
  return call.evaluator.emitValue(Opcode::Vector, call.types.boolean, call.types.boolean, noSlot,
                                  noSlot, addSite(call, site), call.location);
}

} // namespace tessera::sim
