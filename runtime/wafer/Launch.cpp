// The entry point of libtessera-rt.so: map, scatter, run, gather.
#include "runtime/wafer/Session.h"
#include "runtime/wafer/Words.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <pthread.h>

using llvm::formatv;
using llvm::StringRef;

namespace tessera::runtime {

/// There is one wafer, so calls from several threads take turns.
static std::mutex turn;
static Session *session = nullptr;

static StringRef logSetting() { return std::getenv("TESSERA_LOG"); }

/// The words that each PE gets.
static llvm::Expected<Image> argumentsOf(const Call &call) {
  Image words;
  for (const Kernel::Word &word : call.kernel.arguments) {
    int64_t value = call(word.value);
    if (word.part == "whole" && !llvm::isInt<32>(value))
      return failure(formatv("{0} steps are more than the wafer's limit of {1}", value, INT32_MAX));
    words.push_back(static_cast<uint32_t>(word.part == "high" ? value >> 32 : value));
  }
  return words;
}

/// Every PE ends with the same results, so these are the first PE's.
static void readResults(const Kernel &kernel, const uint32_t *words, abi::Word *results) {
  for (const std::string &type : kernel.results) {
    uint64_t bits = *words++;
    if (wordsOf(type, kernel.pairs) == 2)
      bits |= uint64_t{*words++} << 32;
    *results++ = fromWafer(bits, type, kernel.pairs);
  }
}

static uint64_t cyclesOfSlowest(const Image &counts) {
  uint64_t slowest = 0;
  for (size_t word = 0; word < counts.size(); word += 2)
    slowest = std::max(slowest, llvm::Make_64(counts[word + 1], counts[word]));
  return slowest;
}

static void log(const char *name, const Call &call, uint64_t cycles) {
  if (llvm::is_contained({"", "0", "summary"}, logSetting()))
    return;
  std::string line = formatv("tessera: {0}: {1} {2}x{3} PEs, {4} cycles\n", name,
                             call.kernel.target, call("width"), call("height"), cycles);
  std::fputs(line.c_str(), stderr);
}

/// Starts the transfers of the buffers that change with each piece, or of the others.
static llvm::Expected<std::vector<BufferTransfer>>
scatter(const Call &call, std::span<const DealtList> lists, bool inPieces, Images &inputs) {
  std::vector<BufferTransfer> transfers;
  for (const Kernel::Buffer &buffer : call.kernel.buffers)
    if (buffer.inPieces == inPieces)
      if (llvm::Error error = transfers.emplace_back(call, buffer, lists).scatter(inputs))
        return error;
  return transfers;
}

/// Launches the steps from `first_step` to `end_step`, and adds the cells of those steps to
/// `changes`.
static llvm::Error runPiece(const Call &call, std::span<const DealtList> lists, Step &step,
                            std::vector<Change> &changes) {
  const Kernel &kernel = call.kernel;
  size_t pes = call("pes");
  llvm::Expected<Image> arguments = argumentsOf(call);
  if (!arguments)
    return arguments.takeError();
  for (size_t pe = 0; !arguments->empty() && pe < pes; ++pe)
    llvm::append_range(step.inputs["arguments"], *arguments);
  llvm::Expected<std::vector<BufferTransfer>> transfers = scatter(call, lists, true, step.inputs);
  if (!transfers)
    return transfers.takeError();
  for (const BufferTransfer &transfer : *transfers)
    transfer.request(step.outputs);
  step.outputs["cycles"].resize(2 * pes);
  if (kernel.pieces)
    step.outputs[kernel.pieces->progress].resize(pes);
  if (!call.unknown.empty())
    return failure("kernel.json uses '" + call.unknown + "', which means nothing to this library");

  if (llvm::Error error = session->run(kernel, step))
    return error;
  for (const BufferTransfer &transfer : *transfers)
    transfer.gather(step.outputs, [&](Change change) { changes.push_back(change); });
  return llvm::Error::success();
}

/// Runs a call whose program is loaded. The grids go in with the first piece of the time loop, and
/// come back with the last.
static llvm::Error run(const char *name, Call &call, abi::Word *results) {
  const Kernel &kernel = call.kernel;
  Step step{kernel.entry};
  std::vector<DealtList> lists;
  for (auto [number, list] : llvm::enumerate(kernel.lists))
    step.inputs[list.symbol] = std::move(lists.emplace_back(call, number).image);
  llvm::Expected<std::vector<BufferTransfer>> grids = scatter(call, lists, false, step.inputs);
  if (!grids)
    return grids.takeError();
  size_t resultWords = 0;
  for (const std::string &type : kernel.results)
    resultWords += wordsOf(type, kernel.pairs);

  int64_t steps = kernel.pieces ? call(kernel.pieces->steps) : 0;
  int64_t &first = call.variables["first_step"], &end = call.variables["end_step"];
  uint64_t cycles = 0;
  // They wait for the last piece, so that a call that fails changes no array.
  std::vector<Change> changes;
  for (first = 0;; first = end, step = {.function = kernel.entry, .resumes = true}) {
    end = first + std::min(steps - first, call("piece"));
    if (end == steps) {
      for (const BufferTransfer &grid : *grids)
        grid.request(step.outputs);
      if (resultWords != 0)
        step.outputs["results"].resize(call("pes") * resultWords);
    }
    if (llvm::Error error = runPiece(call, lists, step, changes))
      return error;
    cycles += cyclesOfSlowest(step.outputs["cycles"]);
    if (end == steps)
      break;
    // After a loop has stopped early, a piece with no steps fetches the results.
    if (int64_t ran = step.outputs[kernel.pieces->progress][0]; ran < end)
      steps = end = ran;
  }
  llvm::for_each(changes, std::mem_fn(&Change::make));
  for (const BufferTransfer &grid : *grids)
    grid.gather(step.outputs, std::mem_fn(&Change::make));
  readResults(kernel, step.outputs["results"].data(), results);
  log(name, call, cycles);
  return llvm::Error::success();
}

static llvm::Error launch(const char *name, std::span<const abi::WaferFile> files,
                          const abi::Field *fields, const abi::Word *scalars, abi::Word *results) {
  if (!session) {
    llvm::Expected<std::unique_ptr<Session>> opened = Session::open();
    if (!opened)
      return opened.takeError();
    session = opened->release();
  }
  auto description = llvm::find_if(
      files, [](const abi::WaferFile &file) { return StringRef(file.name) == "kernel.json"; });
  llvm::Expected<Kernel> kernel =
      Kernel::parse(description == files.end() ? "" : description->text);
  if (!kernel)
    return kernel.takeError();

  Call call{*kernel, fields};
  for (const Kernel::Argument &scalar : kernel->scalars) {
    if (scalar.type == "f64" && !isInRange(*scalars, kernel->pairs))
      return outOfRange(scalar.name, *scalars, kernel->pairs);
    call.scalars.push_back(toWafer(*scalars++, scalar.type, kernel->pairs));
  }
  if (llvm::Error error = session->prepare(name, files, call))
    return error;
  return run(name, call, results);
}

/// A child leaves its parent's device alone, and opens one of its own if it needs one.
[[gnu::constructor]] static void watchForks() {
  pthread_atfork(nullptr, nullptr, [] {
    session = nullptr;
    std::construct_at(&turn);
  });
}

/// Runs after the program's own destructors, which may still call kernels.
[[gnu::destructor]] static void endSession() {
  // A call that is under way is cut short, just as if the program had been killed.
  std::unique_lock lock(turn, std::try_to_lock);
  if (!lock || !session)
    return;
  std::unique_ptr<Session> ending(std::exchange(session, nullptr));
  if (logSetting() == "summary")
    ending->printSummary();
  if (llvm::Error error = ending->stop()) {
    ending.reset();
    std::fprintf(stderr, "tessera: error: %s\n", toString(std::move(error)).c_str());
    std::fflush(nullptr);
    std::_Exit(1);
  }
}

static bool launchOrExit(bool mayDecline, const char *name, std::span<const abi::WaferFile> files,
                         const abi::Field *fields, const abi::Word *scalars, abi::Word *results) {
  std::unique_lock lock(turn);
  llvm::Error error = launch(name, files, fields, scalars, results);
  if (!error)
    return true;
  if (mayDecline && error.isA<Unmappable>()) {
    consumeError(std::move(error));
    return false;
  }
  std::fprintf(stderr, "tessera: %s: error: %s\n", name, toString(std::move(error)).c_str());
  delete std::exchange(session, nullptr);
  lock.unlock();
  std::exit(1);
}

} // namespace tessera::runtime

void tesseraRunOnWafer(const char *name, const tessera::abi::WaferFile *files, int64_t fileCount,
                       const tessera::abi::Field *fields, const tessera::abi::Word *scalars,
                       tessera::abi::Word *results) {
  tessera::runtime::launchOrExit(false, name, {files, size_t(fileCount)}, fields, scalars, results);
}

int64_t tesseraTryOnWafer(const char *name, const tessera::abi::WaferFile *files, int64_t fileCount,
                          const tessera::abi::Field *fields, const tessera::abi::Word *scalars,
                          tessera::abi::Word *results) {
  return tessera::runtime::launchOrExit(true, name, {files, size_t(fileCount)}, fields, scalars,
                                        results);
}
