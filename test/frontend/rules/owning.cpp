// Objects with constructors and destructors. The harness also throws from each op and each copy.
// RUN: %compare | FileCheck %s --match-full-lines
#include "Inputs/harness.h"

#include <initializer_list>
#include <utility>

struct Box {
  int *value;

  Box() : Box(0) {}
  explicit Box(int v) : value((mayThrow(), new int(v))) { ++liveObjects; }
  Box(const Box &other) : Box(*other.value) {}
  Box(Box &&other) noexcept : value(other.value) { other.value = nullptr, ++liveObjects; }
  Box &operator=(const Box &other) { return *this = Box(other); }
  Box &operator=(Box &&other) noexcept { return std::swap(value, other.value), *this; }
  ~Box() { delete value, --liveObjects; }
};
static void show(const Box &x) { show(x.value ? *x.value : -999); }

TESSERA_PURE_OP("b.neg(x: byref)") Box neg(const Box &x) { return enter(), Box(-*x.value); }
TESSERA_PURE_OP("b.take(x)") Box take(Box x) { return enter(), *x.value = -*x.value, x; }
TESSERA_PURE_OP("b.add(x: byref, y: byref)") Box add(const Box &x, const Box &y) {
  return enter(), Box(*x.value + *y.value);
}
TESSERA_PURE_OP("b.sub(x: byref, y: byref)") Box sub(const Box &x, const Box &y) {
  return enter(), Box(*x.value - *y.value);
}
TESSERA_PURE_OP("b.mul(x: byref, k)") Box mul(const Box &x, int k) {
  return enter(), Box(*x.value * k);
}
TESSERA_PURE_OP("b.get(x: byref)") int get(const Box &x) noexcept { return count(), *x.value; }
TESSERA_PURE_OP("b.getNeg(x: byref)") int getNeg(const Box &x) { return enter(), -*x.value; }
TESSERA_PURE_OP("b.into(out: val=out, x: byref)") void negInto(Box &out, const Box &x) {
  enter();
  *out.value = 0;
  *out.value -= *x.value;
}
TESSERA_RULE("b.neg(b.neg(x)) -> x")
TESSERA_RULE("b.take(b.take(x)) -> x")
TESSERA_RULE("b.add(x, b.neg(y)) -> b.sub(x, y)")
TESSERA_RULE("b.sub(x, x) -> b.mul(x, 0)")
TESSERA_RULE("b.add(b.mul(x, k), b.mul(y, k)) -> b.mul(b.add(x, y), k)")
TESSERA_RULE("if k > 0, b.mul(b.neg(x), k) -> b.mul(x, -k)")
TESSERA_RULE("b.get(b.neg(x)) -> b.getNeg(x)")

// CHECK: nested: 2 -> 0
CASE(nested) {
  Box x(3);
  Box y = neg(neg(x));
  *x.value = 4;
  show(x), show(y);
}

// CHECK-NEXT: statements: 2 -> 0
CASE(statements) {
  Box x(3);
  Box once = neg(x);
  Box unrelated(5);
  Box copy = once;
  Box moved = std::move(copy);
  Box twice = neg(moved);
  show(twice), show(unrelated);
}

// CHECK-NEXT: assigned: 2 -> 0
CASE(assigned) {
  Box x(3), once, twice;
  once = neg(x);
  twice = neg(once);
  show(twice);
}

// CHECK-NEXT: reassigned: 2 -> 0
CASE(reassigned) {
  Box x(3);
  Box y = neg(x);
  y = neg(y);
  show(y);
}

// CHECK-NEXT: byValue: 2 -> 0
CASE(byValue) {
  Box x(3);
  show(take(take(x))), show(x);
}

// CHECK-NEXT: movedIn: 2 -> 0
CASE(movedIn) {
  Box x(3);
  Box &source = x;
  show(take(take(std::move(source)))), show(x);
}

static Box inner(const Box &x) {
  Box result = neg(x);
  return result;
}
static Box outer(const Box &x) { return inner(x); }
// CHECK-NEXT: wrappers: 2 -> 0
CASE(wrappers) {
  Box x(3);
  show(outer(inner(x)));
}

// CHECK-NEXT: lambda: 2 -> 0
CASE(lambda) {
  Box x(3);
  auto once = [&] { return neg(x); };
  show(neg(once()));
}

// CHECK-NEXT: newTemporaries: 3 -> 2
CASE(newTemporaries) {
  Box x(3), y(5);
  int k = 2 + opaque();
  show(add(mul(x, k), mul(y, k)));
}

// CHECK-NEXT: ruleAfterRule: 2 -> 1
CASE(ruleAfterRule) {
  Box x(3);
  Box copy = x;
  show(add(x, neg(copy)));
}

// CHECK-NEXT: tested: 6 -> 5
CASE(tested) {
  Box x(3);
  for (int k = -1; k < 2; ++k)
    show(mul(neg(x), k));
}

// CHECK-NEXT: conditional: 2 -> 0
CASE(conditional) {
  Box x(3);
  show(opaque() ? x : neg(neg(x)));
}

// The right side takes over the exceptional edge of the inner call.
// CHECK-NEXT: outerCannotThrow: 2 -> 1
CASE(outerCannotThrow) {
  Box x(3);
  show(get(neg(x)));
}

// CHECK-NEXT: unused: 3 -> 0
CASE(unused) {
  Box x(3);
  take(x);
  Box y = sub(neg(x), x);
  show(x);
}

// CHECK-NEXT: sharedButFree: 2 -> 1
CASE(sharedButFree) {
  Box x(3);
  Box once = neg(x);
  Box twice = neg(once);
  show(once), show(twice);
}

// CHECK-NEXT: sharedAndCostly: 2 -> 2
CASE(sharedAndCostly) {
  Box x(3), y(5);
  Box once = neg(y);
  Box sum = add(x, once);
  show(once), show(sum);
}

// CHECK-NEXT: outsideTheLoop: 4 -> 4
CASE(outsideTheLoop) {
  Box x(3), y(5);
  Box once = neg(y);
  for (int i = 0; i < 3; ++i)
    x = add(x, once);
  show(x);
}

// CHECK-NEXT: operandAssigned: 2 -> 2
CASE(operandAssigned) {
  Box x(3);
  Box once = neg(x);
  x = Box(4);
  show(neg(once));
}

// CHECK-NEXT: operandDestroyed: 2 -> 2
CASE(operandDestroyed) {
  Box once = neg(Box(3));
  show(neg(once));
}

// CHECK-NEXT: operandMoved: 2 -> 2
CASE(operandMoved) {
  Box x(3);
  Box once = neg(x);
  Box thief = std::move(x);
  show(neg(once));
}

// CHECK-NEXT: ownedMemoryChanged: 5 -> 5
CASE(ownedMemoryChanged) {
  Box x(3);
  int *early = x.value;
  Box once = neg(x), copy = x;
  *early = 4;
  show(neg(once));
  Box other = neg(x);
  *other.value = 9;
  show(neg(other));
  *early = 5;
  show(sub(x, copy));
}

// CHECK-NEXT: pointerSurvivesMove: 1 -> 1
CASE(pointerSurvivesMove) {
  Box x(3), y(5);
  int *early = x.value;
  Box thief = std::move(x);
  negInto(thief, y);
  show(*early);
}

TESSERA_PURE_OP("b.opposite(x: byref)") int opposite(const int &x) { return enter(), -x; }
TESSERA_RULE("b.opposite(b.opposite(x)) -> x")
// CHECK-NEXT: ownerOfOperandChanges: 3 -> 3
CASE(ownerOfOperandChanges) {
  Box x(3), y(5);
  int once = opposite(*x.value);
  negInto(x, y);
  show(opposite(once)), show(x);
}

// CHECK-NEXT: seenByHandler: 2 -> 1
CASE(seenByHandler) {
  Box x(3), once;
  try {
    once = neg(x);
    show(neg(once));
    throw 'c';
  } catch (char) {
    show(once);
  }
}

struct Unique : Box {
  using Box::Box;
  Unique(Unique &&) = default;
};
TESSERA_PURE_OP("b.flip(x)") Unique flip(Unique x) {
  return enter(), *x.value = -*x.value, std::move(x);
}
TESSERA_RULE("b.flip(b.flip(x)) -> x")
// CHECK-NEXT: moveOnly: 2 -> 0
CASE(moveOnly) { show(flip(flip(Unique(3)))); }

TESSERA_RULE("b.into(b.into(x)) -> x")
// CHECK-NEXT: outputParameter: 2 -> 0
CASE(outputParameter) {
  Box x(3), once, twice;
  negInto(once, x);
  negInto(twice, once);
  show(twice);
}

// Wrong if its output is its input, which the left side never was.
TESSERA_PURE_OP("b.doubleInto(out: val=out, x: byref)") void doubleInto(Box &out, const Box &x) {
  enter();
  *out.value = 0;
  *out.value += 2 * *x.value;
}
TESSERA_PURE_OP("b.minusTwo(out: val=out, x: byref)") void minusTwo(Box &out, const Box &x) {
  enter();
  *out.value = 0;
  *out.value -= 2 * *x.value;
}
TESSERA_RULE("b.doubleInto(b.into(x)) -> b.minusTwo(x)")
// CHECK-NEXT: outputMayBeOperand: 4 -> 3
CASE(outputMayBeOperand) {
  Box x(3), y(5);
  for (Box *out : {&x, &y}) {
    Box once;
    negInto(once, x);
    doubleInto(*out, once);
  }
  show(x), show(y);
}
