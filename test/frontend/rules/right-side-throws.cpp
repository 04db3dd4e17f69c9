// Where the left side can't throw, Clang has made no clean-ups for an exception to run.
// RUN: %tessera-cxx -fuse-ld=lld %s -o %t && %t && not --crash %t throw
#include <tessera/tessera.h>

TESSERA_PURE_OP("e.safe") int safe(int x) noexcept { return x; }
TESSERA_PURE_OP("e.risky") int risky(int x) { return x > 1 ? throw x : x; }
TESSERA_RULE("e.safe(x) -> e.risky(x)")

int main(int argc, char **) {
  try {
    return safe(argc) - 1;
  } catch (int) {
    return 0;
  }
}
