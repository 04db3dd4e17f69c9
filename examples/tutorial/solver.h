// Heat flow in a square plate whose edges are held at their temperatures.
#pragma once

#include <vector>

struct Plate {
  explicit Plate(int n) : n(n), cells(std::size_t(n) * n), next(cells) {}
  float &at(int i, int j) { return cells[std::size_t(i) * n + j]; }

  int n;
  std::vector<float> cells, next;
};

/// Takes explicit steps of the heat equation. They are stable for a rate up to 0.25.
void advance(Plate &plate, float rate, int steps);
/// The size of the temperature's gradient in each cell.
std::vector<float> flux(Plate &plate);
float magnitude(float x, float y);
