#pragma once

#include "backend-csl/Csl.h"

#include <string>

namespace tessera::csl {

/// The text of one file. What CSL cannot express is an error at the op's location.
mlir::FailureOr<std::string> printFile(ModuleOp file);

} // namespace tessera::csl
