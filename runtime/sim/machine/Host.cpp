// The host's side of memcpy. A real host is thousands of cycles slower than its PEs, so each
// command is released only once the fabric has gone quiet.
#include "runtime/sim/machine/Fabric.h"

#include <algorithm>

namespace tessera::sim {

std::pair<size_t, size_t> Command::hostElements(int x, int y) const {
  const Region &region = copy.region;
  const size_t column = x - region.x, row = y - region.y;
  if (copy.order == MemcpyOrder::RowMajor)
    return {((row * region.width) + column) * copy.elementsPerPe, 1};
  return {(column * region.height) + row, static_cast<size_t>(region.width) * region.height};
}

template <typename Visit>
static void forEachPe(Fabric &fabric, const Region &region, Visit visit) {
  for (int y = region.y; y < region.y + region.height; ++y)
    for (int x = region.x; x < region.x + region.width; ++x)
      visit(fabric.pes[(y * fabric.width) + x], x, y);
}

Command &Fabric::enqueue(Command::Kind kind, int id, const Copy &copy) {
  Command &command = commands.emplace_back();
  command.kind = kind;
  command.id = id;
  command.copy = copy;
  command.unfinished = int64_t{copy.region.width} * copy.region.height;
  return command;
}

void Fabric::release() {
  Command &command = commands[released++];
  const bool isStreamIn = command.copy.streaming && command.kind == Command::Kind::ToDevice;
  forEachPe(*this, command.copy.region, [&](Pe &pe, int x, int y) {
    const uint32_t colors =
        isStreamIn ? pe.program->hostToDeviceColors : pe.program->deviceToHostColors;
    if (command.copy.streaming && !hasBit(colors, command.id))
      pe.failAt({},
                concat("the host streams on color ", command.id, ", which is not one of the ",
                       isStreamIn ? "MEMCPYH2D" : "MEMCPYD2H", " colors of <memcpy/get_params>"));
    const auto [first, step] = command.hostElements(x, y);
    for (int k = 0; isStreamIn && k < command.copy.elementsPerPe; ++k)
      pe.sendFromHost(command.id, command.source[first + (k * step)]);
    wake(pe, now);
  });
  if (isStreamIn)
    command.unfinished = 0;
  if (command.kind != Command::Kind::Launch && !command.copy.streaming) {
    // A channel carries 7 Gbit/s, and the clock runs at 850 MHz.
    constexpr double cyclesPerWord = 32 * 0.85 / 7;
    const Region &region = command.copy.region;
    copyCycles += static_cast<uint64_t>(cyclesPerWord * region.width * region.height *
                                        command.copy.elementsPerPe /
                                        std::clamp(region.height, 1, layout.channels));
  }
}

std::vector<std::string> Fabric::variables(int x, int y, std::string_view name) const {
  const Pe &pe = pes[(y * width) + x];
  std::vector<std::string> found;
  for (const Object &object : pe.program->objects)
    if (const auto first = pe.memory.begin() + object.address; object.name == name)
      found.emplace_back(first, first + object.size);
  return found;
}

void Fabric::collectStreams() {
  uint32_t waitingColors = 0;
  for (size_t i = finished; i < released; ++i) {
    Command &command = commands[i];
    if (!command.copy.streaming || command.unfinished == 0 || hasBit(waitingColors, command.id))
      continue;
    const int count = command.copy.elementsPerPe;
    int64_t lacking = 0;
    forEachPe(*this, command.copy.region, [&](Pe &pe, int, int) {
      lacking += std::ssize(pe.receivedByHost(command.id)) < count ? 1 : 0;
    });
    command.unfinished = lacking;
    if (lacking != 0) {
      waitingColors |= 1U << command.id;
      continue;
    }
    forEachPe(*this, command.copy.region, [&](Pe &pe, int x, int y) {
      std::deque<uint32_t> &wavelets = pe.receivedByHost(command.id);
      const auto [first, step] = command.hostElements(x, y);
      for (int k = 0; k < count; ++k, wavelets.pop_front())
        command.destination[first + (k * step)] =
            wavelets.front() & (command.copy.is16Bit ? 0xffff : ~0U);
    });
  }
}

size_t Fabric::countFinished() {
  collectStreams();
  while (finished < released && commands[finished].unfinished == 0)
    ++finished;
  return finished;
}

size_t Fabric::run() {
  // A program that never goes quiet gets its next command this long after it is due.
  constexpr uint64_t patience = 50000;
  nextProgress = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  const std::unique_ptr<Fabric, decltype([](Fabric *self) { self->showProgress(true); })> tidy(
      this);
  for (;;) {
    uint64_t nextLook = now + patience;
    bool wasDue = false;
    simulate([&] {
      if (now < nextLook)
        return false;
      nextLook = now + patience;
      const bool isStreamNext = released < commands.size() && commands[released].copy.streaming;
      return std::exchange(wasDue, isStreamNext || countFinished() == released);
    });
    if (released == commands.size())
      return countFinished();
    release();
    // Nothing holds a PE back between launches, which a seeded run puts to the test.
    const auto isLaunch = [&](size_t i) { return commands[i].kind == Command::Kind::Launch; };
    while (options.seed != 0 && released < commands.size() && isLaunch(released - 1) &&
           isLaunch(released))
      release();
  }
}

} // namespace tessera::sim
