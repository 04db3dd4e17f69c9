#include "runtime/wafer/Session.h"

#include "runtime/wafer/Cache.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>

using llvm::formatv;
using llvm::StringRef;

namespace tessera::runtime {

llvm::Expected<std::unique_ptr<Session>> Session::open() {
  StringRef kind = std::getenv("TESSERA_WSE"), address = std::getenv("TESSERA_CMADDR");
  auto session = std::make_unique<Session>();
  if (kind.empty() || kind == "sim") {
    session->device = createSimulatedDevice();
  } else if (kind == "sdk") {
    session->device = createSdkDevice(address);
    session->conditions = {.onHardware = !address.empty(), .onSdkSimulator = address.empty()};
  } else if (kind == "appliance") {
    session->device = createApplianceDevice();
    session->conditions.onHardware = true;
  } else {
    return failure("TESSERA_WSE is '" + kind + "', and must be 'sim' or 'sdk', or 'appliance'");
  }
  return session;
}

static llvm::Error readFabric(Fabric &asked) {
  StringRef text = std::getenv("TESSERA_FABRIC");
  auto [width, height] = text.split('x');
  asked = {};
  if (!text.empty() &&
      (width.getAsInteger(10, asked.width) || height.getAsInteger(10, asked.height) ||
       asked.width < 1 || asked.height < 1))
    return failure("TESSERA_FABRIC is '" + text + "', and must be WIDTHxHEIGHT, such as 64x64");
  return llvm::Error::success();
}

static llvm::Expected<Program> programFor(StringRef name, std::span<const abi::WaferFile> files,
                                          const Call &call) {
  Program program{name.str(), call.kernel.target, {}, {call("width"), call("height")}};
  std::vector<std::string> params;
  for (const Kernel::Param &param : call.kernel.params) {
    int64_t value = call(param.value);
    if (value < 0 || value > param.limit)
      return failure(formatv("the parameter {0} would be {1}, and its limit is {2}", param.name,
                             value, param.limit));
    program.params[param.name] = value;
    params.push_back(formatv("{0}:{1}", param.name, value));
  }
  program.arguments = {"--arch=" + program.target, "--params=" + llvm::join(params, ",")};
  std::string flags = call.expand("cslc_flags");
  for (StringRef flag : llvm::split(flags, ' '))
    program.arguments.emplace_back(flag);

  std::vector<StringRef> parts(program.arguments.begin(), program.arguments.end());
  for (const abi::WaferFile &file : files) {
    if (StringRef(file.name).ends_with(".csl")) {
      program.sources.push_back(file);
      parts.insert(parts.end(), {file.name, file.text});
    }
  }
  program.key = keyOf(parts);
  return program;
}

llvm::Expected<bool> Session::load(const Program &program) {
  if (program.key == loaded || tooLarge.contains(program.key))
    return program.key == loaded;
  loaded.clear();
  held.clear();
  llvm::Expected<Compilation> compilation = device->compile(program);
  if (!compilation)
    return compilation.takeError();
  usage[program.kernel].compiles += !compilation->wasCached;
  if (!compilation->fits) {
    tooLarge.insert(program.key);
    return false;
  }

  auto start = std::chrono::steady_clock::now();
  if (llvm::Error error = device->load(program))
    return error;
  std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  loaded = program.key;
  ++usage[program.kernel].loads;
  bool isBack = !everLoaded.insert(program.key).second;
  if (isBack && (conditions.onHardware || conditions.onSdkSimulator) &&
      !std::exchange(hasWarnedOfTurns, true))
    std::fprintf(
        stderr,
        "tessera: %s: warning: this kernel takes turns with %s, and they cannot share a "
        "program; each turn loads the wafer again, which took %.1f s, and sends all its "
        "arrays; one marked loop round both would be loaded once\n",
        program.kernel.c_str(),
        (kernelName == program.kernel ? "itself at other sizes" : "'" + kernelName + "'").c_str(),
        time.count());
  return true;
}

llvm::Error Session::prepare(StringRef name, std::span<const abi::WaferFile> files, Call &call) {
  if (llvm::Error error = readFabric(conditions.asked))
    return error;
  for (conditions.refusedBytes = 0;; conditions.refusedBytes = call("bytes")) {
    if (llvm::Error error = chooseMapping(call, conditions))
      return llvm::make_error<Unmappable>(std::move(error));
    llvm::Expected<Program> program = programFor(name, files, call);
    if (!program)
      return llvm::make_error<Unmappable>(program.takeError());
    llvm::Expected<bool> fits = load(*program);
    if (!fits)
      return fits.takeError();
    if (*fits)
      break;
  }
  kernelName = name;
  ++usage[kernelName].launches;
  return llvm::Error::success();
}

llvm::Error Session::run(const Kernel &kernel, Step &step) {
  for (const Kernel::Buffer &buffer : kernel.buffers) {
    auto input = step.inputs.find(buffer.symbol);
    if (buffer.written || input == step.inputs.end())
      continue;
    auto [low, high] = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bytesOf(input->second)));
    if (std::exchange(held[buffer.symbol], {low, high}) == Hash(low, high))
      step.inputs.erase(input);
  }
  for (const auto &[symbol, image] : step.inputs)
    usage[kernelName].bytesIn += bytesOf(image).size();
  for (const auto &[symbol, image] : step.outputs)
    usage[kernelName].bytesOut += bytesOf(image).size();
  return device->run(step);
}

void Session::printSummary() const {
  size_t width = StringRef("on the wafer").size();
  for (const auto &[name, spent] : usage)
    width = std::max(width, name.size());
  auto printRow = [&](StringRef name, auto... columns) {
    std::string line = formatv("tessera: {0}{1,10}{2,10}{3,7}{4,15}{5,15}\n",
                               name.str() + std::string(width - name.size(), ' '), columns...);
    std::fputs(line.c_str(), stderr);
  };
  printRow("on the wafer", "launches", "compiles", "loads", "bytes in", "bytes out");
  for (const auto &[name, spent] : usage)
    printRow(name, spent.launches, spent.compiles, spent.loads, spent.bytesIn, spent.bytesOut);
}

} // namespace tessera::runtime
