// Maths calls on vectors and under masks become plain calls, or instructions.
#include "backend-llvm/Emitter.h"
#include "backend-llvm/Passes.h"
#include "backend-llvm/Shape.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

#include <cerrno>

using namespace mlir;
using tessera::stencil::CallOp;

namespace tessera::host {

#define GEN_PASS_DEF_HOSTLOWERCALLS
#include "backend-llvm/Passes.h.inc"

/// Whether LLVM replaces a power by products, quotients and roots, as it does in the plain build.
static bool isExpandedPower(CallOp call) {
  APFloat constant(0.0);
  if (!matchPattern(withoutBroadcast(call.getArguments()[1]), m_ConstantFloat(&constant)))
    return false;
  double exponent = constant.convertToDouble();
  constexpr double largest = 32;
  if (call.getApproximate())
    return std::abs(exponent) <= largest && 2 * exponent == std::round(2 * exponent);
  return llvm::is_contained({-1.0, 0.0, 0.5, 1.0, 2.0}, exponent);
}

/// Their second argument is a constant scalar, also in the vector form.
static bool takesFlags(CallOp call) {
  return llvm::is_contained({"llvm.ctlz", "llvm.cttz", "llvm.is.fpclass"},
                            call.getCallee().rsplit('.').first);
}

bool hasVectorForm(CallOp call) {
  StringRef name = call.getCallee();
  if (!name.consume_front("llvm."))
    return call.isSquareRoot();
  name = name.rsplit('.').first;
  static constexpr StringLiteral exact[] = {"bitreverse", "bswap",     "ctpop",      "fshl",
                                            "fshr",       "maximum",   "maximumnum", "minimum",
                                            "minimumnum", "nearbyint", "rint",       "roundeven",
                                            "sadd.sat",   "ssub.sat",  "uadd.sat",   "usub.sat"};
  return name == "pow" ? isExpandedPower(call)
                       : takesFlags(call) || llvm::is_contained(exact, name);
}

namespace {

class CallLowering : Emitter {
public:
  explicit CallLowering(func::FuncOp function)
      : Emitter(function.getLoc(), function.getContext()), function(function) {}

  void run() {
    SmallVector<CallOp> calls;
    function.walk([&](CallOp call) { calls.push_back(call); });
    for (CallOp call : calls) {
      setLoc(call.getLoc());
      setInsertionPoint(call);
      call.replaceAllUsesWith(lower(call));
      call.erase();
    }
    if (sawNegativeRoot)
      reportNegativeRoots();
  }

private:
  Value plainCall(CallOp like, Type type, ValueRange arguments) {
    return CallOp::create(*this, type, like.getCallee(), arguments, Value(), like.getApproximate());
  }

  Value lower(CallOp call) {
    if (call.isSquareRoot())
      return lowerRoot(call.getArguments().front(), call.getMask());
    if (takesFlags(call))
      return plainCall(call, call.getType(),
                       {call.getArguments()[0], withoutBroadcast(call.getArguments()[1])});
    if (hasVectorForm(call))
      return plainCall(call, call.getType(), call.getArguments());
    Value isWanted = call.getMask() ? rarely(anyLane(withoutBroadcast(call.getMask()))) : Value();
    return valueOrZero(isWanted, call.getType(), [&] {
      return isa<VectorType>(call.getType()) ? callEachLane(call)
                                             : plainCall(call, call.getType(), call.getArguments());
    });
  }

  Value lowerRoot(Value operand, Value mask) {
    if (!sawNegativeRoot)
      sawNegativeRoot = lastingVariable(getI64Type());
    bool isVector = isa<VectorType>(operand.getType());
    if (mask)
      operand =
          isVector ? oneUnless(mask, operand) : select(mask, operand, zero(operand.getType()));
    Value isNegative =
        arith::CmpFOp::create(*this, arith::CmpFPredicate::OLT, operand, zero(operand.getType()));
    Value lanes =
        createOrFold<arith::ExtUIOp>(getI64Type(), isVector ? bitsOf(isNegative) : isNegative);
    store(arith::OrIOp::create(*this, load(sawNegativeRoot), lanes), sawNegativeRoot);
    return math::SqrtOp::create(*this, operand);
  }

  void reportNegativeRoots() {
    SymbolTable symbols(function->getParentOp());
    constexpr StringLiteral name = "__errno_location";
    auto locate = symbols.lookup<func::FuncOp>(name);
    if (!locate) {
      locate = func::FuncOp::create(getLoc(), name,
                                    getFunctionType({}, mem::PointerType::get(getI32Type())));
      locate.setPrivate();
      symbols.insert(locate);
    }
    setInsertionPoint(function.front().getTerminator());
    when(isNotZero(load(sawNegativeRoot)), [&] {
      store(constant(getI32IntegerAttr(EDOM)), func::CallOp::create(*this, locate).getResult(0));
    });
  }

  Value isNotZero(Value bits) {
    return arith::CmpIOp::create(*this, arith::CmpIPredicate::ne, bits, zero(bits.getType()));
  }

  Value laneOf(Value variable, Value lane) {
    Type cell = getElementTypeOrSelf(cast<mem::PointerType>(variable.getType()).getPointee());
    return mem::IndexOp::create(*this, mem::PointerType::get(cell), variable, lane);
  }

  Value lastingVariable(Type type) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(&function.front());
    return variable(zero(type));
  }

  /// Where a medium is uniform or at rest, the arguments are those of the cell before.
  Value callUnlessRepeated(CallOp call, ValueRange arguments) {
    Type type = getElementTypeOrSelf(call.getType());
    Value hasResult = lastingVariable(getI1Type()), result = lastingVariable(type);
    Value repeats = load(hasResult);
    for (Value argument : arguments) {
      if (matchPattern(argument, m_Constant()))
        continue;
      Value bits = createOrFold<arith::BitcastOp>(
          getIntegerType(argument.getType().getIntOrFloatBitWidth()), argument);
      Value before = lastingVariable(bits.getType());
      repeats =
          both(repeats, arith::CmpIOp::create(*this, arith::CmpIPredicate::eq, bits, load(before)));
      store(bits, before);
    }
    Value yes = constant(getBoolAttr(true));
    when(arith::XOrIOp::create(*this, repeats, yes),
         [&] { store(plainCall(call, type, arguments), result); });
    store(yes, hasResult);
    return load(result);
  }

  /// A loop over the lanes of the mask. A constant argument stays one, for LLVM to see.
  Value callEachLane(CallOp call) {
    auto type = cast<VectorType>(call.getType());
    SmallVector<Value> sources = llvm::map_to_vector(call.getArguments(), [&](Value argument) {
      return withoutBroadcast(argument) != argument ? withoutBroadcast(argument)
                                                    : variable(argument);
    });
    Value results = variable(zero(type));
    Value pending = variable(
        bitsOf(call.getMask() ? call.getMask()
                              : constant(DenseElementsAttr::get(type.clone(getI1Type()), true))));
    loopWhile([&] { return isNotZero(load(pending)); },
              [&] {
                Value bits = load(pending);
                Value lane = math::CountTrailingZerosOp::create(*this, bits);
                auto arguments = llvm::map_to_vector(sources, [&](Value source) {
                  return isa<mem::PointerType>(source.getType()) ? load(laneOf(source, lane))
                                                                 : source;
                });
                store(callUnlessRepeated(call, arguments), laneOf(results, lane));
                store(both(bits, sub(bits, constant(getOneAttr(bits.getType())))), pending);
              });
    return load(results);
  }

  func::FuncOp function;
  /// A variable. A call in the loop would cost it its registers, even if it were never made.
  Value sawNegativeRoot;
};

struct HostLowerCallsPass : impl::HostLowerCallsBase<HostLowerCallsPass> {
  void runOnOperation() override {
    for (func::FuncOp function : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      CallLowering(function).run();
  }
};

} // namespace
} // namespace tessera::host
