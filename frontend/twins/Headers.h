// Reads from a file's headers which names are the C library's, and the constants of its MPI.
#pragma once

#include "frontend/twins/Twins.h"

#include <memory>

namespace clang {
class ASTConsumer;
class Preprocessor;
} // namespace clang

namespace tessera::twins {

std::unique_ptr<clang::ASTConsumer> createHeaderReader(clang::Preprocessor &preprocessor,
                                                       Request &request);

} // namespace tessera::twins
