// Gives a loop a twin, to which it turns once a wide sweep has run inside it:
//
//   header ──► has the count of chances changed? ──no──► the original body
//     ▲                       │yes
//     └── in vain ── the twin, step after step ──► flush ──► the loop's exits
#pragma once

#include "frontend/twins/Support.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

namespace tessera::twins {

struct LoopAnalyses {
  explicit LoopAnalyses(llvm::Function &function);

  /// A bound on the times that a loop's header runs, as a word; or null if there is no close one.
  const llvm::SCEV *mostIterationsOf(llvm::Loop &loop);

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::TargetLibraryInfoImpl libraryOfTarget;
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
  llvm::SCEVExpander expander;
};

/// Adds the twin's blocks to the scope, which must own its queue. They are not yet instrumented.
void addLoopTwin(llvm::BasicBlock &header, Scope &scope, Support &support);

} // namespace tessera::twins
