// RUN: %tessera-cxx -fsyntax-only -ferror-limit=0 -Xclang -verify %s
// RUN: not %tessera-cxx -fsyntax-only %s 2>&1 | FileCheck %s --strict-whitespace

#define OP(...) __attribute__((tessera_op(__VA_ARGS__)))

// CHECK:      | #pragma tessera rule "a.f(a.f(x)) -> y"
// CHECK-NEXT: |                                      ^
// expected-error@+1 {{variable 'y' does not appear on the left side}}
#pragma tessera rule "a.f(a.f(x)) -> y"
// expected-error@+1 {{expected '->' after the left side}}
#pragma tessera rule "a.f(x) x"
// expected-error@+1 {{the left side of a rule must be a call}}
#pragma tessera rule "x -> a.f(x)"
// expected-error@+1 {{the left side can't hold arithmetic}}
#pragma tessera rule "a.f(x + 1) -> x"
// expected-error@+1 {{expected ')' or ',' after an argument}}
#pragma optimize "a.f(x -> x"
// expected-error@+1 {{expected an op's name}}
#pragma tessera rule "f(x) -> x"
// expected-error@+1 {{expected ',' after the condition}}
#pragma tessera rule "if x > 0 a.f(x) -> x"
// expected-error@+1 {{expected a decimal number without a suffix}}
#pragma tessera rule "a.f(x) -> 1.5f"
// expected-error@+1 {{does not fit in 63 bits}}
#pragma tessera rule "a.f(x) -> 99999999999999999999"
// expected-error@+1 {{expected a call, a variable or a number}}
#pragma tessera rule ""
// expected-error@+1 {{unexpected text after the rule}}
#pragma tessera rule "a.f(x) -> x;"
// expected-error@+1 {{expected a rule in quotes}}
#pragma tessera rule a.f(x)->x

// RUN: %python -c 'print("#pragma tessera rule \"" + "a.f(" * 100000 + "\"")' > %t.cpp
// RUN: not %tessera-cxx -fsyntax-only -fno-caret-diagnostics %t.cpp 2>&1 \
// RUN:   | FileCheck %s --check-prefix=DEEP
// DEEP: error: a rule can have at most 256 terms

OP("a.f(x: byval)") int a(int *x);          // expected-error {{expected 'byref', 'val=in'}}
OP("a.f(8, x)") int b(int x);               // expected-error {{a size must follow the parameter}}
OP("a.f(x: byref mayalias)") int c(int *x); // expected-error {{only an output can be 'mayalias'}}
OP(7) int d(int x);                         // expected-error {{needs a string that names the op}}
OP() int e(int x);                          // expected-error {{needs a string that names the op}}
OP("a.f") int f(int x, ...);                // expected-error {{a fixed list of parameters}}
OP("a.f") int variable;                     // expected-error {{applies only to functions}}
struct S {
  OP("a.f") S(int); // expected-error {{not to constructors or destructors}}
};
