// Clang multiplies complex numbers inline, and calls the C library only if both parts come out as
// NaN, which infinite factors may cause. A kernel makes the same call for the same cells.
#include "frontend/prepare/PrivateCopy.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace tessera::lift {

/// A function that returns one part of what `multiply` does. A kernel's calls have one result.
static Function *partOf(Function &multiply, unsigned part) {
  Module &module = *multiply.getParent();
  std::string name =
      (complexPartPrefix + multiply.getName().ltrim('_') + (part ? "_imag" : "_real")).str();
  if (Function *known = module.getFunction(name))
    return known;
  ArrayRef<Type *> factors = multiply.getFunctionType()->params();
  Function *function = Function::Create(FunctionType::get(factors[0], factors, false),
                                        GlobalValue::LinkOnceODRLinkage, name, module);
  function->setVisibility(GlobalValue::HiddenVisibility);
  function->addFnAttr(Attribute::NoInline);
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", function));
  Value *both =
      builder.CreateCall(&multiply, to_vector_of<Value *>(make_pointer_range(function->args())));
  builder.CreateRet(both->getType()->isVectorTy() ? builder.CreateExtractElement(both, part)
                                                  : builder.CreateExtractValue(both, part));
  return function;
}

bool splitComplexProducts(PrivateCopy &copy) {
  bool changed = false;
  for (Instruction &instruction : make_early_inc_range(instructions(copy.function))) {
    auto *call = dyn_cast<CallInst>(&instruction);
    Function *callee = call ? call->getCalledFunction() : nullptr;
    if (!callee || !is_contained({"__muldc3", "__mulsc3"}, callee->getName()) ||
        call->arg_size() != 4 || !isa<StructType, VectorType>(call->getType()))
      continue;
    IRBuilder<> builder(call);
    Value *both = PoisonValue::get(call->getType());
    for (unsigned part : {0, 1}) {
      Value *value = builder.CreateCall(partOf(*callee, part), to_vector_of<Value *>(call->args()));
      both = both->getType()->isVectorTy() ? builder.CreateInsertElement(both, value, part)
                                           : builder.CreateInsertValue(both, value, part);
    }
    call->replaceAllUsesWith(both);
    call->eraseFromParent();
    changed = true;
  }
  return changed;
}

} // namespace tessera::lift
