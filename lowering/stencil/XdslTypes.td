// The attributes and types of xDSL's `stencil` dialect. StencilTypes.td includes this file.

def Xdsl_IndexAttr : AttrDef<Stencil_Dialect, "Offsets"> {
  let mnemonic = "index";
  let summary = "an offset in each dimension";
  let parameters = (ins ArrayRefParameter<"int64_t">:$values);
  let assemblyFormat = "`<` `[` $values `]` `>`";
}

def Xdsl_BoundsAttr : AttrDef<Stencil_Dialect, "Bounds"> {
  let mnemonic = "bounds";
  let summary = "a half-open box";
  let parameters = (ins ArrayRefParameter<"int64_t">:$lower, ArrayRefParameter<"int64_t">:$upper);
  let assemblyFormat = "`<` `[` $lower `]` `,` `[` $upper `]` `>`";
  let genVerifyDecl = 1;
}

def Xdsl_TempType : TypeDef<Stencil_Dialect, "Temp"> {
  let mnemonic = "temp";
  let summary = "an immutable grid, which need not have storage";
  let parameters = (ins "unsigned":$rank, "::mlir::Type":$elementType,
                        ArrayRefParameter<"int64_t">:$lower, ArrayRefParameter<"int64_t">:$upper);
  let hasCustomAssemblyFormat = 1;
}

def Xdsl_ResultType : TypeDef<Stencil_Dialect, "Result"> {
  let mnemonic = "result";
  let summary = "a cell that may be absent";
  let parameters = (ins "::mlir::Type":$elementType);
  let assemblyFormat = "`<` $elementType `>`";
}
