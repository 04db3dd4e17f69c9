// lower-csl-wrapper: one wrapper becomes the two files of a CSL program.
#include "backend-csl/Passes.h"
#include "lowering/csl-stencil/Int.h"

#include "llvm/ADT/TypeSwitch.h"

namespace tessera::wafer {
#define GEN_PASS_DEF_LOWERCSLWRAPPER
#include "backend-csl/Passes.h.inc"
} // namespace tessera::wafer

using namespace mlir;
using namespace tessera;
using csl_stencil::Int;
using csl_wrapper::coordinateArguments;

namespace {

struct Param {
  StringRef name;
  std::optional<int64_t> defaultValue;
};

/// Where an op of the layout region goes.
enum Depth : uint8_t { File, EachColumn, EachPe };

} // namespace

static SmallVector<Param> paramsOf(csl_wrapper::ModuleOp wrapper) {
  SmallVector<Param> params{{"width", wrapper.getWidth()}, {"height", wrapper.getHeight()}};
  for (auto param : wrapper.getParams().getAsRange<csl_wrapper::ParamAttr>())
    params.push_back({param.getKey(), param.getDefaultValue()});
  return params;
}

static Value declare(ImplicitLocOpBuilder &builder, const Param &param, Value argument) {
  Value declared = csl::ParamOp::create(
      builder, argument.getType(), param.name,
      param.defaultValue ? builder.getI64IntegerAttr(*param.defaultValue) : nullptr);
  argument.replaceAllUsesWith(declared);
  return declared;
}

static Value makeStruct(ImplicitLocOpBuilder &builder, ArrayAttr fields, ValueRange values) {
  return csl::ConstStructOp::create(builder, builder.getType<csl_wrapper::StructType>(), fields,
                                    values);
}

static Value sizeOf(ImplicitLocOpBuilder &builder, memref::AllocOp alloc) {
  if (!alloc.getDynamicSizes().empty())
    return alloc.getDynamicSizes()[0];
  return arith::ConstantIndexOp::create(builder, alloc.getType().getNumElements());
}

/// Replaces the ops that stand for a construct of CSL, wherever they have ended up.
static void convertOps(csl::ModuleOp file) {
  file.walk([&](Operation *op) {
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    ImplicitLocOpBuilder unnamed(file.getLoc(), op);
    Operation *converted =
        llvm::TypeSwitch<Operation *, Operation *>(op)
            .Case([&](csl_wrapper::ImportOp import) {
              Value params;
              if (!import.getValues().empty())
                params = cast<StringAttr>(import.getFields()[0]).empty()
                             ? import.getValues()[0]
                             : makeStruct(unnamed, import.getFields(), import.getValues());
              return csl::ImportModuleOp::create(builder, import.getType(), import.getModule(),
                                                 params);
            })
            .Case([&](csl_wrapper::CallOp call) {
              return csl::MemberCallOp::create(builder, call->getResultTypes(), call.getModule(),
                                               call.getMember(), call.getArguments());
            })
            .Case([&](csl_wrapper::AddressOfOp address) {
              return csl::AddressOfOp::create(builder, address.getType(), address.getBuffer());
            })
            .Case([&](csl_wrapper::ExportOp exported) {
              return csl::ExportSymbolOp::create(builder, exported.getSymbol(),
                                                 exported.getPointer());
            })
            .Case([&](csl_wrapper::EntryOp entry) {
              auto function = csl::FuncOp::create(builder, entry.getSymbol());
              function.getRegion().takeBody(entry.getRegion());
              return function;
            })
            .Case([&](memref::AllocOp alloc) -> Operation * {
              if (alloc->getParentOp() != file || alloc.getType().getRank() != 1)
                return nullptr;
              return csl::ZerosOp::create(builder, alloc.getType(), sizeOf(unnamed, alloc));
            })
            .Default([](Operation *) { return nullptr; });
    if (converted) {
      op->replaceAllUsesWith(converted);
      op->erase();
    }
  });
}

static FailureOr<DenseMap<Operation *, Depth>> findDepths(Block &region) {
  DenseMap<Operation *, Depth> depths;
  for (Operation &op : region.without_terminator()) {
    Depth depth = File;
    op.walk([&](Operation *inner) {
      for (Value operand : inner->getOperands()) {
        if (operand == region.getArgument(0))
          depth = std::max(depth, EachColumn);
        else if (operand == region.getArgument(1))
          depth = EachPe;
        else
          depth = std::max(depth, depths.lookup(operand.getDefiningOp()));
      }
    });
    if (isa<csl_wrapper::ImportOp>(op) && depth != File)
      return op.emitError("an import is at the top of its file, so it cannot depend on x or y");
    depths[&op] = depth;
  }
  return depths;
}

static csl::ModuleOp createFile(ImplicitLocOpBuilder &builder, csl_wrapper::ModuleOp wrapper,
                                StringRef name) {
  builder.setInsertionPoint(wrapper);
  auto file = csl::ModuleOp::create(builder, wrapper.getProgramName(), name);
  builder.setInsertionPointToStart(&file.getRegion().emplaceBlock());
  return file;
}

static LogicalResult buildLayoutFile(csl_wrapper::ModuleOp wrapper) {
  Block &region = wrapper.getLayout().front(), &program = wrapper.getProgram().front();
  FailureOr<DenseMap<Operation *, Depth>> depths = findDepths(region);
  if (failed(depths))
    return failure();

  ImplicitLocOpBuilder builder(wrapper.getLoc(), wrapper);
  csl::ModuleOp file = createFile(builder, wrapper, csl::layoutFile);
  file->setDiscardableAttrs(wrapper->getDiscardableAttrDictionary());
  SmallVector<Value> declared, values;
  SmallVector<Attribute> fields;
  for (auto [param, argument, inProgram] :
       llvm::zip(paramsOf(wrapper), region.getArguments().drop_front(coordinateArguments),
                 program.getArguments())) {
    declared.push_back(declare(builder, param, argument));
    if (!inProgram.use_empty()) {
      fields.push_back(builder.getStringAttr(param.name));
      values.push_back(declared.back());
    }
  }

  auto layout = csl::LayoutOp::create(builder);
  builder.setInsertionPointToStart(&layout.getRegion().emplaceBlock());
  csl::SetRectangleOp::create(builder, declared[0], declared[1]);
  SmallVector<Operation *, 3> points{layout};
  for (auto [axis, name] : llvm::enumerate(std::array{"x", "y"})) {
    auto loop = scf::ForOp::create(builder, Int::constant(builder, 0), declared[axis],
                                   Int::constant(builder, 1));
    region.getArgument(axis).replaceAllUsesWith(
        csl_stencil::nameValue(loop.getInductionVar(), name));
    if (axis != 0)
      points.push_back(loop);
    builder.setInsertionPointToStart(loop.getBody());
  }
  auto yield = cast<csl_wrapper::YieldOp>(region.getTerminator());
  llvm::append_range(fields, yield.getFields());
  llvm::append_range(values, yield.getValues());
  Value params = makeStruct(builder, builder.getArrayAttr(fields), values);
  auto inner = cast<scf::ForOp>(points.back());
  csl::SetTileCodeOp::create(builder, inner->getParentOfType<scf::ForOp>().getInductionVar(),
                             inner.getInductionVar(), csl::programFile, params);
  points.push_back(params.getDefiningOp());
  for (Operation &op : llvm::make_early_inc_range(region.without_terminator()))
    op.moveBefore(points[depths->at(&op)]);

  builder.setInsertionPointToEnd(layout.getBody());
  for (auto exported : program.getOps<csl_wrapper::ExportOp>())
    csl::ExportNameOp::create(builder, exported.getSymbol(),
                              TypeAttr::get(exported.getPointer().getType()));
  for (auto entry : program.getOps<csl_wrapper::EntryOp>())
    csl::ExportNameOp::create(builder, entry.getSymbol(), nullptr);
  convertOps(file);
  return success();
}

static void buildProgramFile(csl_wrapper::ModuleOp wrapper) {
  Block &region = wrapper.getProgram().front();
  ImplicitLocOpBuilder builder(wrapper.getLoc(), wrapper);
  csl::ModuleOp file = createFile(builder, wrapper, csl::programFile);
  SmallVector<Param> params = paramsOf(wrapper);
  size_t shared = params.size();
  auto yield = cast<csl_wrapper::YieldOp>(wrapper.getLayout().front().getTerminator());
  for (StringRef name : yield.getFields().getAsValueRange<StringAttr>())
    params.push_back({name});
  for (auto [number, param, argument] : llvm::enumerate(params, region.getArguments()))
    if (number >= shared || !argument.use_empty())
      declare(builder, {param.name}, argument);
  region.getTerminator()->erase();
  file.getBody()->getOperations().splice(file.getBody()->end(), region.getOperations());
  convertOps(file);
}

namespace {
struct LowerCslWrapper : wafer::impl::LowerCslWrapperBase<LowerCslWrapper> {
  void runOnOperation() override {
    for (auto wrapper : llvm::to_vector(getOperation().getOps<csl_wrapper::ModuleOp>())) {
      if (failed(buildLayoutFile(wrapper)))
        return signalPassFailure();
      buildProgramFile(wrapper);
      wrapper.erase();
    }
  }
};
} // namespace
