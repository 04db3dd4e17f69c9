#include "annotate/Program.h"

#include "annotate/Plan.h"
#include "annotate/Syntax.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace tessera::annotate {
namespace {

/// Unlike metadata, an attribute survives when inlining turns a call into an `invoke`.
constexpr StringRef historyAttribute = "tessera-firing";
/// In instructions before any optimisation, not counting a sanitizer's.
constexpr unsigned maxWrapperSize = 200;
constexpr unsigned maxWrapperDepth = 16;

/// A call that returns twice, or a jump to a label's address, has paths that the CFG lacks or
/// that a copy can't keep.
bool canRewrite(const Function &function) {
  return !function.callsFunctionThatReturnsTwice() &&
         none_of(function, [](const BasicBlock &block) { return block.hasAddressTaken(); });
}

void replaceBody(Function &original, Function &copy) {
  for (BasicBlock &block : original)
    block.dropAllReferences();
  while (!original.empty())
    original.begin()->eraseFromParent();
  original.splice(original.end(), &copy);
  for (auto [from, to] : zip(copy.args(), original.args()))
    from.replaceAllUsesWith(&to);
  original.setAttributes(copy.getAttributes());
  if (copy.hasPersonalityFn())
    original.setPersonalityFn(copy.getPersonalityFn());
}

} // namespace

const Firing *History::of(const CallBase &call) const {
  StringRef note = call.getAttributes().getFnAttr(historyAttribute).getValueAsString();
  size_t index = 0;
  return note.getAsInteger(10, index) || index >= firings.size() ? nullptr : &firings[index];
}

void History::record(ArrayRef<CallBase *> calls, Firing firing) {
  for (CallBase *call : calls)
    call->addFnAttr(Attribute::get(call->getContext(), historyAttribute, utostr(firings.size())));
  firings.push_back(std::move(firing));
}

void History::forget(Function &function) {
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallBase>(&instruction))
      call->removeFnAttr(historyAttribute);
}

void promoteScalars(Function &function) {
  // Promoting a pointer can free the variable that it pointed to.
  for (DominatorTree dominators(function);;) {
    SmallVector<AllocaInst *> slots;
    for (Instruction &instruction : function.getEntryBlock())
      if (auto *slot = dyn_cast<AllocaInst>(&instruction); slot && isAllocaPromotable(slot))
        slots.push_back(slot);
    if (slots.empty())
      break;
    PromoteMemToReg(slots, dominators);
  }
  // Clang guards some destructors with flags, which are now constants.
  for (BasicBlock &block : function)
    ConstantFoldTerminator(&block);
  EliminateUnreachableBlocks(function);
}

void ensurePersonality(Function &function) {
  // C's personality runs clean-ups too, but a function can only inline others that share its own.
  Module &module = *function.getParent();
  StringRef name =
      module.getFunction("__gxx_personality_v0") ? "__gxx_personality_v0" : "__gcc_personality_v0";
  auto *type = FunctionType::get(Type::getInt32Ty(module.getContext()), true);
  if (!function.hasPersonalityFn())
    function.setPersonalityFn(cast<Constant>(module.getOrInsertFunction(name, type).getCallee()));
}

Function *makeWorkingCopy(Function &original) {
  Function *copy = Function::Create(original.getFunctionType(), Function::ExternalLinkage,
                                    original.getAddressSpace(), "", original.getParent());
  copy->copyAttributesFrom(&original);
  copy->setSubprogram(original.getSubprogram());
  ValueToValueMapTy map;
  for (auto [from, to] : zip(original.args(), copy->args()))
    map[&from] = &to;
  for (BasicBlock &block : original)
    map[&block] = CloneBasicBlock(&block, map, "", copy, nullptr, /*MapAtoms=*/false);
  SmallVector<BasicBlock *> blocks(make_pointer_range(*copy));
  remapInstructionsInBlocks(blocks, map);
  promoteScalars(*copy);
  return copy;
}

Program::Program(Module &module, const Library &library, const Settings &settings)
    : catalog(module, library), settings(settings), instancesByRoot(library.ops.size()) {
  for (Function *part : catalog.generated()) {
    promoteScalars(*part);
    // Inlining would leave an alias scope in the user's function for each firing.
    if (!part->arg_empty())
      part->removeParamAttr(0, Attribute::NoAlias);
  }
  for (auto [rule, described] : enumerate(library.rules))
    for (auto [index, instance] : enumerate(described.instances))
      instancesByRoot[instance.nodes.back().index].push_back({unsigned(rule), unsigned(index)});
  findExemptions();
}

void Program::findExemptions() {
  SetVector<const Function *> found;
  if (const GlobalVariable *table = catalog.module.getNamedGlobal("llvm.global.annotations"))
    for (const Value *row : table->getInitializer()->operand_values()) {
      const auto *function = dyn_cast<Function>(cast<User>(row)->getOperand(0));
      if (StringRef text; function && getConstantStringInfo(cast<User>(row)->getOperand(1), text) &&
                          text == noRewriteTag)
        found.insert(function);
    }
  if (settings.optimises)
    for (const Function &function : catalog.module)
      if (function.hasOptNone())
        found.insert(&function);
  // OpenMP moves parts of a body into functions of their own.
  for (size_t next = 0; next < found.size(); ++next)
    for (const Instruction &instruction : instructions(*found[next]))
      for (const Value *operand : instruction.operand_values())
        if (isa<Function>(operand) && operand->getName().contains(".omp_"))
          found.insert(cast<Function>(operand));
  exempt.insert_range(found);
}

bool Program::canInline(const CallBase &call, const Function &caller) const {
  const Function *callee = call.getCalledFunction();
  return callee != &caller && !call.isMustTailCall() &&
         !call.getAttributes().hasFnAttr(Attribute::NoInline) &&
         AttributeFuncs::areInlineCompatible(caller, *callee) &&
         caller.getFnAttribute("target-features") == callee->getFnAttribute("target-features");
}

bool Program::mayDissolve(Function &function) const {
  // At -O0 every function is `noinline`, so there the attribute says nothing about the user's wish.
  if (function.isDeclaration() || catalog.opFor(&function) || catalog.isMember(&function) ||
      function.isInterposable() || function.isPresplitCoroutine() || exempt.contains(&function) ||
      (function.hasFnAttribute(Attribute::NoInline) && !function.hasOptNone()) ||
      (settings.isPinned && settings.isPinned(function)))
    return false;
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> loops;
  FindFunctionBackedges(function, loops);
  return loops.empty() && isInlineViable(function).isSuccess();
}

/// An accessor calls nothing but special members and other accessors.
std::optional<unsigned> Program::accessorSize(Function &function, unsigned depth) {
  auto [entry, isNew] = accessors.try_emplace(&function);
  if (!isNew || depth > maxWrapperDepth || !mayDissolve(function))
    return entry->second;
  unsigned size = 0;
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallBase>(&instruction);
    Function *callee = call ? call->getCalledFunction() : nullptr;
    if (instruction.hasMetadata(LLVMContext::MD_nosanitize) || isa<AllocaInst>(instruction))
      continue;
    std::optional<unsigned> part = 1;
    if (call &&
        !(callee && (callee->isIntrinsic() || catalog.isMember(callee) || callee->doesNotReturn())))
      part = callee ? accessorSize(*callee, depth + 1) : std::nullopt;
    if (!part || (size += *part) > maxWrapperSize)
      return std::nullopt;
  }
  return accessors[&function] = size;
}

bool Program::inlineAccessors(Body &body) {
  auto isAccessorCall = [&](const CallBase &call) {
    return call.getCalledFunction() && accessorSize(*call.getCalledFunction(), 0) &&
           canInline(call, *body.original);
  };
  SmallVector<CallBase *> calls;
  for (Instruction &instruction : instructions(*body.copy))
    if (auto *call = dyn_cast<CallBase>(&instruction);
        call && any_of(call->args(), [](const Value *a) { return a->getType()->isPointerTy(); }) &&
        isAccessorCall(*call))
      calls.push_back(call);
  bool inlines = !calls.empty();
  while (!calls.empty()) {
    InlineFunctionInfo inlined;
    if (InlineFunction(*calls.pop_back_val(), inlined, true).isSuccess())
      for (CallBase *inner : inlined.InlinedCallSites)
        if (isAccessorCall(*inner))
          calls.push_back(inner);
  }
  return inlines;
}

bool Program::isWrapperCall(const Instruction &instruction, const Function &caller) const {
  const auto *call = dyn_cast<CallBase>(&instruction);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  return wrappers.contains(callee) && canInline(*call, caller);
}

std::optional<unsigned> Program::wrapperSize(Function &function) {
  if (!mayDissolve(function))
    return std::nullopt;
  unsigned size = 0;
  for (const Instruction &instruction : instructions(function)) {
    size += isWrapperCall(instruction, function)
                ? wrappers.at(cast<CallBase>(instruction).getCalledFunction()).size
                : !instruction.hasMetadata(LLVMContext::MD_nosanitize);
    if (size > maxWrapperSize)
      return std::nullopt;
  }
  return size;
}

std::vector<std::vector<Function *>> Program::groups() {
  SetVector<Function *> found;
  auto addCallersOf = [&](Function &callee) {
    for (User *user : callee.users())
      if (auto *call = dyn_cast<CallBase>(user); call && call->getCalledFunction() == &callee)
        found.insert(call->getFunction());
  };
  for (Function &function : catalog.module)
    if (catalog.opFor(&function))
      addCallersOf(function);
  // Sizes are lower bounds for now: they leave out the wrappers inside.
  for (size_t next = 0; next < found.size(); ++next)
    if (!catalog.generated().contains(found[next]) && wrapperSize(*found[next]))
      addCallersOf(*found[next]);

  std::vector<std::vector<Function *>> groups(maxWrapperDepth + 1);
  DenseSet<const Function *> seen;
  auto place = [&](auto &self, Function &function, unsigned depth) -> void {
    if (!found.contains(&function) || !seen.insert(&function).second)
      return;
    unsigned group = 0;
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallBase>(&instruction); call && call->getCalledFunction()) {
        if (depth < maxWrapperDepth)
          self(self, *call->getCalledFunction(), depth + 1);
        if (isWrapperCall(*call, function))
          group = std::max(group, wrappers.at(call->getCalledFunction()).group + 1);
      }
    if (catalog.generated().contains(&function) || exempt.contains(&function) ||
        !canRewrite(function))
      return;
    groups[group].push_back(&function);
    if (std::optional<unsigned> size = wrapperSize(function); size && group < maxWrapperDepth)
      wrappers[&function] = {*size, group};
  };
  for (Function &function : catalog.module)
    place(place, function, 0);
  erase_if(groups, [](const auto &group) { return group.empty(); });
  return groups;
}

void Program::open(ArrayRef<Function *> functions) {
  for (Function *original : functions) {
    Body &body = bodies[original->getName()];
    body = {original, makeWorkingCopy(*original)};
    SmallVector<std::pair<CallBase *, unsigned>> calls;
    for (Instruction &instruction : instructions(*body.copy))
      if (isWrapperCall(instruction, *original))
        calls.emplace_back(cast<CallBase>(&instruction), maxWrapperDepth + 1);
    bool inlines = !calls.empty();
    // Wrappers that call each other have different groups, so following only descents ends.
    while (!calls.empty()) {
      auto [call, outerGroup] = calls.pop_back_val();
      unsigned group = wrappers.at(call->getCalledFunction()).group;
      InlineFunctionInfo inlined;
      if (group < outerGroup && InlineFunction(*call, inlined, true).isSuccess())
        for (CallBase *inner : inlined.InlinedCallSites)
          if (isWrapperCall(*inner, *original))
            calls.emplace_back(inner, group);
    }
    if (inlineAccessors(body) || inlines)
      promoteScalars(*body.copy);
    analyse(body);
    body.firingsLeft = 1024 + (body.versions ? 16 * int64_t(body.versions->sites().size()) : 0);
  }
}

void Program::analyse(Body &body) {
  body.versions.reset();
  body.isSettled = none_of(instructions(*body.copy),
                           [&](const Instruction &each) { return catalog.opCalledBy(each); });
  if (!body.isSettled)
    body.versions = std::make_unique<Versions>(*body.copy, catalog);
}

void Program::reportOnce(const Report &report) {
  const DILocation *where = report.where;
  if (reported
          .emplace(where ? where->getFile() : nullptr, where ? where->getLine() : 0,
                   where ? where->getColumn() : 0, report.message)
          .second)
    settings.report(report);
}

void Program::explain(Body &body) {
  for (const Site &site : body.versions->sites()) {
    for (InstanceId id : instancesAt(*site.op)) {
      auto outcome = planRewrite(*this, body, id, site, /*explains=*/true);
      const auto *refusal = std::get_if<Refusal>(&outcome);
      if (!refusal || refusal->reason.empty())
        continue;
      const DILocation *where = site.call->getDebugLoc();
      if (!refusal->cycle.empty())
        reportOnce({Report::Warning, where, refusal->reason, refusal->cycle});
      else if (settings.explainsMisses)
        reportOnce(
            {Report::Missed,
             where,
             "rule '" + catalog.library.rules[id.rule].text + "' not applied: " + refusal->reason,
             {},
             refusal->culprit ? refusal->culprit->getDebugLoc().get() : nullptr});
    }
  }
}

void Program::explainDoubtfulCalls(const Body &body) {
  for (const Instruction &instruction : instructions(*body.copy))
    if (const auto *call = dyn_cast<CallBase>(&instruction))
      if (const Parameter *parameter = catalog.doubtfulParameter(*call))
        reportOnce({Report::Missed, call->getDebugLoc(),
                    "no rule applies to this call of '" +
                        catalog.opFor(call->getCalledFunction())->name + "': '" + parameter->name +
                        "' is marked as one number, but may point into an array"});
}

void Program::close() {
  for (Body &body : make_second_range(bodies)) {
    if (settings.explainsMisses)
      explainDoubtfulCalls(body);
    if (body.isSettled && body.versions && (settings.explainsMisses || body.hasMetCycle))
      explain(body);
    body.versions.reset();
    if (body.hasChanged) {
      Function *asWritten = nullptr;
      if (ValueToValueMapTy map; !callsThatMayReenter(*body.copy, *body.original).empty()) {
        asWritten = CloneFunction(body.original, map);
        asWritten->setName(body.original->getName() + ".as_written");
        asWritten->setLinkage(Function::InternalLinkage);
        asWritten->setComdat(nullptr);
      }
      replaceBody(*body.original, *body.copy);
      changed.emplace_back(body.original, asWritten);
    }
    body.copy->eraseFromParent();
  }
  bodies.clear();
}

void Program::finish() {
  for (auto [function, asWritten] : changed) {
    if (asWritten)
      guardReentry(*function, *asWritten);
    History::forget(*function);
  }
  for (Function *function : catalog.generated())
    History::forget(*function);
}

void Program::removeGenerated() {
  removeFromUsedLists(catalog.module, [&](Constant *used) {
    return catalog.generated().contains(dyn_cast<Function>(used));
  });

  // At -O0 nothing else would remove them, and they might need a library that is not linked.
  SetVector<Function *> unneeded = catalog.generated();
  while (!unneeded.empty()) {
    Function *function = unneeded.pop_back_val();
    function->removeDeadConstantUsers();
    const Comdat *comdat = function->getComdat();
    if (!function->use_empty() || !function->isDiscardableIfUnused() ||
        (comdat && comdat->getUsers().size() > 1) ||
        (settings.isPinned && settings.isPinned(*function)))
      continue;
    for (Instruction &instruction : instructions(*function))
      for (Value *operand : instruction.operand_values())
        if (auto *callee = dyn_cast<Function>(operand))
          unneeded.insert(callee);
    function->eraseFromParent();
  }
}

} // namespace tessera::annotate
