// What the ways of running a program share.
#pragma once

#include "runtime/host/Program.h"

#include <span>

namespace tessera::host {

constexpr Index ceilDiv(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index roundUp(Index a, Index b) { return ceilDiv(a, b) * b; }

inline std::span<const Sweep> sweepsOf(const Program &program) {
  return {program.sweeps, program.sweeps + program.sweepCount};
}

/// A call for the given step, with nothing to prefetch and no box yet.
Call callFor(const Program &program, Index step);
PrefetchCursor noPrefetch();

/// Zero if the box is empty.
Index pointsOf(const Sweep &sweep);

/// Runs `work` on up to `threads` threads, of which the caller is the first.
void runOnThreads(const Program &program, Index threads, Team::Work *work, void *context);

/// Runs the given steps one sweep after another, and returns the step after the last that ran.
/// `stopped` tells whether the loop's condition ended them.
Index runSweeps(const Program &program, Range steps, Index threads, bool &stopped);

} // namespace tessera::host
