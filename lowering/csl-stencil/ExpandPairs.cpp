// csl-stencil-expand-pairs: each `f64` value becomes two of `f32`.
#include "lowering/Passes.h"
#include "lowering/csl-stencil/PairArithmetic.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace tessera {
#define GEN_PASS_DEF_CSLSTENCILEXPANDPAIRS
#include "lowering/Passes.h.inc"
} // namespace tessera

using namespace mlir;
using namespace mlir::arith;
using namespace tessera::csl_stencil;

static bool isDouble(Type type) { return type.isF64(); }

namespace {

class Expander {
public:
  explicit Expander(Operation *function)
      : builder(function->getLoc(), function->getContext()), arithmetic(builder) {}
  LogicalResult expandBlock(Block &block);
  void eraseOriginals();

private:
  Values flatten(ValueRange values);
  LogicalResult expandRegions(Operation *op);
  Pair extremum(Operation *op, CmpFPredicate better, bool ignoresNan);
  std::optional<Pair> expandResult(Operation *op);
  Values expandUse(Operation *op);
  Pair operand(Operation *op, unsigned index) const { return pairs.at(op->getOperand(index)); }

  CodeBuilder builder;
  PairArithmetic arithmetic;
  DenseMap<Value, Pair> pairs;
  SmallVector<Operation *> originals;
  SmallVector<Block *> blocks;
};

} // namespace

Values Expander::flatten(ValueRange values) {
  Values flat;
  for (Value value : values) {
    if (!isDouble(value.getType())) {
      flat.push_back(value);
      continue;
    }
    Pair pair = arithmetic.normalize(pairs.at(value));
    flat.append({pair.high, pair.low});
  }
  return flat;
}

/// Gives a branch, a loop or an `apply` two operands and results in place of each `f64`.
LogicalResult Expander::expandRegions(Operation *op) {
  if (auto apply = dyn_cast<ApplyOp>(op))
    apply.getInitsMutable().assign(flatten(apply.getInits()));
  else
    op->setOperands(flatten(op->getOperands()));
  if (llvm::any_of(op->getResultTypes(), isDouble)) {
    OperationState state(op->getLoc(), op->getName(), op->getOperands(), {}, op->getAttrs());
    state.propertiesAttr = op->getPropertiesAsAttribute();
    for (Type type : op->getResultTypes())
      state.types.append(isDouble(type) ? 2 : 1, isDouble(type) ? builder.getF32Type() : type);
    for (Region &region : op->getRegions())
      state.addRegion()->takeBody(region);
    Operation *wider = builder.create(state);
    auto next = wider->result_begin();
    for (Value result : op->getResults()) {
      if (isDouble(result.getType()))
        pairs[result] = {*next++, *next++};
      else
        result.replaceAllUsesWith(*next++);
    }
    originals.push_back(std::exchange(op, wider));
  }
  for (Region &region : op->getRegions())
    for (Block &block : region)
      if (failed(expandBlock(block)))
        return failure();
  return success();
}

Pair Expander::extremum(Operation *op, CmpFPredicate better, bool ignoresNan) {
  Pair left = arithmetic.normalize(operand(op, 0)), right = arithmetic.normalize(operand(op, 1));
  auto isNan = [&](Pair pair) { return Int(builder, math::IsNaNOp::create(builder, pair.high)); };
  Int leftWins = (!isNan(ignoresNan ? left : right)) & arithmetic.compare(better, left, right);
  return arithmetic.select(OrIOp::create(builder, isNan(ignoresNan ? right : left), leftWins), left,
                           right);
}

std::optional<Pair> Expander::expandResult(Operation *op) {
  using enum CmpFPredicate;
  auto in = [&](unsigned index) { return operand(op, index); };
  return llvm::TypeSwitch<Operation *, std::optional<Pair>>(op)
      .Case([&](ConstantOp constant) {
        return arithmetic.constant(cast<FloatAttr>(constant.getValue()).getValueAsDouble());
      })
      .Case([&](JoinOp join) { return Pair{join.getHigh(), join.getLow()}; })
      .Case([&](ExtFOp extension) {
        Value narrow = extension.getIn();
        return arithmetic.fromFloat(narrow.getType().isF32()
                                        ? narrow
                                        : ExtFOp::create(builder, builder.getF32Type(), narrow));
      })
      .Case<SIToFPOp, UIToFPOp>(
          [&](Operation *) { return arithmetic.fromInteger(op->getOperand(0), isa<SIToFPOp>(op)); })
      .Case([&](NegFOp) { return arithmetic.negate(in(0)); })
      .Case([&](AddFOp) { return arithmetic.add(in(0), in(1)); })
      .Case([&](SubFOp) { return arithmetic.subtract(in(0), in(1)); })
      .Case([&](MulFOp product) {
        bool swaps = product.getLhs().getParentRegion() != op->getParentRegion();
        return arithmetic.multiply(in(swaps), in(!swaps));
      })
      .Case([&](DivFOp division) {
        APFloat divisor(0.0);
        if (matchPattern(division.getRhs(), m_ConstantFloat(&divisor)) &&
            divisor.getExactInverse(nullptr) && std::abs(ilogb(divisor)) < 100)
          return arithmetic.multiply(in(0), arithmetic.constant(1 / divisor.convertToDouble()));
        return arithmetic.divide(in(0), in(1));
      })
      .Case([&](SelectOp choice) { return arithmetic.select(choice.getCondition(), in(1), in(2)); })
      .Case([&](MaxNumFOp) { return extremum(op, OGT, true); })
      .Case([&](MinNumFOp) { return extremum(op, OLT, true); })
      .Case([&](MaximumFOp) { return extremum(op, OGT, false); })
      .Case([&](MinimumFOp) { return extremum(op, OLT, false); })
      .Case([&](math::AbsFOp) { return arithmetic.abs(in(0)); })
      .Case([&](math::SqrtOp) { return arithmetic.sqrt(in(0)); })
      .Case([&](math::FloorOp) { return arithmetic.floor(in(0)); })
      .Case([&](math::CeilOp) { return arithmetic.ceil(in(0)); })
      .Default(std::nullopt);
}

/// The results of an op that takes `f64` and gives other types.
Values Expander::expandUse(Operation *op) {
  Type type = op->getResult(0).getType();
  return llvm::TypeSwitch<Operation *, Values>(op)
      .Case([&](SplitOp) { return flatten(op->getOperands()); })
      .Case([&](CmpFOp test) {
        return Values{arithmetic.compare(test.getPredicate(), operand(op, 0), operand(op, 1))};
      })
      .Case([&](TruncFOp) {
        Value high = arithmetic.normalize(operand(op, 0)).high;
        return Values{type.isF32() ? high : TruncFOp::create(builder, type, high)};
      })
      .Case<FPToSIOp, FPToUIOp>([&](Operation *) {
        Value whole = arithmetic.toInteger(operand(op, 0));
        return Values{type.isInteger(64) ? whole : TruncIOp::create(builder, type, whole)};
      })
      .Default(Values());
}

LogicalResult Expander::expandBlock(Block &block) {
  blocks.push_back(&block);
  for (BlockArgument argument : llvm::to_vector(block.getArguments())) {
    if (!isDouble(argument.getType()))
      continue;
    auto half = [&] {
      return block.insertArgument(argument.getArgNumber(), builder.getF32Type(), argument.getLoc());
    };
    pairs[argument] = {half(), half()};
  }
  for (Operation &op : llvm::make_early_inc_range(block)) {
    builder.setInsertionPoint(&op);
    builder.setLoc(op.getLoc());
    bool givesDouble = llvm::any_of(op.getResultTypes(), isDouble);
    if (op.getNumRegions() != 0) {
      if (failed(expandRegions(&op)))
        return failure();
    } else if (op.hasTrait<OpTrait::IsTerminator>()) {
      op.setOperands(flatten(op.getOperands()));
    } else if (givesDouble || llvm::any_of(op.getOperandTypes(), isDouble)) {
      originals.push_back(&op);
      if (std::optional<Pair> pair = givesDouble ? expandResult(&op) : std::nullopt)
        pairs[op.getResult(0)] = *pair;
      else if (Values results = givesDouble ? Values() : expandUse(&op); !results.empty())
        op.replaceAllUsesWith(results);
      else
        return (op.emitError("pairs of floats have no '") << op.getName().stripDialect() << "'")
                   .attachNote()
               << "they have arithmetic, sqrt, fabs, fmin, fmax, floor and ceil; call the 'float' "
                  "version, or compute this before the kernel";
    }
  }
  return success();
}

void Expander::eraseOriginals() {
  for (Operation *op : llvm::reverse(originals))
    op->erase();
  for (Block *block : blocks)
    block->eraseArguments([](BlockArgument argument) { return isDouble(argument.getType()); });
}

namespace {
struct ExpandPairs : tessera::impl::CslStencilExpandPairsBase<ExpandPairs> {
  void runOnOperation() override {
    Expander expander(getOperation());
    if (failed(expander.expandBlock(getOperation().front())))
      return signalPassFailure();
    expander.eraseOriginals();
    simplify(getOperation());
  }
};
} // namespace
