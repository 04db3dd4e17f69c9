// The checks on memory before a kernel runs.
#include "runtime/host/Entry.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

using namespace tessera::abi;
using std::int64_t;

namespace {

/// Only the first `width` bytes of each `period` are used, as by one member of an array of structs
/// or by a strip of columns. A period of zero says nothing.
struct Comb {
  int64_t period, width;
};

using Combs = std::array<Comb, maxRank>;

/// Kept small, since a list of them is sorted on every call.
struct Interval {
  std::uintptr_t begin, end;
  /// May be null.
  const Combs *combs;
  std::int32_t label;
  bool written;
};

/// `second` does not begin before `first`.
bool interleave(const Interval &first, const Interval &second) {
  if (!first.combs || !second.combs)
    return false;
  for (Comb a : *first.combs)
    for (Comb b : *second.combs) {
      if (!a.period || a.period != b.period)
        continue;
      auto shift = int64_t((second.begin - first.begin) % a.period);
      if (shift >= a.width && shift + b.width <= a.period)
        return true;
    }
  return false;
}

class Intervals {
public:
  Intervals() = default;
  Intervals(const Intervals &) = delete;
  ~Intervals() { release(); }

  bool add(const Interval &next) {
    if (count == capacity) {
      auto *larger = static_cast<Interval *>(std::malloc(4 * capacity * sizeof(Interval)));
      if (!larger)
        return false;
      std::memcpy(larger, all, count * sizeof(Interval));
      release();
      all = larger, capacity *= 4;
    }
    all[count++] = next;
    return true;
  }

  /// Finds two intervals that share a byte, of which one is written or both are rows of one field.
  bool findOverlap(int64_t &firstLabel, int64_t &secondLabel) {
    std::sort(all, all + count,
              [](const Interval &a, const Interval &b) { return a.begin < b.begin; });
    for (int64_t i = 0; i < count; ++i)
      for (int64_t j = i + 1; j < count && all[j].begin < all[i].end; ++j)
        if ((all[i].written || all[j].written || all[i].label == all[j].label) &&
            !interleave(all[i], all[j])) {
          firstLabel = std::min(all[i].label, all[j].label),
          secondLabel = std::max(all[i].label, all[j].label);
          return true;
        }
    return false;
  }

private:
  void release() {
    if (all != few)
      std::free(all);
  }

  static constexpr int64_t fewCount = 32;
  Interval few[fewCount], *all = few;
  int64_t count = 0, capacity = fewCount;
};

/// The cells behind one entry of a field's tables, or all of them, from address zero. False if rows
/// run into each other. `combs` may be null.
[[gnu::always_inline]] inline bool describeBlock(const Field &field, Interval &block,
                                                 Combs *combs) {
  int64_t bytes = field.cellBytes;
#pragma unroll
  for (int64_t dim = maxRank - 1; dim >= 0; --dim) {
    if (dim >= field.rank || dim < field.tables)
      continue;
    const Dimension &along = field.dimensions[dim];
    int64_t steps = along.upper - along.lower - 1, reach = 0;
    block.begin += std::uintptr_t(along.lower) * along.stride;
    if (combs) {
      for (Comb &inner : *combs)
        if (inner.period && steps > 0 && along.stride % inner.period)
          inner = {};
      if (along.stride > bytes)
        (*combs)[dim] = {along.stride, bytes};
    }
    if (steps > 0 && (along.stride < bytes || __builtin_mul_overflow(steps, along.stride, &reach) ||
                      __builtin_add_overflow(bytes, reach, &bytes)))
      return false;
  }
  block.end = block.begin + bytes;
  block.combs = combs;
  return true;
}

/// The usual case: a few arrays without tables, no two of which share a byte even in their gaps.
/// In the caller the counts and the ranks are constants, which leaves a few comparisons.
[[gnu::always_inline]] inline bool areClearlyApart(const Field *fields, int64_t fieldCount,
                                                   const Span *spans, int64_t spanCount) {
  constexpr int64_t most = 32;
  if (fieldCount + spanCount > most)
    return false;
  std::uintptr_t begins[most], ends[most];
  bool written[most], apart = true;
  for (int64_t i = 0; i < fieldCount; ++i) {
    Interval block{std::uintptr_t(fields[i].origin)};
    if (fields[i].tables)
      return false;
    apart &= describeBlock(fields[i], block, nullptr);
    begins[i] = block.begin, ends[i] = block.end, written[i] = fields[i].written;
  }
  for (int64_t i = 0, at = fieldCount; i < spanCount; ++i, ++at) {
    begins[at] = std::uintptr_t(spans[i].begin), ends[at] = begins[at] + spans[i].bytes;
    written[at] = spans[i].written;
  }
  for (int64_t i = 0; i < fieldCount + spanCount; ++i)
    for (int64_t j = 0; written[i] && j < fieldCount + spanCount; ++j)
      apart &= (i == j) | (ends[i] <= begins[j]) | (ends[j] <= begins[i]);
  return apart;
}

struct FieldCombs {
  Combs cells, tables[maxRank];
};

/// Adds the part of a field whose subscripts before `dim` led to `at`. A coarse list joins
/// ascending rows across their gaps: it is quick, but may see false overlaps.
bool addPart(Intervals &intervals, const Field &field, const FieldCombs &combs,
             const Interval &block, int64_t dim, const char *at, bool isCoarse) {
  if (dim == field.tables) {
    Interval placed = block;
    placed.begin += std::uintptr_t(at), placed.end += std::uintptr_t(at);
    return intervals.add(placed);
  }
  const Dimension &along = field.dimensions[dim];
  auto table = std::uintptr_t(at + along.lower * along.stride);
  std::uintptr_t last = table + (along.upper - along.lower - 1) * along.stride;
  if (!intervals.add({table, last + sizeof(char *), &combs.tables[dim], block.label, false}))
    return false;
  auto entry = [&](int64_t index) {
    return *reinterpret_cast<char *const *>(at + index * along.stride) + along.tableOffset;
  };
  for (int64_t index = along.lower; index < along.upper; ++index) {
    const char *first = entry(index);
    Interval rows = block;
    if (isCoarse && dim + 1 == field.tables) {
      auto latest = std::uintptr_t(first);
      for (std::uintptr_t bytes = block.end - block.begin;
           index + 1 < along.upper && latest + bytes <= std::uintptr_t(entry(index + 1));)
        latest = std::uintptr_t(entry(++index));
      rows.end += latest - std::uintptr_t(first);
    }
    if (!addPart(intervals, field, combs, rows, dim + 1, first, isCoarse))
      return false;
  }
  return true;
}

/// A message with up to two labels; none if `format` is null.
struct Fault {
  const char *format;
  int64_t first, second;
};

Fault findFault(const Site &site, const Field *fields, const Span *spans, int64_t spanCount,
                bool isCoarse) {
  Intervals intervals;
  auto *allCombs =
      static_cast<FieldCombs *>(__builtin_alloca(site.fieldCount * sizeof(FieldCombs)));
  for (std::int32_t label = 0; label < site.fieldCount + spanCount; ++label) {
    bool added = true;
    if (label >= site.fieldCount) {
      const Span &span = spans[label - site.fieldCount];
      auto begin = std::uintptr_t(span.begin);
      added = span.bytes <= 0 ||
              intervals.add({begin, begin + span.bytes, nullptr, label, span.written != 0});
    } else if (!fields[label].empty()) {
      const Field &field = fields[label];
      FieldCombs &combs = allCombs[label];
      combs.cells = {};
      for (int64_t dim = 0; dim < field.tables; ++dim)
        combs.tables[dim] = {{{field.dimensions[dim].stride, sizeof(char *)}}};
      Interval block{0, 0, nullptr, label, field.written != 0};
      if (!describeBlock(field, block, isCoarse && field.tables ? nullptr : &combs.cells))
        return {"the rows of %s run backwards or into each other", label, label};
      added = addPart(intervals, field, combs, block, 0, field.origin, isCoarse);
    }
    if (!added)
      return {"no memory to check %s", label, label};
  }
  Fault fault{};
  if (intervals.findOverlap(fault.first, fault.second))
    fault.format = fault.first == fault.second ? "the rows of %s overlap" : "%s overlaps %s";
  return fault;
}

[[gnu::noinline]] bool checkOrRefuse(Site *site, const Field *fields, const Span *spans,
                                     int64_t spanCount) {
  Fault fault{};
  for (bool isCoarse : {true, false}) {
    fault = findFault(*site, fields, spans, spanCount, isCoarse);
    if (!fault.format)
      return true;
  }
  char reason[256];
  std::snprintf(reason, sizeof reason, fault.format, site->labels[fault.first].name,
                site->labels[fault.second].name);
  tesseraRefuse(site, reason);
  return false;
}

} // namespace

[[gnu::always_inline]] int tesseraEnter(Site *site, const Field *fields, int64_t fieldCount,
                                        const Span *spans, int64_t spanCount) {
  return areClearlyApart(fields, fieldCount, spans, spanCount) ||
         checkOrRefuse(site, fields, spans, spanCount);
}
