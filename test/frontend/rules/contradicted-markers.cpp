// A marker that the body contradicts gets a warning. It is still trusted, but LLVM never hears of it.
// RUN: %tessera-cxx -S -emit-llvm -o - -Rpass=tessera -Xclang -verify %s | FileCheck %s
#define PURE(text) __attribute__((pure_tessera_op(text)))
struct Mat {
  double v[9];
};
int calls;
const Mat *last;

extern "C" {
int puts(const char *);

PURE("m.inv(x: byref)") Mat inv(Mat &x) {
  ++calls;    // expected-warning {{op 'm.inv' is pure, but writes to a global variable}}
  last = &x;  // expected-warning {{takes 'x' as a value, but keeps its address}}
  x.v[0] = 1; // expected-warning {{takes 'x' as a value that it only reads, but writes to it}}
  puts("");   // expected-warning {{is pure, but prints}}
  return x;
}
PURE("m.at(p: byref, n)") double *at(double *p, int n) {
  return p + n; // expected-warning {{takes 'p' as a value, but returns its address}}
}
PURE("m.fill(p)") int fill(double *p) {
  *p = 0; // expected-warning {{writes through 'p', which is not an output}}
  return 0;
}
PURE("m.hidden(x: byref)") Mat hidden(const Mat &x);
#pragma tessera rule "m.inv(m.inv(x)) -> x"

// CHECK-LABEL: define {{.*}} @caller(
// CHECK-NOT: @inv
// CHECK: call void @hidden(
Mat caller(Mat &x) {
  Mat once = inv(x);
  return hidden(inv(once)); // expected-remark {{applied rule}}
}
}
// CHECK: declare void @hidden({{.*}}) [[HIDDEN:#[0-9]+]]
// CHECK: attributes [[HIDDEN]] = { "
