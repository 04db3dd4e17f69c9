#include "frontend/analysis/Polynomial.h"

using namespace llvm;

namespace tessera::lift {

bool Polynomial::Order::operator()(const Monomial &a, const Monomial &b) const {
  if (a.size() != b.size())
    return a.size() > b.size();
  return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end(), OlderFirst());
}

void Polynomial::addTerm(const Monomial &factors, int64_t coefficient) {
  int64_t &total = sum[factors];
  total = int64_t(uint64_t(total) + uint64_t(coefficient));
  if (total == 0)
    sum.erase(factors);
}

Polynomial Polynomial::symbol(Ex word) {
  if (std::optional<int64_t> value = word->constant())
    return *value;
  Polynomial result;
  result.addTerm({word}, 1);
  return result;
}

Polynomial operator+(Polynomial a, const Polynomial &b) {
  for (const auto &[factors, coefficient] : b.sum)
    a.addTerm(factors, coefficient);
  return a;
}

Polynomial operator*(const Polynomial &a, const Polynomial &b) {
  Polynomial product;
  for (const auto &[left, x] : a.sum)
    for (const auto &[right, y] : b.sum) {
      Polynomial::Monomial factors;
      std::merge(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(factors),
                 OlderFirst());
      product.addTerm(factors, int64_t(uint64_t(x) * uint64_t(y)));
    }
  return product;
}

int64_t Polynomial::constantTerm() const {
  auto found = sum.find({});
  return found == sum.end() ? 0 : found->second;
}

std::optional<int64_t> Polynomial::constant() const {
  if (!sum.empty() && !sum.begin()->first.empty())
    return std::nullopt;
  return constantTerm();
}

SmallVector<Ex> Polynomial::symbols() const {
  SmallSetVector<Ex, 8> found;
  for (const auto &term : sum)
    found.insert_range(term.first);
  return {found.begin(), found.end()};
}

Polynomial Polynomial::termsWith(function_ref<bool(Ex)> test) const {
  Polynomial result;
  for (const auto &[factors, coefficient] : sum)
    if (any_of(factors, test))
      result.addTerm(factors, coefficient);
  return result;
}

Polynomial Polynomial::coefficientOf(Ex symbol) const {
  Polynomial result;
  for (const auto &term : sum) {
    Monomial factors = term.first;
    if (auto *found = find(factors, symbol); found != factors.end()) {
      factors.erase(found);
      result.addTerm(factors, term.second);
    }
  }
  return result;
}

Polynomial Polynomial::substitute(function_ref<Polynomial(Ex)> valueOf) const {
  Polynomial result;
  for (const auto &[factors, coefficient] : sum) {
    Polynomial term = coefficient;
    for (Ex factor : factors)
      term = term * valueOf(factor);
    result = result + term;
  }
  return result;
}

Polynomial Polynomial::quotient(const Polynomial &divisor) const {
  Polynomial result, rest = *this;
  if (divisor.sum.empty())
    return result;
  const auto &[lead, leadCoefficient] = *divisor.sum.begin();
  while (!rest.sum.empty()) {
    auto [factors, coefficient] = *rest.sum.begin();
    bool divides =
        std::includes(factors.begin(), factors.end(), lead.begin(), lead.end(), OlderFirst()) &&
        coefficient != INT64_MIN;
    if (divides && (factors.empty() || coefficient % leadCoefficient == 0)) {
      Monomial others;
      std::set_difference(factors.begin(), factors.end(), lead.begin(), lead.end(),
                          std::back_inserter(others), OlderFirst());
      Polynomial part;
      part.addTerm(others, divideFloorSigned(coefficient, leadCoefficient));
      result = result + part;
      rest = rest - part * divisor;
    }
    rest.sum.erase(factors);
  }
  return result;
}

std::optional<Polynomial> Polynomial::exactQuotient(const Polynomial &divisor) const {
  Polynomial result = quotient(divisor);
  if (divisor == 0 || result * divisor != *this)
    return std::nullopt;
  return result;
}

Ex Polynomial::toExpr(ExprPool &pool) const {
  Ex total = pool.integer(0);
  for (const auto &[factors, coefficient] : sum) {
    Ex term = pool.integer(1);
    for (Ex factor : factors)
      term = pool.multiply(term, factor);
    total = pool.add(total, pool.multiply(term, pool.integer(coefficient)));
  }
  return total;
}

Ex RangeNeed::violated(ExprPool &pool) const {
  Ex word = value.toExpr(pool);
  Ex below = pool.less(word, pool.integer(lowest));
  return highest == INT64_MAX ? below : pool.either(below, pool.less(pool.integer(highest), word));
}

namespace {

class Expander {
public:
  Expander(ExprPool &pool, std::vector<RangeNeed> *needs) : pool(pool), needs(needs) {}

  Polynomial signedValue(Ex expr) {
    Expansion found = expand(expr);
    if (found.exact)
      return found.value;
    if (!needs)
      return Polynomial::symbol(pool.widen(expr));
    unsigned bits = expr->type->getIntegerBitWidth();
    needs->push_back({found.value, minIntN(bits), maxIntN(bits)});
    return found.value;
  }

  std::optional<Polynomial> unsignedValue(Ex expr) {
    unsigned bits = expr->type->getIntegerBitWidth();
    if (auto *number = dyn_cast_or_null<ConstantInt>(expr->value); number && bits < 64)
      return int64_t(number->getZExtValue());
    // Small unsigned types use their top bit all the time.
    if (!needs || bits < 32)
      return std::nullopt;
    Polynomial value = expand(expr).value;
    needs->push_back({value, 0, bits < 64 ? int64_t(maxUIntN(bits)) : INT64_MAX});
    return value;
  }

private:
  /// `value` has the expression's bits at its own width. If `exact`, it is its signed value.
  struct Expansion {
    Polynomial value;
    bool exact;
  };

  /// Keeps products of sums, as in a hash function, from growing without limit.
  static constexpr size_t mostTerms = 256;

  Expansion expand(Ex expr) {
    if (auto found = done.find(expr); found != done.end())
      return found->second;
    std::optional<Expansion> result = expandArithmetic(expr);
    if (!result || result->value.terms().size() > mostTerms)
      result = {Polynomial::symbol(pool.widen(expr)), true};
    result->exact |= expr->type == pool.word;
    return done[expr] = *result;
  }

  std::optional<Expansion> expandArithmetic(Ex expr) {
    if (expr->kind != Expr::Op && expr->kind != Expr::Offset)
      return std::nullopt;
    Ex a = (*expr)[0];
    unsigned code = expr->kind == Expr::Offset ? Instruction::Add : expr->code;
    switch (code) {
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Mul: {
      Expansion x = expand(a), y = expand((*expr)[1]);
      Polynomial value = code == Instruction::Mul   ? x.value * y.value
                         : code == Instruction::Add ? x.value + y.value
                                                    : x.value - y.value;
      return Expansion{value, x.exact && y.exact && expr->noSignedWrap};
    }
    case Instruction::Shl: {
      std::optional<int64_t> by = (*expr)[1]->constant();
      if (!by || *by < 0 || *by > 30)
        return std::nullopt;
      Expansion x = expand(a);
      return Expansion{x.value * (int64_t(1) << *by), x.exact && expr->noSignedWrap};
    }
    case Instruction::SExt:
      return Expansion{signedValue(a), true};
    case Instruction::ZExt:
      if (std::optional<Polynomial> value = unsignedValue(a))
        return Expansion{*value, true};
      return std::nullopt;
    case Instruction::Trunc: {
      // Without a counter in it, this is more likely one half of a pair of ints than a subscript.
      bool counts = any_of(a->variables, [](Ex part) { return part->kind == Expr::Counter; });
      if (!counts && !expr->noSignedWrap)
        return std::nullopt;
      Expansion x = expand(a);
      return Expansion{x.value, x.exact && expr->noSignedWrap};
    }
    default:
      return std::nullopt;
    }
  }

  ExprPool &pool;
  std::vector<RangeNeed> *needs;
  DenseMap<Ex, Expansion> done;
};

} // namespace

Polynomial polynomialOf(ExprPool &pool, Ex expr, std::vector<RangeNeed> *needs) {
  return Expander(pool, needs).signedValue(expr);
}

std::optional<Relation> relationOf(ExprPool &pool, Literal literal, std::vector<RangeNeed> *needs) {
  const Expr &atom = *literal.atom;
  if (!atom.is(Instruction::ICmp))
    return std::nullopt;
  Expander expander(pool, needs);
  auto valueOf = [&](Ex side) {
    return atom.predicate == CmpInst::ICMP_ULT ? expander.unsignedValue(side)
                                               : expander.signedValue(side);
  };
  std::optional<Polynomial> a = valueOf(atom[0]), b = valueOf(atom[1]);
  if (!a || !b)
    return std::nullopt;
  if (atom.predicate == CmpInst::ICMP_EQ)
    return Relation{literal.holds ? Relation::Zero : Relation::NonZero, *b - *a};
  return Relation{Relation::Positive, literal.holds ? *b - *a : *a - *b + 1};
}

} // namespace tessera::lift
