// One kernel makes vectors of each target's full width, and needs nothing but libc and OpenMP.

// DEFINE: %{asm} = %tessera-cc -O2 -S %s -o -
// RUN: %{asm} --target=x86_64-linux-gnu -march=skylake-avx512 | FileCheck %s --check-prefix=AVX512
// RUN: %{asm} --target=x86_64-linux-gnu -march=x86-64-v3 | FileCheck %s --check-prefix=AVX2
// RUN: %{asm} --target=x86_64-linux-gnu | FileCheck %s --check-prefix=SSE --implicit-check-not=kmpc
// RUN: %{asm} --target=aarch64-linux-gnu -fopenmp | FileCheck %s --check-prefix=ARM
// RUN: %tessera-cc -O0 -c --target=aarch64-linux-gnu -fopenmp %s -o %t.arm.o

// AVX512:      smooth{{.*}}.sweep:
// AVX512:      vfmadd{{.*}}ps {{.*}}%zmm
// AVX2:        smooth{{.*}}.sweep:
// AVX2:        vfmadd{{.*}}ps {{.*}}%ymm
// SSE:         smooth{{.*}}.sweep:
// SSE:         mulps
// ARM:         smooth{{.*}}.sweep:
// ARM:         fmla v{{[0-9]+}}.4s
// ARM:         __kmpc_fork_call

// On AArch64, threads take the caller's floating-point mode, and the runtime has landing pads.
// RUN: %{asm} --target=aarch64-linux-gnu -fopenmp -mbranch-protection=standard > %t.s
// RUN: FileCheck %s --check-prefix=MODE < %t.s
// RUN: FileCheck %s --check-prefix=PAD < %t.s
// MODE:     msr FPCR
// PAD:      {{^}}tesseraHostRunTiles.{{[0-9A-F]+}}:
// PAD:      %bb.0:
// PAD-NEXT: hint #34

// What the source guards is no poison, and the runtime assumes nothing of the user's types.
// RUN: %tessera-cc -O0 -S -emit-llvm -DGUARDED %s -o - \
// RUN:   | FileCheck %s --check-prefix=DEFINED --implicit-check-not='!tbaa'
// DEFINED:      define {{.*}}@guarded.host.sweep
// DEFINED:      %[[WHOLE:[0-9]+]] = fptosi
// DEFINED-NEXT: freeze {{.*}} %[[WHOLE]]
// DEFINED:      %[[BIT:[0-9]+]] = shl {{.*}}, %
// DEFINED-NEXT: freeze {{.*}} %[[BIT]]

// Two objects share one runtime, and link as C.
// RUN: %tessera-cc -O2 -fPIC -c %s -o %t.first.o
// RUN: %tessera-cc -O0 -fPIC -c %s -Dsmooth=second -o %t.second.o
// RUN: %cc -shared -Wl,-z,defs %t.first.o %t.second.o -o %t.so
// RUN: llvm-nm -D --defined-only %t.so | FileCheck %s --check-prefix=EXPORTS --implicit-check-not=essera
// EXPORTS: T second
// EXPORTS: T smooth
// EXPORTS: V tesseraQueueChances

__attribute__((tessera_stencil)) void smooth(float *u, float *v, long n, int steps) {
  for (int t = 0; t < steps; ++t) {
    for (long i = 1; i < n - 1; ++i)
      for (long j = 1; j < n - 1; ++j)
        v[i * n + j] = 0.3f * u[i * n + j - 1] + u[(i + 1) * n + j];
    float *old = u;
    u = v;
    v = old;
  }
}

#ifdef GUARDED
__attribute__((tessera_stencil)) void guarded(const float *u, int *bits, long n) {
  for (long i = 0; i < n; ++i)
    bits[i] = u[i] >= 0 && u[i] < 31 ? 1 << (int)u[i] : 0;
}
#endif
