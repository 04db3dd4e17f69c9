// What a launch refuses, what it leaves alone, and the way through the SDK's commands.
//
// RUN: %tessera-cc -O1 -fplugin-arg-tessera-target=wse3 -fplugin-arg-tessera-narrow %s -o %t \
// RUN:   -ltessera-rt
// RUN: %cc -w -O1 %s -o %t.plain
#include "Inputs/cells.h"
#include <string.h>

__attribute__((tessera_stencil)) void heat(double *u, double *v, long nx, long ny, long nz,
                                           long steps) {
  for (long t = 0; t < steps; ++t) {
    for (long i = 1; i < nx - 1; ++i)
      for (long j = 1; j < ny - 1; ++j)
        for (long k = 1; k < nz - 1; ++k) {
          long at = (i * ny + j) * nz + k;
          v[at] = 0.15 * (u[at - ny * nz] + u[at + ny * nz] + u[at - nz] + u[at + nz] + u[at - 1] +
                          u[at + 1]);
        }
    double *held = u;
    u = v;
    v = held;
  }
}

// Empty sweeps and no steps at all.
// RUN: %python %S/Inputs/compare.py %t.plain %t 2 5 5 3
// RUN: %python %S/Inputs/compare.py %t.plain %t 3 3 3 1
// RUN: %python %S/Inputs/compare.py %t.plain %t 5 5 5 0

// A grid that is larger than the wafer gets blocks, and no 16-bit size wraps.
// RUN: %python %S/Inputs/compare.py --fabric 755x1 %t.plain %t 40000 3 3 1 \
// RUN:   | FileCheck %s --check-prefix=LONG
// LONG: tessera: heat: wse3 755x1 PEs

// RUN: not %t 4 4 20000 1 2>&1 | FileCheck %s --check-prefix=DEEP
// DEEP: tessera: heat: error: not enough PE memory: a block of 1x1x20000 cells needs {{[0-9]+}}
// DEEP-SAME: bytes, and a PE has 49152; a last dimension of up to {{3[0-9][0-9][0-9]}} cells would

// What the message suggests does fit, and the simulator's own count of bytes agrees.
// RUN: not %t 4 4 20000 1 2>&1 | grep -o 'up to [0-9]*' | cut -c7- > %t.depth
// RUN: xargs -I DEPTH %t 4 4 DEPTH 1 < %t.depth > /dev/null
// RUN: env TESSERA_FABRIC=2x2 not %t 40 40 40 1 2>&1 | FileCheck %s --check-prefix=WIDE
// WIDE: a block of 20x20x40 cells {{.*}}; TESSERA_FABRIC=5x5 would fit
// RUN: env TESSERA_FABRIC=5x5 %t 40 40 40 1 > /dev/null

// RUN: env TESSERA_FABRIC=3x4 not %t 2000 2000 3 1 2>&1 | FileCheck %s --check-prefix=HUGE
// HUGE: not enough PE memory: a block of 667x500x3 cells needs {{[0-9]+}} bytes

// RUN: not %t 4 4 4 3000000000 2>&1 | FileCheck %s --check-prefix=STEPS
// STEPS: error: 3000000000 steps are more than the wafer's limit of 2147483647
// RUN: env TESSERA_FABRIC=3by4 not %t 4 4 4 1 2>&1 | FileCheck %s --check-prefix=FABRIC
// FABRIC: tessera: heat: error: TESSERA_FABRIC is '3by4', and must be WIDTHxHEIGHT
// RUN: env TESSERA_WSE=real not %t 4 4 4 1 2>&1 | FileCheck %s --check-prefix=DEVICE
// DEVICE: tessera: heat: error: TESSERA_WSE is 'real', and must be 'sim' or 'sdk'

// The SDK's commands give the same cells, and leave no files behind.
// RUN: rm -rf %t.tmp %t.bin && mkdir %t.tmp %t.bin
// RUN: env TESSERA_WSE=sdk TMPDIR=%t.tmp PATH=%build/libexec/tessera/sdk:/usr/bin:/bin \
// RUN:   %python %S/Inputs/compare.py %t.plain %t 7 6 5 3 | FileCheck %s --check-prefix=SDK
// SDK: tessera: heat: wse3 7x6 PEs, {{[1-9][0-9]*}} cycles
// RUN: not env TESSERA_WSE=sdk TMPDIR=%t.tmp PATH=%t.bin %t 4 4 4 1 2>&1 \
// RUN:   | FileCheck %s --check-prefix=MISSING
// MISSING: tessera: heat: error: TESSERA_WSE=sdk needs 'cslc' on PATH
// RUN: rmdir %t.tmp

int main(int argc, char **argv) {
  long nx = atol(argv[1]), ny = atol(argv[2]), nz = atol(argv[3]), cells = nx * ny * nz;
  NOISE(double, u, cells, 1.1, 2.3);
  NOISE(double, v, cells, 1.1, 2.3);
  double *before = memcpy(malloc(cells * sizeof(double)), v, cells * sizeof(double));
  heat(u, v, nx, ny, nz, atol(argv[4]));
  PRINT("heat", u);
  PRINT("heat", v);
  // The rim keeps all its bits, though the wafer held it as floats.
  long rimChanged = 0;
  for (long at = 0; at < cells; ++at)
    rimChanged += (at % nz == 0 || at < ny * nz) && v[at] != before[at];
  printf("rim: %ld\n", rimChanged);
}
