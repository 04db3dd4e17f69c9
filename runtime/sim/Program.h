// A compiled CSL program: what the front end (csl/) hands to the machine (machine/).
#ifndef TESSERA_RUNTIME_SIM_PROGRAM_H
#define TESSERA_RUNTIME_SIM_PROGRAM_H

#include "runtime/sim/Architecture.h"
#include "runtime/sim/Arithmetic.h"
#include "runtime/sim/Diagnostics.h"

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace tessera::sim {

//===--- Routing ---===//

/// Opposite directions differ in their lowest bit. A set of directions is a bit mask.
inline constexpr int west = 0, east = 1, south = 2, north = 3, ramp = 4;
inline constexpr std::array<const char *, 5> directionNames = {"WEST", "EAST", "SOUTH", "NORTH",
                                                               "RAMP"};

template <typename Mask>
constexpr bool hasBit(Mask mask, int bit) {
  return ((mask >> bit) & 1) != 0;
}

struct Route {
  uint8_t rx = 0, tx = 0;
  auto operator<=>(const Route &) const = default;
};

enum class PopMode : uint8_t { Never, Always, OnAdvance, OnAdvanceOrNop };

struct Filter {
  enum class Kind : uint8_t { None, Counter, SparseCounter, Range };
  Kind kind = Kind::None;
  bool countsData = false, countsControl = false, filtersControl = false, hasLimit2 = false;
  uint16_t counter = 0, limit1 = 0, limit2 = 0, maxCounter = 0, minIndex = 0, maxIndex = 0;
  auto operator<=>(const Filter &) const = default;
};

/// Filters are numbered in the order of their colors. `@get_filter_id` gives this plus the color.
inline constexpr int firstFilterOfColor = 32;

struct ColorConfig {
  /// Position 0 is the base route. A later one changes only the sides that are not empty.
  std::array<Route, 4> positions;
  uint8_t position = 0;
  PopMode pop = PopMode::Never;
  bool isRing = false, swapsX = false, swapsY = false, isTornDown = false;
  Filter filter;
  Location location;
  auto operator<=>(const ColorConfig &) const = default;
};

//===--- Descriptors and operations ---===//

enum class DsdKind : uint8_t { None, Memory1, Memory4, Circular, FabricIn, FabricOut };

/// The same bytes serve at compile time, in registers and in PE memory.
struct Dsd {
  static constexpr uint16_t isControl = 1, advancesSwitch = 2, usesIndex = 4, zeroesFirst = 8,
                            zeroesSecond = 16, isPacked = 32, transformsControl = 64,
                            isLowPriority = 128;
  /// For the queue or the color of a fabric DSD.
  static constexpr uint16_t unnamed = 0xffff;
  static constexpr int slots = 3;

  DsdKind kind = DsdKind::None;
  uint8_t rank = 1;
  uint16_t flags = 0;
  /// Memory: the first byte. Fabric: the queue.
  uint16_t base = 0;
  /// Memory: an address in the array that the DSD must stay inside. Fabric: the color.
  uint16_t anchor = 0;
  /// Innermost first. A circular buffer keeps its wraparound in `extent[1]`.
  std::array<uint16_t, 4> extent = {};
  std::array<int16_t, 4> stride = {};

  bool isFabric() const { return kind == DsdKind::FabricIn || kind == DsdKind::FabricOut; }
  bool has(uint16_t flag) const { return (flags & flag) != 0; }
  int64_t length() const {
    int64_t count = 1;
    for (int d = 0; d < rank; ++d)
      count *= extent[d];
    return count;
  }
  bool operator==(const Dsd &) const = default;
};
static_assert(sizeof(Dsd) == Dsd::slots * sizeof(uint64_t));

/// `Extent` and `Stride` are followed by one value for each further dimension.
enum class DsdField : uint8_t { Base, Offset, Queue, Color, Extent, Stride = Extent + 4 };

/// Returns false if the value is out of the field's range.
bool setDsdField(Dsd &dsd, DsdField field, int64_t value);
/// Says why `setDsdField` refused.
std::string describeDsdRange(const Dsd &dsd, DsdField field, int64_t value);

inline constexpr int dsrsPerFile = 32;
inline constexpr std::array<std::string_view, 5> dsrFileNames = {"dsr_dest", "dsr_src0", "dsr_src1",
                                                                 "dsr_fifo_dest", "dsr_fifo_src1"};

/// A number that is either in a register or known.
struct Scalar {
  int slot = -1;
  uint32_t value = 0;
};

struct Operand {
  enum class Kind : uint8_t { None, Dsd, Dsr, Fifo, Scalar, Pointer };
  Kind kind = Kind::None;
  Scalar where;
  /// For a known DSD.
  Dsd dsd;
  uint8_t dsrFile = 0;
};

/// Blocking ids from this one up are microthreads; the lower ones are tasks.
inline constexpr int firstMicrothreadId = taskCount;

struct Completion {
  enum class Action : uint8_t { None, Activate, Unblock };
  Action action = Action::None;
  uint8_t id = 0;
};

/// Of a microthread. The running task ranks between `Low` and the two above it.
enum class Priority : uint8_t { Default, Low, Medium, High };

struct OperationOptions {
  bool isAsync = false, stopsOnControl = false, savesAddress = false;
  Priority priority = Priority::Default;
  int microthread = -1;
  Completion onDone, onControl;
};

/// One use of a DSD operation, of `@load_to_dsr`, or of one argument of `@map`.
struct Site {
  const VectorOperation *operation = nullptr;
  /// The destination, then the sources.
  std::array<Operand, 3> operands;
  Scalar factor, index;
  OperationOptions options;
  /// Registers that replace the ids in `options`.
  int onDoneSlot = -1, onControlSlot = -1;
  Location location;
};

//===--- Code ---===//

/// `to`, `a` and `b` are registers. Integers in them are extended to 64 bits.
enum class Opcode : uint8_t {
  Delay,
  Constant,    // immediate
  ConstantDsd, // Program::dsds[immediate]
  Copy,        // `immediate` registers
  // Memory is at a + immediate. `b` holds the value to store.
  Load,
  Store,
  LoadDsd,
  StoreDsd,
  CopyMemory,   // `immediate` bytes from b to a
  ClearMemory,  // `immediate` bytes at a
  StackAddress, // of byte `immediate` of this call's frame
  Index,        // a + b * immediate
  CheckIndex,   // 0 <= a < immediate
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Wrap,
  FloatAdd,
  FloatSubtract,
  FloatMultiply,
  FloatDivide,
  FloatEqual,
  FloatNotEqual,
  FloatLess,
  FloatLessEqual,
  IntegerToFloat,
  FloatToInteger,
  HalfToFloat, // `immediate` is the format
  FloatToHalf,
  Math, // mathFunctions()[immediate]
  Jump,
  JumpIfZero,
  Call,         // function `immediate`, whose registers start at `to`
  CallIndirect, // function a - 1
  Return,
  SetDsdField, // field `immediate` of the DSD in `to` becomes a
  // `immediate` is a site.
  Vector,
  LoadDsr,
  MapLength,
  MapRead,  // element a
  MapWrite, // element a becomes b
  MapEnd,   // after a elements
  Intrinsic // `immediate`, with arguments from a up
};

/// The register that stands for "none": it reads as address 0.
inline constexpr uint16_t noSlot = 0xffff;

struct Instruction {
  Opcode opcode = Opcode::Delay;
  uint8_t bits = 64;
  bool isSigned = false;
  uint8_t cycles = 0;
  uint16_t to = noSlot, a = noSlot, b = noSlot;
  int64_t immediate = 0;
};

/// What builtins and libraries ask of the PE itself.
enum class Intrinsic : uint8_t {
  Activate,
  Block,
  Unblock,
  Assert,
  UnblockCommands,
  Coordinate,
  Random,
  SeedRandom,
  SetFifoLength,
  SetTaskPriority,
  PrintText,
  PrintNumber,
  // The rest happen at their own cycle, never ahead of it.
  SetTimer,
  Timestamp,
  GetRoute,
  SetRoute,
  SetSwitch,
  SetFilter,
  ExitTeardown,
  PendingTeardowns,
  BindQueue,
  FlushQueue,
  ExitFlush,
  QueueStatus
};

/// An intrinsic that a `comptime` block called.
struct InitialSetting {
  Intrinsic intrinsic;
  std::array<uint64_t, 4> arguments = {};
  Location location;
};

/// A variable in PE memory.
struct Object {
  std::string name;
  int address = 0, size = 0;
};

struct Function {
  std::string name;
  Location location;
  std::vector<Instruction> code;
  std::vector<Location> locations;
  /// Those in PE memory, at their addresses within the frame.
  std::vector<Object> locals;
  int slots = 0, stackBytes = 0;
};

struct Parameter {
  uint8_t bits = 0;
  bool isSigned = false;
};

/// A function that the hardware or the host starts.
struct Entry {
  int function = -1;
  std::vector<Parameter> parameters;
  bool isData = false;

  bool exists() const { return function >= 0; }
};

struct QueueConfig {
  bool isInitialized = false, isUsed = false;
  int color = -1, controlTable = 0;
  Priority priority = Priority::Default;
};

struct FifoConfig {
  int address = 0, size = 0;
  int activateOnPush = -1, activateOnPop = -1;
  enum class Action : uint8_t { Default, Terminate, Suspend, Fault };
  Action onEmpty = Action::Default, onFull = Action::Default;
};

struct Export {
  Entry entry;
  /// Of a variable. If it is a pointer, copies go where it points.
  int address = -1;
  bool isPointer = false;
};

/// One distinct PE program.
struct Program {
  std::string file;
  std::deque<Function> functions;
  std::vector<Site> sites;
  std::vector<Dsd> dsds;
  std::vector<std::string> strings;

  /// The first bytes belong to no object, so that a pointer that was never set is noticed.
  static constexpr int firstAddress = 16;
  std::vector<uint8_t> image;
  std::vector<Object> objects;
  /// For each byte of the image, its object or -1.
  std::vector<int16_t> objectAt;
  /// Code, data, stack and memcpy's share.
  int totalBytes = 0;
  /// The most that any one function needs.
  int stackBytes = 0, slots = 0;

  std::array<Entry, taskCount> tasks;
  /// By table and id. Only WSE-3 can have tables apart from `tasks`.
  std::map<std::pair<int, int>, Entry> controlTasks;
  bool hasControlTable = false;
  uint64_t activated = 0, blocked = 0;
  uint8_t blockedMicrothreads = 0;
  std::array<Entry, colorCount> teardownHandlers;
  /// For the output queues, then for the input queues.
  std::array<Entry, size_t{2} * queueCount> emptyQueueHandlers;

  std::array<QueueConfig, queueCount> inputQueues, outputQueues;
  /// Colors that a `fabin_dsd` takes on WSE-2, whichever queue it names, if any.
  uint32_t queuelessColors = 0;
  std::map<int, ColorConfig> colors;
  bool changesRoutes = false, rebindsQueues = false;
  /// Colors that may get their first route while the program runs.
  uint32_t routedLater = 0;

  /// The DSRs in use, each as `dsrsPerFile` times its file plus its number.
  std::vector<int> dsrs;
  /// Sites of `@load_to_dsr` in `comptime` blocks.
  std::vector<int> initialDsrLoads;
  std::vector<InitialSetting> initialSettings;
  std::vector<FifoConfig> fifos;

  /// In the order of `Layout::names`.
  std::vector<Export> exports;
  uint32_t hostToDeviceColors = 0, deviceToHostColors = 0;
};

/// A name that the host may use.
struct ExportedName {
  std::string name;
  bool isFunction = false;
  std::vector<std::string> parameterTypes;
  Location location;
};

struct Tile {
  int program = -1;
  /// For each color, one more than its index in `Layout::configs`, or 0.
  std::array<uint32_t, colorCount> colors = {};
};

/// The whole rectangle.
struct Layout {
  const Architecture *architecture = nullptr;
  HalfFormat halfFormat = HalfFormat::F16;
  Region rectangle;
  /// For copies to and from the host.
  int channels = 1;
  std::vector<Tile> tiles;
  std::vector<ColorConfig> configs;
  std::deque<Program> programs;
  std::vector<ExportedName> names;
  /// What locations point into.
  std::deque<SourceFile> files;
  std::map<std::string, std::string> sources;
};

} // namespace tessera::sim

#endif // TESSERA_RUNTIME_SIM_PROGRAM_H
