#include "lowering/csl-stencil/Geometry.h"

#include "lowering/csl-stencil/ScalarCode.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace tessera::csl_stencil {

Formula formulaOf(const Position &position) {
  return (position.base ? *Formula::of(position.base) : 0) + position.offset;
}

Formula hasPoints(stencil::SweepOp sweep) {
  Formula shortest = 1;
  for (auto [lower, upper] : llvm::zip(sweep.getLower(), sweep.getUpper()))
    shortest = min(shortest, formulaOf(upper) - formulaOf(lower));
  return shortest;
}

Formula originOf(unsigned axis) { return Formula::parse("origin_" + axisName(axis).str()); }
Formula extentOf(unsigned axis) { return Formula::parse("extent_" + axisName(axis).str()); }

Formula lowerOf(Value buffer, unsigned dim) {
  return Formula::call("lower", {numberAmongItsKind(buffer), dim});
}

Formula upperOf(Value buffer, unsigned dim) {
  return Formula::call("upper", {numberAmongItsKind(buffer), dim});
}

std::string userNameOf(Value argument) {
  unsigned number = cast<BlockArgument>(argument).getArgNumber();
  auto kernel = cast<func::FuncOp>(argument.getParentRegion()->getParentOp());
  if (auto name = kernel.getArgAttrOfType<StringAttr>(number, stencil::nameAttrName))
    return name.str();
  return "arg" + std::to_string(number);
}

Int Geometry::derived(const Twine &name, const Formula &formula, unsigned bits) {
  auto [entry, isNew] = nameOfFormula.try_emplace(std::to_string(bits) + formula.str());
  if (isNew)
    entry->second = paramNames.claim(name.str());
  return {builder, ParamOp::create(builder, builder.getIntegerType(bits), entry->second,
                                   builder.getStringAttr(formula.str()))};
}

Int Geometry::word(const Formula &formula, StringRef part) {
  return {builder, ArgumentOp::create(builder, builder.getI32Type(), formula.str(), part)};
}

Int Geometry::argument(const Twine &name, const Formula &formula, unsigned bits) {
  if (bits == 32)
    return word(formula, "whole").named(name);
  Values halves{word(formula, "low").named(name + "_low"),
                word(formula, "high").named(name + "_high")};
  return Int(builder, fromWords(builder, halves, builder.getI64Type())).named(name);
}

Int Geometry::block(unsigned axis) {
  if (axis >= plan.rank)
    return constant(1);
  if (axis == depthAxis)
    return derived("depth", extentOf(axis));
  return param(builder, "block_" + axisName(axis).str());
}

Int Geometry::streams() {
  if (!plan.canStream)
    return constant(0, 1);
  return param(builder, "streams").greaterThan(0).named("on_arrival");
}

Int Geometry::position(unsigned axis) {
  return Int(builder, PositionOp::create(builder, builder.getI32Type(), static_cast<Axis>(axis)))
      .named("pe_" + axisName(axis));
}

Int Geometry::slots(unsigned list) { return param(builder, "slots_" + std::to_string(list)); }

Share Geometry::share(unsigned axis, const Formula &lower, const Formula &upper) {
  std::string name = axisName(axis).str();
  auto withinGrid = [&](const Formula &cell) {
    return min(max(cell - originOf(axis), 0), extentOf(axis));
  };
  Formula first = withinGrid(lower), last = max(first, withinGrid(upper));
  if (axis == depthAxis)
    return {derived("begin_z", first), derived("count_z", last - first)};

  Int cells = block(axis).toBits(32).named("cells_" + name);
  Int start = (coordinate(builder, axis) * cells).named("block_start_" + name);
  auto cellsBelow = [&](const std::string &bound, const Formula &cell) {
    Int ahead = (derived(bound + name, cell, 32) - start).named("ahead_" + name);
    return ahead.max(0).named("not_behind_" + name).min(cells).toBits(16);
  };
  Int begin = cellsBelow("from_", first).named("skipped_" + name), end = cellsBelow("to_", last);
  Int count = (end - begin).named("count_" + name);
  return {place(builder, "begin_" + name, count.greaterThan(0).named("any_" + name).pick(begin, 0),
                block(axis)),
          place(builder, "count_" + name, count, block(axis))};
}

Int Geometry::haloWidth(const Layout &layout, unsigned dim, int64_t cells) {
  if (cells == 0 || !layout.written || !layout.dims[dim].crossesFabric())
    return constant(cells);
  return streams().pick(constant(0), cells).named("halo");
}

Int Geometry::below(const Layout &layout, unsigned dim) {
  return haloWidth(layout, dim, layout.dims[dim].halo.below);
}

Int Geometry::extent(const Layout &layout, unsigned number) {
  const Dim &dim = layout.dims[number];
  Value buffer = layout.buffers[0];
  if (dim.kind == Dim::Slice)
    return constant(1);
  if (dim.kind == Dim::Steps)
    return param(builder, "piece");
  if (dim.kind == Dim::Items)
    return slots(dim.axis);
  if (dim.kind == Dim::Whole)
    return derived("length_of_" + userNameOf(buffer),
                   max(upperOf(buffer, number) - lowerOf(buffer, number), 1));
  Int cells = block(dim.axis) + below(layout, number) + haloWidth(layout, number, dim.halo.above);
  if (number == 0 || number + 1 != layout.dims.size())
    return cells;
  // With equal pitches modulo 4, two grids keep their distance in banks from row to row. The rows
  // of a 2-D block are also read across, which is fastest at a pitch that is no multiple of 4.
  int64_t remainder = dim.axis == depthAxis ? 0 : 2;
  return ((cells + (3 - remainder)) / 4 * 4 + remainder).named(userNameOf(buffer) + "_row");
}

Int Geometry::pitch(const Layout &layout, unsigned dim) {
  Int words = constant(1);
  for (unsigned inner = layout.dims.size() - 1; inner > dim; --inner)
    words = words * extent(layout, inner);
  return dim + 2 < layout.dims.size() ? words.named(userNameOf(layout.buffers[0]) + "_plane")
                                      : words;
}

Int Geometry::size(const Layout &layout) {
  return (pitch(layout, 0) * extent(layout, 0)).named(userNameOf(layout.buffers[0]) + "_size");
}

} // namespace tessera::csl_stencil
