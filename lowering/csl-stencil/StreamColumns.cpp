// csl-stencil-stream-columns: neighbours' columns are added up as they travel, and never stored.
#include "lowering/Passes.h"
#include "lowering/csl-stencil/LinearForm.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <deque>

namespace tessera {
#define GEN_PASS_DEF_CSLSTENCILSTREAMCOLUMNS
#include "lowering/Passes.h.inc"
} // namespace tessera

using namespace mlir;
using namespace tessera::csl_stencil;

static AccessOp remoteAccess(Value value) {
  auto access = value.getDefiningOp<AccessOp>();
  return access && access.getNeighbor() ? access : nullptr;
}

namespace {

/// The terms of one window that travel one way, by their distance less one.
using Arm = SmallVector<std::optional<Term>, 4>;
using Arms = llvm::MapVector<std::pair<Value, Way>, Arm>;

/// One sum with terms from other PEs.
struct StarSum {
  Value root;
  Arms arms;
  SmallVector<Term> local;

  /// Whether it has the four adjacent columns of one window, with one coefficient.
  bool isUniformCross() const {
    const Term &first = *arms.front().second.back();
    return arms.size() == 4 && llvm::all_of(arms, [&](const auto &arm) {
             return arm.first.first == arms.front().first.first && arm.second.size() == 1 &&
                    arm.second[0]->coefficient == first.coefficient &&
                    arm.second[0]->negative == first.negative;
           });
  }
};

class Streamer {
public:
  explicit Streamer(ApplyOp apply)
      : apply(apply), builder(apply.getLoc(), apply), reader(builder, apply) {}

  /// Finds sums that between them hold every access to another PE.
  void findSums();
  bool canMulticast() const { return llvm::all_of(sums, std::mem_fn(&StarSum::isUniformCross)); }
  void rewrite(bool multicast);

private:
  bool isLinearInRemote(Value value, bool isRoot = false);
  void findSumsIn(Value value);
  void rewriteSum(StarSum &sum, bool multicast);
  Value column(Value buffer, Value first) { return makeRun(builder, buffer, first, depth()); }
  Value column(Value window) {
    WindowOp made = windowOf(window);
    Value run = column(made.getBuffer(), made.getFirst());
    run.setLoc(made.getLoc());
    return run;
  }
  Value depth() { return apply.getCounts().back(); }
  Value scaledColumn(const Term &term, bool create);
  void startSum(Value sum, ArrayRef<Term> terms);
  void relay(Way way, const Arm &arm, Value sum);
  Value buildSum(ArrayRef<Term> terms);

  ApplyOp apply;
  CodeBuilder builder;
  FormReader reader;
  SmallVector<StarSum> sums;
  DenseSet<Value> visited;
  /// Buffers that hold a whole column times a coefficient, by the column, coefficient and sign.
  DenseMap<std::tuple<Value, Value, int>, Value> products;
};

} // namespace

bool Streamer::isLinearInRemote(Value value, bool isRoot) {
  Operation *op = value.getDefiningOp();
  if (remoteAccess(value))
    return true;
  if (!op || apply.isUniform(value) || !(isRoot || value.hasOneUse()))
    return false;
  bool isScaling = isLoose<arith::MulFOp>(op) &&
                   llvm::any_of(op->getOperands(), [&](Value in) { return apply.isUniform(in); });
  return (isScaling || isLoose<arith::AddFOp, arith::SubFOp, arith::NegFOp>(op)) &&
         llvm::any_of(op->getOperands(), [&](Value in) { return isLinearInRemote(in); });
}

void Streamer::findSumsIn(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || apply.isUniform(value) || !visited.insert(value).second)
    return;
  if (!isLinearInRemote(value, true)) {
    for (Value operand : op->getOperands())
      findSumsIn(operand);
    return;
  }
  // The innermost sum that holds all the neighbours rounds most like the source.
  SmallVector<Term> terms = reader.read(value);
  auto travels = [&](const Term &term) { return isLinearInRemote(term.value); };
  if (llvm::count_if(terms, travels) > 1 || remoteAccess(llvm::find_if(terms, travels)->value)) {
    terms = reader.read(value, [&](Value sum) { return isLinearInRemote(sum); });
    StarSum sum{value};
    for (const Term &term : terms) {
      AccessOp access = remoteAccess(term.value);
      if (!access) {
        sum.local.push_back(term);
        continue;
      }
      ArrayRef<int64_t> offset = *access.getNeighbor();
      unsigned axis = offset[0] == 0;
      Arm &arm = sum.arms[{access.getWindow(), wayAlong(axis, offset[axis] < 0)}];
      arm.resize(std::max<size_t>(arm.size(), std::abs(offset[axis])));
      arm[std::abs(offset[axis]) - 1] = term;
    }
    terms = sum.local;
    sums.push_back(std::move(sum));
  }
  for (const Term &term : terms)
    findSumsIn(term.value);
}

void Streamer::findSums() {
  apply.getBody()->walk([&](Operation *op) {
    if (op->getNumResults() == 0)
      for (Value operand : op->getOperands())
        findSumsIn(operand);
    else if (op->getResult(0).use_empty())
      findSumsIn(op->getResult(0));
  });
}

/// The column of a term that is an access, already scaled. Null if that would take a new buffer and
/// `create` is false.
Value Streamer::scaledColumn(const Term &term, bool create) {
  WindowOp window = windowOf(term.value.getDefiningOp<AccessOp>().getWindow());
  Value buffer = window.getBuffer();
  if (!term.coefficient && !term.negative)
    return column(window);
  Value &product = products[{buffer, term.coefficient, term.negative}];
  if (!product && create) {
    auto reserve = llvm::find_if(buffer.getUsers(), llvm::IsaPred<ReserveOp>);
    Int size(builder, cast<ReserveOp>(*reserve).getSize()), zero = Int::constant(builder, 0);
    product = allocateScratch(builder, size, builder.getF32Type());
    VectorOp::create(builder, VectorKind::Mul,
                     nameValue(makeRun(builder, product, zero, size), "product"),
                     ValueRange{nameValue(makeRun(builder, buffer, zero, size), "column"),
                                reader.factorOf(term)});
  }
  return product ? nameValue(column(product, window.getFirst()), "scaled") : nullptr;
}

Value Streamer::buildSum(ArrayRef<Term> terms) {
  Value total;
  for (const Term &term : terms) {
    Value part = builder.createOrFold<arith::MulFOp>(term.value, reader.factorOf(term));
    total = total ? arith::AddFOp::create(builder, total, part) : part;
  }
  // Adding to a negative zero changes no value, not even a zero.
  return total ? total : floatConstant(builder, -0.0f);
}

/// Sets `sum` to terms whose values are columns of this PE.
void Streamer::startSum(Value sum, ArrayRef<Term> terms) {
  buildApply(builder, depth(), {}, [&](ApplyOp) {
    SmallVector<Term> read(terms);
    for (Term &term : read)
      term.value = AccessOp::create(builder, builder.getF32Type(), term.value, nullptr);
    StoreOp::create(builder, buildSum(read), sum, Value());
    return Values();
  });
}

void Streamer::relay(Way way, const Arm &arm, Value sum) {
  const Term &farthest = *arm.back();
  SmallVector<Value> terms{scaledColumn({farthest.value}, false)};
  Value zeros;
  for (const std::optional<Term> &term : llvm::drop_begin(llvm::reverse(arm))) {
    if (!term && !zeros) {
      zeros = column(allocateScratch(builder, {builder, depth()}, builder.getF32Type()),
                     Int::constant(builder, 0));
      startSum(zeros, {});
    }
    terms.push_back(term ? scaledColumn(*term, true) : zeros);
  }

  unsigned axis = static_cast<unsigned>(way) / 2;
  auto reach = static_cast<int64_t>(arm.size());
  Int here = coordinate(builder, axis);
  Int last = param(builder, axis == 0 ? "width" : "height").toBits(32) - 1;
  auto placed = [&](StringRef name, Int value) {
    return place(builder, name + axisName(axis), value.toBits(16));
  };
  RelaySumOp::create(builder, way, sum, reader.factorOf(farthest),
                     placed("phase_", here % (reach + 1)), placed("before_", here.min(reach)),
                     placed("after_", (last - here).min(reach)), terms);
}

void Streamer::rewriteSum(StarSum &star, bool multicast) {
  // A multicast adds plain columns, so their coefficient is applied to the sum.
  Term shared = multicast ? *star.arms.front().second[0] : Term();
  Value sent = star.arms.front().first.first;
  CodeBuilder outside(apply.getLoc(), builder.getInsertionBlock()->getParentOp());
  Int otherBanks = ((Int(outside, windowOf(sent).getFirst()) + 2) % 4).named("skew");
  Value scratch = allocateScratch(outside, Int(outside, depth()) + 3, builder.getF32Type());
  Value sum = nameValue(column(scratch, otherBanks), "sum");
  for (const auto &[key, arm] : star.arms)
    for (const std::optional<Term> &term : llvm::drop_end(arm))
      if (term)
        scaledColumn(*term, true);

  SmallVector<Term> early, late;
  for (const Term &term : star.local) {
    auto access = term.value.getDefiningOp<AccessOp>();
    bool isOwnColumn = access && access.readsOldValue() &&
                       windowOf(access.getWindow()).getBuffer() == windowOf(sent).getBuffer() &&
                       windowOf(access.getWindow()).getPitches() == windowOf(sent).getPitches();
    if (!isOwnColumn ||
        (multicast && (term.coefficient != shared.coefficient || term.negative != shared.negative)))
      late.push_back(term);
    else if (Value scaled = scaledColumn(multicast ? Term{term.value} : term, false))
      early.push_back({scaled});
    else
      early.push_back({column(access.getWindow()), term.coefficient, term.negative});
  }
  startSum(sum, early);
  if (multicast)
    MulticastSumOp::create(builder, column(sent), sum);
  else
    for (const auto &[key, arm] : star.arms)
      relay(key.second, arm, sum);

  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointAfterValue(star.root);
  Int zero = Int::constant(builder, 0), one = Int::constant(builder, 1);
  Value window = makeWindow(builder, scratch, otherBanks, apply.getCounts(), {zero, zero, one});
  shared.value = AccessOp::create(builder, builder.getF32Type(), nameValue(window, "sum"), nullptr);
  late.insert(late.begin(), shared);
  Value total = buildSum(late);
  star.root.replaceAllUsesWith(total);
  for (StarSum &other : sums)
    for (Term &term : other.local)
      if (term.value == star.root)
        term.value = total;
}

void Streamer::rewrite(bool multicast) {
  // All PEs take part, whether or not they are active. An empty column has nothing to send.
  auto guard = scf::IfOp::create(builder, Int(builder, depth()).greaterThan(0), false);
  builder.setInsertionPointToStart(guard.thenBlock());
  for (StarSum &sum : sums)
    rewriteSum(sum, multicast);
}

namespace {
struct StreamColumns : tessera::impl::CslStencilStreamColumnsBase<StreamColumns> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    std::deque<Streamer> streamers;
    bool multicast = true;
    for (ApplyOp apply : findApplies(function)) {
      streamers.emplace_back(apply).findSums();
      multicast &= streamers.back().canMulticast();
    }
    function.walk([&](Operation *op) { multicast &= !isa<BroadcastOp, AllReduceOp>(op); });
    for (Streamer &streamer : streamers)
      streamer.rewrite(multicast);
    simplify(function);
  }

  static SmallVector<ApplyOp> findApplies(func::FuncOp function) {
    llvm::SetVector<ApplyOp> applies;
    function.walk([&](AccessOp access) {
      if (access.getNeighbor())
        applies.insert(access.getParentOp());
    });
    return applies.takeVector();
  }
};
} // namespace
