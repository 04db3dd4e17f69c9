// Why a piece of code was not taken.
#pragma once

#include "llvm/ADT/Twine.h"

#include <cstdint>
#include <optional>
#include <string>

namespace llvm {
class DILocation;
}

namespace tessera::lift {

using Place = const llvm::DILocation *;

struct Refusal {
  enum Reason : std::uint8_t {
#define REFUSAL(ID, NAME, CAUSE, WAY_OUT) ID,
#include "frontend/refusals/Refusals.def"
  };

  Reason reason;
  Place where;
  std::string subject;
  /// A way out that suits this case better than the usual one does.
  llvm::StringRef advice;

  llvm::StringRef name() const;
  std::string cause() const;
  llvm::StringRef wayOut() const;
};

/// Keeps the first refusal of an attempt, since later ones tend to follow from it.
class Verdict {
public:
  /// Returns false, so that a caller can `return verdict.refuse(...)`.
  bool refuse(Refusal::Reason reason, Place where, const llvm::Twine &subject = "",
              llvm::StringRef advice = "") {
    if (!refusal)
      refusal = {reason, where, subject.str(), advice};
    return false;
  }
  bool ok() const { return !refusal; }

  std::optional<Refusal> refusal;
};

} // namespace tessera::lift
