#include "frontend/tool/SourceLoops.h"

#include "frontend/marks/Annotations.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/StmtOpenMP.h"
#include "clang/Lex/Lexer.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace tessera::tool {

Position positionOf(const SourceManager &sources, SourceLocation where) {
  if (where.isInvalid())
    return {};
  auto [id, offset] = sources.getDecomposedExpansionLoc(where);
  OptionalFileEntryRef file = sources.getFileEntryRefForID(id);
  if (!file)
    return {};
  return {sources.getFileManager().getCanonicalName(*file).str(), sources.getLineNumber(id, offset),
          sources.getColumnNumber(id, offset)};
}

namespace {

constexpr auto isLoop = llvm::IsaPred<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>;

/// A loop, an OpenMP directive or a marked function.
struct Construct {
  Lines lines;
  std::string function;
  bool isMarked = false;
  std::optional<Position> markAt;
};

class Index : public DynamicRecursiveASTVisitor {
public:
  Index(ASTContext &context, Findings &findings)
      : context(context), sources(context.getSourceManager()), findings(findings) {}

  /// What starts there, or else the first thing on that line.
  const Construct *find(const Position &where) const {
    auto found = constructs.find(where);
    if (found == constructs.end())
      found = constructs.lower_bound({where.file, where.line, 0});
    return found != constructs.end() && found->first.file == where.file &&
                   found->first.line == where.line
               ? &found->second
               : nullptr;
  }

  bool isInMarkedCode(const Position &where) const {
    return llvm::any_of(llvm::make_second_range(constructs), [&](const Construct &construct) {
      return construct.isMarked && construct.lines.contains(where);
    });
  }

  /// Where the definition of each function starts, by the line of its name.
  std::map<Position, Position> definitions;

  bool TraverseDecl(Decl *decl) override {
    if (!decl || sources.isInSystemHeader(decl->getLocation()))
      return true;
    auto *entered = dyn_cast<FunctionDecl>(decl);
    llvm::SaveAndRestore inside(function, entered ? entered : function);
    llvm::SaveAndRestore insideNamed(named, entered ? entered : named);
    if (entered && entered->doesThisDeclarationHaveABody())
      addDefinition(*entered);
    if (entered && entered->doesThisDeclarationHaveABody() && hasMark(annotation::function, ""))
      for (SourceLocation start : {decl->getLocation(), entered->getBody()->getBeginLoc()})
        add(start, decl->getSourceRange()).isMarked = true;
    return DynamicRecursiveASTVisitor::TraverseDecl(decl);
  }

  bool TraverseLambdaExpr(LambdaExpr *lambda) override {
    llvm::SaveAndRestore<FunctionDecl *> inside(function, lambda->getCallOperator());
    return DynamicRecursiveASTVisitor::TraverseLambdaExpr(lambda);
  }

  bool VisitStmt(Stmt *statement) override {
    if (!function || (!isLoop(statement) && !isa<OMPExecutableDirective>(statement)))
      return true;
    Stmt *body = underDirectives(statement);
    Construct &construct =
        add(statement->getBeginLoc(), {statement->getBeginLoc(), body->getEndLoc()});
    // A loop's mark goes after its directives, since those may stand inside an #ifdef.
    Stmt *loop = body, *marked = body;
    if (auto *block = dyn_cast<CompoundStmt>(body)) {
      marked = statement;
      for (Stmt *child : block->body())
        loop = isLoop(underDirectives(child)) ? underDirectives(child) : loop;
    }
    if (!isLoop(loop))
      return true;
    std::string line = ":" + std::to_string(positionOf(sources, loop->getBeginLoc()).line) + ";";
    construct.isMarked |= hasMark(annotation::function, "") || hasMark(annotation::loop, line);
    construct.markAt = placeForMark(marked->getBeginLoc());
    return true;
  }

private:
  static Stmt *underDirectives(Stmt *statement) {
    for (;;) {
      auto *directive = dyn_cast<OMPExecutableDirective>(statement);
      if (directive && directive->hasAssociatedStmt())
        statement = directive->getRawStmt();
      else if (auto *attributed = dyn_cast<AttributedStmt>(statement))
        statement = attributed->getSubStmt();
      else
        return statement;
    }
  }

  std::optional<Position> placeForMark(SourceLocation start) {
    Position where = positionOf(sources, start);
    if (where.file.empty() || !(start.isFileID() || Lexer::isAtStartOfMacroExpansion(
                                                        start, sources, context.getLangOpts())))
      return std::nullopt;
    keepText(where, start);
    return where;
  }

  void keepText(const Position &where, SourceLocation location) {
    if (!where.file.empty() && !findings.texts.contains(where.file))
      findings.texts[where.file] =
          sources.getBufferData(sources.getFileID(sources.getExpansionLoc(location)));
  }

  void addDefinition(const FunctionDecl &definition) {
    const Decl *whole = definition.getDescribedFunctionTemplate();
    if (const auto *linkage = dyn_cast<LinkageSpecDecl>(definition.getLexicalDeclContext());
        linkage && !linkage->hasBraces())
      whole = linkage;
    Position name = positionOf(sources, definition.getLocation());
    if (std::optional<Position> start = placeForMark((whole ? whole : &definition)->getBeginLoc()))
      definitions.try_emplace({name.file, name.line}, *start);
  }

  bool hasMark(StringRef prefix, StringRef suffix) const {
    return llvm::any_of(function->specific_attrs<AnnotateAttr>(), [&](const AnnotateAttr *attr) {
      return attr->getAnnotation().starts_with(prefix) && attr->getAnnotation().ends_with(suffix);
    });
  }

  Construct &add(SourceLocation start, SourceRange range) {
    Position where = positionOf(sources, start);
    Position first = positionOf(sources, range.getBegin());
    Position last = positionOf(sources, sources.getExpansionRange(range.getEnd()).getEnd());
    keepText(where, start);
    Lines lines{where.file, first.file == where.file ? first.line : where.line,
                last.file == where.file ? last.line : where.line};
    return constructs.try_emplace(where, lines, named ? named->getNameAsString() : "")
        .first->second;
  }

  ASTContext &context;
  const SourceManager &sources;
  Findings &findings;
  /// The innermost function, and the innermost that is not a lambda.
  FunctionDecl *function = nullptr, *named = nullptr;
  std::map<Position, Construct> constructs;
};

} // namespace

void placeInSource(ASTContext &context, Findings &findings, Outline &outline) {
  Index index(context, findings);
  index.TraverseAST(context);
  for (auto &[symbol, body] : outline.functions)
    if (auto found = index.definitions.find(body.where); found != index.definitions.end())
      body.markAt = found->second;
  for (Body &loop : outline.loops)
    if (const Construct *own = index.find(loop.where)) {
      loop.markAt = own->markAt;
      if (!own->function.empty())
        loop.function = own->function;
    }
  for (Finding &finding : findings.loops) {
    const Construct *own = index.find(finding.where);
    finding.source = {own ? own->lines
                          : Lines{finding.where.file, finding.where.line, finding.where.line}};
    // The IR may have had the loop inlined into a caller.
    if (own && !own->function.empty())
      finding.function = own->function;
    finding.isMarked = index.isInMarkedCode(finding.where);
    finding.markAt = own ? own->markAt : std::nullopt;
    for (const SweepShape &sweep : finding.sweeps) {
      const Construct *called = index.find(sweep.where);
      if (called && llvm::none_of(finding.source,
                                  [&](const Lines &shown) { return shown.contains(sweep.where); }))
        finding.source.push_back(called->lines);
    }
  }
}

} // namespace tessera::tool
