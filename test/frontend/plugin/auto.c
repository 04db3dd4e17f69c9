// `auto` takes stencils, explains near misses when asked, and says nothing of other loops.
// RUN: %tessera-cc -S -emit-llvm -o %t.ll -fplugin-arg-tessera-auto -Rpass=tessera -Rpass-missed=tessera -Xclang -verify -Xclang -verify-ignore-unexpected=note %s

float lookUp(float);

float others(float *a, float *b, const char *text, int n) {
  float sum = 0;
  for (int i = 0; i < n; ++i)
    b[i] = 2 * a[i];
  for (int i = 0; i < n; ++i)
    sum += lookUp(a[i]);
  for (int i = 1; i < n; ++i)
    a[i - 1] = a[i];
  while (*text)
    sum += *text++;
  return sum;
}

void stencils(float *a, float *b, int n) {
  for (int i = 1; i < n; ++i) // expected-remark {{took 'stencils_20'}}
    b[i] = a[i] - a[i - 1];
  for (int i = 1; i < n; ++i)
    a[i] = b[i] - b[i - 1] + lookUp(b[i]); // expected-remark {{stencil not taken}}
}
