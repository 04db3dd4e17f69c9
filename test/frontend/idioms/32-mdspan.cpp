// `std::mdspan`, in both of its packed layouts.
// RUN: %same %s -stdlib=libc++ | FileCheck %s
// CHECK: tessera: kernel: host
#include "trials.h"

#include <mdspan>
#include <utility>

template <class View>
[[tessera::stencil]] void kernel(View in, View out, int steps) {
  for (int s = 0; s < steps; ++s) {
    for (size_t y = 1; y < in.extent(0); ++y)
      for (size_t x = 1; x + 1 < in.extent(1); ++x)
        out[y, x] = 0.3 * in[y - 1, x - 1] + 0.6 * in[y, x + 1];
    std::swap(in, out);
  }
}

static void trial(int n, int steps) {
  double *a = doubles(n * (n + 1)), *b = doubles(n * (n + 1));
  kernel(std::mdspan(a, n, n + 1), std::mdspan(b, n, n + 1), steps);
  using Left = std::mdspan<double, std::dextents<size_t, 2>, std::layout_left>;
  kernel(Left(a, n, n + 1), Left(b, n, n + 1), steps);
  SHOW(a, n * (n + 1));
  SHOW(b, n * (n + 1));
}
