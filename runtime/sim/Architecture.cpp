#include "runtime/sim/Architecture.h"

namespace tessera::sim {

static constexpr Architecture wse2 = {.name = "WSE-2",
                                      .isWse3 = false,
                                      .fabricWidth = 757,
                                      .fabricHeight = 996,
                                      .memcpyBytes = 2870,
                                      .outputQueueCount = 6,
                                      .firstLocalTask = 0,
                                      .switchableColors = 0xffffff,
                                      .inputDepth = {6, 6, 4, 4, 2, 2, 2, 2},
                                      .outputDepth = {2, 2, 6, 6, 2, 2, 0, 0},
                                      .costs = {.elementTicks = {4, 4, 8, 8, 8, 2, 2},
                                                .clashTicks = {4, 8, 8, 16, 8, 4, 4},
                                                .needsOppositeBanks = true,
                                                .fabricElementTicks = 4,
                                                .operationStart = 2,
                                                .staticOperand = 1,
                                                .dynamicOperand = 6,
                                                .row = 1,
                                                .dsdLoad = 3,
                                                .dsdStore = 3,
                                                .dsdEdit = 2,
                                                .mapElement = 1,
                                                .load = 1,
                                                .store = 1,
                                                .arithmetic = 1,
                                                .wideArithmetic = 2,
                                                .floatArithmetic = 1,
                                                .divide = 50,
                                                .function = 60,
                                                .branch = 1,
                                                .taskStart = 7,
                                                .taskControl = 1,
                                                .timestamp = 9,
                                                .configure = 4,
                                                .microthreadStart = 3,
                                                .rampUp = 4,
                                                .hop = 1,
                                                .rampDown = 1}};

/// WSE-2's costs, but for those that differ.
static constexpr Costs wse3Costs() {
  Costs costs = wse2.costs;
  costs.elementTicks = {2, 4, 8, 8, 2, 1, 2};
  costs.clashTicks = {2, 4, 8, 16, 4, 2, 2};
  costs.needsOppositeBanks = false;
  costs.operationStart = 3;
  costs.taskStart = 3;
  costs.timestamp = 10;
  costs.microthreadStart = 4;
  costs.rampUp = 6;
  costs.hop = 2;
  return costs;
}

static constexpr Architecture wse3 = {.name = "WSE-3",
                                      .isWse3 = true,
                                      .fabricWidth = 762,
                                      .fabricHeight = 1172,
                                      .memcpyBytes = 4240,
                                      .outputQueueCount = 8,
                                      .firstLocalTask = 8,
                                      .switchableColors = 0b0011'0011'0011'0011'1111'1111,
                                      .inputDepth = {8, 8, 4, 4, 4, 4, 4, 4},
                                      .outputDepth = {8, 8, 8, 8, 8, 8, 8, 8},
                                      .costs = wse3Costs()};

const Architecture &describe(Arch arch) { return arch == Arch::Wse3 ? wse3 : wse2; }

Costs onSilicon(Costs costs) {
  // A copy moves 2.44 elements a cycle, which is no whole number of ticks, so this says 2.
  const auto copy = static_cast<size_t>(RateClass::Move32);
  costs.elementTicks[copy] = costs.clashTicks[copy] = ticksPerCycle / 2;
  costs.fabricElementTicks = ticksPerCycle + 1;
  return costs;
}

} // namespace tessera::sim
