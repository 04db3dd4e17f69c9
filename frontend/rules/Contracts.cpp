#include "frontend/rules/Contracts.h"

#include "clang/Basic/DiagnosticFrontend.h"
#include "clang/Sema/Sema.h"

using namespace clang;
using namespace tessera::annotate;

namespace tessera::rules {
namespace {

/// Positions count `this`, which an op's list may leave out.
int firstListed(const Mark &mark) {
  const auto *method = dyn_cast<CXXMethodDecl>(mark.function);
  return method && method->isImplicitObjectMemberFunction() &&
         mark.syntax.entries.size() <= method->getNumParams();
}

class ClaimReader {
public:
  ClaimReader(Sema &sema, const Claim &claim, Mark &mark) : sema(sema), claim(claim), mark(mark) {}

  void read() {
    Contract &contract = mark.contract;
    if (claim.attribute == "tessera_preserves")
      return readPreserves();
    for (Quoted source : claim.strings) {
      if (claim.attribute != "tessera_guarantees" && claim.attribute != "tessera_assumes") {
        contract.unchanged.push_back(position(source, source.text(), 0));
        continue;
      }
      auto parsed = parseClaim(source.text());
      if (const auto *problem = std::get_if<SyntaxError>(&parsed))
        return error(source, problem->offset, problem->message);
      const ClaimSyntax &syntax = std::get<ClaimSyntax>(parsed);
      bool guarantees = claim.attribute == "tessera_guarantees";
      Guarantee guarantee{fact(source, syntax.fact, guarantees)};
      for (const Term &premise : syntax.premises)
        guarantee.premises.push_back(fact(source, premise, false));
      if (guarantees)
        contract.guarantees.push_back(std::move(guarantee));
      else if (syntax.premises.empty())
        contract.assumptions.push_back(guarantee.fact);
      else
        error(source, syntax.premises.front().offset, "an assumption can't have a condition");
    }
  }

private:
  void error(Quoted source, unsigned offset, const Twine &message) {
    sema.Diag(source.locate(sema.Context, offset), diag::err_fe_backend_plugin) << message.str();
  }

  /// By the name in the declaration, or else in the op's list.
  int position(Quoted source, StringRef name, unsigned offset) {
    const auto *method = dyn_cast<CXXMethodDecl>(claim.function);
    int first = method && method->isImplicitObjectMemberFunction();
    if (first && name == "this")
      return 0;
    for (auto [index, parameter] : llvm::enumerate(claim.function->parameters()))
      if (parameter->getName() == name)
        return first + int(index);
    for (auto [index, entry] : llvm::enumerate(mark.syntax.entries))
      if (entry.name == name)
        return firstListed(mark) + int(index);
    error(source, offset, "this function has no parameter named '" + name + "'");
    return none;
  }

  Fact fact(Quoted source, const Term &term, bool mayBeResult) {
    if (!term.operands.empty())
      return {term.text, position(source, term.operands[0].text, term.operands[0].offset)};
    if (!mayBeResult || claim.function->getReturnType()->isVoidType())
      error(source, term.offset,
            "name the parameter that is " + term.text + ", as in '" + term.text + "(x)'");
    return {term.text};
  }

  /// The output is the op's marked one, or else the result, or else the first input.
  void readPreserves() {
    if (claim.strings.size() < 2)
      return error(claim.strings[0], 0,
                   "'tessera_preserves' takes a property, and then the inputs that must have it");
    Guarantee guarantee{{claim.strings[0].text().str()}};
    for (Quoted input : llvm::drop_begin(claim.strings))
      guarantee.premises.push_back({guarantee.fact.property, position(input, input.text(), 0)});
    auto output = llvm::find_if(mark.syntax.entries, [](const OpSyntax::Entry &entry) {
      return entry.marker.value_or(Mode::In) != Mode::In;
    });
    if (output != mark.syntax.entries.end())
      guarantee.fact.subject = firstListed(mark) + int(output - mark.syntax.entries.begin());
    else if (claim.function->getReturnType()->isVoidType())
      guarantee.fact.subject = guarantee.premises.front().subject;
    mark.contract.guarantees.push_back(std::move(guarantee));
  }

  Sema &sema;
  const Claim &claim;
  Mark &mark;
};

} // namespace

void addContracts(Sema &sema, ArrayRef<Claim> claims, std::vector<Mark> &marks) {
  llvm::DenseMap<const Decl *, size_t> markOf;
  for (auto [number, mark] : llvm::enumerate(marks)) {
    markOf.try_emplace(mark.function->getCanonicalDecl(), number);
    for (auto [index, entry] : llvm::enumerate(mark.syntax.entries))
      if (entry.isUnchanged)
        mark.contract.unchanged.push_back(firstListed(mark) + int(index));
  }
  for (const Claim &claim : claims) {
    auto [entry, isNew] = markOf.try_emplace(claim.function->getCanonicalDecl(), marks.size());
    if (isNew)
      marks.push_back(
          {claim.strings.front(), {claim.function->getNameAsString()}, claim.function, false});
    ClaimReader(sema, claim, marks[entry->second]).read();
  }
}

} // namespace tessera::rules
