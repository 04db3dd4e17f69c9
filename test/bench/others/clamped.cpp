// Edge-preserving diffusion of an image, whose neighbours are clamped at the border.
#include "harness.h"

#include <algorithm>

[[tessera::stencil]] void clamped(float *image, float *next, int height, int width, int passes) {
  auto flow = [](float difference) { return difference / (1 + 4 * difference * difference); };
  for (int pass = 0; pass < passes; ++pass) {
#pragma omp parallel for
    for (int y = 0; y < height; ++y)
      for (int x = 0; x < width; ++x) {
        int north = std::max(y - 1, 0), south = std::min(y + 1, height - 1);
        int west = x == 0 ? x : x - 1, east = x == width - 1 ? x : x + 1;
        float here = image[y * width + x];
        next[y * width + x] =
            here +
            0.2f * (flow(image[north * width + x] - here) + flow(image[south * width + x] - here) +
                    flow(image[y * width + west] - here) + flow(image[y * width + east] - here));
      }
    std::swap(image, next);
  }
}

int main(int argc, char **argv) {
  int height = argOr(argc, argv, 1, 5000), width = height * 3 / 2,
      passes = argOr(argc, argv, 2, 30);
  auto image = noise<float>(std::size_t(height) * width, 1), next = image;
  timed([&] { clamped(image.data(), next.data(), height, width, passes); });
  report(image);
}
