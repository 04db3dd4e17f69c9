// A file with no marks gives the same object with the plugin as without.
// DEFINE: %{flags} =
// DEFINE: %{compare} = %cxx %{flags} -c %s -o %t.plain.o && \
// DEFINE:   %tessera-cxx %{flags} -c %s -o %t.o && cmp %t.plain.o %t.o
// REDEFINE: %{flags} = -O0 -fopenmp
// RUN: %{compare}
// REDEFINE: %{flags} = -O3 -march=native -fopenmp
// RUN: %{compare}
// REDEFINE: %{flags} = -O2 -g
// RUN: %{compare}
// REDEFINE: %{flags} = -O1 -fsanitize=address,undefined
// RUN: %{compare}

struct Guard {
  ~Guard();
};
void report(float change);

__attribute__((annotate("another tool's"))) float relax(const float *a, float *b, int n) {
  Guard guard;
  float change = 0;
#pragma omp parallel for reduction(+ : change)
  for (int x = 1; x < n - 1; ++x) {
    b[x] = 0.5F * (a[x - 1] + a[x + 1]);
    change += b[x] - a[x];
  }
  report(change);
  return change;
}
