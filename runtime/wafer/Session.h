// What a process keeps from one call of a kernel to the next: the device, the program that is
// loaded on it, and the count of what has been spent.
#pragma once

#include "runtime/wafer/Device.h"

#include "llvm/ADT/StringSet.h"

namespace tessera::runtime {

/// No mapping suits a call. The session can go on.
struct Unmappable : llvm::ErrorInfo<Unmappable, llvm::StringError> {
  explicit Unmappable(llvm::Error reason)
      : ErrorInfo(toString(std::move(reason)), llvm::inconvertibleErrorCode()) {}
  static inline char ID;
};

class Session {
public:
  /// On the device that the environment names.
  static llvm::Expected<std::unique_ptr<Session>> open();

  /// Chooses the call's mapping, and has its program loaded. That starts a call of the kernel.
  llvm::Error prepare(llvm::StringRef name, std::span<const abi::WaferFile> files, Call &call);
  /// Runs a step of that call. An input is not sent if the kernel only reads it, and the wafer
  /// has the same words already.
  llvm::Error run(const Kernel &kernel, Step &step);
  llvm::Error stop() { return device->stop(); }
  void printSummary() const;

private:
  struct Usage {
    uint64_t launches = 0, compiles = 0, loads = 0, bytesIn = 0, bytesOut = 0;
  };
  using Hash = std::pair<uint64_t, uint64_t>;

  /// Returns whether the program fits.
  llvm::Expected<bool> load(const Program &program);

  std::unique_ptr<Device> device;
  Conditions conditions;
  /// The kernel that is being called, and the key of the loaded program.
  std::string kernelName, loaded;
  /// Of the images of read-only buffers that the loaded program holds.
  llvm::StringMap<Hash> held;
  llvm::StringSet<> everLoaded, tooLarge;
  bool hasWarnedOfTurns = false;
  std::map<std::string, Usage> usage;
};

} // namespace tessera::runtime
