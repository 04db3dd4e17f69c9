// Markers are trusted, but a body that plainly contradicts one deserves a warning.
#include "annotate/Program.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace tessera::annotate {
namespace {

class MarkerChecker {
public:
  MarkerChecker(Program &program, const Op &op) : program(program), op(op) {}

  void check(const Function &body) {
    // The first call initialises a static local, which no caller can tell.
    bool hasStaticLocal = any_of(instructions(body), [](const Instruction &instruction) {
      return calleeName(instruction) == "__cxa_guard_acquire";
    });
    for (const Instruction &instruction : instructions(body)) {
      if (instruction.hasMetadata(LLVMContext::MD_nosanitize))
        continue;
      const auto *store = dyn_cast<StoreInst>(&instruction);
      const auto *fill = dyn_cast<MemIntrinsic>(&instruction);
      const auto *exit = dyn_cast<ReturnInst>(&instruction);
      if (store || fill) {
        const Value *target =
            getUnderlyingObject(store ? store->getPointerOperand() : fill->getDest());
        checkWrite(instruction, target, hasStaticLocal);
        if (store && isa<GlobalVariable, Argument>(target))
          checkEscape(instruction, store->getValueOperand(), "keeps");
      } else if (exit && exit->getReturnValue() && !op.output()) {
        checkEscape(instruction, exit->getReturnValue(), "returns");
      } else if (op.pure && is_contained(outputFunctions, calleeName(instruction))) {
        warn(instruction, "is pure, but prints");
      }
    }
  }

private:
  static constexpr StringRef outputFunctions[] = {"printf",  "fprintf", "puts",  "fputs",
                                                  "putchar", "fputc",   "fwrite"};

  static StringRef calleeName(const Instruction &instruction) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    return call && call->getCalledFunction() ? call->getCalledFunction()->getName() : "";
  }

  const Parameter *parameterAt(const Value *object) const {
    if (const auto *argument = dyn_cast<Argument>(object))
      for (const Parameter &parameter : op.parameters)
        if (argument->getArgNo() - parameter.argument < parameter.count)
          return &parameter;
    return nullptr;
  }

  void checkWrite(const Instruction &write, const Value *target, bool hasStaticLocal) {
    const Parameter *parameter = parameterAt(target);
    if (parameter && parameter->passing == Parameter::Address && parameter->mode == Mode::In)
      warn(write,
           "takes '" + parameter->name + "' as a value that it only reads, but writes to it");
    else if (op.pure && parameter && parameter->passing == Parameter::Registers)
      warn(write, "is pure, but writes through '" + parameter->name + "', which is not an output");
    else if (op.pure && isa<GlobalVariable>(target) && !hasStaticLocal)
      warn(write, "is pure, but writes to a global variable");
  }

  void checkEscape(const Instruction &where, const Value *value, StringRef verb) {
    const Parameter *parameter =
        value->getType()->isPointerTy() ? parameterAt(getUnderlyingObject(value)) : nullptr;
    if (parameter && parameter->passing == Parameter::Address)
      warn(where, "takes '" + parameter->name + "' as a value, but " + verb + " its address");
  }

  void warn(const Instruction &where, const Twine &problem) {
    std::string message = ("op '" + op.name + "' " + problem + "; rules trust the marker").str();
    if (said.insert(message).second)
      program.reportOnce({Report::Warning, where.getDebugLoc(), message});
  }

  Program &program;
  const Op &op;
  std::set<std::string> said;
};

} // namespace

void checkMarkers(Program &program) {
  for (const Op &op : program.catalog.library.ops) {
    Function *function = program.catalog.function(op.symbol);
    if (!function || function->isDeclaration())
      continue;
    Function *body = makeWorkingCopy(*function);
    MarkerChecker(program, op).check(*body);
    body->eraseFromParent();
  }
}

} // namespace tessera::annotate
