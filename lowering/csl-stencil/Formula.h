// Integer formulas that the launcher evaluates. docs/wafer.md gives their grammar.
#pragma once

#include "mlir/IR/Value.h"

#include <optional>
#include <string>

namespace tessera::csl_stencil {

class Formula {
public:
  Formula(int64_t constant = 0);
  /// A variable, or the text of another formula.
  static Formula parse(llvm::StringRef text);
  static Formula call(llvm::StringRef function, llvm::ArrayRef<Formula> arguments);
  /// Gives the formulas of further values.
  using Extension = llvm::function_ref<std::optional<Formula>(mlir::Value)>;
  /// The formula of a value that depends only on a kernel's integer arguments or on parameters. A
  /// constant of one PE counts as its limit.
  static std::optional<Formula> of(mlir::Value value, Extension extension = nullptr);

  const std::string &str() const { return text; }
  bool operator==(const Formula &) const = default;

  friend Formula operator+(const Formula &left, const Formula &right);
  friend Formula operator-(const Formula &left, const Formula &right);
  friend Formula operator*(const Formula &left, const Formula &right);
  friend Formula min(const Formula &left, const Formula &right);
  friend Formula max(const Formula &left, const Formula &right);

private:
  std::string grouped() const { return isSum ? "(" + text + ")" : text; }

  std::string text;
  std::optional<int64_t> constant;
  bool isSum = false;
};

/// The number of a kernel's argument among its fields, or among its scalars.
unsigned numberAmongItsKind(mlir::Value argument);

} // namespace tessera::csl_stencil
