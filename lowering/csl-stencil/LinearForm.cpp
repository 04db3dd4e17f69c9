#include "lowering/csl-stencil/LinearForm.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace tessera::csl_stencil {

Value FormReader::factorOf(const Term &term) {
  Value size = term.coefficient ? term.coefficient : floatConstant(builder, 1);
  return term.negative ? builder.createOrFold<arith::NegFOp>(size) : size;
}

Term FormReader::scaled(Term term, Value factor) {
  if (term.coefficient) {
    Value &product = products[{term.coefficient, factor}];
    if (!product)
      product = builder.createOrFold<arith::MulFOp>(term.coefficient, factor);
    factor = product;
  }
  term.coefficient = factor;
  FloatAttr constant;
  if (!matchPattern(factor, m_Constant(&constant)))
    return term;
  term.negative ^= constant.getValue().isNegative();
  float size = abs(constant.getValue()).convertToFloat();
  Value &shared = constants[builder.getF32FloatAttr(size)];
  if (!shared && size != 1)
    shared = floatConstant(builder, size);
  term.coefficient = shared;
  return term;
}

/// A write between two reads of one neighbour keeps them apart, but its column travels only once.
static bool areSame(Value a, Value b) {
  auto first = a.getDefiningOp<AccessOp>(), second = b.getDefiningOp<AccessOp>();
  return a == b ||
         (first && second && first.getNeighbor() && first.getNeighbor() == second.getNeighbor() &&
          first.getWindow() == second.getWindow());
}

void FormReader::expand(Term term, Within within, function_ref<bool(Value)> distribute,
                        SmallVector<Term> &terms) {
  Operation *op = term.value.getDefiningOp();
  auto part = [&](unsigned operand, bool negate) {
    return Term{op->getOperand(operand), term.coefficient, term.negative != negate};
  };
  if (op && !apply.isUniform(term.value)) {
    bool isOwn = within == Nothing || term.value.hasOneUse();
    if (isLoose<arith::NegFOp>(op) && isOwn)
      return expand(part(0, true), Product, distribute, terms);
    if (isOwn && isLoose<arith::AddFOp, arith::SubFOp>(op) &&
        (!term.coefficient || within == Sum || (distribute && distribute(term.value)))) {
      expand(part(0, false), Sum, distribute, terms);
      return expand(part(1, isa<arith::SubFOp>(op)), Sum, distribute, terms);
    }
    for (unsigned side : {0, 1})
      if (isOwn && isLoose<arith::MulFOp>(op) && apply.isUniform(op->getOperand(side)))
        return expand(scaled(part(1 - side, false), op->getOperand(side)), Product, distribute,
                      terms);
  }

  auto *same =
      llvm::find_if(terms, [&](const Term &other) { return areSame(other.value, term.value); });
  if (same == terms.end())
    terms.push_back(term);
  else
    *same =
        scaled({term.value}, builder.createOrFold<arith::AddFOp>(factorOf(*same), factorOf(term)));
}

SmallVector<Term> FormReader::read(Value root, function_ref<bool(Value)> distribute) {
  SmallVector<Term> terms;
  expand({root}, Nothing, distribute, terms);
  return terms;
}

} // namespace tessera::csl_stencil
