// What differs between WSE-2 and WSE-3: sizes, and the one table of costs for each.
#ifndef TESSERA_RUNTIME_SIM_ARCHITECTURE_H
#define TESSERA_RUNTIME_SIM_ARCHITECTURE_H

#include "runtime/sim/Simulator.h"

#include <array>
#include <cstdint>

namespace tessera::sim {

inline constexpr int peMemoryLimit = 49152;
inline constexpr int colorCount = 24;
inline constexpr int queueCount = 8;
inline constexpr int microthreadCount = 8;
inline constexpr int taskCount = 64;
inline constexpr int filterCount = 6;
inline constexpr int teardownTask = 29;
inline constexpr int noControlTask = 31;
/// The extent of a DSD that never ends.
inline constexpr int endlessExtent = 0x7fff;

/// Issue time is counted in ticks, so that a SIMD lane is a whole number of them.
inline constexpr int ticksPerCycle = 8;

/// Operations that run at the same rate.
enum class RateClass : uint8_t { Move32, Add32, Multiply32, MultiplyAdd32, Narrow, Wide16, Half };
inline constexpr int rateClassCount = 7;

/// In cycles, except where a name says ticks. docs/simulator.md gives each entry's source.
struct Costs {
  /// Ticks per element at unit stride, by `RateClass`.
  std::array<int, rateClassCount> elementTicks;
  /// The same, when two memory sources fall on the same banks.
  std::array<int, rateClassCount> clashTicks;
  /// A source clashes unless it is exactly four banks from the other.
  bool needsOppositeBanks;
  /// The least that an element costs when it comes from or goes to the fabric.
  int fabricElementTicks;
  /// Starting an operation that has a DSD operand, and then each such operand.
  int operationStart, staticOperand, dynamicOperand;
  /// Each row of a `mem4d_dsd` after the first.
  int row;
  int dsdLoad, dsdStore, dsdEdit, mapElement;
  int load, store, arithmetic, wideArithmetic, floatArithmetic, divide, function, branch;
  int taskStart, taskControl, timestamp, configure;
  /// Latencies: to a microthread's first element, CE to router, router to router, router to CE.
  int microthreadStart, rampUp, hop, rampDown;
};

struct Architecture {
  const char *name;
  bool isWse3;
  int fabricWidth, fabricHeight;
  /// What a program with memcpy and no code of its own takes.
  int memcpyBytes;
  int outputQueueCount;
  int firstLocalTask;
  /// Bit c is set if color c has a switch.
  uint32_t switchableColors;
  std::array<int, queueCount> inputDepth, outputDepth;
  Costs costs;
};

const Architecture &describe(Arch arch);
/// With the rates that were measured on silicon, where those are slower.
Costs onSilicon(Costs costs);

} // namespace tessera::sim

#endif // TESSERA_RUNTIME_SIM_ARCHITECTURE_H
