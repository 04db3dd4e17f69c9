// Lists the rows that will be needed soon, for the sweeps to prefetch as they go.
#pragma once

#include "runtime/host/Grid.h"

namespace tessera::host {

class Prefetcher {
public:
  /// What doesn't fit in the list is not prefetched.
  void add(const abi::Field &field, const Box &cells);

  /// Spreads the list evenly over the given number of prefetches, made in that many rows, and
  /// empties it for the next use. The cursor is good until then.
  PrefetchCursor spreadOver(Index prefetches, Index rows);

private:
  static constexpr Index capacity = 256;
  PrefetchRun runs[capacity];
  Index count = 0, bytes = 0;
};

} // namespace tessera::host
