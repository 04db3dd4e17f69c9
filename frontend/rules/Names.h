// Finds what the program means by the plain names in a rule.
#pragma once

#include "frontend/rules/Overloads.h"

namespace clang {
class MacroInfo;
}

namespace tessera::rules {

/// The declarations of `a::b::c` in the scope. The members of a class template are its pattern's.
llvm::SmallVector<clang::NamedDecl *> lookUp(clang::Sema &sema, clang::DeclContext *scope,
                                             llvm::StringRef name);

class Names {
public:
  Names(clang::Sema &sema, Diagnostics &diagnostics, const Overloads &overloads);

  /// Puts numbers in the place of constants, and finds the globals. If it returns false, it has
  /// said why the rule can't be used.
  bool resolve(RuleSource &rule);

private:
  struct Meaning {
    clang::QualType type; // null for a macro that is no plain number
    std::optional<annotate::Term> number;
    clang::ValueDecl *global = nullptr;
    bool isConstant = true;
  };

  void findScopes(const RuleSource &rule);
  std::optional<Meaning> find(llvm::StringRef name, unsigned depth = 0);
  Meaning expand(const clang::MacroInfo &macro, unsigned depth);
  bool couldStandAt(const Meaning &meaning, const annotate::Term &call, size_t position);

  clang::Sema &sema;
  Diagnostics &diagnostics;
  const Overloads &overloads;
  std::vector<clang::NamespaceDecl *> namespaces;
  /// Those of the current rule: around it, around its ops, and their parameters' enumerations.
  llvm::SetVector<clang::DeclContext *> scopes;
  clang::SourceLocation where;
};

} // namespace tessera::rules
