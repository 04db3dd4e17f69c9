// The passes from a csl_wrapper.module to files. Passes.td describes each.
#pragma once

#include "backend-csl/Csl.h"
#include "lowering/Passes.h"

namespace tessera::wafer {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "backend-csl/Passes.h.inc"

} // namespace tessera::wafer
