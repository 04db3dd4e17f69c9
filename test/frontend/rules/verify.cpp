// RUN: %tessera-cxx -fplugin-arg-tessera-verify -fsanitize=address -fuse-ld=lld %s -o %t
// RUN: %t 0 | FileCheck %s --check-prefix=AGREE
// RUN: not %t 1 2>&1 | FileCheck %s -DRULE=integer
// RUN: not %t 2 2>&1 | FileCheck %s -DRULE=real
// RUN: not %t 3 2>&1 | FileCheck %s -DRULE=record
// RUN: not %t 4 2>&1 | FileCheck %s -DRULE=text
// RUN: not %t 5 2>&1 | FileCheck %s -DRULE=equatable
// RUN: not %t 6 2>&1 | FileCheck %s -DRULE=output
// RUN: %tessera-cxx -fuse-ld=lld %s -o %t && %t 1 | FileCheck %s --check-prefix=AGREE
// AGREE: finished
// CHECK: tessera: {{.*}}verify.cpp:{{[0-9]+}}: error: verify: the two sides of rule 'v.[[RULE]](
#include <cstdio>
#include <string>
#include <tessera/tessera.h>

struct Record {
  char tag;
  float v[5];
};
struct Equatable {
  const char *text;
  bool operator==(const Equatable &other) const { return *text == *other.text; }
};

// Each rule is true, up to rounding, unless its second operand is.
TESSERA_PURE_OP("v.integer") int integer(int x, bool lies) { return x + lies; }
TESSERA_PURE_OP("v.real") double real(double x, bool lies) { return x + 0.3 - 0.3 + lies * 1e-6; }
TESSERA_PURE_OP("v.record") Record record(Record x, bool lies) { return x.v[4] += lies, x; }
TESSERA_PURE_OP("v.text(x: byref, lies)") std::string text(const std::string &x, bool lies) {
  return lies ? x + "!" : x;
}
TESSERA_PURE_OP("v.equatable") Equatable equatable(Equatable x, bool lies) {
  return {x.text + (lies ? 1 : 2)};
}
TESSERA_PURE_OP("v.output(x: val=inout, lies)") void output(Record &x, bool lies) { x.tag += lies; }
TESSERA_RULE("v.integer(x, lies) -> x")
TESSERA_RULE("v.real(x, lies) -> x")
TESSERA_RULE("v.record(x, lies) -> x")
TESSERA_RULE("v.text(x, lies) -> x")
TESSERA_RULE("v.equatable(x, lies) -> x")
TESSERA_RULE("v.output(x, lies) -> x")

int main(int, char **argv) {
  int liar = argv[1][0] - '0';
  Record changed = record({'a', {1, 2, 3, 4, 5}}, liar == 3);
  output(changed, liar == 6);
  std::printf("%d %g %g %c %s %s finished\n", integer(1, liar == 1), real(0.1, liar == 2),
              real(__builtin_nan(""), false), changed.tag,
              text("a string that is not short", liar == 4).c_str(),
              equatable({"aba"}, liar == 5).text);
}
