// The plugin's work on LLVM IR, which comes before all of LLVM's own passes.
#pragma once

#include <memory>

namespace llvm {
class Module;
class PassBuilder;
} // namespace llvm

namespace tessera {

struct Compilation;

/// Applies the rules, and then compiles the kernels.
void transform(Compilation &compilation, llvm::Module &module);
/// Makes `transform` the first pass.
void addToPipeline(llvm::PassBuilder &builder, std::shared_ptr<Compilation> compilation);

} // namespace tessera
