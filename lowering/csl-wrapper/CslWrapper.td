#ifndef TESSERA_CSL_WRAPPER_TD
#define TESSERA_CSL_WRAPPER_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def CslWrapper_Dialect : Dialect {
  let name = "csl_wrapper";
  let cppNamespace = "::tessera::csl_wrapper";
  let summary = "A CSL layout and its PE program, in one op";
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

def CslWrapper_ParamAttr : AttrDef<CslWrapper_Dialect, "Param"> {
  let mnemonic = "param";
  let summary = "an integer parameter: `<\"depth\" : i16>` or `<\"depth\" default = 4 : i16>`";
  let parameters = (ins "::mlir::StringAttr":$key, "::mlir::IntegerType":$valueType,
                        OptionalParameter<"std::optional<int64_t>">:$defaultValue);
  let assemblyFormat = "`<` custom<Key>($key) (`default` `=` $defaultValue^)? `:` $valueType `>`";
  let genVerifyDecl = 1;
}

def CslWrapper_ImportedType : TypeDef<CslWrapper_Dialect, "Imported"> {
  let mnemonic = "imported";
  let summary = "an imported CSL module";
}

def CslWrapper_StructType : TypeDef<CslWrapper_Dialect, "Struct"> {
  let mnemonic = "struct";
  let summary = "a struct that exists at compile time";
}

def CslWrapper_PointerType : TypeDef<CslWrapper_Dialect, "Pointer"> {
  let mnemonic = "pointer";
  let summary = "a pointer to many elements";
  let parameters = (ins "::mlir::Type":$element);
  let assemblyFormat = "`<` $element `>`";
}

class CslWrapper_Op<string mnemonic, list<Trait> traits = []>
    : Op<CslWrapper_Dialect, mnemonic, traits>;

def CslWrapper_ModuleOp : CslWrapper_Op<"module", [IsolatedFromAbove]> {
  let summary = "States each parameter once, for both the layout and the program";
  let description = [{
    The properties reach both regions as block arguments:

    - the layout takes `x`, `y`, `width` and `height` (all `i16`), then the parameters;
    - the program takes `width` and `height`, the parameters, then what the layout yields.

    The layout region describes the one PE at (`x`, `y`). `width` and `height` have no value if the
    launcher chooses them.
  }];
  let arguments = (ins StrAttr:$program_name, StrAttr:$target, OptionalAttr<I16Attr>:$width,
                       OptionalAttr<I16Attr>:$height,
                       TypedArrayAttrBase<CslWrapper_ParamAttr, "parameters">:$params);
  let regions = (region SizedRegion<1>:$layout, SizedRegion<1>:$program);
  let assemblyFormat = [{
    $program_name `for` $target `params` $params attr-dict-with-keyword
    `layout` $layout `program` $program
  }];
  let hasRegionVerifier = 1;
}

def CslWrapper_YieldOp : CslWrapper_Op<"yield", [Pure, Terminator, HasParent<"ModuleOp">]> {
  let summary = "Ends a region; in the layout, it gives this PE's own parameters";
  let arguments = (ins StrArrayAttr:$fields, Variadic<AnyType>:$values);
  let assemblyFormat = "$fields attr-dict ($values^ `:` type($values))?";
  let hasVerifier = 1;
}

def CslWrapper_ImportOp : CslWrapper_Op<"import"> {
  let summary = "Imports a file, or a library named in angle brackets";
  let description = [{
    The operands become the named fields of its parameter struct. An operand named "" is a ready
    struct, and must be the only one, as CSL can no longer merge structs.
  }];
  let arguments = (ins StrAttr:$module, StrArrayAttr:$fields, Variadic<AnyType>:$values);
  let results = (outs CslWrapper_ImportedType:$result);
  let assemblyFormat = "$module $fields attr-dict (`(` $values^ `:` type($values) `)`)?";
  let hasVerifier = 1;
}

def CslWrapper_CallOp : CslWrapper_Op<"call"> {
  let summary = "Calls a function of an imported module";
  let arguments = (ins CslWrapper_ImportedType:$module, StrAttr:$member,
                       Variadic<AnyType>:$arguments);
  let results = (outs Optional<AnyType>:$result);
  let assemblyFormat = [{
    $module $member `(` $arguments `)` attr-dict `:` functional-type($arguments, results)
  }];
}

def CslWrapper_AddressOfOp : CslWrapper_Op<"address_of", [Pure]> {
  let summary = "A pointer to a buffer's elements";
  let arguments = (ins AnyMemRef:$buffer);
  let results = (outs CslWrapper_PointerType:$result);
  let assemblyFormat = "$buffer attr-dict `:` type($buffer) `->` qualified(type($result))";
  let hasVerifier = 1;
}

def CslWrapper_ExportOp : CslWrapper_Op<"export", [HasParent<"ModuleOp">]> {
  let summary = "Lets the host copy to and from a buffer";
  let arguments = (ins StrAttr:$symbol, CslWrapper_PointerType:$pointer);
  let assemblyFormat = "$symbol `=` $pointer attr-dict `:` qualified(type($pointer))";
}

def CslWrapper_EntryOp : CslWrapper_Op<"entry",
    [HasParent<"ModuleOp">, SingleBlock, NoTerminator, NoRegionArguments]> {
  let summary = "A function that the host can launch";
  let arguments = (ins StrAttr:$symbol);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$symbol attr-dict-with-keyword $region";
}

#endif
