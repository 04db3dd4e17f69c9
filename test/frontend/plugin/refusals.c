// Each refusal names the blocking line and the way out. It is a warning for the host and an error
// for the wafer, and docs/accepted-code.md lists it.
// RUN: %tessera-cc -S -emit-llvm -o %t.ll -O1 -fopenmp -Xclang -verify -Xclang -verify-ignore-unexpected=note %s
// RUN: not %tessera-cc -S -emit-llvm -o %t.ll -fplugin-arg-tessera-target=wse3 %s 2>&1 | FileCheck %s
// RUN: sed -n 's/^REFUSAL([A-Za-z]*, "\([a-z-]*\)".*/\1/p' %source/frontend/refusals/Refusals.def | sort > %t.names
// RUN: sed -n 's/^| `\([a-z]*-[a-z-]*\|instrumented\)` |.*/\1/p' %source/docs/accepted-code.md | sort | diff %t.names -

#define STENCIL __attribute__((tessera_stencil))

float lookUp(float);
void abort(void);

STENCIL void opaque(float *a, float *b, int n) {
  for (int i = 1; i < n; ++i)
    b[i] = lookUp(a[i - 1]); // expected-warning {{calling 'lookUp' are unknown [opaque-call]}}
}
// CHECK: refusals.c:[[#@LINE-2]]:12: error: stencil not taken:
// CHECK: note: move the call out of the sweep, or define the function in this file
// CHECK: refusals.c:[[#@LINE-5]]:3: note: in the marked code here

STENCIL int noLoop(int n) { return n + 1; } // expected-warning {{[no-loop]}}

STENCIL void isVolatile(volatile float *a, float *b, int n) {
  for (int i = 1; i < n; ++i)
    b[i] = a[i - 1]; // expected-warning {{[volatile-access]}}
}

STENCIL void wide(long double *a, long double *b, int n) {
  for (int i = 1; i < n; ++i)
    b[i] = a[i - 1]; // expected-warning {{other than float and double cannot be part}}
}

STENCIL void strict(float *a, float *b, int n) {
#pragma STDC FENV_ACCESS ON
  for (int i = 1; i < n; ++i)
    b[i] = a[i - 1] + 1; // expected-warning {{[strict-floating-point]}}
}

STENCIL void jumps(float *a, float *b, int i, int n) { // expected-warning {{[irregular-control]}}
  if (n % 2)
    goto middle;
  while (++i < n) {
    b[i] = a[i - 1];
  middle:
    b[i] += 1;
  }
}

STENCIL void uncounted(float *a, float *b) {
  for (int i = 1; a[i] > 0; ++i) // expected-warning {{[uncounted-loop]}}
    b[i] = a[i - 1];
}

STENCIL void triangle(float *a, float *b, int n) {
  for (int i = 1; i < n; ++i)
    for (int j = 1; j < i; ++j) // expected-warning {{[varying-bound]}}
      b[i * n + j] = a[i * n + j - 1];
}

STENCIL void indirect(float *a, int *next, int n) {
  for (int i = 1; i < n; ++i)
    next[i] = a[next[i - 1]]; // expected-warning {{index into 'a' depends on values}}
}

STENCIL void moving(float **a, float *b, int n) {
  for (int i = 1; i < n; ++i)
    a[i] = b + i; // expected-warning {{the pointer to 'a' changes}}
}

STENCIL void irregular(float *a, float *b, int n) {
  for (int i = 1; i < n; ++i)
    b[i] = a[i * i]; // expected-warning {{the cells of 'a' do not form a grid}}
}

STENCIL void local(float *a, float *b, int n) {
  for (int i = 1; i < n; ++i) {
    float recent[300];
    recent[i % 300] = a[i - 1];
    b[i] = recent[n % 300]; // expected-warning {{[local-array]}}
  }
}

void show(const float *cells);

STENCIL void grows(float *a, float *b, int n) {
  for (int t = 0; t < n; ++t) {
    float spare[n]; // expected-warning {{[variable-length-array]}}
    for (int i = 1; i < n; ++i)
      b[i] += a[i - 1];
    if (t % 8 == 0)
      show(b);
  }
}

STENCIL void rows(float *a, float *b, int n) {
  for (int i = 1; i < n; ++i) {
    for (int j = 0; j < n; ++j)
      b[i * n + j] = a[(i - 1) * n + j];
    for (int j = 0; j < n; ++j)
      a[i * n + j] = b[i * n + j] + 1; // expected-warning {{'a' passes between the loops}}
  }
}

STENCIL void inTiles(float *a, int n, int width) {
  for (int top = 0; top < n; top += 64)
    for (int left = 0; left < n; left += 64)
      for (int i = top; i < top + 64; ++i)
        for (int j = left; j < left + 64; ++j)
          a[i * width + j] = a[(i + 1) * width + j - 1]; // expected-warning {{[order-matters]}}
}

STENCIL void aborts(float *a, int n) {
  for (int i = 1; i < n; ++i) {
    a[i] += a[i - 1];
    if (a[i] < 0) // expected-warning {{[data-dependent-abort]}}
      abort();
  }
}
