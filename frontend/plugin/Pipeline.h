// The plugin's work on LLVM IR, which comes before all of LLVM's own passes.
#pragma once

#include <memory>

namespace llvm {
class PassBuilder;
}

namespace tessera {

struct Compilation;

void addToPipeline(llvm::PassBuilder &builder, std::shared_ptr<Compilation> compilation);

} // namespace tessera
