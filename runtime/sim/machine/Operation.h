// A DSD operation in progress.
#ifndef TESSERA_RUNTIME_SIM_MACHINE_OPERATION_H
#define TESSERA_RUNTIME_SIM_MACHINE_OPERATION_H

#include "runtime/sim/Program.h"

#include <climits>

namespace tessera::sim {

/// Walks the addresses of a memory DSD.
struct Cursor {
  int address = 0, step = 0;
  /// Elements before the end of this row.
  int left = 0;
  std::array<uint16_t, 4> index = {};

  Cursor() = default;
  /// Starts at element `position`.
  Cursor(const Dsd &dsd, int width, int64_t position = 0);

  /// `count` is at most `left`.
  void advance(const Dsd &dsd, int width, int count = 1) {
    address += step * count;
    left -= count;
    if (left == 0)
      nextRow(dsd, width);
  }

private:
  void nextRow(const Dsd &dsd, int width);
};

/// A half-open range of bytes.
struct Span {
  int64_t begin = 0, end = 0;
  bool overlaps(Span other) const { return begin < other.end && other.begin < end; }
  bool contains(Span other) const { return begin <= other.begin && other.end <= end; }
};

/// One operand.
struct Stream {
  enum class Kind : uint8_t { Scalar, Memory, FabricIn, FabricOut, Fifo };
  Kind kind = Kind::Scalar;
  uint8_t width = 4;
  /// The index of its buffer or FIFO.
  uint8_t resource = 0;
  /// Of two 16-bit elements that share a wavelet, `value` holds one.
  bool holdsHalf = false;
  uint32_t value = 0;
  Cursor cursor;
  Dsd dsd;
  /// The index of the DSR that it came from, or -1.
  int dsr = -1;
  /// Where in a circular buffer it started.
  int position = 0;
  Span footprint;

  bool isMemory() const { return kind == Kind::Memory; }
  bool isFabric() const { return kind == Kind::FabricIn || kind == Kind::FabricOut; }
};

struct Operation {
  static constexpr int64_t endless = INT64_MAX / 1024;

  const VectorOperation *code = nullptr;
  int64_t remaining = 0;
  /// The first cycle in which it can issue.
  uint64_t startsAt = 0;
  ElementState state;
  int ticksPerElement = 0;
  /// Only memory, plain wavelets and scalars, with nothing to watch for on the way.
  bool isPlain = false;
  uint16_t index = 0;
  OperationOptions options;
  /// The destination, then the sources.
  std::array<Stream, 3> streams;
  int64_t count = 0;
  /// Which run of a task started it.
  uint32_t taskSerial = 0;
  Location location;
};

/// A loaded data structure register.
struct Dsr {
  Operand::Kind kind = Operand::Kind::None;
  int fifo = 0, position = 0;
  Dsd dsd;
  OperationOptions options;
};

struct Fifo {
  /// In bytes.
  int head = 0, size = 0;
  /// The lengths for reading and for writing.
  std::array<int, 2> length = {};
  bool wasEmpty = false, wasFull = false;
};

} // namespace tessera::sim

#endif // TESSERA_RUNTIME_SIM_MACHINE_OPERATION_H
