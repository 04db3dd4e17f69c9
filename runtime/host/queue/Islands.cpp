// Runs the parts of waiting stages that a touch needs now.
#include "runtime/host/Plan.h"
#include "runtime/host/Settings.h"
#include "runtime/host/Summary.h"
#include "runtime/host/queue/Band.h"

#include <algorithm>
#include <cerrno>
#include <utility>

namespace tessera::host {

/// A touch that goes no further than this into the grid belongs to a face.
constexpr Index shallow = 8;

/// A deeper band saves traffic, and has thicker islands. The best skew grows with the square root
/// of the reach. It must not depend on the extents, since ranks of any size must agree on it.
Index Band::plannedSkew() const {
  const Index forReachOfOne[maxRank] = {128, 32, cutDimensions > 1 ? 8 : 16};
  Index skew = settings().depth ? settings().depth : forReachOfOne[rank - 1];
  return reach < 2 ? skew : reach < 4 ? skew * 3 / 2 : skew * 2;
}

bool Band::isAsDeepAsPlanned(Index dim) const { return deepest[dim] + 1 >= plannedSkew(); }

bool Band::hasDeepIsland() const {
  return std::any_of(islands, islands + islandCount,
                     [&](const Island &island) { return isAsDeepAsPlanned(island.dim); });
}

bool Band::touch(const View &view, bool writes) {
  if (view.bytes == 0)
    return true;
  Range bytes = bytesOf(view);
  // A sweep may call the maths library.
  if (bytes.has(Index(&errno)) || (writes && buffers.isFrozen(bytes)))
    return false;
  return buffers.forEachMet(view, bytes, [&](const Buffer &buffer, const Box &cells) {
    return settle(buffer, cells, writes);
  });
}

/// The nearest face's, or else the one along which the deep touches line up, as receivers do.
Index Band::dimensionToCut(const Box &cells) {
  auto depthAlong = [&](Index dim) {
    return std::min(cells[dim].end - hull[dim].begin, hull[dim].end - cells[dim].begin);
  };
  Index nearest = 0, thinnest = 0;
  for (Index dim = 1; dim < rank; ++dim) {
    nearest = depthAlong(dim) < depthAlong(nearest) ? dim : nearest;
    thinnest = cells[dim].size() < cells[thinnest].size() ? dim : thinnest;
  }
  if (depthAlong(nearest) <= (settings().eager ? 2 : shallow))
    return nearest;
  Box before = std::exchange(latestDeepTouch, cells);
  for (Index dim = 0; dim < rank; ++dim)
    if (!before.empty() && (before[dim] | cells[dim]).size() <= 2)
      return dim;
  return thinnest;
}

bool Band::settle(const Buffer &buffer, const Box &cells, bool writes) {
  const Skew &front = writes ? buffer.touched : buffer.written;
  if (front.shift[0] == -far)
    return true;
  auto needed = [&](Index dim) {
    return Range{cells[dim].begin - front.lead[dim], cells[dim].end + front.shift[dim]};
  };
  auto holds = [](Range outer, Range inner) {
    return outer.begin <= inner.begin && inner.end <= outer.end;
  };
  bool isCovered = std::any_of(islands, islands + islandCount, [&](const Island &island) {
    return holds(island.range, needed(island.dim));
  });
  if (wraps)
    return false;

  if (!isCovered) {
    // In the caches, tiles don't gain what islands cost.
    if (islandCount == mostIslands ||
        (buffers.bytes < shareOfThird(caches(), threads) * threads && !settings().eager))
      return false;
    // It is made wide enough for the stages that are still to come.
    Index dim = dimensionToCut(cells);
    if (2 * cells[dim].size() > hull[dim].size() + 2 || isAsDeepAsPlanned(dim))
      return false;
    cutDimensions |= 1 << dim;
    Index room = std::max<Index>(plannedSkew() - deepest[dim], 0);
    Island island{dim, needed(dim) + Range{-room, room + 1}};
    if (cells[dim].begin - hull[dim].begin < shallow && cells[dim].end < hull[dim].end - shallow)
      island.range.begin = -far;
    else if (hull[dim].end - cells[dim].end < shallow &&
             cells[dim].begin > hull[dim].begin + shallow)
      island.range.end = far;

    // Halfway through the band, the islands must leave most points to the tiles.
    auto isReplaced = [&](const Island &old) {
      return old.dim == dim && holds(island.range, old.range);
    };
    islands[islandCount] = island;
    double left = 1;
    for (const Island &each : std::span(islands, islandCount + 1)) {
      Index half = plannedSkew() / 2;
      Range middle = Range{each.range.begin + half, each.range.end - half} & hull[each.dim];
      if (!middle.empty() && (&each == islands + islandCount || !isReplaced(each)))
        left -= double(middle.size()) / double(hull[each.dim].size());
    }
    if (left < 0.5 && !settings().eager)
      return false;

    ++islandCount;
    for (const Stage &stage : std::span(stages, peeled))
      peel(stage, islandCount - 1);
    islandCount = std::remove_if(islands, islands + islandCount - 1, isReplaced) - islands;
    islands[islandCount++] = island;
  }
  for (; peeled < stageCount; ++peeled)
    peel(stages[peeled], 0);
  return true;
}

/// A few slices at a time go through all islands, since the end of a row adjoins the start of the
/// next.
void Band::peel(const Stage &stage, Index first) {
  struct Job {
    const Band &band;
    const Stage &stage;
    Index first, slices, next;
  };
  const Sweep &kind = kinds[stage.kind];
  Box box = boxOf(kind);
  Job job{*this, stage, first, rank == 1 ? box[0].size() : rank == 2 ? 64 : 4, box[0].begin};
  auto work = [](void *context, Index, Index) {
    auto &[band, stage, first, slices, next] = *static_cast<Job *>(context);
    Box box = boxOf(band.kinds[stage.kind]);
    Call call{.prefetch = noPrefetch()};
    for (Index begin; (begin = __atomic_fetch_add(&next, slices, __ATOMIC_RELAXED)) < box[0].end;)
      for (Index number = first; number < band.islandCount; ++number) {
        const Island &island = band.islands[number];
        Box part = box;
        part[0] = part[0] & Range{begin, begin + slices};
        part[island.dim] = part[island.dim] & island.at(stage.skew);
        if (!part.empty())
          band.runOutside(stage, part, {0, number}, call);
      }
  };
  Index began = nanoseconds();
  if (threads > 1 && rank > 1)
    team()->run(threads, work, &job);
  else
    work(&job, 0, 1);
  inIslands += nanoseconds() - began;
}

void Band::runOutside(const Stage &stage, Box box, Range among, Call &call) const {
  for (Index number = among.begin; number < among.end; ++number) {
    Index dim = islands[number].dim;
    Range early = islands[number].at(stage.skew);
    if ((early & box[dim]).empty())
      continue;
    if (box[dim].begin < early.begin) {
      Box below = box;
      below[dim].end = early.begin;
      runOutside(stage, below, {number + 1, among.end}, call);
    }
    box[dim].begin = early.end;
    if (box[dim].empty())
      return;
  }
  runPoints(stage, box, call);
}

void Band::runPoints(const Stage &stage, const Box &box, Call &call) const {
  auto *run = kinds[stage.kind].run;
  call.fields = stage.fields, call.invariants = stage.invariants;
  if (!stage.flat) {
    std::copy_n(box.dims, maxRank, call.box);
    return run(&call);
  }
  const auto &[origin, pitches, indices] = *stage.flat;
  Range rows = rank == 3 ? box[1] : Range{0, 1};
  for (Index slice = box[0].begin; slice < box[0].end; ++slice)
    for (Index row = rows.begin; row < rows.end; ++row) {
      call.box[0] = (box[rank - 1] + (origin + slice * pitches[0] + row * pitches[1])) & indices;
      if (!call.box[0].empty())
        run(&call);
    }
}

} // namespace tessera::host
