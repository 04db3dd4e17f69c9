// A module while its rules are applied. All work is on private copies of functions; a copy
// replaces its original only if a rule fired in it.
#pragma once

#include "annotate/Annotate.h"
#include "annotate/History.h"
#include "annotate/Versions.h"

#include "llvm/ADT/MapVector.h"

#include <memory>
#include <set>

namespace tessera::annotate {

/// A rule's instance, by position in the library.
struct InstanceId {
  unsigned rule, instance;
};

struct Body {
  llvm::Function *original;
  llvm::Function *copy;               // with its wrappers inlined, and its scalars in SSA form
  std::unique_ptr<Versions> versions; // null if it calls no op
  int64_t firingsLeft = 0;
  bool hasChanged = false;
  bool hasMetCycle = false;
  bool isSettled = false; // the last round changed nothing
};

class Program {
public:
  Program(llvm::Module &module, const Library &library, const Settings &settings);

  /// The functions that call ops, directly or through wrappers. A wrapper is in an earlier
  /// group than its callers, so that it is rewritten once, before they inline it.
  std::vector<std::vector<llvm::Function *>> groups();
  void open(llvm::ArrayRef<llvm::Function *> functions);
  /// Must follow each change to a body.
  void analyse(Body &body);
  /// Explains what did not fire, and puts each changed copy in its original's place.
  void close();
  /// Must follow the last `close`.
  void finish();
  /// Removes the functions that were made from rules, and those that only they needed.
  void removeGenerated();

  const Instance &operator[](InstanceId id) const {
    return catalog.library.rules[id.rule].instances[id.instance];
  }
  /// Those whose outermost call is the op, in the order of their rules.
  llvm::ArrayRef<InstanceId> instancesAt(const Op &op) const {
    return instancesByRoot[catalog.indexOf(op)];
  }
  /// Says each thing once, though inlining repeats its cause.
  void reportOnce(const Report &report);

  Catalog catalog;
  const Settings &settings;
  History history;
  /// By the original's name.
  llvm::MapVector<llvm::StringRef, Body> bodies;

private:
  void explain(Body &body);
  void explainDoubtfulCalls(const Body &body);
  void findExemptions();
  void inlineWrappers(Body &body);
  /// Inlines the getters and small constructors that would hide what happens to a local object.
  bool inlineAccessors(Body &body);
  std::optional<unsigned> accessorSize(llvm::Function &function, unsigned depth);
  bool canInline(const llvm::CallBase &call, const llvm::Function &caller) const;
  bool mayDissolve(llvm::Function &function) const;
  llvm::SmallVector<llvm::CallBase *> callsThatMayReenter(llvm::Function &body,
                                                          const llvm::Function &original);
  void guardReentry(llvm::Function &function, llvm::Function &asWritten);
  /// The size of the function with its wrappers inlined, if it is a wrapper itself.
  std::optional<unsigned> wrapperSize(llvm::Function &function);
  bool isWrapperCall(const llvm::Instruction &instruction, const llvm::Function &caller) const;

  struct Wrapper {
    unsigned size;
    unsigned group;
  };
  llvm::DenseMap<const llvm::Function *, Wrapper> wrappers;
  std::vector<std::vector<InstanceId>> instancesByRoot;
  llvm::DenseMap<const llvm::Function *, std::optional<unsigned>> accessors;
  llvm::DenseSet<const llvm::Function *> exempt;
  /// Each with a copy of its old body, if a right side might call it again.
  std::vector<std::pair<llvm::Function *, llvm::Function *>> changed;
  std::set<std::tuple<const void *, unsigned, unsigned, std::string>> reported;
};

/// A copy in the same module that shares the original's metadata, with scalars in SSA form.
llvm::Function *makeWorkingCopy(llvm::Function &original);
void promoteScalars(llvm::Function &function);
void ensurePersonality(llvm::Function &function);

/// Leaves the body's versions out of date.
void reusePureCalls(Program &program, Body &body);

/// Warns where the visible body of an op breaks the promise of one of its markers.
void checkMarkers(Program &program);

} // namespace tessera::annotate
