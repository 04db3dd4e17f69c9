// A sum in the body of a `csl_stencil.apply`, as values times coefficients that no point changes.
#pragma once

#include "lowering/csl-stencil/Int.h"

namespace tessera::csl_stencil {

struct Term {
  mlir::Value value;
  /// Null for 1. A constant one is never negative.
  mlir::Value coefficient;
  bool negative = false;
};

class FormReader {
public:
  /// The builder must be outside the `apply`, as it builds the coefficients.
  FormReader(CodeBuilder &builder, ApplyOp apply) : builder(builder), apply(apply) {}

  /// The terms of a value, each value once. A value that is used elsewhere stays whole, and so does
  /// a sum with a coefficient, unless `distribute` asks for its terms.
  llvm::SmallVector<Term> read(mlir::Value root,
                               llvm::function_ref<bool(mlir::Value)> distribute = nullptr);
  /// The coefficient with its sign, as a value.
  mlir::Value factorOf(const Term &term);

private:
  /// What a term was found as an operand of.
  enum Within : uint8_t { Nothing, Sum, Product };
  void expand(Term term, Within within, llvm::function_ref<bool(mlir::Value)> distribute,
              llvm::SmallVector<Term> &terms);
  Term scaled(Term term, mlir::Value factor);

  CodeBuilder &builder;
  ApplyOp apply;
  /// These make equal coefficients the same value.
  llvm::DenseMap<mlir::Attribute, mlir::Value> constants;
  llvm::DenseMap<std::pair<mlir::Value, mlir::Value>, mlir::Value> products;
};

} // namespace tessera::csl_stencil
