// The rectangle of PEs, the order in which their cycles are simulated, and the host's commands.
#ifndef TESSERA_RUNTIME_SIM_MACHINE_FABRIC_H
#define TESSERA_RUNTIME_SIM_MACHINE_FABRIC_H

#include "runtime/sim/machine/Arena.h"
#include "runtime/sim/machine/Pe.h"

#include <atomic>
#include <chrono>
#include <functional>

namespace tessera::sim {

struct Command {
  enum class Kind : uint8_t { ToDevice, ToHost, Launch };
  Kind kind = Kind::Launch;
  /// An exported name, or the color of a streaming copy.
  int id = 0;
  Copy copy;
  const uint32_t *source = nullptr;
  uint32_t *destination = nullptr;
  std::vector<uint32_t> arguments;
  /// The PEs that have yet to finish it, and the most cycles that any took.
  std::atomic<int64_t> unfinished = 0;
  std::atomic<uint64_t> cycles = 0;

  bool covers(int x, int y) const {
    const Region &r = copy.region;
    return x >= r.x && x < r.x + r.width && y >= r.y && y < r.y + r.height;
  }
  /// Where the elements of a PE lie in the host's array: the first one, and the step.
  std::pair<size_t, size_t> hostElements(int x, int y) const;
};

class Fabric {
public:
  Fabric(const Layout &layout, Diagnostics &diagnostics, const RunOptions &options);

  //===--- Host.cpp ---===//

  Command &enqueue(Command::Kind kind, int id, const Copy &copy);
  /// Runs as far as the queued commands allow, and returns how many of the leading ones finished.
  size_t run();
  std::vector<std::string> variables(int x, int y, std::string_view name) const;

  //===--- Reports.cpp ---===//

  /// Says why `run` left a command unfinished.
  [[noreturn]] void reportStall() const;
  [[noreturn]] void reportCycleLimit() const;
  void checkQuiet() const;

  /// Makes sure that a PE is simulated in this cycle.
  void wake(Pe &pe, uint64_t cycle) {
    pe.alertUntil = std::max(pe.alertUntil, cycle);
    if (cycle < wakeTimes[pe.index]) {
      wakeTimes[pe.index] = cycle;
      uint64_t &chunk =
          chunkWakeTimes[((pe.y >> chunkShift) * chunkColumns) + (pe.x >> chunkShift)];
      chunk = std::min(chunk, cycle);
    }
  }

  const Layout &layout;
  const Architecture &architecture;
  const Costs costs;
  Diagnostics &diagnostics;
  const RunOptions options;
  const int width, height;
  /// The distance in `pes` to the neighbour in each direction.
  const std::array<ptrdiff_t, 4> neighbourOffsets;
  Arena arena;
  std::pmr::vector<Pe> pes{&arena};
  std::deque<Command> commands;
  /// How many commands the PEs may see.
  size_t released = 0;
  /// What the host's copies have taken so far. Nothing is simulated meanwhile, but timers count it.
  uint64_t copyCycles = 0;

private:
  /// Rows `top` to `bottom`, whose edges move by the slopes in each cycle of a block.
  struct Band {
    int top, bottom, topSlope, bottomSlope;
  };

  // Scheduler.cpp
  /// Runs until nothing more can happen, or until `isEnough`, which is asked between blocks.
  void simulate(const std::function<bool()> &isEnough);
  void sweep(Band band);
  void sweepTile(Band band, int tileX, int tileY);
  /// Returns the number of chunks that have work in the next block, and moves `now` to it.
  int findWork();
  void showProgress(bool isOver);

  // Host.cpp
  void release();
  void collectStreams();
  size_t countFinished();

  /// Tiles, and the squares in which idle PEs are skipped, have a side of 2 to this power.
  const int chunkShift, chunkSide, chunkColumns;
  /// How many cycles a tile's PEs are taken through at a time; less than `chunkSide`.
  const int blockCycles;
  std::vector<uint64_t> wakeTimes;
  /// No later than any wake time in the chunk.
  std::vector<uint64_t> chunkWakeTimes;
  /// Late enough that a buffer's initial times are long past.
  uint64_t now = 16;
  size_t finished = 0;
  std::chrono::steady_clock::time_point nextProgress;
  bool isShowingProgress = false;
};

} // namespace tessera::sim

#endif // TESSERA_RUNTIME_SIM_MACHINE_FABRIC_H
