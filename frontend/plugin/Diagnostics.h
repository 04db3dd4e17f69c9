// Reports through Clang's own engine, so that carets, editors, -Werror and -verify work.
#pragma once

#include "clang/Basic/SourceLocation.h"
#include "llvm/ADT/Twine.h"

#include <cstdint>

namespace clang {
class CompilerInstance;
}
namespace llvm {
class DILocation;
}

namespace tessera {

enum class Severity : std::uint8_t {
  Error,
  Warning,
  Remark, // shown under -Rpass=tessera
  Missed, // shown under -Rpass-missed=tessera
  Note,   // shown if the report before it was
};

class Diagnostics {
public:
  explicit Diagnostics(clang::CompilerInstance &compiler) : compiler(compiler) {}

  void report(Severity severity, clang::SourceLocation where, const llvm::Twine &message);
  void report(Severity severity, const llvm::DILocation *where, const llvm::Twine &message) {
    report(severity, locate(where), message);
  }

  /// The invalid location if the place is unknown.
  clang::SourceLocation locate(llvm::StringRef file, unsigned line, unsigned column) const;
  /// The innermost place in the inlining chain that is not in a system header.
  clang::SourceLocation locate(const llvm::DILocation *where) const;
  /// The real path of the file that is being compiled.
  std::string mainFile() const;

private:
  clang::CompilerInstance &compiler;
  bool lastWasHidden = false;
};

} // namespace tessera
