// TESSERA_LOG=summary prints one table at exit, longest first, and nothing for each call.
// RUN: %tessera-cc -O2 %s -o %t
// RUN: env TESSERA_LOG=summary %t 2>&1 | FileCheck %s --match-full-lines --implicit-check-not=tessera
// CHECK: tessera: kernel place calls fallbacks checks ms sweeps ms original ms

// CHECK-NEXT: tessera: relax summary.c:[[# @LINE + 1]] 1 0 {{[0-9.]+}} {{[0-9.]*[1-9][0-9.]*}} 0.00
__attribute__((tessera_stencil)) void relax(float *a, float *b, int n, int steps) {
  for (int step = 0; step < steps; ++step) {
    for (int i = 1; i < n - 1; ++i)
      b[i] = a[i - 1] + a[i + 1];
    for (int i = 1; i < n - 1; ++i)
      a[i] = b[i] / 2;
  }
}

// CHECK-NEXT: tessera: shift summary.c:[[# @LINE + 1]] 3 2 {{[0-9. ]+}} 'from' overlaps 'to'
__attribute__((tessera_stencil)) void shift(const float *from, float *to, int n) {
  for (int i = 1; i < n; ++i)
    to[i] = from[i - 1];
}

int main(void) {
  enum { size = 100000 };
  static float a[size], b[size];
  shift(a, b, 8);
  shift(a, a + 2, 8);
  shift(a, a, 8);
  relax(a, b, size, 10000);
  return 0;
}
