// The way from a stencil kernel to CSL, top to bottom.
#include "backend-csl/Pipeline.h"

#include "backend-csl/Folder.h"
#include "backend-csl/Passes.h"
#include "backend-csl/WaferBackend.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace tessera::wafer {

static void addCslStencilStage(OpPassManager &passes, const WaferOptions &options) {
  passes.addPass(createConvertStencilToCslStencil({options.narrow, options.pairs}));
  OpPassManager &eachPe = passes.nest<func::FuncOp>();
  eachPe.addPass(createCslStencilSimplifyPoints());
  eachPe.addPass(createCslStencilExpandPairs());
  eachPe.addPass(createCslStencilInvertDivisors());
  // These three each leave applies of this PE's own cells for the vectoriser.
  eachPe.addPass(createCslStencilStreamColumns());
  eachPe.addPass(createCslStencilStripMine());
  eachPe.addPass(createCslStencilShareNeighbors());
  eachPe.addPass(createCslStencilVectorize({options.target.str()}));
  // Last: the wrapper's formula for memory counts the buffers that remain.
  eachPe.addPass(createCslStencilShareBuffers());
}

static void addCslWrapperStage(OpPassManager &passes, const WaferOptions &options) {
  passes.addPass(createCslStencilToCslWrapper({options.target.str()}));
  passes.addPass(createCslWrapperHoistBuffers());
}

static void addCslStage(OpPassManager &passes, const WaferOptions &) {
  passes.addPass(createLowerCslStencil());
  passes.addPass(createLowerCslWrapper());
}

static constexpr std::pair<StringLiteral, void (*)(OpPassManager &, const WaferOptions &)>
    stages[] = {{"csl-stencil", addCslStencilStage},
                {"csl-wrapper", addCslWrapperStage},
                {"csl", addCslStage}};

static std::string summarize(csl::ModuleOp layout, StringRef target) {
  unsigned vectors = 0;
  bool hasScalarLoops = false;
  layout->getNextNode()->walk([&](Operation *op) {
    vectors += isa<csl::DsdOperationOp>(op);
    hasScalarLoops |= isa<scf::ForOp, csl::MapOp>(op);
  });
  auto launch = layout->getAttrOfType<DictionaryAttr>(csl_stencil::launchAttrName);
  bool isSpread = !launch.getAs<ArrayAttr>("axes").empty();
  std::string summary = "CSL for " + target.str() +
                        (isSpread ? ", a block on each PE"
                                  : ", all on one PE, as no sweep has only regular subscripts");
  if (launch.getAs<BoolAttr>("can_stream").getValue())
    summary += " or a column summed on arrival";
  if (vectors)
    summary += ", with vector operations";
  if (hasScalarLoops)
    summary += vectors ? " and scalar loops" : ", with scalar loops";
  return summary;
}

std::optional<WaferKernel> compileForWafer(Operation *module, const WaferOptions &options) {
  for (auto [name, addStage] : stages) {
    PassManager passes(module->getContext());
    addStage(passes, options);
    if (failed(passes.run(module)))
      return std::nullopt;
    if (options.dumps && options.dumps(name))
      module->dump();
  }
  csl::ModuleOp layout = *cast<ModuleOp>(module).getOps<csl::ModuleOp>().begin();
  FailureOr<std::vector<File>> files = printFolder(layout);
  if (failed(files))
    return std::nullopt;
  return WaferKernel{std::move(*files), summarize(layout, options.target)};
}

namespace {
struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  Option<std::string> target{*this, "target", llvm::cl::desc("wse2 or wse3"),
                             llvm::cl::init("wse3")};
  Option<bool> narrow{*this, "narrow", llvm::cl::desc("Run f64 arithmetic as f32")};
  Option<bool> pairs{*this, "pairs", llvm::cl::desc("Run f64 arithmetic on pairs of f32")};
  Option<std::string> out{*this, "out", llvm::cl::desc("Write the files in OUT/KERNEL/")};
};
} // namespace

void registerWaferBackend(DialectRegistry &registry) {
  registry.insert<csl_stencil::CslStencilDialect, csl_wrapper::CslWrapperDialect, csl::CslDialect,
                  memref::MemRefDialect, scf::SCFDialect>();
  registerLoweringPasses();
  registerCslPasses();
  PassPipelineRegistration<PipelineOptions>(
      "stencil-to-csl", "Compiles stencil kernels, Tessera's or xDSL's, to CSL",
      [](OpPassManager &passes, const PipelineOptions &options) {
        passes.addPass(createConvertApplyToSweep());
        for (auto [name, addStage] : stages)
          addStage(passes, {options.target.getValue(), options.narrow, nullptr, options.pairs});
        passes.addPass(createEmitCsl({options.out}));
      });
}

} // namespace tessera::wafer
