// Sorts the points of a list of sources or receivers into the tiles that hold their cells.
#include "runtime/host/Grid.h"
#include "runtime/host/Settings.h"

#include <algorithm>
#include <cstdlib>

namespace tessera::host {

Index bytesToPlace(const Sweep &list) {
  return pointsOf(list) * Index(sizeof(Station)) + list.accessCount * Index(sizeof(Box));
}

static int compareStations(const void *a, const void *b) {
  auto key = [](const void *station) {
    return std::pair(static_cast<const Station *>(station)->cell[0],
                     static_cast<const Station *>(station)->number);
  };
  return key(a) < key(b) ? -1 : key(b) < key(a);
}

/// Whether two points at different cells, which tiles may run in either order, touch the same cell.
static bool mayCollide(std::span<const Station> stations, const Box &touched) {
  if (touched.cells() <= 1)
    return false;
  Index budget = 64 * Index(stations.size()) + 4096; // rather give up than take quadratic time
  for (const Station *a = stations.data(), *end = a + stations.size(); a != end; ++a) {
    for (const Station *b = a + 1; b != end && b->cell[0] - a->cell[0] < touched[0].size(); ++b) {
      bool areNear = true, areEqual = true;
      for (Index dim = 0; dim < maxRank; ++dim) {
        areNear &= std::abs(a->cell[dim] - b->cell[dim]) < touched[dim].size();
        areEqual &= a->cell[dim] == b->cell[dim];
      }
      if ((areNear && !areEqual) || --budget < 0)
        return true;
    }
  }
  return false;
}

void placeList(const Program &program, const Sweep &list, char *memory, Placement &placement) {
  // Tiles would not repay the placing of a long list for a few steps.
  constexpr Index cyclesToPlace = 100, share = 4;
  if (pointsOf(list) * cyclesToPlace * share / program.steps > cyclesOfStep(program) &&
      !settings().eager)
    return;
  std::span stations(reinterpret_cast<Station *>(memory), pointsOf(list));
  auto *offsets = reinterpret_cast<Box *>(memory + stations.size_bytes());
  Box hull{nowhere, nowhere, nowhere};
  std::fill_n(offsets, list.accessCount, hull);

  Call call = callFor(program, 0);
  call.accumulators = TESSERA_ON_STACK(Slot, list.accessCount * maxRank);
  Index number = list.box[0].begin;
  for (Station &station : stations) {
    station.number = number++;
    call.box[0] = {station.number, number};
    list.locate(&call);
    for (Index slot = 0; slot < list.accessCount * maxRank; ++slot) {
      Index access = slot / maxRank, dim = slot % maxRank, cell = 0;
      if (dim < program.rank) { // where an access is masked off, its subscript may be anything
        const abi::Dimension &bounds = program.fields[list.accesses[access].role]->dimensions[dim];
        cell =
            std::max(bounds.lower, std::min(Index(call.accumulators[slot].words[0]), bounds.upper));
      }
      if (access == 0)
        station.cell[dim] = cell;
      hull[dim] = hull[dim] | (Range{0, 1} + station.cell[dim]);
      offsets[access][dim] = offsets[access][dim] | (Range{0, 1} + (cell - station.cell[dim]));
    }
  }
  if (!std::ranges::is_sorted(stations, {}, [](const Station &s) { return s.cell[0]; }))
    std::qsort(stations.data(), stations.size(), sizeof(Station), compareStations);

  Box touched{nowhere, nowhere, nowhere};
  for (Index slot = 0; slot < list.accessCount * maxRank; ++slot)
    touched[slot % maxRank] = touched[slot % maxRank] | offsets[slot / maxRank][slot % maxRank];
  if (list.free || !mayCollide(stations, touched))
    placement = {{-1, -1, -1}, hull, stations, offsets};
}

void runList(const Sweep &list, const Placement &placement, const Box &box, Call &call) {
  if ((box & placement.box).empty())
    return;
  auto station = std::partition_point(placement.stations.begin(), placement.stations.end(),
                                      [&](const Station &s) { return s.cell[0] < box[0].begin; });
  // Points that follow each other in the list run in one call.
  Range pending{0, 0};
  auto flush = [&] {
    call.box[0] = pending;
    if (!pending.empty())
      list.run(&call);
  };
  for (; station != placement.stations.end() && station->cell[0] < box[0].end; ++station) {
    if (!box[1].has(station->cell[1]) || !box[2].has(station->cell[2]))
      continue;
    if (station->number != pending.end) {
      flush();
      pending.begin = station->number;
    }
    pending.end = station->number + 1;
  }
  flush();
}

} // namespace tessera::host
