// Turns the kernels and the refusals of one file into findings.
#pragma once

#include "frontend/plugin/Observer.h"
#include "frontend/tool/Outliner.h"

#include <functional>

namespace tessera {
struct Compilation;
}

namespace tessera::tool {

enum class Depth : uint8_t {
  Verdicts,  // which targets take each loop
  Schedules, // also what the host does with it, and what the rules did
};

class Survey : public Observer {
public:
  Survey(const Compilation &compilation, Depth depth, std::function<Position(lift::Place)> locate)
      : compilation(compilation), depth(depth), locate(std::move(locate)) {}

  void sawKernel(const lift::Region &region, const lift::Plan &plan,
                 mlir::Operation *module) override;
  void sawRefusal(const llvm::Function &function, lift::Place loop, const lift::Refusal &refusal,
                  llvm::StringRef consequence) override;

  std::vector<Finding> loops;
  Outliner outliner;

private:
  void tryWafer(mlir::Operation *module, Finding &finding);

  const Compilation &compilation;
  Depth depth;
  std::function<Position(lift::Place)> locate;
};

} // namespace tessera::tool
