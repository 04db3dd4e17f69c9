// RUN: %tessera-cc -fsyntax-only -fplugin-arg-tessera-help %s 2>&1 | FileCheck %s --check-prefix=HELP
// HELP: target=TARGET
// HELP: (host, wse2, wse3)
// HELP: dump=STAGE

// RUN: not %tessera-cc -fsyntax-only -fplugin-arg-tessera-fast %s 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: unknown Tessera option 'fast'
// RUN: not %tessera-cc -fsyntax-only -fplugin-arg-tessera-target=gpu %s 2>&1 | FileCheck %s --check-prefix=VALUE
// VALUE: error: 'gpu' is not a value of Tessera option 'target'; choose from host, wse2, wse3
// RUN: not %tessera-cc -fsyntax-only -fplugin-arg-tessera-out=%t %s 2>&1 | FileCheck %s --check-prefix=OUT
// OUT: error: Tessera option 'out' writes CSL

// RUN: %tessera-cc -S -emit-llvm -o %t.ll -fplugin-arg-tessera-dump=stencil %s 2>&1 | FileCheck %s --check-prefix=DUMP
// DUMP: func.func @smooth({{.*}} {stencil.name = "from"}
// DUMP: stencil.read %arg0[%{{.*}} - 1]

// Remarks appear only when asked for.
// RUN: %tessera-cc -S -emit-llvm -o %t.ll %s 2>&1 | count 0

// The wafer has no doubles, and `narrow` allows floats instead.
// RUN: not %tessera-cc -S -emit-llvm -o %t.ll -fplugin-arg-tessera-target=wse3 %s 2>&1 | FileCheck %s --check-prefix=DOUBLE
// RUN: rm -rf %t.out && %tessera-cc -S -emit-llvm -o %t.ll -fplugin-arg-tessera-target=wse3 -fplugin-arg-tessera-narrow -fplugin-arg-tessera-out=%t.out %s
// RUN: ls %t.out/smooth/layout.csl %t.out/smooth/program.csl %t.out/smooth/run.py %t.out/smooth/kernel.json

__attribute__((tessera_stencil)) void smooth(const double *from, double *to, int n) {
  for (int i = 1; i < n; ++i)
    // DOUBLE: options.c:[[#@LINE+1]]:{{.*}}: error:
    to[i] = from[i - 1] + from[i];
}
