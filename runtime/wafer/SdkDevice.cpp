// The SDK has no C++ interface, so one Python process holds the device for the whole run. It takes
// requests as lines of JSON, and images as files: see device.py.
#include "runtime/wafer/Cache.h"
#include "runtime/wafer/Device.h"
#include "runtime/wafer/Workspace.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

#include <cstring>

using llvm::formatv;
using llvm::StringRef;
namespace fs = llvm::sys::fs;

namespace tessera::runtime {

#include "runtime/wafer/Texts.inc"

/// Stands in a program's output folder if the compiler ran out of memory.
constexpr const char *tooLargeMark = "/too-large";

namespace {

class SdkDevice final : public Device {
public:
  SdkDevice(std::vector<std::string> compiler, std::vector<std::string> server, StringRef place)
      : compilerWords(std::move(compiler)), serverWords(std::move(server)), place(place) {}

  llvm::Expected<Compilation> compile(const Program &program) override;
  llvm::Error load(const Program &program) override;
  llvm::Error run(Step &step) override;
  llvm::Error stop() override {
    return server ? server->finish("stopping " + place) : llvm::Error::success();
  }

private:
  llvm::Error open();
  llvm::Error runCompiler(const Program &program, const std::string &folder);
  llvm::Error ask(llvm::json::Object request, StringRef activity);

  std::vector<std::string> compilerWords, serverWords;
  /// For reports of progress: where programs run, and the loaded one.
  std::string place, kernel;
  Fabric rectangle;
  /// Changes when the SDK does.
  std::string compilerIdentity;
  std::unique_ptr<Workspace> workspace;
  std::unique_ptr<Command> server;
};

} // namespace

llvm::Error SdkDevice::open() {
  for (std::vector<std::string> *words : {&compilerWords, &serverWords}) {
    std::string &name = words->front();
    llvm::ErrorOr<std::string> found = llvm::sys::findProgramByName(name);
    if (!found && name == "python3")
      return failure("TESSERA_WSE=appliance needs 'python3' on PATH");
    if (!found)
      return failure("TESSERA_WSE=sdk needs '" + name +
                     "' on PATH; on a Wafer-Scale Cluster, set TESSERA_WSE=appliance");
    llvm::SmallString<128> program(*found);
    (void)fs::make_absolute(program);
    name = program.str();
  }
  llvm::SmallString<128> compiler;
  fs::file_status status;
  (void)fs::real_path(compilerWords[0], compiler);
  (void)fs::status(compiler, status);
  compilerIdentity = formatv("{0} {1} {2}", compiler, status.getSize(),
                             status.getLastModificationTime().time_since_epoch().count());
  return Workspace::create().moveInto(workspace);
}

static llvm::Error writeScripts(const std::string &folder) {
  if (llvm::Error error = writeFile(folder + "/device.py", deviceText))
    return error;
  return writeFile(folder + "/appliance.py", applianceText);
}

llvm::Error SdkDevice::runCompiler(const Program &program, const std::string &folder) {
  if (llvm::Error error = writeScripts(folder))
    return error;
  for (const abi::WaferFile &file : program.sources)
    if (llvm::Error error = writeFile(folder + "/" + file.name, file.text))
      return error;
  std::vector<std::string> words = compilerWords;
  words.insert(words.end(), {"layout.csl", "-o", "out"});
  llvm::append_range(words, program.arguments);
  llvm::Expected<std::unique_ptr<Command>> compiler = workspace->start(folder, words);
  if (!compiler)
    return compiler.takeError();
  llvm::Error error = (*compiler)->finish(program.kernel + ": compiling the CSL");
  if (!error)
    return fs::is_directory(folder + "/out") ? llvm::Error::success()
                                             : failure(words[0] + " ended without any output");
  std::string message = toString(std::move(error));
  return StringRef(message).contains(outOfMemory) ? writeFile(folder + "/out" + tooLargeMark, "")
                                                  : failure(message);
}

llvm::Expected<Compilation> SdkDevice::compile(const Program &program) {
  if (!workspace)
    if (llvm::Error error = open())
      return error;
  std::string folder = workspace->path + "/" + program.key, output = folder + "/out";
  Compilation compilation{.wasCached = fs::exists(output)};
  if (!compilation.wasCached)
    if (llvm::Error error = restoreOrMake(keyOf({program.key, compilerIdentity}), output, [&] {
                              return runCompiler(program, folder);
                            }).moveInto(compilation.wasCached))
      return error;
  compilation.fits = !fs::exists(output + tooLargeMark);
  return compilation;
}

llvm::Error SdkDevice::ask(llvm::json::Object request, StringRef activity) {
  return server->ask(formatv("{0}", llvm::json::Value(std::move(request))),
                     formatv("{0}: {1} {2}x{3} PEs of {4}", kernel, activity, rectangle.width,
                             rectangle.height, place));
}

llvm::Error SdkDevice::load(const Program &program) {
  if (!server) {
    if (llvm::Error error = writeScripts(workspace->path))
      return error;
    if (llvm::Error error = workspace->start(workspace->path, serverWords).moveInto(server))
      return error;
  }
  kernel = program.kernel;
  rectangle = program.rectangle;
  llvm::json::Array what{program.key + "/out", rectangle.width, rectangle.height};
  return ask(llvm::json::Object{{"load", std::move(what)}}, "loading");
}

llvm::Error SdkDevice::run(Step &step) {
  llvm::json::Array inputs;
  for (auto &[symbol, image] : step.inputs) {
    if (llvm::Error error = writeFile(workspace->path + "/" + symbol + ".in", bytesOf(image)))
      return error;
    inputs.push_back(symbol);
    image = {};
  }
  llvm::json::Object outputs;
  for (const auto &[symbol, image] : step.outputs)
    outputs[symbol] = image.size();
  llvm::json::Object request{{"function", step.function},
                             {"inputs", std::move(inputs)},
                             {"outputs", std::move(outputs)},
                             {"resumes", step.resumes}};
  if (llvm::Error error = ask(std::move(request), "running on"))
    return error;

  for (auto &[symbol, image] : step.outputs) {
    std::string path = workspace->path + "/" + symbol + ".out";
    auto read = llvm::MemoryBuffer::getFile(path);
    if (!read || (*read)->getBufferSize() != bytesOf(image).size() || fs::remove(path))
      return failure("the SDK did not return the contents of '" + symbol + "'");
    std::memcpy(image.data(), (*read)->getBufferStart(), (*read)->getBufferSize());
  }
  return llvm::Error::success();
}

std::unique_ptr<Device> createSdkDevice(StringRef address) {
  std::vector<std::string> server{"cs_python", "device.py"};
  if (!address.empty())
    server.push_back("--cmaddr=" + address.str());
  return std::make_unique<SdkDevice>(std::vector<std::string>{"cslc"}, server,
                                     address.empty() ? "the SDK's simulator" : address);
}

std::unique_ptr<Device> createApplianceDevice() {
  std::vector<std::string> script{"python3", "-u", "appliance.py"};
  return std::make_unique<SdkDevice>(script, script, "the appliance");
}

} // namespace tessera::runtime
