#include "lowering/csl-stencil/Lists.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace tessera::stencil;

namespace tessera::csl_stencil {

/// The formula of an integer that depends on the item, and on tables that are only read.
static std::optional<Formula> formulaOfItem(const SweepPlan &own, SweepOp sweep, Value value) {
  return Formula::of(value, [&](Value part) -> std::optional<Formula> {
    if (part == sweep.getCoordinates()[0])
      return Formula::parse("item");
    Operation *op = part.getDefiningOp();
    if (isa_and_present<arith::ExtUIOp, arith::IndexCastUIOp>(op)) {
      Type narrow = op->getOperand(0).getType();
      std::optional<Formula> bits = formulaOfItem(own, sweep, op->getOperand(0));
      if (!bits || narrow.isIndex() || narrow.getIntOrFloatBitWidth() > 32)
        return std::nullopt;
      Formula range = int64_t{1} << narrow.getIntOrFloatBitWidth();
      return Formula::call("rem", {*bits + range, range});
    }
    const auto *read =
        llvm::find_if(own.accesses, [&](const AccessPlan &plan) { return plan.access.op == op; });
    if (read == own.accesses.end() || read->layout || read->access.mask ||
        read->access.subscripts.size() > 2 || buffersOf(read->access.field).size() != 1)
      return std::nullopt;
    SmallVector<Formula, 3> arguments{numberAmongItsKind(buffersOf(read->access.field)[0])};
    for (const Subscript &subscript : read->access.subscripts) {
      std::optional<Formula> index = formulaOfItem(own, sweep, subscript.index);
      if (!index)
        return std::nullopt;
      arguments.push_back(*index + subscript.offset);
    }
    return Formula::call("cell", arguments);
  });
}

/// The dimension that all accesses to a layout index alike, as `dimFor` tells.
static std::optional<std::pair<unsigned, Dim>>
commonDim(Plan &plan, const Layout &layout,
          function_ref<std::optional<Dim>(Operation *, const Subscript &)> dimFor) {
  for (unsigned number = 0; number < layout.dims.size(); ++number) {
    std::optional<Dim> common;
    bool agree = layout.dims[number].kind == Dim::Whole && layout.buffers.size() == 1;
    for (auto &[op, sweep] : plan.sweeps) {
      for (const AccessPlan &access : sweep.accesses) {
        if (access.layout != &layout)
          continue;
        std::optional<Dim> dim = dimFor(op, access.access.subscripts[number]);
        agree &= dim && (!common || common->at == dim->at);
        common = dim;
      }
    }
    if (agree && common)
      return {{number, *common}};
  }
  return std::nullopt;
}

void planList(Plan &plan, SweepOp sweep) {
  SweepPlan &own = plan.sweeps[sweep];
  if (sweep.getRank() == 0 || !sweep.getInits().empty())
    return;
  List list{sweep};
  SweepPlan listed{.list = plan.lists.size()};
  SmallVector<std::pair<Dim *, Dim>> records;
  for (AccessPlan &access : own.accesses) {
    if (!access.layout)
      continue;
    if (llvm::none_of(access.layout->dims, std::mem_fn(&Dim::crossesFabric))) {
      // No other PE gets to know what is written there.
      auto common = commonDim(plan, *access.layout, [&](Operation *op, const Subscript &subscript) {
        return op == sweep ? partialDim(listed, nullptr, subscript) : std::nullopt;
      });
      if (!common)
        return;
      records.emplace_back(&access.layout->dims[common->first], common->second);
      continue;
    }
    for (unsigned axis = 0; axis < std::min(plan.rank, fabricAxes); ++axis) {
      std::optional<unsigned> dim = access.layout->dimOn(axis);
      if (!dim)
        return;
      const Subscript &subscript = access.access.subscripts[*dim];
      std::optional<Formula> cell = formulaOfItem(own, sweep, subscript.index);
      if (!cell)
        return;
      if (!llvm::is_contained(list.cells[axis], *cell + subscript.offset))
        list.cells[axis].push_back(*cell + subscript.offset);
    }
  }
  if (list.cells[0].empty())
    return;
  for (auto [dim, items] : records)
    *dim = items;
  own.list = listed.list;
  plan.lists.push_back(list);
}

LoopOp loopForPieces(func::FuncOp kernel) {
  auto loops = llvm::to_vector(kernel.getOps<LoopOp>());
  if (loops.size() != 1 || !kernel.getOps<SweepOp>().empty() || !Formula::of(loops[0].getSteps()))
    return nullptr;
  return loops[0];
}

std::optional<Dim> partialDim(const SweepPlan &sweep, LoopOp loop, const Subscript &subscript) {
  Position shift{{}, subscript.offset};
  if (sweep.list && subscript.kind == Subscript::Shifted && subscript.dim == 0)
    return Dim{Dim::Items, *sweep.list, shift};
  if (loop && subscript.index == loop.getStep())
    return Dim{Dim::Steps, 0, shift};
  return std::nullopt;
}

void planWrittenSteps(Plan &plan, LoopOp loop) {
  auto dimFor = [&](Operation *, const Subscript &subscript) {
    return partialDim({}, loop, subscript);
  };
  for (Layout &layout : plan.layouts)
    if (auto common = layout.written ? commonDim(plan, layout, dimFor) : std::nullopt)
      layout.dims[common->first] = common->second;
}

} // namespace tessera::csl_stencil
