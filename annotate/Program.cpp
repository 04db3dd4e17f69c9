#include "annotate/Program.h"

#include "annotate/Plan.h"
#include "annotate/Syntax.h"

#include "llvm/ADT/StringExtras.h"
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

void Program::open(ArrayRef<Function *> functions) {
  for (Function *original : functions) {
    Body &body = bodies[original->getName()];
    body = {original, makeWorkingCopy(*original)};
    inlineWrappers(body);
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
    if (body.isSettled && body.versions &&
        !(settings.isPinned && settings.isPinned(*body.original)))
      reusePureCalls(*this, body);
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
