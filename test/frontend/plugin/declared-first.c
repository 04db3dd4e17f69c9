// A mark on a definition counts even if a caller, emitted later, saw only the plain declaration.
// RUN: %tessera-cc -fopenmp -S -emit-llvm -o %t.ll -Rpass=tessera -Xclang -verify %s

void whole(float *a, float *b, int n);
void loop(float *a, float *b, int n);

void caller(float *a, float *b, int n) {
  whole(a, b, n);
  loop(a, b, n);
}

// expected-remark@+1 {{took 'whole'}}
__attribute__((tessera_stencil)) void whole(float *a, float *b, int n) {
  for (int i = 1; i < n; ++i)
    b[i] = a[i - 1];
}

void loop(float *a, float *b, int n) {
#pragma tessera stencil
  for (int i = 1; i < n; ++i) // expected-remark {{took 'loop_20'}}
    b[i] = a[i - 1];
}
