#include "backend-llvm/Windows.h"
namespace tessera::host {
Window chooseWindow(const Phase &, const Target &) { return {}; }
Shape moveIntoWindow(stencil::SweepOp, stencil::SweepOp, const Window &, const Target &) {
  return {};
}
} // namespace tessera::host
