// Heat flow in a square plate whose upper and lower edges are held at their temperatures.
#pragma once

#include <vector>

struct Plate {
  explicit Plate(int n) : n(n), cells(std::size_t(n) * n), next(cells) {}
  float &at(int i, int j) { return cells[std::size_t(i) * n + j]; }

  int n;
  std::vector<float> cells, next;
};

/// Takes an explicit step of the heat equation, which is stable for a rate up to 0.25.
void diffuse(Plate &plate, float rate);
/// Lets no heat through the left and right edges.
void insulate(Plate &plate);
/// The size of the temperature's gradient in each cell.
std::vector<float> flux(Plate &plate);
float magnitude(float x, float y);
