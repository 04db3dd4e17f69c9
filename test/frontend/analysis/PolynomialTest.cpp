#include "frontend/analysis/Polynomial.h"

#include <gtest/gtest.h>

using namespace tessera::lift;

namespace {

struct Polynomials : testing::Test {
  Ex word() { return pool.fresh(Expr::Counter, pool.word); }
  Ex narrowSum(Ex a, int64_t b, bool noSignedWrap) {
    return pool.remake({.kind = Expr::Op,
                        .type = a->type,
                        .code = llvm::Instruction::Add,
                        .noSignedWrap = noSignedWrap},
                       {a, pool.integer(b, a->type)});
  }

  llvm::LLVMContext context;
  ExprPool pool{context};
  Ex row = word(), narrow = pool.fresh(Expr::Counter, llvm::Type::getInt32Ty(context));
  Polynomial i = Polynomial::symbol(row), j = Polynomial::symbol(word()),
             n = Polynomial::symbol(word());
};

TEST_F(Polynomials, ProductsExpandAndCancel) {
  EXPECT_EQ((i + 1) * (n - 2), i * n + n - i * 2 - 2);
  EXPECT_EQ(((i + j) * (i - j) + j * j - i * i + 7).constant(), 7);
  EXPECT_EQ((i + 7).constant(), std::nullopt);
}

TEST_F(Polynomials, CoefficientsWrapAsWordsDo) {
  EXPECT_EQ((Polynomial(INT64_MAX) + 1).constant(), INT64_MIN);
  EXPECT_EQ(i * INT64_MIN * 2, 0);
}

TEST_F(Polynomials, AStrideIsTheCoefficientOfItsCounter) {
  EXPECT_EQ((((i - 1) * (n + 2) + j) * 8).coefficientOf(row), n * 8 + 16);
}

TEST_F(Polynomials, DivisionRecoversTheRow) {
  EXPECT_EQ(((i - 1) * (n + 2) + j + 1).quotient(n + 2), i - 1);
  EXPECT_EQ((n * n * 3 - 3).exactQuotient(n + 1), n * 3 - 3);
  EXPECT_EQ((n * n + 1).exactQuotient(n + 1), std::nullopt);
  EXPECT_EQ(n.exactQuotient(0), std::nullopt);
}

TEST_F(Polynomials, ConstantsAreDividedWithRoundingDown) {
  EXPECT_EQ((i * 8 - 1).quotient(8), i - 1);
}

TEST_F(Polynomials, AnExpressionComesBackAsItWas) {
  Polynomial address = (i * n + j - 3) * 4;
  EXPECT_EQ(polynomialOf(pool, address.toExpr(pool)), address);
}

TEST_F(Polynomials, NarrowArithmeticThatCannotWrapIsExpanded) {
  EXPECT_EQ(polynomialOf(pool, narrowSum(narrow, 5, true)), polynomialOf(pool, narrow) + 5);
}

TEST_F(Polynomials, NarrowArithmeticThatMayWrapNeedsACheck) {
  Ex sum = narrowSum(narrow, 5, false);
  EXPECT_EQ(polynomialOf(pool, sum), Polynomial::symbol(pool.widen(sum)));
  std::vector<RangeNeed> needs;
  EXPECT_EQ(polynomialOf(pool, sum, &needs), polynomialOf(pool, narrow) + 5);
  ASSERT_EQ(needs.size(), 1U);
  auto isViolatedAt = [&](int64_t value) {
    return Rewriter(pool).replace(narrow,
                                  pool.integer(value, narrow->type))(needs[0].violated(pool));
  };
  EXPECT_EQ(isViolatedAt(INT32_MAX - 5), pool.truth(false));
  EXPECT_EQ(isViolatedAt(INT32_MAX - 4), pool.truth(true));
}

TEST_F(Polynomials, ARelationSaysWhatMustBePositive) {
  Ex test = pool.less(row, n.toExpr(pool));
  EXPECT_EQ(relationOf(pool, {test, true}).value().difference, n - i);
  EXPECT_EQ(relationOf(pool, {test, false}).value().difference, i - n + 1);
}

} // namespace
