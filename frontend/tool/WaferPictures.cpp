// Draws the mapping that the launcher would choose for a sample call.
#include "frontend/tool/Pictures.h"
#include "runtime/wafer/Mapping.h"

using namespace llvm;
using tessera::runtime::Call;
using tessera::runtime::Kernel;

namespace tessera::tool {

/// Gives each field the cells that the source touches if every integer argument is `size`.
static void chooseSample(Call &call, MutableArrayRef<abi::Field> fields, int64_t size) {
  call.scalars.assign(call.kernel.scalars.size(), size);
  for (abi::Field &field : fields)
    field = {.rank = abi::maxRank, .dimensions = {{0, size}, {0, size}, {0, size}}};
  std::map<std::pair<int64_t, size_t>, abi::Dimension> hulls;
  for (const Kernel::Buffer &buffer : call.kernel.buffers)
    for (const Kernel::Box &box : buffer.touched)
      for (auto [dim, cells] : enumerate(box.cells)) {
        abi::Dimension touched{call(cells.lower), call(cells.upper)};
        if (call(box.ifPositive) <= 0 || touched.lower >= touched.upper)
          continue;
        abi::Dimension &hull = hulls.try_emplace({buffer.field, dim}, touched).first->second;
        hull = {std::min(hull.lower, touched.lower), std::max(hull.upper, touched.upper)};
      }
  for (auto [place, hull] : hulls)
    fields[place.first].dimensions[place.second] = hull;
}

static std::string extentsOf(const Call &call, ArrayRef<StringRef> names) {
  return join(map_range(names.take_front(call.kernel.axes.size()),
                        [&](StringRef name) { return std::to_string(call(name)); }),
              " × ");
}

/// Whether written cells travel along an axis, towards higher or lower numbers.
static bool cellsTravel(const Finding &kernel, const Call &call, int64_t axis, bool upwards) {
  auto isWritten = [&](const GridUse &grid) {
    return any_of(call.kernel.buffers, [&](const Kernel::Buffer &buffer) {
      return buffer.written && call.kernel.fields[buffer.field].name == grid.name;
    });
  };
  for (const SweepShape &sweep : kernel.sweeps)
    for (const GridUse &grid : sweep.grids)
      if (sweep.rank == call.kernel.axes.size() && isWritten(grid) &&
          any_of(grid.reads,
                 [&](const Offset &at) { return upwards ? at[axis] < 0 : at[axis] > 0; }))
        return true;
  return false;
}

static std::string drawLayout(const Finding &kernel, const Call &call, int64_t size) {
  auto travels = [&](int64_t axis, bool upwards) {
    return cellsTravel(kernel, call, axis, upwards);
  };
  constexpr double pitch = 52, side = 28, left = 30, top = 16;
  int64_t columns = std::min<int64_t>(call("width"), 5),
          rows = std::min<int64_t>(call("height"), 4);
  Figure figure("PE layout and routes", 300, 210);
  for (int64_t y = 0; y < rows; ++y)
    for (int64_t x = 0; x < columns; ++x) {
      double atX = left + pitch * double(x), atY = top + pitch * double(y);
      figure.rectangle(atX, atY, side, side, "pe");
      figure.label(atX + side / 2, atY + 18, formatv("{0},{1}", x, y).str());
      // A grid of one dimension winds to and fro through the rows.
      bool isReversed = call.kernel.folds && y % 2 == 1;
      if (x + 1 < columns && travels(0, !isReversed))
        figure.arrow(atX + side + 2, atY + 9, atX + pitch - 2, atY + 9, "route r0");
      if (x + 1 < columns && travels(0, isReversed))
        figure.arrow(atX + pitch - 2, atY + 19, atX + side + 2, atY + 19, "route r1");
      int64_t downwards = call.kernel.folds ? 0 : 1;
      if (y + 1 == rows || (call.kernel.folds && x != (isReversed ? 0 : call("width") - 1)))
        continue;
      if (travels(downwards, true))
        figure.arrow(atX + 9, atY + side + 2, atX + 9, atY + pitch - 2, "route r2");
      if (travels(downwards, false))
        figure.arrow(atX + 19, atY + pitch - 2, atX + 19, atY + side + 2, "route r3");
    }

  std::string caption = formatv("With each size and count set to {0}, the grid has {1} cells. It "
                                "takes {2} × {3} PEs of a {4}, "
                                "with a block of {5} on each; this is the corner. ",
                                size, extentsOf(call, {"extent_x", "extent_y", "extent_z"}),
                                call("width"), call("height"), call.kernel.target,
                                extentsOf(call, {"block_x", "block_y", "extent_z"}));
  if (call("streams"))
    caption += "Neighbours' columns are summed as they arrive.";
  else if (travels(0, true) || travels(0, false) || travels(1, true) || travels(1, false))
    caption += "The arrows carry halos.";
  else
    caption += "No halo travels: what a PE reads comes from the host with its block.";
  if (any_of(call.kernel.axes, [](const Kernel::Axis &axis) { return !axis.tori.empty(); }))
    caption += " Along a periodic axis, another route joins the last PE to the first.";
  return figure.finish(caption);
}

static std::string drawMemory(const Call &call) {
  constexpr size_t mostNamed = 6;
  std::vector<std::pair<std::string, int64_t>> parts;
  int64_t peBytes = call("pe_bytes"), used = call("bytes"), rest = used;
  for (const Kernel::Buffer &buffer : call.kernel.buffers) {
    int64_t bytes = 4;
    for (const Kernel::Dim &dim : buffer.dims)
      bytes *= call(dim.length);
    rest -= bytes;
    if (parts.size() < mostNamed)
      parts.emplace_back(buffer.symbol, bytes);
    else
      parts.back() = {"other grids", parts.back().second + bytes};
  }
  size_t grids = parts.size();
  parts.emplace_back("code, stack and scratch", rest);
  parts.emplace_back("free", peBytes - used);

  Figure figure("One PE's memory", 300, 210);
  double top = 8;
  for (auto [index, part] : enumerate(parts)) {
    std::string style = index < grids    ? "c" + std::to_string(index % 4)
                        : index == grids ? "rest"
                                         : "pe";
    double height = 194.0 * double(part.second) / double(peBytes), row = 14 + 24 * double(index);
    figure.rectangle(10, top, 56, std::max(height, 1.0), style, part.first);
    top += std::max(height, 1.0);
    figure.rectangle(82, row, 11, 11, style);
    figure.label(99, row + 10, StringRef(part.first).take_front(24), "start");
    figure.label(296, row + 10, formatv("{0:N}", part.second).str(), "end");
  }
  return figure.finish(formatv("{0:N} of {1:N} bytes, with halos. The size of the code is an "
                               "estimate, since only the CSL compiler knows it.",
                               used, peBytes)
                           .str());
}

std::string drawWafer(const Finding &kernel, int64_t size) {
  Kernel description = cantFail(Kernel::parse(kernel.kernelJson));
  std::vector<abi::Field> fields(description.fields.size());
  std::string problem;
  for (int64_t side = size; side > 0; side /= 2) {
    Call call{description, fields.data()};
    chooseSample(call, fields, side);
    Error error = chooseMapping(call);
    if (!error)
      return drawLayout(kernel, call, side) + drawMemory(call) + problem;
    problem = formatv("<p>With each size and count set to {0}: {1}.</p>\n", side,
                      escape(toString(std::move(error))));
  }
  return problem;
}

} // namespace tessera::tool
