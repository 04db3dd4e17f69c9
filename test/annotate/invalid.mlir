// RUN: tessera-opt %s --split-input-file --verify-diagnostics --llvm-to-tessera

tessera.graph "f" {
  // expected-error@+1 {{calls @la.inv, which is not a 'tessera.define'}}
  %0 = tessera.call @la.inv() site 0
}

// -----

tessera.define @la.inv(1) = "inv"
tessera.graph "f" {
  // expected-error@+1 {{expects 1 operands, but has 0}}
  %0 = tessera.call @la.inv() site 0
}

// -----

tessera.define @la.inv(1) = "inv"
tessera.graph "f" {
  %0 = tessera.constant 2.0
  // expected-error@+1 {{must be pure exactly if @la.inv is}}
  %1 = tessera.call pure @la.inv(%0) site 0
}

// -----

// expected-error@+1 {{'tessera.library' can't hold "huge"}}
module attributes {tessera.library = {types = [{kind = "huge"}]}} {}

// -----

// expected-error@+1 {{op 'la.inv' names an unknown type}}
module attributes {tessera.library = {ops = [{name = "la.inv", result = 3}]}} {}

// -----

// expected-error@+1 {{op 'la.inv' does not fit the signature of 'inv'}}
module attributes {tessera.library = {ops = [{name = "la.inv", symbol = "inv"}]}} {
  llvm.func @inv(i32)
}

// -----

// expected-error@+1 {{needs a definition of 'missing'}}
module attributes {tessera.library = {
  ops = [{name = "la.inv"}], rules = [{instances = [{nodes = [{index = 0}], right = "missing"}]}]}} {}
