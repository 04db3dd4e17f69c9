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

std::string describeRace(bool isWrite, int thread, bool threadWrites) {
  return concat(" is ", isWrite ? "written" : "read", " while microthread ", thread, " is ",
                threadWrites ? "writing" : "reading", " it");
}

} // namespace

std::pair<const Object *, Span> Pe::variableAt(int64_t address) const {
  const auto place = [](const Object &object, int base) {
    return std::pair(&object, Span{base + object.address, base + object.address + object.size});
  };
  if (address >= 0 && address < std::ssize(program->objectAt) && program->objectAt[address] >= 0)
    return place(program->objects[program->objectAt[address]], 0);
  for (const Frame &frame : frames)
    for (const Object &local : frame.function->locals)
      if (place(local, frame.stackAddress).second.contains({address, address + 1}))
        return place(local, frame.stackAddress);
  return {};
}

std::string Pe::describeAddress(int64_t address) const {
  const Object *object = variableAt(address).first;
  return object ? "'" + object->name + "'" : "no variable";
}

void Pe::checkBounds(const Stream &stream, Span span, Location where) {
  const int anchor = stream.dsd.anchor;
  const Span array = variableAt(anchor).second;
  if (array.contains(span))
    return;
  const std::string message = "a DSD leaves its array";
  const std::string detail =
      concat(": it covers bytes ", span.begin - array.begin, "..", span.end - array.begin - 1,
             " of ", describeAddress(anchor), ", which has ", array.end - array.begin);
  if (!Span{0, peMemoryLimit}.contains(span))
    failAt(where, message + detail);
  // Published programs get away with it, where nothing that matters lies next to the array.
  fabric->diagnostics.warn(where, message, name() + ": ", detail);
  memory.resize(std::max<size_t>(memory.size(), span.end));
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

void Pe::conflict(int thread, const std::string &message) {
  // Here a task starves a microthread of low priority completely, which the hardware, with its
  // stalls, does not. So one that an earlier task left behind first gets time to fill its queue.
  Operation &other = operationOn(thread);
  if (other.options.priority == Priority::Low && other.taskSerial != taskSerial) {
    other.options.priority = Priority::Medium;
    readyAt += uint64_t{2} * Buffer::maxCapacity * ticksPerCycle;
    throw Retry();
  }
  fail(message, ": see the @", other.code->name, " at ", other.location.str());
}

void Pe::checkFree(const Stream &stream) {
  for (unsigned rest = liveThreads; rest != 0; rest &= rest - 1) {
    const Operation &other = operationOn(std::countr_zero(rest));
    for (const Stream &used : other.streams) {
      const bool sharesQueue =
          stream.isFabric() && used.kind == stream.kind && used.resource == stream.resource;
      if (!sharesQueue && (stream.dsr < 0 || used.dsr != stream.dsr))
        continue;
      conflict(std::countr_zero(rest),
               (sharesQueue ? concat(stream.kind == Stream::Kind::FabricIn ? "input" : "output",
                                     " queue ", int{buffers[stream.resource].queue})
                            : describeDsr(stream.dsr)) +
                   " is still in use");
    }
  }
}

void Pe::checkTouch(Span span, bool isWrite) {
  for (unsigned rest = liveThreads; rest != 0; rest &= rest - 1) {
    const int thread = std::countr_zero(rest);
    const Operation &other = operationOn(thread);
    for (const Stream &used : other.streams) {
      if (!used.footprint.overlaps(span) || !(isWrite || writes(other, used)))
        continue;
      if (anyWord(used, other.count, [&](int, int word) {
            return span.overlaps({int64_t{2} * word, (int64_t{2} * word) + 2});
          }))
        conflict(thread,
                 describeAddress(span.begin) + describeRace(isWrite, thread, writes(other, used)));
    }
  }
}

void Pe::checkAgainstMicrothreads(const Operation &operation) {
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
          conflict(thread,
                   describeAddress(stream.dsd.base) +
                       describeRace(writes(operation, stream), thread, writes(other, used)));
      }
    }
  }
}

} // namespace tessera::sim
