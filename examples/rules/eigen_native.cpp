// Eigen as people write it, with nothing of Tessera's in the source.
//   clang++-22 -O2 -fplugin=tessera -Rpass=tessera -isystem /usr/include/eigen3
//     -include tessera/rules/eigen_inexact.h eigen_native.cpp
//   ./a.out solve|named|chain [REPEATS] [SIZE]
// With -DBY_HAND, the source is what one should have written.
#include <Eigen/Dense>
#include <cstdio>
#include <cstdlib>
#include <string>

using Eigen::MatrixXd;
using Eigen::VectorXd;

#ifndef BY_HAND
static VectorXd solve(const MatrixXd &a, const VectorXd &b) { return a.inverse() * b; }

static VectorXd named(const MatrixXd &a, const VectorXd &b) {
  MatrixXd inverse = a.inverse();
  VectorXd residual = b - a.col(0);
  return inverse * residual;
}

static VectorXd chain(const MatrixXd &a, const VectorXd &b) { return a.transpose() * a * b; }
#else
static VectorXd solve(const MatrixXd &a, const VectorXd &b) { return a.partialPivLu().solve(b); }

static VectorXd named(const MatrixXd &a, const VectorXd &b) {
  VectorXd residual = b - a.col(0);
  return a.partialPivLu().solve(residual);
}

static VectorXd chain(const MatrixXd &a, const VectorXd &b) { return a.transpose() * (a * b); }
#endif

int main(int argc, char **argv) {
  std::string task = argc > 1 ? argv[1] : "solve";
  int repeats = argc > 2 ? std::atoi(argv[2]) : 1, size = argc > 3 ? std::atoi(argv[3]) : 100;
  MatrixXd a(size, size);
  VectorXd b(size);
  for (int j = 0; j < size; ++j) {
    b(j) = j % 5 + 2;
    for (int i = 0; i < size; ++i)
      a(i, j) = (i == j) + 0.1 / (1 + i + 2 * j);
  }

  auto *step = task == "solve" ? solve : task == "named" ? named : chain;
  double total = 0;
  for (int i = 0; i < repeats; ++i) {
    a(0, 0) += 1e-6;
    total += step(a, b)(0);
  }
  std::printf("%.6g\n", total);
}
