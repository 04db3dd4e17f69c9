// Runs the tiles of a plan on several threads.
#pragma once

#include "runtime/host/Machine.h"
#include "runtime/host/Plan.h"
#include "runtime/host/Prefetcher.h"

namespace tessera::host {

/// A part of the first dimension. A chunk shrinks with each stage, so it needs nothing of its
/// neighbours. A wedge grows from nothing to fill the gap between two chunks, once they are done.
struct Piece {
  Range start;
  bool isWedge;

  Range at(Index shift, Index lead) const {
    return isWedge ? Range{start.begin - shift, start.begin + lead}
                   : Range{start.begin + lead, start.end - shift};
  }
};

class Tiles;

struct Wave {
  const Tiles &tiles;
  /// The thread's own, or the task's.
  Prefetcher &prefetcher;
  Slot *partials;
  char *window;

  Range steps;
  /// How many more steps will run before anyone looks at the grids.
  Index stepsToGo;
  Piece piece;
  Box tile;
};

/// Runs a tile on the user's own arrays.
void runDirect(const Wave &wave);

class Tiles {
public:
  Tiles(const Grid &grid, const Plan &plan, Index threads)
      : program(grid.program), grid(grid), plan(plan), threads(threads) {}

  /// Makes room for runs of up to `steps` steps. False if there is none.
  bool allocate(Index steps);
  /// Leaves the reductions in parts, for `advance`.
  void run(Range steps);
  /// Ends the steps that just ran, and returns the first at which the loop stops, or `steps.end`.
  /// `whole` is the program, with any occasional sweeps that the tiles leave out.
  Index advance(const Program &whole, Range steps) const;

  /// Forgets the parts of the reductions. `run` does so itself.
  void clearPartials(Index steps) const;
  /// `stateCount` slots for each step of a run. With several threads, each task of a band has its
  /// own.
  Slot *partialsOf(Index part) const {
    return reinterpret_cast<Slot *>(partials + part * partialBytes);
  }

  const Program &program;
  const Grid &grid;
  Plan plan;
  /// Of the stages of a band, for tiles on the user's arrays.
  Skew *skews = nullptr;
  Footprint *footprints = nullptr;

private:
  struct Task;
  struct Progress;

  void measure();
  void show() const;
  Task taskOf(Index number) const;
  Index numberOf(Index band, bool isWedge, Index chunk, Index column) const;
  void waitFor(Index number, Index waves) const;
  void waitToStart(const Task &task) const;
  void waitForWave(const Task &task, Index wave) const;
  static void work(void *context, Index thread, Index);

  Index threads;
  Scratch tables, scratch;
  char *threadScratch = nullptr, *partials = nullptr;
  Index threadBytes = 0, partialBytes = 0, partialCount = 1;

  /// For each axis: the greatest shift, and the greatest sum of a shift and a lead.
  Index spread[maxRank] = {}, growth[maxRank] = {};
  Index columnCounts[maxRank] = {1, 1, 1}, columns = 1, wedges = 0, tasksInBand = 0;
  Progress *progress = nullptr;
  Index progressCount = 0;

  Range steps{};
  Index bands = 0;
  alignas(lineBytes) Index nextTask = 0;
};

} // namespace tessera::host
