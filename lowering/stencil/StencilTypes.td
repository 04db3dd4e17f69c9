#ifndef TESSERA_STENCIL_TYPES_TD
#define TESSERA_STENCIL_TYPES_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def Stencil_Dialect : Dialect {
  let name = "stencil";
  let cppNamespace = "::tessera::stencil";
  let summary = "Time loops of sweeps over grids";
  let description = [{
    A *kernel* is a `func.func` with the unit attribute `stencil.kernel`. Its arguments are fields
    and scalars (`index`, integers and floats), each with the user's name in `stencil.name`, and
    its results are scalars. Its body holds pure scalar ops, `stencil.sweep`s and `stencil.loop`s.

    The caller guarantees that a field that is written shares no cell with any other field, that
    the cells inside a field's bounds are all different, and that every access that is not masked
    off lies inside those bounds.

    Scalar code is `arith`, `math`, `stencil.muladd` and `stencil.call`. It has no branches and
    cannot trap: a branch in the source becomes `arith.select` and masks on reads and writes.
  }];
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = [{ void registerXdslForms(); }];
}

def Stencil_FieldType : TypeDef<Stencil_Dialect, "Field"> {
  let mnemonic = "field";
  let summary = "mutable storage for a grid of 1 to 3 dimensions";
  let description = [{
    `!stencil.field<?x?xf32>` has run-time bounds and strides, and `!stencil.field<[-1,9]xf32>`
    has constant, half-open bounds. Coordinates are absolute and may be negative.

    Cells along the last dimension are `step` elements apart, 1 by default. A member of an array
    of structs is `!stencil.field<?xf32, step 5>`. The first `tables` dimensions go through a table
    of pointers: a `float **` is `!stencil.field<?x?xf32, tables 1>`.
  }];
  let parameters = (ins
    "unsigned":$rank,
    "::mlir::Type":$elementType,
    ArrayRefParameter<"int64_t", "empty if the bounds are run-time values">:$lower,
    ArrayRefParameter<"int64_t", "empty if the bounds are run-time values">:$upper,
    "int64_t":$step,
    "unsigned":$tables);
  let builders = [
    TypeBuilderWithInferredContext<(ins "unsigned":$rank, "::mlir::Type":$elementType,
                                        CArg<"int64_t", "1">:$step, CArg<"unsigned", "0">:$tables), [{
      return $_get(elementType.getContext(), rank, elementType, ::llvm::ArrayRef<int64_t>(),
                   ::llvm::ArrayRef<int64_t>(), step, tables);
    }]>
  ];
  let extraClassDeclaration = [{
    bool hasStaticBounds() const { return !getLower().empty(); }
  }];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

include "lowering/stencil/XdslTypes.td"

#endif
