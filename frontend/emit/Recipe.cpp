#include "frontend/emit/Recipe.h"

#include "frontend/emit/Replay.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Constants.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace tessera::lift {
namespace {

class RecipeWriter {
public:
  explicit RecipeWriter(StringMap<Ex> &variables) : variables(variables) {}

  Recipe write(Ex value) { return value && add(value) ? lines : Recipe(); }

private:
  /// The operation and the operand of a constant or a variable, or nothing.
  std::pair<std::string, std::string> spellLeaf(Ex part) {
    if (auto *integer = dyn_cast_if_present<ConstantInt>(part->value))
      return {"constant", std::to_string(integer->getSExtValue())};
    if (auto *real = dyn_cast_if_present<ConstantFP>(part->value))
      return {"constant", formatv("{0:e17}", real->getValueAPF().convertToDouble())};
    bool isVariable = part->kind == Expr::Input || (*part)[0]->kind == Expr::Input;
    std::string name = isVariable ? nameOf(part) : "";
    if (name.empty() || variables.try_emplace(name, part).first->second != part)
      return {};
    return {"variable", name};
  }

  static std::string operationOf(Ex part) {
    if (part->kind == Expr::Decision)
      return "select";
    if (part->kind != Expr::Op)
      return "";
    if (part->is(Instruction::ICmp))
      return CmpInst::getPredicateName(part->predicate).str();
    StringRef name = Instruction::getOpcodeName(part->code);
    return is_contained(split("add sub mul sdiv srem and or xor shl ashr select sext zext trunc "
                              "fadd fsub fmul fdiv fneg sitofp fpext fptrunc",
                              ' '),
                        name)
               ? name.str()
               : "";
  }

  bool add(Ex part) {
    if (numbers.contains(part))
      return true;
    Type *type = part->type;
    unsigned bits = type->getPrimitiveSizeInBits().getKnownMinValue();
    if (!(type->isFloatTy() || type->isDoubleTy() || (type->isIntegerTy() && bits <= 64)))
      return false;
    std::string operation, operands;
    if (part->kind == Expr::Input || part->kind == Expr::Load) {
      std::tie(operation, operands) = spellLeaf(part);
    } else {
      operation = operationOf(part);
      if (operation.empty() || !all_of(part->operands, [&](Ex operand) { return add(operand); }))
        return false;
      operands = join(
          map_range(part->operands, [&](Ex in) { return std::to_string(numbers.at(in)); }), " ");
    }
    numbers[part] = lines.size();
    lines.push_back(
        formatv("{0} {1}{2} {3}", operation, type->isIntegerTy() ? "i" : "f", bits, operands));
    return !operation.empty();
  }

  StringMap<Ex> &variables;
  DenseMap<Ex, size_t> numbers;
  Recipe lines;
};

} // namespace

std::vector<Recipe> recipesOf(Plan &plan, ArrayRef<Ex> scalars) {
  StringMap<Ex> variables;
  std::vector<Recipe> recipes;
  for (Ex scalar : scalars) {
    std::vector<Check> assumed;
    recipes.push_back(RecipeWriter(variables).write(scalar ? scalar : stepFormula(plan, assumed)));
  }
  return recipes;
}

} // namespace tessera::lift
