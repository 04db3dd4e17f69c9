float limited(float);

void smooth(float *u, float *v, long n, int steps) {
  for (int t = 0; t < steps; ++t) {
    for (long i = 1; i < n - 1; ++i)
      for (long j = 1; j < n - 1; ++j)
        v[i * n + j] = u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] * u[i * n + j + 1];
    float *old = u;
    u = v, v = old;
  }
}

void precise(double *u, double *v, long n) {
#pragma omp parallel for
  for (long i = 1; i < n - 1; ++i)
    v[i] = u[i - 1] - 2 * u[i] + u[i + 1]; // </pre><script>alert("a < b")</script>
}

void relax(float *u, long n) {
  if (n > 2) for (long i = 1; i < n - 1; ++i) for (long j = 1; j < n - 1; ++j)
    u[i * n + j] = 0.5f * (u[i * n + j - 1] + u[i * n + j + 1]);
}

void limit(float *u, float *v, long n) {
  for (long i = 1; i < n - 1; ++i)
    for (long j = 1; j < n - 1; ++j)
      v[i * n + j] = limited(u[i * n + j + 1] - u[i * n + j - 1]);
}

void scale(float *u, long n) {
  for (long i = 0; i < n; ++i)
    u[i] *= 2;
}
