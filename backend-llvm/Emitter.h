// Shorthand for the index arithmetic, control flow and memory ops that host code is made of.
#pragma once

#include "backend-llvm/mem/Mem.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace tessera::host {

/// A half-open interval of `index` values.
struct Bounds {
  mlir::Value begin, end;
};

/// The scalar that is in all lanes, or else the value itself.
mlir::Value withoutBroadcast(mlir::Value value);

class Emitter : public mlir::ImplicitLocOpBuilder {
public:
  using Value = mlir::Value;
  using Type = mlir::Type;
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  Value index(int64_t value);
  Value constant(mlir::TypedAttr value);
  Value zero(Type type) { return constant(getZeroAttr(type)); }
  Value add(Value a, Value b);
  Value add(Value a, int64_t b) { return b ? add(a, index(b)) : a; }
  Value sub(Value a, Value b);
  Value mul(Value a, Value b);
  Value mul(Value a, int64_t b) { return b == 1 ? a : mul(a, index(b)); }
  Value min(Value a, Value b);
  Value max(Value a, Value b);
  Value less(Value a, Value b);
  /// Either mask may be null, which stands for true.
  Value both(Value a, Value b);
  Value select(Value condition, Value a, Value b);
  /// The lanes of a mask as the bits of an integer.
  Value bitsOf(Value mask);
  /// Whether a mask has a lane set. A scalar stands for itself.
  Value anyLane(Value mask);
  /// The same condition, for LLVM to keep the code that it guards out of the way.
  Value rarely(Value condition);
  /// Floats, with 1 in the lanes outside the mask: no division or root of that raises an exception.
  Value oneUnless(Value mask, Value lanes);
  /// `position`, moved by `period` if it is outside [0, `period`).
  Value wrap(Value position, Value period);

  void loop(Bounds bounds, int64_t step, llvm::function_ref<void(Value)> body);
  void loopWhile(llvm::function_ref<Value()> condition, llvm::function_ref<void()> body);
  /// A null condition stands for true.
  void when(Value condition, llvm::function_ref<void()> body);
  /// What one of two bodies gives. Their values have the same types.
  using Body = llvm::function_ref<llvm::SmallVector<Value>()>;
  llvm::SmallVector<Value> either(Value condition, Body ifTrue, Body ifFalse);
  /// What `body` gives if the condition holds, and zero if not.
  Value valueOrZero(Value condition, Type type, llvm::function_ref<Value()> body);

  mem::PointerType bytePointerType() { return mem::PointerType::get(getI8Type()); }
  Value variable(Value initializer);
  /// Uninitialised room for records of the runtime.
  Value records(size_t bytes);
  Value load(Value pointer);
  void store(Value value, Value pointer, Value mask = {});
  Value offset(Value pointer, Value bytes);
  Value offset(Value pointer, size_t bytes) {
    return bytes ? offset(pointer, index(bytes)) : pointer;
  }
  Value pointerTo(Type pointee, Value pointer);
  Value address(Value pointer);
  Value opaque(Value value) { return mem::OpaqueOp::create(*this, value.getType(), value); }

  /// Members of records, by `offsetof`.
  Value get(Value record, size_t member, Type type);
  Value getIndex(Value record, size_t member) { return get(record, member, getIndexType()); }
  Value getPointer(Value record, size_t member) { return get(record, member, bytePointerType()); }
  void put(Value record, size_t member, Value value);
  void put(Value record, size_t member, int64_t value) { put(record, member, index(value)); }
};

} // namespace tessera::host
