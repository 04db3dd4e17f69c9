#include "frontend/twins/MpiConstants.h"

#include "runtime/host/queue/Mpi.h"

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/Decl.h"
#include "clang/Lex/Preprocessor.h"

using namespace clang;

namespace tessera::twins {
namespace {

/// A library makes each constant an enumerator, or a macro for a number.
class MpiReader : public ASTConsumer {
public:
  MpiReader(Preprocessor &preprocessor, Request &request)
      : preprocessor(preprocessor), constants(request.mpiConstants) {}

  void HandleTagDeclDefinition(TagDecl *tag) override {
    if (auto *enumeration = dyn_cast<EnumDecl>(tag))
      for (const EnumConstantDecl *constant : enumeration->enumerators())
        if (constant->getName().starts_with("MPI_") &&
            constant->getInitVal().isRepresentableByInt64())
          constants[constant->getName()] = constant->getInitVal().getExtValue();
  }

  // This consumer's turn comes before that of code generation.
  void HandleTranslationUnit(ASTContext &) override {
    for (const char *name : host::mpiConstantNames) {
      const MacroInfo *macro = preprocessor.getMacroInfo(preprocessor.getIdentifierInfo(name));
      if (int64_t value = 0;
          macro && macro->getNumTokens() == 1 &&
          !StringRef(preprocessor.getSpelling(macro->tokens().front())).getAsInteger(0, value))
        constants[name] = value;
    }
  }

private:
  Preprocessor &preprocessor;
  llvm::StringMap<int64_t> &constants;
};

} // namespace

std::unique_ptr<ASTConsumer> createMpiReader(Preprocessor &preprocessor, Request &request) {
  return std::make_unique<MpiReader>(preprocessor, request);
}

} // namespace tessera::twins
