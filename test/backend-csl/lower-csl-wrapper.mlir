// RUN: tessera-opt %s --lower-csl-wrapper --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: csl.module "tag" "layout.csl"
// CHECK: %[[WIDTH:.*]] = csl.param "width" = 3 : i16
// CHECK: %[[HEIGHT:.*]] = csl.param "height" : i16
// CHECK: %[[DEPTH:.*]] = csl.param "depth" = 16 : i16
// CHECK: %[[TWICE:.*]] = arith.addi %[[DEPTH]], %[[DEPTH]]
// CHECK: %[[SIZES:.*]] = csl.const_struct ["columns", "slots"](%[[WIDTH]], %[[TWICE]] : i16, i16)
// CHECK: %[[LIB:.*]] = csl.import_module "ring.csl"(%[[SIZES]])
// CHECK: csl.layout
// CHECK: csl.set_rectangle %[[WIDTH]], %[[HEIGHT]]
// CHECK: scf.for %[[X:.*]] = %{{.*}} to %[[WIDTH]]
// CHECK: %[[COLUMN:.*]] = csl.member_call %[[LIB]] "column"(%[[X]])
// CHECK: scf.for %[[Y:.*]] = %{{.*}} to %[[HEIGHT]]
// CHECK: %[[DIAGONAL:.*]] = arith.cmpi eq, %[[X]], %[[Y]]
// CHECK: %[[PARAMS:.*]] = csl.const_struct ["depth", "onDiagonal", "column"](%[[DEPTH]], %[[DIAGONAL]], %[[COLUMN]] :
// CHECK: csl.set_tile_code %[[X]], %[[Y]], "program.csl", %[[PARAMS]]
// CHECK: csl.export_name "buf" as !csl_wrapper.pointer<f32>
// CHECK: csl.export_name "go"

// CHECK-LABEL: csl.module "tag" "program.csl"
// CHECK: csl.param "depth" : i16
// CHECK: csl.param "onDiagonal" : i1
// CHECK: %[[READY:.*]] = csl.param "column" : !csl_wrapper.struct
// CHECK: csl.import_module "ring.csl"(%[[READY]])
// CHECK: csl.zeros
// CHECK: csl.export_symbol "buf"
// CHECK: csl.func "go"
csl_wrapper.module "tag" for "wse3" params [#csl_wrapper.param<"depth" default = 16 : i16>]
    attributes {width = 3 : i16} layout {
^bb0(%x: i16, %y: i16, %width: i16, %height: i16, %depth: i16):
  %diagonal = arith.cmpi eq, %x, %y : i16
  %twice = arith.addi %depth, %depth : i16
  %ring = csl_wrapper.import "ring.csl" ["columns", "slots"] (%width, %twice : i16, i16)
  %column = csl_wrapper.call %ring "column"(%x) : (i16) -> !csl_wrapper.struct
  csl_wrapper.yield ["onDiagonal", "column"] %diagonal, %column : i1, !csl_wrapper.struct
} program {
^bb0(%width: i16, %height: i16, %depth: i16, %diagonal: i1, %column: !csl_wrapper.struct):
  %ring = csl_wrapper.import "ring.csl" [""] (%column : !csl_wrapper.struct)
  %size = arith.index_cast %depth : i16 to index
  %buffer = memref.alloc(%size) : memref<?xf32>
  %pointer = csl_wrapper.address_of %buffer : memref<?xf32> -> !csl_wrapper.pointer<f32>
  csl_wrapper.export "buf" = %pointer : !csl_wrapper.pointer<f32>
  csl_wrapper.entry "go" {
    csl_wrapper.call %ring "start"() : () -> ()
  }
  csl_wrapper.yield []
}

// -----

csl_wrapper.module "tag" for "wse3" params [] layout {
^bb0(%x: i16, %y: i16, %width: i16, %height: i16):
  // expected-error @+1 {{an import is at the top of its file, so it cannot depend on x or y}}
  %ring = csl_wrapper.import "ring.csl" ["row"] (%y : i16)
  csl_wrapper.yield []
} program {
^bb0(%width: i16, %height: i16):
  csl_wrapper.yield []
}

// -----

func.func @undocumented(%d: !csl.dsd) {
  // expected-error @+1 {{has sources of the form DDD, but @fmacs takes DDs}}
  csl.dsd_operation "fmacs"(%d, %d, %d, %d) : !csl.dsd, !csl.dsd, !csl.dsd
  return
}
