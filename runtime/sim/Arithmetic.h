// The arithmetic of the machine: float formats, the DSD operations and the `<math>` functions.
#ifndef TESSERA_RUNTIME_SIM_ARITHMETIC_H
#define TESSERA_RUNTIME_SIM_ARITHMETIC_H

#include "runtime/sim/Architecture.h"

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace tessera::sim {

inline float asFloat(uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }
inline uint32_t asBits(float value) { return std::bit_cast<uint32_t>(value); }

/// Rounds to the nearest value, ties to even.
uint16_t encodeHalf(double value, HalfFormat format);
float decodeHalf(uint32_t bits, HalfFormat format);
/// Truncates; NaN gives 0, and what is out of range saturates.
int64_t floatToInteger(double value);

/// Keeps the low `bits` bits, and extends them to 64.
inline uint64_t wrapInteger(uint64_t value, int bits, bool isSigned) {
  const int spare = 64 - bits;
  return isSigned ? static_cast<uint64_t>(static_cast<int64_t>(value << spare) >> spare)
                  : (value << spare) >> spare;
}

inline uint32_t readElement(const uint8_t *address, int width) {
  if (width == 4) {
    uint32_t word = 0;
    std::memcpy(&word, address, 4);
    return word;
  }
  uint16_t half = 0;
  std::memcpy(&half, address, 2);
  return half;
}

inline void writeElement(uint8_t *address, int width, uint32_t value) {
  if (width == 4)
    std::memcpy(address, &value, 4);
  else
    std::memcpy(address, &value, 2);
}

/// What an operation needs beside the elements of its two sources.
struct ElementState {
  /// The factor of a multiply-add.
  uint32_t scalar = 0;
  HalfFormat format = HalfFormat::F16;
  bool carry = false;
};

/// One row of an operation in memory. Steps are in bytes.
struct Row {
  uint8_t *destination;
  const uint8_t *first, *second;
  int destinationStep, firstStep, secondStep;
  int count;
};

/// How a scalar operand is read: a float or an integer, of 16 or 32 bits.
enum class Element : uint8_t { None, Float32, Float16, Integer32, Integer16 };

constexpr int widthOf(Element element) {
  return element == Element::Float32 || element == Element::Integer32 ? 4 : 2;
}

struct VectorOperation {
  std::string_view name;
  /// The forms that exist, each a word of operands: `D` or `p` (pointer), then `A` or `s` (scalar).
  std::string_view forms;
  Element result, first, second, factor;
  RateClass rate;
  uint32_t (*element)(uint32_t, uint32_t, ElementState &);
  void (*row)(const Row &, ElementState &);
};

std::span<const VectorOperation> vectorOperations();

struct MathFunction {
  std::string_view name;
  double (*evaluate)(double, double);
  /// It takes about as long as one instruction, not as long as a subroutine.
  bool isCheap;
};

std::span<const MathFunction> mathFunctions();

} // namespace tessera::sim

#endif // TESSERA_RUNTIME_SIM_ARITHMETIC_H
