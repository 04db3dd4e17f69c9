#include "lowering/stencil/Repeat.h"

#include "lowering/stencil/Analysis.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace tessera::stencil {

/// The fields that swap, or none; or nothing if repeating the kernel has no point.
static std::optional<SmallVector<Value, 2>> guessCarried(func::FuncOp kernel) {
  llvm::SetVector<Value> written, read, readAround;
  for (const Access &access : accessesOf(kernel)) {
    (access.writes ? written : read).insert(access.field);
    if (!access.writes && llvm::any_of(access.subscripts, [](const Subscript &subscript) {
          return subscript.followsCoordinate() && subscript.offset != 0;
        }))
      readAround.insert(access.field);
  }
  readAround.set_subtract(written);
  if (written.size() == 1 && readAround.size() == 1 &&
      written[0].getType() == readAround[0].getType())
    return SmallVector<Value, 2>{readAround[0], written[0]};
  if (llvm::any_of(written, [&](Value field) { return read.contains(field); }))
    return SmallVector<Value, 2>();
  return std::nullopt;
}

std::optional<Swap> repeatKernel(func::FuncOp kernel) {
  Block &body = kernel.front();
  if (kernel.getNumResults() != 0 || !body.getOps<LoopOp>().empty())
    return std::nullopt;
  std::optional<SmallVector<Value, 2>> carried = guessCarried(kernel);
  // Only sweeps go into the loop, so nothing else may wait for one.
  auto sweeps = llvm::to_vector(body.getOps<SweepOp>());
  if (!carried || llvm::any_of(sweeps, [](SweepOp sweep) { return sweep.getNumResults() != 0; }) ||
      !llvm::all_of(body,
                    [](Operation &op) { return isa<SweepOp>(op) || isMemoryEffectFree(&op); }))
    return std::nullopt;

  OpBuilder builder(body.getTerminator());
  NamedAttribute name = builder.getNamedAttr(nameAttrName, builder.getStringAttr("calls"));
  (void)kernel.insertArgument(kernel.getNumArguments(), builder.getIndexType(),
                              builder.getDictionaryAttr(name), kernel.getLoc());
  auto loop = LoopOp::create(builder, kernel.getLoc(), body.getArguments().back(), *carried);
  builder.setInsertionPointToEnd(loop.getBody());
  auto next = NextOp::create(builder, kernel.getLoc(),
                             SmallVector<Value>(llvm::reverse(loop.getCarried())), Value());
  for (SweepOp sweep : sweeps)
    sweep->moveBefore(next);
  for (auto [field, inside] : llvm::zip(*carried, loop.getCarried()))
    field.replaceUsesWithIf(inside,
                            [&](OpOperand &use) { return loop->isProperAncestor(use.getOwner()); });

  auto numberOf = [&](Value field) {
    return llvm::count_if(body.getArguments().take_front(cast<BlockArgument>(field).getArgNumber()),
                          [](Value argument) { return isa<FieldType>(argument.getType()); });
  };
  return carried->empty() ? Swap() : Swap{numberOf(carried->front()), numberOf(carried->back())};
}

} // namespace tessera::stencil
