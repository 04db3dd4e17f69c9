#pragma once

#include <span>

namespace tessera::host {

/// This folder's code as one LLVM module. The build generates the definition.
std::span<const char> hostSupportBitcode();

} // namespace tessera::host
