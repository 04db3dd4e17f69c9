// The `verify` option: keeps the kernel's results while the original runs, and compares them.
#include "runtime/host/Entry.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

using namespace tessera::abi;
using std::int64_t;

/// One allocation: this header, the fields, and then their cells in order.
struct tessera::abi::Snapshot {
  Site *site;

  Field *fields() { return reinterpret_cast<Field *>(this + 1); }
  char *cells() { return reinterpret_cast<char *>(fields() + site->fieldCount); }
};

namespace {

/// Calls `visit(subscripts, cell)` for each cell of a written field.
template <class Visit>
void forEachCell(const Field &field, Visit visit) {
  if (!field.written || field.empty())
    return;
  int64_t at[maxRank], dim = 0;
  for (; dim < field.rank; ++dim)
    at[dim] = field.dimensions[dim].lower;
  do {
    visit(at, field.address(at));
    for (dim = field.rank - 1; dim >= 0 && ++at[dim] == field.dimensions[dim].upper; --dim)
      at[dim] = field.dimensions[dim].lower;
  } while (dim >= 0);
}

double realAt(const char *cell, int64_t bytes) {
  float narrow = 0;
  double wide = 0;
  std::memcpy(bytes == sizeof narrow ? static_cast<void *>(&narrow) : &wide, cell, bytes);
  return bytes == sizeof narrow ? narrow : wide;
}

void printCell(const char *cell, int64_t bytes, bool isFloating) {
  long long integer = 0;
  std::memcpy(&integer, cell, bytes);
  if (isFloating)
    std::fprintf(stderr, "%.*g", bytes == sizeof(float) ? 9 : 17, realAt(cell, bytes));
  else
    std::fprintf(stderr, "%lld", bytes == sizeof(int) ? int(integer) : integer);
}

} // namespace

Snapshot *tesseraSnapshot(Site *site, const Field *fields) {
  size_t bytes = sizeof(Snapshot) + site->fieldCount * sizeof(Field);
  for (int64_t i = 0; i < site->fieldCount; ++i)
    forEachCell(fields[i], [&](const int64_t *, char *) { bytes += fields[i].cellBytes; });
  auto *snapshot = static_cast<Snapshot *>(std::malloc(bytes));
  if (!snapshot) {
    std::fprintf(stderr, "tessera: %s: error: not enough memory to verify\n", site->tally.name);
    std::exit(1);
  }
  snapshot->site = site;
  std::memcpy(snapshot->fields(), fields, site->fieldCount * sizeof(Field));
  char *kept = snapshot->cells();
  for (int64_t i = 0; i < site->fieldCount; ++i)
    forEachCell(fields[i], [&](const int64_t *, char *cell) {
      std::memcpy(kept, cell, fields[i].cellBytes);
      kept += fields[i].cellBytes;
    });
  return snapshot;
}

void tesseraSetAside(Snapshot *snapshot) {
  char *kept = snapshot->cells();
  for (int64_t i = 0; i < snapshot->site->fieldCount; ++i)
    forEachCell(snapshot->fields()[i], [&](const int64_t *, char *cell) {
      for (int64_t byte = 0; byte < snapshot->fields()[i].cellBytes; ++byte, ++kept)
        if (char result = cell[byte]; result != *kept)
          cell[byte] = *kept, *kept = result;
    });
}

void tesseraCompare(Snapshot *snapshot, double tolerance) {
  if (!snapshot)
    return;
  const Site &site = *snapshot->site;
  const char *kept = snapshot->cells();
  for (int64_t i = 0; i < site.fieldCount; ++i) {
    const Field &field = snapshot->fields()[i];
    const Label &label = site.labels[i];
    int64_t bytes = field.cellBytes;
    double largest = 0;
    if (label.isFloating && tolerance > 0)
      forEachCell(field, [&](const int64_t *, char *cell) {
        if (double size = std::fabs(realAt(cell, bytes)); std::isfinite(size) && size > largest)
          largest = size;
      });
    forEachCell(field, [&](const int64_t *at, char *cell) {
      const char *ours = kept;
      kept += bytes;
      if (std::memcmp(ours, cell, bytes) == 0)
        return;
      if (label.isFloating) {
        double a = realAt(ours, bytes), b = realAt(cell, bytes);
        if ((std::isnan(a) && std::isnan(b)) ||
            (tolerance > 0 && std::fabs(a - b) <= tolerance * largest))
          return;
      }
      std::fprintf(stderr, "tessera: %s: error: verify: %s differs at ", site.tally.name,
                   label.name);
      for (int64_t dim = 0; dim < field.rank; ++dim)
        std::fprintf(stderr, "[%lld]", static_cast<long long>(at[dim]));
      std::fputs(": the original has ", stderr);
      printCell(cell, bytes, label.isFloating);
      std::fputs(", the kernel ", stderr);
      printCell(ours, bytes, label.isFloating);
      std::fputs("\n", stderr);
      std::exit(1);
    });
  }
  std::free(snapshot);
}
