#ifndef TESSERA_STENCIL_OPS_TD
#define TESSERA_STENCIL_OPS_TD

include "lowering/stencil/StencilTypes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Stencil_Op<string mnemonic, list<Trait> traits = []> : Op<Stencil_Dialect, mnemonic, traits>;

def Stencil_Scalar : AnyTypeOf<[AnySignlessIntegerOrIndex, AnyFloat], "scalar">;

def Stencil_LoopOp : Stencil_Op<"loop", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "The time loop";
  let description = [{
    Runs its body for the steps 0 to `steps` - 1, or until `stencil.next` stops it. The block's
    arguments are the step number and the carried values. The results are the number of steps
    that ran and the carried values after the last of them.

    Carried fields may only be permuted, which is how buffers swap. Carried scalars hold what
    depends on the grids, such as a residual. Loops don't nest.

    ```mlir
    %ran, %newest, %older = stencil.loop %steps carry(%old = %u, %new = %v)
        : !stencil.field<?xf32>, !stencil.field<?xf32> step %t {
      ...
      stencil.next %new, %old : !stencil.field<?xf32>, !stencil.field<?xf32>
    }
    ```
  }];
  let arguments = (ins Index:$steps, Variadic<AnyTypeOf<[Stencil_FieldType, Stencil_Scalar]>>:$inits);
  let results = (outs Index:$stepsRun, Variadic<AnyType>:$finals);
  let regions = (region SizedRegion<1>:$region);
  let skipDefaultBuilders = 1;
  // Creates the block, without a terminator.
  let builders = [OpBuilder<(ins "::mlir::Value":$steps, "::mlir::ValueRange":$inits)>];
  let extraClassDeclaration = [{
    ::mlir::BlockArgument getStep() { return getBody()->getArgument(0); }
    ::mlir::Block::BlockArgListType getCarried() { return getBody()->getArguments().drop_front(); }
    NextOp getNext();
  }];
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
}

def Stencil_NextOp : Stencil_Op<"next",
    [Pure, Terminator, AttrSizedOperandSegments, HasParent<"LoopOp">]> {
  let summary = "Ends a step";
  let description = [{
    Gives the carried values of the next step. If the condition after `while` is false, this step
    was the last.
  }];
  let arguments = (ins Variadic<AnyType>:$values, Optional<I1>:$condition);
  let assemblyFormat = "($values^ `:` type($values))? (`while` $condition^)? attr-dict";
}

def Stencil_SweepOp : Stencil_Op<"sweep",
    [RecursiveMemoryEffects, SingleBlock, AttrSizedOperandSegments]> {
  let summary = "Visits each point of a box";
  let description = [{
    Runs its body once for each point of a half-open box of 0 to 3 dimensions, which may be empty.
    With no dimension it runs once: that is a point update. The bounds are the same on every step.
    If the condition after `if` is false, the sweep does nothing on this step.

    In a plain sweep, no point writes a cell that another point reads or writes. An `ordered` sweep
    makes no such promise, and visits its points in lexicographic order. Within a point, reads and
    writes happen in the order written.

    The block's arguments are the point's coordinates and the carried scalars. These pass from
    point to point in lexicographic order and end as the results. `matchReduction` tells which of
    them may be computed in another order.

    ```mlir
    %largest = stencil.sweep (%i, %j) = (%c1, %c1) to (%n, %m) carry(%max = %zero) : f32 {
      %up = stencil.read %old[%i - 1, %j] : !stencil.field<?x?xf32>
      stencil.write %up, %new[%i, %j] : !stencil.field<?x?xf32>
      %larger = arith.maxnumf %max, %up : f32
      stencil.yield %larger : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Index>:$lower, Variadic<Index>:$upper, Optional<I1>:$condition,
                       Variadic<Stencil_Scalar>:$inits, UnitAttr:$ordered);
  let results = (outs Variadic<Stencil_Scalar>:$finals);
  let regions = (region SizedRegion<1>:$region);
  let skipDefaultBuilders = 1;
  // Creates the block, without a terminator.
  let builders = [OpBuilder<(ins "::mlir::ValueRange":$lower, "::mlir::ValueRange":$upper,
                                 CArg<"::mlir::Value", "{}">:$condition,
                                 CArg<"::mlir::ValueRange", "{}">:$inits,
                                 CArg<"bool", "false">:$ordered)>];
  let extraClassDeclaration = [{
    unsigned getRank() { return getLower().size(); }
    ::mlir::Block::BlockArgListType getCoordinates() {
      return getBody()->getArguments().take_front(getRank());
    }
    ::mlir::Block::BlockArgListType getCarried() {
      return getBody()->getArguments().drop_front(getRank());
    }
    ::mlir::OperandRange getYielded() { return getBody()->getTerminator()->getOperands(); }
  }];
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
}

def Stencil_YieldOp : Stencil_Op<"yield", [Pure, Terminator]> {
  let summary = "Gives the carried scalars of the next point";
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ (void)$_state; }]>];
  let assemblyFormat = "$values attr-dict (`:` type($values)^)?";
}

class Stencil_CellOf<string cell> : TypesMatchWith<"the value has the field's element type",
    "field", cell, "::llvm::cast<::tessera::stencil::FieldType>($_self).getElementType()">;

def Stencil_ReadOp : Stencil_Op<"read",
    [AttrSizedOperandSegments, HasParent<"SweepOp">, Stencil_CellOf<"result">]> {
  let summary = "Reads a cell";
  let description = [{
    Each subscript is an index plus a constant; `classifySubscript` tells the kinds of index apart.
    Where the mask after `if` is false, no memory is touched and the result is zero.
  }];
  let arguments = (ins Arg<Stencil_FieldType, "", [MemRead]>:$field, Variadic<Index>:$indices,
                       DenseI64ArrayAttr:$offsets, Optional<I1>:$mask);
  let results = (outs Stencil_Scalar:$result);
  let assemblyFormat = [{
    $field `` custom<Subscripts>($indices, $offsets) (`if` $mask^)? attr-dict
    `:` qualified(type($field))
  }];
  let hasVerifier = 1;
}

def Stencil_WriteOp : Stencil_Op<"write",
    [AttrSizedOperandSegments, HasParent<"SweepOp">, Stencil_CellOf<"value">]> {
  let summary = "Writes a cell";
  let description = [{
    Subscripts are as for `stencil.read`. Where the mask after `if` is false, no memory is touched.
  }];
  let arguments = (ins Stencil_Scalar:$value, Arg<Stencil_FieldType, "", [MemWrite]>:$field,
                       Variadic<Index>:$indices, DenseI64ArrayAttr:$offsets, Optional<I1>:$mask);
  let assemblyFormat = [{
    $value `,` $field `` custom<Subscripts>($indices, $offsets) (`if` $mask^)? attr-dict
    `:` qualified(type($field))
  }];
  let hasVerifier = 1;
}

def Stencil_WrapOp : Stencil_Op<"wrap", [Pure, HasParent<"SweepOp">]> {
  let summary = "A neighbour's coordinate on a torus";
  let description = [{
    `stencil.wrap %i by -1 around %n` is `%i - 1`, moved by `%n` if need be so that it lies in
    [0, `%n`). The index is a coordinate of the sweep, the period is the same at every point and
    step, and moving by one period is always enough.
  }];
  let arguments = (ins Index:$index, I64Attr:$offset, Index:$period);
  let results = (outs Index:$result);
  let assemblyFormat = "$index `by` $offset `around` $period attr-dict";
  let extraClassDeclaration = [{
    int64_t getSignedOffset() { return getOffsetAttr().getInt(); }
  }];
  let hasVerifier = 1;
}

def Stencil_MulAddOp : Stencil_Op<"muladd", [Pure, SameOperandsAndResultType, Elementwise]> {
  let summary = "a * b + c, fused if the target does so";
  let description = [{
    LLVM's `fmuladd`. On the host it must stay that intrinsic, so that it is fused exactly where
    the plain build fuses it. With the attribute `reassoc`, the user allows the sum to be regrouped.
  }];
  let arguments = (ins FloatLike:$a, FloatLike:$b, FloatLike:$c, UnitAttr:$reassoc);
  let results = (outs FloatLike:$result);
  let assemblyFormat = "$a `,` $b `,` $c attr-dict `:` type($result)";
}

def Stencil_Lanes : AnyTypeOf<[Stencil_Scalar, VectorOfNonZeroRankOf<[Stencil_Scalar]>], "scalar or vector">;

def Stencil_CallOp : Stencil_Op<"call", [Pure, AttrSizedOperandSegments]> {
  let summary = "Calls a maths function";
  let description = [{
    The callee is a function of the C library (`expf`) or an LLVM intrinsic (`llvm.exp.f32`). The
    host calls that very function for each cell, since a vector version might round differently.

    Where the mask after `if` is false, the call leaves `errno` alone and its result means nothing.
    With the attribute `approximate`, the user allows LLVM to replace the function by a formula.
    Only the host's own passes use the op on vectors.
  }];
  let arguments = (ins StrAttr:$callee, Variadic<Stencil_Lanes>:$arguments, Optional<BoolLike>:$mask,
                       UnitAttr:$approximate);
  let results = (outs Stencil_Lanes:$result);
  let assemblyFormat = [{
    $callee `(` $arguments `)` (`if` $mask^ `:` type($mask))? attr-dict
    `:` functional-type($arguments, $result)
  }];
  let extraClassDeclaration = [{
    bool isSquareRoot() { return getCallee() == "sqrt" || getCallee() == "sqrtf"; }
  }];
}

#endif
