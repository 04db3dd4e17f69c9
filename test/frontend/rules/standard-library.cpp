// RUN: %compare | FileCheck %s --match-full-lines
#include "Inputs/harness.h"

#include <string>
#include <vector>

template <typename T>
TESSERA_PURE_OP("c.ref(x: byref)")
T reversed(const T &x) {
  return enter(), T(x.rbegin(), x.rend());
}
template <typename T>
TESSERA_PURE_OP("c.val(x)")
T reversedCopy(T x) {
  enter();
  x = T(x.rbegin(), x.rend());
  return x;
}
TESSERA_RULE("c.ref(c.ref(x)) -> x")
TESSERA_RULE("c.val(c.val(x)) -> x")

template <typename T>
static void showAll(const T &x) {
  for (auto element : x)
    show(element);
}

template <typename T>
static void everyForm(T x) {
  showAll(reversed(reversed(x)));
  showAll(reversedCopy(reversedCopy(x)));
  T y = reversed(x);
  y = reversed(y);
  showAll(y), showAll(x);
}

// A short string points into itself.
// CHECK: shortString: 6 -> 0
CASE(shortString) { everyForm<std::string>("short"); }
// CHECK-NEXT: longString: 6 -> 0
CASE(longString) { everyForm<std::string>("too long to be stored inside the object"); }
// CHECK-NEXT: vector: 6 -> 0
CASE(vector) { everyForm<std::vector<int>>({1, 2, 4}); }

// CHECK-NEXT: noRuleFires: 1 -> 1
CASE(noRuleFires) { showAll(reversed(std::string("short"))); }

// CHECK-NEXT: elements: 2 -> 0
CASE(elements) {
  std::vector<std::string> words{"one", "two"};
  std::string once = reversed(words[1]);
  if (words.size() == 2)
    showAll(reversed(once));
}

// CHECK-NEXT: changedInBetween: 6 -> 6
CASE(changedInBetween) {
  std::string x = "abc";
  char *early = x.data();
  std::string first = reversed(x);
  *early = 'z';
  showAll(reversed(first));
  std::string second = reversed(x);
  x += "def";
  showAll(reversed(second));
  std::string third = reversed(x);
  third[0] = 'y';
  showAll(reversed(third));
}
