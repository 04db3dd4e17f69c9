// csl-stencil-share-buffers: scratch buffers whose lifetimes are disjoint become one.
#include "lowering/Passes.h"
#include "lowering/csl-stencil/Formula.h"
#include "lowering/csl-stencil/Int.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tessera {
#define GEN_PASS_DEF_CSLSTENCILSHAREBUFFERS
#include "lowering/Passes.h.inc"
} // namespace tessera

using namespace mlir;
using namespace tessera::csl_stencil;

namespace {

/// Positions in a walk of the function. An op with regions spans those of the ops inside it.
struct Span {
  unsigned first = ~0u, last = 0;
};

struct Pool {
  SmallVector<memref::AllocOp> members;
  unsigned busyUntil;
};

} // namespace

static DenseMap<Operation *, Span> numberOps(Operation *function) {
  DenseMap<Operation *, Span> spans;
  unsigned position = 0;
  function->walk([&](Operation *op, const WalkStage &stage) {
    if (stage.isBeforeAllRegions())
      spans[op].first = position;
    spans[op].last = position++;
  });
  return spans;
}

/// A use in a loop that the allocation is outside of keeps the buffer for all of that loop.
static Span lifetimeOf(memref::AllocOp alloc, const DenseMap<Operation *, Span> &spans) {
  Span life;
  SmallVector<Operation *> users(alloc->getUsers());
  while (!users.empty()) {
    Operation *user = users.pop_back_val();
    if (isa<WindowOp>(user)) {
      llvm::append_range(users, user->getUsers());
      continue;
    }
    Span span = spans.at(alloc->getBlock()->findAncestorOpInBlock(*user));
    life = {std::min(life.first, span.first), std::max(life.last, span.last)};
  }
  return life;
}

/// The words that an allocation needs: none if it is in a schedule that the launcher did not
/// choose.
static Int wordsOf(CodeBuilder &builder, memref::AllocOp alloc) {
  Value size = alloc.getDynamicSizes()[0];
  std::optional<int64_t> constant = getConstantIntValue(size);
  Int words = constant ? Int::constant(builder, *constant)
                       : Int(builder, size.getDefiningOp<arith::IndexCastOp>().getIn());
  for (Operation *op = alloc; op; op = op->getParentOp()) {
    auto branch = dyn_cast_if_present<scf::IfOp>(op->getParentOp());
    if (!branch || !isScheduleChoice(branch.getCondition()))
      continue;
    Int chosen(builder, branch.getCondition()), one = Int::constant(builder, 1);
    words =
        op->getBlock() == branch.thenBlock() ? chosen.pick(words, one) : chosen.pick(one, words);
    words.named("scratch_need");
  }
  return words;
}

namespace {
struct ShareBuffers : tessera::impl::CslStencilShareBuffersBase<ShareBuffers> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    DenseMap<Operation *, Span> spans = numberOps(function);
    SmallVector<std::pair<Span, memref::AllocOp>> lives;
    function.walk([&](memref::AllocOp alloc) {
      if (alloc.getDynamicSizes().size() == 1 && Formula::of(alloc.getDynamicSizes()[0]))
        lives.emplace_back(lifetimeOf(alloc, spans), alloc);
    });
    llvm::sort(lives, [&](auto &a, auto &b) {
      return std::pair(a.first.first, spans.at(a.second).first) <
             std::pair(b.first.first, spans.at(b.second).first);
    });

    SmallVector<Pool> pools;
    for (auto [life, alloc] : lives) {
      auto *pool = llvm::find_if(pools, [&](Pool &other) {
        return other.busyUntil < life.first && other.members[0].getType() == alloc.getType();
      });
      Pool &chosen = pool == pools.end() ? pools.emplace_back() : *pool;
      chosen.members.push_back(alloc);
      chosen.busyUntil = life.last;
    }
    for (Pool &pool : pools)
      merge(pool.members);
    simplify(function);
  }

  void merge(ArrayRef<memref::AllocOp> members) {
    func::FuncOp function = getOperation();
    CodeBuilder builder = CodeBuilder::atBlockTerminator(function.getLoc(), &function.front());
    llvm::MapVector<StringAttr, Value> sizes;
    for (memref::AllocOp alloc : members) {
      Value words = wordsOf(builder, alloc);
      sizes.try_emplace(builder.getStringAttr(Formula::of(words)->str()), words);
    }
    Int largest(builder, sizes.front().second);
    for (auto [formula, words] : llvm::drop_begin(sizes))
      largest = largest.max(words).named("scratch_size");
    Value shared =
        allocateScratch(builder, largest, getElementTypeOrSelf(members[0]->getResult(0)));
    moveWithOperands(shared.getDefiningOp(), &function.front().front());
    for (memref::AllocOp alloc : members) {
      alloc.replaceAllUsesWith(shared);
      alloc.erase();
    }
  }
};
} // namespace
