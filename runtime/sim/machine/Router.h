// The ends of the ramp, which the router and the CE both use for every wavelet.
#ifndef TESSERA_RUNTIME_SIM_MACHINE_ROUTER_H
#define TESSERA_RUNTIME_SIM_MACHINE_ROUTER_H

#include "runtime/sim/machine/Fabric.h"

namespace tessera::sim {

inline void Pe::deliver(int input, Wavelet wavelet, uint64_t now) {
  buffers[input].push(wavelet, now);
  arrived |= 1U << (input - firstInput);
  alertUntil = std::max(alertUntil, now + buffers[input].latency);
}

inline Wavelet Pe::takeInput(int input, uint64_t now) {
  Buffer &buffer = buffers[input];
  const Wavelet wavelet = buffer.front();
  buffer.pop(now);
  arrived &= ~((buffer.isEmpty() ? 1U : 0U) << (input - firstInput));
  return wavelet;
}

inline void Pe::send(int output, Wavelet wavelet, uint64_t now) {
  buffers[output].push(wavelet, now);
  routable |= uint64_t{1} << output;
  alertUntil = std::max(alertUntil, now + buffers[output].latency);
}

} // namespace tessera::sim

#endif // TESSERA_RUNTIME_SIM_MACHINE_ROUTER_H
