#include "frontend/tool/Survey.h"

#include "backend-csl/WaferBackend.h"
#include "backend-llvm/HostBackend.h"
#include "frontend/lift/Candidates.h"
#include "frontend/lift/KernelCompiler.h"
#include "frontend/marks/Names.h"
#include "lowering/stencil/Analysis.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/IR/DebugInfoMetadata.h"

using namespace mlir;

namespace tessera::tool {

static std::string nameOfField(Value field) {
  auto argument = dyn_cast<BlockArgument>(stencil::buffersOf(field).front());
  auto kernel = argument ? dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp()) : nullptr;
  auto name =
      kernel ? kernel.getArgAttrOfType<StringAttr>(argument.getArgNumber(), stencil::nameAttrName)
             : nullptr;
  return name ? name.str() : "an array";
}

static std::string nameOfCell(Type type) {
  if (type.isF32() || type.isF64())
    return type.isF32() ? "float" : "double";
  return llvm::formatv("{0}-bit {1}", type.getIntOrFloatBitWidth(),
                       isa<FloatType>(type) ? "floats" : "integers");
}

static SweepShape shapeOf(stencil::SweepOp sweep) {
  SweepShape shape{.rank = sweep.getRank(),
                   .isOrdered = sweep.getOrdered(),
                   .reduces = !sweep.getInits().empty()};
  SmallVector<stencil::Access> accesses = stencil::accessesOf(sweep);
  auto write = llvm::find_if(accesses, [](const stencil::Access &access) { return access.writes; });
  Offset centre{};
  if (write != accesses.end())
    for (const stencil::Subscript &subscript : write->subscripts)
      if (subscript.followsCoordinate())
        centre[subscript.dim] = subscript.offset + subscript.origin;

  llvm::MapVector<Value, GridUse> grids;
  for (const stencil::Access &access : accesses) {
    GridUse &grid = grids[access.field];
    grid.name = nameOfField(access.field);
    grid.type = nameOfCell(access.field.getType().getElementType());
    Offset offset{};
    for (const stencil::Subscript &subscript : access.subscripts) {
      if (subscript.followsCoordinate())
        offset[subscript.dim] = subscript.offset + subscript.origin - centre[subscript.dim];
      shape.wraps |= subscript.kind == stencil::Subscript::Wrapped;
    }
    if (access.writes)
      grid.isWritten = true;
    else
      grid.reads.insert(offset);
  }
  llvm::append_range(shape.grids, llvm::make_second_range(grids));
  return shape;
}

static std::vector<std::string> checksOf(const lift::Plan &plan) {
  std::vector<std::string> reasons;
  auto add = [&](const lift::Check &check) {
    std::string reason =
        check.reason + (check.where ? ", line " + std::to_string(check.where->getLine()) : "");
    if (check.fails != plan.pool.truth(false) && !llvm::is_contained(reasons, reason))
      reasons.push_back(reason);
  };
  llvm::for_each(plan.checks, add);
  for (const lift::Sweep &sweep : plan.sweeps)
    llvm::for_each(sweep.checks, add);
  return reasons;
}

void Survey::tryWafer(Operation *module, Finding &finding) {
  ScopedDiagnosticHandler handler(module->getContext(), [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() != DiagnosticSeverity::Error || finding.waferObstacle)
      return;
    lift::Place place = lift::placeOf(diagnostic.getLocation());
    finding.waferObstacle = {place ? locate(place) : finding.where, "", diagnostic.str()};
    if (!diagnostic.getNotes().empty())
      finding.waferObstacle->wayOut = diagnostic.getNotes().begin()->str();
  });
  const Options &options = compilation.options;
  for (bool narrow : {false, true}) {
    finding.waferObstacle.reset();
    OwningOpRef<Operation *> copy = module->clone();
    std::optional<wafer::WaferKernel> built = wafer::compileForWafer(
        copy.get(), {options.target, narrow, nullptr, narrow && options.pairs});
    if (!built)
      continue;
    finding.needsNarrow = narrow;
    finding.waferSummary = built->summary;
    for (const File &file : built->files)
      if (file.name == "kernel.json")
        finding.kernelJson = file.text;
    return;
  }
}

void Survey::sawKernel(const lift::Region &region, const lift::Plan &plan, Operation *module) {
  Finding finding{.where = locate(region.where),
                  .function = userNameOf(region.function()),
                  .shape = lift::describe(plan),
                  .hasTimeLoop = plan.step != nullptr,
                  .isPointwise = !plan.step && !lift::isStencil(plan),
                  .checks = checksOf(plan)};
  module->walk([&](stencil::SweepOp sweep) {
    finding.sweeps.push_back(shapeOf(sweep));
    finding.sweeps.back().where = locate(lift::placeOf(sweep.getLoc()));
  });
  if (const SweepShape *widest = finding.widestSweep())
    finding.shape = widest->describe() + "; " + finding.shape;
  outliner.addKernel(region, finding);
  if (compilation.options.targetsWafer())
    tryWafer(module, finding);
  // The host takes any kernel, so only its schedule is worth the time.
  if (depth >= Depth::Schedules)
    finding.hostSummary =
        host::compileForHost(module, {&region.function(), compilation.usesOpenMp}).summary;
  loops.push_back(std::move(finding));
}

void Survey::sawRefusal(const llvm::Function &function, lift::Place loop,
                        const lift::Refusal &refusal, StringRef consequence) {
  Position culprit = locate(refusal.where ? refusal.where : loop);
  loops.push_back(
      {.where = loop ? locate(loop) : culprit,
       .function = userNameOf(function),
       .refusal = Obstacle{culprit, refusal.name().str(), refusal.cause(), refusal.wayOut().str()},
       .consequence = consequence.str()});
}

} // namespace tessera::tool
