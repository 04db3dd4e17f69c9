// Integer expressions as polynomials, in which subscripts, strides and trip counts can be read off.
#pragma once

#include "frontend/analysis/Expr.h"

namespace tessera::lift {

/// A sum of products of words, with coefficients modulo 2^64.
class Polynomial {
public:
  using Monomial = llvm::SmallVector<Ex, 2>; // oldest factor first
  /// Higher degrees first.
  struct Order {
    bool operator()(const Monomial &a, const Monomial &b) const;
  };
  using Terms = std::map<Monomial, int64_t, Order>;

  Polynomial(int64_t constant = 0) { addTerm({}, constant); }
  static Polynomial symbol(Ex word);

  const Terms &terms() const { return sum; }
  bool operator==(const Polynomial &) const = default;
  friend Polynomial operator+(Polynomial a, const Polynomial &b);
  friend Polynomial operator*(const Polynomial &a, const Polynomial &b);
  friend Polynomial operator-(const Polynomial &a, const Polynomial &b) { return a + b * -1; }

  std::optional<int64_t> constant() const;
  int64_t constantTerm() const;
  size_t degree() const { return sum.empty() ? 0 : sum.begin()->first.size(); }
  Polynomial symbolicPart() const { return *this - constantTerm(); }
  llvm::SmallVector<Ex> symbols() const;
  /// The terms with at least one factor that passes the test.
  Polynomial termsWith(llvm::function_ref<bool(Ex)> test) const;
  /// The terms with this factor, divided by it once.
  Polynomial coefficientOf(Ex symbol) const;
  Polynomial substitute(llvm::function_ref<Polynomial(Ex)> valueOf) const;
  /// The quotient, such that no term of `*this - quotient * divisor` is a multiple of the divisor's
  /// leading term. A constant is divided by a constant with rounding down.
  Polynomial quotient(const Polynomial &divisor) const;
  std::optional<Polynomial> exactQuotient(const Polynomial &divisor) const;

  Ex toExpr(ExprPool &pool) const;

private:
  void addTerm(const Monomial &factors, int64_t coefficient);
  Terms sum;
};

/// A word that must lie in a closed range, or else a polynomial is not the value it stands for.
struct RangeNeed {
  Polynomial value;
  int64_t lowest, highest;

  /// Far enough from the ends of a word's range that sums and differences do not wrap.
  static RangeNeed moderate(Polynomial value) {
    return {std::move(value), -(INT64_MAX / 4), INT64_MAX / 4};
  }
  Ex violated(ExprPool &pool) const;
};

/// The signed value of an integer expression. Parts that are not arithmetic become symbols.
///
/// Arithmetic narrower than a word may wrap, unless C forbids it. With `needs`, it is expanded all
/// the same, and what would keep it from wrapping is appended; without, it stays a symbol.
Polynomial polynomialOf(ExprPool &pool, Ex expr, std::vector<RangeNeed> *needs = nullptr);

/// An integer comparison as `difference > 0`, `difference == 0` or `difference != 0`.
struct Relation {
  enum Kind : uint8_t { Positive, Zero, NonZero };
  Kind kind;
  Polynomial difference;
};
std::optional<Relation> relationOf(ExprPool &pool, Literal literal,
                                   std::vector<RangeNeed> *needs = nullptr);

} // namespace tessera::lift
