// csl-stencil-invert-divisors: a division by what does not change becomes a multiplication.
#include "lowering/Passes.h"
#include "lowering/csl-stencil/ScalarCode.h"

#include "mlir/IR/Matchers.h"

#include <map>

namespace tessera {
#define GEN_PASS_DEF_CSLSTENCILINVERTDIVISORS
#include "lowering/Passes.h.inc"
} // namespace tessera

using namespace mlir;
using namespace tessera::csl_stencil;

/// The bits of the least and the greatest normal floats whose inverses are normal, and of infinity.
constexpr int64_t leastBits = 0x00800000, greatestBits = 0x7e800000, infinityBits = 0x7f800000;
/// The most ops and operands in a divisor that is computed before the time loop.
constexpr size_t longestRecipe = 128;

/// Whether multiplying by the inverse is as good as dividing. It is for zero and infinity too.
static Int isInvertible(CodeBuilder &builder, Value divisor) {
  Int size = (Int(builder, reinterpret(builder, divisor, builder.getI32Type())) & INT32_MAX)
                 .named("divisor_bits");
  return (!(size.greaterThan(0) & size.lessThan(leastBits))) &
         !(size.greaterThan(greatestBits) & size.lessThan(infinityBits));
}

static Value inverseOf(CodeBuilder &builder, Value divisor) {
  return builder.createOrFold<arith::DivFOp>(floatConstant(builder, 1), divisor);
}

namespace {

/// Divisors at each point, which have been replaced by their inverses if all are invertible.
struct Table {
  Value window, inverted;
};

class Inverter {
public:
  explicit Inverter(func::FuncOp function);
  void rewrite(arith::DivFOp division);

private:
  using Recipe = std::vector<const void *>;
  bool isSameOnEachStep(Value value, ApplyOp apply, Operation *loop, Recipe &recipe);
  Table tabulate(Value divisor, ApplyOp apply, Operation *loop);
  Value replacementOf(arith::DivFOp division, ApplyOp apply);

  func::FuncOp function;
  /// Then 6 / 3 must not come out a little under 2.
  bool roundsToWhole = false;
  std::map<Recipe, Table> tables;
};

} // namespace

Inverter::Inverter(func::FuncOp function) : function(function) {
  function.walk([&](Operation *op) {
    roundsToWhole |= isa<arith::FPToSIOp, arith::FPToUIOp, math::FloorOp, math::CeilOp>(op);
  });
}

/// Adds to `recipe` what tells this value from any other.
bool Inverter::isSameOnEachStep(Value value, ApplyOp apply, Operation *loop, Recipe &recipe) {
  if (apply.isUniform(value)) {
    recipe.push_back(value.getAsOpaquePointer());
    return !loop->isAncestor(value.getParentRegion()->getParentOp());
  }
  Operation *op = value.getDefiningOp();
  if (!op || recipe.size() > longestRecipe)
    return false;
  if (auto access = dyn_cast<AccessOp>(op)) {
    auto buffer = dyn_cast<BlockArgument>(bufferOf(access.getWindow()));
    if (!buffer || !function.getArgAttr(buffer.getArgNumber(), readOnlyAttrName))
      return false;
  } else if (!isPure(op)) {
    return false;
  }
  recipe.insert(recipe.end(),
                {op->getName().getAsOpaquePointer(), op->getAttrDictionary().getAsOpaquePointer(),
                 value.getType().getAsOpaquePointer()});
  return llvm::all_of(op->getOperands(),
                      [&](Value in) { return isSameOnEachStep(in, apply, loop, recipe); });
}

Table Inverter::tabulate(Value divisor, ApplyOp apply, Operation *loop) {
  CodeBuilder builder(apply.getLoc(), loop);
  Int zero = Int::constant(builder, 0), hasPoints = Int::constant(builder, 1, 1);
  Value window =
      nameValue(makeScratchWindow(builder, apply.getCounts(), zero, nullptr), "divisors");
  Value flag = allocateScratch(builder, zero + 1, builder.getI32Type());
  auto fillTable = [&] {
    NoteOp::create(builder, "Invert divisors that never change, if all their inverses are normal");
    for (Value count : apply.getCounts())
      hasPoints = Int(builder, count).greaterThan(0) & hasPoints;
    Value yes = Int::constant(builder, 1, 1);
    ApplyOp fill = buildApply(builder, apply.getCounts(), yes, [&](ApplyOp each) {
      IRMapping copies;
      Value copy = cloneFromBody(builder, apply, divisor, copies);
      StoreOp::create(builder, copy, window, Value());
      return Values{isInvertible(builder, copy) & Value(each.getCarried()[0])};
    });
    fill.getActiveMutable().assign(hasPoints);
    fill->setAttr(scalarAttrName, builder.getUnitAttr());
    Value invertible = nameValue(fill.getResult(0), "invertible");
    Int inverts = hasPoints & invertible;
    ApplyOp invert = buildApply(builder, apply.getCounts(), {}, [&](ApplyOp) {
      Value cell = AccessOp::create(builder, builder.getF32Type(), window, nullptr);
      StoreOp::create(builder, inverseOf(builder, cell), window, Value());
      return Values();
    });
    invert.getActiveMutable().assign(inverts);
    storeWords(builder, invertible, flag, 0);
  };
  // The table stays from one piece of the time loop to the next.
  buildIf(builder, Int(builder, loop->getOperand(0)).equals(0),
          [&] { buildSection(builder, "invert_divisors", fillTable); });
  return {window, nameValue(loadWords(builder, builder.getI1Type(), flag, 0), "inverted")};
}

Value Inverter::replacementOf(arith::DivFOp division, ApplyOp apply) {
  CodeBuilder builder(division.getLoc(), division);
  Value dividend = division.getLhs(), divisor = division.getRhs();
  if (APFloat real(0.0f); matchPattern(divisor, m_ConstantFloat(&real))) {
    bool isClose = !roundsToWhole && real.isNormal() && (APFloat(1.0f) / real).isNormal();
    if (!isClose && !real.getExactInverse(nullptr))
      return {};
    return arith::MulFOp::create(builder, dividend, inverseOf(builder, divisor));
  }
  if (roundsToWhole)
    return {};
  if (apply.isUniform(divisor)) {
    Int inverted = isInvertible(builder, divisor).named("inverted");
    Int factor = inverted.pick({builder, inverseOf(builder, divisor)}, divisor).named("divisor");
    return QuotientOp::create(builder, dividend, factor, inverted);
  }

  Operation *loop = apply->getParentOfType<scf::WhileOp>();
  Recipe recipe{loop};
  if (!loop || !isSameOnEachStep(divisor, apply, loop, recipe) ||
      !llvm::all_of(apply.getCounts(),
                    [&](Value count) { return isSameOnEachStep(count, apply, loop, recipe); }))
    return {};
  Table &table = tables[recipe];
  if (!table.window)
    table = tabulate(divisor, apply, loop);
  Value factor = AccessOp::create(builder, builder.getF32Type(), table.window, nullptr);
  return QuotientOp::create(builder, dividend, factor, table.inverted);
}

void Inverter::rewrite(arith::DivFOp division) {
  if (!isLoose<arith::DivFOp>(division) || !division.getType().isF32())
    return;
  if (Value quotient = replacementOf(division, cast<ApplyOp>(division->getParentOp()))) {
    division.replaceAllUsesWith(quotient);
    division.erase();
  }
}

namespace {
struct InvertDivisors : tessera::impl::CslStencilInvertDivisorsBase<InvertDivisors> {
  void runOnOperation() override {
    Inverter inverter(getOperation());
    for (ApplyOp apply : appliesOverWindows(getOperation()))
      for (arith::DivFOp division : llvm::to_vector(apply.getOps<arith::DivFOp>()))
        inverter.rewrite(division);
    simplify(getOperation());
  }
};
} // namespace
