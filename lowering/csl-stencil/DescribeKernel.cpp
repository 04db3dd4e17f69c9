// The part of kernel.json that follows from the plan. docs/wafer.md describes the format.
#include "lowering/csl-stencil/Describe.h"
#include "lowering/csl-stencil/Pe.h"

using namespace mlir;
using tessera::stencil::Subscript;
using tessera::stencil::SweepOp;

namespace tessera::csl_stencil {

namespace {

/// The cells that one or more accesses may touch: a sweep's box moved by a range of offsets.
struct Touched {
  const AccessPlan *access;
  std::array<int64_t, 3> least{}, most{};
};

class KernelDescriber : Describer {
public:
  KernelDescriber(Pe &pe, func::FuncOp kernel) : Describer(pe.builder), pe(pe), kernel(kernel) {}
  DictionaryAttr describe();

private:
  Attribute describeArgument(Value argument);
  Attribute describeAxis(unsigned axis);
  Attribute describeBuffer(const Layout &layout, Value field);
  Attribute describeBox(const Touched &touched, Value field);

  Pe &pe;
  func::FuncOp kernel;
};

} // namespace

static std::string nameOf(Type type) {
  std::string name;
  llvm::raw_string_ostream(name) << type;
  return type.isIndex() ? "i64" : name;
}

Attribute KernelDescriber::describeArgument(Value argument) {
  auto field = dyn_cast<stencil::FieldType>(argument.getType());
  NamedAttrList entry(
      object({{"name", text(userNameOf(argument))},
              {"type", text(nameOf(field ? field.getElementType() : argument.getType()))}}));
  if (field)
    entry.set("rank", number(field.getRank()));
  if (field && field.hasStaticBounds()) {
    entry.set("lower", builder.getI64ArrayAttr(field.getLower()));
    entry.set("upper", builder.getI64ArrayAttr(field.getUpper()));
  }
  if (kernel.getArgAttr(cast<BlockArgument>(argument).getArgNumber(), stencil::scratchAttrName))
    entry.set("scratch", builder.getBoolAttr(true));
  return builder.getDictionaryAttr(entry);
}

Attribute KernelDescriber::describeAxis(unsigned axis) {
  llvm::SetVector<Attribute> covers;
  for (const Layout &layout : pe.plan.layouts)
    if (std::optional<unsigned> dim = layout.dimOn(axis); dim && layout.written)
      for (Value buffer : layout.buffers)
        covers.insert(range(lowerOf(buffer, *dim), upperOf(buffer, *dim)));
  // A point needs an owner even if it writes no cell.
  for (const auto &[op, plan] : pe.plan.sweeps) {
    const Placement &placement = plan.placements[axis];
    bool alwaysWrites = llvm::any_of(plan.accesses, [&](const AccessPlan &access) {
      return access.access.writes && !access.access.mask && access.layout->dimOn(axis);
    });
    if (alwaysWrites || placement.kind == Placement::Everywhere)
      continue;
    auto sweep = cast<SweepOp>(op);
    Formula at = formulaOf(placement.at);
    covers.insert(placement.kind == Placement::At
                      ? range(at, at + 1)
                      : range(formulaOf(sweep.getLower()[placement.coordinate]) + at,
                              formulaOf(sweep.getUpper()[placement.coordinate]) + at));
  }
  auto tori = llvm::map_to_vector(pe.plan.tori[axis], [&](const Torus &torus) {
    return range(torus.origin, formulaOf(torus.period) + torus.origin);
  });
  return object({{"covers", list(covers.getArrayRef())}, {"tori", list(tori)}});
}

Attribute KernelDescriber::describeBox(const Touched &touched, Value field) {
  const stencil::Access &access = touched.access->access;
  auto sweep = cast<SweepOp>(access.op->getParentOp());
  SmallVector<Attribute> cells;
  for (auto [dim, subscript] : llvm::enumerate(access.subscripts)) {
    if (subscript.kind == Subscript::Shifted) {
      cells.push_back(range(formulaOf(sweep.getLower()[subscript.dim]) + touched.least[dim],
                            formulaOf(sweep.getUpper()[subscript.dim]) + touched.most[dim]));
    } else if (subscript.kind == Subscript::Fixed) {
      Formula base = formulaOf(subscript.index);
      cells.push_back(range(base + touched.least[dim], base + (touched.most[dim] + 1)));
    } else {
      cells.push_back(range(lowerOf(field, dim), upperOf(field, dim)));
    }
  }
  return object({{"cells", list(cells)},
                 {"if_positive", formula(hasPoints(sweep))},
                 {"masked", builder.getBoolAttr(access.mask || sweep.getCondition())}});
}

/// Widens `box` to take in `other`, if that adds only cells that lie between touched ones.
static bool absorb(Touched &box, const Touched &other) {
  const stencil::Access &own = box.access->access, &added = other.access->access;
  if (own.op->getParentOp() != added.op->getParentOp() || !own.mask != !added.mask ||
      !llvm::equal(own.subscripts, added.subscripts, [](const Subscript &a, const Subscript &b) {
        return a.kind == b.kind && a.index == b.index;
      }))
    return false;
  SmallVector<unsigned, 3> differing;
  for (unsigned dim = 0; dim < 3; ++dim)
    if (box.least[dim] != other.least[dim] || box.most[dim] != other.most[dim])
      differing.push_back(dim);
  if (differing.size() > 1)
    return false;
  for (unsigned dim : differing) {
    if (other.least[dim] > box.most[dim] + 1 || box.least[dim] > other.most[dim] + 1)
      return false;
    box.least[dim] = std::min(box.least[dim], other.least[dim]);
    box.most[dim] = std::max(box.most[dim], other.most[dim]);
  }
  return true;
}

static SmallVector<Touched> touchedBoxes(const Plan &plan, const Layout &layout) {
  SmallVector<Touched> boxes;
  for (const auto &[op, sweep] : plan.sweeps) {
    for (const AccessPlan &access : sweep.accesses) {
      if (access.layout != &layout)
        continue;
      Touched box{&access};
      for (auto [dim, subscript] : llvm::enumerate(access.access.subscripts))
        box.least[dim] = box.most[dim] = subscript.offset;
      for (size_t before = 0; before != boxes.size();) {
        before = boxes.size();
        llvm::erase_if(boxes, [&](const Touched &other) { return absorb(box, other); });
      }
      boxes.push_back(box);
    }
  }
  return boxes;
}

Attribute KernelDescriber::describeBuffer(const Layout &layout, Value field) {
  SmallVector<Attribute> dims;
  for (auto [index, dim] : llvm::enumerate(layout.dims)) {
    NamedAttrList entry;
    entry.set("length", formula(pe.geometry.extent(layout, index)));
    if (dim.kind == Dim::OnAxis) {
      Formula below = *Formula::of(pe.geometry.below(layout, index));
      entry.set("axis", number(dim.axis));
      entry.set("halo", formula(below));
      entry.set("first", formula(originOf(dim.axis) - below));
    } else {
      entry.set("first",
                formula(dim.kind == Dim::Slice ? formulaOf(dim.at) : lowerOf(field, index)));
    }
    if (dim.period)
      entry.set("torus", range(dim.at.offset, formulaOf(dim.period) + dim.at.offset));
    dims.push_back(builder.getDictionaryAttr(entry));
  }
  auto boxes = llvm::map_to_vector(touchedBoxes(pe.plan, layout),
                                   [&](const Touched &box) { return describeBox(box, field); });
  auto buffer = cast<BlockArgument>(pe.buffers.at({&layout, field}));
  auto function = cast<func::FuncOp>(buffer.getOwner()->getParentOp());
  return object({{"symbol", function.getArgAttr(buffer.getArgNumber(), symbolAttrName)},
                 {"field", number(numberAmongItsKind(field))},
                 {"written", builder.getBoolAttr(layout.written)},
                 {"dims", list(dims)},
                 {"touched", list(boxes)}});
}

DictionaryAttr KernelDescriber::describe() {
  SmallVector<Attribute> fields, scalars, results, axes, buffers;
  for (Value argument : kernel.getArguments())
    (isa<stencil::FieldType>(argument.getType()) ? fields : scalars)
        .push_back(describeArgument(argument));
  for (Type type : kernel.getResultTypes())
    results.push_back(text(nameOf(type)));
  for (unsigned axis = 0; axis < pe.plan.rank; ++axis)
    axes.push_back(describeAxis(axis));
  for (const Layout &layout : pe.plan.layouts)
    for (Value field : layout.buffers)
      buffers.push_back(describeBuffer(layout, field));
  return object({{"name", text(kernel.getName())},
                 {"fields", list(fields)},
                 {"scalars", list(scalars)},
                 {"results", list(results)},
                 {"axes", list(axes)},
                 {"buffers", list(buffers)},
                 {"can_stream", builder.getBoolAttr(pe.plan.canStream)}});
}

DictionaryAttr describeKernel(Pe &pe, func::FuncOp kernel) {
  return KernelDescriber(pe, kernel).describe();
}

} // namespace tessera::csl_stencil
