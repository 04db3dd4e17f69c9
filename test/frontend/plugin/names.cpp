// Messages name an array as the source does.
// RUN: %tessera-cxx -S -emit-llvm -o %t.ll -Rpass=tessera -Xclang -verify %s
// RUN: %tessera-cxx -S -emit-llvm -o %t.ll -w -fplugin-arg-tessera-dump=stencil %s 2>&1 | FileCheck %s
// CHECK-DAG: stencil.name = "plate.now"
// CHECK-DAG: stencil.name = "plate.next"
// CHECK-DAG: stencil.name = "plate.rate"
#include <vector>

#define SWEEP(to, from)                                                                            \
  for (int x = 1; x < n; ++x)                                                                      \
  to[x] = from[x - 1]

struct Plate {
  float rate;
  float *now, *next;

  // expected-remark@+1 {{writing 'next'}}
  [[tessera::stencil]] void step(int n) const { SWEEP(next, now); }
};

void use(Plate &plate) { plate.step(99); }

// expected-remark@+1 {{writing 'plate.next'}}
[[tessera::stencil]] void byReference(Plate &plate, int n) {
  SWEEP(plate.next, plate.rate * plate.now);
}

// expected-remark@+1 {{writing 'plate.now'}}
[[tessera::stencil]] void byValue(Plate plate, int n) { SWEEP(plate.now, plate.next); }

/// Its only array needs no name of its own.
struct Grid {
  int size;
  std::vector<float> cells;
};

struct Model {
  Grid heat, flux;
  Plate *plate;
  float first[64], second[64];
};

// expected-remark@+1 {{writing 'model.flux', 'model.plate.next', 'model.first', 'model.second'}}
[[tessera::stencil]] void nested(Model *model, int n) {
  SWEEP(model->flux.cells, model->heat.cells);
  SWEEP(model->plate->next, model->heat.cells);
  SWEEP(model->first, model->heat.cells);
  SWEEP(model->second, model->heat.cells);
}

Plate shared;

// expected-remark@+1 {{writing 'shared.next'}}
[[tessera::stencil]] void global(int n) { SWEEP(shared.next, shared.now); }

template <class Solver>
// expected-remark@+1 {{writing 'solver.next'}}
[[tessera::stencil]] void generic(Solver &solver, int n) {
  SWEEP(solver.next, solver.now);
}
template void generic(Plate &, int);
