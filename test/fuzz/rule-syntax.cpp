// A libFuzzer target for op strings and rules, seeded with the strings in the rule tests. For a
// longer run, start the program that this test leaves on the same folder.
// RUN: %cxx -fsanitize=fuzzer,address -fuse-ld=lld -I%source -isystem $(llvm-config --includedir) \
// RUN:   %s %source/annotate/Syntax.cpp $(llvm-config --ldflags --libs) -o %t
// RUN: rm -rf %t.seeds && mkdir %t.seeds
// RUN: grep -rohE '"(if )?[^"]*[a-z][.][a-z][^"]*"' %source/test/frontend/rules | tr -d '"' \
// RUN:   | split -l 1 -a 4 - %t.seeds/
// RUN: %t -seed=1 -runs=20000 -artifact_prefix=%t. %t.seeds
#include "annotate/Syntax.h"

#include <cstdlib>

using namespace tessera::annotate;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  // Diagnostics turn each offset into a place in the string.
  auto checkOffset = [&](unsigned offset) {
    if (offset > size)
      std::abort();
  };
  auto op = parseOp({data, size});
  if (const auto *error = std::get_if<SyntaxError>(&op))
    checkOffset(error->offset);
  else
    for (const OpSyntax::Size &assertion : std::get<OpSyntax>(op).sizes)
      checkOffset(std::get<OpSyntax>(op).entries.at(assertion.entry).offset);

  auto rule = parseRule({data, size});
  if (const auto *error = std::get_if<SyntaxError>(&rule))
    checkOffset(error->offset);
  else
    std::get<RuleSyntax>(rule).right.walk([&](const Term &term) { checkOffset(term.offset); });
  return 0;
}
