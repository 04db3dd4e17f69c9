// The way out that a refusal names suits its case, and following it gets the loop taken.
// RUN: %tessera-cxx --target=x86_64-linux-gnu -S -emit-llvm -o %t.ll -Xclang -verify \
// RUN:   -Xclang -verify-ignore-unexpected=note %s
// RUN: %tessera-cxx --target=x86_64-linux-gnu -S -emit-llvm -o %t.ll -DFOLLOWED -Werror \
// RUN:   -fcomplex-arithmetic=improved %s

#ifdef FOLLOWED
#define SAME_TARGET [[gnu::target("avx2,fma")]]
#define PACKED
#define REPLACEABLE static
#else
#define SAME_TARGET
#define PACKED [[gnu::packed]]
#define REPLACEABLE [[gnu::weak]]
#endif

#define SWEEP for (int i = 1; i < n; ++i)

SAME_TARGET inline float blend(float a, float b) { return 0.3F * a + b; }
inline float add(float a, float b) { return a + b; }

[[tessera::stencil, gnu::target("avx2,fma")]] void fused(const float *u, float *v, int n) {
  // expected-warning@+1 {{calling 'blend'}} expected-note@+1 {{its caller's 'target' attribute}}
  SWEEP v[i] = blend(u[i - 1], u[i]);
}

// Without a multiply-add, the helper's target makes no difference.
[[tessera::stencil, gnu::target("avx2,fma")]] void exact(const float *u, float *v, int n) {
  SWEEP v[i] = add(u[i - 1], u[i]);
}

REPLACEABLE float half(float a) { return a / 2; }

[[tessera::stencil]] void weak(const float *u, float *v, int n) {
  // expected-warning@+1 {{calling 'half'}} expected-note@+1 {{make the function static}}
  SWEEP v[i] = half(u[i - 1]);
}

struct PACKED Cell {
  char kind;
  float heat;
};

[[tessera::stencil]] void packed(const Cell *u, Cell *v, int n) {
  // expected-warning@+1 {{[packed-cells]}} expected-note@+1 {{remove the struct's packing}}
  SWEEP v[i].heat = u[i - 1].heat;
}

[[tessera::stencil]] void quotient(const _Complex double *u, _Complex double *v, int n) {
  // expected-warning@+1 {{divide complex numbers}} expected-note@+1 {{-fcomplex-arithmetic=improved}}
  SWEEP v[i] = u[i] / u[i - 1];
}
