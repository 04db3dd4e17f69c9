// Colors, queues, task ids, and what binds, activates and blocks tasks.
#include "runtime/sim/csl/Builtins.h"

#include <algorithm>

namespace tessera::sim {

static Value boundId(const BuiltinCall &call, const Value &target) {
  if (!target.is(TypeKind::Function))
    return target;
  const auto &bound = call.builder.boundTasks;
  const auto found =
      std::ranges::find(bound, target.get<Closure>(), &std::pair<Closure, Value>::first);
  if (found == bound.end())
    call.fail("'", target.get<Closure>().function->name, "' is not bound to a task id");
  return found->second;
}

static Value asWord(const BuiltinCall &call, Value value) {
  value.type = call.types.u16;
  return value;
}

Value activationId(const BuiltinCall &call, const Value &target) {
  const Value id = boundId(call, target);
  if (id.type != call.types.localTask)
    call.fail("only a local task can be activated, not a '", id.type->name, "'");
  if (id.isKnown())
    call.claim(Claim::Kind::Activation, static_cast<int>(id.number));
  return asWord(call, id);
}

Value blockingId(const BuiltinCall &call, const Value &target) {
  const Types &types = call.types;
  const Value id = boundId(call, target);
  if (id.type == types.microthread)
    return call.evaluator.binary(Operator::Add, asWord(call, id),
                                 Value::of(types.u16, firstMicrothreadId), call.location);
  if (id.type != types.localTask && id.type != types.dataTask && id.type != types.controlTask &&
      id.type != (call.isWse3() ? types.inputQueue : types.color))
    call.fail("a '", id.type->name, "' cannot be blocked or unblocked on ",
              call.session.architecture.name);
  return asWord(call, id);
}

namespace {

Value makeHandle(const BuiltinCall &call, const Type *type, std::string_view what, int low,
                 int high) {
  Value number = call.value(0);
  if (number.isKnown() || !number.type->isInteger())
    return Value::of(type, call.integer(number, what, low, high));
  number = call.evaluator.convert(number, call.types.u16, call.location);
  number.type = type;
  return number;
}

void requireWse3(const BuiltinCall &call) {
  if (!call.isWse3())
    call.fail("this exists only on WSE-3");
}

Value getDataTaskId(BuiltinCall &call) {
  Value source = call.value(0);
  const Type *expected = call.isWse3() ? call.types.inputQueue : call.types.color;
  if (source.type != expected)
    call.fail(call.session.architecture.name, " takes '", expected->name, "', not '",
              source.type->name, "'");
  source.type = call.types.dataTask;
  return source;
}

Entry taskEntry(const BuiltinCall &call, const Value &task, const Type *idType) {
  if (!task.type->isTask)
    call.fail("expected a task, found '", task.type->name, "'");
  Entry entry = call.evaluator.makeEntry(task, call.location);
  const auto widths = [&](std::initializer_list<int> bits) {
    return std::ranges::equal(entry.parameters, bits, {}, &Parameter::bits);
  };
  entry.isData = idType == call.types.dataTask;
  if (entry.isData && !widths({16}) && !widths({32}) && !widths({16, 16}))
    call.fail("a data task takes one argument of 16 or 32 bits, or two of 16");
  if (idType == call.types.localTask && !widths({}))
    call.fail("a local task takes no arguments");
  if (idType == call.types.controlTask && !widths({}) && !widths({16}) && !widths({32}))
    call.fail("a control task takes at most one argument, its payload");
  return entry;
}

Value bindTask(const BuiltinCall &call, const Type *idType, Claim::Kind kind) {
  call.requireProgramBlock();
  const Value task = call.known(0), idValue = call.known(1);
  const int id = call.handle(idValue, idType);
  Program &program = call.program;
  const bool isControl = kind == Claim::Kind::ControlTask;
  const int table =
      call.size() > 2 ? Settings(call, call.known(2), {"ctrl_table_id"}).word("ctrl_table_id") : 0;
  Entry &slot = isControl ? program.controlTasks[{table, id}] : program.tasks[id];
  if (slot.exists())
    call.fail("task id ", id, " is bound twice; '", program.functions[slot.function].name,
              "' has it already");
  slot = taskEntry(call, task, idType);
  call.claim(kind, id);
  call.builder.boundTasks.emplace_back(task.get<Closure>(), idValue);
  return call.evaluator.makeVoid();
}

Value activate(BuiltinCall &call) {
  const Value id = activationId(call, call.value(0));
  if (call.evaluator.code())
    call.evaluator.callIntrinsic(Intrinsic::Activate, {id}, call.location);
  else
    call.program.activated |= uint64_t{1} << static_cast<int>(id.number);
  return call.evaluator.makeVoid();
}

Value setBlocked(BuiltinCall &call) {
  const bool blocks = call.node.name == "block";
  const Value id = blockingId(call, call.value(0));
  const auto assign = [](auto &mask, Integer bit, bool value) {
    const uint64_t one = uint64_t{1} << static_cast<int>(bit);
    mask = value ? mask | one : mask & ~one;
  };
  if (call.evaluator.code()) {
    call.evaluator.callIntrinsic(blocks ? Intrinsic::Block : Intrinsic::Unblock, {id},
                                 call.location);
  } else if (id.number >= firstMicrothreadId) {
    assign(call.program.blockedMicrothreads, id.number - firstMicrothreadId, blocks);
  } else {
    assign(call.program.blocked, id.number, blocks);
    assign(call.builder.explicitlyUnblocked, id.number, !blocks);
  }
  return call.evaluator.makeVoid();
}

Value initializeQueue(BuiltinCall &call) {
  call.requireProgramBlock();
  const Value queue = call.known(0);
  const bool isInput = queue.type == call.types.inputQueue;
  const int number = call.handle(queue, isInput ? call.types.inputQueue : call.types.outputQueue);
  auto &queues = isInput ? call.program.inputQueues : call.program.outputQueues;
  QueueConfig &config = queues[number];
  if (std::exchange(config.isInitialized, true))
    call.fail(isInput ? "input" : "output", " queue ", number, " is initialized twice");
  call.claim(isInput ? Claim::Kind::InputQueue : Claim::Kind::OutputQueue, number);
  const Settings settings(call, call.size() > 1 ? call.known(1) : call.evaluator.makeStruct({}, {}),
                          {"color", "priority", "ctrl_table_id"});
  config.priority = settings.priority();
  config.controlTable = settings.word("ctrl_table_id");
  if (!isInput && !settings.find("color"))
    return call.evaluator.makeVoid();
  const int color = call.handle(settings.require("color"), call.types.color);
  if (isInput && std::ranges::count(queues, color, &QueueConfig::color) != 0)
    call.warn("color ", color, " is already bound to another input queue");
  config.color = color;
  return call.evaluator.makeVoid();
}

Value setHandler(const BuiltinCall &call, std::span<Entry> handlers, const Type *keyType) {
  call.requireProgramBlock();
  Entry &handler = handlers[call.handle(call.known(1), keyType)];
  if (handler.exists())
    call.fail("this '", keyType->name, "' already has a handler");
  handler = call.evaluator.makeEntry(call.known(0), call.location);
  if (!handler.parameters.empty())
    call.fail("a handler takes no arguments");
  return call.evaluator.makeVoid();
}

Value flushQueue(BuiltinCall &call) {
  requireWse3(call);
  const Value queue = call.value(0);
  const bool isInput = queue.type == call.types.inputQueue;
  call.evaluator.callIntrinsic(
      Intrinsic::FlushQueue,
      {call.evaluator.makeBool(isInput),
       isInput ? queue : call.evaluator.coerce(queue, call.types.outputQueue, call.location)},
      call.location);
  return call.evaluator.makeVoid();
}

Value setEmptyQueueHandler(BuiltinCall &call) {
  requireWse3(call);
  const bool isInput = call.known(1).type == call.types.inputQueue;
  return setHandler(call,
                    std::span(call.program.emptyQueueHandlers).subspan(isInput ? queueCount : 0),
                    isInput ? call.types.inputQueue : call.types.outputQueue);
}

Value setControlTaskTable(BuiltinCall &call) {
  requireWse3(call);
  call.requireProgramBlock();
  call.program.hasControlTable = true;
  return call.evaluator.makeVoid();
}

using Call = BuiltinCall &;

constexpr auto builtins = std::to_array<Builtin>({
    {"get_color", 1, 1,
     [](Call call) { return makeHandle(call, call.types.color, "color", 0, colorCount - 1); }},
    {"get_input_queue", 1, 1,
     [](Call call) {
       return makeHandle(call, call.types.inputQueue, "input queue", 0, queueCount - 1);
     }},
    {"get_output_queue", 1, 1,
     [](Call call) {
       return makeHandle(call, call.types.outputQueue, "output queue", 0,
                         call.session.architecture.outputQueueCount - 1);
     }},
    {"get_ut_id", 1, 1,
     [](Call call) {
       return makeHandle(call, call.types.microthread, "microthread", 0, microthreadCount - 1);
     }},
    {"get_local_task_id", 1, 1,
     [](Call call) {
       return makeHandle(call, call.types.localTask, "local task id",
                         call.session.architecture.firstLocalTask, noControlTask - 1);
     }},
    {"get_control_task_id", 1, 1,
     [](Call call) {
       return makeHandle(call, call.types.controlTask, "control task id", 0, taskCount - 1);
     }},
    {"get_data_task_id", 1, 1, getDataTaskId},
    {"bind_data_task", 2, 2,
     [](Call call) { return bindTask(call, call.types.dataTask, Claim::Kind::DataTask); }},
    {"bind_local_task", 2, 2,
     [](Call call) { return bindTask(call, call.types.localTask, Claim::Kind::LocalTask); }},
    {"bind_control_task", 2, 3,
     [](Call call) { return bindTask(call, call.types.controlTask, Claim::Kind::ControlTask); }},
    {"set_control_task_table", 0, 1, setControlTaskTable},
    {"activate", 1, 1, activate},
    {"block", 1, 1, setBlocked},
    {"unblock", 1, 1, setBlocked},
    {"initialize_queue", 1, 2, initializeQueue},
    {"set_teardown_handler", 2, 2,
     [](Call call) { return setHandler(call, call.program.teardownHandlers, call.types.color); }},
    {"set_empty_queue_handler", 2, 2, setEmptyQueueHandler},
    {"queue_flush", 1, 1, flushQueue},
});

} // namespace

std::span<const Builtin> taskBuiltins() { return builtins; }

} // namespace tessera::sim
