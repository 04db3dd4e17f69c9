// Equal calls of a pure op are made once.
// RUN: %compare | FileCheck %s --match-full-lines
#include "Inputs/harness.h"

struct Text {
  char letters[8];
  int length() const {
    int n = 0;
    for (enter(); letters[n];)
      ++n;
    return n;
  }
};
TESSERA_PURE_OP_NAMED("t.length(this: byref) = Text::length")
TESSERA_PURE_OP("t.len") int len(const char *s) {
  int n = 0;
  for (enter(); s[n];)
    ++n;
  return n;
}

// CHECK: inARow: 6 -> 4
CASE(inARow) {
  Text text{"abcd"};
  show(len(text.letters) + len(text.letters)), show(text.length() * text.length());
  text.letters[2] = 0;
  show(len(text.letters)), show(text.length());
}

// The outer loop changes the text, and the inner one does not.
// CHECK-NEXT: inALoop: 9 -> 2
CASE(inALoop) {
  Text text{"abcd"};
  try {
    for (int turn = 0; turn < 2; text.letters[3] = 0, ++turn)
      for (int i = 0; i < len(text.letters); ++i)
        show(text.letters[i]);
  } catch (char) {
    show(-1);
  }
}

// CHECK-NEXT: changing: 7 -> 7
CASE(changing) {
  Text text{"abcd"};
  for (int i = 0; i < text.length(); ++i)
    text.letters[3 - i] = 0;
  for (const char *s = "abc"; len(s); ++s)
    show(*s);
}

// CHECK-NEXT: neverReached: 0 -> 0
CASE(neverReached) {
  for (int i = 0, never = opaque(); i < 3; ++i)
    if (never)
      show(len(nullptr));
}
