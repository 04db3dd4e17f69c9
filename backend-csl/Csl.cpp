// The dialect and its verifiers.
#include "backend-csl/Csl.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tessera::csl;

#include "backend-csl/CslDialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "backend-csl/CslTypes.cpp.inc"

#define GET_OP_CLASSES
#include "backend-csl/CslOps.cpp.inc"

void CslDialect::initialize() {
  addTypes<DsdType, HelperType>();
  addOperations<
#define GET_OP_LIST
#include "backend-csl/CslOps.cpp.inc"
      >();
}

LogicalResult ConstStructOp::verify() {
  if (!getFields().empty() && getFields().size() != getValues().size())
    return emitOpError() << "has " << getValues().size() << " values, but " << getFields().size()
                         << " field names";
  return success();
}

LogicalResult SetTileCodeOp::verify() {
  return (*this)->getParentOfType<LayoutOp>() ? success() : emitOpError("must be in the layout");
}

LogicalResult GetMemDsdOp::verify() {
  if (getCounts().empty() || getCounts().size() > 3)
    return emitOpError() << "has 1 to 3 dimensions, not " << getCounts().size();
  return success();
}

LogicalResult DsdOperationOp::verify() {
  // D is a descriptor and s a scalar.
  StringRef forms = llvm::StringSwitch<StringRef>(getBuiltin())
                        .Cases({"fadds", "fsubs", "fmuls", "fmaxs"}, "DD Ds sD")
                        .Cases({"fmovs", "mov32", "fnegs", "fabss"}, "D s")
                        .Case("fmacs", "DDs")
                        .Default("");
  std::string form;
  for (Type type : getSources().getTypes())
    form += isa<DsdType>(type) ? 'D' : 's';
  if (forms.empty())
    return emitOpError() << "does not know @" << getBuiltin();
  if (!llvm::is_contained(llvm::split(forms, ' '), form))
    return emitOpError() << "has sources of the form " << form << ", but @" << getBuiltin()
                         << " takes " << forms;
  return success();
}
