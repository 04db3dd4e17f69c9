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
  DictionaryAttr describe(bool pairs);

private:
  Attribute describeArgument(Value argument);
  Attribute describeAxis(unsigned axis);
  Attribute describeBuffer(const Layout &layout, Value field);
  Attribute describeBox(const Touched &touched, Value field);
  Attribute describeOverwritten(const Layout &layout, Value field);
  Attribute describeList(const List &described, Value buffer);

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
  Type declared = kernel.getArgumentTypes()[cast<BlockArgument>(argument).getArgNumber()];
  auto field = dyn_cast<stencil::FieldType>(declared);
  NamedAttrList entry(object({{"name", text(userNameOf(argument))},
                              {"type", text(nameOf(field ? field.getElementType() : declared))}}));
  if (field)
    entry.set("rank", number(field.getRank()));
  if (field && field.hasStaticBounds()) {
    entry.set("lower", builder.getI64ArrayAttr(field.getLower()));
    entry.set("upper", builder.getI64ArrayAttr(field.getUpper()));
  }
  if (kernel.getArgAttr(cast<BlockArgument>(argument).getArgNumber(), stencil::scratchAttrName))
    entry.set("scratch", builder.getBoolAttr(true));
  if (auto recipe = kernel.getArgAttrOfType<ArrayAttr>(cast<BlockArgument>(argument).getArgNumber(),
                                                       recipeAttrName);
      recipe && !recipe.empty())
    entry.set("recipe", recipe);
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
  bool isExact = !access.mask;
  for (auto [dim, subscript] : llvm::enumerate(access.subscripts)) {
    if (subscript.kind == Subscript::Shifted) {
      cells.push_back(range(formulaOf(sweep.getLower()[subscript.dim]) + touched.least[dim],
                            formulaOf(sweep.getUpper()[subscript.dim]) + touched.most[dim]));
    } else if (touched.access->layout->dims[dim].kind == Dim::Steps) {
      cells.push_back(range(Formula::parse("first_step") + touched.least[dim],
                            Formula::parse("end_step") + touched.most[dim]));
    } else if (subscript.kind == Subscript::Fixed) {
      Formula base = formulaOf(subscript.index);
      cells.push_back(range(base + touched.least[dim], base + (touched.most[dim] + 1)));
    } else {
      cells.push_back(range(lowerOf(field, dim), upperOf(field, dim)));
      isExact &= subscript.kind == Subscript::Wrapped;
    }
  }
  return object({{"cells", list(cells)},
                 {"if_positive", formula(hasPoints(sweep))},
                 {"exact", builder.getBoolAttr(isExact)},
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

static Touched boxOf(const AccessPlan &access) {
  Touched box{&access};
  for (auto [dim, subscript] : llvm::enumerate(access.access.subscripts))
    box.least[dim] = box.most[dim] = subscript.offset;
  return box;
}

static SmallVector<Touched> touchedBoxes(const Plan &plan, const Layout &layout) {
  SmallVector<Touched> boxes;
  for (const auto &[op, sweep] : plan.sweeps) {
    for (const AccessPlan &access : sweep.accesses) {
      if (access.layout != &layout)
        continue;
      Touched box = boxOf(access);
      for (size_t before = 0; before != boxes.size();) {
        before = boxes.size();
        llvm::erase_if(boxes, [&](const Touched &other) { return absorb(box, other); });
      }
      boxes.push_back(box);
    }
  }
  return boxes;
}

/// The boxes that are written before anything is read, so that what they held is no input.
Attribute KernelDescriber::describeOverwritten(const Layout &layout, Value field) {
  SmallVector<Attribute> boxes;
  for (Operation &top : kernel.front()) {
    auto loop = dyn_cast<stencil::LoopOp>(top);
    for (size_t phase = 0; phase < (loop ? periodOf(loop) : 1); ++phase) {
      for (const auto &[op, sweep] : pe.plan.sweeps) {
        for (const AccessPlan &access : sweep.accesses) {
          SmallVector<Value, 3> buffers = stencil::buffersOf(access.access.field);
          if (!top.isAncestor(op) || access.layout != &layout || access.word != 0 ||
              buffers[phase % buffers.size()] != field)
            continue;
          if (!access.access.writes)
            return list(boxes);
          boxes.push_back(describeBox(boxOf(access), field));
        }
      }
    }
  }
  return list(boxes);
}

static Attribute symbolOf(Value buffer) {
  auto argument = cast<BlockArgument>(buffer);
  auto function = cast<func::FuncOp>(argument.getOwner()->getParentOp());
  return function.getArgAttr(argument.getArgNumber(), symbolAttrName);
}

Attribute KernelDescriber::describeList(const List &described, Value buffer) {
  SweepOp sweep = described.sweep;
  auto cells = llvm::map_to_vector(described.cells, [&](ArrayRef<Formula> along) {
    return list(llvm::map_to_vector(along, [&](const Formula &cell) { return formula(cell); }));
  });
  return object({{"symbol", symbolOf(buffer)},
                 {"items", range(formulaOf(sweep.getLower()[0]), formulaOf(sweep.getUpper()[0]))},
                 {"cells", list(cells)},
                 {"spans", builder.getBoolAttr(described.spans())}});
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
    } else if (dim.kind == Dim::Steps) {
      entry.set("first", formula(Formula::parse("first_step") + dim.at.offset));
    } else if (dim.kind == Dim::Items) {
      entry.set("list", number(dim.axis));
      entry.set("first", formula(Formula(dim.at.offset)));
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
  const Values &buffers = pe.buffers.at({&layout, field});
  NamedAttrList entry(object({{"symbol", symbolOf(buffers[0])},
                              {"field", number(numberAmongItsKind(field))},
                              {"written", builder.getBoolAttr(layout.written)},
                              {"dims", list(dims)},
                              {"touched", list(boxes)}}));
  if (buffers.size() > 1)
    entry.set("low", symbolOf(buffers[1]));
  if (layout.followsSteps())
    entry.set("in_pieces", builder.getBoolAttr(true));
  Type declared = kernel.getArgumentTypes()[cast<BlockArgument>(field).getArgNumber()];
  if (cast<stencil::FieldType>(declared).getElementType().isF64())
    entry.set("overwritten", describeOverwritten(layout, field));
  return builder.getDictionaryAttr(entry);
}

DictionaryAttr KernelDescriber::describe(bool pairs) {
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
  SmallVector<Attribute> lists;
  for (auto [described, buffer] : llvm::zip(pe.plan.lists, pe.lists))
    lists.push_back(describeList(described, buffer));
  NamedAttrList all(object({{"name", text(kernel.getName())},
                            {"pairs", builder.getBoolAttr(pairs)},
                            {"lists", list(lists)},
                            {"fields", list(fields)},
                            {"scalars", list(scalars)},
                            {"results", list(results)},
                            {"axes", list(axes)},
                            {"buffers", list(buffers)},
                            {"can_stream", builder.getBoolAttr(pe.plan.canStream)}}));
  if (stencil::LoopOp loop = pe.plan.loopInPieces)
    all.set("pieces", object({{"steps", formula(max(formulaOf(loop.getSteps()), 0))},
                              {"period", number(static_cast<int64_t>(periodOf(loop)))},
                              {"progress", symbolOf(pe.progress)}}));
  return builder.getDictionaryAttr(all);
}

DictionaryAttr describeKernel(Pe &pe, func::FuncOp kernel, bool pairs) {
  return KernelDescriber(pe, kernel).describe(pairs);
}

} // namespace tessera::csl_stencil
