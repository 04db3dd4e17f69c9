#ifndef TESSERA_CSL_TD
#define TESSERA_CSL_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Csl_Dialect : Dialect {
  let name = "csl";
  let cppNamespace = "::tessera::csl";
  let summary = "CSL, with about one op for each construct that Tessera emits";
  let description = [{
    Arrays are memrefs, scalar code is `arith`, and control flow is `scf`. Modules, structs and
    pointers keep their types from `csl_wrapper`. A value's name is its name location.
  }];
  let dependentDialects = ["::tessera::csl_wrapper::CslWrapperDialect"];
  let useDefaultTypePrinterParser = 1;
}

def Csl_DsdType : TypeDef<Csl_Dialect, "Dsd"> {
  let mnemonic = "dsd";
  let summary = "a data structure descriptor";
}

def Csl_HelperType : TypeDef<Csl_Dialect, "Helper"> {
  let mnemonic = "helper";
  let summary = "a function of the file";
}

class Csl_WrapperType<string name> : Type<
    CPred<"::llvm::isa<::tessera::csl_wrapper::" # name # "Type>($_self)">, name,
    "::tessera::csl_wrapper::" # name # "Type">;
class Csl_SimpleWrapperType<string name> : Csl_WrapperType<name>,
    BuildableType<"$_builder.getType<::tessera::csl_wrapper::" # name # "Type>()">;
def Csl_Imported : Csl_SimpleWrapperType<"Imported">;
def Csl_Struct : Csl_SimpleWrapperType<"Struct">;
def Csl_Pointer : Csl_WrapperType<"Pointer">;

class Csl_Op<string mnemonic, list<Trait> traits = []> : Op<Csl_Dialect, mnemonic, traits>;
class Csl_BlockOp<string mnemonic, list<Trait> traits = []>
    : Csl_Op<mnemonic, traits # [SingleBlock, NoTerminator, NoRegionArguments]> {
  let regions = (region SizedRegion<1>:$region);
}

//===--- Files ---===//

def Csl_ModuleOp : Csl_BlockOp<"module", [IsolatedFromAbove]> {
  let summary = "One file of a kernel's folder";
  let arguments = (ins StrAttr:$kernel, StrAttr:$file);
  let assemblyFormat = "$kernel $file attr-dict-with-keyword $region";
}

def Csl_ParamOp : Csl_Op<"param", [HasParent<"ModuleOp">]> {
  let summary = "`param name: T = default;`";
  let arguments = (ins StrAttr:$name, OptionalAttr<I64Attr>:$default_value);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$name (`=` $default_value^)? attr-dict `:` type($result)";
}

def Csl_ImportModuleOp : Csl_Op<"import_module", [HasParent<"ModuleOp">]> {
  let summary = "`@import_module`";
  let arguments = (ins StrAttr:$module, Optional<Csl_Struct>:$params);
  let results = (outs Csl_Imported:$result);
  let assemblyFormat = "$module (`(` $params^ `)`)? attr-dict";
}

def Csl_CommentOp : Csl_Op<"comment"> {
  let summary = "A comment, which the printer follows with the op's source line";
  let arguments = (ins StrAttr:$text);
  let assemblyFormat = "$text attr-dict";
}

//===--- Structs and members ---===//

def Csl_ConstStructOp : Csl_Op<"const_struct", [Pure]> {
  let summary = "An anonymous struct, or a tuple if there are no field names";
  let arguments = (ins StrArrayAttr:$fields, Variadic<AnyType>:$values);
  let results = (outs Csl_Struct:$result);
  let assemblyFormat = "$fields attr-dict (`(` $values^ `:` type($values) `)`)?";
  let hasVerifier = 1;
}

def Csl_MemberAccessOp : Csl_Op<"member_access", [Pure]> {
  let summary = "A constant of an imported module";
  let arguments = (ins Csl_Imported:$module, StrAttr:$member);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$module $member attr-dict `:` type($result)";
}

def Csl_MemberCallOp : Csl_Op<"member_call"> {
  let summary = "Calls a function of an imported module";
  let description = [{ A `pure` call may be put off until its result is needed. }];
  let arguments = (ins Csl_Imported:$module, StrAttr:$member, Variadic<AnyType>:$arguments,
                       UnitAttr:$pure);
  let results = (outs Optional<AnyType>:$result);
  let assemblyFormat = [{
    $module $member `(` $arguments `)` attr-dict `:` functional-type($arguments, results)
  }];
}

//===--- The layout ---===//

def Csl_LayoutOp : Csl_BlockOp<"layout", [HasParent<"ModuleOp">]> {
  let summary = "The `layout` block";
  let assemblyFormat = "attr-dict-with-keyword $region";
}

def Csl_SetRectangleOp : Csl_Op<"set_rectangle", [HasParent<"LayoutOp">]> {
  let summary = "`@set_rectangle`";
  let arguments = (ins I16:$width, I16:$height);
  let assemblyFormat = "$width `,` $height attr-dict";
}

def Csl_SetTileCodeOp : Csl_Op<"set_tile_code"> {
  let summary = "`@set_tile_code`";
  let arguments = (ins I16:$x, I16:$y, StrAttr:$file, Csl_Struct:$params);
  let assemblyFormat = "$x `,` $y `,` $file `,` $params attr-dict";
  let hasVerifier = 1;
}

def Csl_ExportNameOp : Csl_Op<"export_name", [HasParent<"LayoutOp">]> {
  let summary = "`@export_name` of a pointer, or of a function if there is no type";
  let arguments = (ins StrAttr:$symbol, OptionalAttr<TypeAttr>:$pointer);
  let assemblyFormat = "$symbol (`as` $pointer^)? attr-dict";
}

//===--- The program ---===//

def Csl_FuncOp : Csl_BlockOp<"func", [HasParent<"ModuleOp">]> {
  let summary = "An exported function with no arguments";
  let arguments = (ins StrAttr:$symbol);
  let assemblyFormat = "$symbol attr-dict-with-keyword $region";
}

def Csl_DefineOp : Csl_Op<"define", [SingleBlock]> {
  let summary = "A function that is not exported, whose first `comptime` arguments are constants";
  let description = [{ An argument that is a memref is a pointer to a global array. }];
  let arguments = (ins I64Attr:$comptime);
  let results = (outs Csl_HelperType:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "`comptime` $comptime attr-dict-with-keyword $region";
}

def Csl_ReturnOp : Csl_Op<"return", [Pure, Terminator, HasParent<"DefineOp">]> {
  let summary = "Ends a function";
  let arguments = (ins Optional<AnyType>:$value);
  let assemblyFormat = "attr-dict ($value^ `:` type($value))?";
}

class Csl_CallingOp<string mnemonic> : Csl_Op<mnemonic> {
  let arguments = (ins Csl_HelperType:$callee, Variadic<AnyType>:$arguments);
  let assemblyFormat = "$callee `(` ($arguments^ `:` type($arguments))? `)` attr-dict";
}

def Csl_CallOp : Csl_CallingOp<"call"> {
  let summary = "Calls a function that returns nothing";
}

def Csl_MapOp : Csl_CallingOp<"map"> {
  let summary = "`@map`: a call for each element of the descriptors, the last of which is written";
}

def Csl_ZerosOp : Csl_Op<"zeros", [HasParent<"ModuleOp">]> {
  let summary = "A global array that starts in bank 0";
  let arguments = (ins Index:$size);
  let results = (outs MemRefRankOf<[F32, I32], [1]>:$result);
  let assemblyFormat = "`[` $size `]` attr-dict `:` type($result)";
}

def Csl_AddressOfOp : Csl_Op<"address_of", [Pure]> {
  let summary = "A pointer to an array's elements";
  let arguments = (ins AnyMemRef:$buffer);
  let results = (outs Csl_Pointer:$result);
  let assemblyFormat = "$buffer attr-dict `:` type($buffer) `->` type($result)";
}

def Csl_ExportSymbolOp : Csl_Op<"export_symbol", [HasParent<"ModuleOp">]> {
  let summary = "`@export_symbol` of a pointer";
  let arguments = (ins StrAttr:$symbol, Csl_Pointer:$pointer);
  let assemblyFormat = "$symbol `=` $pointer attr-dict `:` type($pointer)";
}

def Csl_GetMemDsdOp : Csl_Op<"get_mem_dsd", [Pure, SameVariadicOperandSize]> {
  let summary = "Describes `buffer[first + i * pitches[0] + ...]`, where no count is zero";
  let arguments = (ins MemRefRankOf<[F32, I32], [1]>:$buffer, I16:$first, Variadic<I16>:$counts,
                       Variadic<I16>:$pitches);
  let results = (outs Csl_DsdType:$result);
  let assemblyFormat = [{
    $buffer `[` $first `]` `counts` `(` $counts `)` `pitches` `(` $pitches `)` attr-dict
    `:` type($buffer)
  }];
  let hasVerifier = 1;
}

def Csl_SlideDsdOp : Csl_Op<"slide_dsd", [Pure]> {
  let summary = "`@increment_dsd_offset`, unless a constant condition says that it is by zero";
  let arguments = (ins Csl_DsdType:$dsd, I16:$words, I1:$condition);
  let results = (outs Csl_DsdType:$result);
  let assemblyFormat = "$dsd `by` $words `if` $condition attr-dict";
}

def Csl_LargestOp : Csl_Op<"largest"> {
  let summary = "`@fmaxs` into a scalar that starts as minus infinity";
  let arguments = (ins Csl_DsdType:$source);
  let results = (outs F32:$result);
  let assemblyFormat = "$source attr-dict";
}

def Csl_DsdOperationOp : Csl_Op<"dsd_operation"> {
  let summary = "A builtin such as `@fadds`, in one of the forms that CSL documents";
  let arguments = (ins StrAttr:$builtin, Csl_DsdType:$target,
                       Variadic<AnyTypeOf<[Csl_DsdType, F32]>>:$sources);
  let assemblyFormat = "$builtin `(` $target `,` $sources `)` attr-dict `:` type($sources)";
  let hasVerifier = 1;
}

#endif
