// Runs each kernel of random_kernels.py beside its plain loops, on grids that end at guard pages.
#pragma once

#include "runtime/KernelAbi.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <sys/mman.h>
#include <vector>

template <class Cell>
class Grid {
public:
  Grid(const long *extents, long rank, long tables, long step, unsigned seed) {
    field = {nullptr, rank, tables, sizeof(Cell), /*written=*/seed % 4 != 3};
    long stride = step;
    for (long dim = rank - 1; dim >= 0; stride *= extents[dim--] + seed % 2)
      strides[dim] = stride;
    count = strides[0] * extents[0];
    long bytes = count * long(sizeof(Cell));
    mapped = (bytes / page + 3) * page;
    mapping = static_cast<char *>(mmap(nullptr, mapped, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(mapping + page, mapped - 2 * page, PROT_READ | PROT_WRITE);
    cells = reinterpret_cast<Cell *>(mapping + (seed / 4 % 2 ? page : mapped - page - bytes));
    std::minstd_rand random(seed + 1);
    for (long cell = 0; cell < count; ++cell)
      cells[cell] = Cell(random() % 251 + 1);

    field.origin = reinterpret_cast<char *>(cells);
    for (long dim = 0; dim < rank; ++dim)
      field.dimensions[dim] = {0, extents[dim],
                               long(dim < tables ? sizeof(void *) : strides[dim] * sizeof(Cell))};
    for (long i = 0; i < extents[0] && tables; ++i)
      for (long j = 0; j < (tables == 2 ? extents[1] : 1); ++j)
        rows.push_back(&at(i, j));
    for (long i = 0; i < extents[0] && tables == 2; ++i)
      planes.push_back(&rows[i * extents[1]]);
    if (tables)
      field.origin = tables == 2 ? reinterpret_cast<char *>(planes.data())
                                 : reinterpret_cast<char *>(rows.data());
  }
  Grid(const Grid &) = delete;
  ~Grid() { munmap(mapping, mapped); }

  Cell &at(long i, long j = 0, long k = 0) {
    return cells[i * strides[0] + j * strides[1] + k * strides[2]];
  }
  bool operator==(const Grid &other) const {
    return std::memcmp(cells, other.cells, count * sizeof(Cell)) == 0;
  }

  tessera::abi::Field field;

private:
  static constexpr long page = 65536;
  long strides[3] = {}, count, mapped;
  char *mapping;
  Cell *cells;
  std::vector<Cell *> rows;
  std::vector<Cell **> planes;
};

/// Runs when it is constructed, and ends the program at the first difference.
template <class Cell>
struct Case {
  using Real = std::conditional_t<std::is_same_v<Cell, double>, double, float>;

  template <class Loops>
  Case(const char *name, tessera::abi::HostKernel *kernel, long rank, long tables, long step,
       Loops loops) {
    const long largest[3][3] = {{3000}, {150, 210}, {40, 24, 230}};
    std::minstd_rand random(std::hash<std::string_view>()(name) % 100000 + 1);
    for (unsigned round = 0; round < 6; ++round) {
      long n[3] = {}, steps = round ? 1 + random() % 14 : 0;
      for (long dim = 0; dim < rank; ++dim)
        n[dim] = 4 + random() % (round < 2 ? 8 : largest[rank - 1][dim]);
      Real limit = Real(1 + random() % 100), peak = limit;
      std::fprintf(stderr, "%s: %ld x %ld x %ld, %ld steps\n", name, n[0], n[1], n[2], steps);
      auto grid = [&](unsigned role) {
        return Grid<Cell>(n, rank, tables, step, 4 * round + role);
      };
      Grid<Cell> ours[] = {grid(0), grid(1), grid(2), grid(3)};
      Grid<Cell> plain[] = {grid(0), grid(1), grid(2), grid(3)};

      tessera::abi::Field fields[] = {ours[0].field, ours[1].field, ours[2].field, ours[3].field};
      long scalars[5] = {n[0], n[1], n[2], steps}, results[2];
      std::memcpy(scalars + 4, &limit, sizeof limit);
      kernel(fields, reinterpret_cast<tessera::abi::Word *>(scalars),
             reinterpret_cast<tessera::abi::Word *>(results));
      long stepsRun = loops(plain, n[0], n[1], n[2], steps, limit, peak);
      if (results[0] != stepsRun || std::memcmp(results + 1, &peak, sizeof peak) != 0 ||
          !std::equal(ours, ours + 4, plain)) {
        std::fprintf(stderr, "the results differ\n");
        std::exit(1);
      }
    }
  }
};

int main() {}
