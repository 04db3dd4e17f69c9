// csl-stencil-to-csl-wrapper: a PE's function gains a layout, and an interface to the host.
#include "lowering/Names.h"
#include "lowering/Passes.h"
#include "lowering/csl-stencil/Describe.h"
#include "lowering/csl-stencil/Int.h"

#include "mlir/IR/IRMapping.h"

namespace tessera {
#define GEN_PASS_DEF_CSLSTENCILTOCSLWRAPPER
#include "lowering/Passes.h.inc"
} // namespace tessera

using namespace mlir;
using namespace tessera;
using namespace tessera::csl_stencil;
using csl_wrapper::coordinateArguments;
using csl_wrapper::sizeArguments;

/// The version of kernel.json. It changes whenever a launcher would misread an older file.
constexpr int64_t formatVersion = 1;

namespace {

class Wrapper : Describer {
public:
  Wrapper(func::FuncOp function, StringRef target)
      : Describer(mlir::Builder(function)), function(function), target(target),
        ops(function.getLoc(), function),
        launch(function->getAttrOfType<DictionaryAttr>(launchAttrName)) {}
  LogicalResult run();

private:
  void createModule();
  void buildLayout();
  Value copyIntoLayout(Value value, IRMapping &copies);
  LogicalResult buildProgram();
  Value exportBuffer(StringRef symbol, Type word, Value size, Value *pointer = nullptr);
  void packArguments();

  Value import(StringRef name, StringRef file, ArrayRef<StringRef> fields = {},
               ValueRange values = {});
  Value call(Value module, StringRef member, ValueRange arguments, Type result = {});
  /// The argument of a region that stands for a parameter.
  Value argumentFor(ParamOp param, Block &region);
  ArrayAttr axes() { return cast_if_present<ArrayAttr>(launch.get("axes")); }
  bool isPeriodic(unsigned axis);
  /// Whether a grid of one dimension winds through the rows of the fabric.
  bool folds() { return axes() && axes().size() == 1 && !isPeriodic(0); }

  func::FuncOp function;
  StringRef target;
  ImplicitLocOpBuilder ops;
  NamedAttrList launch;
  csl_wrapper::ModuleOp module;
  SmallVector<StringRef> paramNames{"width", "height"};
  SmallVector<PlaceOp> places;
  Value routesModule;
};

} // namespace

bool Wrapper::isPeriodic(unsigned axis) {
  return axes() && axis < axes().size() &&
         !cast<DictionaryAttr>(axes()[axis]).getAs<ArrayAttr>("tori").empty();
}

Value Wrapper::import(StringRef name, StringRef file, ArrayRef<StringRef> fields,
                      ValueRange values) {
  return nameValue(csl_wrapper::ImportOp::create(ops, ops.getType<csl_wrapper::ImportedType>(),
                                                 file, ops.getStrArrayAttr(fields), values),
                   name);
}

Value Wrapper::call(Value imported, StringRef member, ValueRange arguments, Type result) {
  return csl_wrapper::CallOp::create(ops, result, imported, member, arguments).getResult();
}

Value Wrapper::argumentFor(ParamOp param, Block &region) {
  unsigned number = llvm::find(paramNames, param.getName()) - paramNames.begin();
  bool isLayout = &region == &module.getLayout().front();
  return region.getArgument(number + (isLayout ? coordinateArguments : 0));
}

void Wrapper::createModule() {
  SmallVector<Attribute> params, described;
  SmallVector<Type> types(sizeArguments, ops.getI16Type());
  auto describe = [&](StringRef name, StringRef value, unsigned bits) {
    described.push_back(object(
        {{"name", text(name)}, {"value", text(value)}, {"limit", number(llvm::maxIntN(bits))}}));
  };
  for (StringRef name : paramNames)
    describe(name, name, 16);
  SmallVector<ParamOp> found;
  function.walk([&](ParamOp param) { found.push_back(param); });
  llvm::sort(found, [](ParamOp a, ParamOp b) {
    return std::pair(a.getFormula().has_value(), a.getName()) <
           std::pair(b.getFormula().has_value(), b.getName());
  });
  for (ParamOp param : found) {
    if (llvm::is_contained(paramNames, param.getName()))
      continue;
    auto type = cast<IntegerType>(param.getType());
    paramNames.push_back(param.getName());
    types.push_back(type);
    params.push_back(
        csl_wrapper::ParamAttr::get(ops.getContext(), param.getNameAttr(), type, std::nullopt));
    describe(param.getName(), param.getFormula().value_or(param.getName()), type.getWidth());
  }
  launch.set("params", list(described));

  module = csl_wrapper::ModuleOp::create(ops, function.getName(), target, nullptr, nullptr,
                                         ops.getArrayAttr(params));
  Block &layout = module.getLayout().emplaceBlock(), &program = module.getProgram().emplaceBlock();
  for (StringRef name : {"x", "y"})
    nameValue(layout.addArgument(ops.getI16Type(), ops.getLoc()), name);
  for (auto [name, type] : llvm::zip(paramNames, types))
    for (Block *region : {&layout, &program})
      nameValue(region->addArgument(type, ops.getLoc()), name);
}

Value Wrapper::copyIntoLayout(Value value, IRMapping &copies) {
  if (Value copy = copies.lookupOrNull(value))
    return copy;
  Block &layout = module.getLayout().front();
  Operation *op = value.getDefiningOp();
  Value copy;
  if (auto param = dyn_cast_if_present<ParamOp>(op)) {
    copy = argumentFor(param, layout);
  } else if (auto along = dyn_cast_if_present<CoordinateOp>(op)) {
    copy = folds() ? call(routesModule, "position", layout.getArguments().take_front(2),
                          ops.getI32Type())
                   : Int(ops, layout.getArgument(along.getAxis() == Axis::Y)).toBits(32);
  } else if (op && isa<arith::ArithDialect>(op->getDialect()) &&
             llvm::all_of(op->getOperands(),
                          [&](Value in) { return copyIntoLayout(in, copies); })) {
    copy = ops.clone(*op, copies)->getResult(0);
  }
  copies.map(value, copy);
  return copy;
}

void Wrapper::buildLayout() {
  Block &layout = module.getLayout().front();
  ops.setInsertionPointToStart(&layout);
  Value x = layout.getArgument(0), y = layout.getArgument(1);
  Value width = layout.getArgument(2), height = layout.getArgument(3);
  auto flag = [&](bool value) -> Value { return Int::constant(ops, value, 1); };
  Type record = ops.getType<csl_wrapper::StructType>();
  IRMapping copies;

  Value multicast = flag(false);
  function.walk([&](MulticastSumOp op) {
    multicast = flag(true);
    for (auto branch = op->getParentOfType<scf::IfOp>(); branch;
         branch = branch->getParentOfType<scf::IfOp>())
      if (isScheduleChoice(branch.getCondition()))
        multicast = copyIntoLayout(branch.getCondition(), copies);
  });
  bool reduces =
      function.walk([](AllReduceOp) { return WalkResult::interrupt(); }).wasInterrupted();
  Value memcpy = import("memcpy", "<memcpy/get_params>", {"width", "height"}, {width, height});
  routesModule = import("routing", "routes.csl",
                        {"width", "height", "wrap_x", "wrap_y", "folds", "multicast", "reduces"},
                        {width, height, flag(isPeriodic(0)), flag(isPeriodic(1)), flag(folds()),
                         multicast, flag(reduces)});

  SmallVector<Value> values{nameValue(call(memcpy, "get_params", x, record), "memcpy_params"),
                            nameValue(call(routesModule, "of_pe", {x, y}, record), "routes")};
  NameTable names;
  for (StringRef name : paramNames)
    names.claim(name);
  SmallVector<std::string> fields{names.claim("memcpy_params"), names.claim("routes")};
  function.walk([&](PlaceOp place) {
    places.insert(place.getName() == borderName ? places.begin() : places.end(), place);
  });
  if (places.empty() || places[0].getName() != borderName) {
    fields.push_back(names.claim(borderName));
    values.push_back(flag(false));
  }
  for (PlaceOp place : places) {
    fields.push_back(names.claim(place.getName()));
    values.push_back(copyIntoLayout(place.getValue(), copies));
    if (!values.back())
      return;
  }
  csl_wrapper::YieldOp::create(ops, ops.getStrArrayAttr(SmallVector<StringRef>(ArrayRef(fields))),
                               values);
  for (auto [name, value] : llvm::zip(fields, values))
    nameValue(module.getProgram().addArgument(value.getType(), ops.getLoc()), name);
}

Value Wrapper::exportBuffer(StringRef symbol, Type word, Value size, Value *pointer) {
  Value buffer = memref::AllocOp::create(ops, MemRefType::get({ShapedType::kDynamic}, word),
                                         ValueRange{Int(ops, size).toIndex()});
  Value address =
      csl_wrapper::AddressOfOp::create(ops, ops.getType<csl_wrapper::PointerType>(word), buffer);
  csl_wrapper::ExportOp::create(ops, symbol, address);
  if (pointer)
    *pointer = address;
  return buffer;
}

/// Gathers the words from the launcher in one buffer, so that one copy brings them all.
void Wrapper::packArguments() {
  SmallVector<ArgumentOp> words;
  module.walk([&](ArgumentOp word) { words.push_back(word); });
  launch.set("arguments", list(llvm::map_to_vector(words, [&](ArgumentOp word) -> Attribute {
               return object({{"value", word.getFormulaAttr()}, {"part", word.getPartAttr()}});
             })));
  if (words.empty())
    return;
  Value buffer = exportBuffer("arguments", ops.getI32Type(),
                              Int::constant(ops, static_cast<int64_t>(words.size())));
  for (auto [index, word] : llvm::enumerate(words)) {
    ImplicitLocOpBuilder inPlace(word.getLoc(), word);
    word.replaceAllUsesWith(LookupOp::create(inPlace, word.getType(), buffer,
                                             Int::constant(inPlace, static_cast<int64_t>(index)))
                                .getResult());
    word.erase();
  }
}

LogicalResult Wrapper::buildProgram() {
  Block &program = module.getProgram().front();
  ops.setInsertionPointToStart(&program);
  Value sys = import("sys", "<memcpy/memcpy>", {""}, program.getArgument(paramNames.size()));
  import("comms", csl_wrapper::commsFile, {"routes"}, program.getArgument(paramNames.size() + 1));
  Value clock = import("clock", "clock.csl");
  auto entry = csl_wrapper::EntryOp::create(ops, symbolTable().claim(function.getName()));
  csl_wrapper::YieldOp::create(ops, ops.getStrArrayAttr({}), ValueRange());
  launch.set("entry", entry.getSymbolAttr());

  Block &body = entry.getRegion().emplaceBlock();
  function.front().getTerminator()->erase();
  body.getOperations().splice(body.end(), function.front().getOperations());
  for (auto [place, argument] :
       llvm::zip(places, program.getArguments().take_back(places.size()))) {
    place.replaceAllUsesWith(argument);
    place.erase();
  }
  body.walk([&](ParamOp param) { param.replaceAllUsesWith(argumentFor(param, program)); });
  simplify(entry);
  // What depends only on parameters is a constant of the file.
  for (Operation &op : llvm::make_early_inc_range(body))
    if (isa<arith::ArithDialect>(op.getDialect()) &&
        llvm::all_of(op.getOperands(), [&](Value in) { return in.getParentBlock() == &program; }))
      op.moveBefore(entry);

  ops.setInsertionPoint(entry);
  for (BlockArgument argument : function.getArguments()) {
    auto reserve = llvm::find_if(argument.getUsers(), llvm::IsaPred<ReserveOp>);
    if (reserve == argument.user_end() || reserve->getOperand(1).getParentBlock() != &program)
      return function.emitError() << "argument " << argument.getArgNumber()
                                  << " needs a 'csl_stencil.reserve' of a size made of parameters";
    auto symbol = function.getArgAttrOfType<StringAttr>(argument.getArgNumber(), symbolAttrName);
    Value size = reserve->getOperand(1);
    reserve->erase();
    argument.replaceAllUsesWith(
        exportBuffer(symbol ? symbol.str() : "arg" + std::to_string(argument.getArgNumber()),
                     getElementTypeOrSelf(argument), size));
  }
  packArguments();
  Value cycles;
  exportBuffer("cycles", ops.getI32Type(), Int::constant(ops, 2), &cycles);

  ops.setInsertionPointToStart(&body);
  call(clock, "start", {});
  ops.setInsertionPointToEnd(&body);
  call(clock, "stop", cycles);
  call(sys, "unblock_cmd_stream", {});
  return success();
}

LogicalResult Wrapper::run() {
  if (function.getNumResults() != 0 || !function.getBody().hasOneBlock())
    return function.emitError("a PE's function has one block, and returns nothing");
  Estimate costs = estimate(function);
  launch.append(object({{"version", number(formatVersion)},
                        {"target", text(target)},
                        {"folds", ops.getBoolAttr(folds())},
                        {"bytes", formula(costs.bytes)},
                        {"cycles", formula(costs.cycles)}}));
  createModule();
  buildLayout();
  if (!module.getLayout().front().mightHaveTerminator())
    return function.emitError("a 'csl_stencil.place' depends on a value that the layout lacks");
  if (failed(buildProgram()))
    return failure();
  module->setAttr(launchAttrName, launch.getDictionary(ops.getContext()));
  function.erase();
  return success();
}

static bool isPeFunction(func::FuncOp function) {
  auto find = [](Operation *op) {
    return isa_and_present<CslStencilDialect>(op->getDialect()) ? WalkResult::interrupt()
                                                                : WalkResult::advance();
  };
  return function->hasAttr(launchAttrName) || function.walk(find).wasInterrupted();
}

namespace {
struct WrapFunctions : tessera::impl::CslStencilToCslWrapperBase<WrapFunctions> {
  using Base::Base;
  void runOnOperation() override {
    for (auto function : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (isPeFunction(function) && failed(Wrapper(function, target).run()))
        return signalPassFailure();
  }
};
} // namespace
