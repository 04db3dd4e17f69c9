include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TesseraDialect : Dialect {
  let name = "tessera";
  let cppNamespace = "::tessera::annotate";
  let summary = "The graph of calls to a library's annotated functions";
  let description = [{
    Only calls of ops enter this dialect; the program around them stays in LLVM IR. An SSA value
    is a version of an object, not its loaded bytes, so building the graph moves nothing.
  }];
  let useDefaultTypePrinterParser = 1;
}

def Version : TypeDef<TesseraDialect, "Version"> {
  let mnemonic = "version";
  let summary = "The value of an object at one time, wherever it is held";
}

class TesseraOp<string mnemonic, list<Trait> traits = []> : Op<TesseraDialect, mnemonic, traits>;

def DefineOp : TesseraOp<"define", [Symbol]> {
  let summary = "An op's overload, or a rule's right side, and the LLVM function that it is";
  let arguments = (ins SymbolNameAttr:$sym_name, StrAttr:$function, I32Attr:$inputs,
                       UnitAttr:$pure);
  let assemblyFormat = "(`pure` $pure^)? $sym_name `(` $inputs `)` `=` $function attr-dict";
}

def GraphOp : TesseraOp<"graph", [IsolatedFromAbove, NoRegionArguments, NoTerminator,
                                  SingleBlock]> {
  let summary = "The op calls of one LLVM function, with its wrappers inlined";
  let arguments = (ins StrAttr:$function);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$function attr-dict-with-keyword $region";
}

def InputOp : TesseraOp<"input", [Pure, HasParent<"GraphOp">]> {
  let summary = "A version that no op call made";
  let arguments = (ins I32Attr:$number);
  let results = (outs Version:$result);
  let assemblyFormat = "$number attr-dict";
}

def ConstantOp : TesseraOp<"constant", [Pure, HasParent<"GraphOp">]> {
  let summary = "A known number, widened to 64 bits; a null pointer is 0";
  let arguments = (ins AnyAttrOf<[I64Attr, F64Attr]>:$value);
  let results = (outs Version:$result);
  let assemblyFormat = "$value attr-dict";
}

def CallOp : TesseraOp<"call", [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
                                DeclareOpInterfaceMethods<SymbolUserOpInterface>,
                                HasParent<"GraphOp">]> {
  let summary = "A call, from the versions that it reads to the one that it makes";
  let description = [{
    The result is what the function returns, through `sret` or in registers, or what it writes
    to its output parameter. `site` numbers the function's op calls; a rule's right side takes
    the number of the outermost call that it replaces. A pure call has no memory effects.
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<Version>:$inputs, I32Attr:$site,
                       UnitAttr:$pure);
  let results = (outs Version:$result);
  let assemblyFormat = "(`pure` $pure^)? $callee `(` $inputs `)` `site` $site attr-dict";
}

def UseOp : TesseraOp<"use", [MemoryEffects<[MemWrite]>, HasParent<"GraphOp">]> {
  let summary = "Code outside the graph may see the version";
  let arguments = (ins Version:$value);
  let assemblyFormat = "$value attr-dict";
}
