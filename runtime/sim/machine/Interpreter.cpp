// Runs a task's instructions. They run ahead of the clock, adding up their cost, as far as the
// next one that something outside the task could notice.
#include "runtime/sim/machine/Fabric.h"

namespace tessera::sim {

void Pe::pushFrame(int function, int firstRegister) {
  constexpr int stackAlignment = 16;
  constexpr size_t maxCalls = peMemoryLimit / 4;
  const Function &callee = program->functions[function];
  const int end = frames.empty() ? static_cast<int>(program->image.size())
                                 : frames.back().stackAddress + frames.back().function->stackBytes;
  const int address = (end + stackAlignment - 1) / stackAlignment * stackAlignment;
  const size_t top = address + callee.stackBytes;
  if (top > peMemoryLimit || frames.size() > maxCalls)
    fail("ran out of PE memory: the stack overflows in the call of '", callee.name, "'");
  if (callee.stackBytes != 0 && top > memory.size())
    memory.resize(top);
  if (const size_t needed = firstRegister + callee.slots + 1; needed > registers.size())
    registers.resize(needed);
  frames.push_back({&callee, 0, firstRegister, address});
}

uint8_t *Pe::access(int64_t address, int size, bool isWrite) {
  if (address < Program::firstAddress || address + size > std::ssize(memory)) [[unlikely]]
    fail("address ", address, " is outside every variable",
         address >= peMemoryLimit && address <= UINT16_MAX
             ? "; raw configuration registers are not supported, so use <tile_config>"
             : "");
  if (liveThreads != 0)
    checkTouch({address, address + size}, isWrite);
  return &memory[address];
}

uint64_t Pe::divide(const Instruction &instruction, uint64_t a, uint64_t b) const {
  const bool wantsQuotient = instruction.opcode == Opcode::Divide;
  if (b == 0)
    fail("division by zero");
  if (!instruction.isSigned)
    return wantsQuotient ? a / b : a % b;
  const auto left = static_cast<int64_t>(a), right = static_cast<int64_t>(b);
  if (right == -1)
    return wantsQuotient ? -a : 0;
  return wantsQuotient ? left / right : left % right;
}

static int bytesOf(const Instruction &instruction) {
  return static_cast<int>(std::bit_ceil((instruction.bits + 7U) / 8));
}

static uint64_t readScalar(const uint8_t *address, int size) {
  uint64_t value = *address;
  if (size == 8)
    std::memcpy(&value, address, 8);
  return size == 2 || size == 4 ? readElement(address, size) : value;
}

static void writeScalar(uint8_t *address, int size, uint64_t value) {
  if (size == 2 || size == 4)
    writeElement(address, size, static_cast<uint32_t>(value));
  else
    std::memcpy(address, &value, size);
}

/// A microthread that finishes changes the same bits as `@activate`, `@block` and `@unblock`.
static bool needsItsCycle(Intrinsic intrinsic, bool hasMicrothreads) {
  return intrinsic >= Intrinsic::SetTimer || (hasMicrothreads && intrinsic <= Intrinsic::Unblock);
}

void Pe::interpret(uint64_t now) {

  const uint64_t cycleEnd = (now + 1) * ticksPerCycle;
  Frame *frame = &frames.back();
  const Instruction *code = frame->function->code.data();
  uint64_t *r = &registers[frame->firstRegister];
  const auto switchFrame = [&] {
    frame = &frames.back();
    code = frame->function->code.data();
    r = &registers[frame->firstRegister];
  };
  // A loop or a recursion that never meets the fabric still lets the clock catch up now and then.
  constexpr int maxRepeats = 1024;
  int repeats = 0;
  const auto isFarAhead = [&](const Instruction &last) {
    const bool stops = ++repeats == maxRepeats;
    readyAt += stops ? uint64_t{last.cycles} * ticksPerCycle : 0;
    return stops;
  };

  for (;;) {
    const Instruction &i = code[frame->pc++];
    const auto wrap = [&](uint64_t value) { return wrapInteger(value, i.bits, i.isSigned); };
    const auto base = [&] { return i.a == noSlot ? 0 : static_cast<int64_t>(r[i.a]); };
    const auto isLess = [&](uint64_t a, uint64_t b) {
      return i.isSigned ? static_cast<int64_t>(a) < static_cast<int64_t>(b) : a < b;
    };
    const auto size = static_cast<int>(i.immediate);
    bool hasRun = true;
    switch (i.opcode) {
    case Opcode::Delay:
      break;
    case Opcode::Constant:
      r[i.to] = i.immediate;
      break;
    case Opcode::ConstantDsd:
      std::memcpy(&r[i.to], &program->dsds[i.immediate], sizeof(Dsd));
      break;
    case Opcode::Copy:
      if (i.immediate == 1)
        r[i.to] = r[i.a];
      else
        std::memmove(&r[i.to], &r[i.a], sizeof(Dsd));
      break;
    case Opcode::Load:
      r[i.to] = wrap(readScalar(access(base() + i.immediate, bytesOf(i), false), bytesOf(i)));
      break;
    case Opcode::Store:
      writeScalar(access(base() + i.immediate, bytesOf(i), true), bytesOf(i), r[i.b]);
      break;
    case Opcode::LoadDsd:
      std::memcpy(&r[i.to], access(base() + i.immediate, sizeof(Dsd), false), sizeof(Dsd));
      break;
    case Opcode::StoreDsd:
      std::memcpy(access(base() + i.immediate, sizeof(Dsd), true), &r[i.b], sizeof(Dsd));
      break;
    case Opcode::CopyMemory:
    case Opcode::ClearMemory:
      if (i.opcode == Opcode::ClearMemory)
        std::memset(access(base(), size, true), 0, size);
      else
        std::memmove(access(base(), size, true), access(static_cast<int64_t>(r[i.b]), size, false),
                     size);
      readyAt += uint64_t{1} * size * fabric->costs.elementTicks[0] / 4;
      break;
    case Opcode::StackAddress:
      r[i.to] = frame->stackAddress + i.immediate;
      break;
    case Opcode::Index:
      r[i.to] = base() + (r[i.b] * i.immediate);
      break;
    case Opcode::CheckIndex:
      if (r[i.a] >= static_cast<uint64_t>(i.immediate)) [[unlikely]]
        warn(concat("an index is out of bounds for an array of length ", i.immediate));
      break;
    case Opcode::Add:
      r[i.to] = wrap(r[i.a] + r[i.b]);
      break;
    case Opcode::Subtract:
      r[i.to] = wrap(r[i.a] - r[i.b]);
      break;
    case Opcode::Multiply:
      r[i.to] = wrap(r[i.a] * r[i.b]);
      break;
    case Opcode::Divide:
    case Opcode::Remainder:
      r[i.to] = wrap(divide(i, r[i.a], r[i.b]));
      break;
    case Opcode::And:
      r[i.to] = r[i.a] & r[i.b];
      break;
    case Opcode::Or:
      r[i.to] = r[i.a] | r[i.b];
      break;
    case Opcode::Xor:
      r[i.to] = r[i.a] ^ r[i.b];
      break;
    case Opcode::ShiftLeft:
      r[i.to] = r[i.b] > 63 ? 0 : wrap(r[i.a] << r[i.b]);
      break;
    case Opcode::ShiftRight:
      if (i.isSigned)
        r[i.to] = static_cast<int64_t>(r[i.a]) >> std::min<uint64_t>(r[i.b], 63);
      else
        r[i.to] = r[i.b] > 63 ? 0 : r[i.a] >> r[i.b];
      break;
    case Opcode::Equal:
      r[i.to] = r[i.a] == r[i.b];
      break;
    case Opcode::NotEqual:
      r[i.to] = r[i.a] != r[i.b];
      break;
    case Opcode::Less:
      r[i.to] = isLess(r[i.a], r[i.b]);
      break;
    case Opcode::LessEqual:
      r[i.to] = !isLess(r[i.b], r[i.a]);
      break;
    case Opcode::Wrap:
      r[i.to] = wrap(r[i.a]);
      break;
    case Opcode::FloatAdd:
      r[i.to] = asBits(asFloat(r[i.a]) + asFloat(r[i.b]));
      break;
    case Opcode::FloatSubtract:
      r[i.to] = asBits(asFloat(r[i.a]) - asFloat(r[i.b]));
      break;
    case Opcode::FloatMultiply:
      r[i.to] = asBits(asFloat(r[i.a]) * asFloat(r[i.b]));
      break;
    case Opcode::FloatDivide:
      r[i.to] = asBits(asFloat(r[i.a]) / asFloat(r[i.b]));
      break;
    case Opcode::FloatEqual:
      r[i.to] = asFloat(r[i.a]) == asFloat(r[i.b]);
      break;
    case Opcode::FloatNotEqual:
      r[i.to] = asFloat(r[i.a]) != asFloat(r[i.b]);
      break;
    case Opcode::FloatLess:
      r[i.to] = asFloat(r[i.a]) < asFloat(r[i.b]);
      break;
    case Opcode::FloatLessEqual:
      r[i.to] = asFloat(r[i.a]) <= asFloat(r[i.b]);
      break;
    case Opcode::IntegerToFloat:
      r[i.to] = asBits(i.isSigned ? static_cast<float>(static_cast<int64_t>(r[i.a]))
                                  : static_cast<float>(r[i.a]));
      break;
    case Opcode::FloatToInteger:
      r[i.to] = wrap(floatToInteger(asFloat(r[i.a])));
      break;
    case Opcode::HalfToFloat:
      r[i.to] = asBits(decodeHalf(static_cast<uint32_t>(r[i.a]), static_cast<HalfFormat>(size)));
      break;
    case Opcode::FloatToHalf:
      r[i.to] = encodeHalf(asFloat(r[i.a]), static_cast<HalfFormat>(size));
      break;
    case Opcode::Math:
      r[i.to] = asBits(static_cast<float>(
          mathFunctions()[i.immediate].evaluate(asFloat(r[i.a]), asFloat(r[i.b]))));
      break;
    case Opcode::Jump:
      if (std::exchange(frame->pc, size) > size && isFarAhead(i))
        return;
      break;
    case Opcode::JumpIfZero:
      frame->pc = r[i.a] == 0 ? size : frame->pc;
      break;
    case Opcode::Call:
    case Opcode::CallIndirect:
      if (i.opcode == Opcode::CallIndirect && r[i.a] - 1 >= program->functions.size())
        fail("this pointer holds no function");
      pushFrame(i.opcode == Opcode::Call ? size : static_cast<int>(r[i.a] - 1),
                frame->firstRegister + i.to);
      if (isFarAhead(i))
        return;
      switchFrame();
      break;
    case Opcode::Return:
      std::copy_n(r + i.a, size, r);
      if (frames.size() == 1) {
        lastLocation = frame->function->location;
        frames.clear();
        state = State::Idle;
        return;
      }
      frames.pop_back();
      switchFrame();
      break;
    case Opcode::SetDsdField: {
      Dsd dsd;
      std::memcpy(static_cast<void *>(&dsd), &r[i.to], sizeof(Dsd));
      if (!setDsdField(dsd, static_cast<DsdField>(size), base()))
        fail(describeDsdRange(dsd, static_cast<DsdField>(size), base()));
      std::memcpy(&r[i.to], &dsd, sizeof(Dsd));
      break;
    }
    case Opcode::Vector:
      hasRun = startOperation(program->sites[size], r, now);
      r[i.to] = 1;
      if (state == State::Streaming)
        return;
      break;
    case Opcode::LoadDsr:
      hasRun = liveThreads == 0 || readyAt < cycleEnd;
      if (hasRun)
        loadDsr(program->sites[size], r);
      break;
    case Opcode::MapLength:
    case Opcode::MapRead:
    case Opcode::MapWrite:
    case Opcode::MapEnd:
      hasRun = stepMap(i, r, now);
      if (state == State::Streaming)
        return;
      break;
    case Opcode::Intrinsic:
      hasRun = readyAt < cycleEnd || !needsItsCycle(static_cast<Intrinsic>(size), liveThreads != 0);
      if (hasRun)
        r[i.to] = runIntrinsic(static_cast<Intrinsic>(size), &r[i.a]);
      break;
    }
    if (!hasRun) {
      --frame->pc;
      return;
    }
    readyAt += uint64_t{i.cycles} * ticksPerCycle;
  }
}

} // namespace tessera::sim
