// RUN: tessera-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{needs layout arguments ('i16', 'i16', 'i16', 'i16', 'i32'), but has}}
csl_wrapper.module "k" for "wse3" params [#csl_wrapper.param<"depth" : i32>] layout {
^bb0(%x: i16, %y: i16, %width: i16, %height: i16):
  csl_wrapper.yield []
} program {
  csl_wrapper.yield []
}

// -----

// expected-error @+1 {{has two parameters named 'width'}}
csl_wrapper.module "k" for "wse3" params [] layout {
^bb0(%x: i16, %y: i16, %width: i16, %height: i16):
  csl_wrapper.yield ["width"] %x : i16
} program {
  csl_wrapper.yield []
}

// -----

// expected-error @+1 {{the default 40000 of "depth" does not fit 'i16'}}
func.func private @f() attributes {p = #csl_wrapper.param<"depth" default = 40000 : i16>}

// -----

func.func @merge(%ready: !csl_wrapper.struct, %size: i16) {
  // expected-error @+1 {{takes either named fields or one ready struct}}
  %m = csl_wrapper.import "a.csl" ["", "size"] (%ready, %size : !csl_wrapper.struct, i16)
  return
}
