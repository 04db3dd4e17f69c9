// Reads the constants that the runtime needs from the user's own `mpi.h`.
#pragma once

#include "frontend/twins/Twins.h"

#include <memory>

namespace clang {
class ASTConsumer;
class Preprocessor;
} // namespace clang

namespace tessera::twins {

std::unique_ptr<clang::ASTConsumer> createMpiReader(clang::Preprocessor &preprocessor,
                                                    Request &request);

} // namespace tessera::twins
