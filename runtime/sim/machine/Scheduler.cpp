// Chooses the order in which PEs and cycles are simulated.
//
// A PE's cycle depends only on the cycle before it of that PE and its four neighbours, so the
// simulation is itself a stencil, and is tiled like one: skewed tiles take their PEs through a
// block of cycles while they are in the cache, and threads take trapezoids of rows. Every such
// order gives the same result, cycle for cycle.
#include "runtime/sim/machine/Fabric.h"

#include <algorithm>
#include <barrier>
#include <cstdio>
#include <thread>

#include <sched.h>
#include <unistd.h>

namespace tessera::sim {
namespace {

/// Runs one job on several threads at a time, the caller's among them.
class Team {
public:
  explicit Team(int size) : barrier(size), failures(size) {
    for (int member = 1; member < size; ++member)
      threads.emplace_back([this, member] {
        for (barrier.arrive_and_wait(); job; barrier.arrive_and_wait())
          work(member);
      });
  }
  Team(const Team &) = delete;
  Team &operator=(const Team &) = delete;
  ~Team() {
    job = nullptr;
    barrier.arrive_and_wait();
  }

  void run(std::function<void(int)> next) {
    job = std::move(next);
    barrier.arrive_and_wait();
    work(0);
    for (const std::exception_ptr &failure : failures)
      if (failure)
        std::rethrow_exception(failure);
  }

private:
  void work(int member) {
    try {
      job(member);
    } catch (...) {
      failures[member] = std::current_exception();
    }
    barrier.arrive_and_wait();
  }

  std::barrier<> barrier;
  std::function<void(int)> job;
  std::vector<std::exception_ptr> failures;
  std::vector<std::jthread> threads;
};

int availableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

} // namespace

void Fabric::sweepTile(Band band, int tileX, int tileY) {
  for (int k = 0; k < blockCycles; ++k) {
    const uint64_t cycle = now + k;
    const int top = std::max((tileY * chunkSide) - k, band.top + (band.topSlope * (k + 1)));
    const int bottom =
        std::min(((tileY + 1) * chunkSide) - k, band.bottom + (band.bottomSlope * (k + 1)));
    const int left = std::max((tileX * chunkSide) - k, 0);
    const int right = std::min(((tileX + 1) * chunkSide) - k, width);
    for (int y = std::max(top, 0); y < std::min(bottom, height); ++y)
      for (int i = (y * width) + left, end = (y * width) + right; i < end; ++i)
        if (wakeTimes[i] <= cycle)
          wakeTimes[i] = pes[i].step(cycle);
  }
}

void Fabric::sweep(Band band) {
  const int top = std::max(band.top + (std::min(band.topSlope, 0) * blockCycles), 0);
  const int bottom = std::min(band.bottom + (std::max(band.bottomSlope, 0) * blockCycles), height);
  const int firstRow = top / chunkSide, lastRow = (bottom - 1) / chunkSide;
  for (int tileY = firstRow; tileY <= lastRow + 1; ++tileY) {
    for (int tileX = 0; tileX <= chunkColumns; ++tileX) {
      // A tile leans into the chunks to its west and north.
      uint64_t earliest = never;
      for (int row = std::max(tileY - 1, firstRow); row <= std::min(tileY, lastRow); ++row)
        for (int column = std::max(tileX - 1, 0); column <= std::min(tileX, chunkColumns - 1);
             ++column)
          earliest = std::min(earliest, chunkWakeTimes[(row * chunkColumns) + column]);
      if (earliest < now + blockCycles)
        sweepTile(band, tileX, tileY);
    }
  }
}

int Fabric::findWork() {
  uint64_t earliest = never;
  for (int chunk = 0; chunk < std::ssize(chunkWakeTimes); ++chunk) {
    uint64_t &time = chunkWakeTimes[chunk];
    if (time < now) {
      const int left = chunk % chunkColumns * chunkSide, top = chunk / chunkColumns * chunkSide;
      time = never;
      for (int y = top; y < std::min(top + chunkSide, height); ++y)
        for (int x = left; x < std::min(left + chunkSide, width); ++x)
          time = std::min(time, wakeTimes[(y * width) + x]);
    }
    earliest = std::min(earliest, time);
  }
  if (earliest == never)
    return 0;
  now = earliest;
  return static_cast<int>(std::ranges::count_if(
      chunkWakeTimes, [&](uint64_t time) { return time < now + blockCycles; }));
}

void Fabric::showProgress(bool isOver) {
  const auto time = std::chrono::steady_clock::now();
  if (isOver && std::exchange(isShowingProgress, false))
    std::fputs("\r\033[K", stderr);
  if (isOver || time < nextProgress)
    return;
  nextProgress = time + std::chrono::milliseconds(250);
  isShowingProgress = isatty(STDERR_FILENO) != 0;
  if (isShowingProgress)
    std::fputs(concat("\r\033[Ksimulating ", width, " x ", height, " PEs: cycle ", now,
                      ", command ", released, " of ", commands.size())
                   .c_str(),
               stderr);
}

void Fabric::simulate(const std::function<bool()> &isEnough) {
  // Two chunks for each band keep the seams, and so the threads, apart.
  const int chunkRows = height / chunkSide;
  const int bands =
      std::clamp(options.threads != 0 ? static_cast<int>(options.threads) : availableCores(), 1,
                 std::max(chunkRows / 2, 1));
  const auto seam = [&](int band) {
    return band == bands ? height : chunkRows * band / bands * chunkSide;
  };
  constexpr int chunksWorthSharing = 4;
  std::optional<Team> team;
  for (int chunks = findWork(); chunks > 0 && !isEnough(); chunks = findWork()) {
    if (options.cycleLimit != 0 && now > options.cycleLimit)
      reportCycleLimit();
    if (bands == 1 || chunks < chunksWorthSharing) {
      sweep({0, height, 0, 0});
    } else {
      if (!team)
        team.emplace(bands);
      team->run(
          [&](int i) { sweep({seam(i), seam(i + 1), i == 0 ? 0 : 1, i + 1 == bands ? 0 : -1}); });
      if (bands == 2)
        sweep({seam(1), seam(1), -1, 1});
      else
        team->run([&](int i) { i == 0 ? void() : sweep({seam(i), seam(i), -1, 1}); });
    }
    now += blockCycles;
    showProgress(false);
  }
}

} // namespace tessera::sim
