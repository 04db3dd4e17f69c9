#include "frontend/rules/Names.h"

#include "frontend/rules/Expressions.h"

#include "clang/Lex/Preprocessor.h"
#include "clang/Sema/Lookup.h"

using namespace clang;
using tessera::annotate::Term;

namespace tessera::rules {
namespace {

constexpr unsigned maxMacroDepth = 16;

void collectNamespaces(DeclContext &scope, std::vector<NamespaceDecl *> &found) {
  for (Decl *declaration : scope.decls()) {
    if (auto *space = dyn_cast<NamespaceDecl>(declaration))
      found.push_back(space);
    if (isa<NamespaceDecl, LinkageSpecDecl, ExportDecl>(declaration))
      collectNamespaces(*cast<DeclContext>(declaration), found);
  }
}

DeclarationName nameOf(ASTContext &context, StringRef text) {
  if (StringRef symbol = text; symbol.consume_front("operator"))
    for (int kind = OO_None + 1; kind < NUM_OVERLOADED_OPERATORS; ++kind)
      if (symbol.trim() == getOperatorSpelling(OverloadedOperatorKind(kind)))
        return context.DeclarationNames.getCXXOperatorName(OverloadedOperatorKind(kind));
  return &context.Idents.get(text);
}

std::optional<Term> numberOf(const Expr &value, const ASTContext &context) {
  Expr::EvalResult result;
  if (value.isValueDependent() || !value.EvaluateAsRValue(result, context))
    return std::nullopt;
  if (result.Val.isInt() && result.Val.getInt().isRepresentableByInt64())
    return Term{Term::Integer, std::to_string(result.Val.getInt().getExtValue())};
  if (!result.Val.isFloat() || !result.Val.getFloat().isFinite())
    return std::nullopt;
  SmallString<64> digits;
  result.Val.getFloat().toString(digits, 40);
  return Term{Term::Float, digits.str().str()};
}

template <typename Visitor>
void edit(Term &term, const Visitor &visit) {
  for (Term &statement : term.preceding)
    edit(statement, visit);
  for (Term &operand : term.operands)
    edit(operand, visit);
  visit(term);
}

} // namespace

SmallVector<NamedDecl *> lookUp(Sema &sema, DeclContext *scope, StringRef name) {
  auto [first, rest] = name.split("::");
  DeclarationName wanted = nameOf(sema.Context, first);
  SmallVector<NamedDecl *> found;
  if (sema.getLangOpts().CPlusPlus) {
    LookupResult result(sema, wanted, {}, Sema::LookupOrdinaryName);
    result.suppressDiagnostics();
    sema.LookupQualifiedName(result, scope);
    for (NamedDecl *declaration : result)
      found.push_back(declaration->getUnderlyingDecl());
  } else if (NamedDecl *declaration =
                 sema.LookupSingleName(sema.TUScope, wanted, {}, Sema::LookupOrdinaryName)) {
    found.push_back(declaration);
  }
  if (rest.empty() || found.empty())
    return found;
  Decl *outer = found.front();
  if (auto *generic = dyn_cast<ClassTemplateDecl>(outer))
    outer = generic->getTemplatedDecl();
  if (auto *alias = dyn_cast<TypedefNameDecl>(outer))
    outer = alias->getUnderlyingType()->getAsTagDecl();
  if (auto *tag = dyn_cast_or_null<TagDecl>(outer))
    outer = tag->getDefinition();
  if (!isa_and_present<NamespaceDecl, TagDecl>(outer))
    return {};
  return lookUp(sema, cast<DeclContext>(outer), rest);
}

Names::Names(Sema &sema, Diagnostics &diagnostics, const Overloads &overloads)
    : sema(sema), diagnostics(diagnostics), overloads(overloads) {
  if (sema.getLangOpts().CPlusPlus)
    collectNamespaces(*sema.Context.getTranslationUnitDecl(), namespaces);
}

void Names::findScopes(const RuleSource &rule) {
  const SourceManager &sources = sema.SourceMgr;
  where = sources.getExpansionLoc(rule.source.literal->getBeginLoc());
  scopes.clear();
  for (NamespaceDecl *space : llvm::reverse(namespaces))
    if (space->getRBraceLoc().isValid() &&
        sources.isPointWithin(where, sources.getExpansionLoc(space->getBeginLoc()),
                              sources.getExpansionLoc(space->getRBraceLoc())))
      scopes.insert(space);
  scopes.insert(sema.Context.getTranslationUnitDecl());
  rule.syntax.left.walk([&](const Term &term) {
    for (const Overload *overload : overloads.declared(term.text)) {
      for (const Slot &slot : overload->slots)
        if (EnumDecl *enumeration = slot.value->getAsEnumDecl();
            enumeration && enumeration->getDefinition())
          scopes.insert(enumeration->getDefinition());
      for (DeclContext *scope = overload->function->getDeclContext(); scope;
           scope = scope->getParent())
        if (isa<NamespaceDecl, RecordDecl>(scope))
          scopes.insert(scope);
    }
  });
}

Names::Meaning Names::expand(const MacroInfo &macro, unsigned depth) {
  ArrayRef<Token> tokens = macro.tokens();
  while (tokens.size() > 2 && tokens.front().is(tok::l_paren) && tokens.back().is(tok::r_paren))
    tokens = tokens.drop_front().drop_back();
  bool isNegated = tokens.size() == 2 && tokens.front().is(tok::minus);
  if (tokens.size() != 1U + isNegated || depth > maxMacroDepth)
    return {};
  const Token &token = tokens.back();
  if (token.is(tok::identifier) && !isNegated)
    return find(token.getIdentifierInfo()->getName(), depth + 1).value_or(Meaning{});
  Expr *value = token.is(tok::numeric_constant) ? sema.ActOnNumericConstant(token).get()
                : token.is(tok::char_constant)  ? sema.ActOnCharacterConstant(token).get()
                                                : nullptr;
  if (value && isNegated)
    value = sema.CreateBuiltinUnaryOp(where, UO_Minus, value).get();
  return value ? Meaning{value->getType(), numberOf(*value, sema.Context)} : Meaning{};
}

std::optional<Names::Meaning> Names::find(StringRef name, unsigned depth) {
  Preprocessor &preprocessor = sema.PP;
  IdentifierInfo *identifier = preprocessor.getIdentifierInfo(name);
  const MacroInfo *macro = preprocessor.getMacroDefinitionAtLoc(identifier, where).getMacroInfo();
  if (!macro)
    macro = preprocessor.getMacroInfo(identifier);
  // A library may define a macro as its own name, so that `#ifdef` finds a constant.
  if (macro && macro->isObjectLike() &&
      !(macro->getNumTokens() == 1 && macro->tokens().front().is(tok::identifier) &&
        macro->tokens().front().getIdentifierInfo() == identifier))
    return expand(*macro, depth);

  ASTContext &context = sema.Context;
  for (DeclContext *scope : scopes)
    for (NamedDecl *declaration : lookUp(sema, scope, name)) {
      if (auto *enumerator = dyn_cast<EnumConstantDecl>(declaration)) {
        Meaning meaning{enumerator->getType()};
        if (!enumerator->getDeclContext()->isDependentContext() &&
            enumerator->getInitVal().isRepresentableByInt64())
          meaning.number =
              Term{Term::Integer, std::to_string(enumerator->getInitVal().getExtValue())};
        return meaning;
      }
      if (auto *variable = dyn_cast<VarDecl>(declaration)) {
        QualType type = variable->getType().getNonReferenceType();
        bool isConstant = type.isConstant(context);
        const Expr *initial = isConstant ? variable->getAnyInitializer() : nullptr;
        return Meaning{type, initial ? numberOf(*initial, context) : std::nullopt, variable,
                       isConstant};
      }
      if (auto *function = dyn_cast<FunctionDecl>(declaration))
        return Meaning{function->getType(), std::nullopt, function, false};
    }
  return std::nullopt;
}

/// A constant that no call could pass there only happens to have the name of a variable.
bool Names::couldStandAt(const Meaning &meaning, const Term &call, size_t position) {
  Expressions build(sema, where);
  return llvm::any_of(overloads.declared(call.text), [&](const Overload *overload) {
    SmallVector<const Slot *> inputs = overload->inputs();
    if (position >= inputs.size())
      return false;
    QualType wanted = inputs[position]->value;
    if (meaning.type.isNull() || meaning.type->isDependentType() || wanted->isDependentType())
      return true;
    if (meaning.type->isArithmeticType() && wanted->isScalarType())
      return !wanted->isPointerType() &&
             (wanted->isFloatingType() || !meaning.type->isFloatingType());
    return sema.Context.hasSameUnqualifiedType(meaning.type, wanted) ||
           (wanted->isScalarType() && meaning.type->isScalarType()) ||
           (sema.getLangOpts().CPlusPlus && wanted->isRecordType() && build.isValid([&] {
             return build.convert(build.any(meaning.type, VK_LValue), wanted);
           }));
  });
}

bool Names::resolve(RuleSource &rule) {
  findScopes(rule);
  bool isUsable = true;
  auto refuse = [&](Severity severity, const Term &term, const Twine &message) {
    if (std::exchange(isUsable, false))
      diagnostics.report(severity, rule.source.locate(sema.Context, term.offset),
                         "'" + term.text + "' " + message);
  };
  auto replace = [](Term &term, const Term &number) {
    term = {number.kind, number.text, term.offset, {}, std::move(term.preceding)};
  };

  edit(rule.syntax.left, [&](Term &call) {
    for (auto [position, term] : llvm::enumerate(call.operands)) {
      if (term.kind != Term::Variable || llvm::is_contained(rule.variables, term.text))
        continue;
      std::optional<Meaning> meaning = find(term.text);
      bool isConstant = meaning && meaning->isConstant && couldStandAt(*meaning, call, position);
      auto isAbout = [&](const Term &fact) { return fact.operands.front().text == term.text; };
      if (isConstant && meaning->number && llvm::none_of(rule.syntax.facts, isAbout))
        replace(term, *meaning->number);
      else if (isConstant)
        refuse(Severity::Warning, term,
               "is a constant of the program, but no plain number, so this rule never matches; if "
               "it is meant as a variable, list it in TESSERA_VARIABLES");
      else if (StringRef(term.text).contains("::"))
        refuse(Severity::Error, term, "is not a constant that can stand here");
    }
  });

  std::vector<const Term *> free = rule.syntax.freeNames();
  auto resolveFree = [&](Term &term) {
    if (term.kind != Term::Global && !llvm::is_contained(free, &term))
      return;
    std::optional<Meaning> meaning = find(term.text);
    if (meaning && meaning->number && term.kind != Term::Global)
      return replace(term, *meaning->number);
    if (!meaning || !meaning->global)
      return refuse(Severity::Error, term, "is neither a number nor a global of the program");
    term.kind = Term::Global;
    rule.globals[term.text] = meaning->global;
  };
  if (rule.syntax.condition)
    edit(*rule.syntax.condition, resolveFree);
  edit(rule.syntax.right, resolveFree);
  return isUsable;
}

} // namespace tessera::rules
