// Proves facts such as `sorted(v)` from the contracts of the calls that came before.
#pragma once

#include "annotate/Versions.h"

namespace tessera::annotate {

class Facts {
public:
  /// `self` is the op whose body this is, or null.
  Facts(Versions &versions, const Op *self)
      : versions(versions), memory(versions.memory), self(self) {}

  /// What a handle points to must have the property at `user`. Any other operand is a value.
  bool holds(llvm::StringRef property, const Operand &operand, llvm::Instruction &user);

  /// What ended a fact that was asked for, if anything did.
  const llvm::Instruction *ending = nullptr;

private:
  /// An object by its address, or a number. The type is the object's, or else the handle's.
  struct Subject {
    llvm::Value *value;
    const ValueType &type;
    bool isInRegister;
  };

  bool holdsAt(llvm::StringRef property, const Subject &subject, const llvm::Instruction *at);
  bool isGuaranteed(llvm::StringRef property, const Site &site,
                    llvm::function_ref<bool(int)> isSubject);
  bool isNamed(const Subject &subject, const Site &site, int parameter) const;
  bool isSame(const Subject &subject, llvm::Value *value) const;
  bool survives(const Subject &subject, const llvm::Instruction *from, const llvm::Instruction *to);
  bool mayChange(const Subject &subject, const Step &step) const;

  Versions &versions;
  Memory &memory;
  const Op *self;
  unsigned questionsLeft = 256; // premises may branch at every call
};

} // namespace tessera::annotate
