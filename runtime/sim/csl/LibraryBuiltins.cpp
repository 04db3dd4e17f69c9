// The primitives on which our SDK libraries (runtime/sdk/libraries) are written.
#include "runtime/sim/csl/Builtins.h"

#include <algorithm>

namespace tessera::sim {
namespace {

std::vector<Value> argumentsFrom(const BuiltinCall &call, size_t first) {
  std::vector<Value> arguments;
  for (size_t i = first; i < call.size(); ++i)
    arguments.push_back(call.value(i));
  return arguments;
}

/// `@__machine("name", ...)` asks the PE for something, and gives a `u32`.
Value machine(BuiltinCall &call) {
  static const std::map<std::string_view, Intrinsic> intrinsics = {
      {"unblock_commands", Intrinsic::UnblockCommands},
      {"coordinate", Intrinsic::Coordinate},

      {"seed_random", Intrinsic::SeedRandom},
      {"set_task_priority", Intrinsic::SetTaskPriority},
      {"print_number", Intrinsic::PrintNumber},
      {"set_timer", Intrinsic::SetTimer},
      {"timestamp", Intrinsic::Timestamp},
      {"get_route", Intrinsic::GetRoute},
      {"set_route", Intrinsic::SetRoute},
      {"set_switch", Intrinsic::SetSwitch},
      {"set_filter", Intrinsic::SetFilter},
      {"exit_teardown", Intrinsic::ExitTeardown},
      {"pending_teardowns", Intrinsic::PendingTeardowns},
      {"bind_queue", Intrinsic::BindQueue},
      {"exit_flush", Intrinsic::ExitFlush},
      {"queue_status", Intrinsic::QueueStatus}};
  const Intrinsic intrinsic = intrinsics.at(call.string(0));
  const std::vector<Value> arguments = argumentsFrom(call, 1);
  Program &program = call.program;
  program.changesRoutes |= intrinsic == Intrinsic::SetRoute;
  program.rebindsQueues |= intrinsic == Intrinsic::BindQueue;
  if (call.evaluator.code())
    return call.evaluator.callIntrinsic(intrinsic, arguments, call.location);

  // In a `comptime` block, a setting takes effect before the program starts.
  if (intrinsic != Intrinsic::SetTaskPriority && intrinsic != Intrinsic::SetRoute &&
      intrinsic != Intrinsic::SetSwitch && intrinsic != Intrinsic::SetFilter &&
      intrinsic != Intrinsic::BindQueue && intrinsic != Intrinsic::SeedRandom)
    call.evaluator.fail(call.location, "this can be called only at run time");
  InitialSetting setting = {.intrinsic = intrinsic, .location = call.location};
  std::ranges::transform(arguments, setting.arguments.begin(),
                         [&](const Value &argument) { return call.builder.bitsOf(argument); });
  program.initialSettings.push_back(setting);
  return Value::of(call.types.u32);
}

Value math(BuiltinCall &call) {
  const auto functions = mathFunctions();
  const auto index =
      std::ranges::find(functions, call.string(0), &MathFunction::name) - functions.begin();
  const Value x = call.value(1);
  return call.evaluator.applyMath(static_cast<int>(index), x, call.size() > 2 ? call.value(2) : x,
                                  call.location);
}

/// `@__memcpy(inputs, outputs)` takes two tuples of streaming color numbers, void where unused.
Value importMemcpy(BuiltinCall &call) {
  call.builder.importsMemcpy = true;
  const auto colors = [&](const Value &numbers) {
    uint32_t mask = 0;
    for (const Value &number : numbers.get<Parts>())
      if (!number.is(TypeKind::Void))
        mask |= 1U << call.integer(number, "a streaming color", 0, 20);
    return mask;
  };
  call.program.hostToDeviceColors = colors(call.known(0));
  call.program.deviceToHostColors = colors(call.known(1));
  return call.evaluator.makeVoid();
}

void printText(const BuiltinCall &call, const std::string &text) {
  if (text.empty())
    return;
  std::vector<std::string> &strings = call.program.strings;
  strings.push_back(text);
  call.evaluator.callIntrinsic(Intrinsic::PrintText,
                               {Value::of(call.types.u32, strings.size() - 1)}, call.location);
}

/// `@__print(format, tuple)`, or with one argument the text as it stands.
Value print(BuiltinCall &call) {
  Evaluator &evaluator = call.evaluator;
  const std::string format = call.string(0);
  const Value values = call.size() > 1 ? call.value(1) : evaluator.makeStruct({}, {});
  std::string text;
  int used = 0;
  for (size_t i = 0; i < format.size(); ++i) {
    const std::string_view rest = std::string_view(format).substr(i);
    if (call.size() == 1 || rest[0] != '{' || rest.starts_with("{{")) {
      text += rest[0];
      i += call.size() > 1 && rest[0] == '{' ? 1 : 0;
      continue;
    }
    if (rest.size() < 3 || rest[2] != '}' ||
        std::string_view("dXbf").find(rest[1]) == std::string_view::npos)
      evaluator.fail(call.location, "a format is one of {d}, {X}, {b} and {f}");
    if (!values.type->isTuple() || used == values.type->count)
      evaluator.fail(call.location, "the format needs more values");
    printText(call, std::exchange(text, {}));
    const Value &value = values.part(used++);
    const Type *type = rest[1] == 'f' ? call.types.f32 : call.types.i64;
    evaluator.callIntrinsic(Intrinsic::PrintNumber,
                            {Value::of(call.types.u16, rest[1]),
                             Value::of(call.types.u16, value.type->bits),
                             evaluator.convert(value, type, call.location)},
                            call.location);
    i += 2;
  }
  printText(call, text);
  return evaluator.makeVoid();
}

using Call = BuiltinCall &;

constexpr auto builtins = std::to_array<Builtin>({
    {"__machine", 1, 5, machine},
    {"__math", 2, 3, math},
    {"__memcpy", 2, 2, importMemcpy},
    {"__print", 1, 2, print},
    {"__directions", 1, 1,
     [](Call call) { return Value::of(call.types.u16, directionMask(call, call.known(0))); }},
    {"__blocking_id", 1, 1, [](Call call) { return blockingId(call, call.value(0)); }},
    {"__is_float", 1, 1,
     [](Call call) { return call.evaluator.makeBool(call.type(0)->isFloat()); }},
    {"__size_of", 1, 1,
     [](Call call) { return Value::of(call.types.comptimeInt, call.type(0)->size); }},
});

} // namespace

std::span<const Builtin> libraryBuiltins() { return builtins; }

} // namespace tessera::sim
