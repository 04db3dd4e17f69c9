// Prints declarations and statements. A value with one use is written where it is used.
#include "backend-csl/Printer.h"

#include "backend-csl/Expressions.h"
#include "lowering/Names.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace tessera::csl {

constexpr size_t lineWidth = 100;
/// A constant of the file with no name and at most this much text is repeated at each use.
constexpr size_t shortText = 32;
constexpr std::array inductionNames{"i", "j", "k"};

/// Users' text, made safe for the rest of a line after `//`.
static std::string commentText(StringRef text) {
  std::string safe;
  for (char c : text)
    safe += llvm::isPrint(c) ? c : '?';
  return safe;
}

static std::string sourceLine(Location loc) {
  auto place = loc->findInstanceOf<FileLineColLoc>();
  if (!place)
    return "";
  return " (" + commentText(llvm::sys::path::filename(place.getFilename())) + ":" +
         std::to_string(place.getLine()) + ")";
}

static std::string quoted(StringRef text) { return "\"" + text.str() + "\""; }

namespace {

class Printer {
public:
  explicit Printer(ModuleOp file) : file(file) {}
  FailureOr<std::string> print();

private:
  void line(const Twine &text);
  void paragraph();
  std::string indentation(unsigned more = 0) const {
    return std::string(2 * (scopes.size() - 1 + more), ' ');
  }
  std::string subjectOf(Value value);
  std::string claim(Value value, StringRef fallback = "");
  const Expression &expression(Value value) const { return expressions.at(value); }
  std::string text(Value value) const { return expression(value).text; }
  std::string listOf(ValueRange values) const;
  std::string wrapped(ArrayRef<std::string> items, size_t before) const;
  /// An array is a global, or else an argument that points to one.
  std::string addressOf(Value array) const {
    return (isa<BlockArgument>(array) ? "" : "&") + text(array);
  }

  void define(Value value, const Expression &spelled, bool mayInline);
  Expression spellStruct(ConstStructOp record) const;
  Expression spellDescriptor(GetMemDsdOp descriptor) const;

  SmallVector<std::string> declareVariables(ValueRange values, ValueRange inits);
  void bind(ValueRange values, ArrayRef<std::string> variables);
  void assign(ArrayRef<std::string> variables, ValueRange values);
  void printHeading(Block &block);
  LogicalResult printBlock(Block &block, ArrayRef<std::string> yieldsTo = {});
  LogicalResult printIf(scf::IfOp branch, ArrayRef<std::string> parentVariables);
  LogicalResult printFor(scf::ForOp loop);
  LogicalResult printWhile(scf::WhileOp loop);
  LogicalResult printDefine(DefineOp function);
  LogicalResult printOp(Operation *op, ArrayRef<std::string> yieldsTo);
  LogicalResult printScalarOp(Operation *op);

  ModuleOp file;
  std::string out;
  NameTable names;
  /// The names declared in each open block.
  SmallVector<SmallVector<std::string>> scopes{1};
  DenseMap<Value, Expression> expressions;
  DenseMap<Value, std::string> subjects;
  DenseSet<Operation *> headings;
  SmallVector<std::string> exports;
};

} // namespace

void Printer::line(const Twine &text) { out += indentation() + text.str() + "\n"; }

void Printer::paragraph() {
  if (!StringRef(out).ends_with("\n\n") && !StringRef(out).ends_with("{\n"))
    out += "\n";
}

/// The name of the value, or of the first one with a name that it is computed from.
std::string Printer::subjectOf(Value value) {
  if (auto known = subjects.find(value); known != subjects.end())
    return known->second;
  std::string subject;
  Operation *op = value.getDefiningOp();
  if (auto hint = dyn_cast<NameLoc>(value.getLoc()))
    subject = hint.getName().str();
  else if (auto param = dyn_cast_if_present<ParamOp>(op))
    subject = param.getName();
  else if (op && op->getNumRegions() == 0)
    for (Value operand : op->getOperands())
      if (subject.empty() && !isa<csl_wrapper::ImportedType>(operand.getType()))
        subject = subjectOf(operand);
  return subjects[value] = subject;
}

std::string Printer::claim(Value value, StringRef fallback) {
  std::string wanted = fallback.str();
  if (value && isa<NameLoc>(value.getLoc()))
    wanted = subjectOf(value);
  else if (fallback.empty())
    wanted = subjectOf(value) + "_" + nounFor(value.getDefiningOp()).str();
  std::string name = names.claim(wanted);
  scopes.back().push_back(name);
  if (value)
    expressions[value] = {name};
  return name;
}

std::string Printer::listOf(ValueRange values) const {
  return llvm::join(llvm::map_range(values, [&](Value value) { return text(value); }), ", ");
}

/// A list that takes as many lines as it needs, after `before` columns of the first.
std::string Printer::wrapped(ArrayRef<std::string> items, size_t before) const {
  std::string list;
  size_t column = indentation(6).size() + before;
  for (const std::string &item : items) {
    bool fits = list.empty() || column + item.size() + 2 < lineWidth;
    list += (list.empty() ? "" : fits ? ", " : ",\n" + indentation(2)) + item;
    column = (fits ? column : indentation(6).size()) + item.size() + 2;
  }
  return list;
}

void Printer::define(Value value, const Expression &spelled, bool mayInline) {
  Operation *op = value.getDefiningOp();
  bool isGlobal = op->getParentOp() == file;
  bool isRepeated = llvm::any_of(value.getUsers(), [&](Operation *user) {
    return repeatsOperands(user) || (isa<ZerosOp>(user) && spelled.binding == Expression::Loose);
  });
  bool isUsedOnce =
      value.hasOneUse() && (isGlobal || value.user_begin()->getBlock() == op->getBlock());
  bool isTrivial = isa<arith::ConstantOp, MemberAccessOp>(op) ||
                   (isa<arith::IndexCastOp>(op) && spelled.binding != Expression::Loose);
  if (isTrivial ||
      (mayInline && !isa<NameLoc>(value.getLoc()) && !isRepeated &&
       spelled.text.size() < (isa<ConstStructOp>(op) ? std::string::npos : lineWidth) &&
       (isUsedOnce || (isGlobal && spelled.text.size() <= shortText)))) {
    expressions[value] = spelled;
    return;
  }
  std::string type = spellType(value.getType());
  line("const " + claim(value) + (type.empty() ? "" : ": " + type) + " = " + spelled.text + ";");
}

Expression Printer::spellStruct(ConstStructOp record) const {
  SmallVector<std::string> members;
  for (auto [index, value] : llvm::enumerate(record.getValues()))
    members.push_back((record.getFields().empty()
                           ? ""
                           : "." + cast<StringAttr>(record.getFields()[index]).str() + " = ") +
                      text(value));
  std::string flat = ".{ " + llvm::join(members, ", ") + " }";
  if (flat.size() < lineWidth / 2)
    return {flat};
  std::string tall = ".{\n";
  for (const std::string &member : members)
    tall += indentation(1) + member + ",\n";
  return {tall + indentation() + "}"};
}

Expression Printer::spellDescriptor(GetMemDsdOp descriptor) const {
  SmallVector<std::string> terms;
  if (!isZeroInteger(descriptor.getFirst()))
    terms.push_back(expression(descriptor.getFirst()).within(Expression::Sum));
  for (auto [name, pitch] : llvm::zip(inductionNames, descriptor.getPitches())) {
    if (isOneInteger(pitch))
      terms.emplace_back(name);
    else if (!isZeroInteger(pitch))
      terms.push_back(name + (" * " + expression(pitch).within(Expression::Atom)));
  }
  size_t rank = descriptor.getCounts().size();
  // A line that must be a box gets an outer dimension of one.
  auto spell = [&](StringRef kind, bool isPadded) {
    return llvm::formatv("@get_dsd({0}, .{{ .tensor_access =\n{1}|{2}|{{{3}} -> {4}[{5}] })", kind,
                         indentation(2),
                         (isPadded ? "j, " : "") +
                             llvm::join(ArrayRef(inductionNames).take_front(rank), ", "),
                         (isPadded ? "1, " : "") + listOf(descriptor.getCounts()),
                         text(descriptor.getBuffer()),
                         terms.empty() ? "0" : llvm::join(terms, " + "))
        .str();
  };
  Value pitch = descriptor.getPitches()[0];
  if (rank > 1 || isOneInteger(pitch))
    return {spell(rank > 1 ? "mem4d_dsd" : "mem1d_dsd", false)};
  return {llvm::formatv("if ({0} < {1}) {2} else {3}", expression(pitch).within(Expression::Atom),
                        pitchOfBoxes, spell("mem1d_dsd", false), spell("mem4d_dsd", true))};
}

/// Declares a variable for each value. One that an enclosing loop carries is updated in place.
SmallVector<std::string> Printer::declareVariables(ValueRange values, ValueRange inits) {
  SmallVector<std::string> variables;
  for (auto [index, value] : llvm::enumerate(values)) {
    auto outer = inits.empty() ? nullptr : dyn_cast<BlockArgument>(inits[index]);
    if (outer && outer.getArgNumber() != 0 && isa<scf::ForOp>(outer.getOwner()->getParentOp()) &&
        outer.hasOneUse() && outer.user_begin()->getBlock() == outer.getOwner() &&
        outer.getOwner()->getNumArguments() == inits.size() + 1 &&
        llvm::equal(outer.user_begin()->getResults(),
                    outer.getOwner()->getTerminator()->getOperands())) {
      variables.push_back(text(outer));
      continue;
    }
    Type type = value.getType();
    std::string init = !inits.empty()      ? text(inits[index])
                       : type.isInteger(1) ? "false"
                       : type.isInteger()  ? "0"
                                           : "0.0";
    std::string subject = inits.empty() ? "" : subjectOf(inits[index]);
    variables.push_back(claim(value, subject.empty() ? "result" : subject + "_now"));
    line("var " + variables.back() + ": " + spellType(type) + " = " + init + ";");
  }
  return variables;
}

void Printer::bind(ValueRange values, ArrayRef<std::string> variables) {
  for (auto [value, variable] : llvm::zip(values, variables)) {
    expressions[value] = {variable};
    subjects[value] = variable;
  }
}

/// Assigns all at once: a value that reads a variable assigned before it is computed beforehand.
void Printer::assign(ArrayRef<std::string> variables, ValueRange values) {
  SmallVector<std::string> assignments, changed;
  for (auto [variable, value] : llvm::zip(variables, values)) {
    std::string source = text(value);
    if (source == variable)
      continue;
    if (llvm::any_of(changed, [&](StringRef name) { return StringRef(source).contains(name); })) {
      std::string copy = claim({}, "next");
      line("const " + copy + ": " + spellType(value.getType()) + " = " + source + ";");
      source = copy;
    }
    assignments.push_back(variable + " = " + source + ";");
    changed.push_back(variable);
  }
  for (const std::string &assignment : assignments)
    line(assignment);
}

/// A comment that starts a block is about all of it, and goes before it.
void Printer::printHeading(Block &block) {
  if (auto comment = dyn_cast<CommentOp>(block.front())) {
    (void)printOp(comment, {});
    headings.insert(comment);
  }
}

LogicalResult Printer::printBlock(Block &block, ArrayRef<std::string> yieldsTo) {
  scopes.emplace_back();
  for (Operation &op : block)
    if (!headings.contains(&op) && failed(printOp(&op, yieldsTo)))
      return failure();
  for (const std::string &name : scopes.pop_back_val())
    names.release(name);
  return success();
}

LogicalResult Printer::printIf(scf::IfOp branch, ArrayRef<std::string> parentVariables) {
  // Results that are only passed on go straight to where they are wanted.
  Operation *next = branch->getNextNode();
  bool passesOn =
      isa_and_present<scf::YieldOp>(next) && llvm::equal(next->getOperands(), branch.getResults());
  SmallVector<std::string> variables =
      passesOn ? llvm::to_vector(parentVariables) : declareVariables(branch.getResults(), {});
  line("if (" + text(branch.getCondition()) + ") {");
  if (failed(printBlock(*branch.thenBlock(), variables)))
    return failure();
  if (branch.elseBlock()) {
    line("} else {");
    if (failed(printBlock(*branch.elseBlock(), variables)))
      return failure();
  }
  line("}");
  bind(branch.getResults(), variables);
  return success();
}

LogicalResult Printer::printFor(scf::ForOp loop) {
  SmallVector<std::string> variables = declareVariables(loop.getResults(), loop.getInitArgs());
  bind(loop.getRegionIterArgs(), variables);
  bind(loop.getResults(), variables);
  bool isPlain = isZeroInteger(loop.getLowerBound()) && isOneInteger(loop.getStep());
  std::string range =
      isPlain ? text(loop.getUpperBound()) : listOf(loop.getOperands().take_front(3));
  std::string index = claim(loop.getInductionVar(), "n");
  scopes.back().pop_back();
  line("for (@range(" + spellType(loop.getInductionVar().getType()) + ", " + range + ")) |" +
       index + "| {");
  if (failed(printBlock(*loop.getBody(), variables)))
    return failure();
  line("}");
  names.release(index);
  return success();
}

LogicalResult Printer::printWhile(scf::WhileOp loop) {
  SmallVector<std::string> variables = declareVariables(loop.getBeforeArguments(), loop.getInits());
  size_t length = out.size();
  for (Operation &op : loop.getBeforeBody()->without_terminator())
    if (failed(printOp(&op, {})))
      return failure();
  if (out.size() != length ||
      !llvm::equal(loop.getConditionOp().getArgs(), loop.getBeforeArguments()))
    return loop.emitError("the test of a loop must be one expression that changes nothing");
  bind(loop.getAfterArguments(), variables);
  bind(loop.getResults(), variables);
  printHeading(*loop.getAfterBody());
  line("while (" + text(loop.getConditionOp().getCondition()) + ") {");
  if (failed(printBlock(*loop.getAfterBody(), variables)))
    return failure();
  line("}");
  paragraph();
  return success();
}

LogicalResult Printer::printDefine(DefineOp function) {
  paragraph();
  Block &body = *function.getBody();
  printHeading(body);
  std::string name = claim(function.getResult(), "helper");
  scopes.emplace_back();
  SmallVector<std::string> parameters;
  for (BlockArgument argument : body.getArguments()) {
    std::string type = spellType(argument.getType());
    parameters.push_back((argument.getArgNumber() < function.getComptime() ? "comptime " : "") +
                         claim(argument, "input") + ": " + (type.empty() ? "anytype" : type));
  }
  SmallVector<std::string> own = scopes.pop_back_val();
  Value result = cast<ReturnOp>(body.back()).getValue();
  line("fn " + name + "(" + wrapped(parameters, name.size()) + ") " +
       (result ? spellType(result.getType()) : "void") + " {");
  if (failed(printBlock(body)))
    return failure();
  line("}");
  for (const std::string &parameter : own)
    names.release(parameter);
  return success();
}

LogicalResult Printer::printScalarOp(Operation *op) {
  std::optional<Expression> spelled;
  if (op->getNumResults() == 1 && op->getResult(0).getType().isIntOrIndexOrFloat())
    spelled = spellScalarOp(
        op, llvm::map_to_vector(op->getOperands(), [&](Value in) { return expression(in); }));
  if (!spelled)
    return (op->emitError("the wafer has no operation for '") << op->getName() << "'").attachNote()
           << "write it with arithmetic, comparisons and the functions of CSL's maths library";
  define(op->getResult(0), *spelled, true);
  return success();
}

LogicalResult Printer::printOp(Operation *op, ArrayRef<std::string> yieldsTo) {
  auto statement = [&](const Twine &text) { return line(text + ";"), success(); };
  auto value = [&](const Expression &spelled, bool mayInline) {
    return define(op->getResult(0), spelled, mayInline), success();
  };
  auto braces = [&](const Twine &head, Block &body) {
    paragraph();
    line(head + " {");
    LogicalResult printed = printBlock(body);
    return line("}"), printed;
  };
  auto element = [&](auto access) {
    return text(access.getMemRef()) + (isa<BlockArgument>(access.getMemRef()) ? ".*[" : "[") +
           listOf(access.getIndices()) + "]";
  };
  return llvm::TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](CommentOp comment) {
        paragraph();
        return line("// " + commentText(comment.getText()) + sourceLine(op->getLoc())), success();
      })
      .Case([&](ImportModuleOp import) {
        return value({"@import_module(" + quoted(import.getModule()) +
                      (import.getParams() ? ", " + text(import.getParams()) : "") + ")"},
                     false);
      })
      .Case([&](ConstStructOp record) { return value(spellStruct(record), true); })
      .Case([&](MemberAccessOp member) {
        return value({text(member.getModule()) + "." + member.getMember().str()}, true);
      })
      .Case([&](MemberCallOp call) {
        std::string spelled = text(call.getModule()) + "." + call.getMember().str() + "(" +
                              listOf(call.getArguments()) + ")";
        return call.getResult() ? value({spelled}, call.getPure()) : statement(spelled);
      })
      .Case([&](LayoutOp layout) { return braces("layout", *layout.getBody()); })
      .Case([&](SetRectangleOp) {
        return statement("@set_rectangle(" + listOf(op->getOperands()) + ")");
      })
      .Case([&](SetTileCodeOp code) {
        return statement("@set_tile_code(" + listOf(op->getOperands().take_front(2)) + ", " +
                         quoted(code.getFile()) + ", " + text(code.getParams()) + ")");
      })
      .Case([&](ExportNameOp name) {
        return statement(
            "@export_name(" + quoted(name.getSymbol()) + ", " +
            (name.getPointer() ? spellType(*name.getPointer()) + ", false)" : "fn() void)"));
      })
      .Case([&](FuncOp function) {
        std::string name = claim({}, function.getSymbol());
        exports.push_back(name + ", " + quoted(function.getSymbol()));
        return braces("fn " + name + "() void", *function.getBody());
      })
      .Case([&](DefineOp function) { return printDefine(function); })
      .Case([&](ReturnOp end) {
        return end.getValue() ? statement("return " + text(end.getValue())) : success();
      })
      .Case([&](CallOp call) {
        auto arguments = llvm::map_to_vector(call.getArguments(), [&](Value argument) {
          return isa<MemRefType>(argument.getType()) ? addressOf(argument) : text(argument);
        });
        std::string callee = text(call.getCallee());
        return statement(callee + "(" + wrapped(arguments, callee.size()) + ")");
      })
      .Case([&](MapOp) { return statement("@map(" + listOf(op->getOperands()) + ")"); })
      .Case([&](SlideDsdOp slide) {
        std::string whole = text(slide.getDsd());
        return value({llvm::formatv("if ({0})\n{1}@increment_dsd_offset({2}, {3}, f32) else {2}",
                                    text(slide.getCondition()), indentation(2), whole,
                                    text(slide.getWords()))},
                     false);
      })
      .Case([&](LargestOp largest) {
        std::string name = claim(largest, "largest");
        line("var " + name + ": f32 = @bitcast(f32, @as(u32, 0xff800000));");
        return statement("@fmaxs(&" + name + ", " + name + ", " + text(largest.getSource()) + ")");
      })
      .Case([&](ZerosOp zeros) {
        return statement("var " + claim(zeros, "buffer") + " align(16) = @zeros([" +
                         text(zeros.getSize()) + "]" + spellType(zeros.getType().getElementType()) +
                         ")");
      })
      .Case([&](AddressOfOp address) { return value({addressOf(address.getBuffer())}, false); })
      .Case([&](ExportSymbolOp symbol) {
        exports.push_back(text(symbol.getPointer()) + ", " + quoted(symbol.getSymbol()));
        return success();
      })
      .Case([&](GetMemDsdOp descriptor) { return value(spellDescriptor(descriptor), false); })
      .Case([&](DsdOperationOp operation) {
        return statement("@" + operation.getBuiltin() + "(" + listOf(op->getOperands()) + ")");
      })
      .Case([&](memref::LoadOp load) { return value({element(load)}, false); })
      .Case([&](memref::StoreOp store) {
        return statement(element(store) + " = " + text(store.getValue()));
      })
      .Case([&](scf::IfOp branch) { return printIf(branch, yieldsTo); })
      .Case([&](scf::ForOp loop) { return printFor(loop); })
      .Case([&](scf::WhileOp loop) { return printWhile(loop); })
      .Case([&](scf::YieldOp) { return assign(yieldsTo, op->getOperands()), success(); })
      .Default([&](Operation *) { return printScalarOp(op); });
}

FailureOr<std::string> Printer::print() {
  line("// " + Twine(file.getFile() == layoutFile ? "The layout" : "Each PE's program") + " for " +
       commentText(file.getKernel()) + sourceLine(file.getLoc()) + ", made by Tessera.");
  line("// kernel.json says how the parameters follow from the kernel's arguments; see run.py.");
  paragraph();
  // Parameters are bound by name, so they get theirs first.
  for (ParamOp param : file.getOps<ParamOp>()) {
    std::string name = names.claim(param.getName()), type = spellType(param.getType());
    if (name != param.getName())
      return param.emitError() << "'" << param.getName() << "' cannot name a parameter in CSL";
    expressions[param] = {name};
    IntegerAttr initial = param.getDefaultValueAttr();
    line("param " + name + (type.empty() ? "" : ": " + type) +
         (initial ? " = " + std::to_string(initial.getInt()) : "") + ";");
  }
  paragraph();
  for (StringRef name : inductionNames)
    names.claim(name);
  for (Operation &op : *file.getBody())
    if (!isa<ParamOp>(op) && failed(printOp(&op, {})))
      return failure();
  if (!exports.empty()) {
    paragraph();
    line("comptime {");
    for (const std::string &arguments : exports)
      line("  @export_symbol(" + arguments + ");");
    line("}");
  }
  return std::move(out);
}

FailureOr<std::string> printFile(ModuleOp file) { return Printer(file).print(); }

} // namespace tessera::csl
