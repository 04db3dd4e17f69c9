// Each way in which the ABI passes an object that is copied as bytes.
// RUN: %compare | FileCheck %s --match-full-lines
#include "Inputs/harness.h"

struct Big {
  double v[9];
};
struct Pair {
  double a, b;
};
struct Triple {
  float a, b, c;
};
struct Padded {
  char tag;
  double value;
};
union Either {
  Padded padded;
  char text[16];
};
struct Empty {};

static Big makeBig() { return {{1, 2, 3, 4, 5, 6, 7, 8, 9.5 + opaque()}}; }
static Big negated(Big x) {
  for (double &v : x.v)
    v = -v;
  return x;
}
static void show(const Big &x) {
  for (double v : x.v)
    show(v);
}
static void show(Pair x) { show(x.a), show(x.b); }

TESSERA_PURE_OP("t.ref(x: byref, sizeof(Big))") Big byReference(const Big &x) {
  return enter(), negated(x);
}
TESSERA_PURE_OP("t.ref(x: byref)", sizeof(Pair)) Pair byReference(const Pair &x) {
  return enter(), Pair{x.b, x.a};
}
TESSERA_PURE_OP("t.ref(x: byref, 8)") double byReference(const double &x) { return enter(), -x; }
TESSERA_RULE("t.ref(t.ref(x)) -> x")

TESSERA_PURE_OP("t.val") Big flip(Big x) { return enter(), negated(x); }
TESSERA_PURE_OP("t.val") Pair flip(Pair x) { return enter(), Pair{x.b, x.a}; }
TESSERA_PURE_OP("t.val") Triple flip(Triple x) { return enter(), Triple{x.c, x.b, x.a}; }
TESSERA_PURE_OP("t.val") Padded flip(Padded x) { return enter(), Padded{x.tag, -x.value}; }
TESSERA_PURE_OP("t.val") bool flip(bool x) { return enter(), !x; }
TESSERA_PURE_OP("t.val") long double flip(long double x) { return enter(), -x; }
TESSERA_PURE_OP("t.val") __int128 flip(__int128 x) { return enter(), ~x; }
TESSERA_PURE_OP("t.val") Either flip(Either x) {
  enter();
  for (char &c : x.text)
    c = static_cast<char>(~c);
  return x;
}
TESSERA_RULE("t.val(t.val(x)) -> x")

// CHECK: structByReference: 2 -> 0
CASE(structByReference) { show(byReference(byReference(makeBig()))); }

// CHECK-NEXT: structByValue: 2 -> 0
CASE(structByValue) {
  Big x = makeBig();
  show(flip(flip(x)));
}

// CHECK-NEXT: assignedToItself: 2 -> 0
CASE(assignedToItself) {
  Big x = makeBig();
  x = byReference(x);
  x = byReference(x);
  show(x);
}

// The right side must not write its result over its operand as it reads it.
TESSERA_PURE_OP("t.turn(x: byref)") Big turn(const Big &x) {
  enter();
  Big result;
  for (int i = 0; i < 9; ++i)
    result.v[i] = x.v[(i + 8) % 9];
  return result;
}
TESSERA_PURE_OP("t.turnTwice(x: byref)") Big turnTwice(const Big &x) {
  enter();
  Big result;
  for (int i = 0; i < 9; ++i)
    result.v[i] = x.v[(i + 7) % 9];
  return result;
}
TESSERA_RULE("t.turn(t.turn(x)) -> t.turnTwice(x)")
// CHECK-NEXT: resultOverOperand: 2 -> 1
CASE(resultOverOperand) {
  Big x = makeBig();
  x = turn(turn(x));
  show(x);
}

// CHECK-NEXT: twoDoubles: 2 -> 0
CASE(twoDoubles) {
  Pair once = flip(Pair{1.5 + opaque(), 2});
  Pair copy = once;
  show(flip(copy));
}

// CHECK-NEXT: piecesExchanged: 2 -> 2
CASE(piecesExchanged) {
  Pair once = flip(Pair{1.5, 2});
  show(flip(Pair{once.b, once.a}));
}

// CHECK-NEXT: piecesOfTwoCalls: 3 -> 3
CASE(piecesOfTwoCalls) { show(flip(Pair{flip(Pair{1, 2}).a, flip(Pair{3, 4}).b})); }

// CHECK-NEXT: threeFloats: 2 -> 0
CASE(threeFloats) {
  Triple x = flip(flip(Triple{1, 2, 3.5F + opaque()}));
  show(x.a), show(x.b), show(x.c);
}

// CHECK-NEXT: registersToReference: 4 -> 0
CASE(registersToReference) {
  show(byReference(byReference(Pair{1, 2})));
  show(byReference(byReference(2.5)));
}

TESSERA_PURE_OP("t.last(a, b, c, d, e)") Pair last(Pair a, Pair b, Pair c, Pair d, Pair e) {
  return enter(), Pair{e.b, e.a};
}
TESSERA_RULE("t.last(a, b, c, d, t.val(e)) -> e")
// CHECK-NEXT: fifthPairOnStack: 2 -> 0
CASE(fifthPairOnStack) { show(last({1, 2}, {3, 4}, {5, 6}, {7, 8}, flip(Pair{9, 10}))); }

TESSERA_PURE_OP("t.tagged(tag, x: byref, k)") Big tagged(Empty, const Big &x, int k) {
  return enter(), k ? negated(x) : x;
}
TESSERA_RULE("t.tagged(tag, t.tagged(tag, x, k), k) -> x")
// CHECK-NEXT: emptyStruct: 2 -> 0
CASE(emptyStruct) {
  int k = 1 + opaque();
  show(tagged({}, tagged({}, makeBig(), k), k));
}

// CHECK-NEXT: padding: 4 -> 0
CASE(padding) {
  Padded x = flip(flip(Padded{'a', 2.5}));
  show(x.tag), show(x.value);
  Either y = flip(flip(Either{.text = "fifteen letters"}));
  for (char c : y.text)
    show(c);
}

// CHECK-NEXT: oddScalars: 6 -> 0
CASE(oddScalars) {
  show(flip(flip(opaque() == 0)));
  show(static_cast<double>(flip(flip(2.5L + opaque()))));
  show(static_cast<double>(flip(flip(static_cast<__int128>(7 + opaque()) << 70))));
}

struct Shape {
  Big big;
  TESSERA_PURE_OP("t.mirror(this: byref)") Shape mirror() const {
    return enter(), Shape{negated(big)};
  }
  TESSERA_PURE_OP("t.scale(this: byref, k)") Shape operator*(double k) const {
    enter();
    Shape result = *this;
    for (double &v : result.big.v)
      v *= k;
    return result;
  }
};
TESSERA_RULE("t.mirror(t.mirror(x)) -> x")
TESSERA_RULE("t.scale(t.scale(x, a), b) -> t.scale(x, a * b)")
// CHECK-NEXT: members: 5 -> 1
CASE(members) {
  Shape x{makeBig()};
  show((x.mirror().mirror() * 2 * 4 * (0.5 + opaque())).big);
}

template <typename T>
TESSERA_PURE_OP("t.minus(x: byref, sizeof(T))")
T minus(const T &x) {
  return enter(), -x;
}
template <typename T>
TESSERA_PURE_OP("t.same(x: byref)", sizeof(T))
T same(const T &x) {
  return enter(), x;
}
template <int N>
struct Array {
  int v[N];
  TESSERA_PURE_OP("t.reverse(this: byref)") Array reverse() const {
    enter();
    Array result;
    for (int i = 0; i < N; ++i)
      result.v[i] = v[N - 1 - i];
    return result;
  }
  TESSERA_PURE_OP("t.first(this: byref)") int first() const { return enter(), v[0]; }
  TESSERA_PURE_OP("t.final(this: byref)") int final() const { return enter(), v[N - 1]; }
};
TESSERA_RULE("t.minus(t.minus(x)) -> t.same(x)")
TESSERA_RULE("t.first(t.reverse(x)) -> t.final(x)")
// Only the rules instantiate `same` and `final`.
// CHECK-NEXT: templates: 8 -> 4
CASE(templates) {
  show(minus(minus(2.5F)));
  show(minus(minus(7)));
  show(Array<3>{{1, 2, 3}}.reverse().first());
  show(Array<40>{{1, 2, 3}}.reverse().first());
}

template <typename T>
struct Number {
  T v;
  TESSERA_PURE_OP("t.zero") static Number zero() { return enter(), Number{}; }
  TESSERA_PURE_OP("t.sub(a: byref, b: byref)")
  friend Number operator-(const Number &a, const Number &b) { return enter(), Number{a.v - b.v}; }
  TESSERA_PURE_OP("t.neg(a: byref)")
  friend Number operator-(const Number &a) { return enter(), Number{-a.v}; }
};
TESSERA_RULE("t.sub(t.zero(), a) -> t.neg(a)")
TESSERA_RULE("t.sub(t.neg(a), t.neg(a)) -> t.zero()")
// CHECK-NEXT: friendsAndStatics: 5 -> 2
CASE(friendsAndStatics) {
  show((Number<int>::zero() - Number<int>{3}).v);
  Number<long> x{4};
  show((-x - -x).v);
}

// As if from a header that can't be edited.
inline Pair foreign(const Pair &x) { return enter(), Pair{x.b, x.a}; }
TESSERA_PURE_OP("t.foreign(x: byref)") Pair foreign(const Pair &x);
__attribute__((always_inline)) TESSERA_PURE_OP("t.foreign(x)") inline int foreign(int x) {
  return enter(), -x;
}
TESSERA_RULE("t.foreign(t.foreign(x)) -> x")
// CHECK-NEXT: redeclaredOrInline: 4 -> 0
CASE(redeclaredOrInline) {
  show(foreign(foreign(Pair{1, 2})));
  show(foreign(foreign(3)));
}
