// Starts and finishes DSD operations. One on memory alone runs at once, as vector loops.
#include "runtime/sim/machine/Fabric.h"

#include <algorithm>

namespace tessera::sim {

Cursor::Cursor(const Dsd &dsd, int width, int64_t position)
    : address(dsd.base), step(dsd.stride[0] * width), left(INT_MAX) {
  if (dsd.kind == DsdKind::Circular) {
    position %= dsd.extent[1];
    left = dsd.extent[1] - static_cast<int>(position);
  }
  if (dsd.rank == 1) {
    address += static_cast<int>(position) * step;
    return;
  }
  left = dsd.extent[0];
  for (int count = 0; position > 0; position -= count)
    advance(dsd, width, count = static_cast<int>(std::min<int64_t>(position, left)));
}

void Cursor::nextRow(const Dsd &dsd, int width) {
  if (dsd.rank == 1) {
    left = dsd.kind == DsdKind::Circular ? dsd.extent[1] : INT_MAX;
    address = dsd.base;
    return;
  }
  int d = 1;
  while (d + 1 < dsd.rank && ++index[d] == dsd.extent[d])
    index[d++] = 0;
  address += (dsd.stride[d] * width) - step;
  left = dsd.extent[0];
}

static Span footprintOf(const Stream &stream, int64_t count) {
  const Dsd &dsd = stream.dsd;
  if (dsd.kind == DsdKind::Circular)
    count = dsd.extent[1];
  Span span = {dsd.base, dsd.base + stream.width};
  int64_t covered = 0;
  for (int d = 0; d < dsd.rank; ++d) {
    const int64_t reach = (dsd.stride[d] + covered) * ((dsd.rank == 1 ? count : dsd.extent[d]) - 1);
    (reach < 0 ? span.begin : span.end) += reach * stream.width;
    covered += reach;
  }
  return span;
}

static uint32_t valueOf(Scalar scalar, const uint64_t *registers) {
  return scalar.slot < 0 ? scalar.value : static_cast<uint32_t>(registers[scalar.slot]);
}

static Dsd dsdOf(const Operand &operand, const uint64_t *registers) {
  Dsd dsd = operand.dsd;
  if (operand.where.slot >= 0)
    std::memcpy(static_cast<void *>(&dsd), &registers[operand.where.slot], sizeof(Dsd));
  return dsd;
}

static OperationOptions optionsOf(const Site &site, const uint64_t *registers) {
  OperationOptions options = site.options;
  if (site.onDoneSlot >= 0)
    options.onDone.id = static_cast<uint8_t>(registers[site.onDoneSlot]);
  if (site.onControlSlot >= 0)
    options.onControl.id = static_cast<uint8_t>(registers[site.onControlSlot]);
  return options;
}

Dsr &Pe::dsrOf(const Operand &operand, const uint64_t *registers) {
  const auto id =
      static_cast<int>((operand.dsrFile * dsrsPerFile) + valueOf(operand.where, registers));
  const auto found = std::ranges::find(program->dsrs, id);
  if (found == program->dsrs.end())
    fail("this DSR did not come from @get_dsr");
  return extras().dsrs[found - program->dsrs.begin()];
}

void Pe::loadDsr(const Site &site, const uint64_t *registers) {
  Dsr &dsr = dsrOf(site.operands[0], registers);
  if (liveThreads != 0)
    checkFree({.dsr = static_cast<int>(&dsr - extras().dsrs.data())});
  const Operand &source = site.operands[1];
  dsr = {.kind = source.kind, .options = optionsOf(site, registers)};
  if (source.kind == Operand::Kind::Fifo)
    dsr.fifo = static_cast<int>(valueOf(source.where, registers));
  else
    dsr.dsd = dsdOf(source, registers);
}

void Pe::attachQueue(Stream &stream) const {
  const Dsd &dsd = stream.dsd;
  const bool isInput = stream.kind == Stream::Kind::FabricIn;
  const auto &indices = isInput ? inputBuffers : outputBuffers;
  int found = -1;
  if (isInput && dsd.anchor < colorCount && hasBit(program->queuelessColors, dsd.anchor))
    found = findInput(dsd.anchor);
  if (found < 0 && dsd.base < queueCount) {
    found = indices[dsd.base];
  } else if (!isInput) {
    const auto *bound = std::ranges::find_if(
        indices, [&](int i) { return i >= 0 && buffers[i].color == dsd.anchor; });
    found = bound == indices.end() ? indices[0] : *bound;
  }
  const bool namesColor = !isInput && !fabric->architecture.isWse3;
  if (found < 0 || (buffers[found].color < 0 && !namesColor))
    fail(isInput ? "input" : "output", " queue ",
         dsd.base < queueCount ? concat(dsd.base, ' ') : "",
         "is used but not initialized; call @initialize_queue");
  stream.resource = static_cast<uint8_t>(found);
  if (!namesColor)
    stream.dsd.anchor = static_cast<uint8_t>(buffers[found].color);
  if (stream.width == 4)
    stream.dsd.flags &= ~Dsd::isPacked;
}

/// Options that were loaded into a DSR hold for every operation on it.
static void merge(OperationOptions &options, const OperationOptions &loaded) {
  options.isAsync |= loaded.isAsync;
  options.stopsOnControl |= loaded.stopsOnControl;
  options.priority = std::max(options.priority, loaded.priority);
  if (options.microthread < 0)
    options.microthread = loaded.microthread;
  if (options.onDone.action == Completion::Action::None)
    options.onDone = loaded.onDone;
  if (options.onControl.action == Completion::Action::None)
    options.onControl = loaded.onControl;
}

void Pe::openStream(Stream &stream, const Operand &operand, const uint64_t *registers,
                    OperationOptions &options) {
  Operand::Kind kind = operand.kind;
  if (kind == Operand::Kind::Dsd) {
    stream.dsd = dsdOf(operand, registers);
  } else if (kind == Operand::Kind::Dsr) {
    const Dsr &dsr = dsrOf(operand, registers);
    stream.dsr = static_cast<int>(&dsr - extras().dsrs.data());
    if (dsr.kind == Operand::Kind::None)
      fail(describeDsr(stream.dsr), " is used before @load_to_dsr");
    kind = dsr.kind;
    stream.dsd = dsr.dsd;
    stream.position = dsr.position;
    stream.value = dsr.fifo;
    merge(options, dsr.options);
  } else {
    stream.value = valueOf(operand.where, registers);
  }

  if (kind == Operand::Kind::Pointer) {
    const auto address = static_cast<uint16_t>(stream.value);
    stream.dsd = {.kind = DsdKind::Memory1, .base = address, .anchor = address};
  } else if (kind == Operand::Kind::Fifo) {
    stream.kind = Stream::Kind::Fifo;
    stream.resource = static_cast<uint8_t>(stream.value);
    if (stream.value >= program->fifos.size())
      fail("this FIFO did not come from @allocate_fifo");
    return;
  } else if (kind != Operand::Kind::Dsd) {
    return;
  }
  if (stream.dsd.isFabric()) {
    stream.kind =
        stream.dsd.kind == DsdKind::FabricIn ? Stream::Kind::FabricIn : Stream::Kind::FabricOut;
    if (stream.dsd.has(Dsd::isLowPriority))
      options.priority = Priority::Low;
    return attachQueue(stream);
  }
  const bool isCircular = stream.dsd.kind == DsdKind::Circular;
  if (stream.dsd.kind == DsdKind::None || stream.dsd.rank < 1 || stream.dsd.rank > 4 ||
      (isCircular && stream.dsd.extent[1] == 0))
    fail("this DSD was never set, or has been overwritten");
  stream.kind = Stream::Kind::Memory;
}

int64_t Pe::lengthOf(const Stream &stream, bool isDestination) const {
  if (stream.kind == Stream::Kind::Scalar)
    return 0;
  int64_t length = stream.dsd.length();
  if (stream.kind == Stream::Kind::Fifo)
    length = rarities ? rarities->fifos[stream.resource].length[isDestination ? 1 : 0] : 0;
  return length == endlessExtent && stream.dsd.rank == 1 ? Operation::endless : length;
}

int64_t Pe::countElements(const Operation &operation) const {
  std::array<int64_t, 3> lengths = {};
  int64_t count = 0;
  bool hasEmptyDsd = false;
  for (const int i : {1, 2, 0}) {
    const Stream &stream = operation.streams[i];
    lengths[i] = lengthOf(stream, i == 0);
    // One that stays on a single element, as a pointer does, suits any length.
    const bool isFixed = stream.isMemory() && stream.dsd.rank == 1 && stream.dsd.stride[0] == 0;
    if (count == 0 || (count == Operation::endless && lengths[i] != 0 && !isFixed))
      count = lengths[i];
    hasEmptyDsd |= lengths[i] == 0 && !isFixed && (stream.isMemory() || stream.isFabric());
    if (isFixed && count != lengths[i])
      lengths[i] = 0;
  }
  for (int i = 0; i < 3; ++i)
    if (operation.streams[i].isFabric() && operation.streams[i].dsd.has(Dsd::isPacked))
      for (const int64_t other : std::array(lengths))
        if (other == 2 * lengths[i] && other != 0)
          count = lengths[i] = other;

  // Published programs leave extents stale, and count on the shortest operand to end the operation.
  const int64_t first = count;
  for (int i = 0; i < 3; ++i) {
    const Stream &stream = operation.streams[i];
    const bool isFree =
        lengths[i] == Operation::endless || (lengths[i] == 0 && stream.dsd.rank == 1);
    if (lengths[i] == first || isFree)
      continue;
    warn(concat("the operands of @", operation.code->name, " have unequal lengths"),
         concat(", ", first, " and ", lengths[i]));
    if (i != 0 || stream.isMemory())
      count = std::min(count, lengths[i]);
    hasEmptyDsd |= count == 0;
  }
  if (hasEmptyDsd)
    warn("a DSD has extent 0, and what the hardware does with that is unconfirmed");
  return count == 0 && !hasEmptyDsd ? 1 : count;
}

/// For the rows at which the cursors stand.
int Pe::ticksPerElement(const Operation &operation) const {
  const Costs &costs = fabric->costs;
  const auto rate = static_cast<size_t>(operation.code->rate);
  const auto &[destination, first, second] = operation.streams;
  int ticks = costs.elementTicks[rate];
  if (first.cursor.step != 0 && second.cursor.step != 0) {
    const int distance = (first.cursor.address - second.cursor.address) & 15;
    const bool isStrict =
        costs.needsOppositeBanks && operation.code->rate != RateClass::MultiplyAdd32;
    if (isStrict ? distance != 8 : distance == 0)
      ticks = costs.clashTicks[rate];
  }
  // A stride gives up the SIMD lanes, and a multiple of 16 bytes stays on the same banks.
  int stridedSources = 0, step = 0;
  for (const Stream &stream : operation.streams) {
    if (stream.cursor.step == 0 || stream.cursor.step == stream.width)
      continue;
    stridedSources += &stream == &destination ? 0 : 1;
    step |= stream.cursor.step;
  }
  if (step != 0 || (destination.isMemory() && destination.cursor.step == 0))
    ticks = std::max(ticks, ticksPerCycle);
  if (stridedSources == 2 && step % 16 == 0)
    ticks = std::max(ticks, (step % 32 == 0 ? 3 : 2) * ticksPerCycle);
  return ticks;
}

void Pe::runInMemory(Operation &operation) {
  auto &[destination, first, second] = operation.streams;
  const auto start = [&](Stream &stream) {
    return stream.isMemory() ? &memory[stream.cursor.address]
                             : reinterpret_cast<uint8_t *>(&stream.value);
  };
  int64_t ticks = 0;
  for (int64_t left = operation.count; left > 0;) {
    int count = static_cast<int>(std::min<int64_t>(left, INT_MAX));
    for (const Stream &stream : operation.streams)
      count = stream.isMemory() ? std::min(count, stream.cursor.left) : count;
    operation.code->row({start(destination), start(first), start(second), destination.cursor.step,
                         first.cursor.step, second.cursor.step, count},
                        operation.state);
    left -= count;
    ticks += (int64_t{count} * ticksPerElement(operation)) +
             (left > 0 ? fabric->costs.row * ticksPerCycle : 0);
    for (Stream &stream : operation.streams)
      if (stream.isMemory())
        stream.cursor.advance(stream.dsd, stream.width, count);
  }
  readyAt += (ticks + ticksPerCycle - 1) / ticksPerCycle * ticksPerCycle;
  operation.remaining = 0;
}

int Pe::chooseMicrothread(const Operation &operation) const {
  if (!operation.options.isAsync)
    return mainThread;
  if (operation.options.microthread >= 0)
    return operation.options.microthread;
  for (const Stream &stream : operation.streams) {
    if (stream.isFabric() && stream.dsd.base < queueCount)
      return stream.dsd.base;
    if (stream.isFabric() && buffers[stream.resource].queue >= 0)
      return buffers[stream.resource].queue;
  }
  // No queue gives it a number, so any will do.
  return std::max<int>(std::bit_width(static_cast<uint8_t>(~liveThreads)), 1) - 1;
}

void Pe::launchOperation(const Operation &operation) {
  const int thread = chooseMicrothread(operation);
  for (const Stream &stream : operation.streams)
    checkFree(stream);
  if (hasBit(liveThreads, thread))
    conflict(thread, concat("microthread ", thread, " is still in use"));
  for (const Stream &stream : operation.streams)
    if (stream.isFabric() && std::exchange(buffers[stream.resource].isInUse, true))
      fail("two operands read the same input queue");
  if (operationSlots[thread] < 0) {
    operationSlots[thread] = static_cast<int8_t>(operations.size());

    operations.emplace_back();
  }
  Operation &live = operationOn(thread) = operation;
  live.ticksPerElement =
      std::max(fabric->costs.elementTicks[static_cast<size_t>(operation.code->rate)],
               fabric->costs.fabricElementTicks);
  live.isPlain = !operation.options.stopsOnControl &&
                 std::ranges::none_of(operation.streams, [&](const Stream &stream) {
                   const bool changesColor = stream.kind == Stream::Kind::FabricOut &&
                                             buffers[stream.resource].color != stream.dsd.anchor;
                   return stream.kind == Stream::Kind::Fifo || changesColor ||
                          (stream.isFabric() && stream.dsd.flags != 0);
                 });
  liveThreads |= 1U << thread;
  if (thread == mainThread) {
    state = State::Streaming;
    return;
  }
  // On WSE-2, only the microthread of an input queue outranks the running task by default.
  if (live.options.priority == Priority::Default && !fabric->architecture.isWse3)
    live.options.priority =
        live.streams[0].isFabric() ? Priority::Low : program->inputQueues[thread].priority;
  live.taskSerial = taskSerial;
  live.startsAt = (readyAt / ticksPerCycle) + fabric->costs.microthreadStart;
  alertUntil = std::max(alertUntil, live.startsAt);
}

bool Pe::startOperation(const Site &site, const uint64_t *registers, uint64_t now) {
  const VectorOperation &code = *site.operation;
  Operation operation = {.code = &code,
                         .state = {valueOf(site.factor, registers), fabric->layout.halfFormat},
                         .index = static_cast<uint16_t>(valueOf(site.index, registers)),
                         .options = optionsOf(site, registers)};
  const std::array elements = {code.result, code.first, code.second};
  bool isInMemory = true;
  for (size_t i = 0; i < elements.size(); ++i) {
    Stream &stream = operation.streams[i];
    stream.width = static_cast<uint8_t>(widthOf(elements[i]));
    openStream(stream, site.operands[i], registers, operation.options);
    isInMemory &= stream.isMemory() || stream.kind == Stream::Kind::Scalar;
  }
  if (!isInMemory && readyAt / ticksPerCycle > now)
    return false;
  operation.location = site.location.isUsers() ? site.location : location();
  if (isInMemory && operation.options.isAsync)
    fail("'.async' needs a fabric operand; an operation on memory alone is synchronous");
  if (fabric->architecture.isWse3 && operation.streams[1].isFabric() &&
      operation.streams[2].isFabric())
    fail("WSE-3 permits one fabric input for each operation");
  operation.count = operation.remaining = countElements(operation);
  if (isInMemory && operation.count == Operation::endless)
    fail("this operation on memory would never end");

  for (Stream &stream : operation.streams) {
    if (!stream.isMemory() || operation.count == 0)
      continue;
    if (stream.dsd.has(Dsd::usesIndex))
      stream.dsd.base += 2 * operation.index;
    stream.cursor = Cursor(stream.dsd, stream.width, stream.position);
    stream.footprint = footprintOf(stream, operation.count);
    // One that a control wavelet may end is checked as it goes.
    if (!operation.options.stopsOnControl)
      checkBounds(stream, stream.footprint, operation.location);
  }
  checkOverlap(operation);
  if (liveThreads != 0)
    checkAgainstMicrothreads(operation);

  operation.state.carry = carry && code.name == "addc16";
  if (!isInMemory && operation.count > 0) {
    launchOperation(operation);
    return true;
  }
  runInMemory(operation);
  finishOperation(operation, false);
  return true;
}

void Pe::saveAddress(const Stream &stream, int64_t count) {
  Dsr &dsr = extras().dsrs[stream.dsr];
  if (!dsr.options.savesAddress || !stream.isMemory() || count == 0)
    return;
  if (dsr.dsd.kind == DsdKind::Circular)
    dsr.position = static_cast<int>((dsr.position + count) % dsr.dsd.extent[1]);
  else
    dsr.dsd.base += Cursor(stream.dsd, stream.width, count).address - stream.dsd.base;
}

void Pe::finishOperation(Operation &operation, bool isInterrupted) {
  carry = operation.state.carry;
  for (const Stream &stream : operation.streams) {
    if (stream.dsr >= 0)
      saveAddress(stream, operation.count - operation.remaining);
    if (stream.isFabric() && operation.count > 0)
      buffers[stream.resource].isInUse = false;
    if (stream.kind == Stream::Kind::Fifo)
      extras().fifos[stream.resource].length[&stream == operation.streams.data() ? 1 : 0] =
          static_cast<int>(std::min<int64_t>(operation.remaining, endlessExtent));
  }
  const Completion &onControl = operation.options.onControl;
  complete(isInterrupted && onControl.action != Completion::Action::None
               ? onControl
               : operation.options.onDone);
}

bool Pe::stepMap(const Instruction &instruction, uint64_t *registers, uint64_t now) {
  const Site &site = program->sites[instruction.immediate];
  const bool isWrite = instruction.opcode == Opcode::MapWrite;
  Operation operation;
  Stream &stream = operation.streams[isWrite ? 0 : 1];
  stream.width = static_cast<uint8_t>(instruction.bits / 8);
  openStream(stream, site.operands[0], registers, operation.options);
  const int64_t position =
      instruction.a == noSlot ? INT64_MAX : static_cast<int64_t>(registers[instruction.a]);
  if (instruction.opcode == Opcode::MapLength) {
    registers[instruction.to] = std::min(position, lengthOf(stream, false));
    return true;
  }
  if (instruction.opcode == Opcode::MapEnd) {
    if (stream.dsr >= 0)
      saveAddress(stream, position);
    return true;
  }
  if (stream.isMemory()) {
    const int address = Cursor(stream.dsd, stream.width, stream.position + position).address;
    checkBounds(stream, {address, address + stream.width}, site.location);
    uint8_t *element = access(address, stream.width, isWrite);
    if (isWrite)
      writeElement(element, stream.width, static_cast<uint32_t>(registers[instruction.b]));
    else
      registers[instruction.to] =
          wrapInteger(readElement(element, stream.width), instruction.bits, instruction.isSigned);
    return true;
  }

  // On the fabric, an element is a synchronous move of its own, to or from a register.
  if (stream.kind != (isWrite ? Stream::Kind::FabricOut : Stream::Kind::FabricIn))
    fail("this DSD cannot be ", isWrite ? "the output" : "an input", " of @map");
  if (readyAt / ticksPerCycle > now)
    return false;
  operation.code = &*std::ranges::find(vectorOperations(), stream.width == 4 ? "mov32" : "mov16",
                                       &VectorOperation::name);
  operation.options = {};
  operation.count = operation.remaining = 1;
  operation.location = location();
  if (isWrite)
    operation.streams[1].value = static_cast<uint32_t>(registers[instruction.b]);
  launchOperation(operation);
  return true;
}

} // namespace tessera::sim
