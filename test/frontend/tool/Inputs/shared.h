#pragma once

template <typename T>
void slope(const T *u, T *v, long n) {
  for (long i = 1; i < n - 1; ++i)
    v[i] = u[i + 1] - u[i - 1];
}
