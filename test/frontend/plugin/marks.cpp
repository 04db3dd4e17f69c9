// RUN: %tessera-cxx -fsyntax-only -Xclang -verify=wrong -DWRONG %s
// RUN: %tessera-cxx -fsyntax-only -Xclang -verify=lost -DLOST %s
// RUN: %tessera-cxx -S -emit-llvm -o %t.ll -Rpass=tessera -Xclang -verify %s
// RUN: not grep 'llvm.global.annotations\|call.*llvm.var.annotation' %t.ll

#define SWEEP                                                                                      \
  for (int i = 1; i < n; ++i)                                                                      \
  b[i] = a[i - 1]

[[tessera::stencil]] void declared(float *a, float *b, int n);
void declared(float *a, float *b, int n) { SWEEP; } // expected-remark {{took 'declared'}}

struct Solver {
  float *a, *b;
  int n;
  [[tessera::stencil]] void member() { SWEEP; } // expected-remark {{took 'member'}}
};

template <class T>
void generic(T *a, T *b, int n) {
#pragma tessera stencil
  SWEEP; // expected-remark 2 {{took 'generic_22'}}
}

void caller(Solver &solver, double *a, double *b, int n) {
  solver.member();
  generic(a, b, n);
  generic(solver.a, solver.b, n);
  [&] {
    _Pragma("tessera stencil") SWEEP; // expected-remark {{took 'operator_30'}}
  }();
  SWEEP;
}

#ifdef WRONG
[[tessera::stencil]] int variable; // wrong-error {{marks a function}}
#endif

#ifdef LOST
void noLoop(int &n) {
#pragma tessera stencil // lost-error {{must be followed by a loop}}
  ++n;
  while (n > 0)
    --n;
}
#endif
