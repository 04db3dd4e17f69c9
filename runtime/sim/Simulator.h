// The simulator's public interface: compile CSL text, then drive it as a host would.
#ifndef TESSERA_RUNTIME_SIM_SIMULATOR_H
#define TESSERA_RUNTIME_SIM_SIMULATOR_H

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace tessera::sim {

/// A message for the user. It starts with `FILE:LINE:COLUMN: ` where a place is known.
struct Error {
  std::string message;
};

/// A value, or the error that prevented it.
template <typename T = std::monostate>
class [[nodiscard]] Result {
public:
  Result(T value = {}) : state(std::move(value)) {}
  Result(Error error) : state(std::move(error)) {}

  explicit operator bool() const { return state.index() == 0; }
  T &operator*() { return *std::get_if<T>(&state); }
  T *operator->() { return std::get_if<T>(&state); }
  const std::string &error() const { return std::get_if<Error>(&state)->message; }

private:
  std::variant<T, Error> state;
};

enum class Arch : uint8_t { Wse2, Wse3 };
enum class HalfFormat : uint8_t { F16, Bf16, Cb16 };

/// A rectangle of PEs.
struct Region {
  int x = 0, y = 0, width = 0, height = 0;
};

/// What `cslc` takes on its command line.
struct CompileOptions {
  Arch arch = Arch::Wse2;
  /// The file that holds the `layout` block.
  std::string layoutFile = "layout.csl";
  /// Sources by path. A path that is not listed here is read from disk.
  std::map<std::string, std::string> files;
  std::vector<std::string> importPaths;
  std::map<std::string, uint64_t> params;
  std::map<std::string, int> colors;
  /// `--fabric-offsets` and `--fabric-dims`. A width of 0 means just large enough.
  Region fabric = {4, 1, 0, 0};
  int westBuffer = 0, eastBuffer = 0;
  bool memcpy = true;
  int channels = 1;
  HalfFormat halfFormat = HalfFormat::F16;
  /// Makes every warning an error, both at compile time and at run time.
  bool strict = false;
  /// Accepts SDK 1.4: `comptime_struct`, `@concat_structs`, `@rpc` and queues that bind themselves.
  bool legacy = false;
};

struct RunOptions {
  /// Any seed but 0 varies the order of ready tasks and the depth of buffers, and so the cycles.
  uint64_t seed = 0;
  /// Host threads; 0 picks a number to suit the machine and the rectangle.
  unsigned threads = 0;
  /// Repeats every command under this many other seeds, and fails if a copy to the host differs.
  unsigned comparedSeeds = 0;
  /// Fails a run that gets past this cycle; 0 sets no limit.
  uint64_t cycleLimit = 0;
  /// Charges copies and wavelets as measured on a CS-3, where Cerebras's simulator is quicker.
  bool hasSiliconRates = false;
};

enum class MemcpyOrder : uint8_t { RowMajor, ColumnMajor };

/// The shape of one copy. The host side has 32 bits per element, even for 16-bit data.
struct Copy {
  Region region;
  int elementsPerPe = 0;
  MemcpyOrder order = MemcpyOrder::RowMajor;
  bool is16Bit = false;
  /// Sends or collects wavelets; the copy's id is then a color, not a symbol.
  bool streaming = false;
};

/// One compiled program on one simulated fabric. After a failed command, every later one fails.
class Simulator {
public:
  /// The `TESSERA_SIM_*` variables of docs/simulator.md fill in options left at their defaults.
  static Result<std::unique_ptr<Simulator>> compile(const CompileOptions &options,
                                                    const RunOptions &run = {});
  struct State;
  explicit Simulator(std::unique_ptr<State> state);
  ~Simulator();

  /// The rectangle given to `@set_rectangle`.
  Region rectangle() const;
  /// The most bytes of code and data that any PE needs.
  int peMemoryBytes() const;
  /// The warnings since the last call.
  std::vector<std::string> takeWarnings();
  /// What `<simprint>` and `@comptime_print` have written since the last call.
  std::string takeLog();
  /// The text of every file that the program read, by path, libraries excepted.
  const std::map<std::string, std::string> &sources() const;

  /// The id of an exported variable or function.
  Result<int> symbol(std::string_view name) const;
  /// The present bytes of each global of this name on a PE; every module instance has its own.
  Result<std::vector<std::string>> variables(int x, int y, std::string_view name);

  // These three queue a command; `wait` runs the queue. Buffers must stay valid until then.
  Result<> memcpyToDevice(int id, std::span<const uint32_t> source, const Copy &copy);
  Result<> memcpyToHost(std::span<uint32_t> destination, int id, const Copy &copy);
  /// Each argument is the bit pattern of a value of the parameter's type.
  Result<> launch(std::string_view name, std::span<const uint32_t> arguments = {});

  /// The parameter types of an exported function, as CSL spells them: `i16`, `f32`.
  Result<std::vector<std::string>> parameterTypes(std::string_view name) const;

  /// Runs until nothing more can happen. Fails, saying who waits for what, unless every command
  /// has then finished; a launch finishes when every PE has called `unblock_cmd_stream`.
  Result<> wait();
  /// Runs in the same way, but needs only the first `count` commands ever queued to finish.
  Result<> waitFor(size_t count);
  /// Runs in the same way, and returns how many of the leading commands have finished.
  Result<size_t> poll();
  /// Waits, then checks that no wavelet is left in the fabric. A last launch need not unblock.
  Result<> stop();

  /// The cycles that the latest launch took on its slowest PE. PEs that are idle when a launch
  /// arrives start it on the same cycle, so call `wait` before it to leave copies out.
  uint64_t launchCycles() const;

private:
  std::unique_ptr<State> state;
};

} // namespace tessera::sim

#endif // TESSERA_RUNTIME_SIM_SIMULATOR_H
