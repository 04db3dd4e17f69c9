// Marks on the time loop and on its callee do what `auto` does.
// RUN: %cc -O2 -w -DLOOP -DSWEEP %s -o %t.plain && %t.plain > %t.want
// RUN: %tessera-cc -O2 -Werror -DLOOP -Rpass=tessera -c %s -o %t.loop.o 2>&1 | FileCheck %s
// RUN: %tessera-cc -O2 -Werror -DLOOP -fplugin-arg-tessera-verify -c %s -o %t.verify.o
// RUN: %tessera-cc -O2 -Werror -DSWEEP %s %t.loop.o -o %t
// RUN: %summary %t 2>%t.log | diff - %t.want
// RUN: FileCheck %s --check-prefix=SUMMARY < %t.log
#include <stdio.h>

void smooth(float *to, const float *from, int n);

#ifdef SWEEP
__attribute__((tessera_stencil)) void smooth(float *to, const float *from, int n) {
  for (int x = 1; x < n - 1; ++x)
    to[x] = 0.3f * from[x - 1] + 0.5f * from[x] + 0.1f * from[x + 1];
}
#endif

#ifdef LOOP
int steps = 6;

int main(void) {
  static float a[300], b[300];
  for (int x = 0; x < 300; ++x)
    a[x] = (float)(x * x % 17);
#pragma tessera stencil
  for (int t = 0; t < steps; ++t) {
    // CHECK: marks.c:[[#@LINE-1]]:3: remark: the sweeps that this calls will share time tiles
    // SUMMARY: loop marks.c:[[#@LINE-2]] 5 {{.*}} 5.0 steps in a band{{$}}
    smooth(b, a, 300);
    smooth(a, b, 300);
  }
  for (int x = 0; x < 300; ++x)
    printf("%a\n", a[x]);
}
#endif
