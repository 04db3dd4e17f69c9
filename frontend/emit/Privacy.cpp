#include "frontend/emit/Privacy.h"

#include "frontend/prepare/Region.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"

using namespace llvm;

namespace tessera::lift {

void keepLocalArraysApart(const Plan &plan) {
  SmallSetVector<AllocaInst *, 4> arrays;
  for (const Field &field : plan.fields)
    for (Ex origin : field.origins)
      if (auto *array = dyn_cast_if_present<AllocaInst>(origin ? baseOf(origin)->value : nullptr))
        arrays.insert(array);
  for (AllocaInst *array : arrays) {
    if (escapes(*array))
      continue;
    MDBuilder metadata(array->getContext());
    MDNode *scope =
        MDNode::get(array->getContext(),
                    metadata.createAnonymousAliasScope(metadata.createAnonymousAliasScopeDomain()));
    for (Instruction &access : instructions(*array->getFunction()))
      if (Value *pointer = getLoadStorePointerOperand(&access)) {
        unsigned kind = getUnderlyingObject(pointer, /*MaxLookup=*/0) == array
                            ? LLVMContext::MD_alias_scope
                            : LLVMContext::MD_noalias;
        access.setMetadata(kind, MDNode::concatenate(access.getMetadata(kind), scope));
      }
  }
}

} // namespace tessera::lift
