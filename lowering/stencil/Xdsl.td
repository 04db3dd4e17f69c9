#ifndef TESSERA_STENCIL_XDSL_TD
#define TESSERA_STENCIL_XDSL_TD

// The ops of xDSL's `stencil` dialect, in the forms that xDSL prints. They only serve as input:
// `convert-apply-to-sweep` replaces them all.

include "lowering/stencil/StencilTypes.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Xdsl_Grid : AnyTypeOf<[Xdsl_TempType, Stencil_FieldType]>;

class Xdsl_Op<string mnemonic, list<Trait> traits = []> : Op<Stencil_Dialect, mnemonic, traits>;

class Xdsl_UnaryOp<string mnemonic, Type from, Type to> : Xdsl_Op<mnemonic> {
  let arguments = (ins from:$source);
  let results = (outs to:$result);
  let assemblyFormat = [{
    $source attr-dict-with-keyword `:` qualified(type($source)) `->` qualified(type($result))
  }];
}

def Xdsl_AllocOp : Xdsl_Op<"alloc"> {
  let summary = "A new field";
  let results = (outs Stencil_FieldType:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
}

def Xdsl_CastOp : Xdsl_UnaryOp<"cast", Stencil_FieldType, Stencil_FieldType> {
  let summary = "Gives a field its bounds";
}

def Xdsl_ExternalLoadOp : Xdsl_UnaryOp<"external_load", AnyType, Stencil_FieldType> {
  let summary = "Views foreign storage as a field";
}

def Xdsl_ExternalStoreOp : Xdsl_Op<"external_store"> {
  let summary = "Hands a field back to the storage that it views";
  let arguments = (ins Stencil_FieldType:$field, AnyType:$target);
  let assemblyFormat = [{
    $field `to` $target attr-dict-with-keyword `:` qualified(type($field)) `to` type($target)
  }];
}

def Xdsl_LoadOp : Xdsl_UnaryOp<"load", Stencil_FieldType, Xdsl_TempType> {
  let summary = "A snapshot of a field";
}

def Xdsl_BufferOp : Xdsl_UnaryOp<"buffer", Xdsl_TempType, Xdsl_Grid> {
  let summary = "Asks that a temp be given storage, which changes no value";
}

def Xdsl_StoreOp : Xdsl_Op<"store"> {
  let summary = "Writes a box of a temp to a field";
  let arguments = (ins Xdsl_TempType:$temp, Stencil_FieldType:$field, Xdsl_BoundsAttr:$bounds);
  let assemblyFormat = [{
    $temp `to` $field `` `(` $bounds `)` attr-dict-with-keyword
    `:` qualified(type($temp)) `to` qualified(type($field))
  }];
}

def Xdsl_ApplyOp : Xdsl_Op<"apply", [IsolatedFromAbove, SingleBlock, AttrSizedOperandSegments]> {
  let summary = "Computes each point of its results, or of the fields after `outs`";
  let arguments = (ins Variadic<AnyType>:$args, Variadic<Stencil_FieldType>:$dest,
                       OptionalAttr<Xdsl_BoundsAttr>:$bounds);
  let results = (outs Variadic<Xdsl_TempType>:$temps);
  let regions = (region SizedRegion<1>:$region);
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
}

def Xdsl_AccessOp : Xdsl_Op<"access", [Pure]> {
  let summary = "The cell at the current point plus a constant";
  let description = [{
    For a grid of lower rank, `offset_mapping` gives the dimension of the point that each of its own
    follows. The custom form writes `_` for the others.
  }];
  let arguments = (ins Xdsl_Grid:$grid, Xdsl_IndexAttr:$offset,
                       OptionalAttr<Xdsl_IndexAttr>:$offset_mapping);
  let results = (outs AnyType:$result);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

class Xdsl_CellOf<string grid> : TypesMatchWith<"the result is a cell", grid, "result",
    "::tessera::stencil::cellTypeOf($_self)">;

def Xdsl_DynAccessOp : Xdsl_Op<"dyn_access", [Pure, Xdsl_CellOf<"grid">]> {
  let summary = "The cell at coordinates that are known only at run time";
  let arguments = (ins Xdsl_Grid:$grid, Variadic<Index>:$indices, Xdsl_IndexAttr:$lb,
                       Xdsl_IndexAttr:$ub);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $grid `` `[` $indices `]` `in` $lb `:` $ub attr-dict-with-keyword `:` type($grid)
  }];
}

def Xdsl_IndexOp : Xdsl_Op<"index", [Pure]> {
  let summary = "A coordinate of the current point, plus that entry of the offset";
  let arguments = (ins IndexAttr:$dim, Xdsl_IndexAttr:$offset);
  let results = (outs Index:$result);
  let assemblyFormat = "$dim $offset attr-dict-with-keyword";
}

def Xdsl_StoreResultOp : Xdsl_Op<"store_result", [Pure,
    OptionalTypesMatchWith<"the value is the result's cell", "result", "value",
                           "::tessera::stencil::cellTypeOf($_self)">]> {
  let summary = "A cell to write, or with no operand none";
  let arguments = (ins Optional<AnyType>:$value);
  let results = (outs Xdsl_ResultType:$result);
  let assemblyFormat = "$value attr-dict-with-keyword `:` qualified(type($result))";
}

def Xdsl_ReturnOp : Xdsl_Op<"return", [Pure, Terminator, HasParent<"ApplyOp">]> {
  let summary = "Gives the cells of the current point";
  let arguments = (ins Variadic<AnyType>:$values, OptionalAttr<Xdsl_IndexAttr>:$unroll);
  let assemblyFormat = "$values (`unroll` $unroll^)? attr-dict-with-keyword `:` type($values)";
}

def Xdsl_CombineOp : Xdsl_Op<"combine", [Pure, AttrSizedOperandSegments]> {
  let summary = "Splices temps: `lower` below `index` along `dim`, and `upper` from there on";
  let arguments = (ins IndexAttr:$dim, IndexAttr:$index, Variadic<Xdsl_TempType>:$lower,
                       Variadic<Xdsl_TempType>:$upper, Variadic<Xdsl_TempType>:$lowerext,
                       Variadic<Xdsl_TempType>:$upperext);
  let results = (outs Variadic<Xdsl_TempType>:$temps);
  let assemblyFormat = [{
    $dim `at` $index `lower` `=` `(` $lower `:` qualified(type($lower)) `)`
    `upper` `=` `(` $upper `:` qualified(type($upper)) `)`
    (`lowerext` `=` $lowerext^ `:` qualified(type($lowerext)))?
    (`upperext` `=` $upperext^ `:` qualified(type($upperext)))?
    attr-dict-with-keyword `:` qualified(type($temps))
  }];
  let hasVerifier = 1;
}

def Xdsl_ReduceOp : Xdsl_Op<"reduce", [SingleBlock, SameTypeOperands]> {
  let summary = "A reduction that has no result, and so no effect";
  let arguments = (ins AnyType:$value, AnyType:$init);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$value `init` $init $region attr-dict `:` type($value)";
}

#endif
