// convert-stencil-to-csl-stencil: a kernel's arguments, time loop and results.
#include "lowering/Passes.h"
#include "lowering/csl-stencil/Pe.h"
#include "lowering/csl-stencil/Prepare.h"
#include "lowering/csl-stencil/ScalarCode.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

namespace tessera {
#define GEN_PASS_DEF_CONVERTSTENCILTOCSLSTENCIL
#include "lowering/Passes.h.inc"
} // namespace tessera

using namespace mlir;
using namespace tessera;
using namespace tessera::csl_stencil;
using stencil::LoopOp;

/// The code of a step is repeated until the buffers are back in their places.
constexpr size_t longestRotation = 12;

static LogicalResult convertBlock(Pe &pe, Block &block);

namespace {

/// Builds the time loop. Its state is the step number, the carried scalars and, if the loop can
/// stop early, whether it goes on.
class LoopConverter {
public:
  LoopConverter(Pe &pe, LoopOp loop)
      : pe(pe), builder(pe.builder), loop(loop), stopsEarly(loop.getNext().getCondition()) {}
  LogicalResult convert();

private:
  SmallVector<Value> scalarsOf(ValueRange carried, bool mapped) const;
  Value goesOn(ValueRange state) const;
  LogicalResult convertSteps(size_t phase, ValueRange state);

  Pe &pe;
  CodeBuilder &builder;
  LoopOp loop;
  bool stopsEarly;
  size_t period = periodOf(loop);
  Value steps;
};

} // namespace

SmallVector<Value> LoopConverter::scalarsOf(ValueRange carried, bool mapped) const {
  SmallVector<Value> scalars;
  for (Value value : carried)
    if (!isa<stencil::FieldType>(value.getType()))
      scalars.push_back(mapped ? pe.values.lookup(value) : value);
  return scalars;
}

Value LoopConverter::goesOn(ValueRange state) const {
  Int more = Int(builder, state.front()).lessThan(steps);
  return stopsEarly ? more & state.back() : more;
}

/// Builds the steps from `phase` to the end of the rotation, and yields the state after them.
LogicalResult LoopConverter::convertSteps(size_t phase, ValueRange state) {
  pe.freshHalos.clear();
  pe.values.map(loop.getStep(), Int(builder, state.front()).toBits(64));
  pe.values.map(scalarsOf(loop.getCarried(), false), state.drop_front().drop_back(stopsEarly));
  for (Value field : loop.getCarried()) {
    if (isa<stencil::FieldType>(field.getType())) {
      SmallVector<Value, 3> buffers = stencil::buffersOf(field);
      pe.values.map(field, buffers[phase % buffers.size()]);
    }
  }
  LogicalResult converted = success();
  auto convertStep = [&] { converted = convertBlock(pe, *loop.getBody()); };
  // A step that hands on no scalars can be a function.
  if (period > 1 && state.size() == 1 && !llvm::hasSingleElement(loop.getOps<stencil::SweepOp>()))
    buildSection(builder, "take_step", convertStep);
  else
    convertStep();
  if (failed(converted))
    return failure();

  builder.setLoc(loop.getLoc());
  SmallVector<Value> next{(Int(builder, state.front()) + 1).named("next_step")};
  next.append(scalarsOf(loop.getNext().getValues(), true));
  if (stopsEarly)
    next.push_back(pe.values.lookup(loop.getNext().getCondition()));
  if (phase + 1 < period) {
    auto rest = scf::IfOp::create(builder, state.getTypes(), goesOn(next), /*addThenBlock=*/true,
                                  /*addElseBlock=*/true);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(rest.elseBlock());
    scf::YieldOp::create(builder, next);
    builder.setInsertionPointToStart(rest.thenBlock());
    if (failed(convertSteps(phase + 1, next)))
      return failure();
    next = rest.getResults();
  }
  scf::YieldOp::create(builder, next);
  return success();
}

size_t tessera::csl_stencil::periodOf(LoopOp loop) {
  size_t period = 1;
  for (Value field : loop.getCarried())
    if (isa<stencil::FieldType>(field.getType()))
      period = std::lcm(period, stencil::buffersOf(field).size());
  return period;
}

LogicalResult LoopConverter::convert() {
  if (period > longestRotation)
    return loop.emitError() << "the buffers return to their places only after " << period
                            << " steps, and the wafer's limit is " << longestRotation;

  builder.setLoc(loop.getLoc());
  std::optional<Formula> count = Formula::of(loop.getSteps());
  // A loop that can stop early may have any limit, which it never reaches.
  bool inPieces = pe.plan.loopInPieces != nullptr;
  steps = inPieces               ? pe.geometry.argument("end_step", Formula::parse("end_step"), 32)
          : count && !stopsEarly ? pe.geometry.argument("steps", max(*count, 0), 32)
                                 : pe.values.lookup(loop.getSteps());
  SmallVector<Value> state{zeroOf(builder, steps.getType())};
  state.append(scalarsOf(loop.getInits(), true));
  if (stopsEarly)
    state.push_back(pe.geometry.constant(1, 1));
  // A piece goes on from the scalars that the one before it left.
  Totals saved(builder, ValueRange(state).drop_front(inPieces ? 1 : state.size()).getTypes());
  if (inPieces) {
    state[0] = pe.geometry.firstStep();
    Int resumes = pe.geometry.firstStep().greaterThan(0).named("resumes");
    for (auto [value, left] : llvm::zip(llvm::drop_begin(state), saved.load(builder)))
      value = resumes.pick({builder, left}, value);
  }

  TypeRange types = ValueRange(state).getTypes();
  auto repeat = scf::WhileOp::create(builder, types, state);
  SmallVector<Location> places(state.size(), loop.getLoc());
  Block *test = builder.createBlock(&repeat.getBefore(), {}, types, places);
  nameValue(test->getArgument(0), "step");
  if (stopsEarly)
    nameValue(test->getArguments().back(), "goes_on");
  scf::ConditionOp::create(builder, goesOn(test->getArguments()), test->getArguments());
  Block *body = builder.createBlock(&repeat.getAfter(), {}, types, places);
  NoteOp::create(builder, period == 1
                              ? "The time loop"
                              : llvm::formatv("The time loop, {0} steps at a time", period).str());
  if (failed(convertSteps(0, body->getArguments())))
    return failure();

  builder.setInsertionPointAfter(repeat);
  if (inPieces) {
    saved.store(builder, repeat.getResults().drop_front());
    storeWords(builder, repeat.getResult(0), pe.progress, 0);
  }
  pe.freshHalos.clear();
  pe.values.map(loop.getStepsRun(), Int(builder, repeat.getResult(0)).toBits(64));
  pe.values.map(scalarsOf(loop.getFinals(), false),
                repeat.getResults().drop_front().drop_back(stopsEarly));
  return success();
}

static LogicalResult convertBlock(Pe &pe, Block &block) {
  for (Operation &op : block.without_terminator()) {
    auto sweep = dyn_cast<stencil::SweepOp>(op);
    auto loop = dyn_cast<LoopOp>(op);
    if (failed(sweep  ? convertSweep(pe, sweep)
               : loop ? LoopConverter(pe, loop).convert()
                      : convertScalarOp(pe.builder, &op, pe.values)))
      return failure();
  }
  return success();
}

/// The launcher sizes the blocks, so it must be able to compute every bound and fixed subscript.
static LogicalResult checkFormulas(func::FuncOp kernel) {
  SmallVector<std::pair<Operation *, Value>> needed;
  kernel.walk([&](stencil::SweepOp sweep) {
    for (Value bound : llvm::concat<Value>(sweep.getLower(), sweep.getUpper()))
      needed.emplace_back(sweep, bound);
  });
  for (const stencil::Access &access : stencil::accessesOf(kernel)) {
    for (const stencil::Subscript &subscript : access.subscripts) {
      if (subscript.kind == stencil::Subscript::Fixed)
        needed.emplace_back(access.op, subscript.index);
      if (subscript.period)
        needed.emplace_back(access.op, subscript.period);
    }
  }
  for (auto [op, value] : needed)
    if (!Formula::of(value))
      return op->emitError("a bound or subscript here cannot be computed before the launch")
                 .attachNote()
             << "compute it before the kernel, and pass it in";
  return success();
}

static void bindArguments(Pe &pe, func::FuncOp kernel, func::FuncOp function) {
  CodeBuilder &builder = pe.builder;
  NameTable symbols = symbolTable();
  symbols.claim(function.getName());
  auto addBuffer = [&](const std::string &symbol, Type word, Int size, bool written) {
    unsigned number = function.getNumArguments();
    (void)function.insertArgument(
        number, MemRefType::get({ShapedType::kDynamic}, word),
        builder.getDictionaryAttr({{symbolAttrName, builder.getStringAttr(symbol)}}),
        builder.getLoc());
    if (!written)
      function.setArgAttr(number, readOnlyAttrName, builder.getUnitAttr());
    ReserveOp::create(builder, function.getArgument(number), size);
    return function.getArgument(number);
  };

  unsigned resultWords = 0;
  for (Type type : kernel.front().getTerminator()->getOperandTypes())
    resultWords += wordCount(waferType(type));
  if (resultWords)
    addBuffer("results", builder.getI32Type(), pe.geometry.constant(resultWords), true);
  Type integer = builder.getI32Type();
  if (pe.plan.loopInPieces)
    pe.progress = addBuffer(symbols.claim("progress"), integer, pe.geometry.constant(1), true);
  for (auto [number, list] : llvm::enumerate(pe.plan.lists))
    pe.lists.push_back(addBuffer(symbols.claim("own_list"), integer,
                                 pe.geometry.slots(number) * list.wordsForEach() + 1, false));
  for (Value argument : kernel.getArguments()) {
    if (auto field = dyn_cast<stencil::FieldType>(argument.getType())) {
      pe.values.map(argument, argument);
      for (const Layout &layout : pe.plan.layouts)
        if (llvm::is_contained(layout.buffers, argument))
          for (unsigned word = 0; word < wordsInCell(argument); ++word)
            pe.buffers[{&layout, argument}].push_back(addBuffer(
                symbols.claim(userNameOf(argument) + (word ? "_low" : "")),
                wordType(field.getElementType()), pe.geometry.size(layout), layout.written));
    } else if (!argument.use_empty()) {
      Type type = waferType(argument.getType());
      Values words;
      for (unsigned word = 0; word < wordCount(type); ++word) {
        StringRef part = wordCount(type) == 1 ? "whole" : word ? "high" : "low";
        words.push_back(pe.geometry.word(*Formula::of(argument), part));
        if (!type.isInteger(32))
          nameValue(words.back(), userNameOf(argument) + "_bits");
      }
      pe.values.map(argument, nameValue(fromWords(builder, words, type), userNameOf(argument)));
    }
  }
}

static LogicalResult convertKernel(func::FuncOp kernel, bool narrow, bool pairs) {
  if (failed(checkTypes(kernel, narrow || pairs)))
    return failure();
  if (!pairs)
    narrowToFloat(kernel);
  prepareKernel(kernel);
  std::unique_ptr<Plan> plan = succeeded(checkFormulas(kernel)) ? Plan::of(kernel) : nullptr;
  if (!plan)
    return failure();

  CodeBuilder builder(kernel.getLoc(), kernel.getContext());
  OwningOpRef<func::FuncOp> function =
      func::FuncOp::create(builder, kernel.getName(), builder.getFunctionType({}, {}));
  builder.setInsertionPointToStart(function->addEntryBlock());
  Pe pe(builder, *plan);
  bindArguments(pe, kernel, *function);
  if (failed(convertBlock(pe, kernel.front())))
    return failure();
  builder.setLoc(kernel.getLoc());
  unsigned word = 0;
  for (Value result : kernel.front().getTerminator()->getOperands()) {
    storeWords(builder, pe.values.lookup(result), function->getArgument(0), word);
    word += wordCount(waferType(result.getType()));
  }
  function.get()->setAttr(launchAttrName, describeKernel(pe, kernel, pairs));
  func::ReturnOp::create(builder);
  simplify(*function);

  OpBuilder(kernel).insert(function.release());
  kernel.erase();
  return success();
}

namespace {
struct ConvertStencil : tessera::impl::ConvertStencilToCslStencilBase<ConvertStencil> {
  using Base::Base;
  void runOnOperation() override {
    for (auto kernel : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (kernel->hasAttr(stencil::kernelAttrName) && failed(convertKernel(kernel, narrow, pairs)))
        return signalPassFailure();
  }
};
} // namespace
