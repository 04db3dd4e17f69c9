#include "runtime/host/Run.h"

using namespace tessera::host;

Index tesseraHostRunTiles(const Program *program, Index threads) {
  bool stopped = false;
  return runSweeps(*program, {0, program->steps}, threads, stopped);
}
