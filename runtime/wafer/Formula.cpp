#include "runtime/wafer/Formula.h"

#include "runtime/Peek.h"
#include "runtime/wafer/Words.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/LineIterator.h"

#include <algorithm>
#include <limits>

using llvm::StringRef;

namespace tessera::runtime {

#include "runtime/wafer/Texts.inc"

static StringRef ruleFor(StringRef name) {
  // Never destroyed, as a kernel may be called while the program exits.
  static const auto *rules = [] {
    auto *found = new llvm::StringMap<StringRef>;
    llvm::line_iterator line(llvm::MemoryBufferRef(mappingText, ""), /*SkipBlanks=*/true, '#');
    for (; !line.is_at_end(); ++line)
      found->insert(line->split(" = "));
    return found;
  }();
  return rules->lookup(name);
}

static int64_t saturate(__int128 value) {
  using Limits = std::numeric_limits<int64_t>;
  return static_cast<int64_t>(std::clamp<__int128>(value, Limits::min(), Limits::max()));
}

namespace {

class Evaluator {
public:
  Evaluator(const Call &call, StringRef formula) : call(call), rest(formula) {}

  int64_t sum() {
    __int128 total = product();
    for (;;) {
      if (take('+'))
        total += product();
      else if (take('-'))
        total -= product();
      else
        return saturate(total);
    }
  }

private:
  bool take(char symbol) {
    rest = rest.ltrim(' ');
    return rest.consume_front(StringRef(&symbol, 1));
  }

  int64_t product() {
    int64_t total = factor();
    while (take('*'))
      total = saturate(static_cast<__int128>(total) * factor());
    return total;
  }

  int64_t factor() {
    if (take('-'))
      return saturate(-static_cast<__int128>(factor()));
    StringRef name = rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    rest = rest.drop_front(name.size());
    if (!take('(')) {
      uint64_t number = 0;
      return name.getAsInteger(10, number) ? valueOf(name) : saturate(number);
    }
    llvm::SmallVector<int64_t, 3> in;
    do
      in.push_back(sum());
    while (take(','));
    take(')');
    in.resize(3);
    return name.empty() ? in[0] : apply(name, in[0], in[1], in[2]);
  }

  int64_t valueOf(StringRef name) const {
    if (auto variable = call.variables.find(name); variable != call.variables.end())
      return variable->second;
    StringRef rule = name == "bytes"    ? call.kernel.bytes
                     : name == "cycles" ? call.kernel.cycles
                                        : ruleFor(name);
    return rule.empty() ? meaningless(name) : call(rule);
  }

  int64_t meaningless(StringRef name) const {
    call.unknown = name;
    return 0;
  }

  /// Zero outside the table, which a loop that never runs may name.
  int64_t cellOf(int64_t table, std::array<int64_t, abi::maxRank> cell) const {
    const abi::Field &field = call.fields[table];
    for (int dim = 0; dim < field.rank; ++dim)
      if (cell[dim] < field.dimensions[dim].lower || cell[dim] >= field.dimensions[dim].upper)
        return 0;
    abi::Word bits = 0;
    abi::peek(field.address(cell.data()), field.cellBytes, call.knownPage, bits);
    return toWafer(bits, call.kernel.fields[table].type, false);
  }

  int64_t apply(StringRef function, int64_t a, int64_t b, int64_t c) const {
    if (function == "min" || function == "max")
      return function == "min" ? std::min(a, b) : std::max(a, b);
    if (function == "pick")
      return a ? b : c;
    if (function == "less")
      return a < b;
    if (function == "div" || function == "rem") {
      auto wide = static_cast<__int128>(a);
      return b == 0 ? 0 : saturate(function == "div" ? wide / b : wide % b);
    }
    if (function == "scalar")
      return call.scalars[a];
    if (function == "cell")
      return cellOf(a, {b, c});
    if (function != "lower" && function != "upper")
      return meaningless(function);
    const abi::Field &field = call.fields[a];
    if (field.empty())
      return 0;
    return function == "lower" ? field.dimensions[b].lower : field.dimensions[b].upper;
  }

  const Call &call;
  StringRef rest;
};

} // namespace

int64_t Call::operator()(StringRef formula) const { return Evaluator(*this, formula).sum(); }

std::string Call::expand(StringRef rule) const {
  std::string text;
  for (StringRef rest = ruleFor(rule); !rest.empty();) {
    auto [before, inside] = rest.split('{');
    text += before;
    if (!inside.empty())
      text += std::to_string((*this)(inside.split('}').first));
    rest = inside.split('}').second;
  }
  return text;
}

} // namespace tessera::runtime
