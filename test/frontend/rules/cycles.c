// Rewriting ends, with a warning, and the program is still right.
// RUN: %tessera-cc -c -o /dev/null -Xclang -verify -Xclang -verify-ignore-unexpected=note %s
// RUN: %compare -Wno-backend-plugin | FileCheck %s
#include "Inputs/harness.h"

TESSERA_PURE_OP("c.add") int add(int x, int y) { return enter(), x + y; }
TESSERA_PURE_OP("c.ping") int ping(int x) { return enter(), x; }
TESSERA_PURE_OP("c.pong") int pong(int x) { return enter(), x; }
TESSERA_PURE_OP("c.grow") int grow(int x) { return enter(), x; }
TESSERA_PURE_OP("c.zero") int zero(int x) { return enter(), 0; }
TESSERA_PURE_OP("c.fork") int split(int x) { return enter(), 0; }
TESSERA_RULE("c.add(x, y) -> c.add(y, x)")
TESSERA_RULE("c.ping(x) -> c.pong(x)")
TESSERA_RULE("c.pong(x) -> c.ping(x)")
TESSERA_RULE("c.grow(x) -> c.grow(c.grow(x))")
TESSERA_RULE("c.zero(x) -> c.zero(x + 1)")
TESSERA_RULE("if x > 0, c.fork(x) -> c.fork(x + 1) + c.fork(x + 2)")

// CHECK: commutes: 1 -> 1
// expected-warning@+1 {{these rules form a cycle: 'c.add(x, y) -> c.add(y, x)'}}
CASE(commutes) { show(add(1, opaque())); }
// CHECK: alternates: 1 -> 1
// expected-warning@+1 {{form a cycle: 'c.ping(x) -> c.pong(x)', 'c.pong(x) -> c.ping(x)'}}
CASE(alternates) { show(ping(2)); }
// CHECK: grows: 1 -> 2
// expected-warning@+1 {{form a cycle: 'c.grow(x) -> c.grow(c.grow(x))'}}
CASE(grows) { show(grow(3)); }
// CHECK: neverRepeats: 1 -> 1
// expected-warning@+1 {{at its limit; these rules may form a cycle: 'c.zero(x) -> c.zero(x + 1)'}}
CASE(neverRepeats) { show(zero(4)); }
TESSERA_PURE_OP("c.sub") int sub(int x, int y) { return enter(), x - y; }
TESSERA_PURE_OP("c.sum") int sum(int x, int y) { return enter(), x + y; }
TESSERA_PURE_OP("c.neg") int neg(int x) { return enter(), -x; }
TESSERA_PURE_OP("c.minus") int minus(int x) { return enter(), -x; }
TESSERA_RULE("c.sub(x, y) -> c.sum(x, c.neg(y))")
TESSERA_RULE("c.minus(c.sum(x, c.neg(y))) -> c.sub(y, x)")
// Each turn uses up a call, so this ends by itself.
// CHECK: isNoCycle: 3 -> 2
CASE(isNoCycle) { show(minus(minus(sub(7, 2)))); }
// CHECK: doubles: 1 ->
// expected-warning@+1 {{at its limit}}
CASE(doubles) { show(split(5)); }
