// A queue of wavelets: the end of a link in a router, or an input or output queue of a CE.
#ifndef TESSERA_RUNTIME_SIM_MACHINE_BUFFER_H
#define TESSERA_RUNTIME_SIM_MACHINE_BUFFER_H

#include "runtime/sim/Program.h"

#include <bit>

namespace tessera::sim {

struct Wavelet {
  static constexpr uint8_t control = 1, advancesSwitch = 2;
  uint32_t data = 0;
  uint8_t flags = 0;

  bool isControl() const { return (flags & control) != 0; }
  int controlTask() const { return static_cast<int>(data >> 16) & 63; }
};

/// A push shows only after `latency` cycles, and a pop frees its room only in the next cycle. So
/// within one cycle, the two ends can act in either order. One cache line.
class alignas(64) Buffer {
public:
  static constexpr int maxCapacity = 8;

  bool isEmpty() const { return count == 0; }
  bool isFull() const { return count >= capacity; }
  int size() const { return count; }
  bool hasRoom(uint64_t now) const { return count + (lastPop == now ? 1 : 0) < capacity; }

  /// Whether the oldest wavelet has arrived.
  bool isReady(uint64_t now) const {
    const uint64_t age = now - lastPush;
    if (count == 0 || age >= latency)
      return count != 0;
    // It has, unless the latest `latency` cycles account for every wavelet here.
    return count > bitCounts[history & ((1U << (latency - age)) - 1)];
  }

  Wavelet front() const { return {data[head], static_cast<uint8_t>((flags >> (2 * head)) & 3)}; }

  void pop(uint64_t now) {
    flags &= ~(3U << (2 * head));
    head = (head + 1) % maxCapacity;
    --count;
    lastPop = now;
  }

  /// At most once in a cycle.
  void push(Wavelet wavelet, uint64_t now) {
    const int tail = (head + count++) % maxCapacity;
    data[tail] = wavelet.data;
    flags |= wavelet.flags << (2 * tail);
    history = static_cast<uint8_t>((history << std::min<uint64_t>(now - lastPush, 8)) | 1);
    lastPush = now;
  }

  uint8_t capacity = 0, latency = 0;
  int8_t color = -1;
  /// Of a link or an output queue: where the router gets it from, and its index in the channels.
  uint8_t source = ramp;
  int8_t channel = -1;
  /// The number of a queue, or -1.
  int8_t queue = -1;
  /// An operation is reading or writing it.
  bool isInUse = false;

private:
  static constexpr std::array<uint8_t, 256> bitCounts = [] {
    std::array<uint8_t, 256> counts = {};
    for (unsigned i = 0; i < counts.size(); ++i)
      counts[i] = static_cast<uint8_t>(std::popcount(i));
    return counts;
  }();

  uint8_t head = 0, count = 0;
  /// Bit i is set if there was a push i cycles before `lastPush`.
  uint8_t history = 0;
  uint16_t flags = 0;
  uint64_t lastPush = 0, lastPop = 0;
  std::array<uint32_t, maxCapacity> data = {};
};
static_assert(sizeof(Buffer) == 64);

} // namespace tessera::sim

#endif // TESSERA_RUNTIME_SIM_MACHINE_BUFFER_H
