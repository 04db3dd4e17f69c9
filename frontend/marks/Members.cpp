#include "frontend/marks/Members.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclCXX.h"
#include "clang/AST/RecordLayout.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/Support/FormatVariadic.h"

using namespace clang;

namespace tessera {
namespace {

constexpr unsigned deepestMember = 3;
constexpr size_t mostMembers = 128;

/// A struct that is yet to be listed.
struct Part {
  QualType type;
  /// The offsets up to the last pointer on the way to it, and its own from there.
  std::string route;
  int64_t offset = 0;
  std::string name;
  unsigned depth = 0;
};

/// The library's classes have no members that a user would know.
const RecordDecl *usersRecordOf(QualType type, const ASTContext &context) {
  const RecordDecl *record = type->isDependentType() ? nullptr : type->getAsRecordDecl();
  record = record ? record->getDefinition() : nullptr;
  return record && record->isCompleteDefinition() && !record->isInvalidDecl() &&
                 !context.getSourceManager().isInSystemHeader(record->getLocation())
             ? record
             : nullptr;
}

bool holdsCells(const FieldDecl *member) {
  return !member->getType().getNonReferenceType()->isArithmeticType();
}

} // namespace

std::string describeMembers(QualType type, const ASTContext &context) {
  std::string text;
  // Breadth first, so that it is the far members which go unnamed.
  SmallVector<Part> parts = {{type}};
  for (size_t next = 0; next < parts.size(); ++next) {
    Part part = parts[next];
    if (part.type->isPointerOrReferenceType()) {
      part.route += std::to_string(std::exchange(part.offset, 0)) + "*";
      part.type = part.type->getPointeeType();
    }
    const RecordDecl *record = usersRecordOf(part.type, context);
    if (!record || part.depth == deepestMember)
      continue;
    const ASTRecordLayout &layout = context.getASTRecordLayout(record);
    if (const auto *derived = dyn_cast<CXXRecordDecl>(record))
      for (const CXXBaseSpecifier &base : derived->bases())
        if (!base.isVirtual())
          parts.push_back(
              {base.getType(), part.route,
               part.offset +
                   layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl()).getQuantity(),
               part.name, part.depth});
    bool isGridClass = llvm::count_if(record->fields(), holdsCells) == 1;
    for (const FieldDecl *member : record->fields()) {
      if (parts.size() > mostMembers || member->isBitField() ||
          member->getType()->isIncompleteType())
        continue;
      bool isNamed = member->getIdentifier() && !member->getName().starts_with("__") &&
                     !(isGridClass && holdsCells(member));
      parts.push_back(
          {member->getType(), part.route,
           part.offset + context.toCharUnitsFromBits(layout.getFieldOffset(member->getFieldIndex()))
                             .getQuantity(),
           isNamed ? (part.name + "." + member->getName()).str() : part.name, part.depth + 1});
      // Only an array is indexed where it lies. Other members are named by what is loaded from
      // them.
      text += llvm::formatv(";{0}{1}{2}:{3}:{4}", part.route, parts.back().offset,
                            member->getType()->isArrayType() ? "" : "*",
                            member->getType()->isReferenceType()
                                ? 8
                                : context.getTypeSizeInChars(member->getType()).getQuantity(),
                            parts.back().name);
    }
  }
  return text;
}

} // namespace tessera
