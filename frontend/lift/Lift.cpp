// Chooses the regions. Marked code is tried whole. What cannot be one kernel, because of an opaque
// call or a second time loop, is tried with side exits and then piece by piece.
#include "frontend/lift/Lift.h"

#include "frontend/lift/Candidates.h"
#include "frontend/lift/KernelCompiler.h"
#include "frontend/lift/SideExits.h"
#include "frontend/plugin/Observer.h"
#include "frontend/prepare/OpenMp.h"
#include "frontend/prepare/PrivateCopy.h"

#include "llvm/Support/PrettyStackTrace.h"

using namespace llvm;

namespace tessera::lift {
namespace {

constexpr unsigned mostInliningRounds = 6;

/// A loop, known by its header, or a call that may run loops.
using Unit = Value *;

struct Request {
  /// The kernel's name; if empty, FUNCTION_LINE.
  std::string name;
  /// The user asked for this, so a refusal is a warning or an error.
  bool isMarked = false;
  /// Loops that use no neighbours are left alone.
  bool onlyStencils = false;
};

unsigned depthOf(const Function &function, unsigned calls);

/// How deep the loops in some blocks go, through calls as well.
unsigned depthOf(ArrayRef<BasicBlock *> blocks, const LoopInfo &loops, unsigned calls = 0) {
  unsigned deepest = 0;
  for (BasicBlock *block : blocks)
    for (Instruction &instruction : *block) {
      auto *call = dyn_cast<CallBase>(&instruction);
      Function *callee = !call                   ? nullptr
                         : parallelBodyOf(*call) ? parallelBodyOf(*call)
                                                 : call->getCalledFunction();
      deepest =
          std::max(deepest, loops.getLoopDepth(block) + (callee ? depthOf(*callee, calls + 1) : 0));
    }
  return deepest;
}

unsigned depthOf(const Function &function, unsigned calls) {
  if (calls > 3 || !mayContainLoop(function))
    return 0;
  auto &body = const_cast<Function &>(function);
  return depthOf(to_vector(make_pointer_range(body)), LoopInfo(DominatorTree(body)), calls);
}

class FunctionLifter {
public:
  FunctionLifter(Compilation &compilation, KernelCompiler &compiler, Function &function)
      : compilation(compilation), compiler(compiler), function(function) {}

  void liftWhole() {
    Request request{userNameOf(function), true};
    Attempt whole = attempt(Region::ofFunction(function), request);
    if (whole.refusal() && !liftPieces(nullptr, request))
      report(whole, request);
  }

  /// Returns whether the loop is in this function, or in a part that Clang has moved out of it.
  bool liftLoop(Marks::Loop mark) { return liftLoop(mark, {nameAt(mark.loopLine), true}); }

  /// The compiler emits no loop for `do ... while (0)`, or in a discarded branch.
  void reportMissing(Marks::Loop mark) {
    DISubprogram *source = function.getSubprogram();
    Attempt missing{source ? DILocation::get(function.getContext(), mark.loopLine, 0, source)
                           : nullptr,
                    std::make_unique<Trace>(function.getContext())};
    missing.trace->verdict.refuse(Refusal::NoLoop, missing.where);
    report(missing, {.isMarked = true});
  }

  void liftUnmarked() { liftPieces(nullptr, {.onlyStencils = true}); }

private:
  struct Attempt {
    Place where;
    std::unique_ptr<Trace> trace;
    bool isNoStencil = false;

    const std::optional<Refusal> &refusal() const { return trace->verdict.refusal; }
  };

  bool liftLoop(Marks::Loop mark, const Request &request) {
    SmallVector<Unit> units = find(mark);
    for (Unit unit : units) {
      if (tried.contains(unit))
        continue;
      lift(unit, request);
      if (auto *fork = dyn_cast<CallBase>(unit))
        liftSerialTwin(*fork, request);
    }
    if (!units.empty())
      return true;
    for (CallBase *call : parallelCalls())
      // With the whole region in the kernel, its threads can work on several steps at once.
      if (parallelBodyOf(*call) &&
          FunctionLifter(compilation, compiler, bodyOf(*call)).holds(mark) &&
          !attempt(Region::ofCall(*call), request).refusal()) {
        liftSerialTwin(*call, request);
        return true;
      }
    return any_of(outlinedPartsOf(function), [&](Function *part) {
      return FunctionLifter(compilation, compiler, *part).liftLoop(mark, request);
    });
  }

  /// Where the `if` clause of a parallel region is false, a second call runs its body directly.
  void liftSerialTwin(CallBase &fork, const Request &request) {
    for (User *user : to_vector(parallelBodyOf(fork)->users()))
      if (auto *call = dyn_cast<CallBase>(user);
          call && !parallelBodyOf(*call) && settled.contains(fork.getParent()))
        attempt(Region::ofCall(*call), request);
  }

  /// There are several if a macro holds them all, or if a clause makes Clang emit the loop twice.
  SmallVector<Unit> find(Marks::Loop mark) {
    refresh();
    auto isMarked = [&](const DebugLoc &where) {
      return where && !where.getInlinedAt() && mark.firstLine <= where.getLine() &&
             where.getLine() <= mark.loopLine;
    };
    SmallVector<Unit> units;
    SmallPtrSet<BasicBlock *, 32> covered;
    for (llvm::Loop *loop : loops.getLoopsInPreorder())
      if (isMarked(loop->getStartLoc()) && !covered.contains(loop->getHeader())) {
        units.push_back(loop->getHeader());
        covered.insert_range(loop->blocks());
      }
    for (CallBase *call : parallelCalls())
      if (parallelBodyOf(*call) && isMarked(call->getDebugLoc()) &&
          !covered.contains(call->getParent()))
        units.push_back(call);
    return units;
  }

  bool holds(Marks::Loop mark) {
    return !find(mark).empty() || any_of(parallelCalls(), [&](CallBase *call) {
      return FunctionLifter(compilation, compiler, bodyOf(*call)).holds(mark);
    });
  }

  /// Under -g, an outlined body only calls a second one that has the code.
  SmallVector<CallBase *> parallelCalls() {
    SmallVector<CallBase *> calls;
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallBase>(&instruction))
        if (parallelBodyOf(*call) || (isParallelBody(function) && call->getCalledFunction() &&
                                      isParallelBody(*call->getCalledFunction())))
          calls.push_back(call);
    return calls;
  }

  static Function &bodyOf(CallBase &call) {
    return *(parallelBodyOf(call) ? parallelBodyOf(call) : call.getCalledFunction());
  }

  std::string nameAt(unsigned line) const {
    return userNameOf(function) + "_" + std::to_string(line);
  }

  void refresh() {
    dominators.recalculate(function);
    loops = LoopInfo(dominators);
  }

  Attempt attempt(const Region &region, const Request &request) {
    Attempt result{region.where, std::make_unique<Trace>(function.getContext())};
    Trace &trace = *result.trace;
    trace.guardsCalls = !compilation.options.targetsWafer();
    const DataLayout &layout = function.getDataLayout();
    if (layout.getPointerSizeInBits() != 64 || layout.isBigEndian() ||
        !function.getParent()->getTargetTriple().isOSLinux()) {
      trace.verdict.refuse(Refusal::UnsupportedTarget, region.where);
      return result;
    }
    // These are added after our pass, and would not see what a kernel does.
    if (function.hasFnAttribute(Attribute::SanitizeMemory) ||
        function.getParent()->getNamedMetadata("llvm.gcov")) {
      trace.verdict.refuse(Refusal::Instrumented, region.where);
      return result;
    }
    EntrySpec spec{request.name, request.isMarked};
    {
      PrivateCopy copy(region, trace.verdict);
      if (compilation.options.dumps("prepared"))
        copy.function->print(*compilation.dumpTo);
      if (trace.verdict.ok())
        buildTrace(copy, trace);
    }
    Plan plan(trace);
    if (!trace.verdict.ok() || !makePlan(plan))
      return result;
    result.isNoStencil = request.onlyStencils && !isStencil(plan);
    if (result.isNoStencil)
      return result;
    if (spec.name.empty())
      spec.name = nameAt(region.where ? region.where->getLine() : 0);
    // The name is also that of a folder and of a CSL function.
    erase_if(spec.name, [](char c) { return isASCII(c) && !isAlnum(c) && c != '_'; });
    if (spec.name.empty())
      spec.name = "kernel";

    BasicBlock *last = &function.back();
    if (compiler.compile(region, plan, spec) == KernelCompiler::Outcome::Taken) {
      for (BasicBlock &added : make_range(std::next(last->getIterator()), function.end()))
        settled.insert(&added);
      settled.insert_range(region.blocks);
    }
    return result;
  }

  void report(const Attempt &attempt, const Request &request, const Twine &consequence = "") {
    const Refusal &refusal = *attempt.refusal();
    Severity severity = Severity::Missed;
    if (request.isMarked && consequence.isTriviallyEmpty())
      severity = compilation.options.targetsWafer() ? Severity::Error : Severity::Warning;
    else if (request.onlyStencils && !looksLikeStencil(*attempt.trace))
      return;
    complaints += severity != Severity::Missed || request.onlyStencils;
    if (Observer *observer = compilation.observer)
      return observer->sawRefusal(function, attempt.where, refusal, consequence.str());
    Diagnostics &diagnostics = compilation.diagnostics;
    Place culprit = refusal.where ? refusal.where : attempt.where;
    diagnostics.report(severity, culprit,
                       (consequence.isTriviallyEmpty() ? "stencil not taken" : consequence) + ": " +
                           refusal.cause() + " [" + refusal.name() + "]");
    if (consequence.isTriviallyEmpty())
      diagnostics.report(Severity::Note, culprit, refusal.wayOut());
    if (attempt.where && culprit->getLine() != attempt.where->getLine())
      diagnostics.report(Severity::Note, attempt.where,
                         request.isMarked ? "in the marked code here" : "in the loop here");
  }

  /// Inlines a call in the user's own function, so that regions can begin and end inside it.
  static bool expose(CallBase &call) {
    InlineFunctionInfo info;
    return canInline(call) &&
           AttributeFuncs::areInlineCompatible(*call.getCaller(), *call.getCalledFunction()) &&
           InlineFunction(call, info, /*MergeAttributes=*/true).isSuccess();
  }

  /// Returns whether the unit had anything to do with stencils.
  bool lift(Unit unit, const Request &request) {
    tried.insert(unit);
    if (auto *header = dyn_cast<BasicBlock>(unit))
      return liftLoopAt(*header, request);
    auto &call = cast<CallBase>(*unit);
    Attempt whole = attempt(Region::ofCall(call), request);
    if (!whole.refusal())
      return true;
    bool hasPieces = whole.trace->timeLoop ||
                     count_if(whole.trace->body, [](const Statement &s) { return s.loop; });
    bool isParallel = parallelBodyOf(call) || isParallelBody(bodyOf(call));
    if (isParallel && (whole.trace->timeLoop || whole.refusal()->reason == Refusal::OpaqueCall) &&
        FunctionLifter(compilation, compiler, bodyOf(call)).liftPieces(nullptr, request))
      return true;
    if (hasPieces && request.isMarked && ++exposed < 64 && expose(call)) {
      tried.erase(unit);
      return false; // its pieces are now units of their own
    }
    if (whole.refusal()->reason == Refusal::NoLoop || (!hasPieces && request.name.empty()))
      return false;
    report(whole, request);
    return true;
  }

  bool liftLoopAt(BasicBlock &header, const Request &request) {
    auto loop = [&]() -> llvm::Loop & {
      refresh();
      return *loops.getLoopFor(&header);
    };
    if (request.onlyStencils && !sieve.isWorthTrying(loop().getBlocks()))
      return liftPieces(&header, request);
    Attempt whole = attempt(Region::ofLoop(loop()), request);
    for (unsigned round = 0; whole.refusal() && whole.trace->timeLoop && round < mostInliningRounds;
         ++round) {
      llvm::Loop &current = loop();
      SideExits exits = findSideExits(current, dominators, *whole.trace);
      if (exits.start) {
        Attempt cut = attempt(
            Region::ofLoopBetween(current, *exits.start, exits.cuts.getArrayRef()), request);
        if (!cut.refusal() && !cut.isNoStencil)
          report(whole, request, "time tiles end on the steps that make this call");
        if (!cut.refusal())
          return true;
        whole = std::move(cut);
      }
      if (exits.toInline.empty() ||
          !all_of(exits.toInline, [](CallBase *call) { return expose(*call); }))
        break;
      whole = attempt(Region::ofLoop(loop()), request);
    }
    if (!whole.refusal())
      return true;
    if (whole.refusal()->reason == Refusal::UncountedLoop && fetchesChunks(loop(), loops) &&
        liftPieces(&header, request))
      return true;

    Refusal::Reason reason = whole.refusal()->reason;
    bool hasPieces = whole.trace->timeLoop || reason == Refusal::TooLarge;
    bool isExpected = reason == Refusal::OpaqueCall || reason == Refusal::NestedTimeLoops;
    unsigned complaintsBefore = complaints, kernelsBefore = compilation.kernels;
    bool foundPieces =
        hasPieces && liftPieces(&header, request) && compilation.kernels > kernelsBefore;
    if (complaints != complaintsBefore)
      return true;
    if (foundPieces && isExpected)
      report(whole, request,
             "the sweeps are taken one step at a time, with no reuse of the cache between steps");
    else
      report(whole,
             request.name.empty() && reason == Refusal::OpaqueCall && whole.trace->loops.size() < 2
                 ? Request{.onlyStencils = request.onlyStencils}
                 : request);
    return true;
  }

  /// The loops and calls directly inside a loop, or inside the function, that are still to be
  /// tried.
  SmallVector<std::pair<Unit, unsigned>> unitsIn(BasicBlock *header, const Request &request) {
    refresh();
    llvm::Loop *scope = header ? loops.getLoopFor(header) : nullptr;
    SmallVector<std::pair<Unit, unsigned>> units;
    SmallPtrSet<BasicBlock *, 8> doomed = doomedBlocks(function);
    for (BasicBlock &block : function) {
      llvm::Loop *loop = loops.getLoopFor(&block);
      if (settled.contains(&block) || (doomed.contains(&block) && !loop) ||
          !dominators.isReachableFromEntry(&block))
        continue;
      if (loop && loop->getHeader() == &block && loop->getParentLoop() == scope &&
          !combinesReduction(block, dominators))
        units.emplace_back(&block, depthOf(loop->getBlocks(), loops) - loop->getLoopDepth() + 1);
      for (Instruction &instruction : block) {
        auto *call = loop == scope ? dyn_cast<CallBase>(&instruction) : nullptr;
        Function *callee = !call                   ? nullptr
                           : parallelBodyOf(*call) ? parallelBodyOf(*call)
                           : request.isMarked      ? call->getCalledFunction()
                                                   : nullptr;
        if (callee && !call->isMustTailCall() && mayContainLoop(*callee))
          units.emplace_back(call, depthOf(*callee, 0));
      }
    }
    erase_if(units, [&](auto &unit) { return tried.contains(unit.first); });
    return units;
  }

  /// The deepest piece inherits the name. Beside a time loop, only stencils are of interest.
  bool liftPieces(BasicBlock *header, Request request) {
    bool found = false;
    for (auto units = unitsIn(header, request); !units.empty(); units = unitsIn(header, request)) {
      if (!found && request.isMarked && units.size() > mostSweeps)
        return false;
      auto [unit, depth] = *max_element(units, less_second());
      if (!lift(unit, request))
        continue;
      found = true;
      request.name.clear();
      if (!header && depth > 1)
        request = {.onlyStencils = true};
    }
    return found;
  }

  Compilation &compilation;
  KernelCompiler &compiler;
  Function &function;
  DominatorTree dominators;
  LoopInfo loops;
  Sieve sieve;
  SmallPtrSet<Value *, 16> tried;
  /// Blocks of a kernel's entry, or of its original.
  SmallPtrSet<BasicBlock *, 32> settled;
  unsigned exposed = 0, complaints = 0;
};

class ModuleLifter {
public:
  ModuleLifter(Compilation &compilation, Module &module)
      : compilation(compilation), compiler(compilation, module) {}

  void run(const MapVector<Function *, Marks> &marks) {
    // Callers first, so that they inline their callees as the user wrote them.
    for (Function *function : marks.keys())
      orderCalleesFirst(*function);
    for (Function *function : reverse(order))
      if (const auto *found = marks.find(function); found != marks.end())
        liftFunction(*function, found->second);
    compiler.finish();
  }

private:
  void orderCalleesFirst(Function &function) {
    if (!visited.insert(&function).second)
      return;
    for (Instruction &instruction : instructions(function))
      for (Value *operand : instruction.operand_values())
        if (auto *callee = dyn_cast<Function>(operand))
          orderCalleesFirst(*callee);
    order.push_back(&function);
  }

  void liftFunction(Function &function, const Marks &marks) {
    PrettyStackTraceFormat note("Tessera is lifting '%s'", function.getName().str().c_str());
    FunctionLifter lifter(compilation, compiler, function);
    if (marks.whole && marks.loops.empty())
      lifter.liftWhole();
    for (Marks::Loop loop : marks.loops)
      if (!lifter.liftLoop(loop))
        lifter.reportMissing(loop);
    if (marks.candidate && !marks.whole)
      lifter.liftUnmarked();
  }

  Compilation &compilation;
  KernelCompiler compiler;
  SmallPtrSet<Function *, 32> visited;
  std::vector<Function *> order;
};

} // namespace
} // namespace tessera::lift

void tessera::liftStencils(Compilation &compilation, Module &module,
                           const MapVector<Function *, Marks> &marks) {
  if (!marks.empty())
    lift::ModuleLifter(compilation, module).run(marks);
}
