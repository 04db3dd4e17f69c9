// A library bound to one LLVM module: answers what a called function is, and what it may do.
#pragma once

#include "annotate/Library.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace tessera::annotate {

/// What a call may do, as far as the callee's body shows.
struct Behaviour {
  bool writesAnything = false;
  bool isObservable = false; // it prints, say, without writing the program's own memory
  bool mayThrow = false;
  bool readsThroughPointers = false;
  llvm::SmallSetVector<llvm::GlobalVariable *, 2> writtenGlobals;
  llvm::SmallSetVector<unsigned, 2> writtenArguments; // the objects that these point into
};

class Catalog {
public:
  struct Member {
    SpecialMember::Role role;
    const ValueType *type;
  };

  Catalog(llvm::Module &module, const Library &library);

  /// Fails if the library refers to something that it lacks, or disagrees with the module.
  static llvm::Error validate(const llvm::Module &module, const Library &library);

  const Op *opFor(const llvm::Function *function) const { return ops.lookup(function); }
  /// Null also if the arguments may not be what the op's markers say.
  const Op *opCalledBy(const llvm::Instruction &instruction) const;
  /// A parameter that is marked as one number, where the call may pass an array.
  const Parameter *doubtfulParameter(const llvm::CallBase &call) const;
  const Member *memberCalledBy(const llvm::Instruction &instruction) const;
  bool isMember(const llvm::Function *function) const { return members.contains(function); }
  unsigned indexOf(const Op &op) const { return &op - library.ops.data(); }
  const ValueType &type(int index) const { return library.types[index]; }
  llvm::Function *function(llvm::StringRef symbol) const {
    return symbol.empty() ? nullptr : module.getFunction(symbol);
  }

  /// The functions that the front end made from rules.
  const llvm::SetVector<llvm::Function *> &generated() const { return generatedFunctions; }

  /// The furthest reach among the values that a call of the op reads.
  Reach reachOfInputs(const Op &op) const;

  /// Whether the op's value may point into its inputs.
  bool makesView(const Op &op) const;

  /// Whether it may throw for another reason than a lack of memory.
  bool mayRaise(const llvm::CallBase &call);
  bool mayRaise(const llvm::Function &function);
  /// Whether it may run code of the program that this module does not show.
  bool mayLeaveModule(const llvm::Function &function);

  Behaviour behaviourOf(const llvm::CallBase &call, unsigned depth = 0);
  Behaviour behaviourOf(const llvm::Function &function, unsigned depth = 0);

  /// Whether the right side can lead, through calls and rules, to `user`, which calls the
  /// left side's outermost op. Firing there would make `user` call itself.
  bool leadsBackTo(const Instance &instance, const llvm::Function &user);

  /// Whether the module uses the global for anything but loads and stores.
  bool isAddressTaken(const llvm::GlobalVariable &global);

  llvm::Module &module;
  const Library &library;

private:
  void findCycles();
  bool isForeign(const llvm::Function &function) const;

  llvm::TargetLibraryInfoImpl libraryFunctions;
  llvm::DenseMap<const llvm::Function *, const Op *> ops;
  llvm::DenseMap<const llvm::Function *, Member> members;
  llvm::SetVector<llvm::Function *> generatedFunctions;
  llvm::DenseMap<const llvm::Function *, Behaviour> behaviours;
  llvm::DenseMap<const llvm::Function *, unsigned> cycles;
  llvm::DenseMap<const llvm::Function *, bool> raises, leavesModule;
  llvm::DenseMap<const llvm::GlobalVariable *, bool> addressTaken;
};

} // namespace tessera::annotate
