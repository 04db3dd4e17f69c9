// The SDK has no C++ interface, so the images travel to the emitted run.py as files.
#include "runtime/wafer/Device.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

#include <cstdlib>
#include <cstring>

using llvm::formatv;
using llvm::StringRef;

namespace tessera::runtime {

static llvm::Error writeFile(const llvm::Twine &path, StringRef bytes) {
  return llvm::writeToOutput(path.str(), [&](llvm::raw_ostream &stream) {
    stream << bytes;
    return llvm::Error::success();
  });
}

static StringRef bytesOf(const Image &image) {
  return {reinterpret_cast<const char *>(image.data()), image.size() * sizeof(uint32_t)};
}

/// The SDK's commands run in a container that sees the working folder, so they start in `folder`.
static llvm::Error runCommand(StringRef folder, StringRef name,
                              const std::vector<std::string> &arguments) {
  llvm::ErrorOr<std::string> found = llvm::sys::findProgramByName(name);
  if (!found)
    return failure("TESSERA_WSE=sdk needs '" + name + "' on PATH");
  llvm::SmallString<128> program(*found);
  (void)llvm::sys::fs::make_absolute(program);
  std::vector<StringRef> command{"sh", "-c", R"(cd "$0" && exec "$@")", folder, program};
  llvm::append_range(command, arguments);
  std::string log = (folder + "/" + name + ".log").str(), reason;
  int status =
      llvm::sys::ExecuteAndWait("/bin/sh", command, std::nullopt,
                                {StringRef(""), StringRef(log), StringRef(log)}, 0, 0, &reason);
  if (status == 0)
    return llvm::Error::success();
  auto output = llvm::MemoryBuffer::getFile(log);
  return failure(formatv("{0} failed ({1}):\n{2}", name,
                         status > 0 ? "status " + std::to_string(status) : reason,
                         output ? (*output)->getBuffer().rtrim() : ""));
}

static std::vector<std::string> compilerArguments(const Job &job, bool onHardware) {
  Fabric fabric = onHardware ? wholeWafer(job.kernel.target) : job.rectangle;
  std::vector<std::string> params;
  for (const auto &[name, value] : job.params)
    params.push_back(formatv("{0}:{1}", name, value));
  // memcpy takes seven columns and two rows.
  return {"--arch=" + job.kernel.target,
          "layout.csl",
          formatv("--fabric-dims={0},{1}", fabric.width + 7, fabric.height + 2),
          "--fabric-offsets=4,1",
          "--params=" + llvm::join(params, ","),
          "--memcpy",
          "--channels=1",
          "-o",
          "out"};
}

llvm::Error runThroughSdk(Job &job) {
  llvm::SmallString<128> folder;
  if (std::error_code error = llvm::sys::fs::createUniqueDirectory("tessera", folder))
    return failure("cannot create a temporary folder: " + error.message());
  llvm::scope_exit cleanUp([&] { (void)llvm::sys::fs::remove_directories(folder); });

  std::vector<std::pair<std::string, StringRef>> files;
  for (const abi::WaferFile &file : job.files)
    files.emplace_back(file.name, file.text);
  for (const auto &[symbol, image] : job.inputs)
    files.emplace_back(symbol + ".in", bytesOf(image));
  for (const auto &[symbol, image] : job.outputs)
    files.emplace_back(symbol + ".out", bytesOf(image));
  for (const auto &[name, bytes] : files)
    if (llvm::Error error = writeFile(folder + "/" + name, bytes))
      return error;

  StringRef address = std::getenv("TESSERA_CMADDR");
  std::vector<std::string> script{"run.py", "--name", "out", "--images", "."};
  if (!address.empty())
    script.push_back("--cmaddr=" + address.str());
  if (llvm::Error error = runCommand(folder, "cslc", compilerArguments(job, !address.empty())))
    return error;
  if (llvm::Error error = runCommand(folder, "cs_python", script))
    return error;

  for (auto &[symbol, image] : job.outputs) {
    auto read = llvm::MemoryBuffer::getFile(folder + "/" + symbol + ".result");
    if (!read || (*read)->getBufferSize() != bytesOf(image).size())
      return failure("cs_python ended without the contents of '" + symbol + "'");
    std::memcpy(image.data(), (*read)->getBufferStart(), (*read)->getBufferSize());
  }
  return llvm::Error::success();
}

} // namespace tessera::runtime
