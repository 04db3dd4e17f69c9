#include "backend-csl/Functions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace tessera::csl_stencil;

namespace tessera::wafer {

void hoistConstants(csl_wrapper::EntryOp entry) {
  for (Operation &op : llvm::make_early_inc_range(*entry.getBody()))
    if (isa<arith::ArithDialect>(op.getDialect()) &&
        llvm::all_of(op.getOperands(), [&](Value in) { return isOfFile(in, entry); }))
      op.moveBefore(entry);
}

namespace {

/// A section's code, without the values that it takes from outside.
struct Instance {
  explicit Instance(SectionOp section);

  SectionOp section;
  SmallVector<const void *> shape;
  SmallVector<OpOperand *> inputs;
};

} // namespace

Instance::Instance(SectionOp section) : section(section) {
  DenseMap<Value, size_t> numbers;
  SmallVector<size_t> wiring;
  shape = {section.getNameAttr().getAsOpaquePointer(), section.getLoc().getAsOpaquePointer()};
  section.getRegion().walk<WalkOrder::PreOrder>([&](Operation *op) {
    shape.append(
        {op->getName().getAsOpaquePointer(), op->getAttrDictionary().getAsOpaquePointer()});
    for (OpOperand &use : op->getOpOperands()) {
      Value value = use.get();
      shape.push_back(value.getType().getAsOpaquePointer());
      wiring.push_back(numbers.lookup(value));
      // A function is no argument: sections that call different ones are different.
      if (isa<csl::HelperType>(value.getType()))
        shape.push_back(value.getAsOpaquePointer());
      else if (!numbers.contains(value))
        inputs.push_back(&use);
    }
    Values defined(op->getResults());
    for (Region &region : op->getRegions()) {
      llvm::append_range(defined,
                         region.empty() ? Block::BlockArgListType() : region.getArguments());
      wiring.push_back(region.empty() ? 0 : region.front().getOperations().size());
    }
    for (Value value : defined) {
      shape.push_back(value.getType().getAsOpaquePointer());
      numbers.try_emplace(value, numbers.size() + 1);
    }
  });
  Builder builder(section);
  shape.push_back(builder.getIndexArrayAttr(SmallVector<int64_t>(wiring.begin(), wiring.end()))
                      .getAsOpaquePointer());
}

static bool areEqual(Value a, Value b) {
  Attribute first, second;
  return a == b || (matchPattern(a, m_Constant(&first)) && matchPattern(b, m_Constant(&second)) &&
                    first == second);
}

static Location placeOfParameter(Value value, bool differs) {
  auto hint = dyn_cast<NameLoc>(value.getLoc());
  if (!hint || !differs || !isa<MemRefType>(value.getType()))
    return value.getLoc();
  return NameLoc::get(StringAttr::get(value.getContext(), "this_" + hint.getName().getValue()));
}

static void outline(MutableArrayRef<Instance> instances, csl_wrapper::EntryOp entry) {
  struct Parameter {
    /// In each instance.
    Values values;
    SmallVector<OpOperand *> uses;
    bool isComptime;
  };
  SmallVector<Parameter> parameters;
  for (auto [number, use] : llvm::enumerate(instances[0].inputs)) {
    Values values;
    for (const Instance &instance : instances)
      values.push_back(instance.inputs[number]->get());
    bool isComptime = llvm::all_of(values, [&](Value value) { return isOfFile(value, entry); });
    if (isComptime && llvm::all_of(values, [&](Value other) { return areEqual(values[0], other); }))
      continue;
    auto *same = llvm::find_if(parameters, [&](const Parameter &other) {
      return llvm::equal(other.values, values, areEqual);
    });
    (same == parameters.end()
         ? parameters.emplace_back(values, SmallVector<OpOperand *>(), isComptime)
         : *same)
        .uses.push_back(use);
  }
  auto isComptime = std::mem_fn(&Parameter::isComptime);
  auto atRunTime = llvm::filter_to_vector(parameters, std::not_fn(isComptime));
  llvm::erase_if(parameters, std::not_fn(isComptime));
  size_t comptime = parameters.size();
  parameters.append(atRunTime);

  SectionOp first = instances[0].section;
  CodeBuilder builder(first.getLoc(), entry);
  auto function = csl::DefineOp::create(builder, builder.getType<csl::HelperType>(), comptime);
  nameValue(function, first.getName());
  function.getRegion().takeBody(first.getRegion());
  for (const Parameter &parameter : parameters) {
    Value model = parameter.values[0];
    Value argument = function.getBody()->addArgument(model.getType(),
                                                     placeOfParameter(model, parameter.isComptime));
    for (OpOperand *use : parameter.uses)
      use->set(argument);
  }
  builder.setInsertionPointToEnd(function.getBody());
  csl::ReturnOp::create(builder, Value());
  for (size_t number = 0; number < instances.size(); ++number) {
    builder.setInsertionPoint(instances[number].section);
    csl::CallOp::create(builder, function, llvm::map_to_vector(parameters, [&](auto &parameter) {
                          return parameter.values[number];
                        }));
    instances[number].section.erase();
  }
}

void outlineSections(csl_wrapper::EntryOp entry) {
  // So that a constant which differs between two sections is an input of both.
  entry.walk(
      [&](arith::ConstantOp constant) { constant->moveBefore(&entry->getBlock()->front()); });
  while (true) {
    std::vector<std::vector<Instance>> groups;
    entry.walk([&](SectionOp section) {
      if (section.getRegion()
              .walk([](SectionOp) { return WalkResult::interrupt(); })
              .wasInterrupted())
        return;
      Instance instance(section);
      auto group =
          llvm::find_if(groups, [&](auto &other) { return other[0].shape == instance.shape; });
      (group == groups.end() ? groups.emplace_back() : *group).push_back(std::move(instance));
    });
    if (groups.empty())
      return;
    for (auto &group : groups)
      outline(group, entry);
  }
}

} // namespace tessera::wafer
