// RUN: tessera-opt %s --split-input-file --verify-diagnostics

func.func @initializer(%x: f32) {
  // expected-error @+1 {{needs an initializer of type 'f64', but has 'f32'}}
  %v = mem.variable = %x : f32 : !mem.ptr<f64>
  return
}

// -----

func.func @pointee(%p: !mem.ptr<f64>) {
  // expected-error @+1 {{needs 'f64' or a vector of it, but has 'vector<4xf32>'}}
  %v = mem.load %p : !mem.ptr<f64> -> vector<4xf32>
  return
}

// -----

func.func @mask(%p: !mem.ptr<f64>, %v: vector<4xf64>, %m: vector<8xi1>) {
  // expected-error @+1 {{needs a mask with one lane for each of 'vector<4xf64>'}}
  mem.store %v, %p if %m : vector<8xi1> : vector<4xf64> -> !mem.ptr<f64>
  return
}

// -----

func.func @barrier(%p: !mem.ptr<!mem.barrier>) {
  // expected-error @+1 {{cannot access a barrier}}
  %v = mem.load %p : !mem.ptr<!mem.barrier> -> !mem.barrier
  return
}
