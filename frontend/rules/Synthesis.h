// Turns a typed rule into functions for Clang to compile, as annotate::Instance describes them.
// That also makes Clang instantiate and emit all that a right side needs.
#pragma once

#include "frontend/rules/Typing.h"

namespace tessera::rules {

class Synthesiser {
public:
  Synthesiser(clang::Sema &sema, Describer &describer, annotate::Library &library, bool verifies)
      : sema(sema), describer(describer), library(library), verifies(verifies) {}

  /// Nothing if an op on the left side can't be described.
  std::optional<annotate::Instance> compile(const RuleSource &rule, const TypedRule &typed);

private:
  class Function;

  std::string nextName(llvm::StringRef part);
  bool describePattern(const TypedRule &typed, annotate::Instance &instance);
  std::string compileSide(Expressions &build, const TypedRule &typed, const Typed &side);
  std::string compileTest(Expressions &build, const TypedRule &typed, const Typed &test);
  void compileBlank(Expressions &build, clang::QualType type);
  void compileCheck(Expressions &build, const TypedRule &typed, annotate::Instance &instance);

  clang::Sema &sema;
  Describer &describer;
  annotate::Library &library;
  const bool verifies;
  unsigned functions = 0;
};

} // namespace tessera::rules
