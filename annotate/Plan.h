// Decides whether a rule may fire at a call, and what exactly would change. Changes nothing.
#pragma once

#include "annotate/Program.h"

#include <variant>

namespace tessera::annotate {

/// The calls and operands that a left side stands for.
struct Match {
  struct Use {
    const Site *site;
    const Operand *operand;
  };
  llvm::SmallVector<const Site *> calls;                  // in the order of the instance's nodes
  llvm::SmallVector<Use> edges;                           // operands that are inner calls
  llvm::SmallVector<llvm::SmallVector<Use, 1>> variables; // where each occurs

  const Site &root() const { return *calls.back(); }
  llvm::ArrayRef<const Site *> inner() const { return llvm::ArrayRef(calls).drop_back(); }
};

/// Where the right side finds a variable.
struct Binding {
  enum Kind : std::uint8_t {
    InPlace,  // at `pointer`
    Spill,    // in a new slot, filled from the registers that `use` passes
    Snapshot, // in a new slot, copied from `pointer` just before `use`
  };

  Kind kind;
  Match::Use use;
  llvm::Value *pointer = nullptr;
  bool mayBeOutput = false; // to be tested at run time
};

/// What disappears when the values of some calls are no longer needed.
struct Removal {
  llvm::SetVector<llvm::Instruction *> instructions;
  llvm::MapVector<llvm::CallBase *, llvm::Function *> blanks;

  void add(llvm::Instruction *maker, const Flow &flow);
};

struct Plan {
  InstanceId id;
  Match match;
  llvm::SmallVector<Binding> bindings;
  Removal removal;
  bool testsCondition = false;
  /// The call whose exceptional edge the right side inherits. If it is null, the left side
  /// can't throw, so no edge exists.
  llvm::CallBase *unwindsLike = nullptr;
  bool mayThrow = false;
  Firing firing;

  bool isGuarded() const {
    return testsCondition || any_of(bindings, [](const Binding &b) { return b.mayBeOutput; });
  }
};

struct Refusal {
  std::string reason; // empty if it was not even close
  const llvm::Instruction *culprit = nullptr;
  std::vector<unsigned> cycle; // the rules that would go on for ever
};

/// With `explains`, it also looks for calls that would match if nothing had come between them.
std::variant<Plan, Refusal> planRewrite(Program &program, Body &body, InstanceId id,
                                        const Site &root, bool explains = false);

/// The literal of a left side that matches the constant.
std::optional<Node> literalOf(const llvm::Constant &constant, const ValueType &type);

/// Adds the copies that were made only to pass the call's operands by value.
void removeArgumentCopies(Versions &versions, const Site &site, llvm::ArrayRef<Binding> needed,
                          Removal &removal);

/// The value of a rule's condition, if the variables that are constants (the rest are null)
/// settle it.
std::optional<bool> settleCondition(llvm::Function &condition,
                                    llvm::ArrayRef<llvm::Constant *> arguments);

/// Carries out plans that share no call, and removes pure calls that nothing uses.
void rewrite(Program &program, Body &body, llvm::ArrayRef<Plan> plans,
             llvm::ArrayRef<const Site *> unused);

/// Gives a body to the function that compares the two sides of a rule under `verify`.
void defineComparison(llvm::Function &comparison, const ValueType &element);

} // namespace tessera::annotate
