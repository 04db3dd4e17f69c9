#include "frontend/marks/Names.h"

#include "frontend/marks/Annotations.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InstIterator.h"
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

/// What the annotation of a variable says: its name, and then its members.
static StringRef labelOf(const Value &value) {
  if (const auto *argument = dyn_cast<Argument>(&value))
    return argument->getParent()
        ->getAttributes()
        .getParamAttr(argument->getArgNo(), nameMetadata)
        .getValueAsString();
  MDNode *label = nullptr;
  if (const auto *variable = dyn_cast<AllocaInst>(&value))
    label = variable->getMetadata(nameMetadata);
  else if (const auto *global = dyn_cast<GlobalVariable>(&value))
    label = global->getMetadata(nameMetadata);
  return label ? cast<MDString>(label->getOperand(0))->getString() : "";
}

static void setLabel(Value &value, StringRef label) {
  // A template's variable also has the label that it got before its type was known.
  if (label.size() <= labelOf(value).size())
    return;
  LLVMContext &context = value.getContext();
  MDNode *node = MDNode::get(context, MDString::get(context, label));
  if (auto *variable = dyn_cast<AllocaInst>(&value))
    variable->setMetadata(nameMetadata, node);
  else if (auto *global = dyn_cast<GlobalVariable>(&value))
    global->setMetadata(nameMetadata, node);
  else if (auto *argument = dyn_cast<Argument>(&value))
    argument->addAttr(Attribute::get(context, nameMetadata, label));
}

/// An argument is stored in its variable at once.
static const StoreInst *storeOf(const Value &argument) {
  if (isa<Argument>(argument))
    for (const User *user : argument.users())
      if (const auto *store = dyn_cast<StoreInst>(user); store && store->getOperand(0) == &argument)
        return store;
  return nullptr;
}

/// Labels `this`, or a global that a function uses.
static void labelOutsider(Function &function, StringRef label) {
  StringRef name = label.split(';').first;
  if (name.empty()) {
    Argument *self = find_if(function.args(), [](Argument &a) { return !a.hasStructRetAttr(); });
    if (const StoreInst *store = self == function.arg_end() ? nullptr : storeOf(*self))
      setLabel(*store->getOperand(1), label);
    return;
  }
  for (Instruction &instruction : instructions(function))
    for (Value *operand : instruction.operand_values())
      if (auto *global = dyn_cast<GlobalVariable>(getUnderlyingObject(operand, 1));
          global && labelOf(*global).empty() && global->getName().contains(name) &&
          userNameOf(*global) == name)
        setLabel(*global, label);
}

static void takeNames(Module &module) {
  for (Function &intrinsic : module)
    if (intrinsic.getIntrinsicID() == Intrinsic::var_annotation)
      for (User *user : make_early_inc_range(intrinsic.users())) {
        auto *call = cast<CallInst>(user);
        StringRef name = textOf(call->getArgOperand(1));
        if (!name.consume_front(annotation::name))
          continue;
        setLabel(*call->getArgOperand(0), name);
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
  if (text.consume_front(annotation::name)) {
    labelOutsider(*function, text);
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
  StringRef name = global.getName();
  // Clang adds suffixes to the name of a function for its parallel regions and its clones.
  std::string symbol = isa<Function>(global) ? name.ltrim('.').split('.').first.str() : name.str();
  ItaniumPartialDemangler demangler;
  if (!demangler.partialDemangle(symbol.c_str()) && demangler.isFunction()) {
    std::unique_ptr<char, decltype(&free)> base(demangler.getFunctionBaseName(nullptr, nullptr),
                                                free);
    return base.get();
  }
  // A static variable of a C function is `function.variable`.
  std::string full = demangle(symbol);
  return full.substr(full.find_last_of(":.") + 1);
}

/// Whether offsets lead into the member that is this many bytes long, and at the end of `route`.
static bool leadInto(ArrayRef<int64_t> offsets, bool isExact, StringRef route, int64_t bytes) {
  bool isLoaded = route.consume_back("*");
  SmallVector<StringRef> steps;
  route.split(steps, '*');
  if (steps.size() + (isLoaded || !isExact) > offsets.size())
    return false;
  return all_of(seq(steps.size()), [&](size_t index) {
    int64_t start = 0;
    steps[index].getAsInteger(10, start);
    return start <= offsets[index] &&
           offsets[index] < start + (index + 1 == steps.size() ? bytes : 1);
  });
}

/// The variable that a nameless one stands for under OpenMP: that which a parallel region shares
/// through this argument, or a reference that a loop keeps a copy of. Otherwise null.
static const Value *originalOf(const Value &value) {
  if (const auto *argument = dyn_cast<Argument>(&value);
      argument && argument->getParent()->getName().contains(".omp_outlined"))
    for (const User *user : argument->getParent()->users())
      if (const auto *fork = dyn_cast<CallBase>(user);
          fork && fork->arg_size() == argument->getParent()->arg_size() + 1)
        return fork->getArgOperand(argument->getArgNo() + 1);
  const Value *source = nullptr;
  if (isa<AllocaInst>(value))
    for (const User *user : value.users())
      if (const auto *store = dyn_cast<StoreInst>(user); store && store->getOperand(1) == &value)
        source = source ? &value : store->getValueOperand();
  const auto *load = dyn_cast_if_present<LoadInst>(source);
  return load && !labelOf(*load->getPointerOperand()).empty() ? load->getPointerOperand() : nullptr;
}

std::string userNameOf(const Value &value, SmallVector<int64_t> offsets, bool isExact) {
  if (const Value *original = labelOf(value).empty() ? originalOf(value) : nullptr)
    return userNameOf(*original, std::move(offsets), isExact);
  if (const auto *load = dyn_cast<LoadInst>(&value)) {
    offsets.insert(offsets.begin(), 0);
    return userNameOf(*load->getPointerOperand(), std::move(offsets), isExact);
  }
  // The body of a parallel region keeps the address of each shared variable in a slot.
  if (isa<AllocaInst>(value) && labelOf(value).empty() && offsets.size() > 1)
    for (const User *user : value.users())
      if (const auto *store = dyn_cast<StoreInst>(user);
          store && isa<Argument>(store->getValueOperand()))
        if (const Value *shared = originalOf(*store->getValueOperand()))
          return userNameOf(*shared, to_vector(drop_begin(offsets)), isExact);
  if (const StoreInst *store = labelOf(value).empty() ? storeOf(value) : nullptr) {
    APInt offset(64, 0);
    const Value *variable = store->getPointerOperand()->stripAndAccumulateConstantOffsets(
        store->getDataLayout(), offset, /*AllowNonInbounds=*/true);
    offsets.insert(offsets.begin(), offset.getSExtValue());
    return userNameOf(*variable, std::move(offsets), isExact);
  }
  auto [name, members] = labelOf(value).split(';');
  // The members of a member come after it.
  StringRef path;
  for (StringRef member : split(members, ';')) {
    auto [route, rest] = member.split(':');
    if (int64_t bytes = 0;
        !rest.consumeInteger(10, bytes) && leadInto(offsets, isExact, route, bytes))
      path = rest.drop_front();
  }
  const auto *global = dyn_cast<GlobalValue>(&value);
  std::string whole = (global ? baseNameOf(*global) : name.str()) + path.str();
  return StringRef(whole).ltrim('.').str();
}

std::string userNameOf(const Value &value) { return userNameOf(value, {}, /*isExact=*/false); }

} // namespace tessera
