// An output may own an input, or be built over one, and a copy may be only a slice.
// RUN: %compare | FileCheck %s --match-full-lines
#include "Inputs/harness.h"

#include <new>

struct Tree {
  Tree *child = nullptr;
  int value = 0;

  Tree() = default;
  Tree(const Tree &other) { *this = other; }
  // Like std::vector's, it assumes that neither tree is a part of the other.
  Tree &operator=(const Tree &other) {
    delete child;
    child = nullptr;
    child = other.child ? new Tree(*other.child) : nullptr;
    value = other.value;
    return *this;
  }
  ~Tree() { delete child; }
};
TESSERA_PURE_OP("t.negate(in: byref, out: val=out)") void negate(const Tree &in, Tree &out) {
  count(), out = in, out.value = -in.value;
}
TESSERA_RULE("t.negate(t.negate(x)) -> x")

__attribute__((noinline)) static void negateTwice(const Tree &in, Tree &out) {
  Tree once;
  negate(in, once);
  negate(once, out);
}

// CHECK: outputOwnsInput: 4 -> 4
CASE(outputOwnsInput) {
  Tree root;
  root.child = new Tree;
  root.child->value = 7;
  negateTwice(root, *root.child);
  negateTwice(*root.child->child, root);
  show(root.value);
}

// CHECK-NEXT: separateTrees: 2 -> 0
CASE(separateTrees) {
  Tree in, once, out;
  in.value = 3;
  negate(in, once);
  negate(once, out);
  show(out.value);
}

struct Row {
  double v[2];
  Row(double a, double b) : v{a, b} {}
  Row(const Row &other) : v{other.v[0], other.v[1]} {}
};
TESSERA_PURE_OP("r.neg(x: byref)") Row neg(const Row &x) { return count(), Row(-x.v[0], -x.v[1]); }
TESSERA_PURE_OP("r.rev(x: byref)") Row rev(const Row &x) { return count(), Row(x.v[1], x.v[0]); }
TESSERA_PURE_OP("r.both(x: byref)") __attribute__((noinline)) Row both(const Row &x) {
  Row result(0, 0);
  result.v[0] = -x.v[1];
  result.v[1] = -x.v[0];
  count();
  return result;
}
TESSERA_RULE("r.rev(r.neg(x)) -> r.both(x)")

// CHECK-NEXT: builtOverInput: 4 -> 3
CASE(builtOverInput) {
  Row x(1, 2);
  Row apart = rev(neg(x));
  Row once = neg(x);
  new (&x) Row(rev(once));
  show(x.v[0]), show(x.v[1]), show(apart.v[0]);
}

struct Shape {
  Shape() = default;
  Shape(const Shape &) = default;
  virtual ~Shape() = default;
  virtual double area() const { return 2; }
};
struct Large : Shape {
  double area() const override { return 50; }
};
TESSERA_PURE_OP("s.area") double area(Shape s) { return count(), s.area(); }
TESSERA_PURE_OP("s.twice") double twice(double x) { return count(), 2 * x; }
TESSERA_PURE_OP("s.doubled(s: byref)") double doubled(const Shape &s) {
  return count(), 2 * s.area();
}
TESSERA_RULE("s.twice(s.area(x)) -> s.doubled(x)")

// CHECK-NEXT: sliced: 2 -> 1
CASE(sliced) {
  Large large;
  show(twice(area(large)));
}
