// csl-stencil-vectorize: the f32 arithmetic of an `apply` becomes operations on whole windows.
#include "lowering/Passes.h"
#include "lowering/csl-stencil/SharedPairs.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <deque>

namespace tessera {
#define GEN_PASS_DEF_CSLSTENCILVECTORIZE
#include "lowering/Passes.h.inc"
} // namespace tessera

using namespace mlir;
using namespace tessera::csl_stencil;

namespace {

/// A scalar, a window of a buffer, or the result of an operation that has yet to get its window.
struct Node {
  Value value;
  std::optional<VectorKind> kind;
  SmallVector<Node *, 3> sources;
  /// For a result in scratch: where it starts, which decides its banks, and how often it is read.
  Value skew;
  unsigned uses = 0;

  bool isScalar() const { return value && !isa<WindowType>(value.getType()); }
  bool needsScratch() const { return kind && !value; }
};

class Vectorizer {
public:
  Vectorizer(ApplyOp apply, bool addsNeedOwnBanks)
      : apply(apply), builder(apply.getLoc(), apply), reader(builder, apply),
        addsNeedOwnBanks(addsNeedOwnBanks) {}
  void run();

private:
  void findVectorValues();
  bool canStoreAsVector(StoreOp store);
  bool isReadForAnythingElse(StoreOp store);

  Node *leaf(Value value) { return &nodes.emplace_back(Node{value}); }
  Node *operation(VectorKind kind, ArrayRef<Node *> operands);
  Node *build(Value value);
  Node *buildSum(ArrayRef<Term> terms);
  void addPairsOnce(SmallVector<Term> &terms);
  Node *copyOf(Node *node) { return operation(VectorKind::Copy, node); }

  void chooseBanks();
  Value scratchFor(Node &node);
  WindowOp newScratch(Value skew, ArrayRef<int64_t> extra);
  Value moved(WindowOp window, ArrayRef<int64_t> from, ArrayRef<int64_t> to, ValueRange counts);
  void emit(ArrayRef<Node *> operations);

  ApplyOp apply;
  CodeBuilder builder;
  FormReader reader;
  bool addsNeedOwnBanks;

  DenseSet<Value> vectorValues;
  /// A window whose pitches scratch follows modulo 4, to keep its distance in banks on every row.
  WindowOp model;
  std::deque<Node> nodes;
  DenseMap<Value, Node *> built;
  SmallVector<Node *> schedule;
};

} // namespace

void Vectorizer::findVectorValues() {
  for (Operation &op : apply.getBody()->without_terminator()) {
    if (op.getNumResults() != 1 || !op.getResult(0).getType().isF32())
      continue;
    auto isAvailable = [&](Value in) { return apply.isUniform(in) || vectorValues.contains(in); };
    APFloat divisor(0.0f);
    auto access = dyn_cast<AccessOp>(op);
    bool hasVectorForm =
        isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::NegFOp, math::AbsFOp>(op) ||
        (isa<arith::DivFOp>(op) && matchPattern(op.getOperand(1), m_ConstantFloat(&divisor)) &&
         divisor.getExactInverse(nullptr));
    if (access ? !access.getNeighbor() && access.readsOldValue()
               : hasVectorForm && llvm::all_of(op.getOperands(), isAvailable))
      vectorValues.insert(op.getResult(0));
    if (access && !model)
      model = windowOf(access.getWindow());
  }
}

/// Whether the store can wait until the rest of the body has run for all points.
bool Vectorizer::canStoreAsVector(StoreOp store) {
  Value value = store.getValue(), buffer = windowOf(store.getWindow()).getBuffer();
  if (store.getMask() || !(apply.isUniform(value) || vectorValues.contains(value)) ||
      !value.getType().isF32() || apply.getOrdered())
    return false;
  auto conflicts = [&](Operation *op) {
    auto touches = [&](Value operand) {
      return operand == buffer || (windowOf(operand) && windowOf(operand).getBuffer() == buffer);
    };
    bool isEarlierRead = isa<AccessOp>(op) && op->isBeforeInBlock(store);
    return op != store && !isEarlierRead && llvm::any_of(op->getOperands(), touches)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return !apply.getBody()->walk(conflicts).wasInterrupted();
}

/// Whether the old cells of the store's buffer are needed for more than the stored value.
bool Vectorizer::isReadForAnythingElse(StoreOp store) {
  llvm::SetVector<Operation *> readers;
  for (AccessOp access : apply.getOps<AccessOp>())
    if (windowOf(access.getWindow()).getBuffer() == windowOf(store.getWindow()).getBuffer())
      readers.insert(access);
  for (unsigned next = 0; next < readers.size(); ++next) {
    Operation *op = readers[next];
    auto access = dyn_cast<AccessOp>(op);
    if (op->getNumResults() == 0 ? op != store : access && access.getWindow() != store.getWindow())
      return true;
    readers.insert_range(op->getUsers());
  }
  return false;
}

Node *Vectorizer::operation(VectorKind kind, ArrayRef<Node *> operands) {
  SmallVector<Node *, 3> sources(operands);
  if (sources.size() > 1 && llvm::all_of(sources, std::mem_fn(&Node::isScalar)))
    sources[0] = copyOf(sources[0]);
  Node &node = nodes.emplace_back(Node{{}, kind, sources});
  for (Node *source : sources)
    ++source->uses;
  schedule.push_back(&node);
  return &node;
}

Value Vectorizer::moved(WindowOp window, ArrayRef<int64_t> from, ArrayRef<int64_t> to,
                        ValueRange counts) {
  Int first(builder, window.getFirst());
  for (auto [start, end, pitch] : llvm::zip(from, to, window.getPitches()))
    first = first + Int(builder, pitch) * (end - start);
  return makeWindow(builder, window.getBuffer(), first, counts, window.getPitches());
}

void Vectorizer::addPairsOnce(SmallVector<Term> &terms) {
  std::optional<SharedPairs> shared = findSharedPairs(terms);
  if (!shared)
    return;
  WindowOp sums = newScratch(Int::constant(builder, 0), shared->spread);
  auto [one, other] = shared->pairs[0];
  SmallVector<Node *, 2> halves;
  for (unsigned half : {one, other})
    halves.push_back(
        leaf(nameValue(moved(shiftedWindowOf(terms[half]), *shiftedWindowOf(terms[one]).getOffset(),
                             shared->least, sums.getCounts()),
                       "half")));
  operation(VectorKind::Add, halves)->value = nameValue(sums, "pairs");
  for (auto [first, second] : shared->pairs) {
    terms[first].value = nameValue(
        moved(sums, shared->least, *shiftedWindowOf(terms[first]).getOffset(), apply.getCounts()),
        "pair");
    terms[second].value = nullptr;
  }
  llvm::erase_if(terms, [](const Term &term) { return !term.value; });
}

/// Adds the terms that share a coefficient first, as an addition costs half a multiplication.
Node *Vectorizer::buildSum(ArrayRef<Term> terms) {
  llvm::MapVector<Value, SmallVector<Term>> groups;
  SmallVector<Term> &plain = groups[Value()];
  SmallVector<Term> subtracted;
  for (const Term &term : terms)
    if (!term.coefficient)
      (term.negative ? subtracted : plain).push_back(term);
  for (const Term &term : terms)
    if (term.coefficient)
      groups[term.coefficient].push_back(term);

  auto accumulate = [&](Node *sum, const Term &term, bool subtract) {
    Node *next = build(term.value);
    if (!sum)
      return subtract ? operation(VectorKind::Negate, next) : next;
    return operation(subtract ? VectorKind::Sub : VectorKind::Add, {sum, next});
  };
  // The longest group goes first, while no other partial sum needs a buffer.
  auto order = groups.takeVector();
  auto length = [](const auto &group) {
    return group.second.size() +
           llvm::count_if(group.second, [](Term t) { return !t.value.getDefiningOp<AccessOp>(); });
  };
  auto *longest = std::max_element(order.begin() + 1, order.end(),
                                   [&](auto &a, auto &b) { return length(a) < length(b); });
  if (longest != order.end())
    std::rotate(order.begin() + 1, longest, longest + 1);
  Node *total = nullptr;
  for (auto &[coefficient, group] : order) {
    addPairsOnce(group);
    Node *sum = nullptr;
    for (const Term &term : group)
      sum = accumulate(sum, term, term.negative != group[0].negative);
    if (!coefficient) {
      total = sum;
      continue;
    }
    Node *factor = leaf(reader.factorOf(group[0]));
    if (total && !total->isScalar() && !sum->isScalar()) {
      total = operation(VectorKind::MulAdd, {total, sum, factor});
      continue;
    }
    Node *product = operation(VectorKind::Mul, {sum, factor});
    total = total ? operation(VectorKind::Add, {product, total}) : product;
  }
  for (const Term &term : subtracted)
    total = accumulate(total, term, true);
  return total;
}

Node *Vectorizer::build(Value value) {
  if (Node *known = built.lookup(value))
    return known;
  Operation *op = value.getDefiningOp();
  Node *node = nullptr;
  if (apply.isUniform(value)) {
    node = leaf(value);
  } else if (auto access = dyn_cast<AccessOp>(op)) {
    node = leaf(access.getWindow());
  } else if (isa<math::AbsFOp>(op)) {
    node = operation(VectorKind::Abs, build(op->getOperand(0)));
  } else if (SmallVector<Term> terms = reader.read(value); terms[0].value != value) {
    node = buildSum(terms);
  } else {
    node = operation(VectorKind::Mul, {build(op->getOperand(0)), build(op->getOperand(1))});
  }
  return built[value] = node;
}

/// Two sources in the same banks halve the rate. So, from the last operation backwards, each result
/// goes 8 bytes from the window that it will meet, or else where it can be updated in place.
void Vectorizer::chooseBanks() {
  auto startOf = [](Node *node) {
    return node->value ? windowOf(node->value).getFirst() : node->skew;
  };
  for (Node *node : llvm::reverse(schedule)) {
    if (node->needsScratch() && !node->skew)
      node->skew = Int::constant(builder, 0);
    bool needsOwnBanks =
        node->kind == VectorKind::MulAdd ||
        (addsNeedOwnBanks && (node->kind == VectorKind::Add || node->kind == VectorKind::Sub));
    for (auto [index, source] : llvm::enumerate(node->sources)) {
      if (!source->needsScratch() || source->skew)
        continue;
      Node *other = needsOwnBanks ? node->sources[1 - index] : nullptr;
      if (other && !other->isScalar() && startOf(other))
        source->skew = ((Int(builder, startOf(other)) + 2) % 4).named("skew");
      else
        source->skew = node->skew ? node->skew : Int::constant(builder, 0);
    }
  }
}

/// A window of a new buffer, which is `extra` cells longer than the box in each dimension.
WindowOp Vectorizer::newScratch(Value skew, ArrayRef<int64_t> extra) {
  int rank = static_cast<int>(apply.getCounts().size());
  SmallVector<Value, 3> counts(rank), pitches(rank);
  Int span = Int::constant(builder, 1);
  for (int dim = rank - 1; dim >= 0; --dim) {
    if (model && dim + 1 != rank)
      span = (span + (span % 4 * 3 + model.getPitches()[dim]) % 4).named("scratch_pitch");
    counts[dim] = Int(builder, apply.getCounts()[dim]) + extra[dim];
    pitches[dim] = span;
    span = span * (Int(builder, limitOf(apply.getCounts()[dim])) + extra[dim]);
  }
  Value buffer = allocateScratch(builder, span + 3, builder.getF32Type());
  return windowOf(makeWindow(builder, buffer, skew, counts, pitches));
}

Value Vectorizer::scratchFor(Node &node) {
  for (Node *source : node.sources)
    if (source->skew == node.skew && source->uses == 1)
      return source->value;
  return nameValue(newScratch(node.skew, {0, 0, 0}), "part");
}

void Vectorizer::emit(ArrayRef<Node *> operations) {
  for (Node *node : operations) {
    if (!node->value)
      node->value = scratchFor(*node);
    VectorOp::create(builder, *node->kind, node->value,
                     llvm::map_to_vector(node->sources, [](Node *in) { return in->value; }));
  }
}

void Vectorizer::run() {
  if (apply.getCounts().empty() ||
      llvm::any_of(apply.getCounts(), [](Value count) { return !count.getType().isInteger(16); }))
    return;
  findVectorValues();
  auto stores = llvm::filter_to_vector(apply.getOps<StoreOp>(),
                                       [&](StoreOp store) { return canStoreAsVector(store); });
  SmallVector<OpOperand *> scalarUses;
  apply.getBody()->walk([&](Operation *op) {
    if (llvm::is_contained(stores, op) ||
        (op->getNumResults() == 1 && vectorValues.contains(op->getResult(0))))
      return;
    for (OpOperand &use : op->getOpOperands())
      if (vectorValues.contains(use.get()) && !use.get().getDefiningOp<AccessOp>())
        scalarUses.push_back(&use);
  });
  if (stores.empty() && scalarUses.empty())
    return;

  // Everything happens only where the PE is active, so that no window is empty.
  auto guard =
      scf::IfOp::create(builder, apply.getResultTypes(), apply.getActive(),
                        /*addThenBlock=*/true, /*addElseBlock=*/apply.getNumResults() != 0);
  apply->replaceAllUsesWith(guard);
  if (apply.getNumResults() != 0) {
    builder.setInsertionPointToStart(guard.elseBlock());
    scf::YieldOp::create(builder, apply.getInits());
  }
  builder.setInsertionPointToStart(guard.thenBlock());
  Operation *end = scf::YieldOp::create(builder, apply.getResults());
  apply->moveBefore(end);
  builder.setInsertionPoint(apply);
  apply.getActiveMutable().assign(Int::constant(builder, 1, 1));

  SmallVector<std::pair<StoreOp, Node *>> postponed;
  for (StoreOp store : stores) {
    Node *node = build(store.getValue());
    if (isReadForAnythingElse(store)) {
      postponed.emplace_back(store, node->needsScratch() ? node : copyOf(node));
      ++postponed.back().second->uses;
      continue;
    }
    // Only the last operation may write the grid, as those before it may read the old cells.
    bool isLast = node->needsScratch() && node == schedule.back();
    (isLast ? node : copyOf(node))->value = store.getWindow();
  }
  for (OpOperand *use : scalarUses)
    ++build(use->get())->uses;
  chooseBanks();
  emit(schedule);

  builder.setInsertionPointToStart(apply.getBody());
  for (OpOperand *use : scalarUses) {
    Node *node = build(use->get());
    use->set(node->isScalar()
                 ? node->value
                 : AccessOp::create(builder, builder.getF32Type(), node->value, nullptr));
  }
  builder.setInsertionPoint(end);
  for (auto [store, node] : postponed)
    VectorOp::create(builder, VectorKind::Copy, store.getWindow(), node->value);
  for (StoreOp store : stores)
    store.erase();
}

namespace {
struct Vectorize : tessera::impl::CslStencilVectorizeBase<Vectorize> {
  using Base::Base;
  void runOnOperation() override {
    simplify(getOperation());
    SmallVector<ApplyOp> applies;
    getOperation().walk([&](ApplyOp apply) { applies.push_back(apply); });
    for (ApplyOp apply : applies)
      Vectorizer(apply, target == "wse2").run();
    simplify(getOperation());
  }
};
} // namespace
