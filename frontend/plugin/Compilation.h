// What the plugin knows about one translation unit. The AST half fills it in, and the LLVM pass
// reads it.
#pragma once

#include "frontend/plugin/Diagnostics.h"
#include "frontend/plugin/Options.h"
#include "frontend/plugin/TwinRequest.h"

namespace tessera {

class Observer;
namespace rules {
struct CompiledRules;
} // namespace rules

struct Compilation {
  Compilation(clang::CompilerInstance &compiler, Options options)
      : compiler(compiler), options(std::move(options)), diagnostics(compiler) {}

  clang::CompilerInstance &compiler;
  const Options options;
  Diagnostics diagnostics;
  std::shared_ptr<rules::CompiledRules> rules;

  /// If set, it gets the kernels and the refusals, and no back end runs.
  Observer *observer = nullptr;
  /// Where the `dump` option prints.
  llvm::raw_ostream *dumpTo = &llvm::errs();
  /// How many have been compiled.
  unsigned kernels = 0;

  /// Whether any function is marked, or is there for `auto` to look at.
  bool hasStencilMarks = false;
  twins::Request twins;

  /// The plugin, not the user, turned on source locations in the IR.
  bool addedLocations = false;
  /// The program links OpenMP's runtime.
  bool usesOpenMp = false;
};

} // namespace tessera
