// However a program looks at its grids, it sees the plain build's values. Each way comes on step 6,
// with steps 1 to 6 waiting.
// RUN: %queued %s %auto -pthread -x c++ %S/Inputs/sweeps.c | FileCheck %s
// RUN: %queued %s %auto -pthread -O0 -x c++ %S/Inputs/sweeps.c -- 12 | FileCheck %s
// RUN: for way in 0 1 2 3 4 5 6 7 8 9 10 11 12 13; do \
// RUN:   %t.plain $way > %t.want; env TESSERA_SCHEDULE=eager,show %t.tessera $way > %t.got 2>%t.log; \
// RUN:   diff %t.want %t.got; grep -m1 queue: %t.log | grep -E ' ([6-9]) stages'; \
// RUN: done
// CHECK: queue: 6 stages
#include "sweeps.h"

#include <atomic>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <new>
#include <thread>

constexpr int n = 29, middle = n * n / 2;
static double *u, *v;
static std::jmp_buf back;
static std::atomic<int> turn;

static void show() { std::printf("%a %a %a\n", u[middle], v[middle], u[n + 1]); }

struct Watcher {
  virtual void look() const { show(); }
};

struct Curious : std::streambuf {
  int overflow(int character) override { return show(), character; }
};

struct Pair {
  double cells[4];
};
[[gnu::noinline]] void showCopy(Pair pair) { std::printf("%a\n", pair.cells[3]); }

[[gnu::noinline]] static void solve(int way, const Watcher &watcher, std::ostream &stream) {
  for (int t = 0; t < 10; ++t) {
    relax(v, u, n, 0.3);
    std::swap(u, v);
    int keys[2] = {2, 1};
    switch (t == 6 ? way : -1) {
    case 0:
      std::qsort(keys, 2, sizeof(int), [](const void *, const void *) { return show(), 0; });
      break;
    case 1:
      throw 1;
    case 2:
      std::longjmp(back, 1);
    case 3:
      turn.store(1, std::memory_order_release);
      while (turn.load(std::memory_order_acquire) != 2)
        ;
      break;
    case 4:
      watcher.look();
      break;
    case 5:
      stream << 'x';
      break;
    case 6:
      std::printf("%p\n", static_cast<void *>(new char[std::size_t(t) << 58]));
      break;
    case 7:
      std::printf("%d\n", std::memcmp(u + middle, v + middle, 8 * t) > 0);
      break;
    case 8:
      showCopy(*reinterpret_cast<Pair *>(u + middle));
      break;
    case 9:
      std::free(v);
      v = static_cast<double *>(std::calloc(n * n, sizeof *v));
      break;
    case 10:
      std::memmove(u + 3, u + n, 8 * (n * n - n));
      break;
    case 11:
      return;
    case 12:
      u[middle] += v[middle + 1];
      show();
      asm volatile("" ::: "memory");
      break;
    case 13:
      std::exit(0);
    default:
      break;
    }
  }
}

static void attempt(int way) {
  u = makeGrid(n * n, 1), v = makeGrid(n * n, 2);
  Curious buffer;
  std::ostream stream(&buffer);
  std::thread other;
  if (way == 3)
    other = std::thread([] {
      while (turn != 1)
        std::this_thread::yield();
      show();
      turn = 2;
    });
  try {
    if (!setjmp(back))
      solve(way, Watcher(), stream);
  } catch (...) {
    std::printf("caught ");
  }
  if (way == 3)
    other.join();
  std::printf("%lx %lx\n", hashOf(u, 8 * n * n), hashOf(v, 8 * n * n));
}

int main(int argc, char **argv) {
  std::atexit(show);
  // No loop, which would have a twin of its own.
  if (argc > 1)
    return attempt(std::atoi(argv[1])), 0;
  attempt(0), attempt(1), attempt(2), attempt(3), attempt(4), attempt(5), attempt(6);
  attempt(7), attempt(8), attempt(9), attempt(10), attempt(11), attempt(12), attempt(13);
}
