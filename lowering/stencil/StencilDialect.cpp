// The dialect and its field type.
#include "lowering/stencil/Stencil.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tessera::stencil;

#include "lowering/stencil/StencilDialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "lowering/stencil/StencilTypes.cpp.inc"

void StencilDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "lowering/stencil/StencilTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "lowering/stencil/StencilOps.cpp.inc"
      >();
  registerXdslForms();
}

void tessera::stencil::registerKernelDialects(DialectRegistry &registry) {
  registry.insert<StencilDialect, arith::ArithDialect, func::FuncDialect, math::MathDialect>();
}

ParseResult tessera::stencil::parseShape(AsmParser &parser, Shape &shape) {
  SMLoc start = parser.getCurrentLocation();
  for (;; ++shape.rank) {
    if (succeeded(parser.parseOptionalLSquare())) {
      if (parser.parseInteger(shape.lower.emplace_back()) || parser.parseComma() ||
          parser.parseInteger(shape.upper.emplace_back()) || parser.parseRSquare())
        return failure();
    } else if (failed(parser.parseOptionalQuestion())) {
      break;
    }
    if (parser.parseXInDimensionList())
      return failure();
  }
  if (!shape.lower.empty() && shape.lower.size() != shape.rank)
    return parser.emitError(start, "a shape is either all ranges or all '?'");
  return success();
}

void tessera::stencil::printShape(AsmPrinter &printer, unsigned rank, ArrayRef<int64_t> lower,
                                  ArrayRef<int64_t> upper) {
  for (unsigned dim = 0; dim < rank; ++dim) {
    if (lower.empty())
      printer << "?x";
    else
      printer << '[' << lower[dim] << ',' << upper[dim] << "]x";
  }
}

Type FieldType::parse(AsmParser &parser) {
  SMLoc start = parser.getCurrentLocation();
  Shape shape;
  Type element;
  int64_t step = 1;
  unsigned tables = 0;
  if (parser.parseLess() || parseShape(parser, shape) || parser.parseType(element))
    return {};
  while (succeeded(parser.parseOptionalComma())) {
    bool isStep = succeeded(parser.parseOptionalKeyword("step"));
    if (isStep ? failed(parser.parseInteger(step))
               : parser.parseKeyword("tables") || parser.parseInteger(tables))
      return {};
  }
  if (parser.parseGreater())
    return {};
  return parser.getChecked<FieldType>(start, parser.getContext(), shape.rank, element,
                                      ArrayRef(shape.lower), ArrayRef(shape.upper), step, tables);
}

void FieldType::print(AsmPrinter &printer) const {
  printer << '<';
  printShape(printer, getRank(), getLower(), getUpper());
  printer << getElementType();
  if (getStep() != 1)
    printer << ", step " << getStep();
  if (getTables())
    printer << ", tables " << getTables();
  printer << '>';
}

LogicalResult FieldType::verify(function_ref<InFlightDiagnostic()> emitError, unsigned rank,
                                Type element, ArrayRef<int64_t> lower, ArrayRef<int64_t> upper,
                                int64_t step, unsigned tables) {
  if (rank < 1 || rank > 3)
    return emitError() << "a field has 1 to 3 dimensions, not " << rank;
  if (!element.isSignlessIntOrFloat())
    return emitError() << "a field holds integers or floats, not " << element;
  for (auto [low, high] : llvm::zip_equal(lower, upper))
    if (low >= high)
      return emitError() << "the range [" << low << "," << high << "] is empty";
  if (step < 1)
    return emitError() << "the step must be positive, not " << step;
  if (tables >= rank)
    return emitError() << "the last dimension cannot go through a table";
  return success();
}
