#include "runtime/wafer/Images.h"

#include "runtime/Peek.h"
#include "runtime/wafer/Words.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <bit>

namespace tessera::runtime {

bool BufferTransfer::Box::contains(const Cell &cell) const {
  for (int dim = 0; dim < abi::maxRank; ++dim)
    if (cell[dim] < lower[dim] || cell[dim] >= upper[dim])
      return false;
  return true;
}

/// The boxes that are not empty, cut to the field's bounds.
std::vector<BufferTransfer::Box>
BufferTransfer::evaluate(const std::vector<Kernel::Box> &boxes) const {
  std::vector<Box> evaluated;
  for (const Kernel::Box &formulas : boxes) {
    Box box{.isExact = formulas.exact};
    bool isEmpty = field.empty() || call(formulas.ifPositive) <= 0;
    for (size_t dim = 0; dim < formulas.cells.size(); ++dim) {
      box.lower[dim] = std::max(call(formulas.cells[dim].lower), field.dimensions[dim].lower);
      box.upper[dim] = std::min(call(formulas.cells[dim].upper), field.dimensions[dim].upper);
      isEmpty |= box.lower[dim] >= box.upper[dim];
    }
    if (!isEmpty)
      evaluated.push_back(box);
  }
  return evaluated;
}

BufferTransfer::BufferTransfer(const Call &call, const Kernel::Buffer &buffer,
                               std::span<const DealtList> lists)
    : call(call), buffer(buffer), field(call.fields[buffer.field]), lists(lists),
      type(call.kernel.fields[buffer.field].type), touched(evaluate(buffer.touched)),
      overwritten(evaluate(buffer.overwritten)) {
  bounds = touched.empty() ? Box{{}, {}} : touched[0];
  for (const Box &box : touched) {
    for (int dim = 0; dim < abi::maxRank; ++dim) {
      bounds.lower[dim] = std::min(bounds.lower[dim], box.lower[dim]);
      bounds.upper[dim] = std::max(bounds.upper[dim], box.upper[dim]);
    }
  }
}

size_t BufferTransfer::indexOf(const Cell &cell) const {
  int64_t index = 0;
  for (int dim = 0; dim < abi::maxRank; ++dim)
    index = index * (bounds.upper[dim] - bounds.lower[dim]) + cell[dim] - bounds.lower[dim];
  return index;
}

template <class Visit>
void BufferTransfer::forEachWord(bool ownedOnly, Visit visit) const {
  struct Line {
    int64_t first = 0, length = 1, axis = -1, block = 0, torusLower = 0, period = 0;
    int64_t begin = 0, end = 1;
    const DealtList *list = nullptr;
  };
  std::array<Line, abi::maxRank> lines;
  for (auto [dim, line] : llvm::zip(buffer.dims, lines)) {
    line = {call(dim.first), call(dim.length), dim.axis.value_or(-1)};
    line.end = line.length;
    if (dim.axis)
      line.block = call(std::array{"block_x", "block_y", "extent_z"}[*dim.axis]);
    if (dim.axis && ownedOnly) {
      line.begin = call(dim.halo);
      line.end = line.begin + line.block;
    }
    if (dim.list)
      line.list = &lists[*dim.list];
    if (dim.torus) {
      line.torusLower = call(dim.torus->lower);
      line.period = call(dim.torus->upper) - line.torusLower;
    }
  }

  int64_t width = call("width"), pes = call("width * height");
  // For each dimension, the indices in the PE's buffer that have a cell, with that cell.
  std::array<std::vector<std::pair<int64_t, int64_t>>, abi::maxRank> held;
  for (int64_t pe = 0; pe < pes; ++pe) {
    auto [x, y] = blockOfPe(pe, width, call.kernel.folds);
    for (auto [dim, line, cells] : llvm::enumerate(lines, held)) {
      if (pe != 0 && line.axis != 0 && line.axis != 1 && !line.list)
        continue;
      cells.clear();
      int64_t first = line.first + (line.axis == 0 ? x : line.axis == 1 ? y : 0) * line.block;
      int64_t end = line.list ? std::ssize(line.list->itemsOfPe[pe]) : line.end;
      for (int64_t index = line.begin; index < end; ++index) {
        int64_t cell =
            first + (line.list ? line.list->firstItem + line.list->itemsOfPe[pe][index] : index);
        if (line.period > 0)
          cell = line.torusLower + llvm::mod(cell - line.torusLower, line.period);
        if (cell >= bounds.lower[dim] && cell < bounds.upper[dim])
          cells.emplace_back(index, cell);
      }
    }
    for (auto [i, a] : held[0])
      for (auto [j, b] : held[1])
        for (auto [k, c] : held[2])
          visit(((pe * lines[0].length + i) * lines[1].length + j) * lines[2].length + k,
                Cell{a, b, c});
  }
}

llvm::Expected<int64_t> BufferTransfer::read(const Cell &cell, bool isExact,
                                             std::uintptr_t &knownPage) const {
  // Guards and computed subscripts leave cells in a box that may not be the user's memory.
  abi::Word bits = 0;
  abi::peek(field.address(cell.data()), field.cellBytes, knownPage, bits);
  if (field.cellBytes == 4)
    return static_cast<int32_t>(bits);
  const std::string &name = call.kernel.fields[buffer.field].name;
  bool pairs = call.kernel.pairs;
  if (type == "f64" && !isInRange(bits, pairs)) {
    if (isExact && llvm::none_of(overwritten, [&](const Box &box) { return box.contains(cell); }))
      return outOfRange(name, bits, pairs);
    // It may be no input at all. If it is one, that shows in the results.
    bits = std::bit_cast<abi::Word>(std::numeric_limits<double>::quiet_NaN());
  }
  int64_t value = toWafer(bits, type, pairs);
  if (type == "i64" && !llvm::isInt<32>(value))
    return failure(
        llvm::formatv("'{0}' holds {1}, and a cell on the wafer has 32 bits", name, value));
  return value;
}

size_t BufferTransfer::words() const {
  int64_t count = call("width * height");
  for (const Kernel::Dim &dim : buffer.dims)
    count *= call(dim.length);
  return count;
}

llvm::Error BufferTransfer::scatter(Images &inputs) {
  sent.resize(touched.empty() ? 0 : indexOf({bounds.upper[0], bounds.lower[1], bounds.lower[2]}));
  sentLow.resize(buffer.low.empty() ? 0 : sent.size());
  std::uintptr_t knownPage = -1;
  for (const Box &box : touched) {
    for (int64_t a = box.lower[0]; a < box.upper[0]; ++a) {
      for (int64_t b = box.lower[1]; b < box.upper[1]; ++b) {
        for (int64_t c = box.lower[2]; c < box.upper[2]; ++c) {
          llvm::Expected<int64_t> value = read({a, b, c}, box.isExact, knownPage);
          if (!value)
            return value.takeError();
          size_t index = indexOf({a, b, c});
          sent[index] = llvm::Lo_32(*value);
          if (!sentLow.empty())
            sentLow[index] = llvm::Hi_32(*value);
        }
      }
    }
  }

  auto spread = [&](const std::string &symbol, const std::vector<uint32_t> &cells) {
    Image &image = inputs[symbol] = Image(words());
    forEachWord(false, [&](int64_t word, const Cell &cell) { image[word] = cells[indexOf(cell)]; });
  };
  spread(buffer.symbol, sent);
  if (!buffer.low.empty())
    spread(buffer.low, sentLow);
  return llvm::Error::success();
}

void BufferTransfer::request(Images &outputs) const {
  for (const std::string &symbol : {buffer.symbol, buffer.low})
    if (buffer.written && !symbol.empty())
      outputs[symbol].resize(words());
}

void BufferTransfer::gather(const Images &outputs, llvm::function_ref<void(Change)> take) const {
  if (!buffer.written)
    return;
  const Image &image = outputs.at(buffer.symbol);
  const Image *lows = buffer.low.empty() ? nullptr : &outputs.at(buffer.low);
  forEachWord(true, [&](int64_t word, const Cell &cell) {
    size_t index = indexOf(cell);
    uint32_t low = lows ? (*lows)[word] : 0;
    if (image[word] == sent[index] && (!lows || low == sentLow[index]))
      return;
    abi::Word bits = fromWafer(llvm::Make_64(low, image[word]), type, call.kernel.pairs);
    take({field.address(cell.data()), field.cellBytes, bits});
  });
}

} // namespace tessera::runtime
