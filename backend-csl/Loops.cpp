#include "backend-csl/Loops.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tessera::csl_stencil;

namespace tessera::wafer {

/// Each window that `@map` walks takes one of the PE's few descriptor registers.
constexpr size_t mostMapInputs = 3;

/// The one store of a body that is a function from a few cells to one, or null.
static StoreOp storeOfMap(ApplyOp apply) {
  auto stores = llvm::to_vector(apply.getOps<StoreOp>());
  if (stores.size() != 1 || stores[0].getMask() || apply.getOrdered() ||
      apply.getCounts().empty() || !apply.getInits().empty() || apply->hasAttr(scalarAttrName) ||
      !llvm::all_of(apply.getPoint(),
                    [](Value along) { return along.use_empty() && along.getType().isInteger(16); }))
    return nullptr;
  Value target = stores[0].getWindow();
  size_t inputs = 0;
  for (Operation &op : *apply.getBody()) {
    auto access = dyn_cast<AccessOp>(op);
    if (!access && !isPure(&op) && &op != stores[0])
      return nullptr;
    if (access &&
        (stores[0]->isBeforeInBlock(access) ||
         (bufferOf(access.getWindow()) == bufferOf(target) && access.getWindow() != target)))
      return nullptr;
    inputs += access != nullptr;
  }
  return inputs >= 1 && inputs <= mostMapInputs ? stores[0] : nullptr;
}

/// Named after its costliest operation.
static StringRef nameOfMap(Block &body) {
  StringRef name = "compute";
  for (Operation &op : body) {
    if (isa<arith::DivFOp>(op))
      return "divide";
    if (op.getName().getDialectNamespace() == "math" && op.getName().stripDialect() != "absf")
      name = op.getName().stripDialect();
    else if (name == "compute" && isa<arith::SelectOp, arith::MaxNumFOp, arith::MinNumFOp>(op))
      name = "choose";
  }
  return name;
}

static void lowerToMap(ApplyOp apply, StoreOp store, csl_wrapper::EntryOp entry) {
  CodeBuilder builder(apply.getLoc(), entry);
  auto function = csl::DefineOp::create(builder, builder.getType<csl::HelperType>(), 0);
  nameValue(function, nameOfMap(*apply.getBody()) + "_cell");
  Block *body = builder.createBlock(&function.getRegion());
  IRMapping copies;
  Values arguments;
  auto take = [&](Value value, Value argument) {
    copies.map(value, body->addArgument(value.getType(), argument.getLoc()));
    arguments.push_back(argument);
  };
  for (AccessOp access : apply.getOps<AccessOp>())
    take(access, access.getWindow());
  for (Operation &op : *apply.getBody())
    for (Value operand : op.getOperands())
      if (apply.isUniform(operand) && !windowOf(operand) && !isOfFile(operand, entry) &&
          !copies.contains(operand))
        take(operand, operand);
  csl::ReturnOp::create(builder, cloneFromBody(builder, apply, store.getValue(), copies));
  arguments.push_back(store.getWindow());

  for (csl::DefineOp earlier : entry->getBlock()->getOps<csl::DefineOp>()) {
    if (earlier != function &&
        OperationEquivalence::isRegionEquivalentTo(&earlier.getRegion(), &function.getRegion(),
                                                   OperationEquivalence::IgnoreLocations)) {
      std::exchange(function, earlier).erase();
      break;
    }
  }
  builder.setInsertionPoint(apply);
  csl::MapOp::create(builder, function, arguments);
}

/// Moves what only one branch needs into it. Loads may move if the body never writes their buffer.
static void sinkIntoBranches(Block &body, const DenseSet<Operation *> &movableLoads) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body))) {
    if (op.use_empty() || !(isPure(&op) || movableLoads.contains(&op)))
      continue;
    Block *wanted = op.user_begin()->getBlock();
    if (wanted != &body && isa<scf::IfOp>(wanted->getParentOp()) &&
        llvm::all_of(op.getUsers(), [&](Operation *user) { return user->getBlock() == wanted; }))
      op.moveBefore(&wanted->front());
  }
}

static void buildPoint(CodeBuilder &builder, ApplyOp apply, ValueRange point,
                       DenseSet<Operation *> &movableLoads) {
  auto indexOf = [&](WindowOp window) {
    Int index(builder, window.getFirst());
    if (window.getStrip())
      index = index + Int(builder, window.getStrip()) * window.getPitches()[0];
    for (auto [along, pitch] : llvm::zip(point, window.getPitches()))
      if (!isZeroInteger(pitch))
        index = index + Int(builder, along) * pitch;
    return index.toIndex();
  };
  DenseSet<Value> written;
  apply.walk([&](Operation *op) {
    if (isa<StoreOp, memref::StoreOp>(op))
      written.insert(bufferOf(op->getOperand(1)));
  });
  for (Operation &op : llvm::make_early_inc_range(apply.getBody()->without_terminator())) {
    if (auto access = dyn_cast<AccessOp>(op)) {
      WindowOp window = windowOf(access.getWindow());
      auto load =
          memref::LoadOp::create(builder, window.getLoc(), window.getBuffer(), indexOf(window));
      access.replaceAllUsesWith(load.getResult());
      if (!written.contains(window.getBuffer()))
        movableLoads.insert(load);
    } else if (auto store = dyn_cast<StoreOp>(op)) {
      OpBuilder::InsertionGuard guard(builder);
      if (Value mask = store.getMask()) {
        Block *block = builder.getInsertionBlock();
        auto branch = block->empty() ? nullptr : dyn_cast<scf::IfOp>(block->back());
        if (!branch || branch.getCondition() != mask)
          branch = scf::IfOp::create(builder, mask, false);
        builder.setInsertionPoint(branch.thenYield());
      }
      memref::StoreOp::create(builder, store.getValue(), bufferOf(store.getWindow()),
                              indexOf(windowOf(store.getWindow())));
    } else {
      op.moveBefore(builder.getInsertionBlock(), builder.getInsertionPoint());
    }
  }
}

/// Fills the builder's empty block, and ends it by yielding the carried values.
static void buildLoops(CodeBuilder &builder, ApplyOp apply, Values point, ValueRange carried) {
  if (point.size() < apply.getCounts().size()) {
    Value count = apply.getCounts()[point.size()];
    unsigned bits = count.getType().getIntOrFloatBitWidth();
    auto loop = scf::ForOp::create(
        builder, Int::constant(builder, 0, bits), count, Int::constant(builder, 1, bits), carried,
        [&](OpBuilder &, Location, Value index, ValueRange next) {
          point.push_back(nameValue(index, "at_" + axisName(point.size())));
          buildLoops(builder, apply, point, next);
        });
    scf::YieldOp::create(builder, loop.getResults());
    return;
  }
  for (auto [argument, value] :
       llvm::zip(apply.getBody()->getArguments(), llvm::concat<Value>(ValueRange(point), carried)))
    argument.replaceAllUsesWith(value);
  DenseSet<Operation *> movableLoads;
  buildPoint(builder, apply, point, movableLoads);
  scf::YieldOp::create(builder, apply.getBody()->getTerminator()->getOperands());
  apply.getBody()->dropAllReferences();
  sinkIntoBranches(*builder.getInsertionBlock(), movableLoads);
}

void lowerApply(ApplyOp apply, csl_wrapper::EntryOp entry) {
  if (StoreOp store = storeOfMap(apply)) {
    guardApply(apply);
    lowerToMap(apply, store, entry);
    return apply.erase();
  }
  CodeBuilder builder(apply.getLoc(), apply);
  bool hasResults = apply.getNumResults() != 0;
  auto guard = scf::IfOp::create(builder, apply.getResultTypes(), apply.getActive(),
                                 /*addThenBlock=*/true, /*addElseBlock=*/hasResults);
  builder.setInsertionPointToStart(guard.thenBlock());
  buildLoops(builder, apply, {}, apply.getInits());
  if (hasResults) {
    builder.setInsertionPointToStart(guard.elseBlock());
    scf::YieldOp::create(builder, apply.getInits());
  }
  apply->replaceAllUsesWith(guard);
  apply.erase();
}

} // namespace tessera::wafer
