// A region may reach one array both through a pointer and through a view that was made from it.
// Read as two arrays, they would fail the check for overlap on every call.
#include "frontend/prepare/Arrays.h"
#include "frontend/prepare/PrivateCopy.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace tessera::lift {

/// Whether a call takes one pointer besides its object and stays in this file, as a view's
/// constructor does. That of a container would allocate, and copy the cells.
static bool onlyKeepsPointers(const CallBase &call) {
  SmallSetVector<const Function *, 8> reached;
  reached.insert(call.getCalledFunction());
  for (unsigned i = 0; i < reached.size(); ++i) {
    if (!reached[i] ||
        (reached[i]->isDeclaration() && !reached[i]->isIntrinsic() && !reached[i]->doesNotReturn()))
      return false;
    for (const Instruction &instruction : instructions(reached[i]))
      if (const auto *inner = dyn_cast<CallBase>(&instruction); inner && !inner->doesNotReturn())
        reached.insert(inner->getCalledFunction());
  }
  return count_if(call.args(), [](const Use &use) { return use->getType()->isPointerTy(); }) == 2;
}

/// A null, as before the allocation or after the end, is no second array.
static bool isSetOnce(AllocaInst &variable) {
  return !escapes(variable) && count_if(variable.users(), [](const User *user) {
                                 return isa<StoreInst>(user) &&
                                        !isa<ConstantPointerNull>(user->getOperand(0));
                               }) == 1;
}

/// The variables that are given the value of a pointer variable, which itself never changes.
static SmallVector<Value *> viewsOf(AllocaInst &pointer) {
  SmallVector<Value *> views;
  if (!pointer.getAllocatedType()->isPointerTy() || !isSetOnce(pointer))
    return views;
  for (User *load : pointer.users())
    for (User *user : load->users()) {
      auto *call = dyn_cast<CallBase>(user);
      Value *place = isa<StoreInst>(user) ? user->getOperand(1)
                     : call && call->getType()->isVoidTy() && onlyKeepsPointers(*call)
                         ? call->getArgOperand(0)
                         : nullptr;
      auto *view = place ? dyn_cast<AllocaInst>(getUnderlyingObject(place)) : nullptr;
      if (view && (view->getAllocatedType()->isStructTy() || isSetOnce(*view)))
        views.push_back(view);
    }
  return views;
}

bool joinViews(PrivateCopy &copy) {
  // For each variable of the user's function, the arrays that the region finds in it on entry.
  MapVector<Value *, SmallVector<LoadInst *, 1>> arraysIn;
  Arrays arrays(*copy.function);
  for (Instruction &instruction : instructions(copy.function))
    if (instruction.hasMetadata(marker::initial) && instruction.getType()->isPointerTy() &&
        arrays.isCell(&instruction))
      if (auto *argument = dyn_cast<Argument>(getUnderlyingObject(instruction.getOperand(0))))
        arraysIn[copy.inputs[argument->getArgNo()]].push_back(cast<LoadInst>(&instruction));

  // A grid that swaps with another has not kept the pointer that it was made from.
  auto swaps = [](LoadInst *array) { return any_of(array->users(), IsaPred<PHINode>); };
  for (auto &[variable, own] : arraysIn)
    for (Value *view : isa<AllocaInst>(variable) ? viewsOf(*cast<AllocaInst>(variable))
                                                 : SmallVector<Value *>()) {
      SmallVector<LoadInst *, 1> viewed = arraysIn.lookup(view);
      if (viewed.size() != 1 || view == variable || swaps(viewed[0]) ||
          !(arrays.isWritten(own[0]) || arrays.isWritten(viewed[0])))
        continue;
      LoadInst *first = own[0], *second = viewed[0];
      DominatorTree dominators(*copy.function);
      if (!dominators.dominates(first, second))
        std::swap(first, second);
      if (!dominators.dominates(first, second))
        continue;
      second->replaceAllUsesWith(first);
      IRBuilder<> builder(second->getNextNode());
      copy.expectNot(builder.CreateICmpNE(first, second), &*builder.GetInsertPoint(),
                     "a view no longer shows the array that it was made from");
      return true;
    }
  return false;
}

} // namespace tessera::lift
