// One cycle of a router: each link, and the ramp, carries at most one wavelet each way.
#include "runtime/sim/machine/Router.h"

namespace tessera::sim {

void Channel::moveSwitch(int position) {
  config.position = static_cast<uint8_t>(position);
  route = config.positions[0];
  for (int i = 1; i <= position; ++i) {
    route.rx = config.positions[i].rx != 0 ? config.positions[i].rx : route.rx;
    route.tx = config.positions[i].tx != 0 ? config.positions[i].tx : route.tx;
  }
}

void Channel::advanceSwitch() {
  for (int i = config.position + 1; i < std::ssize(config.positions); ++i)
    if (config.positions[i] != Route())
      return moveSwitch(i);
  if (config.isRing)
    moveSwitch(0);
}

namespace {

/// Where the eight commands of a control wavelet keep their opcodes and their "skip the CE" flags.
constexpr std::array opcodeBits = {22, 25, 28, 1, 4, 7, 10, 13};
constexpr std::array skipBits = {24, 27, 0, 3, 6, 9, 12, 15};
enum SwitchCommand : uint8_t { Nop, Advance, Reset, Teardown };

uint32_t popCommand(uint32_t data) {
  uint32_t result = data;
  const auto move = [&](int from, int to, uint32_t mask) {
    result = (result & ~(mask << to)) | (((data >> from) & mask) << to);
  };
  for (size_t i = 1; i < opcodeBits.size(); ++i) {
    move(opcodeBits[i], opcodeBits[i - 1], 3);
    move(skipBits[i], skipBits[i - 1], 1);
  }
  return result & ~(3U << opcodeBits.back());
}

bool reachesCe(const Filter &filter, Wavelet wavelet) {
  if (wavelet.isControl() && hasBit(wavelet.data, skipBits[0]))
    return false;
  if (filter.kind == Filter::Kind::None)
    return true;
  if (filter.kind == Filter::Kind::Range)
    return wavelet.isControl() ||
           (wavelet.data >> 16 >= filter.minIndex && wavelet.data >> 16 <= filter.maxIndex);
  if (filter.filtersControl)
    return wavelet.isControl() && filter.counter == filter.maxCounter;
  return filter.counter <= filter.maxCounter;
}

void count(Filter &filter, Wavelet wavelet) {
  if (!(wavelet.isControl() ? filter.countsControl : filter.countsData) ||
      filter.counter++ != filter.limit1)
    return;
  filter.counter = 0;
  if (filter.kind != Filter::Kind::SparseCounter)
    return;
  filter.limit1 = filter.limit2;
  if (!std::exchange(filter.hasLimit2, false))
    filter.kind = Filter::Kind::None;
}

} // namespace

/// Carries out the first command of a control wavelet, and returns what the next router sees.
Wavelet Pe::obey(Channel &channel, Wavelet wavelet) {
  if ((wavelet.flags & Wavelet::advancesSwitch) != 0)
    channel.advanceSwitch();
  wavelet.flags &= Wavelet::control;
  if (!wavelet.isControl())
    return wavelet;
  const uint32_t command = (wavelet.data >> opcodeBits[0]) & 3;
  const int position = channel.config.position;
  if (command == Advance)
    channel.advanceSwitch();
  const bool hasAdvanced = channel.config.position != position;
  if (command == Reset)
    channel.moveSwitch(0);
  if (command == Teardown) {
    channel.config.isTornDown = true;
    extras().pendingTeardowns |= 1U << channel.color;
    activated |= uint64_t{1} << teardownTask;
  }
  const PopMode mode = channel.config.pop;
  if (mode == PopMode::Always || (mode != PopMode::Never && hasAdvanced) ||
      (mode == PopMode::OnAdvanceOrNop && command == Nop))
    wavelet.data = popCommand(wavelet.data);
  return wavelet;
}

/// Returns only for a multicast that overshoots the last PE, as published programs' do.
void Pe::reportDeadEnd(const Channel &channel, int direction) const {
  const Pe *other = neighbour(direction);
  const std::string message =
      concat("a wavelet on color ", int{channel.color}, " is routed ", directionNames[direction],
             other ? concat(", but ", other->name(), " does not receive that color from ",
                            directionNames[direction ^ 1], "; it would be left in the fabric")
                   : ", off the rectangle");
  if (other || std::has_single_bit(channel.route.tx))
    failAt(channel.config.location, message);
  fabric->diagnostics.warn(channel.config.location, message, name() + ": ");
}

/// Moves the oldest wavelet of a buffer, if every direction of its route can take it at once.
inline bool Pe::forward(int from, uint8_t &busyLinks, uint64_t now) {
  const Buffer &buffer = buffers[from];
  const Wavelet wavelet = buffer.front();
  if (buffer.channel < 0) [[unlikely]] {
    if (buffer.channel != hostChannel)
      fail("a wavelet is sent on color ", int{buffer.color}, ", which has no route on this PE");
    receivedByHost(buffer.color).push_back(wavelet.data);
    return true;
  }
  Channel &channel = channels[buffer.channel];
  if (!hasBit(channel.route.rx, buffer.source) || channel.config.isTornDown)
    return false;
  unsigned links = channel.route.tx & 15U;
  const bool goesDown = hasBit(channel.route.tx, ramp);
  const bool isSpecial = wavelet.flags != 0 || channel.config.filter.kind != Filter::Kind::None;
  const bool isDelivered = goesDown && (!isSpecial || reachesCe(channel.config.filter, wavelet));
  const unsigned needed = links | (isDelivered ? 1U << ramp : 0);
  if ((needed & busyLinks) != 0 ||
      (isDelivered && (channel.next[ramp] < 0 || !buffers[channel.next[ramp]].hasRoom(now))))
    return false;
  for (unsigned rest = links; rest != 0; rest &= rest - 1) {
    const int direction = std::countr_zero(rest);
    if (channel.next[direction] < 0) [[unlikely]] {
      reportDeadEnd(channel, direction);
      links &= ~(1U << direction);
      continue;
    }
    if (!this[fabric->neighbourOffsets[direction]].buffers[channel.next[direction]].hasRoom(now))
      return false;
  }

  busyLinks |= needed;
  if (isDelivered)
    deliver(channel.next[ramp], wavelet, now);
  if (isSpecial && goesDown)
    count(channel.config.filter, wavelet);
  const Wavelet onward = isSpecial ? obey(channel, wavelet) : wavelet;
  for (unsigned rest = links; rest != 0; rest &= rest - 1) {
    const int direction = std::countr_zero(rest);
    Pe &other = this[fabric->neighbourOffsets[direction]];
    Buffer &link = other.buffers[channel.next[direction]];
    link.push(onward, now);
    other.routable |= uint64_t{1} << channel.next[direction];
    fabric->wake(other, now + link.latency);
  }
  return true;
}

bool Pe::route(uint64_t now) {
  uint8_t busyLinks = 0;
  bool isRampTaken = false, hasMoved = false;
  // Whoever went first goes last next time.
  const int first = nextRouted;
  for (uint64_t rest = std::rotr(routable, first); rest != 0; rest &= rest - 1) {
    const int i = (std::countr_zero(rest) + first) % 64;
    Buffer &buffer = buffers[i];
    const bool isFromRamp = buffer.source == ramp;
    if ((isFromRamp && isRampTaken) || !buffer.isReady(now) || !forward(i, busyLinks, now))
      continue;
    if (!isFromRamp && buffer.isFull())
      fabric->wake(this[fabric->neighbourOffsets[buffer.source]], now + 1);
    buffer.pop(now);
    routable &= ~(uint64_t{buffer.isEmpty()} << i);
    isRampTaken |= isFromRamp;
    if (!std::exchange(hasMoved, true))
      nextRouted = static_cast<uint8_t>((i + 1) % 64);
  }
  return hasMoved;
}

} // namespace tessera::sim
