// What both back ends ask about a kernel: subscripts, buffer rotation and reductions.
#pragma once

#include "lowering/stencil/Stencil.h"

#include <optional>

namespace tessera::stencil {

/// What a value depends on. Each level includes those before it.
enum class Variation : uint8_t {
  None,  // only the kernel's arguments
  Step,  // the step number
  Point, // the coordinates of a sweep
  Data,  // a cell, a carried scalar or the result of a sweep
};
Variation variationOf(mlir::Value value);

struct Subscript {
  enum Kind : uint8_t {
    Shifted,  // coordinate `dim` of the sweep, plus `offset`
    Wrapped,  // the same on a torus of `period` cells, and then plus `origin`
    Fixed,    // `index` plus `offset`: the same at every point and step
    Stepped,  // `index` plus `offset`: the same at every point of one step
    Computed, // `index` plus `offset`: anything else, such as an entry of a table
  };
  Kind kind;
  mlir::Value index;
  int64_t offset = 0;
  unsigned dim = 0;
  mlir::Value period;
  int64_t origin = 0;

  bool followsCoordinate() const { return kind == Shifted || kind == Wrapped; }
};
Subscript classifySubscript(mlir::Value index, int64_t offset);

/// A `stencil.read` or `stencil.write`.
struct Access {
  mlir::Operation *op;
  bool writes;
  mlir::TypedValue<FieldType> field;
  llvm::SmallVector<Subscript, 3> subscripts;
  mlir::Value mask; // or null
};
/// The accesses inside an op, in the order written.
llvm::SmallVector<Access> accessesOf(mlir::Operation *root);

/// The buffers that a field names on steps 0, 1, ... until it repeats. They are defined outside the
/// loop. A field that no loop carries has itself as its only buffer.
llvm::SmallVector<mlir::Value, 3> buffersOf(mlir::Value field);

/// A carried scalar of a sweep whose result is the same, or as good by the user's own word, in any
/// order. The carried value feeds only its own update, which a condition may skip.
///
/// So parts of the box can each run the body on an accumulator of their own, and be combined by
/// `combine`. They start from `identityOf`.
enum class Reduction : uint8_t {
  Add, // of integers, or of floats under `reassoc`
  And,
  Or,
  Xor,
  MaxSigned,
  MinSigned,
  MaxUnsigned,
  MinUnsigned,
  MaxNum,  // arith.maxnumf
  MinNum,  // arith.minnumf
  Greater, // x > acc ? x : acc on floats, where x is never -0
  Less,    // x < acc ? x : acc on floats, where x is never -0
};
std::optional<Reduction> matchReduction(SweepOp sweep, unsigned carriedIndex);
mlir::TypedAttr identityOf(Reduction kind, mlir::Type type);
/// Folds a part into the total, which starts as the sweep's initial value. Works on vectors too.
mlir::Value combine(mlir::OpBuilder &builder, mlir::Location loc, Reduction kind, mlir::Value total,
                    mlir::Value part);

} // namespace tessera::stencil
