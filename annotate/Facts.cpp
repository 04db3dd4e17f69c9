#include "annotate/Facts.h"

using namespace llvm;

namespace tessera::annotate {
namespace {

/// The one IR argument that the parameter is, or else `none`.
int argumentOf(const Op &op, int parameter) {
  return size_t(parameter) < op.parameters.size() && op.parameters[parameter].count == 1
             ? int(op.parameters[parameter].argument)
             : none;
}

} // namespace

bool Facts::holds(StringRef property, const Operand &operand, Instruction &user) {
  if (questionsLeft == 0)
    return false;
  --questionsLeft;
  const ValueType &type = memory.catalog.type(operand.parameter->type);
  bool borrows = type.reach == Reach::Borrowed;
  if (const Site *producer = versions[operand.version].producer; producer && !borrows) {
    const Op &op = *producer->op;
    int value = op.output() ? int(op.output() - op.parameters.data()) : none;
    if (isGuaranteed(property, *producer, [&](int subject) { return subject == value; }))
      return true;
  }
  if (operand.parameter->passing == Parameter::Registers)
    return type.kind == ValueType::Scalar &&
           holdsAt(property, {operand.call->getArgOperand(operand.parameter->argument), type, true},
                   &user);
  if (borrows)
    return holdsAt(property, {operand.holders.front().pointer, type, false}, &user);
  return any_of(operand.holders, [&](const Holder &holder) {
    return holdsAt(property, {holder.pointer, type, false}, holder.reader);
  });
}

bool Facts::isGuaranteed(StringRef property, const Site &site, function_ref<bool(int)> isSubject) {
  auto wasTrue = [&](const Fact &premise) {
    return any_of(site.operands, [&](const Operand &operand) {
      return operand.parameter - site.op->parameters.data() == premise.subject &&
             holds(premise.property, operand, *site.call);
    });
  };
  return any_of(site.op->contract.guarantees, [&](const Guarantee &guarantee) {
    return guarantee.fact.property == property && isSubject(guarantee.fact.subject) &&
           all_of(guarantee.premises, wasTrue);
  });
}

bool Facts::isSame(const Subject &subject, Value *value) const {
  if (!value->getType()->isPointerTy() || !subject.value->getType()->isPointerTy())
    return memory.canonical(value) == memory.canonical(subject.value);
  return memory.regionAt(value, 0).startsWith(memory.regionAt(subject.value, 0));
}

bool Facts::isNamed(const Subject &subject, const Site &site, int parameter) const {
  if (parameter == none)
    return isSame(subject, site.op->resultInMemory ? site.call->getArgOperand(0) : site.call);
  int argument = argumentOf(*site.op, parameter);
  return argument != none && isSame(subject, site.call->getArgOperand(argument));
}

bool Facts::holdsAt(StringRef property, const Subject &subject, const Instruction *at) {
  const Step *end = &memory.stepOf(at);
  ArrayRef<Step> before(memory.steps().begin(), end);
  for (const Step &step : reverse(before.take_back(Memory::searchLimit))) {
    const Site *site = versions.siteOf(step.instruction);
    if (site && !site->op->contract.guarantees.empty() && memory.dominates(site->call, at) &&
        isGuaranteed(property, *site,
                     [&](int parameter) { return isNamed(subject, *site, parameter); }))
      return survives(subject, site->call, at);
  }
  auto isAssumed = [&](const Fact &fact) {
    int argument = argumentOf(*self, fact.subject);
    return fact.property == property && argument != none &&
           isSame(subject, at->getFunction()->getArg(argument));
  };
  return self && any_of(self->contract.assumptions, isAssumed) && survives(subject, nullptr, at);
}

bool Facts::survives(const Subject &subject, const Instruction *from, const Instruction *to) {
  if (!subject.value->getType()->isPointerTy())
    return true;
  Interval interval = memory.between(from, to);
  auto change =
      find_if(interval.steps, [&](const Step *step) { return mayChange(subject, *step); });
  if (change != interval.steps.end())
    ending = (*change)->instruction;
  return change == interval.steps.end() && !interval.isTooLong;
}

bool Facts::mayChange(const Subject &subject, const Step &step) const {
  const Site *site = versions.siteOf(step.instruction);
  if (site && any_of(site->op->contract.unchanged,
                     [&](int parameter) { return isNamed(subject, *site, parameter); }))
    return false;
  if (subject.isInRegister)
    return memory.mayWrite(step, memory.regionAround(subject.value)) ||
           (!subject.type.pointsToBytes && memory.mayWriteThroughPointers(step, Reach::Borrowed));
  return memory.changesValue(step, memory.regionOf(subject.value, subject.type),
                             Memory::reachOfValue(subject.type)) ||
         (subject.type.reach == Reach::Borrowed &&
          memory.mayWriteThroughPointers(step, Reach::Borrowed));
}

} // namespace tessera::annotate
