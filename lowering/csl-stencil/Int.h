// Arithmetic on sizes and positions, written with operators. Each operator builds a folded op.
#pragma once

#include "lowering/csl-stencil/CslStencil.h"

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
mlir::Value limitOf(mlir::Value size);
Int param(CodeBuilder &builder, llvm::StringRef name);
Int coordinate(CodeBuilder &builder, unsigned axis);
Int place(CodeBuilder &builder, const llvm::Twine &name, Int value, mlir::Value limit = {});

/// Allocates a buffer that lives from its first use to its last.
mlir::Value allocateScratch(CodeBuilder &builder, Int size, mlir::Type word);
mlir::Value makeWindow(CodeBuilder &builder, mlir::Value buffer, mlir::Value first,
                       mlir::ValueRange counts, mlir::ValueRange pitches);
/// A window of consecutive words.
mlir::Value makeRun(CodeBuilder &builder, mlir::Value buffer, mlir::Value first, mlir::Value count);

} // namespace tessera::csl_stencil
