// The entry point of libtessera-rt.so: map, scatter, run, gather.
#include "runtime/wafer/Session.h"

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
    *results = fromWafer(*words++, type);
    if (type == "i64")
      *results |= abi::Word{*words++} << 32;
    ++results;
  }
}

static void log(const char *name, const Call &call, const Image &counts) {
  if (llvm::is_contained({"", "0", "summary"}, logSetting()))
    return;
  uint64_t slowest = 0;
  for (size_t word = 0; word < counts.size(); word += 2)
    slowest = std::max(slowest, llvm::Make_64(counts[word + 1], counts[word]));
  std::string line = formatv("tessera: {0}: {1} {2}x{3} PEs, {4} cycles\n", name,
                             call.kernel.target, call("width"), call("height"), slowest);
  std::fputs(line.c_str(), stderr);
}

/// Runs a call whose program is loaded.
static llvm::Error run(const char *name, const Call &call, abi::Word *results) {
  const Kernel &kernel = call.kernel;
  size_t pes = call("pes");
  Step step{kernel.entry};
  llvm::Expected<Image> arguments = argumentsOf(call);
  if (!arguments)
    return arguments.takeError();
  for (size_t pe = 0; !arguments->empty() && pe < pes; ++pe)
    llvm::append_range(step.inputs["arguments"], *arguments);

  std::vector<BufferTransfer> transfers;
  for (const Kernel::Buffer &buffer : kernel.buffers) {
    llvm::Expected<Image> image = transfers.emplace_back(call, buffer).scatter();
    if (!image)
      return image.takeError();
    if (buffer.written)
      step.outputs[buffer.symbol].resize(image->size());
    step.inputs[buffer.symbol] = std::move(*image);
  }
  step.outputs["cycles"].resize(2 * pes);
  if (!kernel.results.empty())
    step.outputs["results"].resize(pes *
                                   (kernel.results.size() + llvm::count(kernel.results, "i64")));
  if (!call.unknown.empty())
    return failure("kernel.json uses '" + call.unknown + "', which means nothing to this library");

  if (llvm::Error error = session->run(kernel, step))
    return error;
  for (auto [buffer, transfer] : llvm::zip(kernel.buffers, transfers))
    if (buffer.written)
      transfer.gather(step.outputs[buffer.symbol]);
  readResults(kernel, step.outputs["results"].data(), results);
  log(name, call, step.outputs["cycles"]);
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
  for (const Kernel::Argument &scalar : kernel->scalars)
    call.scalars.push_back(toWafer(*scalars++, scalar.type));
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
