// csl-stencil-share-neighbors: a value that the next point computes too is computed once, on a box
// that is one cell longer. The slope to the right of one cell is that to the left of the next.
#include "lowering/Passes.h"
#include "lowering/csl-stencil/SharedPairs.h"

#include <map>

namespace tessera {
#define GEN_PASS_DEF_CSLSTENCILSHARENEIGHBORS
#include "lowering/Passes.h.inc"
} // namespace tessera

using namespace mlir;
using namespace tessera::csl_stencil;

/// Each value that is shared takes a buffer, and a search of the body.
constexpr unsigned mostShared = 16;

namespace {

/// Values with the same `shape` are one formula, at the points `anchor` away from this one.
struct Motif {
  size_t shape;
  Offset anchor;
  /// Whether it has a scalar operation in it. Others cost too little to be worth a buffer.
  bool isCostly = false;
};

class Sharer {
public:
  explicit Sharer(ApplyOp apply) : apply(apply) {}
  bool shareOne();

private:
  std::optional<Motif> motifOf(Operation *op);
  void share(ArrayRef<Value> row, unsigned dim);

  ApplyOp apply;
  std::map<std::vector<intptr_t>, size_t> shapes;
  DenseMap<Value, Motif> motifs;
};

} // namespace

std::optional<Motif> Sharer::motifOf(Operation *op) {
  std::vector<intptr_t> key;
  auto add = [&](auto handle) {
    key.push_back(reinterpret_cast<intptr_t>(handle.getAsOpaquePointer()));
  };
  Motif motif{};
  if (auto access = dyn_cast<AccessOp>(op)) {
    WindowOp window = windowOf(access.getWindow());
    if (!window.getOffset() || !access.readsOldValue())
      return std::nullopt;
    add(window.getBuffer());
    llvm::for_each(window.getPitches(), add);
    motif.anchor = Offset(*window.getOffset());
  } else if (isPure(op) && op->getNumResults() == 1) {
    add(op->getName());
    add(op->getAttrDictionary());
    add(op->getResult(0).getType());
    motif.isCostly = !hasVectorForm(op);
    for (Value operand : op->getOperands()) {
      if (apply.isUniform(operand)) {
        add(operand);
        continue;
      }
      auto part = motifs.find(operand);
      if (part == motifs.end())
        return std::nullopt;
      if (motif.anchor.empty())
        motif.anchor = part->second.anchor;
      motif.isCostly |= part->second.isCostly;
      key.push_back(static_cast<intptr_t>(part->second.shape));
      for (auto [own, first] : llvm::zip(part->second.anchor, motif.anchor))
        key.push_back(own - first);
    }
  }
  if (motif.anchor.empty())
    return std::nullopt;
  motif.shape = shapes.try_emplace(key, shapes.size()).first->second;
  return motif;
}

/// Computes the first value of a row along `dim`, on a box that takes in the others.
void Sharer::share(ArrayRef<Value> row, unsigned dim) {
  guardApply(apply);
  CodeBuilder builder(apply.getLoc(), apply);
  Values counts(apply.getCounts());
  counts[dim] = Int(builder, counts[dim]) + static_cast<int64_t>(row.size() - 1);
  IRMapping copies;
  WindowOp model;
  for (AccessOp access : apply.getOps<AccessOp>()) {
    model = windowOf(access.getWindow());
    copies.map(access.getWindow(), moveWindow(builder, model, {}, counts));
  }
  WindowOp shared = makeScratchWindow(builder, counts, Int::constant(builder, 0), model);
  shared.setOffset(Offset(counts.size(), 0));
  nameValue(shared, "shared");
  buildApply(builder, counts, {}, [&](ApplyOp) {
    StoreOp::create(builder, cloneFromBody(builder, apply, row[0], copies), shared, Value());
    return Values();
  });

  Offset shift(counts.size(), 0);
  for (Value value : row) {
    builder.setInsertionPoint(apply);
    Value window = moveWindow(builder, shared, shift, apply.getCounts());
    builder.setInsertionPointAfterValue(value);
    value.replaceAllUsesWith(AccessOp::create(builder, value.getType(), window, nullptr));
    ++shift[dim];
  }
  eraseDeadOps(*apply.getBody());
}

bool Sharer::shareOne() {
  std::map<std::pair<size_t, Offset>, Value> values;
  SmallVector<Value> candidates;
  for (Operation &op : *apply.getBody()) {
    std::optional<Motif> motif = motifOf(&op);
    if (!motif)
      continue;
    Value value = op.getResult(0);
    motifs[value] = *motif;
    // A coefficient comes free with the sum that the value goes into.
    bool onlyScales = isLoose<arith::MulFOp, arith::NegFOp>(&op) &&
                      (op.getNumOperands() == 1 || apply.isUniform(op.getOperand(1)));
    if (motif->isCostly && !onlyScales && value.getType().isF32() &&
        values.try_emplace({motif->shape, motif->anchor}, value).second)
      candidates.push_back(value);
  }
  // The largest formula is the last to get its shape.
  llvm::sort(candidates, [&](Value a, Value b) {
    const Motif &first = motifs.at(a), &second = motifs.at(b);
    return std::tie(second.shape, first.anchor) < std::tie(first.shape, second.anchor);
  });
  for (Value value : candidates) {
    const Motif &motif = motifs.at(value);
    for (unsigned dim = 0; dim < motif.anchor.size(); ++dim) {
      Values row;
      for (Offset at = motif.anchor; values.contains({motif.shape, at}); ++at[dim])
        row.push_back(values.at({motif.shape, at}));
      if (row.size() > 1)
        return share(row, dim), true;
    }
  }
  return false;
}

namespace {
struct ShareNeighbors : tessera::impl::CslStencilShareNeighborsBase<ShareNeighbors> {
  void runOnOperation() override {
    for (ApplyOp apply : appliesOverWindows(getOperation()))
      for (unsigned count = 0; count < mostShared && !apply.getOrdered(); ++count)
        if (!Sharer(apply).shareOne())
          break;
    simplify(getOperation());
  }
};
} // namespace
