// RUN: %tessera-cxx -fsyntax-only -Xclang -verify %s
// RUN: %tessera-cc -x c -fsyntax-only -Xclang -verify %s
// RUN: %tessera-cxx -fsyntax-only -Xclang -verify=names -DNAMES %s
// RUN: not %tessera-cxx -fsyntax-only %s 2>&1 | FileCheck %s --strict-whitespace

#define PURE(text) __attribute__((pure_tessera_op(text)))
typedef struct {
  double v[9];
} Mat;
typedef struct {
  long *digits;
} Number;

PURE("m.inv(x: byref)") Mat inv(const Mat *x);
PURE("m.det(x: byref)") double det(const Mat *x);
PURE("m.pow(x: byref, n)") Mat power(const Mat *x, unsigned char n);
PURE("m.handle(x)") Mat handle(const Mat *x);
PURE("m.split(a: val=out, b: val=out, x: byref)") void split(Mat *a, Mat *b, const Mat *x);
PURE("n.sqr(out: val=out, x: val=in)") void square(Number *out, const Number *x);
__attribute__((tessera_op("m.random"))) int random(void);

#ifdef NAMES
// names-error@+1 {{no function is marked as op 'm.nope'}}
#pragma tessera rule "m.inv(x) -> m.nope(x)"
// names-error@+1 {{'m.inv' takes 1 argument, but has 2 here}}
#pragma tessera rule "m.inv(x, y) -> x"
// names-error@+1 {{(a 'val=out' parameter is the call's value)}}
#pragma tessera rule "n.sqr(out, x) -> x"
#else
// CHECK:      | #pragma tessera rule "m.inv(m.det(x)) -> x"
// CHECK-NEXT: |                             ^
// expected-error@+1 {{'m.inv' takes 'Mat' here, but 'm.det' gives 'double'}}
#pragma tessera rule "m.inv(m.det(x)) -> x"
// expected-error@+1 {{the right side is 'Mat', but the left side is 'double'}}
#pragma tessera rule "m.det(x) -> x"
// expected-error@+1 {{'x' is 'unsigned char' here, but 'Mat' before}}
#pragma tessera rule "m.pow(x, x) -> x"
// expected-error@+1 {{takes 'unsigned char', which can't be 256}}
#pragma tessera rule "m.pow(x, 256) -> x"
// expected-error@+1 {{no overload of 'm.pow' takes ('Mat', 'double')}}
#pragma tessera rule "m.inv(x) -> m.pow(x, m.det(x))"
// expected-error@+1 {{no overload of 'm.handle' takes}}
#pragma tessera rule "m.pow(x, n) -> m.handle(n)"
// expected-error@+1 {{'*' does not apply to 'Mat' and 'int'}}
#pragma tessera rule "m.inv(x) -> x * 2"
// expected-error@+1 {{a condition must be true or false}}
#pragma tessera rule "if m.det(x), m.inv(x) -> x"
// expected-error@+1 {{a condition can call only pure ops}}
#pragma tessera rule "if m.random() > 0, m.inv(x) -> x"
// expected-error@+1 {{'m.split' has several outputs}}
#pragma tessera rule "m.inv(m.split(x)) -> x"
// expected-error@+1 {{needs a temporary 'Number' for its output}}
#pragma tessera rule "n.sqr(x) -> n.sqr(n.sqr(x))"
// expected-warning@+1 {{this rule never matches: 'm.handle' takes 'x' as an address}}
#pragma tessera rule "m.handle(m.inv(x)) -> x"
#endif
