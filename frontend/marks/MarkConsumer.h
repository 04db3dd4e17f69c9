// Reads `[[tessera::stencil]]` and `#pragma tessera stencil`.
#pragma once

#include <memory>

namespace clang {
class ASTConsumer;
}

namespace tessera {

struct Compilation;

std::unique_ptr<clang::ASTConsumer> createMarkConsumer(Compilation &compilation);

} // namespace tessera
