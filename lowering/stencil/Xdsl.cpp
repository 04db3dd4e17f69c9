// Custom forms and verifiers of what comes from xDSL.
#include "lowering/stencil/Xdsl.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tessera::stencil;

#define GET_ATTRDEF_CLASSES
#include "lowering/stencil/XdslAttrs.cpp.inc"

#define GET_OP_CLASSES
#include "lowering/stencil/XdslOps.cpp.inc"

void StencilDialect::registerXdslForms() {
  addAttributes<BoundsAttr, OffsetsAttr>();
  addOperations<
#define GET_OP_LIST
#include "lowering/stencil/XdslOps.cpp.inc"
      >();
}

Type tessera::stencil::cellTypeOf(Type grid) {
  return llvm::TypeSwitch<Type, Type>(grid)
      .Case<FieldType, TempType, ResultType>([](auto type) { return type.getElementType(); })
      .Default(grid);
}

unsigned tessera::stencil::rankOf(Type grid) {
  return llvm::TypeSwitch<Type, unsigned>(grid)
      .Case<FieldType, TempType>([](auto type) { return type.getRank(); })
      .Default(0u);
}

Type TempType::parse(AsmParser &parser) {
  Shape shape;
  Type element;
  if (parser.parseLess() || parseShape(parser, shape) || parser.parseType(element) ||
      parser.parseGreater())
    return {};
  return get(parser.getContext(), shape.rank, element, shape.lower, shape.upper);
}

void TempType::print(AsmPrinter &printer) const {
  printer << '<';
  printShape(printer, getRank(), getLower(), getUpper());
  printer << getElementType() << '>';
}

LogicalResult BoundsAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<int64_t> lower, ArrayRef<int64_t> upper) {
  if (lower.size() > 3 || !llvm::equal(lower, upper, std::less()))
    return emitError() << "bounds need 1 to 3 ranges, none of them empty";
  return success();
}

//===--- stencil.apply ---===//

ParseResult ApplyOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::Argument> arguments;
  auto parseOperand = [&](Type &type) {
    OpAsmParser::UnresolvedOperand operand;
    return failure(parser.parseOperand(operand) || parser.parseColonType(type) ||
                   parser.resolveOperand(operand, type, state.operands));
  };
  auto parseBinding = [&]() -> ParseResult {
    OpAsmParser::Argument &argument = arguments.emplace_back();
    return failure(parser.parseArgument(argument) || parser.parseEqual() ||
                   failed(parseOperand(argument.type)));
  };
  auto parseDest = [&]() -> ParseResult {
    Type type;
    return parseOperand(type);
  };
  constexpr auto inParens = OpAsmParser::Delimiter::Paren;
  if (parser.parseCommaSeparatedList(inParens, parseBinding) ||
      (succeeded(parser.parseOptionalKeyword("outs"))
           ? parser.parseCommaSeparatedList(inParens, parseDest)
           : parser.parseArrowTypeList(state.types)) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
      parser.parseRegion(*state.addRegion(), arguments))
    return failure();
  auto &properties = state.getOrAddProperties<Properties>();
  properties.operandSegmentSizes = {static_cast<int32_t>(arguments.size()),
                                    static_cast<int32_t>(state.operands.size() - arguments.size())};
  if (succeeded(parser.parseOptionalKeyword("to")))
    return parser.parseCustomAttributeWithFallback(properties.bounds);
  return success();
}

void ApplyOp::print(OpAsmPrinter &printer) {
  printer << '(';
  llvm::interleaveComma(llvm::zip(getBody()->getArguments(), getArgs()), printer, [&](auto pair) {
    auto [argument, operand] = pair;
    printer << argument << " = " << operand << " : " << operand.getType();
  });
  if (getDest().empty()) {
    printer << ") -> (" << getResultTypes();
  } else {
    printer << ") outs (";
    llvm::interleaveComma(getDest(), printer,
                          [&](Value field) { printer << field << " : " << field.getType(); });
  }
  printer << ')';
  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs(),
                                           {getBoundsAttrName(), getOperandSegmentSizeAttr()});
  printer << ' ';
  printer.printRegion(getRegion(), /*printEntryBlockArgs=*/false);
  if (getBounds()) {
    printer << " to ";
    printer.printStrippedAttrOrType(getBoundsAttr());
  }
}

LogicalResult ApplyOp::verifyRegions() {
  if (getDest().empty() == getTemps().empty() || (!getDest().empty() && !getBounds()))
    return emitOpError("needs either results, or fields after 'outs' and bounds");
  if (TypeRange(getBody()->getArgumentTypes()) != TypeRange(getArgs()))
    return emitOpError("needs one block argument for each operand, of the same type");
  auto end = dyn_cast<ReturnOp>(getBody()->back());
  if (!end)
    return emitOpError("must end with 'stencil.return'");
  TypeRange outputs = getDest().empty() ? TypeRange(getTemps()) : TypeRange(getDest());
  size_t copies = end.getUnroll() ? llvm::product_of(end.getUnroll()->getValues()) : 1;
  if (copies == 0 || end.getNumOperands() != outputs.size() * copies)
    return end.emitOpError() << "needs " << outputs.size() * copies << " operands, but has "
                             << end.getNumOperands();
  for (auto [number, cell] : llvm::enumerate(end.getOperandTypes()))
    if (cellTypeOf(cell) != cellTypeOf(outputs[number / copies]))
      return end.emitOpError() << "gives " << cell << " for " << outputs[number / copies];
  return success();
}

//===--- stencil.access ---===//

ParseResult AccessOp::parse(OpAsmParser &parser, OperationState &state) {
  OpAsmParser::UnresolvedOperand grid;
  SmallVector<int64_t> offsets, mapping;
  int64_t dim = 0;
  auto parseOffset = [&]() -> ParseResult {
    ++dim;
    if (succeeded(parser.parseOptionalKeyword("_")))
      return success();
    mapping.push_back(dim - 1);
    return parser.parseInteger(offsets.emplace_back());
  };
  // xDSL prints attributes before the brackets, and parses them after.
  Type type;
  if (parser.parseOperand(grid) || parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
      parser.parseCommaSeparatedList(OpAsmParser::Delimiter::Square, parseOffset) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes) || parser.parseColonType(type) ||
      parser.resolveOperand(grid, type, state.operands))
    return failure();
  auto &properties = state.getOrAddProperties<Properties>();
  properties.offset = OffsetsAttr::get(parser.getContext(), offsets);
  properties.offset_mapping = OffsetsAttr::get(parser.getContext(), mapping);
  state.addTypes(cellTypeOf(type));
  return success();
}

void AccessOp::print(OpAsmPrinter &printer) {
  SmallVector<std::string> entries;
  for (auto [own, offset] : llvm::enumerate(getOffset().getValues())) {
    entries.resize(getOffsetMapping() ? getOffsetMapping()->getValues()[own] : own, "_");
    entries.push_back(std::to_string(offset));
  }
  if (auto apply = (*this)->getParentOfType<ApplyOp>())
    entries.resize(std::max<size_t>(entries.size(),
                                    rankOf(apply.getTemps().empty() ? apply.getDest()[0].getType()
                                                                    : apply.getType(0))),
                   "_");
  printer << ' ' << getGrid() << '[' << llvm::join(entries, ", ") << ']';
  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs(),
                                           {getOffsetAttrName(), getOffsetMappingAttrName()});
  printer << " : " << getGrid().getType();
}

LogicalResult AccessOp::verify() {
  unsigned rank = rankOf(getGrid().getType());
  if (getOffset().getValues().size() != rank)
    return emitOpError() << "needs " << rank << " offsets, but has "
                         << getOffset().getValues().size();
  if (getOffsetMapping()) {
    ArrayRef<int64_t> dims = getOffsetMapping()->getValues();
    if (dims.size() != rank || dims.front() < 0 || dims.back() >= 3 ||
        llvm::adjacent_find(dims, std::greater_equal()) != dims.end())
      return emitOpError("needs a mapping of increasing dimensions, one for each offset");
  }
  if (getType() != cellTypeOf(getGrid().getType()))
    return emitOpError() << "gives " << getType() << " from " << getGrid().getType();
  return success();
}

LogicalResult CombineOp::verify() {
  if (getLower().size() != getUpper().size() ||
      getNumResults() != getLower().size() + getLowerext().size() + getUpperext().size())
    return emitOpError("needs a result for each pair of temps, and for each extra one");
  return success();
}
