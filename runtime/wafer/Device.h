// The places where a kernel's folder can run. Each holds one program at a time.
#pragma once

#include "runtime/wafer/Images.h"
#include "runtime/wafer/Mapping.h"

#include <map>
#include <memory>

namespace tessera::runtime {

/// A kernel's CSL, with all that it takes to compile it.
struct Program {
  std::string kernel, target;
  std::vector<abi::WaferFile> sources;
  Fabric rectangle;
  std::map<std::string, uint64_t> params;
  /// All that `cslc` is told, the target and the parameters included.
  std::vector<std::string> arguments;
  /// A hash of the sources and the arguments.
  std::string key;
};

/// Copies in, a launch and copies out. What it does not copy in stays as the last step left it.
struct Step {
  std::string function;
  /// By exported symbol. A run may empty the inputs, and fills the outputs, which come sized.
  Images inputs, outputs;
  /// Whether it goes on from what an earlier step of the same call computed.
  bool resumes = false;
};

inline llvm::StringRef bytesOf(const Image &image) {
  return {reinterpret_cast<const char *>(image.data()), image.size() * sizeof(uint32_t)};
}

/// The words of `cslc`, and of our simulator, for a program that does not fit.
constexpr llvm::StringLiteral outOfMemory = "ran out of PE memory";

struct Compilation {
  bool fits = true, wasCached = false;
};

class Device {
public:
  virtual ~Device() = default;
  /// Gets a program ready to be loaded. The one that is loaded may be lost.
  virtual llvm::Expected<Compilation> compile(const Program &program) = 0;
  /// Takes the program that was compiled last.
  virtual llvm::Error load(const Program &program) = 0;
  virtual llvm::Error run(Step &step) = 0;
  virtual llvm::Error stop() = 0;
};

std::unique_ptr<Device> createSimulatedDevice();
/// Through `cslc` and `cs_python` on the path. With no address, that is the SDK's simulator.
std::unique_ptr<Device> createSdkDevice(llvm::StringRef address);
/// Through `SdkCompiler` and `SdkLauncher`, in the `python3` on the path.
std::unique_ptr<Device> createApplianceDevice();

} // namespace tessera::runtime
