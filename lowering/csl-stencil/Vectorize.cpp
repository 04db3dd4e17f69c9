// csl-stencil-vectorize: the f32 arithmetic of an `apply` becomes operations on whole windows.
#include "lowering/Passes.h"
#include "lowering/csl-stencil/Reductions.h"
#include "lowering/csl-stencil/SharedPairs.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"

#include <deque>

namespace tessera {
#define GEN_PASS_DEF_CSLSTENCILVECTORIZE
#include "lowering/Passes.h.inc"
} // namespace tessera

using namespace mlir;
using namespace tessera::csl_stencil;

/// With fewer, scratch keeps to the banks of the grids whatever share of them it takes.
constexpr size_t manyOperations = 24;

namespace {

/// A scalar, a window of a buffer, or the result of an operation that has yet to get its window.
struct Node {
  Value value;
  std::optional<VectorKind> kind;
  SmallVector<Node *, 3> sources;
  /// For a scalar loop or a guarded operation, the value of the body that it computes.
  Value computes;
  /// For a result in scratch: where it starts, which decides its banks, and the reads to come.
  Value skew;
  unsigned uses = 0;
  /// Whether something after the operations needs it.
  bool isKept = false;

  bool isScalar() const { return value && !isa<WindowType>(value.getType()); }
  bool needsScratch() const { return !value; }
};

class Vectorizer {
public:
  Vectorizer(ApplyOp apply, bool addsNeedOwnBanks)
      : apply(apply), builder(apply.getLoc(), apply), reader(builder, apply),
        reductions(extractReductions(apply)), loops(apply), addsNeedOwnBanks(addsNeedOwnBanks) {}
  void run();

private:
  bool canStoreAsVector(StoreOp store);
  bool canOverwrite(StoreOp store, Node *node);

  Node *leaf(Value value) { return &nodes.emplace_back(Node{value}); }
  Node *append(Node node);
  Node *operation(VectorKind kind, ArrayRef<Node *> operands);
  Node *build(Value value);
  Node *buildSum(ArrayRef<Term> terms);
  Node *buildVerbatim(Operation *op);
  bool isFused(Operation *product);
  void addPairsOnce(SmallVector<Term> &terms);
  Node *copyOf(Node *node) { return operation(VectorKind::Copy, node); }
  Node *keep(Node *node);

  void chooseBanks();
  Value scratchFor(Node &node);
  Value readAtPoint(Node *node);
  void emitLoop(Node &node);
  void emitGuarded(Node &node);
  void emit(Node &node);

  ApplyOp apply;
  CodeBuilder builder;
  FormReader reader;
  SmallVector<PointReduction> reductions;
  ScalarLoops loops;
  bool addsNeedOwnBanks;

  /// A window whose pitches scratch follows, or null if scratch has no gaps.
  WindowOp model;
  std::deque<Node> nodes;
  DenseMap<Value, Node *> built;
  SmallVector<Node *> schedule;
};

} // namespace

/// Whether the store can be made for all points, either after the rest of the body or before it.
bool Vectorizer::canStoreAsVector(StoreOp store) {
  Value value = store.getValue(), buffer = bufferOf(store.getWindow());
  if (store.getMask() || !loops.isAhead(value) || !value.getType().isF32() || apply.getOrdered())
    return false;
  bool isReadBefore = false, isTouchedAfter = false;
  for (Operation &op : *apply.getBody()) {
    if (&op == store || !touches(&op, buffer))
      continue;
    if (op.isBeforeInBlock(store) && !isa<AccessOp>(op))
      return false;
    (op.isBeforeInBlock(store) ? isReadBefore : isTouchedAfter) = true;
  }
  return !isReadBefore || !isTouchedAfter;
}

/// Whether the operation can write the grid itself, as nothing after it reads the old cells.
bool Vectorizer::canOverwrite(StoreOp store, Node *node) {
  Value buffer = bufferOf(store.getWindow());
  for (Node *later : llvm::make_range(llvm::find(schedule, node), schedule.end()))
    for (Node *source : later->sources)
      if (source->value && bufferOf(source->value) == buffer &&
          (later != node || source->value != store.getWindow()))
        return false;
  return llvm::none_of(apply.getOps<AccessOp>(), [&](AccessOp access) {
    return bufferOf(access.getWindow()) == buffer && access->isBeforeInBlock(store) &&
           loops.isNeededByRest(access);
  });
}

Node *Vectorizer::append(Node node) {
  for (Node *source : node.sources)
    ++source->uses;
  return schedule.emplace_back(&nodes.emplace_back(std::move(node)));
}

Node *Vectorizer::operation(VectorKind kind, ArrayRef<Node *> operands) {
  SmallVector<Node *, 3> sources(operands);
  if (sources.size() > 1 && llvm::all_of(sources, std::mem_fn(&Node::isScalar)))
    sources[0] = copyOf(sources[0]);
  return append({{}, kind, sources});
}

/// An operation that gives the node's value, and whose window is still free to choose.
Node *Vectorizer::keep(Node *node) {
  if (!node->needsScratch() || node->isKept)
    node = copyOf(node);
  node->isKept = true;
  return node;
}

void Vectorizer::addPairsOnce(SmallVector<Term> &terms) {
  std::optional<SharedPairs> shared = findSharedPairs(terms);
  if (!shared)
    return;
  Values counts;
  for (auto [count, extra] : llvm::zip(apply.getCounts(), shared->spread))
    counts.push_back(Int(builder, count) + extra);
  WindowOp sums = makeScratchWindow(builder, counts, Int::constant(builder, 0), model);
  auto moved = [&](WindowOp window, ArrayRef<int64_t> from, ArrayRef<int64_t> to, ValueRange box) {
    Offset shift;
    for (auto [start, end] : llvm::zip(from, to))
      shift.push_back(end - start);
    return moveWindow(builder, window, shift, box);
  };
  auto [one, other] = shared->pairs[0];
  SmallVector<Node *, 2> halves;
  for (unsigned half : {one, other})
    halves.push_back(leaf(moved(shiftedWindowOf(terms[half]),
                                *shiftedWindowOf(terms[one]).getOffset(), shared->least, counts)));
  operation(VectorKind::Add, halves)->value = nameValue(sums, "pairs");
  for (auto [first, second] : shared->pairs) {
    terms[first].value =
        moved(sums, shared->least, *shiftedWindowOf(terms[first]).getOffset(), apply.getCounts());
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

/// Whether a verbatim product with a scalar goes into the addition that is its one use.
bool Vectorizer::isFused(Operation *product) {
  if (!isa_and_present<arith::MulFOp>(product) || !product->hasAttr(verbatimAttrName) ||
      !product->hasOneUse() || apply.isUniform(product->getOperand(0)) ||
      !apply.isUniform(product->getOperand(1)))
    return false;
  auto add = dyn_cast<arith::AddFOp>(*product->user_begin());
  return add && add->hasAttr(verbatimAttrName) && loops.isVector(add) &&
         add.getRhs() == product->getResult(0) && !apply.isUniform(add.getLhs());
}

Node *Vectorizer::buildVerbatim(Operation *op) {
  Node *left = build(op->getOperand(0));
  if (Operation *product = op->getOperand(1).getDefiningOp(); isFused(product))
    return operation(VectorKind::MulAdd,
                     {left, build(product->getOperand(0)), build(product->getOperand(1))});
  VectorKind kind = isa<arith::AddFOp>(op)   ? VectorKind::Add
                    : isa<arith::SubFOp>(op) ? VectorKind::Sub
                                             : VectorKind::Mul;
  return operation(kind, {left, build(op->getOperand(1))});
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
  } else if (!loops.isVector(op)) {
    Node loop{.computes = value};
    for (Value input : loops.inputsOf(value))
      loop.sources.push_back(build(input));
    node = append(loop);
  } else if (hasGuardedVectorForm(op)) {
    node = operation(isa<QuotientOp>(op) ? VectorKind::Mul : VectorKind::Max,
                     {build(op->getOperand(0)), build(op->getOperand(1))});
    node->computes = value;
  } else if (isa<math::AbsFOp>(op)) {
    node = operation(VectorKind::Abs, build(op->getOperand(0)));
  } else if (op->hasAttr(verbatimAttrName)) {
    node = isa<arith::NegFOp>(op) ? operation(VectorKind::Negate, build(op->getOperand(0)))
                                  : buildVerbatim(op);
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
  // An operation on scratch alone is one run if that has no gaps, and spends nothing on rows.
  auto isInScratch = [](Node *node) {
    return node->needsScratch() && llvm::all_of(node->sources, [](Node *source) {
             return source->needsScratch() || source->isScalar();
           });
  };
  if (schedule.size() >= manyOperations &&
      3 * static_cast<size_t>(llvm::count_if(schedule, isInScratch)) > schedule.size())
    model = nullptr;
  auto startOf = [](Node *node) {
    return node->value ? Value(windowOf(node->value).getFirst()) : node->skew;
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
      // Rows without gaps drift against those of a grid, mostly by an even number of words.
      if (other && !other->isScalar() && startOf(other))
        source->skew =
            ((Int(builder, startOf(other)) + (model || other->skew ? 2 : 1)) % 4).named("skew");
      else
        source->skew = node->skew ? node->skew : Int::constant(builder, 0);
    }
  }
}

Value Vectorizer::scratchFor(Node &node) {
  for (Node *source : node.sources)
    if (source->skew == node.skew && source->uses == 0 && !source->isKept)
      return source->value;
  return nameValue(makeScratchWindow(builder, apply.getCounts(), node.skew, model), "part");
}

Value Vectorizer::readAtPoint(Node *node) {
  if (node->isScalar())
    return node->value;
  return AccessOp::create(builder, builder.getF32Type(), node->value, nullptr);
}

void Vectorizer::emitLoop(Node &node) {
  buildApply(builder, apply.getCounts(), {}, [&](ApplyOp loop) {
    IRMapping copies;
    copies.map(apply.getPoint(), loop.getPoint());
    for (auto [input, source] : llvm::zip(loops.inputsOf(node.computes), node.sources))
      copies.map(input, readAtPoint(source));
    StoreOp::create(builder, cloneFromBody(builder, apply, node.computes, copies), node.value,
                    Value());
    return Values();
  });
}

void Vectorizer::emitGuarded(Node &node) {
  Operation *op = node.computes.getDefiningOp();
  Value left = node.sources[0]->value, right = node.sources[1]->value;
  auto oneByOne = [&] {
    buildApply(builder, apply.getCounts(), {}, [&](ApplyOp) {
      Values cells{readAtPoint(node.sources[0]), readAtPoint(node.sources[1])};
      Value result = isa<QuotientOp>(op)
                         ? Value(arith::DivFOp::create(builder, cells[0], cells[1]))
                         : clone(builder, op, op->getResultTypes(), cells)->getResult(0);
      StoreOp::create(builder, result, node.value, Value());
      return Values();
    });
    return Values();
  };
  auto operate = [&](VectorKind kind, Value target, ValueRange sources) {
    VectorOp::create(builder, kind, target, sources);
    return Values();
  };
  if (auto quotient = dyn_cast<QuotientOp>(op)) {
    buildChoice(
        builder, quotient.getInverted(),
        [&] { return operate(VectorKind::Mul, node.value, {left, right}); }, oneByOne);
    return;
  }

  Value spare = nameValue(
      makeScratchWindow(builder, apply.getCounts(), Int::constant(builder, 0), nullptr), "spare");
  operate(VectorKind::Add, spare, {left, right});
  auto atOnce = [&] {
    if (isa<arith::MaxNumFOp>(op))
      return operate(VectorKind::Max, node.value, {left, right});
    operate(VectorKind::Negate, spare, left);
    operate(VectorKind::Negate, node.value, right);
    operate(VectorKind::Max, node.value, {spare, node.value});
    return operate(VectorKind::Negate, node.value, node.value);
  };
  buildChoice(builder, holdsNoNan(builder, spare), atOnce, oneByOne);
}

void Vectorizer::emit(Node &node) {
  for (Node *source : node.sources)
    --source->uses;
  if (!node.value)
    node.value = scratchFor(node);
  if (!node.kind)
    emitLoop(node);
  else if (node.computes)
    emitGuarded(node);
  else
    VectorOp::create(builder, *node.kind, node.value,
                     llvm::map_to_vector(node.sources, [](Node *in) { return in->value; }));
}

void Vectorizer::run() {
  auto stores = llvm::filter_to_vector(apply.getOps<StoreOp>(),
                                       [&](StoreOp store) { return canStoreAsVector(store); });
  DenseSet<Operation *> vectorUses(stores.begin(), stores.end());
  for (const PointReduction &reduction : reductions)
    vectorUses.insert(reduction.use);
  loops.assign(vectorUses);
  SmallVector<OpOperand *> scalarUses = loops.usesByRest();
  if (vectorUses.empty() && scalarUses.empty())
    return;
  guardApply(apply);
  builder.setInsertionPoint(apply);
  if (auto reads = apply.getOps<AccessOp>(); !reads.empty())
    model = windowOf((*reads.begin()).getWindow());

  // Verbatim code is in an order that keeps few results at a time.
  for (Operation &op : *apply.getBody())
    if (op.hasAttr(verbatimAttrName) && loops.isInWindow(op.getResult(0)) && !isFused(&op))
      build(op.getResult(0));
  SmallVector<Node *> stored, terms;
  for (StoreOp store : stores)
    stored.push_back(keep(build(store.getValue())));
  for (OpOperand *use : scalarUses)
    build(use->get())->isKept = true;
  for (const PointReduction &reduction : reductions) {
    terms.push_back(keep(build(reduction.use->getOperand(0))));
    terms.back()->value = nameValue(
        makeScratchWindow(builder, apply.getCounts(), Int::constant(builder, 0), nullptr), "terms");
  }
  auto areDirect = llvm::map_to_vector(llvm::zip(stores, stored), [&](auto entry) {
    return canOverwrite(std::get<0>(entry), std::get<1>(entry));
  });
  for (auto [store, node, isDirect] : llvm::zip(stores, stored, areDirect))
    if (isDirect)
      node->value = store.getWindow();
  chooseBanks();
  for (Node *node : schedule)
    emit(*node);
  for (auto [reduction, node] : llvm::zip(reductions, terms)) {
    OpOperand &init = apply.getInitsMutable()[reduction.index];
    init.set(reduceWindow(builder, reduction.kind, init.get(), node->value));
  }

  builder.setInsertionPointToStart(apply.getBody());
  for (OpOperand *use : scalarUses)
    use->set(readAtPoint(build(use->get())));
  builder.setInsertionPointAfter(apply);
  for (auto [store, node, isDirect] : llvm::zip(stores, stored, areDirect))
    if (!isDirect)
      VectorOp::create(builder, VectorKind::Copy, store.getWindow(), node->value);
  for (Operation *op : vectorUses)
    op->erase();
  eraseDeadOps(*apply.getBody());
  Operation &first = apply.getBody()->front();
  if (isa<YieldOp>(first) && llvm::equal(first.getOperands(), apply.getCarried())) {
    apply->replaceAllUsesWith(apply.getInits());
    apply.erase();
  }
}

namespace {
struct Vectorize : tessera::impl::CslStencilVectorizeBase<Vectorize> {
  using Base::Base;
  void runOnOperation() override {
    simplify(getOperation());
    for (ApplyOp apply : appliesOverWindows(getOperation()))
      Vectorizer(apply, target == "wse2").run();
    simplify(getOperation());
  }
};
} // namespace
