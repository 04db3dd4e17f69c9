// The right sides of the Eigen pack: products that solve where they meet an inverse, and chains of
// them in the cheapest order. This is C++11, as many programs that use Eigen are.
#pragma once

#include <Eigen/Core>
#include <Eigen/LU>
#include <tuple>
#include <type_traits>

namespace tessera {
namespace la {
namespace detail {

template <bool Answer>
using Bool = std::integral_constant<bool, Answer>;
template <bool Condition, typename T>
using If = typename std::enable_if<Condition, T>::type;

constexpr bool all() { return true; }
template <typename... Rest>
constexpr bool all(bool first, Rest... rest) {
  return first && all(rest...);
}

/// A matrix with the rows of A and the columns of B. It is on the heap if the stack might not do.
template <typename A, typename B,
          bool IsRowMajor = A::MaxRowsAtCompileTime == 1 && B::MaxColsAtCompileTime != 1>
struct ProductOf {
  static constexpr int maxRows = A::MaxRowsAtCompileTime, maxCols = B::MaxColsAtCompileTime;
  static constexpr bool isLarge = maxRows > 1 && maxCols > 1 &&
                                  sizeof(typename A::Scalar) * maxRows *maxCols
                                      > EIGEN_STACK_ALLOCATION_LIMIT;
  static constexpr int order = IsRowMajor ? Eigen::RowMajor : Eigen::ColMajor;
  using Type = typename std::conditional<
      isLarge, Eigen::Matrix<typename A::Scalar, Eigen::Dynamic, Eigen::Dynamic, order>,
      Eigen::Matrix<typename A::Scalar, A::RowsAtCompileTime, B::ColsAtCompileTime, order, maxRows,
                    maxCols>>::type;
};

/// The value of a product as it was written, in the storage order that Eigen would give it.
template <typename Whole, typename... Rest>
struct Written : ProductOf<Whole, Whole, bool(Whole::IsRowMajor)> {};
template <typename A, typename B, typename... Rest>
struct Written<A, B, Rest...> : Written<Eigen::Product<A, B>, Rest...> {};
template <typename... Factors>
using Plain = typename Written<Factors...>::Type;

/// Eigen's product of a row and a column converts to a number, and so must its replacement.
template <typename Matrix>
struct Number : Matrix {
  Number(const Matrix &value) : Matrix(value) {}
  operator typename Matrix::Scalar() const { return this->coeff(0, 0); }
};
template <typename... Factors>
using Result = typename std::conditional<Plain<Factors...>::SizeAtCompileTime == 1,
                                         Number<Plain<Factors...>>, Plain<Factors...>>::type;

template <typename First, typename... Rest>
struct AreFloating
    : Bool<all(std::is_floating_point<typename First::RealScalar>::value,
               std::is_same<typename First::Scalar, typename Rest::Scalar>::value...)> {};

/// Up to a fixed size of 4, Eigen inverts by a closed formula, which is faster than factorising.
template <typename A, bool = std::is_base_of<Eigen::MatrixBase<A>, A>::value>
struct IsFactorised : Bool<false> {};
template <typename A>
struct IsFactorised<A, true>
    : Bool<A::RowsAtCompileTime == Eigen::Dynamic || (A::RowsAtCompileTime > 4)> {};

template <typename T>
struct IsSolved : Bool<false> {};
template <typename A>
struct IsSolved<Eigen::Inverse<A>> : IsFactorised<A> {};

template <typename A>
using Lu = Eigen::PartialPivLU<typename ProductOf<A, A>::Type>;

template <typename R, typename A, typename B>
If<!IsFactorised<A>::value, R> solveLeft(const A &a, const B &b) {
  return a.inverse() * b;
}
template <typename R, typename A, typename B>
If<IsFactorised<A>::value && B::ColsAtCompileTime == 1, R> solveLeft(const A &a, const B &b) {
  return Lu<A>(a).solve(b);
}
/// A product is faster than a solve, so the inverse pays for itself over many columns.
template <typename R, typename A, typename B>
If<IsFactorised<A>::value && B::ColsAtCompileTime != 1, R> solveLeft(const A &a, const B &b) {
  if (b.cols() > a.rows())
    return a.inverse() * b;
  return Lu<A>(a).solve(b);
}

template <typename R, typename B, typename A>
If<B::RowsAtCompileTime == 1, R> solveRight(const B &b, const A &a) {
  using Column = typename ProductOf<A, Eigen::Transpose<const B>>::Type;
  return Column(Lu<A>(a.transpose()).solve(b.transpose())).transpose();
}
template <typename R, typename B, typename A>
If<B::RowsAtCompileTime != 1, R> solveRight(const B &b, const A &a) {
  if (b.rows() > a.rows())
    return b * a.inverse();
  using Columns = typename ProductOf<A, Eigen::Transpose<const B>>::Type;
  return Columns(Lu<A>(a.transpose()).solve(b.transpose())).transpose();
}

template <typename R, typename A, typename B>
If<IsSolved<A>::value, R> multiply(const A &a, const B &b) {
  return solveLeft<R>(a.nestedExpression(), b);
}
template <typename R, typename A, typename B>
If<!IsSolved<A>::value && IsSolved<B>::value, R> multiply(const A &a, const B &b) {
  return solveRight<R>(a, b.nestedExpression());
}
template <typename R, typename A, typename B>
If<!IsSolved<A>::value && !IsSolved<B>::value && !R::IsVectorAtCompileTime, R>
multiply(const A &a, const B &b) {
  return a * b;
}
/// Eigen has a short way for a tiny product of matrices, but not for one with a vector.
template <typename R, typename A, typename B>
If<!IsSolved<A>::value && !IsSolved<B>::value && R::IsVectorAtCompileTime, R> multiply(const A &a,
                                                                                       const B &b) {
  if (a.rows() + a.cols() + b.cols() < 12)
    return a.lazyProduct(b);
  return a * b;
}

/// Whether (X * A) * B may cost more than X * (A * B) anywhere, where X has `Rows` rows.
template <long Rows, typename... Factors>
struct MayRegroup : Bool<false> {};
template <long Rows, typename A, typename B, typename... Rest>
struct MayRegroup<Rows, A, B, Rest...> {
  static constexpr long a = A::RowsAtCompileTime, b = A::ColsAtCompileTime,
                        c = B::ColsAtCompileTime;
  static constexpr bool isKnown = Rows > 0 && a > 0 && b > 0 && c > 0;
  static constexpr bool value =
      (isKnown ? Rows * b * (a + c) > a * c * (b + Rows) : Rows != 1 || b == 1) ||
      MayRegroup<Rows, B, Rest...>::value;
};

template <typename... Factors>
class Chain {
  static constexpr int count = sizeof...(Factors);
  template <int I>
  using Factor = typename std::tuple_element<I, std::tuple<Factors...>>::type;
  template <int I, int J>
  using Part = typename std::conditional<J - I == count - 1, Plain<Factors...>,
                                         typename ProductOf<Factor<I>, Factor<J>>::Type>::type;

public:
  using Value = Result<Factors...>;

  /// Counts multiplications. Of equal orders, the one as written wins.
  explicit Chain(const Factors &...all) : factors(all...) {
    const double sizes[] = {double(std::get<0>(factors).rows()), double(all.cols())...};
    const bool isSolved[] = {IsSolved<Factors>::value...};
    auto lastProduct = [&](int i, int k, int j) {
      double rows = sizes[i], depth = sizes[k + 1], cols = sizes[j + 1];
      int inverses =
          (k == i && isSolved[i] && cols > depth) + (k + 1 == j && isSolved[j] && rows > depth);
      return depth * (inverses ? rows * cols + inverses * depth * depth : rows * cols);
    };

    // For tiny matrices the general search would take as long as a product.
    double asWritten = 0;
    for (int j = 1; j < count; ++j) {
      splits[0][j] = j - 1;
      asWritten += lastProduct(0, j - 1, j);
    }
    if (count == 3 && lastProduct(1, 1, 2) + lastProduct(0, 0, 2) < asWritten)
      splits[0][2] = 0;
    if (count == 3 || asWritten < 100 * count)
      return;

    double costs[count][count] = {};
    for (int length = 1; length < count; ++length)
      for (int i = 0, j = length; j < count; ++i, ++j)
        for (int k = j - 1; k >= i; --k) {
          double cost = costs[i][k] + costs[k + 1][j] + lastProduct(i, k, j);
          if (k == j - 1 || cost < costs[i][j]) {
            costs[i][j] = cost;
            splits[i][j] = k;
          }
        }
  }

  Value value() const { return part<0, count - 1>(); }

private:
  template <int I, int J>
  If<I == J, const Factor<I> &> part() const {
    return std::get<I>(factors);
  }
  template <int I, int J, int K = I>
  If<K + 1 == J, Part<I, J>> part() const {
    return multiply<Part<I, J>>(part<I, K>(), part<J, J>());
  }
  template <int I, int J, int K = I>
  If<(K + 1 < J), Part<I, J>> part() const {
    if (splits[I][J] != K)
      return part<I, J, K + 1>();
    return multiply<Part<I, J>>(part<I, K>(), part<K + 1, J>());
  }

  std::tuple<const Factors &...> factors;
  int splits[count][count];
};

} // namespace detail
} // namespace la
} // namespace tessera
