// Moves fabric and FIFO operations on, element by element. They and the running task share one
// issue slot.
#include "runtime/sim/machine/Router.h"

namespace tessera::sim {

/// Marks a control wavelet on its way through a FIFO.
static constexpr uint32_t transformedControl = 1U << 31;

inline Pe::Progress Pe::advancePlain(Operation &operation, uint64_t now) {
  auto &[destination, first, second] = operation.streams;
  const auto isLate = [&](const Stream &source) {
    return source.kind == Stream::Kind::FabricIn && !buffers[source.resource].isReady(now);
  };
  if (isLate(first) || isLate(second) ||
      (destination.kind == Stream::Kind::FabricOut && !buffers[destination.resource].hasRoom(now)))
    return Progress::Stalled;
  const auto next = [&](Stream &stream) {
    uint8_t *element = memory.data() + stream.cursor.address;
    stream.cursor.advance(stream.dsd, stream.width);
    return element;
  };
  const auto read = [&](Stream &source) {
    if (source.isMemory())
      return readElement(next(source), source.width);
    return source.kind == Stream::Kind::Scalar ? source.value
                                               : takeInput(source.resource, now).data;
  };
  const uint32_t a = read(first), b = read(second);
  const uint32_t result = operation.code->element(a, b, operation.state);
  if (destination.isMemory())
    writeElement(next(destination), destination.width, result);
  else if (destination.kind == Stream::Kind::FabricOut)
    send(destination.resource, {result}, now);
  else
    destination.value = result;
  return --operation.remaining == 0 ? Progress::Finished : Progress::Advanced;
}

Pe::Progress Pe::checkFifo(const Operation &operation, const Stream &stream, bool isWrite) {
  const FifoConfig &config = program->fifos[stream.resource];
  Fifo &fifo = extras().fifos[stream.resource];
  if (isWrite ? fifo.size + stream.width <= config.size : fifo.size >= stream.width)
    return Progress::Advanced;
  (isWrite ? fifo.wasFull : fifo.wasEmpty) = true;
  const FifoConfig::Action action = isWrite ? config.onFull : config.onEmpty;
  if (action == FifoConfig::Action::Fault)
    failAt(operation.location, isWrite ? "the FIFO is full" : "the FIFO is empty");
  const bool waits = action == FifoConfig::Action::Suspend ||
                     (action == FifoConfig::Action::Default && operation.options.isAsync);
  return waits ? Progress::Stalled : Progress::Interrupted;
}

/// On WSE-2 an output queue takes on the color of each DSD in turn, once it has drained.
bool Pe::canSend(const Stream &stream, uint64_t now) {
  Buffer &queue = buffers[stream.resource];
  if (queue.color != stream.dsd.anchor && queue.isEmpty())
    bindOutput(queue, stream.dsd.anchor % colorCount);
  return queue.color == stream.dsd.anchor && queue.hasRoom(now);
}

uint32_t Pe::take(Operation &operation, int source, uint64_t now) {
  Stream &stream = operation.streams[source];
  if (stream.kind == Stream::Kind::Scalar || std::exchange(stream.holdsHalf, false))
    return stream.value;
  if (stream.kind == Stream::Kind::FabricIn) {
    const Wavelet wavelet = takeInput(stream.resource, now);
    stream.holdsHalf = stream.dsd.has(Dsd::isPacked);
    stream.value = wavelet.data >> 16;
    const bool isMarked = wavelet.isControl() && stream.dsd.has(Dsd::transformsControl);
    return wavelet.data | (isMarked ? transformedControl : 0);
  }
  if (stream.kind == Stream::Kind::Fifo) {
    const FifoConfig &config = program->fifos[stream.resource];
    Fifo &fifo = extras().fifos[stream.resource];
    uint32_t value = 0;
    for (int byte = 0; byte < stream.width; ++byte, --fifo.size)
      value |=
          uint32_t{memory[config.address + std::exchange(fifo.head, (fifo.head + 1) % config.size)]}
          << (8 * byte);
    if (std::exchange(fifo.wasFull, false) && config.activateOnPop >= 0)
      activated |= uint64_t{1} << config.activateOnPop;
    return value;
  }
  uint8_t *element = &memory[stream.cursor.address];
  const uint32_t value = readElement(element, stream.width);
  // A lone source counts as the second.
  const bool isSecond = source == 2 || operation.code->second == Element::None;
  if (operation.streams[0].isFabric() &&
      operation.streams[0].dsd.has(isSecond ? Dsd::zeroesSecond : Dsd::zeroesFirst))
    writeElement(element, stream.width, 0);
  stream.cursor.advance(stream.dsd, stream.width);
  return value;
}

void Pe::put(Operation &operation, uint32_t value, uint64_t now) {
  Stream &stream = operation.streams[0];
  const Dsd &dsd = stream.dsd;
  if (stream.isMemory()) {
    writeElement(&memory[stream.cursor.address], stream.width, value);
    stream.cursor.advance(dsd, stream.width);
  } else if (stream.kind == Stream::Kind::Fifo) {
    const FifoConfig &config = program->fifos[stream.resource];
    Fifo &fifo = extras().fifos[stream.resource];
    for (int byte = 0; byte < stream.width; ++byte)
      memory[config.address + ((fifo.head + fifo.size++) % config.size)] =
          static_cast<uint8_t>(value >> (8 * byte));
    if (std::exchange(fifo.wasEmpty, false) && config.activateOnPush >= 0)
      activated |= uint64_t{1} << config.activateOnPush;
  } else if (stream.kind == Stream::Kind::Scalar ||
             (dsd.has(Dsd::isPacked) && !stream.holdsHalf && operation.remaining > 1)) {
    stream.value = value;
    stream.holdsHalf = true;
  } else {
    Wavelet wavelet = {std::exchange(stream.holdsHalf, false) ? stream.value | (value << 16)
                                                              : value};
    if (dsd.has(Dsd::usesIndex))
      wavelet.data = (wavelet.data & 0xffff) | (uint32_t{operation.index} << 16);
    const bool isMarked = dsd.has(Dsd::transformsControl) && (value & transformedControl) != 0;
    wavelet.data &= isMarked ? ~transformedControl : ~0U;
    wavelet.flags = dsd.has(Dsd::isControl) || isMarked ? Wavelet::control : 0;
    if (dsd.has(Dsd::advancesSwitch) && operation.remaining == 1)
      wavelet.flags |= Wavelet::advancesSwitch;
    send(stream.resource, wavelet, now);
  }
}

Pe::Progress Pe::advance(Operation &operation, uint64_t now) {
  for (const int i : {1, 2, 0}) {
    const Stream &stream = operation.streams[i];
    if (stream.kind == Stream::Kind::FabricIn && !stream.holdsHalf) {
      const Buffer &queue = buffers[stream.resource];
      if (!queue.isReady(now))
        return Progress::Stalled;
      if (operation.options.stopsOnControl && queue.front().isControl()) {
        takeInput(stream.resource, now);
        return Progress::Interrupted;
      }
    } else if (stream.kind == Stream::Kind::FabricOut && !canSend(stream, now)) {
      return Progress::Stalled;
    } else if (stream.kind == Stream::Kind::Fifo) {
      if (const Progress progress = checkFifo(operation, stream, i == 0);
          progress != Progress::Advanced)
        return progress;
    }
  }
  for (const Stream &stream : operation.streams)
    if (stream.isMemory() && operation.options.stopsOnControl)
      checkBounds(stream, {stream.cursor.address, stream.cursor.address + stream.width},
                  operation.location);
  const uint32_t a = take(operation, 1, now), b = take(operation, 2, now);
  put(operation, operation.code->element(a, b, operation.state), now);
  return --operation.remaining == 0 ? Progress::Finished : Progress::Advanced;
}

/// The instruction that waited for the operation gets its result.
void Pe::resumeTask(const Operation &operation, bool isComplete) {
  const Frame &frame = frames.back();
  const Instruction &instruction = frame.function->code[frame.pc - 1];
  registers[frame.firstRegister + instruction.to] =
      instruction.opcode == Opcode::MapRead
          ? wrapInteger(operation.streams[0].value, instruction.bits, instruction.isSigned)
          : uint64_t{isComplete};
  state = State::Running;
}

bool Pe::stepOperations(uint64_t now) {
  const uint64_t cycleStart = now * ticksPerCycle, cycleEnd = cycleStart + ticksPerCycle;
  const bool isTaskBusy = state != State::Streaming && readyAt > cycleStart;
  bool hasMoved = false;
  const int first = nextThread;
  for (unsigned rest = std::rotr(static_cast<uint16_t>(liveThreads & ~blockedThreads), first);
       rest != 0; rest &= rest - 1) {
    if (issueAt >= cycleEnd)
      return true;
    const int thread = (std::countr_zero(rest) + first) % 16;
    Operation &operation = operationOn(thread);
    if (now < operation.startsAt)
      continue;
    if (isTaskBusy && operation.options.priority == Priority::Low) {
      hasMoved |= readyAt < cycleEnd;
      continue;
    }
    const Progress progress =
        operation.isPlain ? advancePlain(operation, now) : advance(operation, now);
    if (progress == Progress::Stalled)
      continue;
    hasMoved = true;
    nextThread = static_cast<uint8_t>(thread + 1);
    issueAt = std::max(issueAt, cycleStart) + operation.ticksPerElement;
    if (isTaskBusy)
      readyAt += operation.ticksPerElement;
    if (progress == Progress::Advanced)
      continue;
    liveThreads &= ~(1U << thread);
    finishOperation(operation, progress == Progress::Interrupted);
    if (thread == mainThread) {
      resumeTask(operation, progress == Progress::Finished);
      readyAt = cycleEnd;
    }
  }
  return hasMoved;
}

} // namespace tessera::sim
