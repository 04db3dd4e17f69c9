// Makes equal calls of a pure op once: in a row, and in a loop that leaves their inputs alone.
#include "annotate/Program.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/Local.h"

#include <map>

using namespace llvm;

namespace tessera::annotate {
namespace {

/// A number can be shared without anyone telling. LLVM itself reuses a short visible body, and
/// libm's functions, at no cost to the loops around them.
bool isWorthReusing(const Site &site, const Catalog &catalog) {
  const Op &op = *site.op;
  if (!op.pure || op.output() || op.isBuiltin || op.result == none ||
      catalog.type(op.result).kind != ValueType::Scalar ||
      catalog.type(op.result).reach != Reach::Bytes ||
      any_of(op.parameters, [](const Parameter &p) { return p.passing == Parameter::Temporary; }))
    return false;
  const Function &callee = *site.call->getCalledFunction();
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> loops;
  if (!callee.isDeclaration())
    FindFunctionBackedges(callee, loops);
  return callee.isDeclaration() || !loops.empty();
}

bool readsThroughHandles(const Site &site, const Catalog &catalog) {
  return any_of(site.op->parameters, [&](const Parameter &parameter) {
    const ValueType &type = catalog.type(parameter.type);
    return type.reach == Reach::Borrowed || type.mayBeView;
  });
}

class Reuser {
public:
  explicit Reuser(Body &body)
      : versions(*body.versions), memory(versions.memory), dominators(*body.copy),
        loops(dominators) {}

  /// An earlier call whose value the site's must equal, or null.
  const Site *findEqual(const Site &site) {
    std::vector<uintptr_t> key{uintptr_t(site.op)};
    for (const Operand &operand : site.operands)
      key.push_back(operand.version);
    const Site *&earlier = latest[key];
    if (earlier && memory.dominates(earlier->call, site.call)) {
      Interval interval = memory.between(earlier->call, site.call);
      if (!interval.isTooLong &&
          none_of(interval.steps, [&](const Step *step) { return mayChangeInputs(*step, site); }))
        return earlier;
    }
    earlier = &site;
    return nullptr;
  }

  /// The outermost loop in which the site always has the same value, or null.
  const Loop *findLoop(const Site &site) {
    const Loop *found = nullptr;
    for (const Loop *loop = loops.getLoopFor(site.call->getParent());
         loop && isInvariant(site, *loop); loop = loop->getParentLoop())
      found = loop;
    return found;
  }

private:
  bool mayChangeInputs(const Step &step, const Site &site) const {
    if (readsThroughHandles(site, memory.catalog) &&
        memory.mayWriteThroughPointers(step, Reach::Borrowed))
      return true;
    return any_of(memory.stepOf(site.call).accesses, [&](const Access &input) {
      return memory.changesValue(step, input.region,
                                 Memory::reachOfValue(memory.catalog.type(input.parameter->type)));
    });
  }

  bool isInvariant(const Site &site, const Loop &loop) const {
    size_t steps = 0;
    return all_of(site.call->args(),
                  [&](Value *argument) {
                    return loop.isLoopInvariant(argument->getType()->isPointerTy()
                                                    ? memory.regionAt(argument, 0).base
                                                    : memory.canonical(argument));
                  }) &&
           all_of(loop.blocks(), [&](const BasicBlock *block) {
             return (steps += memory.stepsIn(block).size()) <= Memory::shortSearchLimit &&
                    none_of(memory.stepsIn(block),
                            [&](const Step &step) { return mayChangeInputs(step, site); });
           });
  }

  Versions &versions;
  Memory &memory;
  DominatorTree dominators;
  LoopInfo loops;
  std::map<std::vector<uintptr_t>, const Site *> latest;
};

/// The call stays where it is, since the loop may never reach it. A flag skips it after that.
void callOnce(CallBase &call, Value *isKnown) {
  LLVMContext &context = call.getContext();
  Function *function = call.getFunction();
  Value *value = IRBuilder<>(&function->getEntryBlock().front()).CreateAlloca(call.getType());
  BasicBlock *before = call.getParent(), *calling = before->splitBasicBlock(&call),
             *after = nullptr;
  BasicBlock *keeping = BasicBlock::Create(context, "", function);
  if (auto *invoke = dyn_cast<InvokeInst>(&call)) {
    after = BasicBlock::Create(context, "", function);
    invoke->getNormalDest()->replacePhiUsesWith(calling, after);
    IRBuilder<>(after).CreateBr(invoke->getNormalDest());
    invoke->setNormalDest(keeping);
  } else {
    after = calling->splitBasicBlock(call.getNextNode());
    calling->getTerminator()->setSuccessor(0, keeping);
  }
  IRBuilder<> builder(&after->front());
  call.replaceAllUsesWith(builder.CreateLoad(call.getType(), value));
  builder.SetInsertPoint(keeping);
  builder.CreateStore(&call, value);
  builder.CreateStore(builder.getTrue(), isKnown);
  builder.CreateBr(after);
  before->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(before);
  builder.CreateCondBr(builder.CreateLoad(builder.getInt1Ty(), isKnown), after, calling);
}

Value *addFlagBefore(const Loop &loop) {
  IRBuilder<> builder(&loop.getHeader()->getParent()->getEntryBlock().front());
  Value *flag = builder.CreateAlloca(builder.getInt1Ty());
  for (BasicBlock *entry : predecessors(loop.getHeader()))
    if (!loop.contains(entry))
      IRBuilder<>(entry->getTerminator()).CreateStore(builder.getFalse(), flag);
  return flag;
}

} // namespace

void reusePureCalls(Program &program, Body &body) {
  auto candidates = make_filter_range(body.versions->sites(), [&](const Site &site) {
    return isWorthReusing(site, program.catalog);
  });
  if (candidates.empty())
    return;
  Reuser reuser(body);
  SmallVector<std::pair<CallBase *, CallBase *>> repeats;
  SmallVector<std::pair<CallBase *, const Loop *>> invariants;
  for (const Site &site : candidates) {
    auto report = [&](StringRef how) {
      program.reportOnce({Report::Fired, site.call->getDebugLoc(),
                          "pure op '" + site.op->name + "' " + how.str()});
    };
    if (const Site *equal = reuser.findEqual(site)) {
      repeats.emplace_back(site.call, equal->call);
      report("has been called with these operands, so its value is used again");
    } else if (const Loop *loop = reuser.findLoop(site)) {
      invariants.emplace_back(site.call, loop);
      report("is called only once in this loop");
    }
  }
  if (repeats.empty() && invariants.empty())
    return;

  auto flags =
      map_to_vector(invariants, [](const auto &entry) { return addFlagBefore(*entry.second); });
  for (auto [call, equal] : repeats) {
    call->replaceAllUsesWith(equal);
    (isa<InvokeInst>(call) ? changeToCall(cast<InvokeInst>(call)) : call)->eraseFromParent();
  }
  for (auto [entry, flag] : zip(invariants, flags))
    callOnce(*entry.first, flag);
  promoteScalars(*body.copy);
  body.hasChanged = true;
}

} // namespace tessera::annotate
