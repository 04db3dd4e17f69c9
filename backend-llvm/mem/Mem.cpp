#include "backend-llvm/mem/Mem.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tessera::mem;

#include "backend-llvm/mem/MemDialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "backend-llvm/mem/MemTypes.cpp.inc"

#define GET_OP_CLASSES
#include "backend-llvm/mem/MemOps.cpp.inc"

namespace tessera::mem {

void MemDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "backend-llvm/mem/MemTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "backend-llvm/mem/MemOps.cpp.inc"
      >();
}

static int64_t bitsOf(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getNumElements() * bitsOf(vector.getElementType());
  return type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 64;
}

int64_t alignmentOf(Type type) {
  if (auto array = dyn_cast<ArrayType>(type))
    return alignmentOf(array.getElement());
  return llvm::PowerOf2Ceil(llvm::divideCeil(bitsOf(type), 8));
}

LogicalResult VariableOp::verify() {
  Type pointee = getType().getPointee();
  if (getInitializer() && !isa<BarrierType>(pointee) && getInitializer().getType() != pointee)
    return emitOpError() << "needs an initializer of type " << pointee << ", but has "
                         << getInitializer().getType();
  return success();
}

static LogicalResult verifyAccess(Operation *op, PointerType pointer, Type value, Value mask) {
  Type pointee = pointer.getPointee();
  if (isa<BarrierType>(pointee))
    return op->emitOpError("cannot access a barrier, which has no storage");
  auto vector = dyn_cast<VectorType>(value);
  if (value != pointee && (!vector || vector.getElementType() != pointee))
    return op->emitOpError() << "needs " << pointee << " or a vector of it, but has " << value;
  if (mask && (!vector || cast<VectorType>(mask.getType()).getShape() != vector.getShape()))
    return op->emitOpError() << "needs a mask with one lane for each of " << value << ", but has "
                             << mask.getType();
  return success();
}

LogicalResult LoadOp::verify() {
  return verifyAccess(*this, getPointer().getType(), getType(), getMask());
}

LogicalResult StoreOp::verify() {
  return verifyAccess(*this, getPointer().getType(), getValue().getType(), getMask());
}

} // namespace tessera::mem
