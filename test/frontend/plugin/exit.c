// A time loop may end the program on a result of its sweeps, even if they are all in callees.
// RUN: %tessera-cc -S -emit-llvm -o %t.ll -Rpass=tessera -Xclang -verify %s

void exit(int);

static float relax(float *a, int n) {
  float total = 0;
  for (int i = 1; i < n; ++i)
    total += a[i] = 0.5f * a[i - 1];
  return total;
}

void solve(float *a, int n, int steps) {
#pragma tessera stencil
  for (int t = 0; t < steps; ++t) // expected-remark {{for host: a time loop}}
    if (relax(a, n) > 1e9f)
      exit(1);
}
