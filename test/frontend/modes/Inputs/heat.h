// One kernel marked by the pragma, in a header so that it can be precompiled.
#pragma once

static inline void damp(float *a, int count) {
#pragma tessera stencil
  for (int x = 1; x < count; ++x)
#ifdef EXACT // for the wafer, where a cell cannot wait for its neighbour
    a[x] = 0.75F * a[x] + 0.125F;
#else
    a[x] = 0.75F * a[x] + 0.125F * a[x - 1];
#endif
}
