#include "runtime/sim/csl/ProgramBuilder.h"

#include <algorithm>
#include <numeric>

namespace tessera::sim {

static int alignUp(int size, int alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

static int usualCost(const Instruction &instruction, const Costs &costs) {
  const int arithmetic = instruction.bits > 16 ? costs.wideArithmetic : costs.arithmetic;
  switch (instruction.opcode) {
  case Opcode::Load:
    return costs.load;
  case Opcode::Store:
    return costs.store;
  case Opcode::LoadDsd:
    return costs.dsdLoad;
  case Opcode::StoreDsd:
    return costs.dsdStore;
  case Opcode::SetDsdField:
    return costs.dsdEdit;
  case Opcode::Divide:
  case Opcode::Remainder:
  case Opcode::FloatDivide:
    return costs.divide;
  case Opcode::Math:
    return mathFunctions()[instruction.immediate].isCheap ? costs.floatArithmetic : costs.function;
  case Opcode::JumpIfZero:
  case Opcode::CallIndirect:
    return costs.branch;
  case Opcode::MapRead:
  case Opcode::MapWrite:
    return costs.mapElement;
  case Opcode::Index:
    return costs.arithmetic;
  case Opcode::Intrinsic:
    return costs.taskControl;
  default:
    break;
  }
  if (instruction.opcode >= Opcode::Add && instruction.opcode <= Opcode::LessEqual)
    return arithmetic;
  if (instruction.opcode >= Opcode::FloatAdd && instruction.opcode <= Opcode::FloatToInteger)
    return costs.floatArithmetic;
  return 0;
}

int Emitter::emit(Instruction instruction, Location location) {
  if (here() > 8 * peMemoryLimit)
    throw Failure(location, "ran out of PE memory: '" + function.name + "' has too much code");
  instruction.cycles = static_cast<uint8_t>(usualCost(instruction, costs));
  function.code.push_back(instruction);
  function.locations.push_back(location);
  return here() - 1;
}

void Emitter::discardFrom(int index) {
  function.code.resize(index);
  function.locations.resize(index);
}

int Emitter::allocate(int slots) {
  if (nextSlot + slots >= noSlot)
    throw Failure(function.location, "'" + function.name + "' holds too many values at once");
  function.slots = std::max(function.slots, nextSlot + slots);
  return std::exchange(nextSlot, nextSlot + slots);
}

int Emitter::allocateStack(std::string_view name, int size, int alignment) {
  const int offset = alignUp(function.stackBytes, alignment);
  function.stackBytes = offset + size;
  function.locals.push_back({std::string(name), offset, size});
  if (function.stackBytes > peMemoryLimit)
    throw Failure(function.location,
                  "ran out of PE memory for the local variables of '" + function.name + "'");
  return offset;
}

ProgramBuilder::ProgramBuilder(Session &session, Program &program, std::vector<int> addresses)
    : program(program), session(session), addresses(std::move(addresses)) {
  program.image.resize(Program::firstAddress);
}

static int alignmentOf(const Cell &cell) {
  return std::max({cell.alignment, cell.value.type->alignment, 2});
}

int ProgramBuilder::addressOf(const std::shared_ptr<Cell> &cell) {
  if (const auto known = placed.find(cell.get()); known != placed.end())
    return known->second;
  const Type &type = *cell->value.type;
  const std::string name(cell->name);
  if (type.isComptimeOnly)
    throw Failure(cell->location, concat(prefix, "'", name, "' has type '", type.name,
                                         "', which exists only at compile time"));
  const int address = cells.size() < addresses.size()
                          ? addresses[cells.size()]
                          : alignUp(static_cast<int>(program.image.size()), alignmentOf(*cell));
  dataBytes += type.size;
  if (dataBytes > peMemoryLimit || address + type.size > UINT16_MAX)
    throw Failure(cell->location,
                  concat(prefix, "ran out of PE memory: '", name, "' brings the data to ",
                         dataBytes, " bytes, and a PE has ", peMemoryLimit));
  placed[cell.get()] = address;
  cells.push_back(cell);
  program.objects.push_back({name, address, type.size});
  program.image.resize(std::max<size_t>(program.image.size(), address + type.size));
  write(address, cell->value);
  return address;
}

int ProgramBuilder::addressOf(const Reference &reference) {
  int address = addressOf(reference.cell);
  const Type *type = reference.cell->value.type;
  for (const int index : reference.path) {
    address += type->partOffset(index);
    type = type->partType(index);
  }
  return address;
}

uint64_t ProgramBuilder::bitsOf(const Value &value) {
  if (const auto *reference = value.find<Reference>())
    return static_cast<uint16_t>(addressOf(*reference));
  if (const auto *closure = value.find<Closure>()) {
    Instance instance{*closure, {}};
    for (const Field &parameter : value.type->element->fields)
      instance.arguments.push_back(Value::inSlot(parameter.type, 0));
    return request(instance) + 1;
  }
  if (value.type == session.types.color)
    runTimeColors |= 1U << static_cast<int>(value.number);
  return static_cast<uint64_t>(value.number);
}

void ProgramBuilder::write(int address, const Value &value) {
  if (value.type->isAggregate()) {
    const bool isZero = value.is(TypeKind::Array) && value.get<Parts>().size() == 1 &&
                        !value.part(0).payload && value.part(0).number == 0;
    for (int i = 0; i < value.type->count && !isZero; ++i)
      write(address + value.type->partOffset(i), value.part(i));
  } else if (value.is(TypeKind::Union)) {
    write(address, value.part(0));
  } else if (const auto *dsd = value.find<Dsd>()) {
    std::memcpy(&program.image[address], dsd, sizeof(Dsd));
  } else {
    const uint64_t bits = bitsOf(value);
    std::memcpy(program.image.data() + address, &bits, value.type->size);
  }
}

std::vector<int> ProgramBuilder::plan() const {
  std::vector<size_t> order(cells.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) {
    return std::tuple(-cells[i]->value.type->size, cells[i]->location.line, i);
  });
  std::vector<int> result(cells.size());
  int end = Program::firstAddress;
  for (const size_t i : order) {
    result[i] = alignUp(end, alignmentOf(*cells[i]));
    end = result[i] + cells[i]->value.type->size;
  }
  return result;
}

int ProgramBuilder::request(const Instance &instance) {
  const auto known = std::ranges::find(instances, instance);
  if (known != instances.end())
    return static_cast<int>(known - instances.begin());
  const Node &declaration = *instance.closure.function;
  if (instances.size() >= peMemoryLimit / 8)
    throw Failure(declaration.location, "ran out of PE memory: too many specialized functions");
  instances.push_back(instance);
  program.functions.push_back({std::string(declaration.name), declaration.location});
  return static_cast<int>(instances.size()) - 1;
}

void ProgramBuilder::checkQueueUse(const Claim &claim) const {
  const bool isInput = claim.kind == Claim::Kind::InputQueueUse;
  if ((isInput ? program.inputQueues : program.outputQueues)[claim.number].isInitialized)
    return;
  // This PE may never get there. If it does, the run fails.
  session.diagnostics.warn(claim.location,
                           concat(isInput ? "input" : "output", " queue ", claim.number,
                                  " is used but not initialized; call @initialize_queue"),
                           prefix);
}

void ProgramBuilder::checkClaim(const Claim &claim) const {
  const int n = claim.number;
  const bool isWse3 = session.architecture.isWse3;
  const auto reserved = [&](const char *what) {
    return concat(what, " ", n, " is reserved by memcpy");
  };
  // Cerebras's own programs borrow these between host commands.
  const auto borrow = [&](bool isReserved, const std::string &message) {
    if (importsMemcpy && isReserved)
      session.diagnostics.warn(claim.location, message, prefix);
  };
  const auto refuse = [&](bool isReserved, const std::string &message) {
    if (importsMemcpy && isReserved)
      throw Failure(claim.location, prefix + message);
  };
  switch (claim.kind) {
  case Claim::Kind::DataTask:
    return refuse(!isWse3 && n >= 21, reserved("color"));
  case Claim::Kind::LocalTask:
    if (!isWse3 && n < colorCount &&
        std::ranges::find(program.inputQueues, n, &QueueConfig::color) != program.inputQueues.end())
      throw Failure(claim.location, prefix + concat("local task id ", n,
                                                    " is also a color that this PE "
                                                    "receives on; on WSE-2 they share one table"));
    borrow(n >= 21 && n <= 23, reserved("local task id"));
    return refuse(n == 27 || n == 28 || n == 30, reserved("local task id"));
  case Claim::Kind::ControlTask:
    if (!program.hasControlTable && program.tasks[n].exists())
      throw Failure(claim.location,
                    prefix + concat("task id ", n, " is bound twice; '",
                                    program.functions[program.tasks[n].function].name,
                                    "' has it already"));
    return refuse(n >= 33 && n <= 37, reserved("control task id"));
  case Claim::Kind::Activation:
    if (!program.tasks[n].exists() && n != teardownTask)
      session.diagnostics.warn(claim.location, concat("no task is bound to local task id ", n),
                               prefix);
    return;
  case Claim::Kind::InputQueue:
    return borrow(n == 0 || (isWse3 && n == 1), reserved("input queue"));
  case Claim::Kind::OutputQueue:
    return borrow(n == 0, reserved("output queue"));
  case Claim::Kind::InputQueueUse:
  case Claim::Kind::OutputQueueUse:
    return checkQueueUse(claim);
  case Claim::Kind::Microthread:
    return borrow(n == 0, reserved("microthread"));
  case Claim::Kind::Dsr:
    return borrow(n == 0, reserved("DSR"));
  }
}

void ProgramBuilder::checkMemory(const TileCode &code) {
  // An estimate: nobody outside Cerebras knows the encodings.
  constexpr int instructionBytes = 4, operandBytes = 8;
  int codeBytes = 0;
  for (const Function &function : program.functions) {
    program.stackBytes = std::max(program.stackBytes, function.stackBytes);
    program.slots = std::max(program.slots, function.slots);
    for (const Instruction &instruction : function.code)
      codeBytes += instruction.cycles != 0 ? instructionBytes : 0;
  }
  for (const Site &site : program.sites)
    for (const Operand &operand : site.operands)
      codeBytes += operand.kind == Operand::Kind::Dsd ? operandBytes : 0;
  const int data =
      static_cast<int>(program.image.size()) - Program::firstAddress + program.stackBytes;
  const int system = importsMemcpy ? session.architecture.memcpyBytes : 0;
  program.totalBytes = data + codeBytes + system;
  if (program.totalBytes > peMemoryLimit)
    throw Failure(code.location,
                  concat(prefix, "ran out of PE memory: ", program.file, " needs ",
                         program.totalBytes, " bytes (", data, " of data, about ", codeBytes,
                         " of code, ", system, " for memcpy), and a PE has ", peMemoryLimit));
}

void ProgramBuilder::finish(const TileCode &code) {
  if (session.options.memcpy && !importsMemcpy)
    throw Failure(code.location, prefix + program.file +
                                     " does not import <memcpy/memcpy>; with --memcpy, "
                                     "every PE must, even an idle one");
  for (const auto &[queue, color] : impliedInputColors)
    if (!std::exchange(program.inputQueues[queue].isInitialized, true))
      program.inputQueues[queue].color = color;
  for (const Claim &claim : claims)
    checkClaim(claim);
  checkMemory(code);
  program.routedLater = program.changesRoutes ? runTimeColors : 0;

  // A data task id with no task starts blocked, which leaves its wavelets for a fabin_dsd.
  for (int id = 0; id < (session.architecture.isWse3 ? queueCount : colorCount); ++id)
    if (!program.tasks[id].exists() && !hasBit(explicitlyUnblocked, id))
      program.blocked |= uint64_t{1} << id;

  program.objectAt.assign(program.image.size(), -1);
  for (size_t i = 0; i < program.objects.size(); ++i)
    std::fill_n(program.objectAt.begin() + program.objects[i].address, program.objects[i].size,
                static_cast<int16_t>(i));
}

} // namespace tessera::sim
