// RUN: tessera-opt %s --csl-stencil-to-csl-wrapper=target=wse2 | tessera-opt | FileCheck %s

// CHECK: csl_wrapper.module "clear" for "wse2" params [#csl_wrapper.param<"block_x" : i16>]
// CHECK-SAME: version = 1
// CHECK-NEXT: ^bb0(%[[X:.*]]: i16, %[[Y:.*]]: i16, %[[W:.*]]: i16, %[[H:.*]]: i16, %{{.*}}: i16):
// CHECK: %[[MEMCPY:.*]] = csl_wrapper.import "<memcpy/get_params>" ["width", "height"](%[[W]], %[[H]] :
// CHECK: %[[ROUTING:.*]] = csl_wrapper.import "routes.csl"
// CHECK: %[[PARAMS:.*]] = csl_wrapper.call %[[MEMCPY]] "get_params"(%[[X]])
// CHECK: %[[ROUTES:.*]] = csl_wrapper.call %[[ROUTING]] "of_pe"(%[[X]], %[[Y]])
// CHECK: %[[BORDER:.*]] = arith.cmpi eq
// CHECK: csl_wrapper.yield ["memcpy_params", "routes", "isBorderRegionPE"] %[[PARAMS]], %[[ROUTES]], %[[BORDER]]
// CHECK: program {
// CHECK-NEXT: ^bb0({{.*}}, %[[BLOCK:[a-z0-9]*]]: i16, %[[OWN:[a-z0-9]*]]: !csl_wrapper.struct, {{.*}}, %[[FLAG:.*]]: i1):
// CHECK: %[[SYS:.*]] = csl_wrapper.import "<memcpy/memcpy>" [""](%[[OWN]] :
// CHECK: %[[SIZE:.*]] = arith.index_cast %[[BLOCK]]
// CHECK: %[[U:.*]] = memref.alloc(%[[SIZE]])
// CHECK: %[[POINTER:.*]] = csl_wrapper.address_of %[[U]]
// CHECK: csl_wrapper.export "u" = %[[POINTER]]
// CHECK: csl_wrapper.entry "clear" {
// CHECK: csl_stencil.window %[[U]]
// CHECK: scf.if %[[FLAG]]
// CHECK: csl_wrapper.call %[[SYS]] "unblock_cmd_stream"()
func.func @clear(%u: memref<?xf32> {csl_stencil.symbol = "u"}) {
  %block = csl_stencil.param "block_x" : i16
  csl_stencil.reserve %u[%block] : memref<?xf32>
  %x = csl_stencil.coordinate x
  %west = arith.constant 0 : i32
  %isWest = arith.cmpi eq, %x, %west : i32
  %border = csl_stencil.place "isBorderRegionPE" = %isWest : i1
  %first = arith.constant 0 : i16
  %pitch = arith.constant 1 : i16
  %all = csl_stencil.window %u[%first] counts(%block : i16) pitches(%pitch) : memref<?xf32>
  %zero = arith.constant 0.0 : f32
  scf.if %border {
    csl_stencil.vector %all = copy %zero : f32
  }
  return
}
