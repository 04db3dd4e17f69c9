// One row of the table that TESSERA_LOG=summary prints at exit.
#pragma once

#include <cstdint>

namespace tessera::abi {

/// What happened at one place in the program. It is static, and all but its names start as zero.
struct Tally {
  /// `place` is FILE:LINE.
  const char *name, *place;

  std::int64_t calls;
  /// Calls that ran the original: because a check failed, as a trial, and because it is faster.
  std::int64_t fallbacks, trials, choices;
  /// In nanoseconds.
  std::int64_t inChecks, inSweeps, inOriginal;
  /// Why the first fallback happened.
  char reason[128];

  /// For a loop whose sweeps wait in a queue. Its calls are its steps.
  std::int64_t bands, inIslands;
  /// What ended most of the bands that did not end by choice, and by how many it leads.
  const char *blamed;
  std::int64_t blame, bandsCutShort;

  /// The rest belongs to the table.
  std::int64_t isListed;
  Tally *next;
};

/// Adds to a member of a tally, from any thread, and returns what it was.
inline std::int64_t add(std::int64_t &total, std::int64_t amount = 1) {
  return __atomic_fetch_add(&total, amount, __ATOMIC_RELAXED);
}

} // namespace tessera::abi
