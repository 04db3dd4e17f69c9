// One kernel marked by the pragma, in a header so that it can be precompiled.
#pragma once

static inline void damp(float *a, int count) {
#pragma tessera stencil
  for (int x = 1; x < count; ++x)
    a[x] = 0.75F * a[x] + 0.125F * a[x - 1];
}
