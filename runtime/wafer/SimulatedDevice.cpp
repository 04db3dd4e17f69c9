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

llvm::Error runOnSimulator(Job &job) {
  sim::CompileOptions options;
  options.arch = job.kernel.target == "wse2" ? sim::Arch::Wse2 : sim::Arch::Wse3;
  options.params = job.params;
  options.strict = true;
  for (const abi::WaferFile &file : job.files)
    options.files[file.name] = file.text;
  auto compiled = sim::Simulator::compile(options);
  if (!compiled)
    return check(compiled);
  sim::Simulator &device = **compiled;

  for (auto &[symbol, image] : job.inputs) {
    if (llvm::Error error = copy(device, symbol, image, true))
      return error;
    image = {};
  }
  if (llvm::Error error = check(device.launch(job.kernel.entry)))
    return error;
  if (llvm::Error error = check(device.wait()))
    return error;
  for (auto &[symbol, image] : job.outputs)
    if (llvm::Error error = copy(device, symbol, image, false))
      return error;
  return check(device.stop());
}

} // namespace tessera::runtime
