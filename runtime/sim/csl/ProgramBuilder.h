// Builds one PE program: places its data, lists its functions and collects their instructions.
#ifndef TESSERA_RUNTIME_SIM_CSL_PROGRAMBUILDER_H
#define TESSERA_RUNTIME_SIM_CSL_PROGRAMBUILDER_H

#include "runtime/sim/csl/Session.h"

namespace tessera::sim {

/// Appends instructions to one function, and hands out its registers like a stack.
class Emitter {
public:
  Emitter(Function &function, const Costs &costs) : function(function), costs(costs) {}

  /// Fills in the usual cost, and returns the instruction's index.
  int emit(Instruction instruction, Location location);
  void setCost(int index, int cycles) {
    function.code[index].cycles = static_cast<uint8_t>(cycles);
  }
  int here() const { return static_cast<int>(function.code.size()); }
  /// Makes the jump at `index` arrive at the next instruction.
  void land(int index) { function.code[index].immediate = here(); }
  void discardFrom(int index);

  int allocate(int slots);
  /// Returns an offset in the call's frame of PE memory.
  int allocateStack(std::string_view name, int size, int alignment);

  int nextSlot = 0;

private:
  Function &function;
  const Costs &costs;
};

/// A function for one list of arguments. Those that are not known stand for their types.
struct Instance {
  Closure closure;
  std::vector<Value> arguments;
  bool operator==(const Instance &) const = default;
};

/// A use of a task id, queue or color that can be judged only once the whole program is known.
struct Claim {
  enum class Kind : uint8_t {
    DataTask,
    LocalTask,
    ControlTask,
    Activation,
    InputQueue,
    OutputQueue,
    InputQueueUse,
    OutputQueueUse,
    Microthread,
    Dsr
  };
  Kind kind;
  int number;
  Location location;
};

class ProgramBuilder {
public:
  /// `addresses` holds the outcome of `plan` for an earlier pass over the same program, or nothing.
  ProgramBuilder(Session &session, Program &program, std::vector<int> addresses = {});

  /// A variable takes memory only once something needs its address.
  int addressOf(const std::shared_ptr<Cell> &cell);
  int addressOf(const Reference &reference);
  /// What a register holds for a known scalar.
  uint64_t bitsOf(const Value &value);
  /// Places variables back to back, largest first; returns their addresses in order of first use.
  std::vector<int> plan() const;

  /// The index of the function, which is compiled later.
  int request(const Instance &instance);
  /// The number of bytes in PE memory is checked here, and the uses of reserved resources.
  void finish(const TileCode &code);

  Program &program;
  /// Names the PE in messages.
  std::string prefix;
  std::deque<Instance> instances;
  std::vector<Claim> claims;
  /// The blocking id that each task is bound to.
  std::vector<std::pair<Closure, Value>> boundTasks;
  /// The color that a `fabin_dsd` gives its queue in SDK 1.x.
  std::map<int, int> impliedInputColors;
  uint64_t explicitlyUnblocked = 0;
  bool importsMemcpy = false;

private:
  void write(int address, const Value &value);
  void checkQueueUse(const Claim &claim) const;
  void checkClaim(const Claim &claim) const;
  void checkMemory(const TileCode &code);

  Session &session;
  std::vector<int> addresses;
  std::vector<std::shared_ptr<Cell>> cells;
  std::unordered_map<const Cell *, int> placed;
  int dataBytes = 0;
  uint32_t runTimeColors = 0;
};

} // namespace tessera::sim

#endif // TESSERA_RUNTIME_SIM_CSL_PROGRAMBUILDER_H
