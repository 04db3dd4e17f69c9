#include "lowering/csl-stencil/Formula.h"

#include "lowering/csl-stencil/CslStencil.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tessera::csl_stencil {

Formula::Formula(int64_t constant)
    : text(std::to_string(constant)), constant(constant), isSum(constant < 0) {}

Formula Formula::parse(StringRef text) {
  if (int64_t constant = 0; !text.getAsInteger(10, constant))
    return constant;
  Formula formula;
  formula.text = text;
  formula.constant.reset();
  int depth = 0;
  for (char c : text) {
    depth += (c == '(') - (c == ')');
    formula.isSum |= depth == 0 && (c == '+' || c == '-');
  }
  return formula;
}

Formula Formula::call(StringRef function, ArrayRef<Formula> arguments) {
  return parse(function.str() + "(" +
               llvm::join(llvm::map_range(arguments, std::mem_fn(&Formula::str)), ", ") + ")");
}

Formula operator+(const Formula &left, const Formula &right) {
  if (left.constant && right.constant)
    return *left.constant + *right.constant;
  if (left.constant == 0 || right.constant == 0)
    return left.constant ? right : left;
  if (right.constant && *right.constant < 0)
    return Formula::parse(left.text + " - " + right.text.substr(1));
  return Formula::parse(left.text + " + " + right.text);
}

Formula operator-(const Formula &left, const Formula &right) {
  if (right.constant)
    return left + -*right.constant;
  return Formula::parse(left.text + " - " + right.grouped());
}

Formula operator*(const Formula &left, const Formula &right) {
  if (left.constant && right.constant)
    return *left.constant * *right.constant;
  if (left.constant == 0 || right.constant == 0)
    return 0;
  if (left.constant == 1 || right.constant == 1)
    return left.constant == 1 ? right : left;
  return Formula::parse(left.grouped() + " * " + right.grouped());
}

Formula min(const Formula &left, const Formula &right) {
  if (left.constant && right.constant)
    return std::min(*left.constant, *right.constant);
  return left == right ? left : Formula::call("min", {left, right});
}

Formula max(const Formula &left, const Formula &right) {
  if (left.constant && right.constant)
    return std::max(*left.constant, *right.constant);
  return left == right ? left : Formula::call("max", {left, right});
}

unsigned numberAmongItsKind(Value argument) {
  auto own = cast<BlockArgument>(argument);
  return llvm::count_if(
      own.getOwner()->getArguments().take_front(own.getArgNumber()), [&](Value other) {
        return other.getType().isIntOrIndexOrFloat() == own.getType().isIntOrIndexOrFloat();
      });
}

static std::optional<Formula> comparison(arith::CmpIPredicate predicate, const Formula &a,
                                         const Formula &b) {
  auto less = [](const Formula &x, const Formula &y) { return Formula::call("less", {x, y}); };
  switch (predicate) {
  case arith::CmpIPredicate::slt:
    return less(a, b);
  case arith::CmpIPredicate::sgt:
    return less(b, a);
  case arith::CmpIPredicate::sle:
    return 1 - less(b, a);
  case arith::CmpIPredicate::sge:
    return 1 - less(a, b);
  default:
    return std::nullopt;
  }
}

std::optional<Formula> Formula::of(Value value, Extension extension) {
  using Result = std::optional<Formula>;
  if (Result known = extension ? extension(value) : std::nullopt)
    return known;
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant)))
    return constant.getBitWidth() == 1 ? constant.getBoolValue() : constant.getSExtValue();
  Operation *op = value.getDefiningOp();
  if (!op) {
    if (!isa<func::FuncOp>(value.getParentRegion()->getParentOp()))
      return std::nullopt;
    return call("scalar", Formula(numberAmongItsKind(value)));
  }
  if (auto param = dyn_cast<ParamOp>(op))
    return parse(param.getFormula().value_or(param.getName()));
  if (auto place = dyn_cast<PlaceOp>(op))
    return place.getLimit() ? of(place.getLimit()) : std::nullopt;

  SmallVector<Formula, 3> in;
  for (Value operand : op->getOperands()) {
    Result formula = operand.getType().isIntOrIndex() ? of(operand, extension) : std::nullopt;
    if (!formula)
      return std::nullopt;
    in.push_back(*formula);
  }
  return llvm::TypeSwitch<Operation *, Result>(op)
      .Case([&](arith::AddIOp) { return in[0] + in[1]; })
      .Case([&](arith::SubIOp) { return in[0] - in[1]; })
      .Case([&](arith::MulIOp) { return in[0] * in[1]; })
      .Case([&](arith::MinSIOp) { return min(in[0], in[1]); })
      .Case([&](arith::MaxSIOp) { return max(in[0], in[1]); })
      .Case([&](arith::DivSIOp) { return call("div", in); })
      .Case([&](arith::RemSIOp) { return call("rem", in); })
      .Case([&](arith::SelectOp) { return call("pick", in); })
      .Case([&](arith::CmpIOp compare) { return comparison(compare.getPredicate(), in[0], in[1]); })
      .Case<arith::IndexCastOp, arith::ExtSIOp>(
          [&](Operation *) { return op->getOperand(0).getType().isInteger(1) ? 0 - in[0] : in[0]; })
      .Default(std::nullopt);
}

} // namespace tessera::csl_stencil
