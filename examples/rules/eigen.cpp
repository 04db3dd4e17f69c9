// Linear algebra written as in the textbook. The rules turn it into what one should compute.
//   clang++-22 -O2 -fplugin=tessera -Rpass=tessera -isystem /usr/include/eigen3 eigen.cpp
//   ./a.out inverse|solve|chain [REPEATS] [SIZE]
// With -DBY_HAND, the source is what the rules make of it.
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <tessera/rules/eigen_inexact.h>

using Eigen::MatrixXd, Eigen::VectorXd;
using namespace tessera::la;

// One part of a program hands out a covariance, and another wants the precision back.
static MatrixXd covarianceOf(const MatrixXd &precision) { return inverse(precision); }

static MatrixXd roundTrip(const MatrixXd &precision) {
#ifndef BY_HAND
  MatrixXd covariance = covarianceOf(precision);
  return inverse(covariance);
#else
  return precision;
#endif
}

static VectorXd newtonStep(const MatrixXd &hessian, const VectorXd &gradient) {
#ifndef BY_HAND
  MatrixXd inverted = inverse(hessian);
  return apply(inverted, gradient);
#else
  return solve(hessian, gradient);
#endif
}

static VectorXd threeSteps(const MatrixXd &a, const MatrixXd &b, const VectorXd &v) {
#ifndef BY_HAND
  return apply(product(product(a, b), a), v);
#else
  return apply(a, apply(b, apply(a, v)));
#endif
}

int main(int argc, char **argv) {
  std::string_view task = argc > 1 ? argv[1] : "solve";
  int repeats = argc > 2 ? std::atoi(argv[2]) : 1, size = argc > 3 ? std::atoi(argv[3]) : 100;
  MatrixXd a(size, size), b(size, size);
  VectorXd v(size);
  for (int i = 0; i < size; ++i) {
    v(i) = i % 5 + 1;
    for (int j = 0; j < size; ++j) {
      a(i, j) = (i == j) + 0.1 / (1 + i + 2 * j);
      b(i, j) = 1.0 / (1 + 3 * i + j);
    }
  }

  double total = 0;
  for (int i = 0; i < repeats; ++i) {
    a(0, 0) += 1e-6;
    total += task == "inverse" ? roundTrip(a)(0, 0)
             : task == "solve" ? newtonStep(a, v)(0)
                               : threeSteps(a, b, v)(0);
  }
  std::printf("%.6g\n", total);
}
