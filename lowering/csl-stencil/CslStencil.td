#ifndef TESSERA_CSL_STENCIL_TD
#define TESSERA_CSL_STENCIL_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def CslStencil_Dialect : Dialect {
  let name = "csl_stencil";
  let cppNamespace = "::tessera::csl_stencil";
  let summary = "What one PE does for a stencil kernel";
  let description = [{
    Every PE runs the same function on its own block of the grid. The function's arguments are flat
    buffers of 32-bit words, which the launcher fills and reads as the attribute
    `csl_stencil.launch` says.

    A value becomes known at one of three times: when the launcher picks the mapping (`param`), when
    the layout places a PE (`place`), or on the PE. The first two are compile time for CSL. Sizes
    within a PE are `i16`, and positions in the whole grid are `i32`.

    All PEs reach the ops that communicate in the same order. Each of those returns when this PE's
    part is done, and none relies on buffering in the fabric.
  }];
  let useDefaultTypePrinterParser = 1;
}

def CslStencil_Axis : I32EnumAttr<"Axis", "an axis of the grid", [
    I32EnumAttrCase<"X", 0, "x">, I32EnumAttrCase<"Y", 1, "y">, I32EnumAttrCase<"Z", 2, "z">]> {
  let cppNamespace = "::tessera::csl_stencil";
}

// Twice the axis, plus one for the way towards lower coordinates.
def CslStencil_Way : I32EnumAttr<"Way", "the way that data travels", [
    I32EnumAttrCase<"East", 0, "east">, I32EnumAttrCase<"West", 1, "west">,
    I32EnumAttrCase<"South", 2, "south">, I32EnumAttrCase<"North", 3, "north">,
    I32EnumAttrCase<"Up", 4, "up">, I32EnumAttrCase<"Down", 5, "down">]> {
  let cppNamespace = "::tessera::csl_stencil";
}

def CslStencil_VectorKind : I32EnumAttr<"VectorKind", "an operation on whole windows", [
    I32EnumAttrCase<"Copy", 0, "copy">, I32EnumAttrCase<"Negate", 1, "negate">,
    I32EnumAttrCase<"Abs", 2, "abs">, I32EnumAttrCase<"Add", 3, "add">,
    I32EnumAttrCase<"Sub", 4, "sub">, I32EnumAttrCase<"Max", 5, "max">,
    I32EnumAttrCase<"Mul", 6, "mul">, I32EnumAttrCase<"MulAdd", 7, "muladd">]> {
  let cppNamespace = "::tessera::csl_stencil";
}

def CslStencil_WindowType : TypeDef<CslStencil_Dialect, "Window"> {
  let mnemonic = "window";
  let summary = "a strided box of a buffer's words";
}

def CslStencil_Word : AnyTypeOf<[F32, I32]>;
def CslStencil_Buffer : MemRefRankOf<[F32, I32], [1]>;

class CslStencil_Op<string mnemonic, list<Trait> traits = []>
    : Op<CslStencil_Dialect, mnemonic, traits>;

//===--- Values from the launcher and the layout ---===//

def CslStencil_ParamOp : CslStencil_Op<"param", [Pure]> {
  let summary = "A size that is fixed for one launch";
  let description = [{
    The launcher evaluates the formula, which is never negative. Without a formula the parameter is
    part of the mapping, which the launcher chooses.
  }];
  let arguments = (ins StrAttr:$name, OptionalAttr<StrAttr>:$formula);
  let results = (outs AnyTypeOf<[I16, I32]>:$result);
  let assemblyFormat = "$name (`=` $formula^)? attr-dict `:` type($result)";
}

def CslStencil_ArgumentOp : CslStencil_Op<"argument", [Pure]> {
  let summary = "A word that the launcher computes and copies to every PE";
  let description = [{
    `part` is "low" or "high" for the halves of a 64-bit value, or "whole" for one that must fit.
  }];
  let arguments = (ins StrAttr:$formula, StrAttr:$part);
  let results = (outs I32:$result);
  let assemblyFormat = "$part $formula attr-dict";
  let hasVerifier = 1;
}

def CslStencil_CoordinateOp : CslStencil_Op<"coordinate", [Pure]> {
  let summary = "The PE's number along an axis, as the layout knows it";
  let description = [{ It may reach the PE's code only through `csl_stencil.place`. }];
  let arguments = (ins CslStencil_Axis:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "$axis attr-dict";
}

def CslStencil_PlaceOp : CslStencil_Op<"place", [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "A constant of one PE, which the layout computes";
  let description = [{
    PEs whose constants are all equal share a binary, so the value should take few values over the
    fabric. It never exceeds `limit`, which is the same on all PEs.
  }];
  let arguments = (ins StrAttr:$name, AnyTypeOf<[I1, I16]>:$value, Optional<I16>:$limit);
  let results = (outs AnyTypeOf<[I1, I16]>:$result);
  let assemblyFormat = "$name `=` $value (`limit` $limit^)? attr-dict `:` type($result)";
}

def CslStencil_PositionOp : CslStencil_Op<"position", [Pure]> {
  let summary = "The PE's number along an axis, read at run time";
  let arguments = (ins CslStencil_Axis:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "$axis attr-dict";
}

//===--- Memory ---===//

def CslStencil_ReserveOp : CslStencil_Op<"reserve"> {
  let summary = "Gives the number of words in one of the function's arguments";
  let arguments = (ins CslStencil_Buffer:$buffer, I16:$size);
  let assemblyFormat = "$buffer `[` $size `]` attr-dict `:` type($buffer)";
  let hasVerifier = 1;
}

def CslStencil_LookupOp : CslStencil_Op<"lookup", [Pure,
    TypesMatchWith<"the result is a word of the buffer", "buffer", "result",
                   "::llvm::cast<::mlir::MemRefType>($_self).getElementType()">]> {
  let summary = "Reads a buffer that the kernel never writes";
  let arguments = (ins CslStencil_Buffer:$buffer, I16:$index);
  let results = (outs CslStencil_Word:$result);
  let assemblyFormat = "$buffer `[` $index `]` attr-dict `:` type($buffer)";
}

def CslStencil_WindowOp : CslStencil_Op<"window", [Pure, AttrSizedOperandSegments]> {
  let summary = "Names the words `first + i * pitches[0] + j * pitches[1] + ...` of a buffer";
  let description = [{
    Among windows that have an `offset`, and the same buffer, counts and pitches, that is how many
    cells each is moved along each dimension. Only `strip` may be unknown until run time: it is the
    counter of a loop, and is added to i.
  }];
  let arguments = (ins CslStencil_Buffer:$buffer, I16:$first,
                       Variadic<AnySignlessInteger>:$counts, Variadic<I16>:$pitches,
                       OptionalAttr<DenseI64ArrayAttr>:$offset, Optional<I16>:$strip);
  let results = (outs CslStencil_WindowType:$result);
  let assemblyFormat = [{
    $buffer `[` $first `]` `counts` `(` ($counts^ `:` type($counts))? `)` `pitches` `(` $pitches `)`
    (`offset` $offset^)? (`strip` $strip^)? attr-dict `:` type($buffer)
  }];
  let hasVerifier = 1;
}

//===--- Computing ---===//

def CslStencil_ApplyOp : CslStencil_Op<"apply",
    [RecursiveMemoryEffects, SingleBlock, AttrSizedOperandSegments,
     AllTypesMatch<["inits", "finals"]>]> {
  let summary = "This PE's share of a sweep";
  let description = [{
    If `active`, runs its body for each point of a box that starts at zero and is not empty. The
    block's arguments are the point and the carried scalars. As in `stencil.sweep`, the points are
    independent unless the op is `ordered`.
  }];
  let arguments = (ins I1:$active, Variadic<AnySignlessInteger>:$counts, Variadic<AnyType>:$inits,
                       UnitAttr:$ordered);
  let results = (outs Variadic<AnyType>:$finals);
  let regions = (region SizedRegion<1>:$region);
  let skipDefaultBuilders = 1;
  // Creates the block, without a terminator.
  let builders = [OpBuilder<(ins "::mlir::Value":$active, "::mlir::ValueRange":$counts,
                                 CArg<"::mlir::ValueRange", "{}">:$inits,
                                 CArg<"bool", "false">:$ordered)>];
  let extraClassDeclaration = [{
    ::mlir::Block::BlockArgListType getPoint() {
      return getBody()->getArguments().take_front(getCounts().size());
    }
    ::mlir::Block::BlockArgListType getCarried() {
      return getBody()->getArguments().drop_front(getCounts().size());
    }
    /// Whether the value is the same at every point.
    bool isUniform(::mlir::Value value) { return !getRegion().isAncestor(value.getParentRegion()); }
  }];
  let assemblyFormat = [{
    (`ordered` $ordered^)? `if` $active `counts` `(` ($counts^ `:` type($counts))? `)`
    (`carry` `(` $inits^ `:` type($inits) `)` `->` `(` type($finals) `)`)? attr-dict-with-keyword
    $region
  }];
  let hasRegionVerifier = 1;
}

def CslStencil_YieldOp : CslStencil_Op<"yield", [Pure, Terminator, HasParent<"ApplyOp">]> {
  let summary = "Gives the carried scalars of the next point";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def CslStencil_AccessOp : CslStencil_Op<"access", [HasParent<"ApplyOp">]> {
  let summary = "Reads the current point of a window";
  let description = [{
    With `from [dx, dy]` it reads the window of the PE that far away along one axis. All PEs must
    then reach the `apply`, active or not.
  }];
  let arguments = (ins Arg<CslStencil_WindowType, "", [MemRead]>:$window,
                       OptionalAttr<DenseI64ArrayAttr>:$neighbor);
  let results = (outs CslStencil_Word:$result);
  let assemblyFormat = "$window (`from` $neighbor^)? attr-dict `:` type($result)";
  let extraClassDeclaration = [{
    /// Whether it reads what the buffer held before the `apply`.
    bool readsOldValue();
  }];
  let hasVerifier = 1;
}

def CslStencil_StoreOp : CslStencil_Op<"store", [HasParent<"ApplyOp">]> {
  let summary = "Writes the current point of a window";
  let arguments = (ins CslStencil_Word:$value, CslStencil_WindowType:$window, Optional<I1>:$mask);
  let assemblyFormat = "$value `,` $window (`if` $mask^)? attr-dict `:` type($value)";
  let hasVerifier = 1;
}

def CslStencil_VectorOp : CslStencil_Op<"vector"> {
  let summary = "One operation on whole windows";
  let description = [{
    A source is a window or a scalar. `muladd` is `a + b * s` for windows a and b and a scalar s.
    No source of `max` may hold a NaN.
  }];
  let arguments = (ins CslStencil_VectorKind:$kind, CslStencil_WindowType:$target,
                       Variadic<AnyTypeOf<[CslStencil_WindowType, F32]>>:$sources);
  let assemblyFormat = "$target `=` $kind $sources attr-dict `:` type($sources)";
  let hasVerifier = 1;
}

def CslStencil_SumOp : CslStencil_Op<"sum"> {
  let summary = "Adds up the first words of a buffer, in any order, and leaves them undefined";
  let arguments = (ins MemRefRankOf<[F32], [1]>:$buffer, I16:$count);
  let results = (outs F32:$result);
  let assemblyFormat = "$buffer `[` $count `]` attr-dict `:` type($buffer)";
}

def CslStencil_LargestOp : CslStencil_Op<"largest"> {
  let summary = "The largest word of a window that holds no NaN";
  let arguments = (ins CslStencil_WindowType:$window);
  let results = (outs F32:$result);
  let assemblyFormat = "$window attr-dict";
}

def CslStencil_QuotientOp : CslStencil_Op<"quotient", [Pure]> {
  let summary = "Divides by a value, or multiplies by it if it is `inverted` already";
  let arguments = (ins F32:$dividend, F32:$divisor, I1:$inverted);
  let results = (outs F32:$result);
  let assemblyFormat = "$dividend `,` $divisor `inverted` $inverted attr-dict";
}

def CslStencil_JoinOp : CslStencil_Op<"join", [Pure]> {
  let summary = "The `f64` that a pair stands for";
  let description = [{ The high half is the value rounded to `f32`, and the low half the rest. }];
  let arguments = (ins F32:$high, F32:$low);
  let results = (outs F64:$result);
  let assemblyFormat = "$high `,` $low attr-dict";
}

def CslStencil_SplitOp : CslStencil_Op<"split", [Pure]> {
  let summary = "The pair that stands for an `f64`";
  let arguments = (ins F64:$value);
  let results = (outs F32:$high, F32:$low);
  let assemblyFormat = "$value attr-dict";
}

def CslStencil_SectionOp : CslStencil_Op<"section", [SingleBlock, NoTerminator, NoRegionArguments]> {
  let summary = "Code that becomes a CSL function";
  let description = [{
    Sections of one name that differ only in their buffers and constants share the function.
  }];
  let arguments = (ins StrAttr:$name);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$name attr-dict-with-keyword $region";
}

def CslStencil_NoteOp : CslStencil_Op<"note"> {
  let summary = "A comment for the reader of the CSL, which will give the op's source line";
  let arguments = (ins StrAttr:$text);
  let assemblyFormat = "$text attr-dict";
}

//===--- Communicating ---===//

def CslStencil_ExchangeOp : CslStencil_Op<"exchange", [SameVariadicOperandSize]> {
  let summary = "Sends windows to the adjacent PEs, and receives theirs";
  let description = [{
    Each source travels its way, and lands in the next PE's target. The transfers are independent,
    and none is along a periodic axis.
  }];
  let arguments = (ins TypedArrayAttrBase<CslStencil_Way, "ways">:$ways,
                       Variadic<CslStencil_WindowType>:$sources,
                       Variadic<CslStencil_WindowType>:$targets);
  let assemblyFormat = "$ways $sources `into` $targets attr-dict";
  let hasVerifier = 1;
}

def CslStencil_ShiftOp : CslStencil_Op<"shift"> {
  let summary = "Sends a window to the next PE, and receives one from the previous PE";
  let description = [{
    It does so `rounds` times, moving both windows by `step` words each time, so that a halo can
    come from several PEs away. On a periodic axis the last PE is followed by the first, which may
    be the same one.
  }];
  let arguments = (ins CslStencil_Way:$way, CslStencil_WindowType:$source,
                       CslStencil_WindowType:$target, I16:$rounds, I16:$step);
  let assemblyFormat = "$way $source `into` $target `rounds` $rounds `step` $step attr-dict";
}

def CslStencil_AllReduceOp : CslStencil_Op<"all_reduce", [NoTerminator, NoRegionArguments]> {
  let summary = "Combines the windows of all PEs, and gives each PE the result";
  let description = [{
    Parts flow towards the middle of the fabric, which multicasts the total. Without an `inbox`,
    the words are floats, and are added as they pass. Otherwise each part that arrives is put in the
    inbox, and the region folds it into the window.
  }];
  let arguments = (ins CslStencil_WindowType:$window, Optional<CslStencil_WindowType>:$inbox);
  let regions = (region MaxSizedRegion<1>:$region);
  let assemblyFormat = "$window (`inbox` $inbox^ $region)? attr-dict";
}

def CslStencil_BroadcastOp : CslStencil_Op<"broadcast"> {
  let summary = "Copies one PE's window to all PEs of its line";
  let description = [{
    The owner is a number along the axis. So are the first and the last PE `among` which the copy
    is made, if it is not for the whole line; only those reach the op.
  }];
  let arguments = (ins CslStencil_Axis:$axis, CslStencil_WindowType:$window, I32:$owner,
                       Variadic<I32>:$among);
  let assemblyFormat = "$axis $window `from` $owner (`among` $among^)? attr-dict";
}

def CslStencil_MulticastSumOp : CslStencil_Op<"multicast_sum"> {
  let summary = "Adds the columns of the four adjacent PEs to a sum, as they arrive";
  let description = [{
    Each PE sends its column once. That takes other routes than the rest of the ops do, so a launch
    that runs this op communicates in no other way.
  }];
  let arguments = (ins CslStencil_WindowType:$column, CslStencil_WindowType:$sum);
  let assemblyFormat = "$column `into` $sum attr-dict";
}

def CslStencil_RelaySumOp : CslStencil_Op<"relay_sum"> {
  let summary = "Adds one arm of a star to a sum, building it up on the way";
  let description = [{
    With r terms, the PE r hops upstream sends `scale * terms[0]`, the next adds its `terms[1]` to
    what passes through, and so on. A PE with fewer than r PEs upstream receives nothing.

    `phase` is the PE's number along the axis modulo r + 1. `before` and `after` count the PEs on
    either side of it, up to r.
  }];
  let arguments = (ins CslStencil_Way:$way, CslStencil_WindowType:$sum, F32:$scale, I16:$phase,
                       I16:$before, I16:$after, Variadic<CslStencil_WindowType>:$terms);
  let assemblyFormat = [{
    $way $scale `*` $terms `into` $sum `at` `(` $phase `,` $before `,` $after `)` attr-dict
  }];
  let hasVerifier = 1;
}

#endif
