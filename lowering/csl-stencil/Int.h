// Arithmetic on sizes and positions, written with operators. Each operator builds a folded op.
#pragma once

#include "lowering/csl-stencil/CslStencil.h"

#include "mlir/IR/IRMapping.h"

namespace tessera::csl_stencil {

using CodeBuilder = mlir::ImplicitLocOpBuilder;

/// Gives a value the name that it will have in CSL, unless it has one or is a constant.
mlir::Value nameValue(mlir::Value value, const llvm::Twine &name);

class Int {
public:
  Int(CodeBuilder &builder, mlir::Value value) : builder(&builder), value(value) {}
  static Int constant(CodeBuilder &builder, int64_t value, unsigned bits = 16);
  operator mlir::Value() const { return value; }

  /// The right side of an operator: a value of the left side's type, or a number.
  struct Operand {
    Operand(const Int &other) : value(other.value) {}
    Operand(mlir::Value value) : value(value) {}
    Operand(int64_t number) : number(number) {}
    mlir::Value value;
    int64_t number = 0;
  };

  Int operator+(Operand other) const;
  Int operator-(Operand other) const;
  Int operator*(Operand other) const;
  /// These two need operands that are not negative.
  Int operator/(Operand other) const;
  Int operator%(Operand other) const;
  Int min(Operand other) const;
  Int max(Operand other) const;
  Int clamp(Operand low, Operand high) const { return max(low).min(high); }
  Int lessThan(Operand other) const;
  Int greaterThan(Operand other) const;
  Int equals(Operand other) const;

  /// On `i1`.
  Int operator&(Operand other) const;
  Int operator!() const;
  Int pick(Int ifTrue, Operand ifFalse) const;

  /// The same number in another width, which it must fit.
  Int toBits(unsigned bits) const;
  mlir::Value toIndex() const;
  Int named(const llvm::Twine &name) const { return {*builder, nameValue(value, name)}; }

private:
  Int plus(int64_t number) const;
  mlir::Value materialize(Operand operand) const;
  template <class Op, class... Leading>
  Int apply(Operand other, Leading... leading) const;

  CodeBuilder *builder;
  mlir::Value value;
};

/// The largest value that a size takes on any PE.
Int limitOf(CodeBuilder &builder, mlir::Value size);
Int param(CodeBuilder &builder, llvm::StringRef name);
Int coordinate(CodeBuilder &builder, unsigned axis);
Int place(CodeBuilder &builder, const llvm::Twine &name, Int value, mlir::Value limit = {});

/// Allocates a buffer that lives from its first use to its last.
mlir::Value allocateScratch(CodeBuilder &builder, Int size, mlir::Type word);
mlir::Value makeWindow(CodeBuilder &builder, mlir::Value buffer, mlir::Value first,
                       mlir::ValueRange counts, mlir::ValueRange pitches);
/// The same window with other counts, moved by `shift` cells in each dimension.
mlir::Value moveWindow(CodeBuilder &builder, WindowOp window, llvm::ArrayRef<int64_t> shift,
                       mlir::ValueRange counts);
/// A window of a new buffer of floats, from the word `skew` of 0 to 3. Its pitches are those of
/// `model` modulo 4, so that the two keep their distance in banks on every row. Without a model it
/// has no gaps.
WindowOp makeScratchWindow(CodeBuilder &builder, mlir::ValueRange counts, mlir::Value skew,
                           WindowOp model);
/// A window of consecutive words.
mlir::Value makeRun(CodeBuilder &builder, mlir::Value buffer, mlir::Value first, mlir::Value count);

mlir::Value floatConstant(CodeBuilder &builder, float value);

using Values = llvm::SmallVector<mlir::Value>;
/// Builds an `scf.if`, or just the body if the condition is true.
void buildIf(CodeBuilder &builder, mlir::Value condition, llvm::function_ref<void()> body);
/// Builds an `scf.if` that yields what the two functions return.
Values buildChoice(CodeBuilder &builder, mlir::Value condition, llvm::function_ref<Values()> ifTrue,
                   llvm::function_ref<Values()> ifFalse);
/// Builds an `apply` that is active. The body takes the op, and returns the next carried values.
ApplyOp buildApply(CodeBuilder &builder, mlir::ValueRange counts, mlir::ValueRange inits,
                   llvm::function_ref<Values(ApplyOp)> body);
/// Copies the ops of an `apply` that compute a value, as far back as `copies` has none.
mlir::Value cloneFromBody(CodeBuilder &builder, ApplyOp apply, mlir::Value value,
                          mlir::IRMapping &copies);
void buildSection(CodeBuilder &builder, const llvm::Twine &name, llvm::function_ref<void()> body);
/// Puts an `apply` under an `scf.if` for its being active. Windows are not empty there.
void guardApply(ApplyOp apply);

} // namespace tessera::csl_stencil
