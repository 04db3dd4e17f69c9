// The `verify` option: the original runs after the kernel, and compares the two on its way out.
#pragma once

#include "frontend/emit/Site.h"

namespace tessera::lift {

class Verifier {
public:
  /// `tolerance` is the relative difference that is allowed.
  Verifier(Site &site, Evaluator &evaluate, double tolerance);

  void takeSnapshot(llvm::Value *fields);
  /// Undoes the kernel's work, and goes to the original.
  void runOriginal();

private:
  llvm::Value *releaseSnapshot();

  Site &site;
  Evaluator &evaluate;
  llvm::IRBuilder<> &builder;
  llvm::AllocaInst *snapshot;
};

} // namespace tessera::lift
