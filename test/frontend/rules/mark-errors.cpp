// RUN: %tessera-cxx -fsyntax-only -Xclang -verify %s
// RUN: not %tessera-cxx -fsyntax-only -DUNKNOWN_TYPE %s 2>&1 | FileCheck %s

#define OP(...) __attribute__((tessera_op(__VA_ARGS__)))
namespace geo {
struct Mat {
  double v[9];
  OP("a.member(this: byref, sizeof(Mat))") Mat member() const;
};
} // namespace geo
using geo::Mat;

OP("a.good(x: byref, sizeof(geo::Mat), k, 4)") Mat good(const Mat &x, int k);
OP("a.all(x: byref, k)", sizeof(Mat), sizeof(int)) Mat all(const Mat &x, int k);
[[tessera_op("a.marked(x: byref, k)", 72)]] Mat marked(const Mat *x, int k);

// expected-error@+1 {{the size of 'x' is given as 8, but 'Mat' has 72 bytes}}
OP("a.inside(x: byref, sizeof(double))") Mat inside(const Mat &x);
// expected-error@+1 {{the size of 'k' is given as 8, but 'int' has 4 bytes}}
OP("a.after(x: byref, k)", sizeof(Mat), 8) Mat after(const Mat &x, int k);
// expected-error@+1 {{give one size for each parameter}}
OP("a.many(x: byref)", 72, 72) Mat many(const Mat &x);
// expected-error@+1 {{op 'a.count' lists 2 parameters, but the function has 1}}
OP("a.count(x, y)") int count(int x);
// expected-error@+1 {{only a pointer or a reference can have this marker}}
OP("a.scalar(x: byref)") int scalar(int x);
// expected-error@+1 {{so it can't be an output}}
OP("a.constant(x: val=out)") void constant(const Mat &x);
// expected-error@+1 {{which does not point to a plain object}}
OP("a.untyped(x: byref)") int untyped(void *x);
// expected-warning@+1 {{so it is not treated as pure}}
__attribute__((pure_tessera_op("a.nothing"))) void nothing(double *x);

OP("a.one") int twice(int x); // expected-note {{the earlier mark is here}}
OP("a.two") int twice(int x); // expected-error {{already marked in another way}}

struct Base {
  OP("a.virtual") virtual int method(); // expected-error {{a virtual function can't be an op}}
};

template <typename T>
// expected-error@+1 {{the size of 'x' is given as 16, but 'double' has 8 bytes}}
OP("a.generic(x: byref)", 2 * sizeof(T)) T generic(const T &x);
double use() { return generic(1.0); }

#ifdef UNKNOWN_TYPE
// CHECK: error: {{.*}}'Nope'
OP("a.unknown(x: byref, sizeof(Nope))") Mat unknown(const Mat &x);
#endif
