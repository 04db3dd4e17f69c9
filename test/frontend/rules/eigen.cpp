// Eigen's matrices are not trivially copyable, even those of a fixed size.
// RUN: %compare -isystem /usr/include/eigen3 | FileCheck %s --match-full-lines
#include "Inputs/harness.h"

#include <Eigen/Core>

using Eigen::Matrix2f, Eigen::Matrix4d, Eigen::MatrixXd;

// Eigen's own transpose() returns a proxy, so the op is a wrapper that returns a matrix.
template <typename M>
TESSERA_PURE_OP("e.ref(x: byref)")
M transposed(const M &x) {
  return enter(), x.transpose();
}
template <typename M>
TESSERA_PURE_OP("e.val(x)")
M transposedCopy(M x) {
  return enter(), x.transpose();
}
TESSERA_RULE("e.ref(e.ref(x)) -> x")
TESSERA_RULE("e.val(e.val(x)) -> x")

template <typename M>
static void showAll(const M &x) {
  for (int i = 0; i < x.size(); ++i)
    show(x.data()[i]);
}

template <typename M>
static void everyForm(int size) {
  M x(size, size), assigned(size, size);
  for (int i = 0; i < x.size(); ++i)
    x.data()[i] = i * i;
  showAll(transposed(transposed(x)));
  showAll(transposedCopy(transposedCopy(x)));
  assigned = transposed(x);
  showAll(transposed(assigned));

  M once = transposed(x);
  x(0, 1) = -1;
  showAll(transposed(once));
}

// CHECK: matrix4d: 8 -> 2
CASE(matrix4d) { everyForm<Matrix4d>(4); }
// CHECK-NEXT: matrix2f: 8 -> 2
CASE(matrix2f) { everyForm<Matrix2f>(2); }
// CHECK-NEXT: matrixXd: 8 -> 2
CASE(matrixXd) { everyForm<MatrixXd>(3); }
