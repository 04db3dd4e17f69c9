#include "annotate/Exceptions.h"

#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace tessera::annotate {

namespace {

using Edge = std::pair<const BasicBlock *, const BasicBlock *>;

/// Follows an exception from the call through its clean-ups, and returns the edges that it takes.
SmallVector<Edge> unwind(const CallBase &call, Handlers &handlers) {
  const auto *invoke = dyn_cast<InvokeInst>(&call);
  if (!invoke || invoke->getLandingPadInst()->getNumClauses() == 0)
    return {};
  SmallVector<Edge> edges{{invoke->getParent(), invoke->getUnwindDest()}};
  SmallPtrSet<const BasicBlock *, 8> seen;
  for (size_t next = 0; next < edges.size(); ++next) {
    const BasicBlock *block = edges[next].second;
    if (!seen.insert(block).second)
      continue;
    auto handler = find_if(*block, [](const Instruction &instruction) {
      const auto *inner = dyn_cast<CallBase>(&instruction);
      return inner && is_contained({"__cxa_begin_catch", "__clang_call_terminate"},
                                   inner->getCalledOperand()->getName());
    });
    if (handler != block->end())
      handlers.push_back(&*handler);
    else if (const auto *cleanUp = dyn_cast<InvokeInst>(block->getTerminator()))
      edges.emplace_back(block, cleanUp->getNormalDest());
    else
      for (const BasicBlock *successor : successors(block))
        edges.emplace_back(block, successor);
  }
  return edges;
}

/// The value that each phi on the way gets, but for those that carry the exception itself.
DenseMap<const Value *, const Value *> registersOnUnwinding(const CallBase &call) {
  DenseMap<const Value *, const Value *> values;
  Handlers handlers;
  for (auto [from, to] : unwind(call, handlers))
    for (const PHINode &phi : to->phis()) {
      const Value *value = phi.getIncomingValueForBlock(from);
      value = values.lookup_or(value, value);
      if (const auto *part = dyn_cast_or_null<ExtractValueInst>(value))
        value = isa<LandingPadInst>(part->getAggregateOperand()) ? nullptr : value;
      values.try_emplace(&phi, isa_and_present<LandingPadInst>(value) ? nullptr : value);
    }
  return values;
}

} // namespace

Handlers handlersOf(const CallBase &call) {
  Handlers handlers;
  unwind(call, handlers);
  sort(handlers);
  return handlers;
}

bool handlersSeeTheSameRegisters(const CallBase &first, const CallBase &second) {
  auto later = registersOnUnwinding(second);
  return all_of(registersOnUnwinding(first), [&](const auto &entry) {
    return later.lookup_or(entry.first, entry.second) == entry.second;
  });
}

bool showsAfterThrow(Memory &memory, const Step &step, bool isCaughtHere) {
  const auto *call = dyn_cast<CallBase>(step.instruction);
  if (step.isObservable || step.writesAnything || (step.mayThrow && memory.catalog.mayRaise(*call)))
    return true;
  return any_of(step.accesses, [&](const Access &access) {
    if (!access.writes() || access.initialises() || access.kind == Access::EndLifetime)
      return false;
    const Value *object = access.region.object;
    return isCaughtHere || !(access.includesOwned ? memory.isSealed(object, &step)
                                                  : memory.isPrivate(object, &step));
  });
}

} // namespace tessera::annotate
