#include "runtime/wafer/Words.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <bit>
#include <cmath>

using llvm::StringRef;

namespace tessera::runtime {

/// A product splits its factors by multiplying them by 4097, which must not overflow.
constexpr double largestPair = 0x1p115;

static unsigned bitsOf(StringRef type) {
  unsigned bits = 0;
  type.drop_front().getAsInteger(10, bits);
  return bits;
}

unsigned wordsOf(StringRef type, bool pairs) {
  return type == "i64" || (pairs && type == "f64") ? 2 : 1;
}

int64_t toWafer(abi::Word bits, StringRef type, bool pairs) {
  if (type != "f64")
    return type == "i1" ? static_cast<int64_t>(bits & 1) : llvm::SignExtend64(bits, bitsOf(type));
  auto value = std::bit_cast<double>(bits);
  auto high = static_cast<float>(value);
  if (!pairs)
    return std::bit_cast<int32_t>(high);
  float low = std::isfinite(high) ? static_cast<float>(value - high) : 0;
  return static_cast<int64_t>(
      llvm::Make_64(std::bit_cast<uint32_t>(low), std::bit_cast<uint32_t>(high)));
}

abi::Word fromWafer(uint64_t words, StringRef type, bool pairs) {
  if (type != "f64")
    return words & llvm::maxUIntN(bitsOf(type));
  double high = std::bit_cast<float>(llvm::Lo_32(words));
  double low = pairs ? std::bit_cast<float>(llvm::Hi_32(words)) : 0;
  return std::bit_cast<abi::Word>(low == 0 ? high : high + low);
}

bool isInRange(abi::Word bits, bool pairs) {
  double size = std::fabs(std::bit_cast<double>(bits));
  if (size == 0 || !std::isfinite(size))
    return true;
  auto single = static_cast<float>(size);
  return single != 0 && std::isfinite(single) && (!pairs || size <= largestPair);
}

llvm::Error outOfRange(StringRef name, abi::Word bits, bool pairs) {
  return llvm::createStringError(
      llvm::formatv("'{0}' holds {1:e2}, which is outside the range of a double on the wafer, "
                    "1e-45 to {2}; scale the problem, or set tiny values to zero",
                    name, std::bit_cast<double>(bits), pairs ? "4e34" : "3e38"));
}

} // namespace tessera::runtime
