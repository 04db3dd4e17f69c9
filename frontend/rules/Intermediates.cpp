#include "frontend/rules/Intermediates.h"

#include "clang/AST/ExprCXX.h"
#include "clang/AST/StmtCXX.h"

using namespace clang;

namespace tessera::rules {
namespace {

/// Also looks through the cast that spells a construction.
Expr *makerOf(Expr *value) {
  for (;;) {
    value = core(value);
    auto *cast = dyn_cast<CastExpr>(value);
    if (auto *full = dyn_cast<ExprWithCleanups>(value))
      value = full->getSubExpr();
    else if (cast && (cast->getCastKind() == CK_ConstructorConversion ||
                      (isa<CXXFunctionalCastExpr>(cast) && cast->getCastKind() == CK_NoOp)))
      value = cast->getSubExpr();
    else
      return value;
  }
}

} // namespace

Intermediates::Intermediates(const Spellings &spellings, Stmt *body) : spellings(spellings) {
  survey(body, nullptr);
}

void Intermediates::survey(Stmt *node, const Stmt *loop) {
  if (!node)
    return;
  if (isa<LabelStmt, BlockExpr>(node))
    hidesUses = node;
  if (auto *declarations = dyn_cast<DeclStmt>(node))
    for (Decl *declaration : declarations->decls())
      if (auto *variable = dyn_cast<VarDecl>(declaration);
          variable && variable->hasLocalStorage() && spellings.isValue(variable->getType()))
        lives[variable] = {loop};
  if (auto *use = dyn_cast<DeclRefExpr>(node))
    if (auto life = lives.find(use->getDecl()); life != lives.end())
      life->second.uses.emplace_back(use, loop);
  if (auto *call = dyn_cast<CallExpr>(node)) {
    const Spelling *op = spellings.of(call->getDirectCallee());
    if (op && op->syntax.readsShape && llvm::all_of(operandsOf(*call), llvm::IsaPred<DeclRefExpr>))
      return;
  }
  if (auto *region = dyn_cast<CapturedStmt>(node))
    survey(region->getCapturedStmt(), node);
  bool repeats = isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt, LambdaExpr>(node);
  for (Stmt *child : node->children()) {
    bool isInit = (isa<ForStmt, CXXForRangeStmt>(node)) && child == *node->child_begin();
    survey(child, repeats && !isInit ? node : loop);
  }
}

std::optional<Intermediate> Intermediates::find(Expr *expression) const {
  auto *use = dyn_cast<DeclRefExpr>(expression);
  auto life = use ? lives.find(use->getDecl()) : lives.end();
  if (life == lives.end() || !cast<VarDecl>(use->getDecl())->getInit())
    return std::nullopt;
  auto *variable = cast<VarDecl>(use->getDecl());
  Expr *maker = makerOf(variable->getInit());
  if (auto *construction = dyn_cast<CXXConstructExpr>(maker);
      construction && construction->getNumArgs() == 1)
    maker = core(construction->getArg(0));
  auto *origin = dyn_cast<CallExpr>(maker);
  const Spelling *op = origin ? spellings.of(origin->getDirectCallee()) : nullptr;
  if (!op || !op->syntax.isAlike || operandsOf(*origin).size() != 1 ||
      variable->hasAttr<CleanupAttr>())
    return std::nullopt;

  for (auto [other, loop] : life->second.uses)
    if (other != use)
      return Intermediate{variable, origin, "is used elsewhere too, so the rule would add work",
                          other->getLocation()};
  if (hidesUses)
    return Intermediate{variable, origin,
                        "may be used again, since the function has a label or a block",
                        hidesUses->getBeginLoc()};
  if (life->second.uses.size() != 1 || life->second.uses.front().second != life->second.loop)
    return Intermediate{variable, origin, "is made outside the loop, so the rule would add work",
                        variable->getLocation()};
  return Intermediate{variable, origin};
}

Expr *Intermediates::initialiserFromOperand(Expressions &build, const Intermediate &intermediate) {
  Expr *operand = operandsOf(*intermediate.origin).front();
  return build.construct(intermediate.variable->getType().getUnqualifiedType(),
                         usesArrow(*intermediate.origin) ? build.dereference(operand) : operand);
}

void Intermediates::setInitialiser(const Intermediate &intermediate, Expr *initialiser) {
  VarDecl &variable = *intermediate.variable;
  *variable.getInitAddress() =
      ExprWithCleanups::Create(variable.getASTContext(), initialiser, true, {});
}

} // namespace tessera::rules
