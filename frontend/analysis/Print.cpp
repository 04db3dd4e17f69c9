#include "frontend/analysis/Print.h"

#include "frontend/analysis/Plan.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace tessera::lift {

/// Shared parts are written out each time, so the text could grow exponentially.
constexpr unsigned deepestShown = 6;

static std::string symbolOf(Ex operation) {
  if (operation->kind == Expr::Offset || operation->is(Instruction::Add))
    return "+";
  if (operation->is(Instruction::ICmp))
    return operation->predicate == CmpInst::ICMP_EQ ? "==" : "<";
  return operation->is(Instruction::Sub)   ? "-"
         : operation->is(Instruction::Mul) ? "*"
                                           : Instruction::getOpcodeName(operation->code);
}

static std::string textOf(Ex expr, unsigned depth) {
  auto operand = [&](unsigned index) { return textOf((*expr)[index], depth + 1); };
  if (std::optional<int64_t> number = expr->constant())
    return expr->isCondition() ? toStringRef(*number != 0).str() : std::to_string(*number);
  if (expr->kind == Expr::Counter)
    return formatv("i{0}", expr->code);
  if (expr->kind == Expr::Input || expr->kind == Expr::Load)
    if (std::string name = nameOf(expr); !name.empty())
      return name;
  if (expr->operands.empty() || depth > deepestShown)
    return formatv("#{0}", expr->id);
  if (expr->kind == Expr::Decision || expr->is(Instruction::Select))
    return formatv("({0} ? {1} : {2})", operand(0), operand(1), operand(2));
  if (expr->kind == Expr::Op && expr->operands.size() == 1)
    return textOf((*expr)[0], depth);
  if (expr->kind == Expr::Op || expr->kind == Expr::Offset)
    return formatv("({0} {1} {2})", operand(0), symbolOf(expr), operand(1));
  if (expr->kind == Expr::Wrap)
    return formatv("wrap({0}, {1})", operand(0), operand(1));
  return formatv("{0}({1})",
                 expr->kind == Expr::Call     ? expr->value->getName()
                 : expr->kind == Expr::Series ? "series"
                                              : "read",
                 operand(0));
}

std::string textOf(Ex expr) { return textOf(expr, 0); }

std::string textOf(const Polynomial &value) {
  std::string text;
  for (const auto &[factors, coefficient] : value.terms()) {
    SmallVector<std::string> parts = map_to_vector(factors, [](Ex part) { return textOf(part); });
    if (AbsoluteValue(coefficient) != 1 || parts.empty())
      parts.insert(parts.begin(), std::to_string(AbsoluteValue(coefficient)));
    text += coefficient < 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ");
    text += join(parts, "*");
  }
  return text.empty() ? "0" : text;
}

static std::string listOf(ArrayRef<Polynomial> values) {
  return join(map_range(values, [](const Polynomial &value) { return textOf(value); }), ", ");
}

static std::string guardOf(Ex condition) {
  return condition->constant().value_or(0) ? "" : " if " + textOf(condition);
}

static void printChecks(raw_ostream &out, ArrayRef<Check> checks, StringRef indent) {
  DenseSet<Ex> shown;
  for (const Check &check : checks)
    if (check.fails->constant() != 0 && shown.insert(check.fails).second)
      out << indent << "fail" << guardOf(check.fails) << ": " << check.reason << "\n";
}

void print(raw_ostream &out, const Plan &plan) {
  DenseMap<const Field *, size_t> numbers;
  for (auto [number, field] : enumerate(plan.fields)) {
    numbers[&field] = number;
    out << formatv("field f{0} '{1}': strides {2}{3}\n", number, join(field.names, "', '"),
                   listOf(field.strides), field.written ? ", written" : "");
  }
  printChecks(out, plan.checks, "");
  if (plan.step)
    out << formatv("steps {0} while {1}\n", textOf(plan.step), textOf(plan.works));
  for (const Sweep &sweep : plan.sweeps) {
    out << (sweep.ordered ? "ordered sweep" : "sweep");
    ListSeparator comma(",");
    for (Ex counter : sweep.counters())
      out << comma << " " << textOf(counter) << " < " << textOf(plan.extents.lookup(counter));
    out << guardOf(sweep.condition) << "\n";
    for (const Access &access : sweep.accesses)
      out << formatv("  {0} f{1}{2}[{3}]{4}\n", access.writes() ? "write" : "read",
                     numbers[access.field], std::string(access.turn, '\''),
                     listOf(access.subscripts), guardOf(access.mask));
    printChecks(out, sweep.checks, "  ");
  }
}

} // namespace tessera::lift
