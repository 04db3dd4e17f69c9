// The checks on memory before a kernel runs, and the log.
#include "runtime/host/Entry.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/uio.h>
#include <unistd.h>

using namespace tessera::abi;
using std::int64_t;

namespace {

enum LogSetting : int { Unread, Unset, Off, On };

LogSetting logSetting() {
  static int known = Unread;
  int setting = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (setting == Unread) {
    const char *text = std::getenv("TESSERA_LOG");
    setting = !text || !*text ? Unset : std::strcmp(text, "0") == 0 ? Off : On;
    __atomic_store_n(&known, setting, __ATOMIC_RELAXED);
  }
  return LogSetting(setting);
}

/// Only the first `width` bytes of each `period` are used, as by one member of an array of structs
/// or by a strip of columns. A period of zero says nothing.
struct Comb {
  int64_t period, width;
};

struct Interval {
  std::uintptr_t begin, end;
  int64_t label;
  bool written, isTable;
  Comb combs[maxRank];
};

/// `second` does not begin before `first`.
bool interleave(const Interval &first, const Interval &second) {
  for (Comb a : first.combs)
    for (Comb b : second.combs) {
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
  /// A coarse list joins ascending rows across their gaps. It is quick, but may see false overlaps.
  explicit Intervals(bool isCoarse) : isCoarse(isCoarse) {}
  Intervals(const Intervals &) = delete;
  ~Intervals() { release(); }

  bool add(const Interval &next) {
    Interval *last = count ? &all[count - 1] : nullptr;
    if (isCoarse && last && last->label == next.label && last->end <= next.begin &&
        !last->isTable && !next.isTable) {
      *last = {last->begin, next.end, next.label, next.written};
      return true;
    }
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
  bool isCoarse;
};

/// The cells behind one entry of a field's tables, or all of them, from address zero. False if rows
/// run into each other.
bool describeBlock(const Field &field, Interval &block) {
  int64_t bytes = field.cellBytes;
  for (int64_t dim = field.rank - 1; dim >= field.tables; --dim) {
    const Dimension &along = field.dimensions[dim];
    int64_t steps = along.upper - along.lower - 1, reach = 0;
    block.begin += std::uintptr_t(along.lower) * along.stride;
    for (Comb &inner : block.combs)
      if (inner.period && steps > 0 && along.stride % inner.period)
        inner = {};
    if (along.stride > bytes)
      block.combs[dim] = {along.stride, bytes};
    if (steps > 0 && (along.stride < bytes || __builtin_mul_overflow(steps, along.stride, &reach) ||
                      __builtin_add_overflow(bytes, reach, &bytes)))
      return false;
  }
  block.end = block.begin + bytes;
  return true;
}

/// Adds the part of a field whose subscripts before `dim` led to `at`.
bool addPart(Intervals &intervals, const Field &field, Interval block, int64_t dim,
             const char *at) {
  if (dim == field.tables) {
    block.begin += std::uintptr_t(at), block.end += std::uintptr_t(at);
    return intervals.add(block);
  }
  const Dimension &along = field.dimensions[dim];
  auto table = std::uintptr_t(at + along.lower * along.stride);
  std::uintptr_t last = table + (along.upper - along.lower - 1) * along.stride;
  if (!intervals.add({table,
                      last + sizeof(char *),
                      block.label,
                      false,
                      true,
                      {{along.stride, sizeof(char *)}}}))
    return false;
  for (int64_t index = along.lower; index < along.upper; ++index)
    if (!addPart(intervals, field, block, dim + 1,
                 *reinterpret_cast<char *const *>(at + index * along.stride) + along.tableOffset))
      return false;
  return true;
}

/// Reads bytes that may not be there, and returns whether they were.
bool peek(const void *address, int64_t bytes, std::uintptr_t &knownPage, Word &value) {
  constexpr std::uintptr_t smallestPage = 4096;
  std::uintptr_t page = std::uintptr_t(address) / smallestPage;
  value = 0;
  if (page != knownPage || (std::uintptr_t(address) + bytes - 1) / smallestPage != page) {
    Word unused = 0;
    iovec to{&unused, size_t(bytes)}, from{const_cast<void *>(address), size_t(bytes)};
    int saved = errno;
    // The kernel reports a bad address, where a load would fault. A sandbox may forbid the call.
    ssize_t got = process_vm_readv(getpid(), &to, 1, &from, 1, 0);
    bool isThere = got < 0 ? errno != EFAULT && page != 0 : got == bytes;
    errno = saved;
    if (!isThere)
      return false;
    knownPage = page;
  }
  // Not memcpy, which a sanitizer would check.
  for (int64_t byte = 0; byte < bytes; ++byte)
    value |= Word(static_cast<const volatile unsigned char *>(address)[byte]) << 8 * byte;
  return true;
}

bool canReadTables(const Field &field, int64_t dim, const char *at, std::uintptr_t &knownPage) {
  const Dimension &along = field.dimensions[dim];
  std::uintptr_t innerPage = -1;
  for (int64_t index = along.lower; index < along.upper; ++index) {
    const char *entry = at + index * along.stride;
    Word unused = 0;
    if (!peek(entry, sizeof(char *), knownPage, unused) ||
        (dim + 1 < field.tables &&
         !canReadTables(field, dim + 1, *reinterpret_cast<char *const *>(entry) + along.tableOffset,
                        innerPage)))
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
  Intervals intervals(isCoarse);
  for (int64_t label = 0; label < site.fieldCount + spanCount; ++label) {
    bool added = true;
    if (label >= site.fieldCount) {
      const Span &span = spans[label - site.fieldCount];
      auto begin = std::uintptr_t(span.begin);
      added =
          span.bytes <= 0 || intervals.add({begin, begin + span.bytes, label, span.written != 0});
    } else if (!fields[label].empty()) {
      Interval block{0, 0, label, fields[label].written != 0};
      if (!describeBlock(fields[label], block))
        return {"the rows of %s run backwards or into each other", label, label};
      added = addPart(intervals, fields[label], block, 0, fields[label].origin);
    }
    if (!added)
      return {"no memory to check %s", label, label};
  }
  Fault fault{};
  if (intervals.findOverlap(fault.first, fault.second))
    fault.format = fault.first == fault.second ? "the rows of %s overlap" : "%s overlaps %s";
  return fault;
}

} // namespace

int tesseraEnter(Site *site, const Field *fields, const Span *spans, int64_t spanCount) {
  Fault fault{};
  for (bool isCoarse : {true, false}) {
    fault = findFault(*site, fields, spans, spanCount, isCoarse);
    if (!fault.format)
      return 1;
  }
  char reason[256];
  std::snprintf(reason, sizeof reason, fault.format, site->labels[fault.first].name,
                site->labels[fault.second].name);
  tesseraRefuse(site, reason);
  return 0;
}

void tesseraRefuse(Site *site, const char *reason) {
  if (site->isWafer) {
    std::fprintf(stderr, "tessera: %s: error: %s\n", site->name, reason);
    std::exit(1);
  }
  bool isFirst = __atomic_exchange_n(&site->owesWarning, 0, __ATOMIC_RELAXED);
  if (logSetting() == On || (logSetting() == Unset && isFirst))
    std::fprintf(stderr, "tessera: %s: original (%s)\n", site->name, reason);
}

void tesseraLogHost(Site *site) {
  if (logSetting() == On)
    std::fprintf(stderr, "tessera: %s: host\n", site->name);
}

Word tesseraPeek(const void *address, int64_t bytes, std::uintptr_t *knownPage) {
  std::uintptr_t unknown = -1;
  Word value = 0;
  peek(address, bytes, knownPage ? *knownPage : unknown, value);
  return value;
}

int tesseraCanReadTables(const Field *field) {
  std::uintptr_t knownPage = -1;
  return field->empty() || canReadTables(*field, 0, field->origin, knownPage);
}
