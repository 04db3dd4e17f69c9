// Moves cells between the user's arrays and images of the PEs' buffers.
#pragma once

#include "runtime/wafer/Lists.h"

#include <array>
#include <cstring>
#include <map>
#include <span>

namespace tessera::runtime {

/// A buffer's words on all PEs, row by row of the rectangle.
using Image = std::vector<uint32_t>;
/// By exported symbol.
using Images = std::map<std::string, Image>;

/// A new value for a cell of the user's.
struct Change {
  char *address;
  int64_t bytes;
  abi::Word bits;

  void make() const { std::memcpy(address, &bits, bytes); }
};

class BufferTransfer {
public:
  BufferTransfer(const Call &call, const Kernel::Buffer &buffer, std::span<const DealtList> lists);

  /// Reads only cells that the source may touch, as the rest need not be the user's memory.
  llvm::Error scatter(Images &inputs);
  /// Makes room for what `gather` needs.
  void request(Images &outputs) const;
  /// Gives only cells that changed, so that the rest keep their bits, even as doubles.
  void gather(const Images &outputs, llvm::function_ref<void(Change)> take) const;

private:
  using Cell = std::array<int64_t, abi::maxRank>;
  struct Box {
    Cell lower{0, 0, 0}, upper{1, 1, 1};
    bool isExact = false;

    bool contains(const Cell &cell) const;
  };

  std::vector<Box> evaluate(const std::vector<Kernel::Box> &boxes) const;
  llvm::Expected<int64_t> read(const Cell &cell, bool isExact, std::uintptr_t &knownPage) const;
  size_t words() const;
  size_t indexOf(const Cell &cell) const;
  /// Calls `visit(word, cell)` for the words of the image that stand for a cell in `bounds`.
  template <class Visit>
  void forEachWord(bool ownedOnly, Visit visit) const;

  const Call &call;
  const Kernel::Buffer &buffer;
  const abi::Field &field;
  std::span<const DealtList> lists;
  llvm::StringRef type;
  std::vector<Box> touched, overwritten;
  Box bounds;
  /// The cells in `bounds` as they went to the wafer.
  std::vector<uint32_t> sent, sentLow;
};

} // namespace tessera::runtime
