// A thread's own variables, however they are reached, and whether one thread may stand in for all.
// RUN: %same %s -fopenmp | FileCheck %s
// RUN: env TESSERA_SCHEDULE=eager %same %s -fopenmp -g -O0 | FileCheck %s
// CHECK-DAG: took 'undone' for host: a time loop of 1 1-D sweep
// CHECK-DAG: took 'lastValue' for host: a time loop of 1 1-D sweep
// CHECK-DAG: tessera: undone: host
// CHECK-DAG: tessera: lastValue: host
// CHECK-DAG: tessera: byReference: host
// CHECK-DAG: tessera: inMember: host
// CHECK-DAG: tessera: inArray: host
// CHECK-DAG: tessera: inCallee: host
// CHECK-DAG: tessera: setBySingle: host
// CHECK-DAG: tessera: eachAddsOne: host
// CHECK-DAG: tessera: decays: host
// CHECK-DAG: tessera: largestCount: host
// CHECK-DAG: tessera: largestLast: host
// CHECK-DAG: tessera: placeOfLargest: host
// CHECK-DAG: tessera: largestBits: host
// CHECK-DAG: tessera: largestOfOthers: host
// CHECK-DAG: tessera: largestUntilReset: host
// CHECK-DAG: tessera: commonMinimum: host
// CHECK-DAG: tessera: stale: host
// CHECK-DAG: tessera: sumsCounts: host
// CHECK-DAG: tessera: countsIntoCells: host
#include "trials.h"

#include <algorithm>

#define ROW for (int x = 1; x < n; ++x)
#define CELL (b[x] += 0.3 * a[x - 1])
#define KERNEL(name) STENCIL long name(const double *a, double *b, int n)

namespace {

void add(long &total, long term) { total += term; }

long countShare(const double *a, double *b, int n) {
  long own = 0;
#pragma omp for
  ROW own += CELL > 1;
  return own;
}

// In these two the team makes no difference, so the time loop is one kernel.
KERNEL(undone) {
  long count = 0;
  double largest = 0, least = 9;
  bool any = false;
  for (int s = 0; s < n; ++s) {
#pragma omp parallel for num_threads(3) reduction(+ : count) reduction(max : largest)              \
    reduction(min : least) reduction(|| : any)
    ROW {
      add(count, CELL > 1);
      largest = std::max(std::max(largest, a[x]), b[x]);
      if (b[x] < least)
        least = b[x];
      any = any || b[x] > 2;
    }
  }
  return count + any + long(1e6 * largest + 1e9 * least);
}

KERNEL(lastValue) {
  double last = 0;
  for (int s = 0; s < n; ++s) {
#pragma omp parallel for num_threads(3) firstprivate(last) lastprivate(last)
    ROW last = CELL;
  }
  return long(1e6 * last);
}

KERNEL(byReference) {
  long count = 0;
#pragma omp parallel for num_threads(3) firstprivate(count) lastprivate(count)
  ROW add(count, CELL > 1);
  return count;
}

KERNEL(inMember) {
  long first = 0;
#pragma omp parallel num_threads(3)
  {
    struct {
      long count, spare;
    } own = {};
#pragma omp for
    ROW own.count += CELL > 1;
#pragma omp master
    first = own.count;
  }
  return first;
}

KERNEL(inArray) {
  long first = 0;
#pragma omp parallel num_threads(3)
  {
    long own[2] = {};
#pragma omp for
    ROW for (int k = 0; k < 2; ++k) own[k] += CELL > 1;
#pragma omp master
    first = own[1];
  }
  return first;
}

KERNEL(inCallee) {
  long first = 0;
#pragma omp parallel num_threads(3)
  {
    long own = countShare(a, b, n);
#pragma omp master
    first = own;
  }
  return first;
}

KERNEL(setBySingle) {
#pragma omp parallel num_threads(3)
  {
    long weight = 1;
#pragma omp master
    add(weight, 2);
#pragma omp for
    ROW b[x] += double(weight) * a[x - 1];
  }
  return 0;
}

KERNEL(eachAddsOne) {
  long threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : threads)
  {
    add(threads, 1);
#pragma omp for
    ROW CELL;
  }
  return threads;
}

KERNEL(decays) {
  long total = 0;
#pragma omp parallel for num_threads(3) schedule(static, 4) reduction(+ : total)
  ROW total = total / 2 + long(100 * CELL);
  return total;
}

KERNEL(largestCount) {
  long count = 0;
#pragma omp parallel for num_threads(3) reduction(max : count)
  ROW count = std::max(count, 0L) + (CELL > 1);
  return count;
}

KERNEL(largestLast) {
  long last = 0;
#pragma omp parallel for num_threads(3) reduction(max : last)
  ROW last = long(1000 * CELL);
  return last;
}

KERNEL(placeOfLargest) {
  double largest = 0;
  long place = 0;
#pragma omp parallel for num_threads(3) reduction(max : largest, place)
  ROW if (CELL > largest) largest = b[x], place = x;
  return place;
}

KERNEL(largestBits) {
  long seen = 0;
#pragma omp parallel for num_threads(3) reduction(max : seen)
  ROW seen |= long(CELL > 0) << x;
  return seen;
}

KERNEL(largestOfOthers) {
  long most = 0;
#pragma omp parallel for num_threads(3) reduction(max : most)
  ROW if (long(100 * CELL) > most) most = 500 - x;
  return most;
}

KERNEL(largestUntilReset) {
  long most = 0;
#pragma omp parallel for num_threads(3) reduction(max : most)
  ROW most = x == n - 1 ? 1 : std::max(most, long(100 * CELL));
  return most;
}

KERNEL(commonMinimum) {
  unsigned long least = -1;
#pragma omp parallel for num_threads(3) reduction(& : least)
  ROW least = std::min(least, (unsigned long)(1000 * CELL));
  return long(least);
}

KERNEL(stale) {
  double gain = 0;
#pragma omp parallel for num_threads(3) schedule(static, 2) private(gain)
  ROW {
    if (x % 2)
      gain = a[x];
    b[x] += gain;
  }
  return 0;
}

KERNEL(sumsCounts) {
  long total = 0, count = 0;
#pragma omp parallel for num_threads(3) firstprivate(count) reduction(+ : total)
  ROW total += count += CELL > 1;
  return total;
}

KERNEL(countsIntoCells) {
  double count = 0;
#pragma omp parallel for num_threads(3) firstprivate(count)
  ROW b[x] += a[x - 1] + count++;
  return 0;
}

} // namespace

#define TRY(kernel) printf(" " #kernel "=%ld", kernel(a, b, n)), SHOW(b, n + 1)

static void trial(int n, int) {
  double *a = doubles(n + 1), *b = doubles(n + 1);
  TRY(byReference);
  TRY(inMember);
  TRY(inArray);
  TRY(inCallee);
  TRY(setBySingle);
  TRY(eachAddsOne);
  TRY(decays);
  TRY(largestCount);
  TRY(largestLast);
  TRY(placeOfLargest);
  TRY(largestBits);
  TRY(largestOfOthers);
  TRY(largestUntilReset);
  TRY(commonMinimum);
  TRY(stale);
  TRY(sumsCounts);
  TRY(countsIntoCells);
  TRY(undone);
  TRY(lastValue);
}
