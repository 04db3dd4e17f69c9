// Builders, custom forms and verifiers of the stencil ops.
#include "lowering/stencil/Stencil.h"

using namespace mlir;
using namespace tessera::stencil;

using Argument = OpAsmParser::Argument;
using Operand = OpAsmParser::UnresolvedOperand;

//===--- Shared pieces of syntax ---===//

/// `[%i - 1, %j]`
static ParseResult parseSubscripts(OpAsmParser &parser, SmallVectorImpl<Operand> &indices,
                                   DenseI64ArrayAttr &offsetsAttr) {
  SmallVector<int64_t> offsets;
  auto parseOne = [&]() -> ParseResult {
    if (parser.parseOperand(indices.emplace_back()))
      return failure();
    int64_t &offset = offsets.emplace_back(0);
    bool minus = succeeded(parser.parseOptionalMinus());
    if ((minus || succeeded(parser.parseOptionalPlus())) && parser.parseInteger(offset))
      return failure();
    offset = minus ? -offset : offset;
    return success();
  };
  if (parser.parseCommaSeparatedList(OpAsmParser::Delimiter::Square, parseOne))
    return failure();
  offsetsAttr = parser.getBuilder().getDenseI64ArrayAttr(offsets);
  return success();
}

static void printSubscripts(OpAsmPrinter &printer, Operation *, OperandRange indices,
                            DenseI64ArrayAttr offsets) {
  printer << '[';
  llvm::interleaveComma(llvm::zip(indices, offsets.asArrayRef()), printer, [&](auto subscript) {
    auto [index, offset] = subscript;
    printer << index;
    if (offset)
      printer << (offset < 0 ? " - " : " + ") << std::abs(offset);
  });
  printer << ']';
}

/// An optional `carry(%a = %x, %b = %y) : A, B`. Appends the arguments, operands and result types.
static ParseResult parseCarried(OpAsmParser &parser, SmallVectorImpl<Argument> &arguments,
                                OperationState &state) {
  if (failed(parser.parseOptionalKeyword("carry")))
    return success();
  SMLoc start = parser.getCurrentLocation();
  SmallVector<Argument> carried;
  SmallVector<Operand> inits;
  SmallVector<Type> types;
  if (parser.parseAssignmentList(carried, inits) || parser.parseColonTypeList(types) ||
      parser.resolveOperands(inits, types, start, state.operands))
    return failure();
  for (auto [argument, type] : llvm::zip(carried, types))
    argument.type = type;
  llvm::append_range(arguments, carried);
  state.addTypes(types);
  return success();
}

static void printCarried(OpAsmPrinter &printer, Block::BlockArgListType carried, ValueRange inits) {
  if (inits.empty())
    return;
  printer << " carry(";
  llvm::interleaveComma(llvm::zip(carried, inits), printer, [&](auto pair) {
    printer << std::get<0>(pair) << " = " << std::get<1>(pair);
  });
  printer << ") : " << inits.getTypes();
}

static void addBlock(OperationState &state, unsigned indices, ValueRange carried) {
  Block &block = state.addRegion()->emplaceBlock();
  for (unsigned i = 0; i < indices; ++i)
    block.addArgument(IndexType::get(state.getContext()), state.location);
  for (Value value : carried)
    block.addArgument(value.getType(), state.location);
  state.addTypes(carried.getTypes());
}

/// Checks that the block takes `indices` indices and then the carried values, which keep their
/// types all the way round.
static LogicalResult verifyCarried(Operation *op, unsigned indices, TypeRange inits,
                                   TypeRange yielded, TypeRange finals) {
  SmallVector<Type> wanted(indices, IndexType::get(op->getContext()));
  llvm::append_range(wanted, inits);
  TypeRange arguments = op->getRegion(0).getArgumentTypes();
  if (arguments != TypeRange(wanted))
    return op->emitOpError() << "needs block arguments (" << wanted << "), but has (" << arguments
                             << ")";
  for (TypeRange types : {yielded, finals})
    if (types != inits)
      return op->emitOpError() << "carries (" << inits << "), but passes on (" << types << ")";
  return success();
}

//===--- stencil.loop ---===//

void LoopOp::build(OpBuilder &builder, OperationState &state, Value steps, ValueRange inits) {
  state.addOperands(steps);
  state.addOperands(inits);
  state.addTypes(builder.getIndexType());
  addBlock(state, 1, inits);
}

NextOp LoopOp::getNext() { return cast<NextOp>(getBody()->getTerminator()); }

ParseResult LoopOp::parse(OpAsmParser &parser, OperationState &state) {
  Type index = parser.getBuilder().getIndexType();
  Operand steps;
  SmallVector<Argument> arguments(1);
  arguments[0].type = index;
  state.addTypes(index);
  return failure(parser.parseOperand(steps) ||
                 parser.resolveOperand(steps, index, state.operands) ||
                 parseCarried(parser, arguments, state) || parser.parseKeyword("step") ||
                 parser.parseArgument(arguments[0]) ||
                 parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
                 parser.parseRegion(*state.addRegion(), arguments));
}

void LoopOp::print(OpAsmPrinter &printer) {
  printer << ' ' << getSteps();
  printCarried(printer, getCarried(), getInits());
  printer << " step " << getStep();
  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs());
  printer << ' ';
  printer.printRegion(getRegion(), /*printEntryBlockArgs=*/false);
}

LogicalResult LoopOp::verifyRegions() {
  if ((*this)->getParentOfType<LoopOp>() || (*this)->getParentOfType<SweepOp>())
    return emitOpError("cannot be inside a loop or a sweep");
  if (!isa<NextOp>(getBody()->back()))
    return emitOpError("must end with 'stencil.next'");
  OperandRange next = getNext().getValues();
  if (failed(
          verifyCarried(*this, 1, getInits().getTypes(), next.getTypes(), getFinals().getTypes())))
    return failure();
  for (BlockArgument carried : getCarried())
    if (isa<FieldType>(carried.getType()) && llvm::count(next, carried) != 1)
      return getNext().emitOpError()
             << "may only permute the fields, but passes on field " << carried.getArgNumber() - 1
             << " " << llvm::count(next, carried) << " times";
  return success();
}

//===--- stencil.sweep ---===//

static void setSegments(OperationState &state, int32_t rank, bool hasCondition) {
  int32_t inits = static_cast<int32_t>(state.operands.size()) - 2 * rank - hasCondition;
  state.getOrAddProperties<SweepOp::Properties>().operandSegmentSizes = {rank, rank, hasCondition,
                                                                         inits};
}

void SweepOp::build(OpBuilder &builder, OperationState &state, ValueRange lower, ValueRange upper,
                    Value condition, ValueRange inits, bool ordered) {
  state.addOperands(lower);
  state.addOperands(upper);
  if (condition)
    state.addOperands(condition);
  state.addOperands(inits);
  setSegments(state, static_cast<int32_t>(lower.size()), bool(condition));
  if (ordered)
    state.getOrAddProperties<Properties>().ordered = builder.getUnitAttr();
  addBlock(state, lower.size(), inits);
}

ParseResult SweepOp::parse(OpAsmParser &parser, OperationState &state) {
  Builder &builder = parser.getBuilder();
  if (succeeded(parser.parseOptionalKeyword("ordered")))
    state.getOrAddProperties<Properties>().ordered = builder.getUnitAttr();

  SmallVector<Argument> arguments;
  if (parser.parseArgumentList(arguments, OpAsmParser::Delimiter::OptionalParen))
    return failure();
  int rank = static_cast<int>(arguments.size());
  for (Argument &argument : arguments)
    argument.type = builder.getIndexType();
  auto parseCorner = [&] {
    SmallVector<Operand> corner;
    return failure(parser.parseOperandList(corner, rank, OpAsmParser::Delimiter::Paren) ||
                   parser.resolveOperands(corner, builder.getIndexType(), state.operands));
  };
  if (rank && (parser.parseEqual() || failed(parseCorner()) || parser.parseKeyword("to") ||
               failed(parseCorner())))
    return failure();

  Operand condition;
  bool hasCondition = succeeded(parser.parseOptionalKeyword("if"));
  if (hasCondition && (parser.parseOperand(condition) ||
                       parser.resolveOperand(condition, builder.getI1Type(), state.operands)))
    return failure();
  if (parseCarried(parser, arguments, state) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
      parser.parseRegion(*state.addRegion(), arguments))
    return failure();
  setSegments(state, rank, hasCondition);
  impl::ensureRegionTerminator(*state.regions[0], builder, state.location,
                               [](OpBuilder &inside, Location loc) -> Operation * {
                                 OperationState yield(loc, YieldOp::getOperationName());
                                 return Operation::create(yield);
                               });
  return success();
}

void SweepOp::print(OpAsmPrinter &printer) {
  if (getOrdered())
    printer << " ordered";
  if (getRank())
    printer << " (" << ValueRange(getCoordinates()) << ") = (" << getLower() << ") to ("
            << getUpper() << ')';
  if (getCondition())
    printer << " if " << getCondition();
  printCarried(printer, getCarried(), getInits());
  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs(),
                                           {getOrderedAttrName(), getOperandSegmentSizeAttr()});
  printer << ' ';
  printer.printRegion(getRegion(), /*printEntryBlockArgs=*/false,
                      /*printBlockTerminators=*/!getInits().empty());
}

/// True if the value is the same on every step of the enclosing loop.
static bool isSameOnEveryStep(Value value, Operation *user) {
  auto loop = user->getParentOfType<LoopOp>();
  if (!loop || !loop.getRegion().isAncestor(value.getParentRegion()))
    return true;
  Operation *op = value.getDefiningOp();
  return op && isPure(op) && llvm::all_of(op->getOperands(), [&](Value operand) {
           return isSameOnEveryStep(operand, user);
         });
}

LogicalResult SweepOp::verifyRegions() {
  if (getLower().size() != getUpper().size() || getRank() > 3)
    return emitOpError() << "needs 0 to 3 pairs of bounds, but has " << getLower().size()
                         << " lower and " << getUpper().size() << " upper ones";
  if ((*this)->getParentOfType<SweepOp>())
    return emitOpError("cannot be inside a sweep");
  if (!isa<YieldOp>(getBody()->back()))
    return emitOpError("must end with 'stencil.yield'");
  for (Value bound : getOperands().take_front(2 * size_t{getRank()}))
    if (!isSameOnEveryStep(bound, *this))
      return emitOpError("has a bound that changes from step to step");
  return verifyCarried(*this, getRank(), getInits().getTypes(), getYielded().getTypes(),
                       getFinals().getTypes());
}

//===--- Accesses ---===//

template <class Access>
static LogicalResult verifySubscripts(Access op) {
  unsigned rank = op.getField().getType().getRank();
  if (op.getIndices().size() != rank || op.getOffsets().size() != rank)
    return op.emitOpError() << "needs " << rank << " subscripts, but has "
                            << op.getIndices().size();
  return success();
}

LogicalResult ReadOp::verify() { return verifySubscripts(*this); }
LogicalResult WriteOp::verify() { return verifySubscripts(*this); }

LogicalResult WrapOp::verify() {
  if (!llvm::is_contained(getParentOp().getCoordinates(), getIndex()))
    return emitOpError("must wrap a coordinate of its sweep");
  return success();
}

#define GET_OP_CLASSES
#include "lowering/stencil/StencilOps.cpp.inc"
