#include "frontend/refusals/Refusal.h"

#include "llvm/Support/FormatVariadic.h"

namespace tessera::lift {
namespace {

struct Wording {
  const char *name, *cause, *wayOut;
};

constexpr Wording wordings[] = {
#define REFUSAL(ID, NAME, CAUSE, WAY_OUT) {NAME, CAUSE, WAY_OUT},
#include "frontend/refusals/Refusals.def"
};

} // namespace

llvm::StringRef Refusal::name() const { return wordings[reason].name; }

std::string Refusal::cause() const {
  return llvm::formatv(/*Validate=*/false, wordings[reason].cause, subject);
}

llvm::StringRef Refusal::wayOut() const {
  return advice.empty() ? wordings[reason].wayOut : advice;
}

} // namespace tessera::lift
