#include "runtime/sim/Arithmetic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace tessera::sim {

static int fractionBits(HalfFormat format) {
  constexpr std::array<int, 3> bits = {10, 7, 9};
  return bits[static_cast<size_t>(format)];
}

uint16_t encodeHalf(double value, HalfFormat format) {
  const int fraction = fractionBits(format);
  const int topExponent = (1 << (15 - fraction)) - 1;
  const int bias = topExponent / 2;
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const int infinity = topExponent << fraction;
  if (std::isnan(value))
    return static_cast<uint16_t>(sign | infinity | (1 << (fraction - 1)));
  const int exponent = std::max(std::ilogb(value), 1 - bias);
  if (exponent > bias)
    return static_cast<uint16_t>(sign | infinity);
  // The leading one, and any carry out of the fraction, add themselves to the exponent field.
  const int significand =
      static_cast<int>(std::nearbyint(std::ldexp(std::fabs(value), fraction - exponent)));
  return static_cast<uint16_t>(sign | (((exponent + bias - 1) << fraction) + significand));
}

float decodeHalf(uint32_t bits, HalfFormat format) {
  const int fraction = fractionBits(format);
  const int topExponent = (1 << (15 - fraction)) - 1;
  const int exponent = static_cast<int>(bits >> fraction) & topExponent;
  const int low = static_cast<int>(bits) & ((1 << fraction) - 1);
  float magnitude =
      low != 0 ? std::numeric_limits<float>::quiet_NaN() : std::numeric_limits<float>::infinity();
  if (exponent != topExponent)
    magnitude = std::ldexp(static_cast<float>(exponent != 0 ? low + (1 << fraction) : low),
                           std::max(exponent, 1) - (topExponent / 2) - fraction);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

int64_t floatToInteger(double value) {
  constexpr double limit = 0x1.fffffffffffffp62;
  return std::isnan(value) ? 0 : static_cast<int64_t>(std::clamp(value, -limit, limit));
}

namespace {

using enum Element;

template <Element Kind>
auto decode(uint32_t bits, const ElementState &state) {
  if constexpr (Kind == Float32)
    return asFloat(bits);
  else if constexpr (Kind == Float16)
    return static_cast<double>(decodeHalf(bits, state.format));
  else if constexpr (Kind == Integer16)
    return static_cast<int>(static_cast<int16_t>(bits));
  else
    return bits;
}

template <Element Kind, typename T>
uint32_t encode(T value, const ElementState &state) {
  if constexpr (Kind == Float32)
    return asBits(static_cast<float>(value));
  else if constexpr (Kind == Float16)
    return encodeHalf(static_cast<double>(value), state.format);
  else if constexpr (Kind == Integer16)
    return static_cast<uint16_t>(value);
  else
    return value;
}

/// `Function` takes the decoded sources and the state, and returns the result as a number.
template <Element Out, Element First, Element Second, typename Function>
struct Kernel {
  [[gnu::always_inline]] static uint32_t compute(uint32_t a, uint32_t b, ElementState &state) {
    return encode<Out>(Function()(decode<First>(a, state), decode<Second>(b, state), state), state);
  }

  [[gnu::always_inline]] static void loop(const Row &row, ElementState &state) {
    constexpr int out = widthOf(Out), first = widthOf(First), second = widthOf(Second);
    // Copies, so that the compiler knows that the stores leave them alone.
    const Row r = row;
    ElementState local = state;
    const auto sweep = [&](ptrdiff_t outStep, ptrdiff_t firstStep,
                           ptrdiff_t secondStep) __attribute__((always_inline)) {
      for (ptrdiff_t i = 0; i < r.count; ++i)
        writeElement(r.destination + (i * outStep), out,
                     compute(readElement(r.first + (i * firstStep), first),
                             readElement(r.second + (i * secondStep), second), local));
    };
    const bool isDense = Out != Float16 && r.destinationStep == out && r.firstStep == first;
    if (isDense && r.secondStep == second)
      sweep(out, first, second);
    else if (isDense && r.secondStep == 0)
      sweep(out, first, 0);
    else
      sweep(r.destinationStep, r.firstStep, r.secondStep);
    state = local;
  }

  static uint32_t element(uint32_t a, uint32_t b, ElementState &state) {
    return compute(a, b, state);
  }
  static void row(const Row &row, ElementState &state) { loop(row, state); }

#ifdef __x86_64__
  // Baseline x86-64 has no fused multiply-add, and would call libm for each element.
  [[gnu::target("fma")]] static uint32_t fusedElement(uint32_t a, uint32_t b, ElementState &state) {
    return compute(a, b, state);
  }
  [[gnu::target("fma")]] static void fusedRow(const Row &row, ElementState &state) {
    loop(row, state);
  }
#endif
};

template <Element Out, Element First, Element Second = None, Element Factor = None,
          typename Function>
VectorOperation define(std::string_view name, std::string_view forms, RateClass rate, Function) {
  using Code = Kernel<Out, First, Second, Function>;
#ifdef __x86_64__
  if constexpr (Factor == Float32)
    if (__builtin_cpu_supports("fma"))
      return {name, forms, Out, First, Second, Factor, rate, Code::fusedElement, Code::fusedRow};
#endif
  return {name, forms, Out, First, Second, Factor, rate, Code::element, Code::row};
}

/// Moves, negations and absolute values touch only bits, whatever the format of the float.
template <Element Kind, typename Function>
VectorOperation defineOnBits(std::string_view name, std::string_view forms, RateClass rate,
                             Function function) {
  constexpr Element bits = Kind == Float32 ? Integer32 : Integer16;
  VectorOperation operation = define<bits, bits>(name, forms, rate, function);
  operation.result = operation.first = Kind;
  return operation;
}

constexpr auto add = [](auto a, auto b, auto &) { return a + b; };
constexpr auto subtract = [](auto a, auto b, auto &) { return a - b; };
constexpr auto multiply = [](auto a, auto b, auto &) { return a * b; };
constexpr auto maximum = [](auto a, auto b, auto &) { return std::fmax(a, b); };
constexpr auto copy = [](auto a, auto, auto &) { return a; };
constexpr auto scale = [](auto a, int b, auto &) { return std::ldexp(a, b); };
constexpr auto normalize = [](auto a, auto, auto &) {
  return a == 0 || !std::isfinite(a) ? a : std::ldexp(a, -std::ilogb(a));
};
constexpr auto toInteger = [](auto a, auto, auto &) {
  return std::clamp<int64_t>(floatToInteger(a), INT16_MIN, INT16_MAX);
};
constexpr auto halfMultiplyAdd = [](double a, double b, ElementState &state) {
  return std::fma(b, decodeHalf(state.scalar, state.format), a);
};
constexpr auto addWithCarry = [](int a, int b, ElementState &state) {
  const int sum = (a & 0xffff) + (b & 0xffff) + (state.carry ? 1 : 0);
  state.carry = sum > 0xffff;
  return sum;
};

constexpr std::string_view floatForms = "DAA DsA DAs psA";
constexpr std::string_view integerForms = "DAA DsA DAs";
constexpr std::string_view moveForms = "DA Ds pA";
constexpr std::string_view unaryForms = "DA Ds";

} // namespace

std::span<const VectorOperation> vectorOperations() {
  using enum RateClass;
  constexpr Element f = Float32, h = Float16, i = Integer16;
  static const std::array table = {
      define<f, f, f>("fadds", floatForms, Add32, add),
      define<f, f, f>("fsubs", floatForms, Add32, subtract),
      define<f, f, f>("fmuls", floatForms, Multiply32, multiply),
      define<f, f, f>("fmaxs", floatForms, Narrow, maximum),
      define<f, f, f, f>("fmacs", "DAAs", MultiplyAdd32,
                         [](float a, float b, ElementState &state) {
                           return std::fma(b, asFloat(state.scalar), a);
                         }),
      defineOnBits<f>("fmovs", moveForms, Move32, copy),
      defineOnBits<f>("fnegs", unaryForms, Move32,
                      [](uint32_t a, auto, auto &) { return a ^ 0x80000000U; }),
      defineOnBits<f>("fabss", unaryForms, Move32,
                      [](uint32_t a, auto, auto &) { return a & 0x7fffffffU; }),
      define<f, f, i>("fscales", "pss", Multiply32, scale),
      define<f, f>("fnorms", "ps", Multiply32, normalize),
      define<h, h, h>("faddh", floatForms, Half, add),
      define<h, h, h>("fsubh", floatForms, Half, subtract),
      define<h, h, h>("fmulh", floatForms, Half, multiply),
      define<h, h, h>("fmaxh", floatForms, Half, maximum),
      define<h, h, h, h>("fmach", "DAAs", Half, halfMultiplyAdd),
      defineOnBits<h>("fmovh", moveForms, Wide16, copy),
      defineOnBits<h>("fnegh", unaryForms, Wide16, [](int a, auto, auto &) { return a ^ 0x8000; }),
      defineOnBits<h>("fabsh", unaryForms, Wide16, [](int a, auto, auto &) { return a & 0x7fff; }),
      define<h, h, i>("fscaleh", "pss", Multiply32, scale),
      define<h, h>("fnormh", "ps", Multiply32, normalize),
      define<Integer32, Integer32>("mov32", moveForms, Move32, copy),
      define<i, i>("mov16", moveForms, Wide16, copy),
      define<i, i, i>("add16", integerForms, Wide16,
                      [](int a, int b, ElementState &state) {
                        state.carry = false;
                        return addWithCarry(a, b, state);
                      }),
      define<i, i, i>("addc16", integerForms, Multiply32, addWithCarry),
      define<i, i, i>("sub16", "DAA DAs", Wide16, subtract),
      define<i, i, i>("and16", integerForms, Wide16, [](int a, int b, auto &) { return a & b; }),
      define<i, i, i>("or16", integerForms, Wide16, [](int a, int b, auto &) { return a | b; }),
      define<i, i, i>("xor16", integerForms, Wide16, [](int a, int b, auto &) { return a ^ b; }),
      define<i, i, i>("sll16", integerForms, Narrow,
                      [](int a, int b, auto &) { return a << std::min(b & 0xffff, 16); }),
      define<i, i, i>(
          "slr16", integerForms, Narrow,
          [](int a, int b, auto &) { return (a & 0xffff) >> std::min(b & 0xffff, 16); }),
      define<i, i, i>("sar16", integerForms, Narrow,
                      [](int a, int b, auto &) { return a >> std::min(b & 0xffff, 16); }),
      define<i, i>("clz", unaryForms, Narrow,
                   [](int a, auto, auto &) { return std::countl_zero(static_cast<uint16_t>(a)); }),
      define<i, i>("ctz", unaryForms, Narrow,
                   [](int a, auto, auto &) { return std::countr_zero(static_cast<uint16_t>(a)); }),
      define<i, i>("popcnt", unaryForms, Narrow,
                   [](int a, auto, auto &) { return std::popcount(static_cast<uint16_t>(a)); }),
      define<f, h>("fh2s", unaryForms, Narrow, copy),
      define<h, f>("fs2h", unaryForms, Narrow, copy),
      define<h, i>("xp162fh", unaryForms, Narrow, copy),
      define<f, i>("xp162fs", unaryForms, Narrow, copy),
      define<i, h>("fh2xp16", "DA Ds ps", Narrow, toInteger),
      define<i, f>("fs2xp16", "DA Ds ps", Narrow, toInteger),
      define<f, f, h>("faddhs", floatForms, Add32, add),
      define<f, f, h, h>("fmachs", "DAAs", Add32, halfMultiplyAdd)};
  return table;
}

std::span<const MathFunction> mathFunctions() {
  static constexpr std::array<MathFunction, 11> table = {
      {{"abs", [](double x, double) { return std::fabs(x); }, true},
       {"floor", [](double x, double) { return std::floor(x); }, true},
       {"ceil", [](double x, double) { return std::ceil(x); }, true},
       {"scale", [](double x, double y) { return std::ldexp(x, static_cast<int>(y)); }, true},
       {"sqrt", [](double x, double) { return std::sqrt(x); }, false},
       {"exp", [](double x, double) { return std::exp(x); }, false},
       {"log", [](double x, double) { return std::log(x); }, false},
       {"pow", [](double x, double y) { return std::pow(x, y); }, false},
       {"sin", [](double x, double) { return std::sin(x); }, false},
       {"cos", [](double x, double) { return std::cos(x); }, false},
       {"tanh", [](double x, double) { return std::tanh(x); }, false}}};
  return table;
}

} // namespace tessera::sim
