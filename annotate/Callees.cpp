// What a call may lead to, however deep: an exception, or code that the module does not show.
#include "annotate/Catalog.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace tessera::annotate {
namespace {

enum class Verdict : std::uint8_t { No, Yes, AskCallee };

bool anyCallFrom(const Function &start, function_ref<Verdict(const CallBase &)> judge) {
  SetVector<const Function *> reached;
  reached.insert(&start);
  for (size_t next = 0; next < reached.size(); ++next) {
    if (reached[next]->isDeclaration() || reached[next]->isInterposable())
      return true;
    for (const Instruction &instruction : instructions(*reached[next])) {
      const auto *call = dyn_cast<CallBase>(&instruction);
      Verdict verdict = !call || call->isInlineAsm() ? Verdict::No : judge(*call);
      if (verdict == Verdict::No)
        continue;
      const auto *callee =
          dyn_cast<Function>(call->getCalledOperand()->stripPointerCastsAndAliases());
      if (verdict == Verdict::Yes || !callee)
        return true;
      reached.insert(callee);
    }
  }
  return false;
}

/// An exception that is thrown again was judged where it began.
bool onlyReportsLackOfMemory(const CallBase &call) {
  StringRef name = call.getCalledOperand()->getName();
  if (name == "__cxa_throw")
    name = call.getArgOperand(1)->getName();
  return name.starts_with("_Znw") || name.starts_with("_Zna") || name == "__cxa_rethrow" ||
         name == "__cxa_end_catch" ||
         ((name.starts_with("_ZSt") || name.starts_with("_ZTISt")) &&
          (name.contains("bad_alloc") || name.contains("bad_array_new_length") ||
           name.contains("length_error")));
}

} // namespace

/// The C and C++ libraries, the compiler's own run time, and ops from system headers.
bool Catalog::isForeign(const Function &function) const {
  if (const Op *op = opFor(&function))
    return op->isForeign;
  StringRef name = function.getName();
  LibFunc known;
  return function.isIntrinsic() ||
         (function.isDeclaration() &&
          (TargetLibraryInfo(libraryFunctions).getLibFunc(function, known) ||
           any_of(ArrayRef<StringRef>{"__", "_ZS", "_ZNS", "_ZNKS"},
                  [&](StringRef prefix) { return name.starts_with(prefix); })));
}

bool Catalog::mayRaise(const CallBase &call) {
  const Function *callee = call.getCalledFunction();
  return !call.doesNotThrow() && !isMember(callee) && !onlyReportsLackOfMemory(call) &&
         (!callee || mayRaise(*callee));
}

bool Catalog::mayRaise(const Function &function) {
  auto isForeignC = [&](const Function *callee) {
    return opFor(callee) && isForeign(*callee) && !callee->getName().starts_with("_Z");
  };
  auto [entry, isNew] = raises.try_emplace(&function);
  if (isNew && !function.doesNotThrow() && !isForeignC(&function))
    entry->second = anyCallFrom(function, [&](const CallBase &call) {
      const Function *callee = call.getCalledFunction();
      return call.doesNotThrow() || isMember(callee) || isForeignC(callee) ||
                     onlyReportsLackOfMemory(call)
                 ? Verdict::No
                 : Verdict::AskCallee;
    });
  return entry->second;
}

bool Catalog::mayLeaveModule(const Function &function) {
  auto [entry, isNew] = leavesModule.try_emplace(&function);
  if (isNew && !isForeign(function))
    entry->second = anyCallFrom(function, [&](const CallBase &call) {
      const Function *callee = call.getCalledFunction();
      return !callee ? Verdict::Yes : isForeign(*callee) ? Verdict::No : Verdict::AskCallee;
    });
  return entry->second;
}

} // namespace tessera::annotate
