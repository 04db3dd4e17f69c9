#include "runtime/wafer/Mapping.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

using llvm::divideCeilSigned;
using llvm::formatv;

namespace tessera::runtime {

constexpr int64_t peBytes = 49152;

Fabric wholeWafer(llvm::StringRef target) {
  return target == "wse2" ? Fabric{750, 994} : Fabric{755, 1170};
}

namespace {

struct Mapping {
  int64_t blockX, blockY;
  bool streams;
};

} // namespace

static llvm::Error measureGrid(Call &call) {
  for (size_t number = 0; number < 3; ++number) {
    const Kernel::Axis none,
        &axis = number < call.kernel.axes.size() ? call.kernel.axes[number] : none;
    std::optional<std::pair<int64_t, int64_t>> hull;
    for (const Range &range : axis.covers) {
      int64_t lower = call(range.lower), upper = call(range.upper);
      if (lower < upper)
        hull = hull ? std::pair(std::min(lower, hull->first), std::max(upper, hull->second))
                    : std::pair(lower, upper);
    }
    auto [lower, upper] = hull.value_or(std::pair(0, 1));
    char name = "xyz"[number];
    for (const Range &torus : axis.tori)
      if (hull && call(torus.lower) < call(torus.upper) &&
          *hull != std::pair(call(torus.lower), call(torus.upper)))
        return failure(formatv("along {0}, subscripts wrap round the cells [{1}, {2}), but the "
                               "grid has the cells [{3}, {4}); the wafer wraps only whole grids",
                               name, call(torus.lower), call(torus.upper), lower, upper));
    call.variables[std::string("origin_") + name] = lower;
    call.variables[std::string("extent_") + name] =
        call(formatv("{0} - ({1})", upper, lower).str());
  }
  return llvm::Error::success();
}

static void apply(Call &call, Mapping mapping, Fabric fabric) {
  int64_t pesX = divideCeilSigned(call("extent_x"), mapping.blockX);
  int64_t pesY = divideCeilSigned(call("extent_y"), mapping.blockY);
  int64_t width = std::min(pesX, fabric.width);
  int64_t height = call.kernel.folds ? divideCeilSigned(pesX, width) : pesY;
  for (auto [name, value] : {std::pair{"block_x", mapping.blockX},
                             {"block_y", mapping.blockY},
                             {"streams", mapping.streams},
                             {"pes_x", pesX},
                             {"pes_y", pesY},
                             {"width", width},
                             {"height", height}})
    call.variables[name] = value;
}

static Mapping smallestBlocks(const Call &call, Fabric fabric) {
  int64_t pesX = call.kernel.folds ? fabric.width * fabric.height : fabric.width;
  Mapping mapping{divideCeilSigned(call("extent_x"), pesX),
                  divideCeilSigned(call("extent_y"), fabric.height)};
  mapping.streams = call.kernel.canStream && mapping.blockX == 1 && mapping.blockY == 1 &&
                    call("min(extent_x, extent_y)") > 1;
  return mapping;
}

/// Applies the mapping that needs the least memory, and returns its bytes.
static int64_t leastBytes(Call &call, Fabric fabric) {
  Mapping mapping = smallestBlocks(call, fabric);
  apply(call, mapping, fabric);
  int64_t bytes = call(call.kernel.bytes);
  call.variables["streams"] = 0;
  if (mapping.streams && bytes < call(call.kernel.bytes))
    call.variables["streams"] = 1;
  return call(call.kernel.bytes);
}

/// The largest number in [0, limit] that passes a test, which all smaller ones pass too.
static int64_t largest(int64_t limit, llvm::function_ref<bool(int64_t)> passes) {
  int64_t low = 0;
  while (low < limit) {
    int64_t middle = limit - (limit - low) / 2;
    if (passes(middle))
      low = middle;
    else
      limit = middle - 1;
  }
  return low;
}

static std::string whatWouldFit(Call call, Fabric fabric) {
  Fabric wafer = wholeWafer(call.kernel.target);
  auto square = [&](int64_t side) {
    return Fabric{std::clamp(side, fabric.width, wafer.width),
                  std::clamp(side, fabric.height, wafer.height)};
  };
  if (leastBytes(call, wafer) <= peBytes) {
    Fabric enough =
        square(largest(wafer.height,
                       [&](int64_t side) { return leastBytes(call, square(side)) > peBytes; }) +
               1);
    return formatv("TESSERA_FABRIC={0}x{1} would fit", enough.width, enough.height);
  }
  auto fitsWith = [&](std::initializer_list<const char *> extents, int64_t cells) {
    Call smaller = call;
    for (const char *extent : extents)
      smaller.variables[extent] = std::min(cells, call(extent));
    return leastBytes(smaller, fabric) <= peBytes;
  };
  if (int64_t depth =
          largest(call("extent_z"), [&](int64_t n) { return fitsWith({"extent_z"}, n); }))
    return formatv("a last dimension of up to {0} cells would fit", depth);
  if (int64_t side = largest(call("max(max(extent_x, extent_y), extent_z)"), [&](int64_t n) {
        return fitsWith({"extent_x", "extent_y", "extent_z"}, n);
      }))
    return formatv("a grid of up to {0} cells a side would fit", side);
  return "no grid would fit beside the halos and the arrays that each PE holds whole, such as "
         "those "
         "indexed by the step";
}

llvm::Error chooseMapping(Call &call, Fabric fabric) {
  if (llvm::Error error = measureGrid(call))
    return error;
  if (int64_t bytes = leastBytes(call, fabric); bytes > peBytes) {
    std::string block = std::to_string(call("block_x"));
    for (size_t axis = 1; axis < call.kernel.axes.size(); ++axis)
      block += "x" + std::to_string(call(axis == 1 ? "block_y" : "extent_z"));
    return failure(formatv("not enough PE memory: a block of {0} cells needs {1} bytes, and a PE "
                           "has {2}; {3}",
                           block, bytes, peBytes, whatWouldFit(call, fabric)));
  }

  // Larger blocks than need be can win, as a reduction or broadcast then crosses fewer PEs.
  Mapping smallest = smallestBlocks(call, fabric), best = smallest;
  std::optional<std::pair<int64_t, int64_t>> leastCost;
  auto consider = [&](Mapping mapping) {
    apply(call, mapping, fabric);
    if (call(call.kernel.bytes) > peBytes)
      return false;
    std::pair cost(call(call.kernel.cycles), call("width * height"));
    if (!leastCost || cost < *leastCost) {
      leastCost = cost;
      best = mapping;
    }
    return true;
  };
  auto grow = [](int64_t block, int64_t extent) {
    return block == extent ? 0 : std::min(extent, block + 1 + block / 8);
  };
  consider(smallest);
  for (int64_t x = smallest.blockX; x && x < peBytes; x = grow(x, call("extent_x")))
    for (int64_t y = smallest.blockY; y && consider({x, y, false});)
      y = grow(y, call("extent_y"));
  apply(call, best, fabric);
  return llvm::Error::success();
}

} // namespace tessera::runtime
