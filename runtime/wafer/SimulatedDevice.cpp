#include "runtime/sim/Simulator.h"
#include "runtime/wafer/Device.h"

namespace tessera::runtime {

template <class T>
static llvm::Error check(const sim::Result<T> &result) {
  return result ? llvm::Error::success() : failure("the simulator stopped: " + result.error());
}

static llvm::Error copy(sim::Simulator &device, const std::string &symbol, Image &image,
                        bool toDevice) {
  sim::Result<int> id = device.symbol(symbol);
  if (!id)
    return check(id);
  sim::Region all = device.rectangle();
  sim::Copy shape{all, static_cast<int>(image.size() / all.width / all.height)};
  sim::Result<> queued =
      toDevice ? device.memcpyToDevice(*id, image, shape) : device.memcpyToHost(image, *id, shape);
  return queued ? check(device.wait()) : check(queued);
}

namespace {

class SimulatedDevice final : public Device {
public:
  llvm::Expected<Compilation> compile(const Program &program) override {
    sim::CompileOptions options;
    options.arch = program.target == "wse2" ? sim::Arch::Wse2 : sim::Arch::Wse3;
    options.params = program.params;
    options.strict = true;
    for (const abi::WaferFile &file : program.sources)
      options.files[file.name] = file.text;
    // A large fabric takes gigabytes, so there are never two.
    simulator.reset();
    auto compiled = sim::Simulator::compile(options);
    if (compiled) {
      simulator = std::move(*compiled);
      return Compilation();
    }
    if (llvm::StringRef(compiled.error()).contains(outOfMemory))
      return Compilation{.fits = false};
    return check(compiled);
  }

  llvm::Error load(const Program &) override { return llvm::Error::success(); }

  llvm::Error run(Step &step) override {
    for (auto &[symbol, image] : step.inputs) {
      if (llvm::Error error = copy(*simulator, symbol, image, true))
        return error;
      image = {};
    }
    if (llvm::Error error = check(simulator->launch(step.function)))
      return error;
    if (llvm::Error error = check(simulator->wait()))
      return error;
    for (auto &[symbol, image] : step.outputs)
      if (llvm::Error error = copy(*simulator, symbol, image, false))
        return error;
    // This only checks that no wavelet is left to disturb the next step.
    return check(simulator->stop());
  }

  llvm::Error stop() override { return llvm::Error::success(); }

private:
  std::unique_ptr<sim::Simulator> simulator;
};

} // namespace

std::unique_ptr<Device> createSimulatedDevice() { return std::make_unique<SimulatedDevice>(); }

} // namespace tessera::runtime
