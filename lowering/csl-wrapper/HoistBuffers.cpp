// csl-wrapper-hoist-buffers: PE memory is static, so every buffer becomes a global.
#include "lowering/Passes.h"

namespace tessera {
#define GEN_PASS_DEF_CSLWRAPPERHOISTBUFFERS
#include "lowering/Passes.h.inc"
} // namespace tessera

using namespace mlir;
using namespace tessera;

static void nameAfterExport(memref::AllocOp alloc) {
  for (Operation *user : alloc->getUsers()) {
    if (!isa<csl_wrapper::AddressOfOp>(user))
      continue;
    for (Operation *next : user->getUsers()) {
      if (auto exported = dyn_cast<csl_wrapper::ExportOp>(next)) {
        auto rename = [&](Operation *op, const Twine &name) {
          op->setLoc(NameLoc::get(StringAttr::get(op->getContext(), name), op->getLoc()));
        };
        rename(alloc, exported.getSymbol());
        rename(user, exported.getSymbol() + "_ptr");
        return;
      }
    }
  }
}

static bool isKnownAtCompileTime(Value value, Block &program, DenseSet<Value> &known) {
  if (!known.insert(value).second)
    return true;
  Operation *op = value.getDefiningOp();
  if (!op)
    return value.getParentBlock() == &program;
  return isa<arith::ArithDialect>(op->getDialect()) &&
         llvm::all_of(op->getOperands(),
                      [&](Value operand) { return isKnownAtCompileTime(operand, program, known); });
}

static LogicalResult hoistBuffers(Block &program) {
  SmallVector<memref::AllocOp> allocs;
  program.walk([&](memref::AllocOp alloc) { allocs.push_back(alloc); });
  DenseSet<Value> known;
  for (memref::AllocOp alloc : allocs)
    for (Value size : alloc.getOperands())
      if (!isKnownAtCompileTime(size, program, known))
        return alloc.emitError("the size of this buffer is known only at run time").attachNote()
               << "PE memory is static: compute the size from constants and module parameters";

  Operation *top = &program.front();
  for (memref::AllocOp alloc : allocs) {
    csl_stencil::moveWithOperands(alloc, top);
    top = alloc->getNextNode();
  }
  return success();
}

namespace {
struct HoistBuffers : tessera::impl::CslWrapperHoistBuffersBase<HoistBuffers> {
  void runOnOperation() override {
    getOperation().walk(nameAfterExport);
    for (auto wrapper : getOperation().getOps<csl_wrapper::ModuleOp>())
      if (failed(hoistBuffers(wrapper.getProgram().front())))
        return signalPassFailure();
  }
};
} // namespace
