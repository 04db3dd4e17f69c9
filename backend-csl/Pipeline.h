#pragma once

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace tessera::wafer {

/// Registers the wafer's dialects and passes, and the pipeline `stencil-to-csl`.
void registerWaferBackend(mlir::DialectRegistry &registry);

} // namespace tessera::wafer
