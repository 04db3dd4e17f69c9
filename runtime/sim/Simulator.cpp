// Checks the host's commands, and turns every failure into a value.
#include "runtime/sim/Simulator.h"

#include "runtime/sim/csl/Session.h"
#include "runtime/sim/machine/Fabric.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

namespace tessera::sim {

struct Simulator::State {
  State(const CompileOptions &options, const RunOptions &run)
      : diagnostics(options.strict), layout(compileLayout(options, diagnostics)), run(run),
        hasMemcpy(options.memcpy) {}

  /// The first fabric gives the results. The others repeat its commands under other seeds.
  std::deque<Fabric> &loadedFabrics() {
    for (size_t i = fabrics.size(); i <= run.comparedSeeds; ++i) {
      RunOptions options = run;
      options.seed += i;
      fabrics.emplace_back(*layout, i == 0 ? diagnostics : muted, options);
    }
    return fabrics;
  }

  /// Runs `action`, unless an earlier one has left the machine in an unknown state.
  template <typename T, typename Action>
  Result<T> attempt(Action action) {
    try {
      if (!failure)
        return action();
    } catch (const std::exception &exception) {
      failure = Error{exception.what()};
    }
    return *failure;
  }

  Result<int> find(std::string_view name, bool isFunction) const;
  std::optional<Error> check(int id, size_t size, const Copy &copy) const;
  size_t advance();
  void compare(const Command &command, const Command &other, uint64_t seed) const;

  Diagnostics diagnostics, muted{false};
  std::unique_ptr<Layout> layout;
  RunOptions run;
  bool hasMemcpy;
  std::deque<Fabric> fabrics;
  /// What the other fabrics copy to the host, by command.
  std::multimap<size_t, std::vector<uint32_t>> otherResults;
  size_t compared = 0;
  std::optional<Error> failure;
};

static Error hostError(const std::string &message) { return {"error: " + message}; }

Result<int> Simulator::State::find(std::string_view name, bool isFunction) const {
  const auto found = std::ranges::find(layout->names, name, &ExportedName::name);
  if (found == layout->names.end() || found->isFunction != isFunction)
    return hostError(
        concat("the layout exports no ", isFunction ? "function" : "variable", " '", name, "'"));
  return static_cast<int>(found - layout->names.begin());
}

std::optional<Error> Simulator::State::check(int id, size_t size, const Copy &copy) const {
  const Region &r = copy.region, &whole = layout->rectangle;
  if (!hasMemcpy)
    return hostError("the program was compiled without --memcpy");
  if (r.x < 0 || r.y < 0 || r.width < 0 || r.height < 0 || r.width > whole.width - r.x ||
      r.height > whole.height - r.y)
    return hostError(concat("the copy's ", r.width, " x ", r.height, " PEs at (", r.x, ", ", r.y,
                            ") leave the rectangle of ", whole.width, " x ", whole.height));
  const int64_t needed = int64_t{r.width} * r.height * copy.elementsPerPe;
  if (copy.elementsPerPe < 0 || std::cmp_less(size, needed))
    return hostError(concat("the copy takes ", r.width, " x ", r.height, " x ", copy.elementsPerPe,
                            " elements, but the host array has ", size));
  if (id < 0 || (copy.streaming ? id >= colorCount
                                : id >= std::ssize(layout->names) || layout->names[id].isFunction))
    return hostError(concat(id, " is not ", copy.streaming ? "a color" : "an exported variable"));
  return std::nullopt;
}

void Simulator::State::compare(const Command &command, const Command &other, uint64_t seed) const {
  const Region &region = command.copy.region;
  for (int i = 0; i < region.width * region.height; ++i) {
    const int x = region.x + (i % region.width), y = region.y + (i / region.width);
    const auto [first, step] = command.hostElements(x, y);
    for (int k = 0; k < command.copy.elementsPerPe; ++k) {
      const uint32_t a = command.destination[first + (k * step)];
      const uint32_t b = other.destination[first + (k * step)];
      if (a == b)
        continue;
      const ExportedName *name = command.copy.streaming ? nullptr : &layout->names[command.id];
      throw Failure(name ? name->location : Location(),
                    concat("PE (", x, ", ", y,
                           "): the result changes with task order or buffer depth: element ", k,
                           " of ", name ? "'" + name->name + "'" : concat("color ", command.id),
                           " is 0x", std::hex, a, ", but 0x", b, std::dec, " under seed ", seed));
    }
  }
}

size_t Simulator::State::advance() {
  Fabric &first = loadedFabrics()[0];
  // The others go first, as the results may overwrite the array that a copy in reads.
  std::vector<size_t> finished(fabrics.size());
  for (size_t i = fabrics.size(); i-- > 0;)
    finished[i] = fabrics[i].run();
  for (size_t i = 1; i < fabrics.size(); ++i) {
    if (finished[i] < finished[0])
      fabrics[i].reportStall();
    for (size_t command = compared; command < finished[0]; ++command)
      if (first.commands[command].destination)
        compare(first.commands[command], fabrics[i].commands[command], fabrics[i].options.seed);
  }
  compared = finished[0];
  otherResults.erase(otherResults.begin(), otherResults.lower_bound(compared));
  return compared;
}

/// Leaves `value` alone if the variable is not set, or if the caller has chosen one.
template <typename T>
static void readVariable(const char *name, T &value) {
  const char *text = std::getenv(name);
  if (!text || *text == '\0' || value != T{})
    return;
  const std::string_view digits = text;
  uint64_t number = 0;
  if (std::from_chars(digits.begin(), digits.end(), number).ptr != digits.end())
    throw Failure({}, concat(name, " must be a number, not '", text, "'"));
  value = static_cast<T>(number);
}

Result<std::unique_ptr<Simulator>> Simulator::compile(const CompileOptions &givenOptions,
                                                      const RunOptions &givenRun) {
  try {
    CompileOptions options = givenOptions;
    RunOptions run = givenRun;
    readVariable("TESSERA_SIM_STRICT", options.strict);
    readVariable("TESSERA_SIM_SEED", run.seed);
    readVariable("TESSERA_SIM_THREADS", run.threads);
    readVariable("TESSERA_SIM_COMPARE", run.comparedSeeds);
    readVariable("TESSERA_SIM_CYCLE_LIMIT", run.cycleLimit);
    readVariable("TESSERA_SIM_SILICON", run.hasSiliconRates);
    const char *sdk = std::getenv("TESSERA_SIM_SDK");
    options.legacy |= sdk && std::string_view(sdk).starts_with("1.");
    return std::make_unique<Simulator>(std::make_unique<State>(options, run));
  } catch (const std::exception &exception) {
    return Error{exception.what()};
  }
}

Simulator::Simulator(std::unique_ptr<State> state) : state(std::move(state)) {}
Simulator::~Simulator() = default;

Region Simulator::rectangle() const { return state->layout->rectangle; }

int Simulator::peMemoryBytes() const {
  return std::ranges::max_element(state->layout->programs, {}, &Program::totalBytes)->totalBytes;
}

std::vector<std::string> Simulator::takeWarnings() { return state->diagnostics.takeWarnings(); }
std::string Simulator::takeLog() { return state->diagnostics.takeLog(); }

const std::map<std::string, std::string> &Simulator::sources() const {
  return state->layout->sources;
}

Result<int> Simulator::symbol(std::string_view name) const {
  Result<int> function = state->find(name, true);
  return function ? function : state->find(name, false);
}

Result<std::vector<std::string>> Simulator::variables(int x, int y, std::string_view name) {
  if (x < 0 || y < 0 || x >= rectangle().width || y >= rectangle().height)
    return hostError(concat("the rectangle has no PE (", x, ", ", y, ")"));
  return state->attempt<std::vector<std::string>>(
      [&] { return state->loadedFabrics()[0].variables(x, y, name); });
}

Result<std::vector<std::string>> Simulator::parameterTypes(std::string_view name) const {
  Result<int> id = state->find(name, true);
  if (!id)
    return Error{id.error()};
  return state->layout->names[*id].parameterTypes;
}

Result<> Simulator::memcpyToDevice(int id, std::span<const uint32_t> source, const Copy &copy) {
  if (std::optional<Error> error = state->check(id, source.size(), copy))
    return *error;
  return state->attempt<std::monostate>([&] {
    for (Fabric &fabric : state->loadedFabrics())
      fabric.enqueue(Command::Kind::ToDevice, id, copy).source = source.data();
    return std::monostate();
  });
}

Result<> Simulator::memcpyToHost(std::span<uint32_t> destination, int id, const Copy &copy) {
  if (std::optional<Error> error = state->check(id, destination.size(), copy))
    return *error;
  return state->attempt<std::monostate>([&] {
    for (Fabric &fabric : state->loadedFabrics()) {
      uint32_t *array = destination.data();
      if (&fabric != &state->fabrics[0])
        array =
            state->otherResults.emplace(fabric.commands.size(), destination.size())->second.data();
      fabric.enqueue(Command::Kind::ToHost, id, copy).destination = array;
    }
    return std::monostate();
  });
}

Result<> Simulator::launch(std::string_view name, std::span<const uint32_t> arguments) {
  Result<int> id = state->find(name, true);
  if (!id)
    return Error{id.error()};
  if (!state->hasMemcpy)
    return hostError("the program was compiled without --memcpy");
  if (const size_t count = state->layout->names[*id].parameterTypes.size();
      count != arguments.size())
    return hostError(concat("'", name, "' takes ", count, " arguments, not ", arguments.size()));
  return state->attempt<std::monostate>([&] {
    for (Fabric &fabric : state->loadedFabrics())
      fabric.enqueue(Command::Kind::Launch, *id, {.region = rectangle()})
          .arguments.assign(arguments.begin(), arguments.end());
    return std::monostate();
  });
}

Result<size_t> Simulator::poll() {
  return state->attempt<size_t>([&] { return state->advance(); });
}

Result<> Simulator::waitFor(size_t count) {
  return state->attempt<std::monostate>([&] {
    const size_t finished = state->advance();
    if (finished < std::min(count, state->fabrics[0].commands.size()))
      state->fabrics[0].reportStall();
    return std::monostate();
  });
}

Result<> Simulator::wait() { return waitFor(SIZE_MAX); }

Result<> Simulator::stop() {
  return state->attempt<std::monostate>([&] {
    state->advance();
    state->fabrics[0].checkQuiet();
    return std::monostate();
  });
}

uint64_t Simulator::launchCycles() const {
  if (state->fabrics.empty())
    return 0;
  const std::deque<Command> &commands = state->fabrics[0].commands;
  const auto latest =
      std::ranges::find(commands.rbegin(), commands.rend(), Command::Kind::Launch, &Command::kind);
  return latest == commands.rend() ? 0 : latest->cycles.load();
}

} // namespace tessera::sim
