// Applies rules to expressions, before Clang generates code for them. An expression template has
// the shape of its expression in its type, so a rewrite changes the types of all that is built on
// it, and only the AST can be checked again.
#pragma once

#include "frontend/rules/Spellings.h"

#include <set>

namespace tessera::rules {

class ExpressionRules {
public:
  /// `verifies` leaves a rule to annotate/ if that can apply it too, and so can check it.
  ExpressionRules(clang::Sema &sema, Diagnostics &diagnostics, bool verifies);

  /// Rewrites the functions that the declaration defines or holds.
  void applyTo(clang::Decl &declaration);

private:
  class Rewriter;

  clang::Sema &sema;
  Diagnostics &diagnostics;
  const bool verifies;
  const Annotations annotations;
  const Spellings spellings;
  llvm::StringMap<std::vector<const RuleSource *>> rulesByRoot;
  std::set<std::pair<clang::SourceLocation, std::string>> reported;
};

} // namespace tessera::rules
