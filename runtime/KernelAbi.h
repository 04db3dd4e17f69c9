// How a program calls a compiled kernel. Both targets take the same three arrays:
//
//   const Field *fields   the kernel's field arguments, in order
//   const Word *scalars   its other arguments, in order
//   Word *results         its results, in order
//
// Every member below is eight bytes wide, so generated code fills them as arrays of words.
#pragma once

#include <cstdint>

namespace tessera::abi {

constexpr int maxRank = 3;

/// A scalar's bits, extended with zeros. An `index` is 64 bits wide.
using Word = std::uint64_t;

struct Dimension {
  /// The half-open hull of the subscripts that the source may use on any step. Buffers that swap
  /// have the same bounds. If any dimension is empty, the field is never touched.
  ///
  /// Not all of the hull need be the user's memory: the source may never touch its corners.
  std::int64_t lower, upper;
  /// In bytes, and positive wherever the dimension has two cells. For the last dimension it is
  /// what the field's type says.
  std::int64_t stride;
  /// For a dimension that goes through a table: the bytes to add to the pointer found there.
  std::int64_t tableOffset;
};

struct Field {
  /// The address that subscripts of zero would give, which may be outside the array.
  char *origin;
  std::int64_t rank, tables, cellBytes;
  /// Zero if the kernel only reads this buffer.
  std::int64_t written;
  Dimension dimensions[maxRank];

  char *address(const std::int64_t *subscripts) const {
    char *at = origin;
    for (int dim = 0; dim < rank; ++dim) {
      at += subscripts[dim] * dimensions[dim].stride;
      if (dim < tables)
        at = *reinterpret_cast<char **>(at) + dimensions[dim].tableOffset;
    }
    return at;
  }

  bool empty() const {
    for (int dim = 0; dim < rank; ++dim)
      if (dimensions[dim].upper <= dimensions[dim].lower)
        return true;
    return false;
  }
};

using HostKernel = void(const Field *fields, const Word *scalars, Word *results);

/// One file of a wafer kernel's folder, as embedded in the program. Both strings end in a zero.
struct WaferFile {
  const char *name, *text;
};

template <class Result>
using WaferEntry = Result(const char *name, const WaferFile *files, std::int64_t fileCount,
                          const Field *fields, const Word *scalars, Word *results);

/// A wafer kernel with no time loop and no results, and the same inside a time loop. That takes the
/// number of steps as a last scalar, and after each step swaps two fields, unless they are one.
struct RepeatedKernel {
  const char *name;
  const WaferFile *files;
  std::int64_t fileCount;
  const WaferFile *loopFiles;
  std::int64_t loopFileCount, fieldCount, scalarCount, swapped[2];
  WaferEntry<void> *runOnWafer;
  WaferEntry<std::int64_t> *tryOnWafer;
};

} // namespace tessera::abi

/// Runs a kernel on the wafer, and writes its line under TESSERA_LOG. On any failure it prints
/// `tessera: NAME: error: REASON` and exits with status 1. libtessera-rt.so defines it.
extern "C" [[gnu::visibility("default")]] tessera::abi::WaferEntry<void> tesseraRunOnWafer;
/// The same, but returns 0, having changed nothing, if the grid cannot be mapped to the PEs.
extern "C" [[gnu::visibility("default")]] tessera::abi::WaferEntry<std::int64_t> tesseraTryOnWafer;
