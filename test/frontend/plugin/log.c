// A marked kernel says once that it fell back, even unasked. On the wafer that ends the program.
// RUN: %tessera-cc %s -o %t
// RUN: %t 2>&1 | FileCheck %s --check-prefix=ONCE --implicit-check-not=tessera
// RUN: env TESSERA_LOG=0 %t 2>&1 | count 0
// RUN: env TESSERA_LOG=1 %t 2>&1 | FileCheck %s --check-prefix=EACH
// RUN: %tessera-cc -fplugin-arg-tessera-target=wse3 %s -ltessera-rt -o %t.wafer
// RUN: not %t.wafer 2>&1 | FileCheck %s --check-prefix=WAFER
// ONCE: tessera: shift: original ('from' overlaps 'to')
// EACH: tessera: shift: host
// EACH-COUNT-2: tessera: shift: original ('from' overlaps 'to')
// WAFER: tessera: shift: error: 'from' overlaps 'to'

__attribute__((tessera_stencil)) void shift(const float *from, float *to, int n) {
  for (int i = 1; i < n; ++i)
    to[i] = from[i - 1];
}

int main(void) {
  float cells[16] = {1};
  shift(cells, cells + 8, 8);
  shift(cells, cells + 2, 8);
  shift(cells, cells, 8);
  return 0;
}
