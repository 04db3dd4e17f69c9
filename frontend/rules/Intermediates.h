// Named intermediates in expressions. If `T v = f(a);` has one use, `v` can hold `a` instead, and
// `f` can be applied at that use, where a rule sees it. Nothing in between can matter, since `a`
// is still read where it was.
#pragma once

#include "frontend/rules/Spellings.h"

namespace tessera::rules {

struct Intermediate {
  clang::VarDecl *variable;
  clang::CallExpr *origin; // the call of an `alike` op that initialises it
  /// If it must stay as it is, the reason and the cause.
  llvm::StringRef obstacle;
  clang::SourceLocation culprit;
};

class Intermediates {
public:
  Intermediates(const Spellings &spellings, clang::Stmt *body);

  /// The intermediate that the expression names, if it names one.
  std::optional<Intermediate> find(clang::Expr *expression) const;
  /// An initialiser from the operand of its origin.
  static clang::Expr *initialiserFromOperand(Expressions &build, const Intermediate &intermediate);
  static void setInitialiser(const Intermediate &intermediate, clang::Expr *initialiser);

private:
  struct Life {
    const clang::Stmt *loop;
    llvm::SmallVector<std::pair<const clang::DeclRefExpr *, const clang::Stmt *>, 1>
        uses; // and loops
  };

  void survey(clang::Stmt *node, const clang::Stmt *loop);

  const Spellings &spellings;
  llvm::DenseMap<const clang::ValueDecl *, Life> lives;
  const clang::Stmt *hidesUses = nullptr; // a label, which may start a loop, or a block
};

} // namespace tessera::rules
