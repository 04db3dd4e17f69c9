// The only code that uses OpenMP. A program built without -fopenmp doesn't link it.
#include "runtime/host/Program.h"

#include <omp.h>

using namespace tessera::host;

static Index teamSize() {
  // A region that has no team, as under a false `if` clause, gets none from a kernel either.
  int teams = omp_get_active_level();
  return teams == omp_get_level() && teams < omp_get_max_active_levels() ? omp_get_max_threads()
                                                                         : 1;
}

// The rounding mode and the flushing of subnormals. On x86, libomp gives its threads those of the
// caller. For AArch64 the plugin fills in these functions, which are weak so that the calls stay.
extern "C" [[gnu::weak]] Index tesseraHostFloatMode() { return 0; }
extern "C" [[gnu::weak]] void tesseraHostSetFloatMode(Index) {}

static void runTeam(Index threads, Team::Work *work, void *context) {
  Index callersMode = tesseraHostFloatMode();
#pragma omp parallel num_threads(threads)
  {
    Index ownMode = tesseraHostFloatMode();
    tesseraHostSetFloatMode(callersMode);
    work(context, omp_get_thread_num(), omp_get_num_threads());
    tesseraHostSetFloatMode(ownMode);
  }
}

const Team *tesseraHostOpenMp() {
  static constexpr Team team{teamSize, runTeam};
  return &team;
}
