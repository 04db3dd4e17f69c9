#include "frontend/marks/Names.h"

#include "frontend/marks/Annotations.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace tessera {

constexpr StringLiteral nameMetadata = "tessera.name";

static StringRef textOf(Value *string) {
  StringRef text;
  getConstantStringInfo(string, text);
  return text;
}

static void takeNames(Module &module) {
  for (Function &intrinsic : module)
    if (intrinsic.getIntrinsicID() == Intrinsic::var_annotation)
      for (User *user : make_early_inc_range(intrinsic.users())) {
        auto *call = cast<CallInst>(user);
        StringRef name = textOf(call->getArgOperand(1));
        if (!name.consume_front(annotation::name))
          continue;
        LLVMContext &context = module.getContext();
        if (auto *variable = dyn_cast<AllocaInst>(call->getArgOperand(0)))
          variable->setMetadata(nameMetadata, MDNode::get(context, MDString::get(context, name)));
        else if (auto *argument = dyn_cast<Argument>(call->getArgOperand(0)))
          argument->addAttr(Attribute::get(context, nameMetadata, name));
        call->eraseFromParent();
      }
}

static bool takeMark(MapVector<Function *, Marks> &marks, Constant &row) {
  auto *function = dyn_cast<Function>(row.getOperand(0));
  StringRef text = textOf(row.getOperand(1));
  if (!function)
    return false;
  if (text == annotation::function)
    return marks[function].whole = true;
  if (text == annotation::candidate)
    return marks[function].candidate = true;
  if (text == annotation::noGrid) {
    function->addFnAttr(annotation::noGrid);
    return true;
  }
  if (!text.consume_front(annotation::loop))
    return false;
  Marks::Loop &loop = marks[function].loops.emplace_back();
  text.consumeInteger(10, loop.firstLine);
  text.consume_front(":");
  text.consumeInteger(10, loop.loopLine);
  return true;
}

MapVector<Function *, Marks> takeMarks(Module &module) {
  MapVector<Function *, Marks> marks;
  takeNames(module);
  GlobalVariable *table = module.getNamedGlobal("llvm.global.annotations");
  if (!table)
    return marks;
  SmallVector<Constant *> others;
  for (Value *row : table->getInitializer()->operand_values())
    if (!takeMark(marks, *cast<Constant>(row)))
      others.push_back(cast<Constant>(row));
  if (others.size() == table->getInitializer()->getNumOperands())
    return marks;
  if (!others.empty())
    table->replaceInitializer(
        ConstantArray::get(ArrayType::get(others[0]->getType(), others.size()), others));
  else
    table->eraseFromParent();
  for (Function *function : marks.keys())
    function->removeDeadConstantUsers();
  marks.remove_if([](auto &entry) { return entry.first->isDeclaration(); });
  return marks;
}

static std::string baseNameOf(const GlobalValue &global) {
  // Clang adds suffixes to the name of a function for its parallel regions and its clones.
  std::string symbol =
      isa<Function>(global) ? global.getName().split('.').first.str() : global.getName().str();
  ItaniumPartialDemangler demangler;
  if (!demangler.partialDemangle(symbol.c_str()) && demangler.isFunction()) {
    std::unique_ptr<char, decltype(&free)> name(demangler.getFunctionBaseName(nullptr, nullptr),
                                                free);
    return name.get();
  }
  // A static variable of a C function is `function.variable`.
  std::string full = demangle(symbol);
  return full.substr(full.find_last_of(":.") + 1);
}

std::string userNameOf(const Value &value) {
  if (const auto *global = dyn_cast<GlobalValue>(&value))
    return baseNameOf(*global);
  if (const auto *variable = dyn_cast<AllocaInst>(&value)) {
    MDNode *name = variable->getMetadata(nameMetadata);
    return name ? cast<MDString>(name->getOperand(0))->getString().str() : "";
  }
  if (const auto *argument = dyn_cast<Argument>(&value))
    if (Attribute name =
            argument->getParent()->getAttributes().getParamAttr(argument->getArgNo(), nameMetadata);
        name.isValid())
      return name.getValueAsString().str();
  // An argument is stored in its variable at once.
  for (const User *user :
       isa<Argument>(value) ? to_vector(value.users()) : SmallVector<const User *>())
    if (const auto *store = dyn_cast<StoreInst>(user); store && store->getValueOperand() == &value)
      return userNameOf(*getUnderlyingObject(store->getPointerOperand()));
  return "";
}

} // namespace tessera
