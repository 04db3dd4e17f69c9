// The CSL text of types, constants and scalar operations.
#pragma once

#include "mlir/IR/Operation.h"

#include <optional>
#include <string>

namespace tessera::csl {

struct Expression {
  /// CSL documents no precedence beyond that of products over sums, so all else is parenthesised.
  enum Binding : uint8_t { Atom, Product, Sum, Loose };
  std::string text;
  Binding binding = Atom;
  /// A number takes its type from what it is combined with.
  bool isUntyped = false;

  /// The text as an operand of an operator that needs it to bind at least as tightly as `loosest`.
  std::string within(Binding loosest) const { return binding > loosest ? "(" + text + ")" : text; }
};

/// Empty for a type that CSL infers.
std::string spellType(mlir::Type type);

/// What to call the result of an op that has no name: "sum", "product" and so on.
llvm::StringRef nounFor(mlir::Operation *op);

/// Of an `arith` or `math` op, or nothing if CSL cannot express it.
std::optional<Expression> spellScalarOp(mlir::Operation *op, llvm::ArrayRef<Expression> operands);
/// Whether the op's text has an operand more than once, so that the operand should have a name.
bool repeatsOperands(mlir::Operation *op);

} // namespace tessera::csl
