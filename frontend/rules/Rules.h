// Ops and rules in the plugin: read from the AST, and applied to the module.
#pragma once

#include <functional>
#include <memory>

namespace clang {
class ASTConsumer;
} // namespace clang
namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace tessera {

struct Compilation;

namespace rules {

/// What the consumer leaves for `applyRules`, if the unit has ops.
struct CompiledRules;

std::unique_ptr<clang::ASTConsumer> createConsumer(std::shared_ptr<Compilation> compilation);

/// A function with a stencil mark is neither inlined as a wrapper nor removed.
void applyRules(Compilation &compilation, llvm::Module &module,
                const std::function<bool(llvm::Function &)> &isMarked);

} // namespace rules
} // namespace tessera
