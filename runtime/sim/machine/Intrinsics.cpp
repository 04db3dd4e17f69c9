// What a task can ask of its own PE: task bits, the timer, the router's settings, the log.
#include "runtime/sim/machine/Fabric.h"

#include <algorithm>
#include <bitset>
#include <charconv>
#include <iomanip>

namespace tessera::sim {

Pe::Extras &Pe::extras() {
  if (!rarities) {
    rarities = std::make_unique<Extras>();
    rarities->dsrs.resize(program->dsrs.size());
    rarities->fifos.resize(program->fifos.size());
  }
  return *rarities;
}

void Pe::print(const std::string &text) {
  std::string &line = extras().line;
  for (const char c : text) {
    if (c == '\n')
      fabric->diagnostics.print(
          concat('@', readyAt / ticksPerCycle, ' ', name(), ": ", std::exchange(line, {})));
    else
      line += c;
  }
}

static std::string formatNumber(char format, int bits, uint64_t value) {
  if (format == 'd')
    return std::to_string(static_cast<int64_t>(value));
  value = wrapInteger(value, format == 'f' || bits == 0 ? 32 : bits, false);
  if (format == 'b')
    return std::bitset<64>(value).to_string().substr(64 - bits);
  if (format == 'X')
    return concat(std::uppercase, std::hex, std::setfill('0'), std::setw(bits / 4), value);
  std::array<char, 32> digits = {};
  const std::string text(digits.data(),
                         std::to_chars(digits.begin(), digits.end(), asFloat(value)).ptr);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

Channel &Pe::configuredChannel(uint64_t color) {
  const int channel = findChannel(static_cast<int>(color));
  if (channel < 0)
    fail("color ", color,
         " has no configuration on this PE; changing one that the program never "
         "sets is not supported");
  return channels[channel];
}

void Pe::rebindQueue(bool isInput, uint64_t queue, uint64_t color) {
  const char *kind = isInput ? "input queue " : "output queue ";
  const int found = queue < queueCount ? (isInput ? inputBuffers : outputBuffers)[queue] : -1;
  if (found < 0 || color >= colorCount)
    fail(kind, queue, " cannot be bound to color ", color, "; no DSD names it, or no such color");
  Buffer &buffer = buffers[found];
  if (!buffer.isEmpty() || buffer.isInUse)
    fail(kind, queue, " is rebound to color ", color, " while it is not empty: it ",
         buffer.isInUse
             ? "is in use by an operation"
             : concat("holds ", buffer.size(), " wavelets of color ", int{buffer.color}));
  if (!isInput)
    return bindOutput(buffer, static_cast<int>(color));
  buffer.color = static_cast<int8_t>(color);
  bindInputs();
}

/// The numbers in the arguments are those that runtime/sdk/libraries/tile_config passes.
uint64_t Pe::configure(Intrinsic intrinsic, const uint64_t *arguments) {
  const uint64_t a = arguments[0];
  switch (intrinsic) {
  case Intrinsic::GetRoute: {
    const Route route = configuredChannel(a).config.positions[0];
    return (route.rx << 5) | route.tx;
  }
  case Intrinsic::SetRoute: {
    Channel &channel = configuredChannel(a);
    const Route route = {static_cast<uint8_t>(arguments[2] >> 5),
                         static_cast<uint8_t>(arguments[2] & 31)};
    if (fabric->architecture.isWse3 && std::popcount(route.rx) > 1)
      fail("color ", a, " has more than one 'rx' direction, which WSE-3 does not permit");
    if (arguments[1] != 0 && route != Route() &&
        !hasBit(fabric->architecture.switchableColors, channel.color))
      fail("color ", a, " has no switch on WSE-3");
    channel.config.positions[arguments[1] % 4] = route;
    channel.moveSwitch(channel.config.position);
    return 0;
  }
  case Intrinsic::SetSwitch: {
    Channel &channel = configuredChannel(a);
    if (arguments[1] == 0)
      channel.moveSwitch(static_cast<int>(arguments[2] % 4));
    else if (arguments[1] == 1)
      channel.config.isRing = arguments[2] != 0;
    else
      channel.config.pop = static_cast<PopMode>(arguments[2]);
    return 0;
  }
  case Intrinsic::SetFilter: {
    Filter *filter = nullptr;
    uint64_t number = 0;
    for (Channel &channel : channelStorage)
      if (channel.config.filter.kind != Filter::Kind::None &&
          (number++ == a || a == uint64_t{firstFilterOfColor} + channel.color))
        filter = &channel.config.filter;
    if (!filter)
      fail("this PE has no such filter");
    const std::array fields = {&filter->counter, &filter->limit1, &filter->maxCounter};
    return *fields[arguments[1]] = static_cast<uint16_t>(arguments[2]);
  }
  case Intrinsic::ExitTeardown:
    configuredChannel(a).config.isTornDown = false;
    return 0;
  case Intrinsic::PendingTeardowns:
    return std::exchange(extras().pendingTeardowns, 0);
  case Intrinsic::BindQueue:
    rebindQueue(a != 0, arguments[1], arguments[2]);
    return 0;
  case Intrinsic::FlushQueue:
    flushingQueues |= 1U << ((a * queueCount) + (arguments[1] % queueCount));
    return 0;
  case Intrinsic::QueueStatus: {
    uint64_t status = 0;
    for (int queue = 0; queue < queueCount; ++queue) {
      const int buffer = (a != 0 ? inputBuffers : outputBuffers)[queue];
      status |= uint64_t{buffer < 0 || buffers[buffer].isEmpty()} << queue;
      status |= uint64_t{buffer >= 0 && buffers[buffer].isFull()} << (queueCount + queue);
    }
    return status;
  }
  default:
    return 0;
  }
}

uint64_t Pe::runIntrinsic(Intrinsic intrinsic, const uint64_t *arguments) {
  const uint64_t a = arguments[0], cycle = (readyAt / ticksPerCycle) + fabric->copyCycles;
  const auto assign = [](auto &mask, uint64_t bit, bool value) {
    mask = (mask & ~(uint64_t{1} << bit % 64)) | (uint64_t{value} << bit % 64);
  };
  switch (intrinsic) {
  case Intrinsic::Activate:
    if (a >= taskCount || (!program->tasks[a].exists() && a != teardownTask))
      fail("no task is bound to local task id ", a);
    assign(activated, a, true);
    return 0;
  case Intrinsic::Block:
  case Intrinsic::Unblock:
    if (a >= firstMicrothreadId)
      assign(blockedThreads, a - firstMicrothreadId, intrinsic == Intrinsic::Block);
    else
      assign(blocked, a, intrinsic == Intrinsic::Block);
    return 0;
  case Intrinsic::SetTaskPriority:
    assign(highPriority, a, arguments[1] != 0);
    return 0;
  case Intrinsic::Assert:
    if (a == 0)
      fail("this assertion failed");
    return 0;
  case Intrinsic::UnblockCommands: {
    if (!std::exchange(isInLaunch, false)) {
      warn("unblock_cmd_stream() is called while no launch is in progress");
      return 0;
    }
    Command &launch = fabric->commands[nextCommand - 1];
    uint64_t longest = launch.cycles;
    while (longest < cycle - launchedAt &&
           !launch.cycles.compare_exchange_weak(longest, cycle - launchedAt)) {
    }
    --launch.unfinished;
    return 0;
  }
  case Intrinsic::Coordinate:
    return a == 0 ? x : y;
  case Intrinsic::Random: {
    // The documented generator: x^23 + x^18 + 1, stepped 128 times for each use.
    uint32_t &random = extras().random;
    for (int steps = 0; steps < 128; steps += 16)
      random = (random << 16) | (((random >> 7) ^ (random >> 2)) & 0xffff);
    return random & 0xffff;
  }
  case Intrinsic::SeedRandom:
    return extras().random = std::max(static_cast<uint32_t>(a), 1U);
  case Intrinsic::SetFifoLength:
    return extras().fifos.at(a).length[arguments[1]] = static_cast<uint16_t>(arguments[2]);
  case Intrinsic::PrintText:
    print(program->strings[a]);
    return 0;
  case Intrinsic::PrintNumber:
    print(formatNumber(static_cast<char>(a), static_cast<int>(arguments[1]), arguments[2]));
    return 0;
  case Intrinsic::SetTimer: {
    // 0 stops it, 1 starts it from zero, and 2 only zeroes it.
    Extras &pe = extras();
    const uint64_t value = a != 0 ? 0 : (pe.isTimerOn ? cycle - pe.timer : pe.timer);
    pe.isTimerOn = a == 2 ? pe.isTimerOn : a == 1;
    pe.timer = pe.isTimerOn ? cycle - value : value;
    return 0;
  }
  case Intrinsic::Timestamp: {
    const uint64_t value = extras().isTimerOn ? cycle - extras().timer : extras().timer;
    std::memcpy(access(static_cast<int64_t>(a), 6, true), &value, 6);
    return 0;
  }
  default:
    return configure(intrinsic, arguments);
  }
}

} // namespace tessera::sim
