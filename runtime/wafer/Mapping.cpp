// mapping.txt makes every choice. This file searches as it says, and explains a failure.
#include "runtime/wafer/Mapping.h"

#include "runtime/wafer/Lists.h"

#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace tessera::runtime {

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

/// Applies the mapping that needs the least memory, and returns whether it fits.
static bool applySmallest(Call &call) {
  call.variables["block_x"] = call("first_block_x");
  call.variables["block_y"] = call("first_block_y");
  call.variables["streams"] = 0;
  call.variables["by_rows"] = 1;
  countSlots(call);
  int64_t withHalos = call("bytes");
  call.variables["streams"] = call("may_stream");
  if (call("bytes") >= withHalos)
    call.variables["streams"] = 0;
  return call("fits");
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

static std::string whatWouldFit(const Call &call) {
  auto onSquare = [&](int64_t side) {
    Call wider = call;
    wider.variables["asked_x"] = std::max(side, call("fabric_x"));
    wider.variables["asked_y"] = std::max(side, call("fabric_y"));
    return wider;
  };
  int64_t tooFew = largest(call("wafer_y"), [&](int64_t side) {
    Call wider = onSquare(side);
    return !applySmallest(wider);
  });
  if (tooFew < call("wafer_y")) {
    Call enough = onSquare(tooFew + 1);
    return formatv("TESSERA_FABRIC={0}x{1} would fit", enough("fabric_x"), enough("fabric_y"));
  }
  auto fitsWith = [&](std::initializer_list<const char *> extents, int64_t cells) {
    Call smaller = call;
    for (const char *extent : extents)
      smaller.variables[extent] = std::min(cells, call(extent));
    return applySmallest(smaller);
  };
  if (int64_t depth =
          largest(call("extent_z"), [&](int64_t n) { return fitsWith({"extent_z"}, n); }))
    return formatv("a last dimension of up to {0} cells would fit", depth);
  if (int64_t side = largest(call("max(max(extent_x, extent_y), extent_z)"), [&](int64_t n) {
        return fitsWith({"extent_x", "extent_y", "extent_z"}, n);
      }))
    return formatv("a grid of up to {0} cells a side would fit", side);
  return "no grid would fit beside the halos and the arrays that each PE holds whole";
}

static llvm::Error explainMisfit(Call &call) {
  applySmallest(call);
  std::string block = std::to_string(call("block_x"));
  for (size_t axis = 1; axis < call.kernel.axes.size(); ++axis)
    block += "x" + std::to_string(call(axis == 1 ? "block_y" : "extent_z"));
  if (call("refused_bytes"))
    return failure("not enough PE memory: the CSL compiler finds no room for a block of " + block +
                   " cells; use a smaller grid or more PEs");
  return failure(formatv("not enough PE memory: a block of {0} cells needs {1} bytes, and a PE "
                         "has {2}; {3}",
                         block, call("bytes"), call("pe_bytes"), whatWouldFit(call)));
}

static void lengthenPieces(Call &call, const Kernel::Pieces &pieces) {
  call.variables["steps"] = call(pieces.steps);
  call.variables["period"] = pieces.period;
  call.variables["least_bytes"] = call("bytes");
  int64_t &piece = call.variables["piece"];
  auto suits = [&](int64_t more) {
    piece = pieces.period * (1 + more);
    return call("piece_suits") != 0;
  };
  suits(largest(call("pe_bytes"), suits));
}

llvm::Error chooseMapping(Call &call, const Conditions &conditions) {
  if (llvm::Error error = measureGrid(call))
    return error;
  for (auto [name, value] : {std::pair{"asked_x", conditions.asked.width},
                             {"asked_y", conditions.asked.height},
                             {"on_hardware", conditions.onHardware},
                             {"on_sdk_simulator", conditions.onSdkSimulator},
                             {"refused_bytes", conditions.refusedBytes},
                             {"generation", call.kernel.target == "wse2" ? 2 : 3},
                             {"piece", call.kernel.pieces ? call.kernel.pieces->period : 1},
                             {"folds", call.kernel.folds},
                             {"can_stream", call.kernel.canStream}})
    call.variables[name] = value;

  measureItems(call);

  int64_t &x = call.variables["block_x"], &y = call.variables["block_y"];
  int64_t &streams = call.variables["streams"], &byRows = call.variables["by_rows"];
  std::optional<std::array<int64_t, 3>> leastCost;
  std::optional<std::array<int64_t, 4>> best;
  auto considerBlock = [&] {
    bool anyFits = false;
    countSlots(call);
    for (streams = call("may_stream"); streams >= 0; --streams) {
      byRows = 0;
      byRows = !call("fits");
      if (byRows && !call("fits"))
        continue;
      anyFits = true;
      std::array cost{call("crowd"), call("cycles"), call("pes")};
      if (!leastCost || cost < *leastCost) {
        leastCost = cost;
        best = {x, y, streams, byRows};
      }
    }
    return anyFits;
  };
  for (x = call("first_block_x"); x; x = call("next_block_x"))
    for (y = call("first_block_y"); y && considerBlock();)
      y = call("next_block_y");
  if (!best)
    return explainMisfit(call);
  std::tie(x, y, streams, byRows) = std::tuple_cat(*best);
  countSlots(call);
  if (call.kernel.pieces)
    lengthenPieces(call, *call.kernel.pieces);
  return llvm::Error::success();
}

} // namespace tessera::runtime
