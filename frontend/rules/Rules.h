// Ops and rules in the plugin: read from the AST, and applied to the module.
#pragma once

#include <memory>

namespace clang {
class ASTConsumer;
}
namespace llvm {
class Module;
}

namespace tessera {

struct Compilation;

namespace rules {

/// What the consumer leaves for `applyRules`, if the unit has ops.
struct CompiledRules;

std::unique_ptr<clang::ASTConsumer> createConsumer(std::shared_ptr<Compilation> compilation);

void applyRules(Compilation &compilation, llvm::Module &module);

} // namespace rules
} // namespace tessera
