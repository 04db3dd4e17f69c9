// Moves cells between the user's arrays and images of the PEs' buffers.
#pragma once

#include "runtime/wafer/Formula.h"

#include <array>
#include <span>

namespace tessera::runtime {

/// A buffer's words on all PEs, row by row of the rectangle.
using Image = std::vector<uint32_t>;

/// A scalar as the kernel's formulas see it, and one word of a result as the program does.
int64_t toWafer(abi::Word bits, llvm::StringRef type);
abi::Word fromWafer(uint32_t word, llvm::StringRef type);

class BufferTransfer {
public:
  BufferTransfer(const Call &call, const Kernel::Buffer &buffer);

  /// Reads only cells that the source may touch, as the rest need not be the user's memory.
  llvm::Expected<Image> scatter();
  /// Writes only cells that changed, so that the rest keep their bits, even as doubles.
  void gather(std::span<const uint32_t> image) const;

private:
  using Cell = std::array<int64_t, abi::maxRank>;
  struct Box {
    Cell lower{0, 0, 0}, upper{1, 1, 1};
  };

  size_t indexOf(const Cell &cell) const;
  /// Calls `visit(word, cell)` for the words of the image that stand for a cell in `bounds`.
  template <class Visit>
  void forEachWord(bool ownedOnly, Visit visit) const;

  const Call &call;
  const Kernel::Buffer &buffer;
  const abi::Field &field;
  llvm::StringRef type;
  std::vector<Box> touched;
  Box bounds;
  /// The cells in `bounds` as they went to the wafer.
  std::vector<uint32_t> sent;
};

} // namespace tessera::runtime
