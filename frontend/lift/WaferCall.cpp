#include "frontend/lift/WaferCall.h"

#include "runtime/KernelAbi.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace tessera::lift {

std::optional<RepeatedForm> compileRepeated(mlir::ModuleOp kernel, wafer::WaferOptions options) {
  mlir::OwningOpRef<mlir::ModuleOp> copy = kernel.clone();
  mlir::func::FuncOp function = *copy->getOps<mlir::func::FuncOp>().begin();
  int64_t fieldCount = count_if(function.getArgumentTypes(), IsaPred<stencil::FieldType>);
  std::optional<stencil::Swap> swap = stencil::repeatKernel(function);
  if (!swap)
    return std::nullopt;
  // The user did not write this loop, and need not hear of it.
  mlir::ScopedDiagnosticHandler silence(kernel.getContext(), [](mlir::Diagnostic &) {});
  options.dumps = nullptr;
  std::optional<wafer::WaferKernel> built = wafer::compileForWafer(*copy, options);
  return built ? std::optional(RepeatedForm{std::move(built->files), *swap, fieldCount})
               : std::nullopt;
}

static Constant *privateConstant(Module &module, Constant *value, StringRef name) {
  return new GlobalVariable(module, value->getType(), true, GlobalValue::PrivateLinkage, value,
                            name);
}

static Constant *embed(Module &module, ArrayRef<File> files) {
  IRBuilder<> builder(module.getContext());
  SmallVector<Constant *> texts;
  for (const File &file : files)
    for (StringRef text : {StringRef(file.name), StringRef(file.text)})
      texts.push_back(builder.CreateGlobalString(text, "tessera.file", 0, &module));
  return privateConstant(
      module, ConstantArray::get(ArrayType::get(builder.getPtrTy(), texts.size()), texts),
      "tessera.files");
}

void callOnWafer(Module &module, EntrySpec &spec, ArrayRef<File> files,
                 const std::optional<RepeatedForm> &repeated) {
  IRBuilder<> constants(module.getContext());
  Type *pointer = constants.getPtrTy(), *nothing = constants.getVoidTy();
  auto declare = [&](StringRef name, Type *result) {
    return module.getOrInsertFunction(name, result, pointer, pointer, constants.getInt64Ty(),
                                      pointer, pointer, pointer);
  };
  FunctionCallee run = declare("tesseraRunOnWafer", nothing);
  Constant *name = constants.CreateGlobalString(spec.name, "", 0, &module);
  Constant *table = embed(module, files), *count = constants.getInt64(files.size());
  if (!repeated) {
    spec.call = [=](IRBuilder<> &builder, Value *fields, Value *scalars, Value *results) {
      builder.CreateCall(run, {name, table, count, fields, scalars, results});
    };
    return;
  }

  Constant *members[] = {
      name,
      table,
      count,
      embed(module, repeated->files),
      constants.getInt64(repeated->files.size()),
      constants.getInt64(repeated->fieldCount),
      constants.getInt64(spec.scalars.size()),
      constants.getInt64(repeated->swap.first),
      constants.getInt64(repeated->swap.second),
      cast<Constant>(run.getCallee()),
      cast<Constant>(declare("tesseraTryOnWafer", constants.getInt64Ty()).getCallee())};
  static_assert(std::size(members) * sizeof(abi::Word) == sizeof(abi::RepeatedKernel));
  Constant *record = privateConstant(module, ConstantStruct::getAnon(members), "tessera.repeated");
  FunctionCallee launch =
      module.getOrInsertFunction("tesseraQueueLaunch", nothing, pointer, pointer, pointer);
  spec.call = [=](IRBuilder<> &builder, Value *fields, Value *scalars, Value *) {
    builder.CreateCall(launch, {record, fields, scalars});
  };
}

} // namespace tessera::lift
