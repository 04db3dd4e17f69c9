// Finds the builtin that a name stands for, and holds those of the language itself.
#include "runtime/sim/csl/Builtins.h"

#include <algorithm>

namespace tessera::sim {

std::string BuiltinCall::string(size_t i) const {
  return evaluator.coerce(known(i), types.string, location).get<std::string>();
}

int BuiltinCall::handle(const Value &value, const Type *expected) const {
  if (value.type != expected)
    fail("expected '", expected->name, "', found '", value.type->name, "'");
  if (!value.isKnown())
    fail("this '", expected->name, "' must be known at compile time");
  return static_cast<int>(value.number);
}

int BuiltinCall::integer(const Value &value, std::string_view what, int low, int high) const {
  if (!value.type->isInteger())
    fail(what, " must be an integer, not '", value.type->name, "'");
  if (!value.isKnown())
    fail(what, " must be known at compile time");
  if (value.number < low || value.number > high)
    fail(what, " ", value.str(), " is out of range; it must be in ", low, "..", high);
  return static_cast<int>(value.number);
}

Value BuiltinCall::integerOperand(const Value &value, const Type *expected) const {
  if (!value.type->isInteger())
    fail("expected '", expected->name, "', found '", value.type->name, "'");
  if (!value.isKnown() && value.type != expected && value.type->bits >= expected->bits)
    evaluator.doubt(location, '@', node.name, ": expected '", expected->name, "', found '",
                    value.type->name, "'");
  return value;
}

void BuiltinCall::requireProgramBlock() const {
  if (evaluator.code() || evaluator.isInLayout)
    fail("this belongs in a top-level 'comptime' block of a PE's program");
}

void BuiltinCall::requireLayoutBlock() const {
  if (!evaluator.isInLayout)
    fail("this belongs in the 'layout' block");
}

Settings::Settings(const BuiltinCall &call, Value settings,
                   std::initializer_list<std::string_view> expected)
    : call(call), value(std::move(settings)) {
  if (!value.is(TypeKind::Struct) || (value.type->isTuple() && value.type->count > 0))
    call.fail("expected a struct of settings, found '", value.type->name, "'");
  for (const Field &field : value.type->fields)
    if (std::ranges::find(expected, field.name) == expected.end())
      call.fail("the field '.", field.name, "' is not supported here");
}

const Value *Settings::find(std::string_view name) const {
  const Value *field = value.field(name);
  return field && !field->is(TypeKind::Void) ? field : nullptr;
}

const Value &Settings::require(std::string_view name) const {
  const Value *field = find(name);
  if (!field)
    call.fail("the field '.", name, "' is missing");
  return *field;
}

bool Settings::flag(std::string_view name) const {
  const Value *field = find(name);
  return field && call.handle(*field, call.types.boolean) != 0;
}

uint16_t Settings::word(std::string_view name) const {
  const Value *field = find(name);
  return field ? static_cast<uint16_t>(call.integer(*field, name, 0, UINT16_MAX)) : 0;
}

int Settings::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  const Value *field = find(name);
  if (!field)
    return -1;
  const Settings inner(call, *field, choices);
  const auto isSet = [&](std::string_view option) { return inner.flag(option); };
  if (std::ranges::count_if(choices, isSet) > 1)
    call.fail("'.", name, "' takes one choice");
  const auto *found = std::ranges::find_if(choices, isSet);
  return found == choices.end() ? -1 : static_cast<int>(found - choices.begin());
}

namespace {

const Type *arrayType(const BuiltinCall &call) {
  const Type *type = call.type(0);
  if (!type->is(TypeKind::Array))
    call.fail("expected an array type, found '", type->name, "'");
  return type;
}

Value number(const BuiltinCall &call, Integer value) {
  return Value::of(call.types.comptimeInt, value);
}

Value as(BuiltinCall &call) {
  const Type *type = call.type(0);
  return call.evaluator.convert(call.value(1, type), type, call.location);
}

Value zeros(BuiltinCall &call) {
  const Type *type = arrayType(call);
  if (type->element == call.types.boolean)
    call.fail("use @constants for an array of 'bool'");
  return call.evaluator.zero(type, call.location);
}

Value constants(BuiltinCall &call) {
  const Type *type = arrayType(call);
  return Value::with(type, Parts{call.evaluator.evaluateAs(call.node.list[1], type->element)});
}

Value dimensions(BuiltinCall &call) {
  Parts parts;
  for (const int length : arrayType(call)->dimensions)
    parts.push_back(Value::of(call.types.u32, length));
  const Type *type = call.types.array(call.types.u32, {static_cast<int>(parts.size())});
  return Value::with(type, std::move(parts));
}

Value stringFromByte(BuiltinCall &call) {
  const int byte = call.integer(call.known(0), "the byte", 0, UINT8_MAX);
  return Value::with(call.types.string, std::string(1, static_cast<char>(byte)));
}

Value hasField(BuiltinCall &call) {
  const Type *type = call.evaluator.typeOf(call.node.list[0]);
  if (type->is(TypeKind::Module))
    return call.evaluator.makeBool(call.known(0).get<Module *>()->globals.contains(call.string(1)));
  if (type->is(TypeKind::Type))
    type = call.type(0);
  return call.evaluator.makeBool(type->findField(call.string(1)) >= 0);
}

Value getInt(BuiltinCall &call) {
  Value value = call.value(0);
  if (!value.is(TypeKind::Enum) && !value.is(TypeKind::Handle) && !value.type->isInteger())
    call.fail("'", value.type->name, "' holds no number");
  if (!value.type->isInteger())
    value.type = value.is(TypeKind::Enum) ? value.type->element : call.types.u16;
  return value;
}

Value isArch(BuiltinCall &call) {
  const std::string name = call.string(0);
  if (name != "wse2" && name != "wse3")
    call.fail("the architectures are \"wse2\" and \"wse3\", not \"", name, "\"");
  return call.evaluator.makeBool((name == "wse3") == call.isWse3());
}

Value assertion(BuiltinCall &call) {
  Evaluator &evaluator = call.evaluator;
  const bool isNow = call.node.name == "comptime_assert" || !evaluator.code();
  const Value condition =
      evaluator.coerce(isNow ? call.known(0) : call.value(0), call.types.boolean, call.location);
  if (isNow && condition.number == 0)
    evaluator.fail(call.location, call.size() > 1 ? call.string(1) : "this assertion failed");
  if (!condition.isKnown() || condition.number == 0)
    evaluator.callIntrinsic(Intrinsic::Assert, {condition}, call.location);
  return evaluator.makeVoid();
}

Value comptimePrint(BuiltinCall &call) {
  std::string line;
  for (size_t i = 0; i < call.size(); ++i)
    line += (i == 0 ? "" : " ") + call.known(i).str();
  if (call.evaluator.isFirstPass)
    call.session.diagnostics.print(line);
  return call.evaluator.makeVoid();
}

Value range(BuiltinCall &call) {
  const Type *type = call.type(0);
  if (!type->isInteger() || call.size() == 3)
    call.fail("expected (integer type, stop) or (integer type, start, stop, step)");
  const auto bound = [&](size_t i) { return call.evaluator.evaluateAs(call.node.list[i], type); };
  Parts parts = call.size() == 2 ? Parts{Value::of(type), bound(1), Value::of(type, 1)}
                                 : Parts{bound(1), bound(2), bound(3)};
  if (parts[2].isKnown() && parts[2].number == 0)
    call.fail("the step must not be zero");
  return Value::with(call.types.range(type), std::move(parts));
}

template <int Part>
Value rangePart(BuiltinCall &call) {
  const Value value = call.value(0);
  if (!value.is(TypeKind::Range))
    call.fail("expected a range, found '", value.type->name, "'");
  return value.part(Part);
}

Value importModule(BuiltinCall &call) {
  const SyntaxTree &tree = call.session.load(call.string(0), call.node.location);
  const Value arguments = call.size() > 1 ? call.known(1) : call.evaluator.makeStruct({}, {});
  return Value::with(call.types.module,
                     &call.evaluator.instantiate(tree, arguments, call.location));
}

Value concatenateStructs(BuiltinCall &call) {
  std::vector<std::string_view> names;
  Parts parts;
  for (const Value &whole : {call.value(0), call.value(1)}) {
    if (!whole.is(TypeKind::Struct))
      call.fail("expected a struct, found '", whole.type->name, "'");
    for (int i = 0; i < whole.type->count; ++i) {
      const std::string_view name = whole.type->fields[i].name;
      if (!name.empty() && std::ranges::count(names, name) != 0)
        call.fail("both structs have a field '", name, "'");
      names.push_back(name);
      parts.push_back(whole.part(i));
    }
  }
  return call.evaluator.makeStruct(names, std::move(parts));
}

Value concatenateStrings(BuiltinCall &call) {
  std::string text;
  for (size_t i = 0; i < call.size(); ++i) {
    const std::string piece = call.string(i);
    call.evaluator.spendOnMemory(piece.size(), call.location);
    text += piece;
  }
  return Value::with(call.types.string, text);
}

Value getArray(BuiltinCall &call) {
  const Type *byte = call.types.integer(8, false);
  Parts parts;
  const std::string text = call.string(0);
  call.evaluator.spendOnMemory(text.size() * sizeof(Value), call.location);
  for (const char c : text)
    parts.push_back(Value::of(byte, static_cast<unsigned char>(c)));
  const Type *type = call.types.array(byte, {static_cast<int>(parts.size())});
  return Value::with(type, std::move(parts));
}

Value random16(BuiltinCall &call) {
  return call.evaluator.convert(call.evaluator.callIntrinsic(Intrinsic::Random, {}, call.location),
                                call.types.u16, call.location);
}

Value rawRegister(BuiltinCall &call) {
  call.fail("raw configuration registers are not supported, as their layout is not public; "
            "use <tile_config>");
}

using Call = BuiltinCall &;

constexpr auto general = std::to_array<Builtin>({
    {"as", 2, 2, as},
    {"bitcast", 2, 2,
     [](Call call) { return call.evaluator.bitcast(call.value(1), call.type(0), call.location); }},
    {"ptrcast", 2, 2,
     [](Call call) {
       return call.evaluator.castPointer(call.value(1), call.type(0), call.location);
     }},
    {"zeros", 1, 1, zeros},
    {"constants", 2, 2, constants},
    {"type_of", 1, 1,
     [](Call call) { return call.evaluator.makeType(call.evaluator.typeOf(call.node.list[0])); }},
    {"is_same_type", 2, 2,
     [](Call call) { return call.evaluator.makeBool(call.type(0) == call.type(1)); }},
    {"element_type", 1, 1,
     [](Call call) { return call.evaluator.makeType(arrayType(call)->element); }},
    {"element_count", 1, 1, [](Call call) { return number(call, arrayType(call)->count); }},
    {"rank", 1, 1, [](Call call) { return number(call, arrayType(call)->dimensions.size()); }},
    {"dimensions", 1, 1, dimensions},
    {"fp16", 0, 0, [](Call call) { return call.evaluator.makeType(call.types.half); }},
    {"field", 2, 2,
     [](Call call) {
       return call.evaluator.load(call.evaluator.place(&call.node), call.location);
     }},
    {"get_string_from_byte", 1, 1, stringFromByte},
    {"has_field", 2, 2, hasField},
    {"get_int", 1, 1, getInt},
    {"is_arch", 1, 1, isArch},
    {"is_comptime", 0, 0,
     [](Call call) { return call.evaluator.makeBool(!call.evaluator.code()); }},
    {"assert", 1, 1, assertion},
    {"comptime_assert", 1, 2, assertion},
    {"comptime_print", 0, anyNumber, comptimePrint},
    {"range", 2, 4, range},
    {"range_start", 1, 1, rangePart<0>},
    {"range_stop", 1, 1, rangePart<1>},
    {"range_step", 1, 1, rangePart<2>},
    {"import_module", 1, 2, importModule},
    {"concat_structs", 2, 2, concatenateStructs},
    {"strcat", 0, anyNumber, concatenateStrings},
    {"strlen", 1, 1, [](Call call) { return number(call, call.string(0).size()); }},
    {"get_array", 1, 1, getArray},
    {"random16", 0, 0, random16},
    {"get_config", 0, anyNumber, rawRegister},
    {"set_config", 0, anyNumber, rawRegister},
});

std::unordered_map<std::string_view, Builtin> listBuiltins() {
  std::unordered_map<std::string_view, Builtin> all;
  for (const std::span<const Builtin> family :
       {generalBuiltins(), layoutBuiltins(), taskBuiltins(), dsdBuiltins(), operationBuiltins(),
        libraryBuiltins()})
    for (const Builtin &builtin : family)
      all.emplace(builtin.name, builtin);
  for (const VectorOperation &operation : vectorOperations())
    all.emplace(operation.name, Builtin{operation.name, 0, anyNumber, evaluateVectorOperation});
  return all;
}

} // namespace

std::span<const Builtin> generalBuiltins() { return general; }

Value evaluateBuiltin(Evaluator &evaluator, const Node &node) {
  static const std::unordered_map<std::string_view, Builtin> builtins = listBuiltins();
  static const std::map<std::string_view, std::string_view> removed = {
      {"bind_task", "1.1; use @bind_local_task, @bind_data_task or @bind_control_task"},
      {"rpc", "2.10, and is needless since 1.1; delete it, or set TESSERA_SIM_SDK=1.4"},
      {"get_color_id", "1.2; use @get_int"}};
  if (node.name == "rpc" && evaluator.session.options.legacy)
    return evaluator.makeVoid();
  BuiltinCall call(evaluator, node);
  const auto found = builtins.find(node.name);
  if (found == builtins.end() && removed.contains(node.name))
    evaluator.fail(node.location, "'@", node.name, "' was removed in SDK ", removed.at(node.name));
  if (found == builtins.end() || (node.name.starts_with("__") && node.location.isUsers()))
    evaluator.fail(node.location, "the builtin '@", node.name, "' is not supported");
  const Builtin &builtin = found->second;
  if (call.size() < builtin.minArguments)
    call.fail("expected at least ", builtin.minArguments, " arguments, found ", call.size());
  if (call.size() > builtin.maxArguments)
    call.fail("expected at most ", builtin.maxArguments, " arguments, found ", call.size());
  return builtin.evaluate(call);
}

} // namespace tessera::sim
