#define INTERIOR                                                                                   \
  for (int i = 1; i < n - 1; ++i)                                                                  \
    for (int j = 1; j < n - 1; ++j)
#define AT(i, j) ((i) * n + (j))

#ifdef HOST
void onHost(float *v, const float *u, int n) {
  INTERIOR v[AT(i, j)] = u[AT(i + 1, j)] - u[AT(i, j + 1)];
}
#else
void sweep(float *v, const float *u, const float *weight, int n, float bias) {
  INTERIOR v[AT(i, j)] = weight[AT(i, j)] * u[AT(i - 1, j)] - u[AT(i + 1, j - 1)] + bias;
}

__attribute__((tessera_stencil)) void twice(float *u, float *v, int n) {
  INTERIOR v[AT(i, j)] = u[AT(i - 1, j)] + 1;
  INTERIOR u[AT(i, j)] = v[AT(i, j + 1)] - 3;
}

// The wafer can wrap round a part of a grid only if it does not write that grid.
void wrapped(float *v, const float *u, int n, int period) {
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      v[AT(i, j)] = u[AT((i + 1) % period, j)] + 1;
}
#endif
