// Emits LLVM IR that works out a plan's values in the user's function, before and after the kernel.
#pragma once

#include "frontend/analysis/Plan.h"

#include "llvm/IR/IRBuilder.h"

namespace tessera::lift {

/// Whether a value is known before the kernel runs, given the counters.
bool isKnownAhead(Ex expr);

class Evaluator {
public:
  Evaluator(Plan &plan, llvm::IRBuilder<> &builder)
      : plan(plan), pool(plan.pool), builder(builder) {}

  Plan &plan;
  ExprPool &pool;
  llvm::IRBuilder<> &builder;

  /// Never traps, and reads no memory that the source does not, unless in a way that cannot fault.
  llvm::Value *operator()(Ex expr);
  llvm::Value *operator()(const Polynomial &value) { return (*this)(value.toExpr(pool)); }
  llvm::Value *pointerTo(Ex address);
  /// Until the end of the innermost `when` or `loop`.
  void bind(Ex expr, llvm::Value *value) { scopes.back()[expr] = value; }
  /// Runs `body` in a scope of its own, without any branch.
  void scoped(llvm::function_ref<void()> body);

  void when(llvm::Value *condition, llvm::function_ref<void()> body);
  /// Runs `body` for as long as it returns true.
  void loop(llvm::function_ref<llvm::Value *()> body);
  void forEach(llvm::Value *count, llvm::function_ref<void(llvm::Value *)> body);
  /// A variable on the stack, which is set to `init` here.
  llvm::AllocaInst *variable(llvm::Value *init);
  llvm::AllocaInst *allocate(llvm::Type *type);
  /// An array of words on the stack.
  llvm::Value *pack(llvm::ArrayRef<llvm::Value *> values);
  llvm::Value *load(llvm::AllocaInst *variable) {
    return builder.CreateLoad(variable->getAllocatedType(), variable);
  }
  void accumulate(llvm::AllocaInst *variable, llvm::Intrinsic::ID combine, llvm::Value *value);
  llvm::Value *call(llvm::StringRef function, llvm::Type *result,
                    llvm::ArrayRef<llvm::Value *> arguments);

  llvm::Value *stepCount = nullptr;
  /// Whether the code so far takes time for each step that might run.
  bool visitsEveryStep = false;
  /// The start of each of the plan's series.
  llvm::SmallVector<llvm::Value *> seriesTables;

  /// The lowest and highest address at which a `Read` has been evaluated.
  struct Footprint {
    Ex read;
    llvm::AllocaInst *lowest, *highest;
  };
  std::vector<Footprint> footprints;
  /// Where the footprints are set to empty.
  llvm::BasicBlock *start = nullptr;

private:
  llvm::Value *compute(Ex expr);
  llvm::Value *computeLoad(Ex expr);
  llvm::Value *computeRead(Ex expr);
  llvm::Value *computeGuardedCall(Ex expr);
  llvm::Value *computeOp(Ex expr);
  llvm::Value *read(llvm::Type *type, llvm::Value *pointer, bool isVolatile = false);
  llvm::Value *peek(llvm::Type *type, llvm::Value *pointer, llvm::Value *knownPage = nullptr);

  std::vector<llvm::DenseMap<Ex, llvm::Value *>> scopes{1};
  llvm::DenseSet<Ex> loading;
};

/// Calls `use` with bounds on the values that a polynomial takes where the guard holds. The code
/// that `use` emits runs any number of times, and not at all if the guard surely never holds.
void forRange(Evaluator &evaluate, const Polynomial &value, Ex guard, const Counters &counters,
              llvm::function_ref<void(llvm::Value *lowest, llvm::Value *highest)> use);

/// False only if the condition holds for no value of the counters.
llvm::Value *mayHold(Evaluator &evaluate, Ex condition, const Counters &counters);

/// An address as a base and a constant number of bytes.
std::pair<Ex, int64_t> splitAddress(Ex address);
/// An address as a value of the user's function plus a constant; or null.
std::pair<llvm::Value *, int64_t> fixedPlaceOf(Ex address);

} // namespace tessera::lift
