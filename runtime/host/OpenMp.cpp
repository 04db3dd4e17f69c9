// The only code that uses OpenMP. A program built without -fopenmp doesn't link it.
#include "runtime/host/Program.h"

#include <omp.h>

using namespace tessera::host;

static Index teamSize() {
  return omp_get_active_level() < omp_get_max_active_levels() ? omp_get_max_threads() : 1;
}

static void runTeam(Index threads, Team::Work *work, void *context) {
#pragma omp parallel num_threads(threads)
  work(context, omp_get_thread_num(), omp_get_num_threads());
}

const Team *tesseraHostOpenMp() {
  static constexpr Team team{teamSize, runTeam};
  return &team;
}
