#include "runtime/host/Summary.h"

#include "runtime/host/Machine.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <utility>

using tessera::abi::Tally;

namespace tessera::host {
namespace {

Tally *listed;

std::int64_t timeOf(const Tally &row) { return row.inChecks + row.inSweeps + row.inOriginal; }

Tally *longestFirst(Tally *rows) {
  Tally *sorted = nullptr;
  while (rows) {
    Tally *row = std::exchange(rows, rows->next), **before = &sorted;
    while (*before && timeOf(**before) > timeOf(*row))
      before = &(*before)->next;
    row->next = std::exchange(*before, row);
  }
  return sorted;
}

void addRemarks(Line &line, const Tally &row) {
  if (row.fallbacks)
    line.remark().add("%s", row.reason);
  if (row.bands)
    line.remark().add("%ld.%ld steps in a band", row.calls / row.bands,
                      10 * row.calls / row.bands % 10);
  if (row.inIslands)
    line.remark().add("%ld%% in rims", 100 * row.inIslands / std::max(row.inSweeps, row.inIslands));
  if (row.bandsCutShort)
    line.remark().add("%ld of %ld bands ended early, by %s", row.bandsCutShort, row.bands,
                      row.blamed);
  if (row.choices)
    line.remark().add("%ld original (faster here)", row.choices);
  if (row.trials)
    line.remark().add("%ld original (on trial)", row.trials);
}

void printSummary() {
  const Tally *rows = longestFirst(__atomic_exchange_n(&listed, nullptr, __ATOMIC_ACQUIRE));
  if (!rows)
    return;
  int nameWidth = std::strlen("kernel"), placeWidth = std::strlen("place");
  for (const Tally *row = rows; row; row = row->next) {
    nameWidth = std::max(nameWidth, int(std::strlen(row->name)));
    placeWidth = std::max(placeWidth, int(std::strlen(row->place)));
  }
  Line heading;
  heading.add("tessera: %-*s  %-*s     calls fallbacks  checks ms  sweeps ms  original ms",
              nameWidth, "kernel", placeWidth, "place");
  heading.print();
  Index rank = mpiRank();
  for (const Tally *row = rows; row; row = row->next) {
    Line line;
    line.add("tessera: %-*s  %-*s %9ld %9ld", nameWidth, row->name, placeWidth, row->place,
             row->calls, row->fallbacks);
    for (auto [time, width] :
         {std::pair(row->inChecks, 7), {row->inSweeps, 7}, {row->inOriginal, 9}})
      line.add(" %*ld.%02ld", width, time / 1'000'000, time / 10'000 % 100);
    if (rank >= 0)
      line.remark().add("rank %ld", rank);
    addRemarks(line, *row);
    line.print();
  }
}

} // namespace

Log logSetting() {
  static Log known;
  Log setting;
  __atomic_load(&known, &setting, __ATOMIC_RELAXED);
  if (setting == Log{}) {
    const char *text = std::getenv("TESSERA_LOG");
    setting = !text || !*text                     ? Log::Unset
              : std::strcmp(text, "0") == 0       ? Log::Off
              : std::strcmp(text, "summary") == 0 ? Log::Summary
                                                  : Log::EachCall;
    __atomic_store(&known, &setting, __ATOMIC_RELAXED);
  }
  return setting;
}

std::int64_t nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

void listInSummary(Tally &tally) {
  if (__atomic_exchange_n(&tally.isListed, 1, __ATOMIC_RELAXED))
    return;
  Tally *first = __atomic_load_n(&listed, __ATOMIC_RELAXED);
  do
    tally.next = first;
  while (!__atomic_compare_exchange_n(&listed, &first, &tally, true, __ATOMIC_RELEASE,
                                      __ATOMIC_RELAXED));
  if (!first)
    std::atexit(printSummary);
}

} // namespace tessera::host
