// Describes ops and their types for annotate/: layouts, symbols, and what the ABI does to each
// parameter.
#pragma once

#include "annotate/Library.h"
#include "frontend/rules/Overloads.h"

#include "clang/AST/GlobalDecl.h"

namespace clang {
class CodeGenerator;
} // namespace clang
namespace llvm {
class LLVMContext;
} // namespace llvm

namespace tessera::rules {

/// The ops that a C type has in place of special members. Any may be null.
struct Lifecycle {
  const Overload *init = nullptr, *clear = nullptr, *copy = nullptr;
};

class Describer {
public:
  Describer(clang::CompilerInstance &compiler, Diagnostics &diagnostics,
            annotate::Library &library);
  ~Describer();

  /// The index in the library, or `none` if the function is passed in a way that we can't follow.
  int describe(const Overload &overload);
  int describe(clang::QualType type);
  const annotate::ValueType &operator[](clang::QualType type) {
    return library.types[describe(type)];
  }
  /// Learns what the op shows about the types that it writes.
  void noteOutputs(const Overload &overload);
  Lifecycle lifecycleOf(clang::QualType type) { return lifecycles.lookup(describe(type)); }
  std::string symbolOf(clang::GlobalDecl declaration);

  /// Adds the special members, once no more of them will be used.
  void finish();

private:
  bool describeAbi(const Overload &overload, annotate::Op &op);
  void addDestructors(const clang::CXXRecordDecl &record, annotate::ValueType &type);

  clang::Sema &sema;
  Diagnostics &diagnostics;
  annotate::Library &library;
  /// Clang's own code generator is out of a plugin's reach. This one only answers questions.
  std::unique_ptr<llvm::LLVMContext> scratchContext;
  std::unique_ptr<clang::CodeGenerator> generator;
  llvm::DenseMap<const Overload *, int> ops;
  llvm::DenseMap<int, Lifecycle> lifecycles;
  llvm::MapVector<const clang::Type *, int> types;
};

} // namespace tessera::rules
