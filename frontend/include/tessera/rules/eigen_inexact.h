// Linear algebra on Eigen's plain matrices, with rules. Eigen's own operators return expression
// templates, so the ops are these small functions, which return matrices.
//
// THESE RULES CHANGE ROUNDING, and the first hides that a matrix is singular.
#pragma once

#include <Eigen/Core>
#include <Eigen/LU>
#include <tessera/tessera.h>

namespace tessera::la {

template <typename T, int N>
using Matrix = Eigen::Matrix<T, N, N>;
template <typename T, int N>
using Vector = Eigen::Matrix<T, N, 1>;

template <typename T, int N>
TESSERA_PURE_OP("la.inv(a: byref)")
Matrix<T, N> inverse(const Matrix<T, N> &a) {
  return a.inverse();
}

template <typename T, int N>
TESSERA_PURE_OP("la.mm(a: byref, b: byref)")
Matrix<T, N> product(const Matrix<T, N> &a, const Matrix<T, N> &b) {
  return a * b;
}

template <typename T, int N>
TESSERA_PURE_OP("la.mv(a: byref, v: byref)")
Vector<T, N> apply(const Matrix<T, N> &a, const Vector<T, N> &v) {
  return a * v;
}

template <typename T, int N>
TESSERA_PURE_OP("la.solve(a: byref, b: byref)")
Vector<T, N> solve(const Matrix<T, N> &a, const Vector<T, N> &b) {
  // Up to this size Eigen inverts by a closed formula, which is faster than factorising.
  if constexpr (N != Eigen::Dynamic && N <= 4)
    return a.inverse() * b;
  else
    return a.partialPivLu().solve(b);
}

} // namespace tessera::la

TESSERA_RULE("la.inv(la.inv(a)) -> a")
TESSERA_RULE("la.mv(la.inv(a), b) -> la.solve(a, b)")
TESSERA_RULE("la.mv(la.mm(a, b), v) -> la.mv(a, la.mv(b, v))")
