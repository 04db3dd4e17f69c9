// One cycle of a PE, and how its CE picks and starts tasks and the host's commands.
#include "runtime/sim/machine/Router.h"

namespace tessera::sim {

/// The host's commands compete with the tasks under an id that no task can have.
static constexpr int commandTask = noControlTask;

uint64_t Pe::step(uint64_t now) {
  const uint64_t cycleEnd = (now + 1) * ticksPerCycle;
  bool hasMoved = state != State::Streaming && readyAt < cycleEnd && stepTasks(now);
  if (liveThreads != 0)
    hasMoved |= stepOperations(now);
  if (routable != 0)
    hasMoved |= route(now);
  if (hasHostInput || flushingQueues != 0) [[unlikely]]
    hasMoved |= stepRarities(now);
  if (hasMoved || now < alertUntil)
    return now + 1;
  return readyAt >= cycleEnd ? readyAt / ticksPerCycle : never;
}

bool Pe::stepTasks(uint64_t now) {
  readyAt = std::max(readyAt, now * ticksPerCycle);
  if (state == State::Idle && !startTask(now))
    return false;
  try {
    if (state == State::Running && readyAt / ticksPerCycle == now)
      interpret(now);
  } catch (Retry) {
    --frames.back().pc;
  }
  return true;
}

bool Pe::stepRarities(uint64_t now) {
  bool hasMoved = false;
  hasHostInput = false;
  for (auto &[color, wavelets] : extras().fromHost) {
    if (const int input = findInput(color);
        !wavelets.empty() && input >= 0 && buffers[input].hasRoom(now)) {
      deliver(input, {wavelets.front()}, now);
      wavelets.pop_front();
      hasMoved = true;
    }
    hasHostInput |= !wavelets.empty();
  }
  for (unsigned rest = flushingQueues; rest != 0; rest &= rest - 1) {
    const int bit = std::countr_zero(rest);
    const int buffer = (bit < queueCount ? outputBuffers : inputBuffers)[bit % queueCount];
    if (buffer >= 0 && !buffers[buffer].isEmpty())
      continue;
    flushingQueues &= ~(1U << bit);
    extras().pendingFlushes |= 1U << bit;
    activated |= uint64_t{1} << teardownTask;
    hasMoved = true;
  }
  return hasMoved;
}

void Pe::sendFromHost(int color, uint32_t data) {
  extras().fromHost[color].push_back(data);
  hasHostInput = true;
}

std::deque<uint32_t> &Pe::receivedByHost(int color) { return extras().toHost[color]; }

uint64_t Pe::nextRandom() {
  // SplitMix64.
  uint64_t z = randomState += 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

int Pe::taskOf(const Buffer &input) const {
  return fabric->architecture.isWse3 ? input.queue : input.color;
}

int Pe::pickTask(uint64_t ready) {
  if ((ready & highPriority) != 0)
    ready &= highPriority;
  if (fabric->options.seed != 0) {
    constexpr int maxDelay = 16;
    readyAt += nextRandom() % maxDelay * ticksPerCycle;
    for (uint64_t skipped = nextRandom() % std::popcount(ready); skipped > 0; --skipped)
      ready &= ready - 1;
    return std::countr_zero(ready);
  }
  const int id = (std::countr_zero(std::rotr(ready, nextTask)) + nextTask) % taskCount;
  nextTask = static_cast<uint8_t>((id + 1) % taskCount);
  return id;
}

bool Pe::startTask(uint64_t now) {
  uint64_t ready = activated & ~blocked;
  std::array<uint8_t, colorCount> inputOf = {};
  uint32_t withWavelet = 0;
  for (uint32_t rest = arrived; rest != 0; rest &= rest - 1) {
    const int i = firstInput + std::countr_zero(rest);
    const Buffer &input = buffers[i];
    const int id = taskOf(input);
    if (input.isInUse || hasBit(blocked, id) || !input.isReady(now))
      continue;
    const Wavelet wavelet = input.front();
    const bool isHeld =
        wavelet.controlTask() >= colorCount && hasBit(blocked, wavelet.controlTask());
    if (wavelet.isControl() ? isHeld : !program->tasks[id].isData)
      continue;
    withWavelet |= 1U << id;
    inputOf[id] = static_cast<uint8_t>(i);
  }
  ready |= withWavelet | (uint64_t{hasCommand()} << commandTask);
  if (ready == 0)
    return false;

  const int id = pickTask(ready);
  readyAt += static_cast<uint64_t>(fabric->costs.taskStart) * ticksPerCycle;
  ++taskSerial;
  activated &= ~(uint64_t{1} << id);
  if (id == commandTask)
    runCommand();
  else if (id < colorCount && hasBit(withWavelet, id))
    startWaveletTask(inputOf[id], now);
  else if (program->tasks[id].exists())
    enter(program->tasks[id], {});
  else if (id == teardownTask)
    startHandler();
  else
    fail("no task is bound to local task id ", id);
  return true;
}

void Pe::startWaveletTask(int input, uint64_t now) {
  const Wavelet wavelet = takeInput(input, now);
  const Buffer &buffer = buffers[input];
  const std::array halves = {wavelet.data, wavelet.data >> 16};
  if (!wavelet.isControl())
    return enter(program->tasks[taskOf(buffer)], halves);
  const int id = wavelet.controlTask();
  if (id == noControlTask)
    return;
  const int table = buffer.queue < 0 ? 0 : program->inputQueues[buffer.queue].controlTable;
  if (const auto found = program->controlTasks.find({table, id});
      found != program->controlTasks.end())
    return enter(found->second, halves);
  if (program->hasControlTable || !program->tasks[id].exists())
    fail("a control wavelet on color ", int{buffer.color}, " names task ", id,
         ", which is not bound");
  enter(program->tasks[id], halves);
}

/// Task 29 runs one handler at a time, for a color in teardown or a queue that has drained.
void Pe::startHandler() {
  Extras &pending = extras();
  const Entry *handler = nullptr;
  if (pending.pendingTeardowns != 0) {
    handler = &program->teardownHandlers[std::countr_zero(pending.pendingTeardowns)];
    pending.pendingTeardowns &= pending.pendingTeardowns - 1;
  } else if (pending.pendingFlushes != 0) {
    handler = &program->emptyQueueHandlers[std::countr_zero(pending.pendingFlushes)];
    pending.pendingFlushes &= pending.pendingFlushes - 1;
  }
  if (pending.pendingTeardowns != 0 || pending.pendingFlushes != 0)
    activated |= uint64_t{1} << teardownTask;
  if (handler && handler->exists())
    enter(*handler, {});
}

void Pe::enter(const Entry &entry, std::span<const uint32_t> arguments) {
  pushFrame(entry.function, 0);
  for (size_t i = 0; i < entry.parameters.size(); ++i)
    registers[i] =
        wrapInteger(arguments[i], entry.parameters[i].bits, entry.parameters[i].isSigned);
  state = State::Running;
}

void Pe::complete(Completion completion) {
  const uint64_t id = completion.id;
  if (completion.action != Completion::Action::None)
    runIntrinsic(completion.action == Completion::Action::Activate ? Intrinsic::Activate
                                                                   : Intrinsic::Unblock,
                 &id);
}

bool Pe::hasCommand() {
  for (; !isInLaunch && nextCommand < fabric->released; ++nextCommand)
    if (const Command &command = fabric->commands[nextCommand];
        !command.copy.streaming && command.covers(x, y))
      return true;
  return false;
}

void Pe::runCommand() {
  Command &command = fabric->commands[nextCommand++];
  const Export &symbol = program->exports[command.id];
  const ExportedName &exported = fabric->layout.names[command.id];
  if (!symbol.entry.exists() && symbol.address < 0)
    failAt(exported.location, concat("the host asks for '", exported.name, "', but ", program->file,
                                     " has no @export_symbol for it"));
  if (command.kind == Command::Kind::Launch) {
    isInLaunch = true;
    launchedAt = readyAt / ticksPerCycle;
    return enter(symbol.entry, command.arguments);
  }
  lastLocation = exported.location;
  copy(command);
  --command.unfinished;
}

void Pe::copy(const Command &command) {
  const Export &symbol = program->exports[command.id];
  const int width = command.copy.is16Bit ? 2 : 4;
  const int count = command.copy.elementsPerPe;
  const int64_t address =
      symbol.isPointer ? readElement(&memory[symbol.address], 2) : symbol.address;
  const auto [object, array] = variableAt(address);
  const std::string &name = fabric->layout.names[command.id].name;
  if (!object)
    fail("the host copies '", name, "', which points to no variable");

  const int64_t end = address + (int64_t{count} * width);
  if (end > array.end) {
    // Cerebras's own programs read a little too much.
    const std::string message = concat("the host copies ", count, " elements of '", name,
                                       "', which is past the end of ", describeAddress(address));
    if (command.kind == Command::Kind::ToDevice || end > peMemoryLimit)
      fail(message);
    warn(message);
    memory.resize(std::max<size_t>(memory.size(), end));
  }
  const auto [first, step] = command.hostElements(x, y);
  uint8_t *element = memory.data() + address;
  for (int k = 0; k < count; ++k, element += width) {
    if (command.kind == Command::Kind::ToDevice)
      writeElement(element, width, command.source[first + (k * step)]);
    else
      command.destination[first + (k * step)] = readElement(element, width);
  }
}

} // namespace tessera::sim
