// A left side that compares a call with a number, and the pack that is made of such rules.
// RUN: %compare | FileCheck %s --match-full-lines
// RUN: %tessera-cxx -std=c++11 -c -o /dev/null -Rpass=tessera -Xclang -verify %s
#include "Inputs/harness.h"

#include <list>
#include <tessera/rules/algorithm.h>
#include <vector>

TESSERA_OP("n.digits") int digits(int x) { return count(), x > 99 ? 3 : x > 9 ? 2 : 1; }
TESSERA_RULE("n.digits(x) <= 1 -> x < 10")
TESSERA_RULE("n.digits(x) == 2 -> x > 9 && x < 100")

// CHECK: compared: 18 -> 6
CASE(compared) {
  for (int x : {5, 50, 500}) {
    show(digits(x) <= 1); // expected-remark {{x < 10}}
    show(digits(x) >= 2); // expected-remark {{x < 10}}
    show(1 < digits(x));  // expected-remark {{x < 10}}
    show(digits(x) != 2); // expected-remark {{x < 100}}
    show(digits(x) > 2);
    int kept = digits(x);
    show(kept > 1 ? kept : 0);
  }
}

// CHECK-NEXT: pack: 0 -> 0
CASE(pack) {
  std::vector<int> v(700, 1);
  v[3] = 2, v[255] = 3, v[256] = 4, v[699] = 5;
  std::list<int> list(v.begin(), v.end());
  for (int x = 0; x < 7; ++x) {
    show(std::count(v.begin(), v.end(), x) > 0);    // expected-remark {{> 0 -> std.has}}
    show(!std::count(list.begin(), list.end(), x)); // expected-remark {{!= 0 -> std.has}}
    show(std::count(v.begin(), v.end(), x) > 1);
  }
  show(std::distance(list.begin(), list.end()) != 0); // expected-remark {{std.empty}}
}
