// Remembers which rules made each call, so that rewriting ends.
#pragma once

#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/ValueHandle.h"

#include <deque>

namespace tessera::annotate {

/// One firing of a rule, as seen from a call that it made.
struct Firing {
  using Bindings = llvm::SmallVector<std::pair<llvm::WeakVH, int64_t>, 2>;

  const Firing *parent = nullptr; // the longest history among the calls, if all have one
  unsigned depth = 1;
  unsigned rule = 0;
  Bindings bindings;
  bool testFailed = false; // the call is the left side again, for when a run-time test fails
};

class History {
public:
  /// The most rules that may fire one after another on each other's results.
  static constexpr unsigned maxDepth = 128;

  const Firing *of(const llvm::CallBase &call) const;
  /// Attributes the calls to the firing. The note survives inlining.
  void record(llvm::ArrayRef<llvm::CallBase *> calls, Firing firing);
  static void forget(llvm::Function &function);

private:
  std::deque<Firing> firings;
};

} // namespace tessera::annotate
