// The entry point of libtessera-rt.so: map, scatter, run, gather.
#include "runtime/wafer/Device.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <cstdio>
#include <cstdlib>

using llvm::formatv;
using llvm::StringRef;

namespace tessera::runtime {

static StringRef setting(const char *name) { return std::getenv(name); }

static llvm::Expected<Fabric> allowedFabric(StringRef target) {
  Fabric wafer = wholeWafer(target), asked = wafer;
  StringRef text = setting("TESSERA_FABRIC");
  auto [width, height] = text.split('x');
  if (!text.empty() &&
      (width.getAsInteger(10, asked.width) || height.getAsInteger(10, asked.height) ||
       asked.width < 1 || asked.height < 1))
    return failure("TESSERA_FABRIC is '" + text + "', and must be WIDTHxHEIGHT, such as 64x64");
  return Fabric{std::min(asked.width, wafer.width), std::min(asked.height, wafer.height)};
}

static llvm::Error addParamsAndArguments(const Call &call, Job &job) {
  for (const Kernel::Param &param : call.kernel.params) {
    int64_t value = call(param.value);
    if (value < 0 || value > param.limit)
      return failure(formatv("the parameter {0} would be {1}, and its limit is {2}", param.name,
                             value, param.limit));
    job.params[param.name] = value;
  }
  Image words;
  for (const Kernel::Word &word : call.kernel.arguments) {
    int64_t value = call(word.value);
    if (word.part == "whole" && !llvm::isInt<32>(value))
      return failure(formatv("{0} steps are more than the wafer's limit of {1}", value, INT32_MAX));
    words.push_back(static_cast<uint32_t>(word.part == "high" ? value >> 32 : value));
  }
  for (int64_t pe = 0; !words.empty() && pe < job.rectangle.width * job.rectangle.height; ++pe)
    llvm::append_range(job.inputs["arguments"], words);
  return llvm::Error::success();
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

static void log(const char *name, const Job &job) {
  if (llvm::is_contained({"", "0", "summary"}, setting("TESSERA_LOG")))
    return;
  const Image &counts = job.outputs.at("cycles");
  uint64_t slowest = 0;
  for (size_t word = 0; word < counts.size(); word += 2)
    slowest = std::max(slowest, llvm::Make_64(counts[word + 1], counts[word]));
  std::string line = formatv("tessera: {0}: {1} {2}x{3} PEs, {4} cycles\n", name, job.kernel.target,
                             job.rectangle.width, job.rectangle.height, slowest);
  std::fputs(line.c_str(), stderr);
}

static llvm::Error launch(const char *name, std::span<const abi::WaferFile> files,
                          const abi::Field *fields, const abi::Word *scalars, abi::Word *results) {
  StringRef device = setting("TESSERA_WSE");
  if (!llvm::is_contained({"", "sim", "sdk"}, device))
    return failure("TESSERA_WSE is '" + device + "', and must be 'sim' or 'sdk'");
  auto description = llvm::find_if(
      files, [](const abi::WaferFile &file) { return StringRef(file.name) == "kernel.json"; });
  llvm::Expected<Kernel> kernel =
      Kernel::parse(description == files.end() ? "" : description->text);
  if (!kernel)
    return kernel.takeError();
  llvm::Expected<Fabric> fabric = allowedFabric(kernel->target);
  if (!fabric)
    return fabric.takeError();

  Call call{*kernel, fields};
  for (const Kernel::Argument &scalar : kernel->scalars)
    call.scalars.push_back(toWafer(*scalars++, scalar.type));
  if (llvm::Error error = chooseMapping(call, *fabric))
    return error;
  Job job{*kernel, files, {call("width"), call("height")}};
  if (llvm::Error error = addParamsAndArguments(call, job))
    return error;

  std::vector<BufferTransfer> transfers;
  for (const Kernel::Buffer &buffer : kernel->buffers) {
    llvm::Expected<Image> image = transfers.emplace_back(call, buffer).scatter();
    if (!image)
      return image.takeError();
    if (buffer.written)
      job.outputs[buffer.symbol].resize(image->size());
    job.inputs[buffer.symbol] = std::move(*image);
  }
  size_t pes = call("width * height");
  job.outputs["cycles"].resize(2 * pes);
  if (!kernel->results.empty())
    job.outputs["results"].resize(pes *
                                  (kernel->results.size() + llvm::count(kernel->results, "i64")));

  if (llvm::Error error = device == "sdk" ? runThroughSdk(job) : runOnSimulator(job))
    return error;
  for (auto [buffer, transfer] : llvm::zip(kernel->buffers, transfers))
    if (buffer.written)
      transfer.gather(job.outputs[buffer.symbol]);
  readResults(*kernel, job.outputs["results"].data(), results);
  log(name, job);
  return llvm::Error::success();
}

} // namespace tessera::runtime

void tesseraRunOnWafer(const char *name, const tessera::abi::WaferFile *files, int64_t fileCount,
                       const tessera::abi::Field *fields, const tessera::abi::Word *scalars,
                       tessera::abi::Word *results) {
  if (llvm::Error error = tessera::runtime::launch(name, {files, static_cast<size_t>(fileCount)},
                                                   fields, scalars, results)) {
    std::fprintf(stderr, "tessera: %s: error: %s\n", name, toString(std::move(error)).c_str());
    std::exit(1);
  }
}
