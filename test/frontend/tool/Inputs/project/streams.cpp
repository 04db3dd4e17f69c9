extern "C" {
#include "project.h"
}

#include <chrono>
#include <iomanip>
#include <iostream>
#include <vector>

void run(std::vector<float> &u, int n, int steps) {
  for (int t = 0; t < steps; ++t) {
    auto start = std::chrono::steady_clock::now();
    std::vector<float> v(u.size());
    smooth(&v.at(0), u.data(), n);
    u.swap(v);
    std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::cout << std::setw(4) << t << ": " << time.count() << std::endl;
  }
}
