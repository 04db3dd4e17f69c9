// What the hardware would let pass in silence: races with microthreads, overlaps and overruns.
#include "runtime/sim/machine/Fabric.h"

#include <algorithm>

namespace tessera::sim {
namespace {

/// Calls `visit(element, word)` for each 16-bit word that a memory stream covers, until it
/// returns true.
template <typename Visit>
bool anyWord(const Stream &stream, int64_t count, Visit visit) {
  Cursor cursor(stream.dsd, stream.width, stream.position);
  const bool isFixed = stream.dsd.rank == 1 && cursor.step == 0;
  for (int64_t i = 0; i < std::min<int64_t>(count, isFixed ? 1 : 1 << 20); ++i) {
    for (int byte = 0; byte < stream.width; byte += 2)
      if (visit(static_cast<int>(i), static_cast<uint16_t>(cursor.address + byte) / 2))
        return true;
    cursor.advance(stream.dsd, stream.width);
  }
  return false;
}

/// For each word of a PE's memory, which element of one stream covers it.
class Marks {
public:
  static Marks &of(const Stream &stream, int64_t count) {
    thread_local const auto marks = std::make_unique<Marks>();
    ++marks->generation;
    anyWord(stream, count, [&](int element, int word) {
      marks->entries[word] = {marks->generation, element};
      return false;
    });
    return *marks;
  }
  bool covers(int word) const { return entries[word].first == generation; }
  int elementAt(int word) const { return entries[word].second; }

private:
  uint64_t generation = 0;
  std::array<std::pair<uint64_t, int>, 1 << 15> entries = {};
};

bool isSameWalk(const Stream &a, const Stream &b) {
  return a.isMemory() && b.isMemory() && a.dsd.base == b.dsd.base && a.width == b.width &&
         a.dsd.rank == b.dsd.rank && a.dsd.stride == b.dsd.stride && a.position == b.position &&
         (a.dsd.rank == 1 || a.dsd.extent == b.dsd.extent);
}

/// Each element is read and written in one step, so two of these may share their array.
bool accumulates(const Operation &operation, const Stream &stream) {
  const auto &[destination, first, second] = operation.streams;
  return isSameWalk(stream, destination) &&
         (isSameWalk(destination, first) || isSameWalk(destination, second));
}

bool writes(const Operation &operation, const Stream &stream) {
  return &stream == operation.streams.data();
}

std::string describeUse(int thread, const Operation &operation, const Stream &stream) {
  return concat(" while microthread ", thread, writes(operation, stream) ? " writes" : " reads",
                " it, in the @", operation.code->name, " at ", operation.location.str());
}

} // namespace

std::string Pe::describeAddress(int64_t address) const {
  if (address >= std::ssize(program->objectAt))
    return "a local variable";
  const int object = address < 0 ? -1 : program->objectAt[address];
  return object < 0 ? "no variable" : "'" + program->objects[object].name + "'";
}

void Pe::checkBounds(const Stream &stream, Span span, Location where) const {
  const auto arrayAt = [&](int address) -> Span {
    if (address >= std::ssize(program->objectAt))
      return {std::ssize(program->objectAt), std::ssize(memory)};
    if (address < 0 || program->objectAt[address] < 0)
      return {};
    const Object &object = program->objects[program->objectAt[address]];
    return {object.address, object.address + object.size};
  };
  // A pointer just past the end of an array still belongs to it.
  const int anchor = stream.dsd.anchor;
  const Span array = arrayAt(anchor);
  if (array.contains(span) || arrayAt(anchor - 1).contains(span))
    return;
  failAt(where, concat("a DSD leaves its array: it covers bytes ", span.begin - array.begin, "..",
                       span.end - array.begin - 1, " of ", describeAddress(anchor), ", which has ",
                       array.end - array.begin));
}

void Pe::checkOverlap(const Operation &operation) const {
  const Stream &destination = operation.streams[0];
  for (const Stream &source : std::span(operation.streams).subspan(1)) {
    if (!destination.footprint.overlaps(source.footprint) || isSameWalk(destination, source))
      continue;
    const Marks &written = Marks::of(destination, operation.count);
    const bool isFixed = source.dsd.rank == 1 && source.cursor.step == 0 && operation.count > 1;
    if (anyWord(source, operation.count, [&](int element, int word) {
          return written.covers(word) && (isFixed || written.elementAt(word) != element);
        }))
      fail("the destination of @", operation.code->name,
           " overlaps a source at a shifted position, in ", describeAddress(source.dsd.base));
  }
}

void Pe::checkFree(const Stream &stream) const {
  for (unsigned rest = liveThreads; rest != 0; rest &= rest - 1) {
    const Operation &other = operationOn(std::countr_zero(rest));
    for (const Stream &used : other.streams) {
      const bool sharesQueue =
          stream.isFabric() && used.kind == stream.kind && used.resource == stream.resource;
      if (!sharesQueue && (stream.dsr < 0 || used.dsr != stream.dsr))
        continue;
      fail(sharesQueue ? concat(stream.kind == Stream::Kind::FabricIn ? "input" : "output",
                                " queue ", int{buffers[stream.resource].queue})
                       : describeDsr(stream.dsr),
           " is still in use by the @", other.code->name, " at ", other.location.str());
    }
  }
  if (stream.isFabric() && buffers[stream.resource].isInUse)
    fail("two operands read the same input queue");
}

void Pe::checkTouch(Span span, bool isWrite) const {
  for (unsigned rest = liveThreads; rest != 0; rest &= rest - 1) {
    const int thread = std::countr_zero(rest);
    const Operation &other = operationOn(thread);
    for (const Stream &used : other.streams) {
      if (!used.footprint.overlaps(span) || !(isWrite || writes(other, used)))
        continue;
      if (anyWord(used, other.count, [&](int, int word) {
            return span.overlaps({int64_t{2} * word, (int64_t{2} * word) + 2});
          }))
        fail(describeAddress(span.begin), " is ", isWrite ? "written" : "read",
             describeUse(thread, other, used));
    }
  }
}

void Pe::checkAgainstMicrothreads(const Operation &operation) const {
  for (const Stream &stream : operation.streams) {
    if (stream.dsr >= 0)
      checkFree(stream);
    for (unsigned rest = stream.isMemory() ? liveThreads : 0; rest != 0; rest &= rest - 1) {
      const int thread = std::countr_zero(rest);
      const Operation &other = operationOn(thread);
      for (const Stream &used : other.streams) {
        if (!used.footprint.overlaps(stream.footprint) ||
            !(writes(operation, stream) || writes(other, used)) ||
            (accumulates(operation, stream) && accumulates(other, used)))
          continue;
        const Marks &marks = Marks::of(used, other.count);
        if (anyWord(stream, operation.count, [&](int, int word) { return marks.covers(word); }))
          fail(describeAddress(stream.dsd.base), " is ",
               writes(operation, stream) ? "written" : "read", describeUse(thread, other, used));
      }
    }
  }
}

} // namespace tessera::sim
