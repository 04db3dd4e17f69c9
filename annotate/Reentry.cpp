// A right side in another file may call the very function in which its rule fired. No one file
// shows that, so such a function notices at run time, and then runs as it was written.
#include "annotate/Program.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/EscapeEnumerator.h"

using namespace llvm;

namespace tessera::annotate {
namespace {

bool canBeReachedFromOutside(const Function &function) {
  SetVector<const Function *> callers;
  callers.insert(&function);
  for (size_t next = 0; next < callers.size(); ++next) {
    const Function *caller = callers[next];
    if (!caller->hasName() || caller->getName() == "main")
      continue;
    if (!caller->hasLocalLinkage() || caller->hasAddressTaken())
      return true;
    for (const User *user : caller->users())
      if (const auto *call = dyn_cast<CallBase>(user))
        callers.insert(call->getFunction());
  }
  return false;
}

void divertAtEntry(Function &function, GlobalVariable &isInside, Function &asWritten) {
  LLVMContext &context = function.getContext();
  BasicBlock &entry = function.getEntryBlock();
  IRBuilder<> builder(&entry, entry.getFirstNonPHIOrDbgOrAlloca());
  if (DISubprogram *scope = function.getSubprogram())
    builder.SetCurrentDebugLocation(DILocation::get(context, scope->getLine(), 0, scope));
  DebugLoc where = builder.getCurrentDebugLocation();
  Value *flag =
      builder.CreateLoad(builder.getInt8Ty(), builder.CreateThreadLocalAddress(&isInside));
  Instruction *end =
      SplitBlockAndInsertIfThen(builder.CreateIsNotNull(flag), builder.GetInsertPoint(), true,
                                MDBuilder(context).createUnlikelyBranchWeights());
  builder.SetInsertPoint(end);
  builder.SetCurrentDebugLocation(where);
  CallInst *call =
      builder.CreateCall(&asWritten, SmallVector<Value *>(make_pointer_range(function.args())));
  call->setAttributes(asWritten.getAttributes().removeFnAttributes(context));
  call->setCallingConv(asWritten.getCallingConv());
  call->getType()->isVoidTy() ? builder.CreateRetVoid() : builder.CreateRet(call);
  end->eraseFromParent();
}

} // namespace

SmallVector<CallBase *> Program::callsThatMayReenter(Function &body, const Function &original) {
  SmallVector<CallBase *> calls;
  for (Instruction &instruction : instructions(body))
    if (auto *call = dyn_cast<CallBase>(&instruction))
      if (const Firing *firing = history.of(*call);
          firing && !firing->testFailed && catalog.mayLeaveModule(*call->getCalledFunction()))
        calls.push_back(call);
  if (!calls.empty() &&
      (original.isVarArg() || original.isPresplitCoroutine() || !canBeReachedFromOutside(original)))
    calls.clear();
  return calls;
}

void Program::guardReentry(Function &function, Function &asWritten) {
  SmallVector<CallBase *> calls = callsThatMayReenter(function, function);
  Type *byte = Type::getInt8Ty(function.getContext());
  auto *isInside = new GlobalVariable(catalog.module, byte, false, GlobalValue::InternalLinkage,
                                      Constant::getNullValue(byte), "tessera.inside", nullptr,
                                      GlobalValue::GeneralDynamicTLSModel);
  auto set = [&](BasicBlock::iterator before, bool value) {
    IRBuilder<> builder(before->getParent(), before);
    builder.CreateStore(builder.getInt8(value), builder.CreateThreadLocalAddress(isInside));
  };
  for (CallBase *call : calls) {
    set(call->getIterator(), true);
    if (auto *invoke = dyn_cast<InvokeInst>(call))
      for (BasicBlock *next : successors(invoke))
        set(next->getFirstInsertionPt(), false);
    else
      set(std::next(call->getIterator()), false);
  }
  if (catalog.library.hasExceptions && any_of(calls, [](const CallBase *call) {
        return isa<CallInst>(call) && !call->doesNotThrow();
      })) {
    ensurePersonality(function);
    for (EscapeEnumerator exits(function); IRBuilder<> *builder = exits.Next();)
      set(builder->GetInsertPoint(), false);
  }
  divertAtEntry(function, *isInside, asWritten);
}

} // namespace tessera::annotate
