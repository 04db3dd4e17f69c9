// Handles, outputs, aliases, and what may lie between two calls.
// RUN: %compare | FileCheck %s --match-full-lines
#include "Inputs/harness.h"

typedef struct {
  double v[4];
} Vec;
static void showVec(const Vec *x) {
  for (int i = 0; i < 4; ++i)
    show(x->v[i]);
}

TESSERA_PURE_OP("p.add") double *pointeradd(double *p, int n) { return enter(), p + n; }
TESSERA_RULE("p.add(p.add(x, y), z) -> p.add(x, y + z)")
// CHECK: handles: 3 -> 1
CASE(handles) {
  double data[8] = {0};
  double *once = pointeradd(data, 5 + opaque());
  data[0] = 1;
  *pointeradd(pointeradd(once, -3), 1) = 7;
  show(data[3]);
}

TESSERA_PURE_OP("p.sum(p, n)") double sum(const double *p, int n) {
  enter();
  double total = 0;
  while (n--)
    total += *p++;
  return total;
}
TESSERA_PURE_OP("p.divide") double divide(double x, int n) { return enter(), x / n; }
TESSERA_PURE_OP("p.mean") double mean(const double *p, int n) { return sum(p, n) / n; }
TESSERA_RULE("p.divide(p.sum(p, n), n) -> p.mean(p, n)")
// CHECK-NEXT: readThroughHandle: 4 -> 3
CASE(readThroughHandle) {
  double data[2] = {1, 4};
  show(divide(sum(data, 2), 2));
  double total = sum(data, 2);
  data[1] = 100;
  show(divide(total, 2));
}

// Neither works if its output is its input.
TESSERA_PURE_OP("v.turn(out: val=out, x: val=in)") void turn(Vec *out, const Vec *x) {
  enter();
  for (int i = 0; i < 4; ++i)
    out->v[i] = x->v[(i + 1) % 4];
}
TESSERA_PURE_OP("v.turnTwice(out: val=out, x: val=in)")
static void turnTwice(Vec *out, const Vec *x) {
  enter();
  for (int i = 0; i < 4; ++i)
    out->v[i] = x->v[(i + 2) % 4];
}
TESSERA_RULE("v.turn(v.turn(x)) -> v.turnTwice(x)")
static void turnBoth(Vec *out, const Vec *x) {
  Vec once;
  turn(&once, x);
  turn(out, &once);
}
// CHECK-NEXT: outputs: 5 -> 3
CASE(outputs) {
  Vec x = {{1, 2, 3, 5}}, y;
  turnBoth(&y, &x);
  turnBoth(&x, &x);
  showVec(&x), showVec(&y);
  turnTwice(&y, &x);
  showVec(&y);
}

TESSERA_PURE_OP("v.isSame(a: val=in, b: val=in)") int isSame(const Vec *a, const Vec *b) {
  return enter(), a == b;
}
// CHECK-NEXT: addressesKept: 1 -> 1
CASE(addressesKept) {
  Vec x = {{1}};
  show(isSame(&x, &x));
}

TESSERA_PURE_OP("v.scale(x: val=inout, k)") void scale(Vec *x, double k) {
  enter();
  for (int i = 0; i < 4; ++i)
    x->v[i] *= k;
}
TESSERA_RULE("v.scale(x, 1) -> x")
TESSERA_RULE("v.scale(v.scale(x, a), b) -> v.scale(x, a * b)")
static Vec global = {{1, 2, 3, 5}};
// CHECK-NEXT: inPlace: 5 -> 1
CASE(inPlace) {
  double k = 4 + opaque();
  scale(&global, 2);
  scale(&global, k);
  scale(&global, 0.5);
  scale(&global, 2);
  showVec(&global);
  scale(&global, 1);
}

// CHECK-NEXT: inPlaceButRead: 2 -> 2
CASE(inPlaceButRead) {
  scale(&global, 2);
  showVec(&global);
  scale(&global, 4);
}

// CHECK-NEXT: neighbouringElements: 6 -> 6
CASE(neighbouringElements) {
  Vec row[4] = {{{1}}, {{2}}, {{3}}, {{5}}};
  for (Vec *at = row; at < row + 3; ++at) {
    scale(at, 2);
    scale(at + 1, 4);
  }
  for (int i = 0; i < 4; ++i)
    showVec(row + i);
}

TESSERA_PURE_OP("v.neg(x: byref)") Vec neg(const Vec *x) {
  return enter(), (Vec){{-x->v[0], -x->v[1], -x->v[2], -x->v[3]}};
}
TESSERA_RULE("v.neg(v.neg(x)) -> x")
__attribute__((noinline)) static void negTwice(const Vec *x, double *alias) {
  Vec once = neg(x);
  *alias = 9;
  Vec twice = neg(&once);
  showVec(&twice);
}
// CHECK-NEXT: operandAliased: 2 -> 2
CASE(operandAliased) {
  Vec x = {{1, 2, 3, 5}};
  negTwice(&x, &x.v[2]);
}

// CHECK-NEXT: changedOnOnePath: 4 -> 4
CASE(changedOnOnePath) {
  Vec x = {{1, 2, 3, 5}}, once = neg(&x);
  if (!opaque())
    once.v[3] = 0;
  Vec twice = neg(&once), again = neg(&x);
  for (int i = 0; i <= opaque(); ++i)
    x.v[i] = 8;
  Vec back = neg(&again);
  showVec(&twice), showVec(&back);
}

// CHECK-NEXT: unrelatedWork: 2 -> 0
CASE(unrelatedWork) {
  Vec x = {{1, 2, 3, 5}}, once = neg(&x);
  for (int i = 0; i < 2; ++i)
    show(i + opaque());
  Vec twice = neg(&once);
  showVec(&twice);
}

// Their addresses get out, but only after the calls. In a loop, after is also before.
static Vec *known;
static void (*volatile unknownCode)(void);
static void changeKnown(void) {
  if (known)
    known->v[0] += 1;
}
// CHECK-NEXT: exposedLater: 6 -> 4
CASE(exposedLater) {
  unknownCode = changeKnown;
  Vec x = {{1, 2, 3, 5}}, y = x, once = neg(&x);
  unknownCode();
  Vec twice = neg(&once);
  showVec(&twice), showVec(&x);
  for (int i = 0; i < 2; ++i) {
    Vec first = neg(&y);
    unknownCode();
    Vec second = neg(&first);
    showVec(&second);
    known = &y;
  }
  known = NULL;
}

// The right side needs a slot. One for each iteration would overflow the stack.
TESSERA_PURE_OP("v.first(x: byref)") double first(const Vec *x) { return enter(), x->v[0]; }
TESSERA_PURE_OP("v.negCopy(x)") Vec negCopy(Vec x) { return neg(&x); }
TESSERA_PURE_OP("v.half(x)") double half(double x) { return enter(), x / 2; }
TESSERA_RULE("v.first(v.negCopy(x)) -> -v.first(x)")
// CHECK-NEXT: slotsInALoop: 2000000 -> 1000000
CASE(slotsInALoop) {
  double total = 0;
  for (int i = 0; i < 1000000; ++i) {
    Vec once = negCopy((Vec){{i}});
    total += first(&once);
  }
  show(total);
}

static int depth;
TESSERA_OP("s.push") int push(int x) { return enter(), ++depth, x + 1; }
TESSERA_OP("s.pop") int pop(int x) { return enter(), --depth, x - 1; }
TESSERA_RULE("s.pop(s.push(x)) -> x")
// CHECK-NEXT: impureTogether: 2 -> 0
CASE(impureTogether) {
  int pushed = push(4);
  show(pop(pushed)), show(depth);
}
// CHECK-NEXT: impureApart: 2 -> 2
CASE(impureApart) {
  int pushed = push(4), seen = depth;
  show(pop(pushed)), show(seen);
}
// CHECK-NEXT: impureShared: 2 -> 2
CASE(impureShared) {
  int pushed = push(4);
  show(pop(pushed)), show(pushed), show(depth);
}
// CHECK-NEXT: impureOnOnePath: 1 -> 1
CASE(impureOnOnePath) {
  int unknown = opaque(), pushed = push(4);
  if (unknown)
    show(pop(pushed));
  show(depth);
}
// CHECK-NEXT: onlyPureCallsGo: 2 -> 1
CASE(onlyPureCallsGo) {
  push(1);
  half(1);
  show(depth);
}
