// The forward half of value forwarding: from a call to everything that may see its value.
#include "annotate/Versions.h"

#include "llvm/IR/IntrinsicInst.h"

#include <set>

using namespace llvm;

namespace tessera::annotate {
namespace {

constexpr unsigned maxCarriers = 1024;

class Follower {
public:
  Follower(Versions &versions, unsigned version, const ValueType &type, Flow &flow)
      : versions(versions), memory(versions.memory), version(version), type(type), flow(flow) {}

  void followValue(Instruction &value);
  /// Follows the part of `written` that holds the version, from the step that wrote it.
  void followMemory(const Step &writer, const Access &written, const Region &region);

private:
  /// One object's time as a holder of the version.
  struct Stay {
    const Step &writer;
    const Access &written;
    const Region &region;
    bool isOnlyValue; // the object never holds anything else
    bool isView;      // the value was written to memory that may outlive the object
  };

  void use(const Instruction *user) {
    if (!flow.otherUse)
      flow.otherUse = user;
  }
  bool carry(Instruction *carrier);
  void consume(Instruction *call, const Parameter *parameter);
  bool isOnlyWriter(const Step &writer, const Region &region) const;
  bool visit(const Step &step, const Stay &stay);
  void visitRead(const Step &step, const Access &read, const Stay &stay);
  bool visitWrite(const Step &step, const Access &write, const Stay &stay);
  void walk(const Stay &stay);

  Versions &versions;
  Memory &memory;
  const unsigned version;
  const ValueType &type;
  Flow &flow;
  std::set<std::tuple<const Step *, int64_t, int64_t>> followed;
};

bool Follower::carry(Instruction *carrier) {
  if (flow.carriers.size() > maxCarriers)
    use(carrier);
  return flow.carriers.insert(carrier) && !flow.otherUse;
}

void Follower::consume(Instruction *call, const Parameter *parameter) {
  for (const Operand &operand : versions.siteOf(call)->operands)
    if (operand.parameter == parameter && operand.version == version) {
      flow.consumers.insert(&operand);
      return;
    }
  use(call);
}

void Follower::followValue(Instruction &value) {
  for (Use &use : value.uses()) {
    auto *user = cast<Instruction>(use.getUser());
    auto *store = dyn_cast<StoreInst>(user);
    bool convertsBool = (isa<ZExtInst>(user) && value.getType()->isIntegerTy(1)) ||
                        (isa<TruncInst>(user) && user->getType()->isIntegerTy(1));
    if (const Site *site = versions.siteOf(user)) {
      const auto found = find_if(site->op->parameters, [&](const Parameter &parameter) {
        return parameter.passing == Parameter::Registers &&
               use.getOperandNo() - parameter.argument < parameter.count;
      });
      consume(user, found == site->op->parameters.end() ? nullptr : &*found);
    } else if (isa<ExtractValueInst>(user) || convertsBool) {
      if (carry(user))
        followValue(*user);
    } else if (store && store->isSimple() && use.getOperandNo() == 0) {
      const Step &step = memory.stepOf(store);
      if (carry(store))
        followMemory(step, step.accesses.front(), step.accesses.front().region);
    } else {
      this->use(user);
    }
    if (flow.otherUse)
      return;
  }
}

bool Follower::isOnlyWriter(const Step &writer, const Region &region) const {
  if (!isa<AllocaInst>(region.object) || !memory.isPrivate(region.object) ||
      memory.stepsOn(region.object).size() > Memory::searchLimit)
    return false;
  return all_of(memory.stepsOn(region.object), [&](const Step *step) {
    return step == &writer || none_of(step->accesses, [&](const Access &access) {
             return access.writes() && memory.mayOverlap(access.region, region) &&
                    !is_contained({Access::Consume, Access::Destroy, Access::StartLifetime,
                                   Access::EndLifetime},
                                  access.kind);
           });
  });
}

void Follower::followMemory(const Step &writer, const Access &written, const Region &region) {
  if (flow.otherUse || !followed.emplace(&writer, region.offset, region.size).second)
    return;
  if (followed.size() > maxCarriers)
    return use(writer.instruction);
  bool modifies = written.kind == Access::Assign || written.kind == Access::Output;
  Stay stay{writer, written, region, !modifies && isOnlyWriter(writer, region),
            modifies && type.mayBeView && !memory.isSealed(region.object, &writer)};
  if (stay.isOnlyValue) {
    for (const Step *step : memory.stepsOn(region.object))
      if (step != &writer && !flow.otherUse)
        visit(*step, stay);
    return;
  }
  if (type.kind == ValueType::Managed && !modifies) {
    Function *blank = memory.catalog.function(type.blank);
    // An object that comes from a constructor that can't throw has no edge for one that can.
    if (!blank || !written.initialises() ||
        (!writer.mayThrow && memory.catalog.behaviourOf(*blank).mayThrow))
      return use(writer.instruction);
    flow.blanks.emplace_back(cast<CallBase>(writer.instruction), blank);
  }
  walk(stay);
}

/// Visits each step that can run while the region still holds the version.
void Follower::walk(const Stay &stay) {
  const Value *object = stay.region.object;
  const auto *argument = dyn_cast<Argument>(object);
  bool diesOnReturn =
      !stay.isView && (isa<AllocaInst>(object) || (argument && argument->hasByValAttr()));
  bool diesOnUnwind = diesOnReturn || (!stay.isView && argument && argument->hasStructRetAttr());
  // An address that a loop computes means other bytes on the next iteration.
  bool addressVaries = isa<Instruction>(stay.region.base) && !isa<AllocaInst>(stay.region.base);

  const Instruction *start = stay.writer.instruction;
  SmallSetVector<const BasicBlock *, 8> pending;
  unsigned visited = 0;
  unsigned limit = memory.isPrivate(object) ? Memory::searchLimit : Memory::shortSearchLimit;
  auto scan = [&](const BasicBlock *block, const Step *from) {
    for (const Step *step = from; step != memory.stepsIn(block).end(); ++step) {
      if (++visited > limit)
        use(step->instruction);
      if (flow.otherUse || !visit(*step, stay))
        return;
      if (step->mayThrow && !diesOnUnwind && !isa<InvokeInst>(step->instruction))
        use(step->instruction);
    }
    const Instruction *exit = block->getTerminator();
    if ((isa<ReturnInst>(exit) && !diesOnReturn) || (isa<ResumeInst>(exit) && !diesOnUnwind))
      use(start);
    for (const BasicBlock *successor : successors(block)) {
      if (exit == start && successor->isEHPad())
        continue;
      if (++visited > limit || (addressVaries && memory.isBackEdge(block, successor)))
        use(exit);
      pending.insert(successor);
    }
  };
  scan(start->getParent(), &stay.writer + 1);
  for (size_t next = 0; next < pending.size() && !flow.otherUse; ++next)
    scan(pending[next], memory.stepsIn(pending[next]).begin());
}

/// Returns whether the region still holds the version afterwards.
bool Follower::visit(const Step &step, const Stay &stay) {
  bool isShared = type.reach == Reach::Owned
                      ? !stay.isOnlyValue && !memory.isSealed(stay.region.object, &step)
                      : !memory.isPrivate(stay.region.object, &step);
  bool holds = true, isNamed = false;
  for (const Access &access : step.accesses) {
    if (!memory.mayTouch(step, access, stay.region)) {
      bool mayReadOwned = !access.writes() &&
                          !isa<AllocaInst, GlobalVariable>(access.region.object) &&
                          access.kind != Access::Operand;
      // What a view sees, or what sees into one, need not be the object itself.
      const Value *other = access.region.object;
      bool mayReadViewed = !access.writes() &&
                           (access.includesOwned ? (stay.isView || access.mayBeView) &&
                                                       !memory.isSealed(other, &step)
                                                 : stay.isView && !memory.isPrivate(other, &step));
      if ((isShared && type.reach == Reach::Owned && (mayReadOwned || mayReadViewed)) ||
          (!access.writes() && memory.mayOwn(step, access, stay.region)))
        use(step.instruction);
      continue;
    }
    isNamed |= access.parameter && access.region.covers(stay.region);
    if (access.writes())
      holds &= visitWrite(step, access, stay);
    else
      visitRead(step, access, stay);
  }
  // An op that takes the object as a value doesn't also look for it by another path.
  if (step.readsAnything && isShared && !(isNamed && !holds))
    use(step.instruction);
  return holds;
}

void Follower::visitRead(const Step &step, const Access &read, const Stay &stay) {
  const Region &held = stay.region;
  if (read.kind == Access::Operand)
    return consume(step.instruction, read.parameter);
  if (read.region.base != held.base)
    return use(step.instruction);
  if (read.kind == Access::Load) {
    if (!isa<LoadInst>(step.instruction) || !held.covers(read.region) ||
        type.kind == ValueType::Managed)
      return use(step.instruction);
    if (carry(step.instruction))
      followValue(*step.instruction);
    return;
  }

  const Access &target = step.accesses[1];
  if (target.kind != Access::CopyBytes) {
    if (!held.startsWith(read.region) ||
        memory.catalog.memberCalledBy(*step.instruction)->type != &type)
      return use(step.instruction);
    carry(step.instruction);
    return followMemory(step, target, target.region);
  }
  // A copy that also moves other bytes must stay, and may move garbage along with them.
  if (held.covers(read.region))
    carry(step.instruction);
  int64_t begin = std::max(held.offset, read.region.offset);
  int64_t end = std::min(held.end(), read.region.end());
  followMemory(step, target, target.region.slice(begin - read.region.offset, end - begin));
}

bool Follower::visitWrite(const Step &step, const Access &write, const Stay &stay) {
  bool isWhole = write.region.covers(stay.region);
  // The viewed memory keeps the value when the view ends, or turns elsewhere.
  if (stay.isView && write.kind != Access::Consume &&
      (write.kind != Access::Output ||
       !(write.parameter->duty == Duty::Clear || versions.siteOf(step.instruction)->op->pure)))
    use(step.instruction);
  switch (write.kind) {
  case Access::Consume:
    return true;
  case Access::StartLifetime:
  case Access::EndLifetime:
    return !isWhole;
  case Access::Destroy:
    if (!write.region.startsWith(stay.region) ||
        none_of(type.members, [&](const SpecialMember &member) {
          return memory.catalog.function(member.symbol) ==
                 cast<CallBase>(step.instruction)->getCalledFunction();
        }))
      use(step.instruction);
    else if (stay.isOnlyValue)
      carry(step.instruction);
    return false;
  case Access::Output:
    // The op may reuse or free what the object points to, so the bytes must be a live object's.
    if (type.kind != ValueType::Managed && type.reach != Reach::Bytes &&
        stay.written.kind != Access::Output)
      use(step.instruction);
    [[fallthrough]];
  default:
    if (type.kind == ValueType::Managed && (!isWhole || write.kind < Access::Assign))
      use(step.instruction);
    return !isWhole || write.kind == Access::Unknown;
  }
}

} // namespace

const Flow &Versions::flowOf(const Site &site) {
  if (flows[site.index])
    return *flows[site.index];
  Flow &flow = flows[site.index].emplace();
  const Step &step = memory.stepOf(site.call);
  for (const Access &access : step.accesses)
    if (access.kind == Access::Output || access.kind == Access::Result) {
      int type = access.parameter ? access.parameter->type : site.op->result;
      Follower(*this, site.version, memory.catalog.type(type), flow)
          .followMemory(step, access, access.region);
    }
  if (!site.call->use_empty() && site.op->result != none && !site.op->output())
    Follower(*this, site.version, memory.catalog.type(site.op->result), flow)
        .followValue(*site.call);
  else if (!site.call->use_empty())
    flow.otherUse = cast<Instruction>(site.call->user_back());
  return flow;
}

Flow Versions::flowOfCopy(CallBase &copy, const Operand &operand) {
  Flow flow;
  const Step &step = memory.stepOf(&copy);
  Follower(*this, operand.version, memory.catalog.type(operand.parameter->type), flow)
      .followMemory(step, step.accesses[1], step.accesses[1].region);
  return flow;
}

} // namespace tessera::annotate
