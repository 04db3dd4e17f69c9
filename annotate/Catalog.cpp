#include "annotate/Catalog.h"

#include "llvm/ADT/SCCIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

#include <deque>

using namespace llvm;

namespace tessera::annotate {
namespace {

struct Reference {
  const Function *function;
  std::vector<Reference *> targets;
};

} // namespace
} // namespace tessera::annotate

template <>
struct llvm::GraphTraits<tessera::annotate::Reference *> {
  using NodeRef = tessera::annotate::Reference *;
  using ChildIteratorType = std::vector<NodeRef>::iterator;
  static NodeRef getEntryNode(NodeRef node) { return node; }
  static ChildIteratorType child_begin(NodeRef node) { return node->targets.begin(); }
  static ChildIteratorType child_end(NodeRef node) { return node->targets.end(); }
};

namespace tessera::annotate {
namespace {

constexpr unsigned maxSummaryDepth = 24;
constexpr unsigned maxWrittenGlobals = 16;

Behaviour worstBehaviour() {
  return {
      .writesAnything = true, .isObservable = true, .mayThrow = true, .readsThroughPointers = true};
}

/// The intrinsic that Clang emits for a libm function, such as llvm.cos.f32 for `cosf`.
Function *intrinsicFor(const Module &module, const Library &library, const Op &op) {
  if (!op.isBuiltin || op.result == none)
    return nullptr;
  StringRef name = op.symbol;
  uint64_t size = library.types[op.result].size;
  if (size != 8 && !(size == 4 && name.consume_back("f")))
    return nullptr;
  Function *function = module.getFunction(("llvm." + name + ".f" + Twine(size * 8)).str());
  return function && function->arg_size() == op.parameters.size() ? function : nullptr;
}

bool fitsSignature(const Op &op, const Function &function) {
  auto isPointer = [&](unsigned index) { return function.getArg(index)->getType()->isPointerTy(); };
  unsigned next = op.resultInMemory;
  for (const Parameter &parameter : op.parameters) {
    if (parameter.argument != next || parameter.count > function.arg_size())
      return false;
    next += parameter.count;
    if (next > function.arg_size())
      return false;
    if (parameter.passing == Parameter::Registers ? parameter.mode != Mode::In
                                                  : parameter.count != 1 || !isPointer(next - 1))
      return false;
  }
  return next == function.arg_size() && (!op.resultInMemory || (isPointer(0) && op.result != none));
}

Error validateInstance(const Module &module, const Library &library, const Instance &instance) {
  auto invalid = [&](const Twine &why) {
    return createStringError("the rule whose right side is '" + instance.right + "' " + why);
  };
  if (instance.nodes.empty() || instance.nodes.back().kind != Node::Call)
    return invalid("does not match a call");
  size_t pointers = instance.variables.size();
  std::vector<unsigned> uses(instance.nodes.size()), bindings(instance.variables.size());
  for (auto [position, node] : enumerate(instance.nodes)) {
    if (node.kind == Node::Variable && size_t(node.index) >= instance.variables.size())
      return invalid("names an unknown variable");
    if (node.kind == Node::Variable)
      ++bindings[node.index];
    if (node.kind != Node::Call)
      continue;
    if (size_t(node.index) >= library.ops.size())
      return invalid("names an unknown op");
    const Op &op = library.ops[node.index];
    pointers += op.output() != nullptr;
    size_t inputs = count_if(op.parameters, [](const Parameter &p) { return p.mode != Mode::Out; });
    if (node.operands.size() != inputs ||
        any_of(node.operands, [&](unsigned operand) { return operand >= position; }))
      return invalid("gives '" + op.name + "' the wrong operands");
    for (unsigned operand : node.operands)
      ++uses[operand];
    if (node.preceding == none)
      continue;
    if (size_t(node.preceding) >= position || instance.nodes[node.preceding].kind != Node::Call)
      return invalid("has no call before '" + op.name + "'");
    ++uses[node.preceding];
  }
  if (size_t(count(uses, 1)) != uses.size() - 1 || is_contained(bindings, 0))
    return invalid("is not a tree that binds all its variables");

  if (any_of(instance.facts, [&](const Fact &f) { return size_t(f.subject) >= bindings.size(); }))
    return invalid("needs a fact about an unknown variable");

  const Op &root = library.ops[instance.nodes.back().index];
  const Function *rootFunction = module.getFunction(root.symbol);
  for (const std::string *symbol : {&instance.right, &instance.left, &instance.condition,
                                    &instance.check, &instance.factCheck}) {
    if (symbol->empty() && symbol != &instance.right)
      continue;
    bool isSide = symbol == &instance.right || symbol == &instance.left;
    const Function *part = module.getFunction(*symbol);
    if (!part || part->isDeclaration() ||
        part->arg_size() != pointers + (isSide && root.resultInMemory) ||
        !all_of(part->args(), [](const Argument &a) { return a.getType()->isPointerTy(); }) ||
        (!isSide && !part->getReturnType()->isIntegerTy()) ||
        (isSide && rootFunction && !root.output() &&
         part->getReturnType() != rootFunction->getReturnType()))
      return invalid("needs a definition of '" + *symbol + "' that fits its left side");
  }
  if (!instance.check.empty() && size_t(instance.comparedType) >= library.types.size())
    return invalid("compares an unknown type");
  return Error::success();
}

/// Output and mathematics leave the program's own memory alone.
bool isHarmlessLibraryCall(const CallBase &call, LibFunc function) {
  auto isHarmless = [](const Value *argument) {
    return !argument->getType()->isPointerTy() ||
           (isa<GlobalVariable>(argument) && cast<GlobalVariable>(argument)->isConstant());
  };
  if (function == LibFunc_printf) {
    // Only %n writes, and a length or a width may stand between its two characters.
    StringRef format;
    if (!getConstantStringInfo(call.getArgOperand(0), format))
      return false;
    while (!(format = format.split('%').second).empty()) {
      format = format.ltrim("0123456789$#-+ '.*hlqLjzt");
      if (format.starts_with('n'))
        return false;
      format = format.substr(1);
    }
    return true;
  }
  return function == LibFunc_puts ||
         (!call.getType()->isPointerTy() && !call.arg_empty() && all_of(call.args(), isHarmless));
}

/// Also looks through the slot in which Clang keeps an argument.
const Value *objectOf(const Value *pointer) {
  const Value *object = getUnderlyingObject(pointer);
  const auto *load = dyn_cast<LoadInst>(object);
  const auto *slot = load ? dyn_cast<AllocaInst>(load->getPointerOperand()) : nullptr;
  if (!slot)
    return object;
  const Value *argument = nullptr;
  for (const User *user : slot->users()) {
    const auto *store = dyn_cast<StoreInst>(user);
    if (store && !argument && isa<Argument>(store->getValueOperand()))
      argument = store->getValueOperand();
    else if (!isa<LoadInst>(user))
      return object;
  }
  return argument ? argument : object;
}

/// Whether the pointer is the address of a variable or a field that holds one number.
bool isWholeNumber(const Value *pointer, const ValueType &type, const DataLayout &layout) {
  Type *held = nullptr;
  if (const auto *slot = dyn_cast<AllocaInst>(pointer); slot && !slot->isArrayAllocation())
    held = slot->getAllocatedType();
  else if (const auto *global = dyn_cast<GlobalVariable>(pointer))
    held = global->getValueType();
  else if (const auto *field = dyn_cast<GEPOperator>(pointer);
           field && field->getSourceElementType()->isStructTy())
    held = field->getResultElementType();
  return held && !held->isArrayTy() && held->isSized() &&
         layout.getTypeAllocSize(held) == type.size;
}

} // namespace

Error Catalog::validate(const Module &module, const Library &library) {
  for (const Op &op : library.ops) {
    auto isUnknown = [&](int type) { return size_t(type) >= library.types.size(); };
    if ((op.result != none && isUnknown(op.result)) ||
        any_of(op.parameters, [&](const Parameter &p) { return isUnknown(p.type); }))
      return createStringError("op '" + op.name + "' names an unknown type");
    const Function *function = module.getFunction(op.symbol);
    if (function && !fitsSignature(op, *function))
      return createStringError("op '" + op.name + "' does not fit the signature of '" + op.symbol +
                               "'");
  }
  for (const ValueType &type : library.types)
    if (!isPowerOf2_64(type.alignment) || type.dataSize > type.size)
      return createStringError("type '" + type.name + "' has an impossible layout");
  for (const Rule &rule : library.rules)
    for (const Instance &instance : rule.instances)
      if (Error error = validateInstance(module, library, instance))
        return error;
  return Error::success();
}

Catalog::Catalog(Module &module, const Library &library)
    : module(module), library(library), libraryFunctions(module.getTargetTriple()) {
  for (const Op &op : library.ops)
    for (Function *callee : {function(op.symbol), intrinsicFor(module, library, op)})
      if (callee)
        ops.try_emplace(callee, &op);

  auto addGenerated = [&](StringRef symbol) {
    if (Function *part = function(symbol))
      generatedFunctions.insert(part);
  };
  for (const ValueType &type : library.types) {
    addGenerated(type.blank);
    for (const SpecialMember &member : type.members) {
      bool isUnary = member.role == member.Construct || member.role == member.Destroy;
      Function *callee = function(member.symbol);
      if (callee && callee->arg_size() >= (isUnary ? 1 : 2) &&
          callee->getArg(0)->getType()->isPointerTy() &&
          (isUnary || callee->getArg(1)->getType()->isPointerTy()))
        members.try_emplace(callee, Member{member.role, &type});
    }
  }
  for (const Rule &rule : library.rules)
    for (const Instance &instance : rule.instances)
      for (StringRef symbol :
           {StringRef(instance.right), StringRef(instance.left), StringRef(instance.condition),
            StringRef(instance.check), StringRef(instance.factCheck)})
        addGenerated(symbol);
  findCycles();
}

const Op *Catalog::opCalledBy(const Instruction &instruction) const {
  const auto *call = dyn_cast<CallBase>(&instruction);
  if (!call || call->isMustTailCall() || call->hasOperandBundles())
    return nullptr;
  return doubtfulParameter(*call) ? nullptr : opFor(call->getCalledFunction());
}

const Parameter *Catalog::doubtfulParameter(const CallBase &call) const {
  if (const Op *op = opFor(call.getCalledFunction()))
    for (const Parameter &parameter : op->parameters)
      if (parameter.mayBeArray && !isWholeNumber(call.getArgOperand(parameter.argument),
                                                 type(parameter.type), module.getDataLayout()))
        return &parameter;
  return nullptr;
}

const Catalog::Member *Catalog::memberCalledBy(const Instruction &instruction) const {
  const auto *call = dyn_cast<CallBase>(&instruction);
  if (!call || !call->use_empty() || opFor(call->getCalledFunction()))
    return nullptr;
  auto found = members.find(call->getCalledFunction());
  return found == members.end() ? nullptr : &found->second;
}

Reach Catalog::reachOfInputs(const Op &op) const {
  Reach reach = Reach::Bytes;
  for (const Parameter &parameter : op.parameters)
    if (parameter.mode != Mode::Out)
      reach = std::max(reach, type(parameter.type).reach);
  return reach;
}

bool Catalog::makesView(const Op &op) const {
  if (op.valueType() == none)
    return false;
  const ValueType &value = type(op.valueType());
  return value.reach == Reach::Borrowed ||
         (value.mayBeView && (!op.output() || !(op.pure || op.setsUpOrFrees())));
}

Behaviour Catalog::behaviourOf(const CallBase &call, unsigned depth) {
  Behaviour result = worstBehaviour();
  const Function *callee = call.getCalledFunction();
  LibFunc known;
  bool isKnown = callee && callee->isDeclaration() &&
                 TargetLibraryInfo(libraryFunctions).getLibFunc(call, known);
  if (call.onlyReadsMemory() ||
      (isKnown && is_contained({LibFunc_getenv, LibFunc_strlen, LibFunc_strcmp, LibFunc_strncmp,
                                LibFunc_strchr, LibFunc_memcmp},
                               known)))
    result = {.mayThrow = true, .readsThroughPointers = !call.doesNotAccessMemory()};
  else if (callee && !callee->isDeclaration())
    result = behaviourOf(*callee, depth);
  else if (isKnown && isHarmlessLibraryCall(call, known))
    result = {.isObservable = true,
              .readsThroughPointers = any_of(call.args(), [](const Value *argument) {
                return argument->getType()->isPointerTy() && !isa<Constant>(argument);
              })};
  result.mayThrow &= !call.doesNotThrow();
  return result;
}

Behaviour Catalog::behaviourOf(const Function &function, unsigned depth) {
  // Until it is summarised, a function that calls itself sees the worst.
  Behaviour worst = worstBehaviour();
  worst.mayThrow = !function.doesNotThrow();
  auto [entry, isNew] = behaviours.try_emplace(&function, worst);
  if (!isNew || function.isDeclaration() || function.isInterposable() || depth > maxSummaryDepth)
    return entry->second;

  Behaviour result;
  auto write = [&](const Value *pointer) {
    auto *object = const_cast<Value *>(objectOf(pointer));
    if (auto *global = dyn_cast<GlobalVariable>(object))
      result.writtenGlobals.insert(global);
    else if (auto *argument = dyn_cast<Argument>(object);
             argument && argument->getType()->isPointerTy())
      result.writtenArguments.insert(argument->getArgNo());
    else if (!isa<AllocaInst>(object))
      result.writesAnything = true;
  };
  auto read = [&](const Value *pointer) {
    result.readsThroughPointers |= !isa<AllocaInst, GlobalVariable>(getUnderlyingObject(pointer));
  };
  for (const Instruction &instruction : instructions(function)) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    const auto *store = dyn_cast<StoreInst>(&instruction);
    if (store && store->isSimple()) {
      write(store->getPointerOperand());
    } else if (const auto *fill = dyn_cast<MemIntrinsic>(&instruction)) {
      write(fill->getDest());
      if (const auto *copy = dyn_cast<MemTransferInst>(fill))
        read(copy->getSource());
    } else if (!call) {
      if (const auto *load = dyn_cast<LoadInst>(&instruction))
        read(load->getPointerOperand());
      result.writesAnything |= instruction.mayWriteToMemory();
    } else if (isAssumeLikeIntrinsic(call) || call->hasMetadata(LLVMContext::MD_nosanitize)) {
      continue;
    } else if (call->doesNotReturn() && call->doesNotThrow()) {
      result.isObservable = true; // a failed assertion; the caller never sees what it wrote
    } else {
      Behaviour inner = behaviourOf(*call, depth + 1);
      result.writesAnything |= inner.writesAnything;
      result.isObservable |= inner.isObservable;
      result.mayThrow |= inner.mayThrow && worst.mayThrow;
      result.readsThroughPointers |= inner.readsThroughPointers;
      result.writtenGlobals.insert_range(inner.writtenGlobals);
      for (unsigned index : inner.writtenArguments)
        write(call->getArgOperand(index));
    }
    if (result.writtenGlobals.size() > maxWrittenGlobals) {
      result.writtenGlobals.clear();
      result.writesAnything = true;
    }
    if (result.writesAnything && result.mayThrow == worst.mayThrow)
      break;
  }
  result.isObservable |= result.writesAnything;
  result.readsThroughPointers |= result.writesAnything;
  return behaviours[&function] = result;
}

/// Numbers the cycles of the graph in which a function leads to those that it mentions, and an
/// op leads to the right side of each rule that may replace a call of it.
void Catalog::findCycles() {
  std::deque<Reference> nodes(1);
  DenseMap<const Function *, Reference *> nodeOf;
  auto node = [&](const Function *function) {
    Reference *&found = nodeOf[function];
    if (!found)
      found = &nodes.emplace_back(Reference{function});
    return found;
  };
  DenseMap<const Op *, std::vector<Reference *>> replacements;
  for (const Rule &rule : library.rules)
    for (const Instance &instance : rule.instances) {
      Reference *right = node(function(instance.right));
      nodes.front().targets.push_back(right);
      replacements[opFor(function(library.ops[instance.nodes.back().index].symbol))].push_back(
          right);
    }
  for (size_t next = 1; next < nodes.size(); ++next) {
    Reference &from = nodes[next];
    if (const Op *op = opFor(from.function))
      from.targets = replacements.lookup(op);
    for (const Instruction &instruction : instructions(*from.function))
      if (isa<CallBase, StoreInst>(instruction))
        for (const Value *operand : instruction.operand_values())
          if (const auto *target = dyn_cast<Function>(operand->stripPointerCastsAndAliases()))
            from.targets.push_back(node(target));
  }
  unsigned number = 0;
  for (auto cycle = scc_begin(&nodes.front()); !cycle.isAtEnd(); ++cycle) {
    ++number;
    for (const Reference *member : *cycle)
      cycles[member->function] = number;
  }
}

bool Catalog::leadsBackTo(const Instance &instance, const Function &user) {
  return cycles.lookup(function(instance.right)) == cycles.lookup(&user);
}

bool Catalog::isAddressTaken(const GlobalVariable &global) {
  auto [entry, isNew] = addressTaken.try_emplace(&global);
  if (isNew)
    entry->second = any_of(global.uses(), [](const Use &use) {
      const User *user = use.getUser();
      return !isa<LoadInst>(user) &&
             !(isa<StoreInst>(user) && use.getOperandNo() == StoreInst::getPointerOperandIndex());
    });
  return entry->second;
}

} // namespace tessera::annotate
