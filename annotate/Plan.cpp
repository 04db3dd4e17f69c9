#include "annotate/Plan.h"

#include "annotate/Exceptions.h"

#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace tessera::annotate {
namespace {

bool equalsLiteral(const Constant *constant, const ValueType &type, const Node &literal) {
  if (!constant)
    return false;
  std::optional<Node> value = literalOf(*constant, type);
  return value && value->kind == literal.kind && value->integer == literal.integer &&
         bit_cast<uint64_t>(value->real) == bit_cast<uint64_t>(literal.real);
}

bool isLifetimeMarker(const Step &step) { return step.instruction->isLifetimeStartOrEnd(); }

/// Each check returns false after it has set `refusal`.
class Planner {
public:
  Planner(Program &program, Body &body, InstanceId id, bool explains)
      : program(program), catalog(program.catalog), body(body), versions(*body.versions),
        memory(versions.memory), rule(catalog.library.rules[id.rule]), instance(program[id]),
        explains(explains), plan{id} {}

  std::variant<Plan, Refusal> run(const Site &root) {
    plan.match.variables.resize(instance.variables.size());
    if (matchCall(instance.nodes.back(), root) && refusal.reason.empty() && checkCondition() &&
        checkRecursion() && findRemovals() && bindVariables() && checkIntervals() &&
        checkRebuilding() && findUnwindEdge() && checkExceptions() && checkTermination())
      return std::move(plan);
    return std::move(refusal);
  }

private:
  bool refuse(const Twine &reason, const Instruction *culprit = nullptr) {
    refusal = {reason.str(), culprit};
    return false;
  }
  const Site &root() const { return plan.match.root(); }
  const ValueType &typeOf(const Operand &operand) const {
    return catalog.type(operand.parameter->type);
  }
  bool disappears(const Step &step) const {
    return plan.removal.instructions.contains(step.instruction) &&
           !plan.removal.blanks.contains(dyn_cast<CallBase>(step.instruction));
  }

  bool matchCall(const Node &node, const Site &site);
  bool matchOperand(const Node &node, const Site &site, const Operand &operand);
  bool checkCondition();
  bool checkRecursion();
  bool findRemovals();
  bool bindVariables();
  std::optional<Binding> bind(const Variable &variable, Match::Use use);
  bool place(const Variable &variable, Binding &binding);
  bool mayLieIn(const Region &part, int partType, const Region &owner, int ownerType) const;
  bool mayPointInto(const Binding &binding, const Region &written) const;
  bool buildsNewLocal() const;
  const Step *firstChange(const Holder &holder, const ValueType &type, bool countsLifetime = true);
  bool checkIntervals();
  bool isQuiet(const Step &step) const;
  bool checkRebuilding();
  bool findUnwindEdge();
  bool checkExceptions();
  bool checkTermination();

  Program &program;
  Catalog &catalog;
  Body &body;
  Versions &versions;
  Memory &memory;
  const Rule &rule;
  const Instance &instance;
  const bool explains;
  Plan plan;
  Refusal refusal;
  bool keepsInnerCall = false;
};

/// Returns whether the calls have the shape of the left side. If they have, but a detail differs,
/// that is the refusal.
bool Planner::matchCall(const Node &node, const Site &site) {
  if (int(catalog.indexOf(*site.op)) != node.index)
    return refuse("");
  for (auto [child, operand] : zip(node.operands, site.operands))
    if (!matchOperand(instance.nodes[child], site, operand))
      return false;
  plan.match.calls.push_back(&site);
  return true;
}

bool Planner::matchOperand(const Node &node, const Site &site, const Operand &operand) {
  const Version &version = versions[operand.version];
  if (node.kind == Node::Variable) {
    auto &uses = plan.match.variables[node.index];
    if (!uses.empty() && uses.front().operand->version != operand.version && refusal.reason.empty())
      refuse("the operands that '" + instance.variables[node.index].name +
             "' stands for are not known to be equal");
    uses.push_back({&site, &operand});
    return true;
  }
  if (node.kind != Node::Call) {
    if (!equalsLiteral(version.constant, typeOf(operand), node) && refusal.reason.empty())
      refuse("'" + operand.parameter->name + "' is not known to be the number in the rule");
    return true;
  }

  plan.match.edges.push_back({&site, &operand});
  if (version.producer)
    return matchCall(node, *version.producer);
  const Site *former = explains ? versions.formerProducer(site, operand) : nullptr;
  if (!former)
    return refuse("");
  refuse("the value of '" + former->op->name + "' may have changed before '" + site.op->name +
             "' reads it",
         versions.lastChange(site, operand));
  return matchCall(node, *former);
}

bool Planner::checkCondition() {
  for (const Firing *firing = program.history.of(*root().call); firing && firing->testFailed;
       firing = firing->parent)
    if (firing->rule == plan.id.rule)
      return refuse("");
  if (instance.condition.empty())
    return true;
  SmallVector<Constant *> arguments(root().op->output() ? 1 : 0);
  for (const auto &uses : plan.match.variables)
    arguments.push_back(versions[uses.front().operand->version].constant);
  std::optional<bool> holds = settleCondition(*catalog.function(instance.condition), arguments);
  plan.testsCondition = !holds;
  return holds.value_or(true) || refuse("its condition is false");
}

bool Planner::checkRecursion() {
  if (body.original->isVarArg() && catalog.mayLeaveModule(*catalog.function(instance.right)))
    return refuse("its right side might call this variadic function again");
  return !catalog.leadsBackTo(instance, *body.original) ||
         refuse("its right side calls this function, which would then call itself");
}

/// An inner call goes if only calls that go use its value. One that stays makes the rule a loss,
/// unless the right side calls nothing.
bool Planner::findRemovals() {
  if (root().op->output() && !root().call->use_empty())
    return refuse("the result that '" + root().op->name + "' returns beside its output is used");
  SetVector<const Site *> removed(plan.match.inner().begin(), plan.match.inner().end());
  for (const Site *site : plan.match.inner()) {
    Interval interval = memory.between(site->call, root().call);
    if (interval.isTooLong)
      return refuse("the calls are too far apart", site->call);
    if (interval.endRepeats && rule.rightCalls > 0)
      return refuse("'" + site->op->name + "' is outside the loop, so the rule would add work",
                    site->call);
    if ((!site->op->pure || site->op->output()) && count(plan.match.calls, site) > 1)
      return refuse("one call of '" + site->op->name + "' stands for two", site->call);
  }

  auto otherUseOf = [&](const Site &site) -> const Instruction * {
    const Flow &flow = versions.flowOf(site);
    if (flow.otherUse)
      return flow.otherUse;
    for (const Operand *consumer : flow.consumers)
      if (none_of(plan.match.edges, [&](const Match::Use &edge) {
            return edge.operand == consumer &&
                   (edge.site == &root() || removed.contains(edge.site));
          }))
        return consumer->call;
    return nullptr;
  };
  // Later calls first, since one that stays keeps those that it uses.
  SmallVector<const Site *> latestFirst(removed.begin(), removed.end());
  sort(latestFirst, std::greater());
  for (const Site *site : latestFirst) {
    const Instruction *use = otherUseOf(*site);
    if (!use) {
      plan.removal.add(site->call, versions.flowOf(*site));
      continue;
    }
    if (!site->op->pure)
      return refuse("'" + site->op->name + "' is not pure, and its value may be used elsewhere",
                    use);
    if (rule.rightCalls > 0 || plan.testsCondition)
      return refuse("the value of '" + site->op->name +
                        "' may be used elsewhere, so the rule would add work",
                    use);
    removed.remove(site);
    keepsInnerCall = true;
  }
  return true;
}

/// The first step, from the holder's reader up to the outermost call, that would still be there
/// and may change what the holder holds.
const Step *Planner::firstChange(const Holder &holder, const ValueType &type, bool countsLifetime) {
  if (holder.reader == root().call)
    return nullptr;
  Region region = memory.regionOf(holder.pointer, type);
  const Step &reader = memory.stepOf(holder.reader);
  Interval interval = memory.between(holder.reader, root().call);
  if (interval.isTooLong || (!disappears(reader) && memory.mayWrite(reader, region)))
    return &reader;
  for (const Step *step : interval.steps)
    if (!disappears(*step) && (countsLifetime || !isLifetimeMarker(*step)) &&
        memory.changesValue(*step, region, Memory::reachOfValue(type)))
      return step;
  return nullptr;
}

std::optional<Binding> Planner::bind(const Variable &variable, Match::Use use) {
  const Parameter &parameter = *use.operand->parameter;
  const ValueType &type = typeOf(*use.operand);
  if (parameter.passing == Parameter::Registers)
    return Binding{Binding::Spill, use};

  // The original of an argument passed by value is best: then its copy can go.
  ArrayRef<Holder> holders = use.operand->holders;
  if (variable.isMoved || parameter.mode == Mode::InOut)
    holders = holders.take_front();
  size_t preferred = parameter.passing == Parameter::Temporary && holders.size() > 1;
  const Step *change = firstChange(holders[preferred], type);
  if (!change)
    return Binding{Binding::InPlace, use, holders[preferred].pointer};
  for (const Holder &holder : holders)
    if (&holder != &holders[preferred] && !firstChange(holder, type))
      return Binding{Binding::InPlace, use, holder.pointer};

  const Holder &direct = holders.front();
  if (type.kind != ValueType::Managed && type.size && type.reach != Reach::Owned &&
      (parameter.passing == Parameter::Temporary || !firstChange(direct, type, false)))
    return Binding{Binding::Snapshot, use, direct.pointer};
  refuse("'" + variable.name + "' may change or be destroyed between the calls",
         (preferred ? firstChange(direct, type) : change)->instruction);
  return std::nullopt;
}

/// Whether one object may be in the memory that another owns, as a child is in its tree.
bool Planner::mayLieIn(const Region &part, int partType, const Region &owner, int ownerType) const {
  return is_contained(catalog.type(ownerType).holds, partType) && part.object != owner.object &&
         !isa<AllocaInst, GlobalVariable>(part.object) && !memory.isPrivate(part.object) &&
         !memory.isSealed(owner.object, &memory.stepOf(root().call));
}

/// Whether a pointer in the variable, or in the destination, may lead into the other's memory.
bool Planner::mayPointInto(const Binding &binding, const Region &written) const {
  const Operand &operand = *binding.use.operand;
  const ValueType &type = typeOf(operand);
  const Step *step = &memory.stepOf(root().call);
  bool isOutput = root().op->output();
  if (isOutput ? memory.isSealed(written.object, step) : memory.isPrivate(written.object, step))
    return false;
  bool writesView = isOutput && catalog.type(root().op->valueType()).mayBeView;
  if (type.reach != Reach::Borrowed) {
    if (binding.kind != Binding::InPlace)
      return type.mayBeView;
    const Value *object = memory.regionAt(binding.pointer, 0).object;
    return type.reach == Reach::Bytes
               ? writesView && !memory.isPrivate(object, step)
               : (writesView || type.mayBeView) && !memory.isSealed(object, step);
  }
  Value *handle = versions[operand.version].root;
  bool isHandle =
      binding.kind == Binding::Spill && type.kind == ValueType::Scalar &&
      handle == memory.canonical(operand.call->getArgOperand(operand.parameter->argument));
  return !isHandle || writesView ||
         memory.mayOverlap(
             memory.regionAt(handle, 0).slice(-Region::unknownSize, 2 * Region::unknownSize),
             written);
}

/// Whether the outermost call initialises a variable or a temporary, as opposed to reusing storage
/// in which something may live.
bool Planner::buildsNewLocal() const {
  const CallBase *call = root().call;
  const auto *slot = dyn_cast<AllocaInst>(call->getArgOperand(0));
  return slot && slot->getAllocatedType() == call->getParamStructRetType(0) &&
         all_of(slot->users(), [&](const User *user) {
           const auto *other = cast<Instruction>(user);
           if (other == call || !memory.dominates(other, call))
             return true;
           return other->isLifetimeStartOrEnd() && !memory.between(other, call).endRepeats;
         });
}

/// The calls of the left side may never have seen the variable and the destination together.
bool Planner::place(const Variable &variable, Binding &binding) {
  Value *output = root().outputPointer();
  if (!output && (!root().op->resultInMemory || buildsNewLocal()))
    return true;
  int typeIndex = binding.use.operand->parameter->type, madeIndex = root().op->valueType();
  const ValueType &type = catalog.type(typeIndex);
  Region written =
      memory.regionOf(output ? output : root().call->getArgOperand(0), catalog.type(madeIndex));
  bool staysApart =
      output ? variable.placement == Variable::ApartFromOutput : binding.use.site != &root();

  bool isOutput = false, overlaps = false;
  if (binding.kind == Binding::InPlace) {
    Region held = memory.regionOf(binding.pointer, type);
    isOutput = output && held.startsWith(written) && typeIndex == madeIndex;
    if (isOutput)
      binding.pointer = output;
    bool nests = (output && mayLieIn(held, typeIndex, written, madeIndex)) ||
                 ((output || staysApart) && mayLieIn(written, madeIndex, held, typeIndex));
    bool canSnapshot = type.kind != ValueType::Managed && type.size && type.reach != Reach::Owned;
    overlaps = memory.mayOverlap(held, written) &&
               (held.object == written.object ||
                !memory.isPrivate(written.object, &memory.stepOf(root().call))) &&
               (staysApart || (!output && canSnapshot));
    if ((nests || overlaps) && canSnapshot) {
      binding.kind = Binding::Snapshot;
      isOutput = overlaps = false;
    } else if (nests) {
      return refuse("one of '" + variable.name + "' and the output may be a part of the other",
                    root().call);
    } else if (overlaps && output && !isOutput && typeIndex == madeIndex) {
      binding.mayBeOutput = true;
      overlaps = false;
    }
  }
  if (variable.placement == Variable::InOutput && !isOutput)
    return refuse("'" + variable.name +
                  "' is not where the result goes, and can't be copied there");
  if (!overlaps && !(staysApart && mayPointInto(binding, written)))
    return true;
  return refuse(output ? "the output may overlap '" + variable.name +
                             "', and the right side's output is not marked 'mayalias'"
                       : "the result may be built over '" + variable.name + "'");
}

bool Planner::bindVariables() {
  for (auto [variable, occurrences] : zip(instance.variables, plan.match.variables)) {
    // Rebuilding the left side changes in place what it changed in place before.
    ArrayRef<Match::Use> uses = occurrences;
    const auto *inPlace = find_if(
        uses, [](const Match::Use &use) { return use.operand->parameter->mode == Mode::InOut; });
    if (inPlace != uses.end())
      uses = *inPlace;
    std::optional<Binding> binding;
    for (const Match::Use &use : reverse(uses))
      if (!binding)
        binding = bind(variable, use);
    if (!binding || !place(variable, *binding))
      return false;
    plan.bindings.push_back(*binding);
  }
  refusal = {};
  for (const Site *site : plan.match.calls)
    if (site == &root() || plan.removal.instructions.contains(site->call))
      removeArgumentCopies(versions, *site, plan.bindings, plan.removal);
  return true;
}

/// Whether no call could tell if the step came before or after it.
bool Planner::isQuiet(const Step &step) const {
  if (disappears(step) || isLifetimeMarker(step))
    return true;
  return !step.readsAnything && !step.isObservable && !step.mayThrow &&
         all_of(step.accesses, [&](const Access &access) {
           const auto *global = dyn_cast<GlobalVariable>(access.region.object);
           return memory.isPrivate(access.region.object) || (global && global->isConstant());
         });
}

/// The right side does the inner calls' work later than they did it.
bool Planner::checkIntervals() {
  for (const Site *site : plan.match.inner()) {
    // An object in memory has been checked together with all that it owns or views.
    bool borrows = any_of(site->operands,
                          [&](const Operand &operand) {
                            return typeOf(operand).reach == Reach::Borrowed ||
                                   (typeOf(operand).mayBeView &&
                                    operand.parameter->passing != Parameter::Address);
                          }) &&
                   catalog.behaviourOf(*site->call).readsThroughPointers;
    borrows |= catalog.makesView(*site->op) &&
               catalog.type(site->op->valueType()).kind != ValueType::Scalar;
    Reach reach = borrows ? Reach::Borrowed : Reach::Bytes;
    if (site->op->pure && reach == Reach::Bytes)
      continue;
    Interval interval = memory.between(site->call, root().call);
    if (!site->op->pure && (interval.endRepeats || !interval.endIsCertain))
      return refuse("'" + site->op->name +
                        "' is not pure, and does not always run together with '" + root().op->name +
                        "'",
                    site->call);
    for (const Step *step : interval.steps) {
      if (!disappears(*step) && memory.mayWriteThroughPointers(*step, reach))
        return refuse("memory that '" + site->op->name +
                          "' reaches through a pointer may change between the calls",
                      step->instruction);
      if (!site->op->pure && !isQuiet(*step) &&
          !is_contained(plan.match.inner(), versions.siteOf(step->instruction)))
        return refuse("'" + site->op->name +
                          "' is not pure, and another effect lies between the calls",
                      step->instruction);
    }
  }
  return true;
}

/// If a run-time test fails, the left side runs again at the outermost call, from left to right.
bool Planner::checkRebuilding() {
  if (!plan.isGuarded())
    return true;
  if (instance.left.empty() || keepsInnerCall)
    return refuse("it needs a test at run time, and the left side can't be moved behind one");
  const Site *previous = nullptr;
  for (const Site *site : plan.match.inner()) {
    if (previous && site < previous &&
        any_of(
            plan.match.inner(),
            [](const Site *other) { return !other->op->pure || other->op->output(); }))
      return refuse("it needs a test at run time, which would reorder the calls", site->call);
    previous = site;
    if (Value *output = site->outputPointer())
      if (const Step *change =
              firstChange({output, site->call}, catalog.type(site->op->valueType())))
        return refuse("it needs a test at run time, and the output of '" + site->op->name +
                          "' is gone by then",
                      change->instruction);
  }
  return true;
}

bool Planner::findUnwindEdge() {
  auto mayThrow = [&](StringRef symbol) {
    return !symbol.empty() && catalog.behaviourOf(*catalog.function(symbol)).mayThrow;
  };
  plan.mayThrow = catalog.library.hasExceptions &&
                  (mayThrow(instance.right) || mayThrow(instance.check) ||
                   (plan.isGuarded() && (mayThrow(instance.left) || mayThrow(instance.condition))));
  if (!plan.mayThrow || isa<InvokeInst>(root().call) || !root().call->doesNotThrow()) {
    plan.unwindsLike = root().call;
    return true;
  }

  // An inner call's edge will do, if the same objects are alive at both calls.
  const Step *thrower = nullptr;
  for (Instruction *removed : plan.removal.instructions)
    if (isa<CallBase>(removed) && memory.stepOf(removed).mayThrow &&
        memory.dominates(removed, root().call))
      thrower = std::max(thrower, &memory.stepOf(removed));
  if (!thrower)
    return true;
  Interval interval = memory.between(thrower->instruction, root().call);
  if (!plan.removal.blanks.empty() || interval.isTooLong || interval.endRepeats ||
      !interval.endIsCertain || any_of(interval.steps, [&](const Step *step) {
        return !isQuiet(*step) || (!disappears(*step) && isa<CallBase>(step->instruction) &&
                                   !isa<IntrinsicInst>(step->instruction));
      }))
    return refuse("the right side may throw, and '" + root().op->name +
                  "' has no path for an exception");
  plan.unwindsLike = cast<CallBase>(thrower->instruction);
  return true;
}

/// An inner call's exception may be lost with the call. If the right side throws it instead, the
/// same handler must get it, and must find the program in the same state.
bool Planner::checkExceptions() {
  auto mayRaise = [&](StringRef symbol) {
    return !symbol.empty() && catalog.mayRaise(*catalog.function(symbol));
  };
  for (const Site *site : plan.match.inner()) {
    if (site->call->doesNotThrow() || !plan.removal.instructions.contains(site->call))
      continue;
    Handlers handlers = handlersOf(*site->call);
    const CallBase *later = plan.unwindsLike ? plan.unwindsLike : root().call;
    if ((plan.mayThrow || !later->doesNotThrow()) && handlers != handlersOf(*later))
      return refuse("'" + site->op->name + "' may throw, and would move into or out of a 'try'",
                    site->call);
    if (!catalog.mayRaise(*site->call) ||
        !(mayRaise(instance.right) || (plan.isGuarded() && mayRaise(instance.left))))
      continue;
    Interval interval = memory.between(site->call, root().call);
    if (!interval.endIsCertain)
      return refuse("'" + site->op->name + "' may throw, and does not always run together with '" +
                        root().op->name + "'",
                    site->call);
    if (!handlers.empty() && !handlersSeeTheSameRegisters(*site->call, *later))
      return refuse(
          "'" + site->op->name +
              "' may throw, and would move past a change to a variable that its handler reads",
          site->call);
    for (const Step *step : interval.steps)
      if (!disappears(*step) && showsAfterThrow(memory, *step, !handlers.empty()))
        return refuse("'" + site->op->name + "' may throw, and would move past another effect",
                      step->instruction);
  }
  return true;
}

/// A rule that doesn't shrink the code may not meet the same values twice, and one that grows it
/// may not feed on its own results alone, unless a condition counts down.
bool Planner::checkTermination() {
  Firing &firing = plan.firing;
  firing.rule = plan.id.rule;
  for (const auto &uses : plan.match.variables) {
    const Version &version = versions[uses.front().operand->version];
    firing.bindings.emplace_back(version.root, version.offset);
  }

  // Each call that the user wrote can be used up only once, so such a firing starts a new history.
  if (any_of(plan.match.calls, [&](const Site *site) { return !program.history.of(*site->call); }))
    return true;

  bool feedsOnItself = true;
  const Firing *repeat = nullptr, *earlier = nullptr;
  for (const Site *site : plan.match.calls) {
    const Firing *made = program.history.of(*site->call);
    if (made && made->depth >= firing.depth) {
      firing.parent = made;
      firing.depth = made->depth + 1;
    }
    bool cameFromRule = false;
    for (; made; made = made->parent)
      if (made->rule == firing.rule && !made->testFailed) {
        cameFromRule = true;
        earlier = earlier ? earlier : made;
        if (!repeat && made->bindings == firing.bindings)
          repeat = made;
      }
    feedsOnItself &= cameFromRule;
  }

  size_t leftCalls = plan.match.calls.size();
  if (feedsOnItself && plan.testsCondition && rule.rightCalls >= leftCalls)
    return refuse(""); // recursion whose end is known only at run time
  bool isCycle = feedsOnItself && ((repeat && rule.rightCalls >= leftCalls) ||
                                   (instance.condition.empty() && rule.rightCalls > leftCalls));
  if (!isCycle && firing.depth <= History::maxDepth && body.firingsLeft > 0)
    return true;

  SetVector<unsigned> involved;
  involved.insert(firing.rule);
  const Firing *start = isCycle ? (repeat ? repeat : earlier) : nullptr;
  for (const Firing *made = firing.parent; made && made != start; made = made->parent)
    involved.insert(made->rule);
  std::vector<unsigned> cycle(involved.begin(), involved.end());
  sort(cycle);
  std::string names;
  for (unsigned index : cycle)
    names += (names.empty() ? "'" : ", '") + catalog.library.rules[index].text + "'";
  refuse(Twine(isCycle ? "rewriting stops here, as these rules form a cycle: "
                       : "rewriting stops here at its limit; these rules may form a cycle: ") +
         names);
  refusal.cycle = std::move(cycle);
  return false;
}

} // namespace

std::optional<Node> literalOf(const Constant &constant, const ValueType &type) {
  if (isa<ConstantPointerNull>(constant))
    return Node{.kind = Node::Integer};
  if (const auto *integer = dyn_cast<ConstantInt>(&constant);
      integer && integer->getBitWidth() <= 64)
    return Node{.kind = Node::Integer,
                .integer =
                    type.isSigned ? integer->getSExtValue() : int64_t(integer->getZExtValue())};
  const auto *real = dyn_cast<ConstantFP>(&constant);
  if (!real)
    return std::nullopt;
  APFloat value = real->getValue();
  bool isInexact = false;
  value.convert(APFloat::IEEEdouble(), APFloat::rmNearestTiesToEven, &isInexact);
  return isInexact ? std::nullopt
                   : std::optional(Node{.kind = Node::Float, .real = value.convertToDouble()});
}

void Removal::add(Instruction *maker, const Flow &flow) {
  instructions.insert(maker);
  instructions.insert_range(flow.carriers);
  for (auto [construction, blank] : flow.blanks)
    blanks[construction] = blank;
}

void removeArgumentCopies(Versions &versions, const Site &site, ArrayRef<Binding> needed,
                          Removal &removal) {
  for (const Operand &operand : site.operands) {
    if (operand.parameter->passing != Parameter::Temporary || operand.holders.size() < 2 ||
        any_of(needed, [&](const Binding &b) { return b.pointer == operand.holders[0].pointer; }))
      continue;
    // A move stays, since the program can see that its source was emptied.
    Instruction *copy = operand.holders[1].reader;
    const Catalog::Member *member = versions.memory.catalog.memberCalledBy(*copy);
    if (!member || member->role != SpecialMember::Copy)
      continue;
    Flow flow = versions.flowOfCopy(*cast<CallBase>(copy), operand);
    if (!flow.otherUse && flow.blanks.empty() && flow.consumers.size() == 1)
      removal.add(copy, flow);
  }
}

std::variant<Plan, Refusal> planRewrite(Program &program, Body &body, InstanceId id,
                                        const Site &root, bool explains) {
  return Planner(program, body, id, explains).run(root);
}

} // namespace tessera::annotate
