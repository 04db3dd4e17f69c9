#include "backend-csl/Expressions.h"

#include "backend-csl/Csl.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <charconv>

using namespace mlir;

namespace tessera::csl {

std::string spellType(Type type) {
  if (auto pointer = dyn_cast<csl_wrapper::PointerType>(type))
    return "[*]" + spellType(pointer.getElement());
  if (type.isIndex())
    return "i16";
  if (!type.isIntOrFloat())
    return "";
  unsigned bits = type.getIntOrFloatBitWidth();
  return bits == 1 ? "bool" : (type.isInteger() ? "i" : "f") + std::to_string(bits);
}

static Expression spellConstant(TypedAttr value) {
  if (auto integer = dyn_cast<IntegerAttr>(value)) {
    if (value.getType().isInteger(1))
      return {integer.getValue().isZero() ? "false" : "true"};
    return {std::to_string(integer.getInt()),
            integer.getInt() < 0 ? Expression::Loose : Expression::Atom, true};
  }
  APFloat real = cast<FloatAttr>(value).getValue();
  if (!real.isNormal() && !real.isPosZero()) {
    APInt bits = real.bitcastToAPInt();
    return {
        llvm::formatv("@bitcast(f{0}, @as(u{0}, {1:x}))", bits.getBitWidth(), bits.getZExtValue())};
  }
  // CSL reads a double and then rounds it, which can miss the float that the shortest digits name.
  float single = real.convertToFloat();
  std::array<char, 32> digits{};
  std::to_chars(digits.begin(), digits.end(), single);
  double read = 0;
  std::from_chars(digits.begin(), digits.end(), read);
  if (static_cast<float>(read) != single)
    std::to_chars(digits.begin(), digits.end(), static_cast<double>(single));
  std::string text = digits.data();
  if (text.find('.') == std::string::npos)
    text.insert(std::min(text.find('e'), text.size()), ".0");
  llvm::erase(text, '+');
  return {text, real.isNegative() ? Expression::Loose : Expression::Atom, true};
}

// In a pattern, $0 is an operand, #0 the same with its type made plain, and %0 its bits as an
// unsigned number. $T is the result's type and $U that type's unsigned twin.
static const llvm::StringMap<StringRef> patterns = {
    {"divui", "@bitcast($T, %0 / %1)"},
    {"remui", "@bitcast($T, %0 % %1)"},
    {"andi", "$0 & $1"},
    {"ori", "$0 | $1"},
    {"xori", "$0 ^ $1"},
    {"shli", "@bitcast($T, %0 << %1)"},
    {"shrui", "@bitcast($T, %0 >> %1)"},
    {"shrsi", "#0 >> %1"},
    {"maxsi", "if ($0 > $1) #0 else #1"},
    {"minsi", "if ($0 < $1) #0 else #1"},
    {"maxui", "if (%0 > %1) #0 else #1"},
    {"minui", "if (%0 < %1) #0 else #1"},
    {"absi", "if ($0 < 0) -$0 else $0"},
    {"negf", "-$0"},
    {"select", "if ($0) #1 else #2"},
    {"extsi", "@as($T, $0)"},
    {"extui", "@as($T, %0)"},
    {"extf", "@as($T, $0)"},
    {"truncf", "@as($T, $0)"},
    {"sitofp", "@as($T, $0)"},
    {"uitofp", "@as($T, %0)"},
    {"fptosi", "@as($T, $0)"},
    {"fptoui", "@bitcast($T, @as($U, $0))"},
    {"bitcast", "@bitcast($T, #0)"},
    {"index_cast", "@as($T, $0)"},
    {"cmpi eq", "$0 == $1"},
    {"cmpi ne", "$0 != $1"},
    {"cmpi slt", "$0 < $1"},
    {"cmpi sle", "$0 <= $1"},
    {"cmpi sgt", "$0 > $1"},
    {"cmpi sge", "$0 >= $1"},
    {"cmpi ult", "%0 < %1"},
    {"cmpi ule", "%0 <= %1"},
    {"cmpi ugt", "%0 > %1"},
    {"cmpi uge", "%0 >= %1"},
    {"cmpf oeq", "$0 == $1"},
    {"cmpf olt", "$0 < $1"},
    {"cmpf ole", "$0 <= $1"},
    {"cmpf ogt", "$0 > $1"},
    {"cmpf oge", "$0 >= $1"},
    {"cmpf one", "($0 < $1) or ($0 > $1)"},
    {"cmpf une", "$0 != $1"},
    {"cmpf ult", "!($0 >= $1)"},
    {"cmpf ule", "!($0 > $1)"},
    {"cmpf ugt", "!($0 <= $1)"},
    {"cmpf uge", "!($0 < $1)"},
    {"cmpf ueq", "!(($0 < $1) or ($0 > $1))"},
};

// CSL's bool is no integer, so ops whose first operand is an `i1` have patterns of their own.
static const llvm::StringMap<StringRef> boolPatterns = {
    {"andi", "$0 and $1"},
    {"ori", "$0 or $1"},
    {"xori", "$0 != $1"},
    {"cmpi eq", "$0 == $1"},
    {"cmpi ne", "$0 != $1"},
    {"extui", "@as($T, $0)"},
    {"extsi", "-@as($T, $0)"},
    {"uitofp", "@as($T, $0)"},
    {"sitofp", "@as($T, -@as(i16, $0))"},
    {"select", "if ($0) #1 else #2"},
};

static const llvm::StringMap<StringRef> infixOperators = {
    {"addi", "+"}, {"addf", "+"}, {"subi", "-"},  {"subf", "-"},  {"muli", "*"},
    {"mulf", "*"}, {"divf", "/"}, {"divsi", "/"}, {"remsi", "%"},
};

StringRef nounFor(Operation *op) {
  if (auto call = dyn_cast_if_present<MemberCallOp>(op))
    return call.getMember().rsplit("_f").first;
  return llvm::StringSwitch<StringRef>(op ? op->getName().stripDialect() : "")
      .Cases({"addf", "addi"}, "sum")
      .Cases({"subf", "subi"}, "difference")
      .Cases({"mulf", "muli"}, "product")
      .Cases({"divf", "divsi", "divui"}, "quotient")
      .Cases({"remsi", "remui"}, "remainder")
      .Cases({"maxsi", "maxui"}, "larger")
      .Cases({"minsi", "minui"}, "smaller")
      .Cases({"cmpf", "cmpi"}, "test")
      .Cases({"select", "if"}, "choice")
      .Cases({"for", "while"}, "now")
      .Case("negf", "negated")
      .Case("load", "cell")
      .Default("value");
}

static std::string patternOf(Operation *op) {
  std::string key = op->getName().stripDialect().str();
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    key += " " + stringifyEnum(compare.getPredicate()).str();
  if (auto compare = dyn_cast<arith::CmpFOp>(op))
    key += " " + stringifyEnum(compare.getPredicate()).str();
  if (auto narrowing = dyn_cast<arith::TruncIOp>(op)) {
    unsigned bits = narrowing.getType().getIntOrFloatBitWidth();
    if (bits == 1)
      return "($0 & 1) != 0";
    if (narrowing.hasNoSignedWrap())
      return "@as($T, $0)";
    return llvm::formatv("@bitcast($T, @as($U, %0 & {0:x}))", llvm::maxUIntN(bits));
  }
  if (op->getNumOperands() == 0 || !op->getOperand(0).getType().isInteger(1))
    return patterns.lookup(key).str();
  bool isNot = isa<arith::XOrIOp>(op) && matchPattern(op->getOperand(1), m_One());
  return isNot ? "!$0" : boolPatterns.lookup(key).str();
}

bool repeatsOperands(Operation *op) {
  std::string pattern = patternOf(op);
  return llvm::any_of(StringRef("01"), [&](char operand) {
    size_t count = 0;
    for (char mark : StringRef("$#%"))
      count += StringRef(pattern).count(std::string{mark, operand});
    return count > 1;
  });
}

static Expression expand(StringRef pattern, Operation *op, ArrayRef<Expression> operands) {
  auto unsignedTwin = [](Type type) { return "u" + spellType(type).substr(1); };
  bool isCall = pattern.starts_with("@");
  std::string text;
  for (size_t at = 0; at < pattern.size(); ++at) {
    char mark = pattern[at], key = at + 1 < pattern.size() ? pattern[at + 1] : ' ';
    if (!StringRef("$#%").contains(mark) || key == ' ') {
      text += mark;
      continue;
    }
    ++at;
    if (key == 'T' || key == 'U') {
      Type type = op->getResult(0).getType();
      text += key == 'T' ? spellType(type) : unsignedTwin(type);
      continue;
    }
    Expression operand = operands[key - '0'];
    Type type = op->getOperand(key - '0').getType();
    if (mark != '$' && operand.isUntyped)
      operand = {"@as(" + spellType(type) + ", " + operand.text + ")"};
    if (mark == '%')
      operand = {"@bitcast(" + unsignedTwin(type) + ", " + operand.text + ")"};
    bool isDelimited = pattern.substr(at + 1).starts_with(")") &&
                       (StringRef(text).ends_with(", ") || StringRef(text).ends_with("("));
    text += operand.within(isDelimited ? Expression::Loose : Expression::Atom);
  }
  return {text, isCall ? Expression::Atom : Expression::Loose};
}

std::optional<Expression> spellScalarOp(Operation *op, ArrayRef<Expression> operands) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return spellConstant(constant.getValue());
  if (isa<arith::IndexCastOp>(op) &&
      spellType(op->getOperand(0).getType()) == spellType(op->getResult(0).getType()))
    return operands[0];

  StringRef infix = infixOperators.lookup(op->getName().stripDialect());
  if (!infix.empty() && !op->getResult(0).getType().isInteger(1)) {
    bool isSum = infix == "+" || infix == "-";
    Expression::Binding binding = isSum ? Expression::Sum : Expression::Product;
    return Expression{operands[0].within(binding) + " " + infix.str() + " " +
                          operands[1].within(isSum ? Expression::Product : Expression::Atom),
                      binding};
  }
  std::string pattern = patternOf(op);
  return pattern.empty() ? std::nullopt : std::optional(expand(pattern, op, operands));
}

} // namespace tessera::csl
