#include "frontend/marks/MarkConsumer.h"

#include "frontend/marks/Annotations.h"
#include "frontend/marks/Members.h"
#include "frontend/plugin/Compilation.h"

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/StmtOpenMP.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Sema/ParsedAttr.h"
#include "clang/Sema/Sema.h"

using namespace clang;

namespace tessera {
namespace {

bool hasAnnotation(const Decl &decl, StringRef prefix) {
  return llvm::any_of(decl.specific_attrs<AnnotateAttr>(), [&](const AnnotateAttr *attr) {
    return attr->getAnnotation().starts_with(prefix);
  });
}

void annotate(Decl &decl, const Twine &text) {
  if (!hasAnnotation(decl, text.str()))
    decl.addAttr(AnnotateAttr::CreateImplicit(decl.getASTContext(), text.str(), nullptr, 0));
}

struct StencilAttribute : ParsedAttrInfo {
  StencilAttribute() {
    static constexpr Spelling spellings[] = {{ParsedAttr::AS_GNU, "tessera_stencil"},
                                             {ParsedAttr::AS_CXX11, "tessera::stencil"},
                                             {ParsedAttr::AS_C23, "tessera::stencil"}};
    Spellings = spellings;
  }

  static bool complain(Sema &sema, const ParsedAttr &attr) {
    sema.Diag(attr.getLoc(),
              sema.getDiagnostics().getCustomDiagID(
                  DiagnosticsEngine::Error,
                  "%0 marks a function; before a loop, write '#pragma tessera stencil'"))
        << attr;
    return false;
  }

  bool diagAppertainsToDecl(Sema &sema, const ParsedAttr &attr, const Decl *decl) const override {
    return isa<FunctionDecl>(decl) || complain(sema, attr);
  }
  bool diagAppertainsToStmt(Sema &sema, const ParsedAttr &attr, const Stmt *) const override {
    return complain(sema, attr);
  }

  AttrHandling handleDeclAttribute(Sema &sema, Decl *decl, const ParsedAttr &attr) const override {
    if (decl->isTemplated()) {
      decl->addAttr(
          AnnotateAttr::Create(sema.Context, annotation::function, nullptr, 0, attr.getRange()));
      return AttributeApplied;
    }
    // Clang rejects `target_clones` beside an annotation. So the mark waits on the translation unit
    // until the function has been defined.
    auto *function = cast<FunctionDecl>(decl);
    Expr *name = DeclRefExpr::Create(sema.Context, {}, {}, function, false, attr.getLoc(),
                                     function->getType(), VK_LValue);
    sema.Context.getTranslationUnitDecl()->addAttr(
        AnnotateAttr::CreateImplicit(sema.Context, annotation::function, &name, 1));
    return AttributeApplied;
  }
};

const ParsedAttrInfoRegistry::Add<StencilAttribute> registration("tessera-stencil",
                                                                 "Marks a function as a stencil");

struct NoGridAttribute : ParsedAttrInfo {
  NoGridAttribute() {
    static constexpr Spelling spellings[] = {{ParsedAttr::AS_GNU, "tessera_no_grid"},
                                             {ParsedAttr::AS_CXX11, "tessera::no_grid"},
                                             {ParsedAttr::AS_C23, "tessera::no_grid"}};
    Spellings = spellings;
  }

  bool diagAppertainsToDecl(Sema &sema, const ParsedAttr &attr, const Decl *decl) const override {
    if (!isa<FunctionDecl>(decl))
      sema.Diag(attr.getLoc(), sema.getDiagnostics().getCustomDiagID(DiagnosticsEngine::Error,
                                                                     "%0 marks a function"))
          << attr;
    return isa<FunctionDecl>(decl);
  }

  AttrHandling handleDeclAttribute(Sema &, Decl *decl, const ParsedAttr &) const override {
    annotate(*decl, annotation::noGrid);
    return AttributeApplied;
  }
};

const ParsedAttrInfoRegistry::Add<NoGridAttribute>
    noGridRegistration("tessera-no-grid", "Declares that a function touches no grid");

struct Pragma {
  SourceLocation where;
  bool isResolved = false;
};

class StencilPragma : public PragmaHandler {
public:
  StencilPragma() : PragmaHandler("stencil") {}

  void HandlePragma(Preprocessor &preprocessor, PragmaIntroducer introducer, Token &) override {
    pragmas.push_back({introducer.Loc});
    preprocessor.CheckEndOfDirective("pragma tessera stencil");
  }

  std::vector<Pragma> pragmas;
};

/// Says that a time loop's steps pass through this file. It asks for twins, and for no kernel.
class StepPragma : public PragmaHandler {
public:
  explicit StepPragma(twins::Request &request) : PragmaHandler("step"), request(request) {}

  void HandlePragma(Preprocessor &preprocessor, PragmaIntroducer, Token &) override {
    request.isMarked = true;
    preprocessor.CheckEndOfDirective("pragma tessera step");
  }

private:
  twins::Request &request;
};

/// Looks through one function: marks it for the loops that follow a pragma, and names its
/// variables.
class BodyVisitor : public DynamicRecursiveASTVisitor {
public:
  BodyVisitor(FunctionDecl &function, MutableArrayRef<Pragma> pragmas)
      : function(function), sources(function.getASTContext().getSourceManager()), pragmas(pragmas) {
  }

  void run(bool namesAnyway) {
    TraverseStmt(function.getBody());
    if (!namesAnyway && !hasAnnotation(function, annotation::function) &&
        !hasAnnotation(function, annotation::loop))
      return;
    llvm::append_range(variables, function.parameters());
    for (VarDecl *variable : variables)
      if (variable->getIdentifier() && variable->hasLocalStorage() && !variable->isInitCapture())
        annotate(*variable,
                 annotation::name + variable->getName() + membersOf(variable->getType()));
    for (VarDecl *global : globals)
      if (std::string members = membersOf(global->getType()); !members.empty())
        annotate(function, annotation::name + global->getName() + members);
    if (auto *method = dyn_cast<CXXMethodDecl>(&function);
        method && method->isImplicitObjectMemberFunction())
      if (std::string members = membersOf(method->getThisType()); !members.empty())
        annotate(function, annotation::name + members);
  }

  bool VisitDeclRefExpr(DeclRefExpr *use) override {
    if (auto *variable = dyn_cast<VarDecl>(use->getDecl());
        variable && variable->getIdentifier() && variable->hasGlobalStorage())
      globals.insert(variable);
    return true;
  }

  bool VisitVarDecl(VarDecl *variable) override {
    variables.push_back(variable);
    return true;
  }
  // These are functions of their own.
  bool TraverseLambdaExpr(LambdaExpr *) override { return true; }
  bool TraverseCXXRecordDecl(CXXRecordDecl *) override { return true; }

  bool VisitStmt(Stmt *parent) override {
    SourceLocation previous = parent->getBeginLoc();
    for (Stmt *child : parent->children()) {
      if (!child || child->getBeginLoc().isInvalid())
        continue;
      for (Pragma &pragma : pragmas)
        if (!isa<Expr>(parent) && isBefore(previous, pragma.where) &&
            isBefore(pragma.where, child->getBeginLoc()))
          pragma.isResolved |= markLoop(*child);
      auto *directive = dyn_cast<OMPExecutableDirective>(child);
      previous = (directive && directive->hasAssociatedStmt() ? directive->getRawStmt() : child)
                     ->getEndLoc();
    }
    // A pragma between an OpenMP directive and its loop.
    if (auto *directive = dyn_cast<OMPExecutableDirective>(parent);
        directive && directive->hasAssociatedStmt())
      for (Pragma &pragma : pragmas)
        if (isBefore(directive->getBeginLoc(), pragma.where) &&
            isBefore(pragma.where, directive->getRawStmt()->getBeginLoc()))
          pragma.isResolved |= markLoop(*directive);
    return true;
  }

private:
  std::string membersOf(QualType type) const {
    return describeMembers(type, function.getASTContext());
  }

  bool isBefore(SourceLocation a, SourceLocation b) const {
    return a.isValid() && b.isValid() && sources.isBeforeInTranslationUnit(a, b);
  }

  bool markLoop(Stmt &statement) {
    Stmt *inner = &statement;
    for (Stmt *outer = nullptr; inner && inner != outer;) {
      outer = inner;
      if (auto *directive = dyn_cast<OMPExecutableDirective>(inner))
        inner = directive->hasAssociatedStmt() ? directive->getRawStmt() : nullptr;
      else if (auto *attributed = dyn_cast<AttributedStmt>(inner))
        inner = attributed->getSubStmt();
      else if (auto *labelled = dyn_cast<LabelStmt>(inner))
        inner = labelled->getSubStmt();
      else if (auto *block = dyn_cast<CompoundStmt>(inner); block && inner != &statement)
        inner = lastLoopIn(*block);
    }
    if (!isa_and_nonnull<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(inner))
      return false;
    annotate(function, annotation::loop +
                           Twine(sources.getPresumedLineNumber(statement.getBeginLoc())) + ":" +
                           Twine(sources.getPresumedLineNumber(inner->getBeginLoc())) + ";");
    return true;
  }

  /// The loop in the braces of a parallel region.
  static Stmt *lastLoopIn(CompoundStmt &block) {
    auto found = llvm::find_if(llvm::reverse(block.body()),
                               llvm::IsaPred<ForStmt, WhileStmt, DoStmt, OMPLoopDirective>);
    return found == block.body_rend() ? nullptr : *found;
  }

  FunctionDecl &function;
  const SourceManager &sources;
  MutableArrayRef<Pragma> pragmas;
  SmallVector<VarDecl *> variables;
  llvm::SmallSetVector<VarDecl *, 8> globals;
};

class MarkConsumer : public ASTConsumer, DynamicRecursiveASTVisitor {
public:
  explicit MarkConsumer(Compilation &compilation)
      : compilation(compilation), handler(new StencilPragma) {
    compilation.compiler.getPreprocessor().AddPragmaHandler("tessera", handler);
    compilation.compiler.getPreprocessor().AddPragmaHandler("tessera",
                                                            new StepPragma(compilation.twins));
    ShouldVisitTemplateInstantiations = ShouldVisitImplicitCode = true;
    ShouldWalkTypesOfTypeLocs = false;
  }

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    placeWaitingMarks(/*isLastChance=*/false);
    for (Decl *decl : group)
      TraverseDecl(decl);
    return true;
  }

  void HandleTranslationUnit(ASTContext &) override {
    placeWaitingMarks(/*isLastChance=*/true); // a precompiled header may only declare them
    for (const Pragma &pragma : handler->pragmas)
      if (!pragma.isResolved && !compilation.compiler.getDiagnostics().hasErrorOccurred())
        compilation.diagnostics.report(Severity::Error, pragma.where,
                                       "'#pragma tessera stencil' must be followed by a loop");
  }

private:
  void placeWaitingMarks(bool isLastChance) {
    Decl &unit = *compilation.compiler.getASTContext().getTranslationUnitDecl();
    for (const AnnotateAttr *mark : unit.specific_attrs<AnnotateAttr>())
      waiting.push_back(cast<DeclRefExpr>(*mark->args_begin())->getDecl()->getAsFunction());
    unit.dropAttr<AnnotateAttr>();
    llvm::erase_if(waiting, [&](FunctionDecl *function) {
      bool isReady = function->isDefined() || isLastChance;
      if (isReady)
        for (FunctionDecl *other : function->redecls())
          annotate(*other, annotation::function);
      return isReady;
    });
  }

  bool TraverseDecl(Decl *decl) override {
    // Walking the standard library would cost every file time, so a system header is skipped unless
    // it is known to hold a mark.
    if (!decl ||
        (isInSystemHeader(decl->getLocation()) && !hasAnnotation(*decl, annotation::function) &&
         llvm::none_of(handler->pragmas,
                       [&](const Pragma &pragma) { return isInSystemHeader(pragma.where); })))
      return true;
    return DynamicRecursiveASTVisitor::TraverseDecl(decl);
  }

  bool isInSystemHeader(SourceLocation where) const {
    return compilation.compiler.getSourceManager().isInSystemHeader(where);
  }

  bool VisitFunctionDecl(FunctionDecl *function) override {
    bool takesAll = compilation.options.takeUnmarked && !isInSystemHeader(function->getLocation());
    if (!function->doesThisDeclarationHaveABody() || function->isImplicit())
      return true;
    if (takesAll)
      annotate(*function, annotation::candidate);
    if (takesAll || !handler->pragmas.empty() || hasAnnotation(*function, "tessera."))
      BodyVisitor(*function, handler->pragmas).run(takesAll);
    // Code generation may take the annotations from whichever declaration a caller names.
    // Not to_vector: std::distance over this range also counts attributes of other kinds.
    SmallVector<StringRef> marks;
    for (const AnnotateAttr *attr : function->specific_attrs<AnnotateAttr>())
      if (StringRef text = attr->getAnnotation();
          text == annotation::function || text == annotation::candidate ||
          text.starts_with(annotation::loop) || text.starts_with(annotation::name))
        marks.push_back(text);
    for (StringRef text : marks)
      for (FunctionDecl *other : function->redecls())
        annotate(*other, text);
    return true;
  }

  Compilation &compilation;
  SmallVector<FunctionDecl *> waiting;
  StencilPragma *handler; // the preprocessor owns it
};

} // namespace

std::unique_ptr<ASTConsumer> createMarkConsumer(Compilation &compilation) {
  return std::make_unique<MarkConsumer>(compilation);
}

} // namespace tessera
