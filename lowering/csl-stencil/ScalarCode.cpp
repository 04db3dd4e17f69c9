#include "lowering/csl-stencil/ScalarCode.h"

#include "lowering/stencil/Stencil.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace tessera::csl_stencil {

static LogicalResult checkType(Operation *op, Type type, bool allowsDouble) {
  if (type.isF64() && !allowsDouble)
    return op->emitError("this uses 'double', and the wafer has no 64-bit floating point")
               .attachNote()
           << "use 'float' and literals like 0.5f, or allow 32-bit arithmetic with "
              "-fplugin-arg-tessera-narrow, or pairs of floats with -fplugin-arg-tessera-pairs";
  bool isKnown = isa<Float16Type, Float32Type, Float64Type, IndexType, stencil::FieldType>(type) ||
                 (type.isSignlessInteger() &&
                  llvm::is_contained({1u, 8u, 16u, 32u, 64u}, type.getIntOrFloatBitWidth()));
  if (!isKnown)
    return (op->emitError("the wafer has no type ") << type).attachNote()
           << "use 'float', or an integer of up to 64 bits";
  return success();
}

/// For these ops, and for the start of an extremum, infinity is as good as a vast constant.
static bool onlyCompares(Operation *op) {
  return isa<arith::CmpFOp, arith::MinNumFOp, arith::MaxNumFOp, stencil::SweepOp>(op);
}

LogicalResult checkTypes(Operation *kernel, bool allowsDouble) {
  auto check = [&](Operation *op) -> WalkResult {
    if (op->hasTrait<OpTrait::ConstantLike>())
      return success();
    for (TypeRange types : {TypeRange(op->getResultTypes()), TypeRange(op->getOperandTypes())})
      for (Type type : types)
        if (failed(checkType(op, type, allowsDouble)))
          return failure();
    if (isa<arith::BitcastOp>(op) &&
        (op->getResult(0).getType().isF64() || op->getOperand(0).getType().isF64()))
      return LogicalResult(
          op->emitError("this uses the bits of a 'double', which 32-bit arithmetic lacks"));
    for (Value operand : op->getOperands())
      if (APFloat real(0.0); matchPattern(operand, m_ConstantFloat(&real)) &&
                             operand.getType().isF64() && real.isFiniteNonZero() &&
                             !(onlyCompares(op) && ilogb(real) > 0) &&
                             !APFloat(static_cast<float>(real.convertToDouble())).isFiniteNonZero())
        return LogicalResult(
            (op->emitError("the constant ")
             << llvm::formatv("{0:e2}", real.convertToDouble()).str()
             << " is outside the range of 'float', which is also that of 'double' on the wafer")
                .attachNote()
            << "use a constant between 1e-38 and 1e34");
    auto write = dyn_cast<stencil::WriteOp>(op);
    if (write && write.getValue().getType().isInteger(64))
      return LogicalResult(
          op->emitError("the wafer cannot write cells of 64-bit integers").attachNote()
          << "use cells of up to 32 bits");
    return success();
  };
  return failure(kernel->walk(check).wasInterrupted());
}

void narrowToFloat(Operation *kernel) {
  Type single = Float32Type::get(kernel->getContext());
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](Float64Type) { return single; });
  replacer.addReplacement([&](FloatAttr real) -> std::optional<Attribute> {
    return real.getType().isF64() ? FloatAttr::get(single, real.getValueAsDouble()) : real;
  });
  kernel->walk([&](Operation *op) {
    replacer.replaceElementsIn(op, /*replaceAttrs=*/isa<arith::ConstantOp>(op),
                               /*replaceLocs=*/false, /*replaceTypes=*/true);
  });
  kernel->walk([](Operation *op) {
    if (isa<arith::ExtFOp, arith::TruncFOp>(op) &&
        op->getOperand(0).getType() == op->getResult(0).getType()) {
      op->replaceAllUsesWith(op->getOperands());
      op->erase();
    }
  });
}

Type waferType(Type type) {
  return type.isIndex() ? IntegerType::get(type.getContext(), 64) : type;
}

Type wordType(Type cell) {
  if (cell.isF32() || cell.isF64())
    return Float32Type::get(cell.getContext());
  return IntegerType::get(cell.getContext(), 32);
}

Value zeroOf(CodeBuilder &builder, Type type) {
  return arith::ConstantOp::create(builder, builder.getZeroAttr(type));
}

Value reinterpret(CodeBuilder &builder, Value value, Type type) {
  if (value.getType() == type)
    return value;
  Type bits = builder.getIntegerType(value.getType().getIntOrFloatBitWidth());
  if (bits != value.getType())
    value = builder.createOrFold<arith::BitcastOp>(bits, value);
  unsigned width = type.getIntOrFloatBitWidth();
  value = width < bits.getIntOrFloatBitWidth()
              ? builder.createOrFold<arith::TruncIOp>(builder.getIntegerType(width), value)
              : Value(Int(builder, value).toBits(width));
  return value.getType() == type ? value : builder.createOrFold<arith::BitcastOp>(type, value);
}

unsigned wordCount(Type type) { return type.isInteger(64) || type.isF64() ? 2 : 1; }

/// The upper half of an `i64`, without 64-bit arithmetic if the value is an extended `i32`.
static Value upperHalf(CodeBuilder &builder, Value whole) {
  auto extension = whole.getDefiningOp<arith::ExtSIOp>();
  if (extension && extension.getIn().getType().isInteger(32))
    return builder.createOrFold<arith::ShRSIOp>(extension.getIn(), Int::constant(builder, 31, 32));
  return builder.createOrFold<arith::ShRSIOp>(whole, Int::constant(builder, 32, 64));
}

Values toWords(CodeBuilder &builder, Value scalar, Type word) {
  Values parts{scalar};
  if (scalar.getType().isF64())
    parts = SplitOp::create(builder, scalar).getResults();
  else if (scalar.getType().isInteger(64))
    parts.push_back(upperHalf(builder, scalar));
  for (Value &part : parts)
    part = reinterpret(builder, part, word);
  return parts;
}

Value fromWords(CodeBuilder &builder, ValueRange words, Type type) {
  if (words.size() == 1)
    return reinterpret(builder, words[0], type);
  if (type.isF64())
    return JoinOp::create(builder, reinterpret(builder, words[0], builder.getF32Type()),
                          reinterpret(builder, words[1], builder.getF32Type()));
  Value low = arith::ExtUIOp::create(builder, type, words[0]);
  return Int(builder, words[1]).toBits(64) * (int64_t{1} << 32) + low;
}

void storeWords(CodeBuilder &builder, Value scalar, Value buffer, unsigned first) {
  for (Value word : toWords(builder, scalar, getElementTypeOrSelf(buffer)))
    memref::StoreOp::create(builder, word, buffer, Int::constant(builder, first++).toIndex());
}

Value loadWords(CodeBuilder &builder, Type type, Value buffer, unsigned first) {
  Values words;
  for (unsigned word : llvm::seq(first, first + wordCount(type)))
    words.push_back(
        memref::LoadOp::create(builder, buffer, Int::constant(builder, word).toIndex()));
  return fromWords(builder, words, type);
}

static Value createFolded(CodeBuilder &builder, OperationState &state) {
  Operation *op = builder.create(state);
  SmallVector<Value, 1> folded;
  if (failed(builder.tryFold(op, folded)) || folded.empty())
    return op->getResult(0);
  op->erase();
  return folded[0];
}

static Value convertCall(CodeBuilder &builder, stencil::CallOp call, ValueRange in) {
  StringRef name = call.getCallee();
  if (name.consume_front("llvm."))
    name = name.split('.').first;
  name.consume_back("f");
  if (!llvm::is_contained({"exp", "log", "pow", "sin", "cos", "tanh", "sqrt", "floor", "ceil"},
                          name)) {
    (call.emitError("the wafer's maths library has no '") << call.getCallee() << "'").attachNote()
        << "it has sqrt, exp, log, pow, sin, cos, tanh, floor and ceil";
    return {};
  }
  OperationState state(builder.getLoc(), ("math." + name + (name == "pow" ? "f" : "")).str(), in,
                       waferType(call.getType()));
  return createFolded(builder, state);
}

static Value expandPower(CodeBuilder &builder, Value base, int64_t exponent) {
  Value one = arith::ConstantOp::create(builder, builder.getFloatAttr(base.getType(), 1));
  Value power = one;
  for (uint64_t rest = std::abs(exponent); rest; rest /= 2) {
    if (rest % 2)
      power = builder.createOrFold<arith::MulFOp>(power, base);
    base = builder.createOrFold<arith::MulFOp>(base, base);
  }
  return exponent < 0 ? builder.createOrFold<arith::DivFOp>(one, power) : power;
}

/// How CSL rounds the quotient of negative numbers is not documented, so divide magnitudes.
template <class UnsignedOp>
static Value divideMagnitudes(CodeBuilder &builder, Int left, Int right, Value signOfResult) {
  Int zero(builder, zeroOf(builder, signOfResult.getType()));
  auto withSignOf = [&](Int value, Value sign) {
    return Int(builder, sign).lessThan(0).pick(zero - value, value);
  };
  Value result = builder.createOrFold<UnsignedOp>(withSignOf(left, left), withSignOf(right, right));
  return withSignOf({builder, result}, signOfResult);
}

static Value resizeUnsigned(CodeBuilder &builder, Value value, Type type) {
  if (value.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
    return builder.createOrFold<arith::ExtUIOp>(type, value);
  return reinterpret(builder, value, type);
}

static Value convertConstant(CodeBuilder &builder, TypedAttr value, Type type) {
  if (auto integer = dyn_cast<IntegerAttr>(value))
    value = builder.getIntegerAttr(type, integer.getValue());
  return arith::ConstantOp::create(builder, value);
}

LogicalResult convertScalarOp(CodeBuilder &builder, Operation *op, IRMapping &values) {
  if (op->getNumResults() != 1 || op->getNumRegions() != 0 || !isMemoryEffectFree(op))
    return op->emitError("the wafer cannot run '") << op->getName() << "'";
  builder.setLoc(op->getLoc());
  auto in = llvm::map_to_vector(op->getOperands(), [&](Value old) { return values.lookup(old); });
  auto integer = [&](unsigned index) { return Int(builder, in[index]); };
  Type type = waferType(op->getResult(0).getType());
  auto copy = [&] {
    OperationState state(op->getLoc(), op->getName(), in, type);
    if (Attribute predicate = op->getAttr("predicate"))
      state.addAttribute("predicate", predicate);
    return createFolded(builder, state);
  };

  Value result =
      llvm::TypeSwitch<Operation *, Value>(op)
          .Case([&](arith::ConstantOp c) { return convertConstant(builder, c.getValue(), type); })
          .Case([&](arith::IndexCastOp) { return reinterpret(builder, in[0], type); })
          .Case([&](arith::IndexCastUIOp) { return resizeUnsigned(builder, in[0], type); })
          .Case<stencil::MulAddOp, math::FmaOp>([&](Operation *) {
            return builder.createOrFold<arith::AddFOp>(
                builder.createOrFold<arith::MulFOp>(in[0], in[1]), in[2]);
          })
          .Case([&](arith::DivSIOp) {
            return divideMagnitudes<arith::DivUIOp>(
                builder, integer(0), integer(1), builder.createOrFold<arith::XOrIOp>(in[0], in[1]));
          })
          .Case([&](arith::RemSIOp) {
            return divideMagnitudes<arith::RemUIOp>(builder, integer(0), integer(1), in[0]);
          })
          .Case([&](math::CopySignOp) {
            Value sign = type.isF64() ? SplitOp::create(builder, in[1]).getHigh() : in[1];
            Type bits = builder.getIntegerType(sign.getType().getIntOrFloatBitWidth());
            Int size(builder, math::AbsFOp::create(builder, in[0]));
            Int negated(builder, arith::NegFOp::create(builder, size));
            return Int(builder, reinterpret(builder, sign, bits)).lessThan(0).pick(negated, size);
          })
          .Case([&](math::FPowIOp) {
            APInt exponent;
            if (!matchPattern(in[1], m_ConstantInt(&exponent)))
              return copy();
            return expandPower(builder, in[0], exponent.getSExtValue());
          })
          .Case([&](stencil::WrapOp wrap) {
            Int moved = integer(0) + wrap.getSignedOffset();
            return moved.lessThan(0).pick(moved + in[1],
                                          moved.lessThan(in[1]).pick(moved, moved - in[1]));
          })
          .Case([&](stencil::CallOp call) {
            return convertCall(builder, call, ArrayRef(in).take_front(call.getArguments().size()));
          })
          .Default([&](Operation *) { return copy(); });
  if (result)
    values.map(op->getResult(0), result);
  return success(result != nullptr);
}

} // namespace tessera::csl_stencil
