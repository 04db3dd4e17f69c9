// tessera-opt: mlir-opt for Tessera's dialects, passes and named pipelines.
#include "annotate/Annotate.h"
#include "backend-csl/Pipeline.h"
#include "backend-llvm/Passes.h"
#include "lowering/stencil/Stencil.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::registerTransformsPasses();

  tessera::annotate::registerDialectAndPasses(registry);
  tessera::stencil::registerKernelDialects(registry);
  tessera::host::registerHostBackend(registry);
  tessera::wafer::registerWaferBackend(registry);

  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Tessera's optimiser driver\n", registry));
}
