// Arithmetic on numbers that are the sum of two `f32`.
//
// Every product whose rounding would matter is exact, so it makes no difference whether CSL fuses
// it with an addition. Sums need only be rounded to one of their two neighbours.
#pragma once

#include "lowering/csl-stencil/Int.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace tessera::csl_stencil {

struct Pair {
  mlir::Value high, low;
  /// The operations since `high` was last the whole number rounded, each of which may add to `low`.
  unsigned drift = 0;
};

class PairArithmetic {
public:
  explicit PairArithmetic(CodeBuilder &builder) : builder(builder) {}

  Pair constant(double value);
  Pair fromFloat(mlir::Value value) { return {value, floatConstant(builder, 0)}; }
  Pair fromInteger(mlir::Value value, bool isSigned);
  /// Rounds towards zero, and gives an `i64`.
  mlir::Value toInteger(Pair value);
  Pair normalize(Pair value);

  Pair negate(Pair value);
  Pair abs(Pair value);
  Pair add(Pair left, Pair right) { return addOrSubtract<mlir::arith::AddFOp>(left, right); }
  Pair subtract(Pair left, Pair right) { return addOrSubtract<mlir::arith::SubFOp>(left, right); }
  /// It is faster if the factor that is the same at all points is on the right.
  Pair multiply(Pair left, Pair right);
  Pair divide(Pair left, Pair right);
  Pair sqrt(Pair value);
  Pair floor(Pair value);
  Pair ceil(Pair value) { return negate(floor(negate(value))); }
  mlir::Value compare(mlir::arith::CmpFPredicate predicate, Pair left, Pair right);
  Pair select(mlir::Value condition, Pair ifTrue, Pair ifFalse);

private:
  template <class Op, class... Operands>
  mlir::Value make(Operands... operands);
  /// These leave out terms that are the constant zero.
  mlir::Value plus(mlir::Value left, mlir::Value right);
  mlir::Value plusProduct(mlir::Value sum, mlir::Value left, mlir::Value right);
  template <class Op>
  Pair addOrSubtract(Pair left, Pair right);
  template <class Op>
  Pair withError(mlir::Value left, mlir::Value right);
  Pair halve(mlir::Value value);

  CodeBuilder &builder;
};

} // namespace tessera::csl_stencil
