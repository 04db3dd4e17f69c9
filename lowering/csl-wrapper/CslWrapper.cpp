// The dialect and its verifiers.
#include "lowering/csl-wrapper/CslWrapper.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tessera;
using namespace tessera::csl_wrapper;

/// A bare string: as an attribute, it would take the type after it for its own.
static ParseResult parseKey(AsmParser &parser, StringAttr &key) {
  std::string text;
  if (parser.parseString(&text))
    return failure();
  key = parser.getBuilder().getStringAttr(text);
  return success();
}

static void printKey(AsmPrinter &printer, StringAttr key) { printer.printString(key); }

#include "lowering/csl-wrapper/CslWrapperDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "lowering/csl-wrapper/CslWrapperAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "lowering/csl-wrapper/CslWrapperTypes.cpp.inc"

#define GET_OP_CLASSES
#include "lowering/csl-wrapper/CslWrapperOps.cpp.inc"

void CslWrapperDialect::initialize() {
  addAttributes<ParamAttr>();
  addTypes<ImportedType, PointerType, StructType>();
  addOperations<
#define GET_OP_LIST
#include "lowering/csl-wrapper/CslWrapperOps.cpp.inc"
      >();
}

LogicalResult ParamAttr::verify(function_ref<InFlightDiagnostic()> emitError, StringAttr key,
                                IntegerType type, std::optional<int64_t> value) {
  if (value && !llvm::isIntN(type.getWidth(), *value))
    return emitError() << "the default " << *value << " of " << key << " does not fit " << type;
  return success();
}

static LogicalResult verifyArguments(Operation *module, StringRef name, Region &region,
                                     TypeRange wanted) {
  if (TypeRange(region.getArgumentTypes()) != wanted)
    return module->emitOpError() << "needs " << name << " arguments (" << wanted << "), but has ("
                                 << region.getArgumentTypes() << ")";
  if (!isa<YieldOp>(region.front().back()))
    return module->emitOpError() << "needs a 'csl_wrapper.yield' at the end of the " << name;
  return success();
}

LogicalResult csl_wrapper::ModuleOp::verifyRegions() {
  if (getTarget() != "wse2" && getTarget() != "wse3")
    return emitOpError() << "targets wse2 or wse3, not '" << getTarget() << "'";
  SmallVector<Type> types(coordinateArguments + sizeArguments, IntegerType::get(getContext(), 16));
  SmallVector<StringRef> names{"x", "y", "width", "height"};
  for (auto param : getParams().getAsRange<ParamAttr>()) {
    names.push_back(param.getKey());
    types.push_back(param.getValueType());
  }
  if (failed(verifyArguments(*this, "layout", getLayout(), types)))
    return failure();

  auto yield = cast<YieldOp>(getLayout().front().back());
  llvm::append_range(names, yield.getFields().getAsValueRange<StringAttr>());
  llvm::append_range(types, yield.getValues().getTypes());
  llvm::StringSet<> seen;
  for (StringRef name : names)
    if (!seen.insert(name).second)
      return emitOpError() << "has two parameters named '" << name << "'";
  return verifyArguments(*this, "program", getProgram(),
                         ArrayRef(types).drop_front(coordinateArguments));
}

static LogicalResult verifyFields(Operation *op, ArrayAttr fields) {
  if (fields.size() != op->getNumOperands())
    return op->emitOpError() << "has " << op->getNumOperands() << " operands, but " << fields.size()
                             << " field names";
  return success();
}

LogicalResult YieldOp::verify() { return verifyFields(*this, getFields()); }

LogicalResult ImportOp::verify() {
  if (failed(verifyFields(*this, getFields())))
    return failure();
  if (llvm::is_contained(getFields().getAsValueRange<StringAttr>(), "") &&
      (getValues().size() != 1 || !isa<StructType>(getValues()[0].getType())))
    return emitOpError("takes either named fields or one ready struct");
  return success();
}

LogicalResult AddressOfOp::verify() {
  if (getType().getElement() != getBuffer().getType().getElementType())
    return emitOpError() << "must point to " << getBuffer().getType().getElementType();
  return success();
}
