#include "frontend/rules/Describer.h"

#include "clang/AST/DeclTemplate.h"
#include "clang/AST/RecordLayout.h"
#include "clang/CodeGen/CGFunctionInfo.h"
#include "clang/CodeGen/CodeGenABITypes.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Sema/Sema.h"
#include "llvm/IR/LLVMContext.h"

using namespace clang;
using namespace tessera::annotate;
using CodeGen::ABIArgInfo;

namespace tessera::rules {
namespace {

constexpr size_t maxFields = 256;

/// Lists the scalars of a type, and notices its pointers.
class FieldLister {
public:
  explicit FieldLister(const ASTContext &context) : context(context) {}

  void add(QualType type, uint64_t offset, uint64_t count = 1) {
    uint64_t size = context.getTypeSizeInChars(type).getQuantity();
    if (const ConstantArrayType *array = context.getAsConstantArrayType(type))
      return add(array->getElementType(), offset, count * array->getZExtSize());
    if (type->isIncompleteArrayType()) {
      isOpen = true;
    } else if (const auto *complex = type->getAs<ComplexType>()) {
      add(complex->getElementType(), offset, 2 * count);
    } else if (const RecordDecl *record = type->getAsRecordDecl()) {
      for (uint64_t index = 0; index < count && (index == 0 || index + fields.size() <= maxFields);
           ++index)
        addRecord(*record, offset + index * size);
      isTooLong |= count > maxFields;
    } else if (const auto *vector = type->getAs<VectorType>();
               vector && count == 1 && !type->isExtVectorBoolType()) {
      add(vector->getElementType(), offset, vector->getNumElements());
    } else if (type->isRealFloatingType() && count == 1 &&
               &context.getFloatTypeSemantics(type) == &llvm::APFloat::x87DoubleExtended()) {
      fields.push_back({Field::Float, offset, 10});
    } else {
      bool isPointer = type->hasPointerRepresentation() && !type->isNullPtrType();
      hasPointers |= isPointer || (type->isAtomicType() && size >= 8);
      Field::Kind kind =
          type->isRealFloatingType() && (size == 4 || size == 8) ? Field::Float
          : isPointer || (type->isIntegralOrEnumerationType() && !type->isBitIntType())
              ? Field::Integer
              : Field::Bytes;
      if (count > 0)
        fields.push_back({kind, offset, size, count});
    }
  }

  std::vector<Field> take() {
    return isTooLong || fields.size() > maxFields ? std::vector<Field>() : std::move(fields);
  }

  bool hasPointers = false;
  bool isOpen = false; // an object may be larger than the type

private:
  void addRecord(const RecordDecl &record, uint64_t offset) {
    const ASTRecordLayout &layout = context.getASTRecordLayout(&record);
    size_t first = fields.size();
    if (const auto *derived = dyn_cast<CXXRecordDecl>(&record)) {
      for (const CXXBaseSpecifier &specifier : derived->bases()) {
        const CXXRecordDecl *base = specifier.getType()->getAsCXXRecordDecl();
        isOpen |= specifier.isVirtual();
        if (!specifier.isVirtual())
          addRecord(*base, offset + layout.getBaseClassOffset(base).getQuantity());
      }
    }
    for (const FieldDecl *member : record.fields()) {
      uint64_t bit = layout.getFieldOffset(member->getFieldIndex());
      if (!member->isBitField())
        add(member->getType(), offset + bit / 8);
      else if (!member->isUnnamedBitField())
        fields.push_back(
            {Field::Bytes, offset + bit / 8, (bit % 8 + member->getBitWidthValue() + 7) / 8});
    }
    if (record.isUnion())
      for (Field &field : llvm::drop_begin(fields, first))
        field.kind = Field::Bytes;
  }

  const ASTContext &context;
  std::vector<Field> fields;
  bool isTooLong = false;
};

/// Finds the types of the objects that an object's pointers may lead to.
class HeldTypes {
public:
  explicit HeldTypes(QualType type) { add(type, false); }

  bool contains(const Type *type) const { return isAnything || seen.contains({type, true}); }

private:
  void add(QualType sugared, bool isHeld) {
    const Type *type = sugared.getCanonicalType()
                           ->getBaseElementTypeUnsafe()
                           ->getCanonicalTypeUnqualified()
                           .getTypePtr();
    if (isAnything || !seen.insert({type, isHeld}).second)
      return;
    if (type->isPointerOrReferenceType())
      return add(type->getPointeeType(), true);
    const RecordDecl *record = type->getAsRecordDecl();
    const auto *object = dyn_cast_or_null<CXXRecordDecl>(record);
    if (isHeld && (type->isIncompleteType() || (object && object->isPolymorphic()))) {
      isAnything = true;
    } else if (record && record->getDefinition()) {
      // A container's nodes may not name the type of its elements.
      if (const auto *generic = dyn_cast<ClassTemplateSpecializationDecl>(record))
        for (const TemplateArgument &argument : generic->getTemplateArgs().asArray())
          if (argument.getKind() == TemplateArgument::Type &&
              !argument.getAsType()->isIncompleteType())
            add(argument.getAsType(), true);
      addParts(*record->getDefinition(), isHeld);
    }
  }

  void addParts(const RecordDecl &record, bool isHeld) {
    for (const FieldDecl *field : record.fields())
      add(field->getType(), isHeld);
    if (const auto *derived = dyn_cast<CXXRecordDecl>(&record))
      for (const CXXBaseSpecifier &base : derived->bases()) {
        seen.insert({base.getType().getCanonicalType().getTypePtr(), isHeld});
        addParts(*base.getType()->getAsRecordDecl()->getDefinition(), isHeld);
      }
  }

  llvm::DenseSet<std::pair<const Type *, unsigned>> seen;
  bool isAnything = false;
};

/// The number of IR arguments, if they are simply the pieces of the value.
std::optional<unsigned> countPieces(const ABIArgInfo &info) {
  if (info.isIgnore())
    return 0;
  if (!(info.isDirect() || info.isExtend()) || info.getPaddingType())
    return std::nullopt;
  auto *pieces = dyn_cast<llvm::StructType>(info.getCoerceToType());
  return pieces && info.isDirect() && info.getCanBeFlattened() ? pieces->getNumElements() : 1;
}

/// Such an object changes address in a call, and the callee destroys it.
bool hasTrivialAbiOnly(QualType type) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  return record && record->canPassInRegisters() &&
         (record->hasNonTrivialDestructor() || record->hasNonTrivialCopyConstructor() ||
          record->hasNonTrivialMoveConstructor());
}

} // namespace

Describer::Describer(CompilerInstance &compiler, Diagnostics &diagnostics, Library &library)
    : sema(compiler.getSema()), diagnostics(diagnostics), library(library),
      scratchContext(std::make_unique<llvm::LLVMContext>()),
      // The file's name is part of each internal symbol under -funique-internal-linkage-names.
      generator(CreateLLVMCodeGen(compiler, compiler.getFrontendOpts().Inputs.front().getFile(),
                                  *scratchContext)) {
  generator->Initialize(sema.Context);
}

Describer::~Describer() = default;

std::string Describer::symbolOf(GlobalDecl declaration) {
  // Unnamed types get numbers in the order in which each code generator meets them.
  StringRef symbol = generator->GetMangledName(declaration);
  return symbol.contains("$_") ? "" : symbol.str();
}

int Describer::describe(QualType type) {
  ASTContext &context = sema.Context;
  auto [entry, isNew] =
      types.try_emplace(type.getCanonicalType().getTypePtr(), library.types.size());
  int index = entry->second;
  if (!isNew)
    return index;
  ValueType described{.name = type.getAsString(context.getPrintingPolicy()),
                      .kind = ValueType::Managed,
                      .reach = Reach::Owned};
  if (sema.isCompleteType({}, type)) {
    FieldLister lister(context);
    lister.add(type, 0);
    const CXXRecordDecl *record = context.getBaseElementType(type)->getAsCXXRecordDecl();
    bool isOpen =
        lister.isOpen || (record && record->isPolymorphic() && !record->isEffectivelyFinal());
    bool isNumber =
        type->isRealFloatingType() || (type->isIntegralOrEnumerationType() &&
                                       !type->isBitIntType() && context.getTypeSize(type) <= 64);
    if (isNumber || type->isPointerType())
      described.kind = ValueType::Scalar;
    else if (!record || (record->canPassInRegisters() && !hasTrivialAbiOnly(type)))
      described.kind = ValueType::Trivial;
    // An object that is copied as bytes shares its memory with its copies, and so is no owner.
    bool isOwner = type.isDestructedType() && !(record && record->hasTrivialCopyConstructor() &&
                                                record->hasSimpleCopyConstructor());
    if (!lister.hasPointers && !isOpen)
      described.reach = Reach::Bytes;
    else if (!isOwner && !isOpen)
      described.reach = Reach::Borrowed;
    described.fields = lister.take();
    described.alignment = context.getTypeAlignInChars(type).getQuantity();
    described.isSigned = type->isSignedIntegerOrEnumerationType();
    if (QualType pointee = type->getPointeeType();
        type->isPointerType() && pointee->isObjectType() && !pointee->isIncompleteType() &&
        !pointee->isVariablyModifiedType()) {
      FieldLister behind(context);
      behind.add(pointee, 0);
      const CXXRecordDecl *object = pointee->getAsCXXRecordDecl();
      described.pointsToBytes =
          !behind.hasPointers && !behind.isOpen && !(object && object->isPolymorphic());
    }
    if (!isOpen) {
      described.size = context.getTypeSizeInChars(type).getQuantity();
      described.dataSize = type->isRealFloatingType()
                               ? described.fields.front().size
                               : context.getTypeInfoDataSizeInChars(type).Width.getQuantity();
    }
  }
  library.types.push_back(std::move(described));
  return index;
}

bool Describer::describeAbi(const Overload &overload, Op &op) {
  FunctionDecl *function = overload.function;
  auto isPassable = [&](QualType type) {
    return type->isVoidType() || type->isReferenceType() ||
           (sema.isCompleteType({}, type) && !hasTrivialAbiOnly(type) && !type->isSizelessType());
  };
  if (!isPassable(function->getReturnType()) ||
      !llvm::all_of(overload.slots, [&](const Slot &slot) { return isPassable(slot.declared); }) ||
      llvm::any_of(function->parameters(),
                   [](const ParmVarDecl *p) { return p->hasAttr<PassObjectSizeAttr>(); }))
    return false;

  auto prototype = sema.Context.getCanonicalType(function->getType()).getAs<FunctionProtoType>();
  if (!prototype || prototype.getTypePtr()->getCallConv() != CC_C)
    return false;
  const auto *method = dyn_cast<CXXMethodDecl>(function);
  const CodeGen::CGFunctionInfo &abi =
      overload.hasObject() ? CodeGen::arrangeCXXMethodType(generator->CGM(), method->getParent(),
                                                           prototype.getTypePtr(), method)
                           : CodeGen::arrangeFreeFunctionType(generator->CGM(), prototype);

  const ABIArgInfo &result = abi.getReturnInfo();
  op.resultInMemory = result.isIndirect();
  if (op.resultInMemory ? result.isSRetAfterThis() : !countPieces(result))
    return false;
  op.resultOffset = result.isDirect() ? result.getDirectOffset() : 0;
  if (!overload.result->isVoidType())
    op.result = describe(overload.result);

  unsigned next = op.resultInMemory;
  for (auto [slot, argument] : llvm::zip(overload.slots, abi.arguments())) {
    const ABIArgInfo &info = argument.info;
    Parameter parameter{
        .name = slot.name, .type = describe(slot.value), .mode = slot.mode, .argument = next};
    if (slot.isMarked) {
      parameter.passing = Parameter::Address;
      parameter.duty = slot.duty;
      parameter.mayBeArray = slot.declared->isPointerType() && slot.value->isArithmeticType();
    } else if (info.isIndirect() && !info.getPaddingType()) {
      parameter.passing = Parameter::Temporary;
    } else if (std::optional<unsigned> count = countPieces(info)) {
      parameter.count = *count;
      parameter.offset = info.isDirect() ? info.getDirectOffset() : 0;
    } else {
      return false;
    }
    next += parameter.count;
    op.parameters.push_back(std::move(parameter));
  }
  return true;
}

void Describer::noteOutputs(const Overload &overload) {
  for (const Slot &slot : overload.slots) {
    if (slot.mode == Mode::In)
      continue;
    // What an op rewrites in place includes what it points to, even through a hidden pointer.
    int index = describe(slot.value);
    ValueType &type = library.types[index];
    bool isOpaque = slot.duty != Duty::None ||
                    (slot.value->isArrayType() && slot.declared->getPointeeType()->isScalarType());
    if (type.kind != ValueType::Scalar && (type.reach == Reach::Borrowed || isOpaque)) {
      type.reach = Reach::Owned;
      type.mayBeView = true;
    }
    if (overload.function->isVariadic())
      continue;
    if (slot.duty != Duty::None && overload.slots.size() == 1)
      (slot.duty == Duty::Init ? lifecycles[index].init : lifecycles[index].clear) = &overload;
    if (slot.duty == Duty::None && overload.slots.size() == 2 &&
        llvm::any_of(overload.slots, [](const Slot &other) { return other.duty == Duty::Copy; }))
      lifecycles[index].copy = &overload;
  }
}

int Describer::describe(const Overload &overload) {
  if (auto found = ops.find(&overload); found != ops.end())
    return found->second;
  noteOutputs(overload);
  Op op{.name = overload.mark->syntax.name,
        .symbol = symbolOf(overload.function),
        .pure = overload.pure,
        .isBuiltin = overload.function->getBuiltinID() != 0,
        .isVariadic = overload.function->isVariadic(),
        .contract = overload.mark->contract};
  op.isForeign = !overload.function->isDefined() &&
                 (op.isBuiltin || sema.SourceMgr.isInSystemHeader(
                                      overload.function->getFirstDecl()->getLocation()));
  if (op.symbol.empty() || !describeAbi(overload, op)) {
    // Who names another's template can't foresee all that it is used with.
    bool isNamed = !overload.mark->syntax.spelling.empty();
    diagnostics.report(isNamed ? Severity::Missed : Severity::Warning,
                       overload.mark->source.literal->getBeginLoc(),
                       "no rule applies to op '" + op.name + "' of type " +
                           quote(sema.Context, overload.function->getType()) +
                           (op.symbol.empty() ? ", since it depends on an unnamed type"
                                              : ", since it is called in an unusual way"));
    return ops[&overload] = none;
  }
  library.ops.push_back(std::move(op));
  return ops[&overload] = int(library.ops.size() - 1);
}

/// Clang replaces a destructor with that of a base class where they would do the same.
void Describer::addDestructors(const CXXRecordDecl &record, ValueType &type) {
  const CXXDestructorDecl *destructor = record.getDestructor();
  if (!destructor || destructor->isTrivial() || !destructor->isUsed())
    return;
  for (CXXDtorType variant : {Dtor_Complete, Dtor_Base})
    type.members.push_back({SpecialMember::Destroy, symbolOf({destructor, variant})});
  for (const CXXBaseSpecifier &base : record.bases())
    addDestructors(*base.getType()->getAsCXXRecordDecl(), type);
}

void Describer::finish() {
  for (auto [source, index] : types) {
    ValueType &type = library.types[index];
    if (type.reach == Reach::Owned) {
      HeldTypes held(QualType(source, 0));
      for (auto [other, otherIndex] : types)
        if (held.contains(other))
          type.holds.push_back(otherIndex);
    }
    const CXXRecordDecl *record = source->getAsCXXRecordDecl();
    if (type.kind != ValueType::Managed || !record || !record->hasDefinition())
      continue;
    auto addMember = [&](const FunctionDecl *function) {
      const auto *method = dyn_cast_or_null<CXXMethodDecl>(function);
      if (!method || !method->isUsed() || !method->isImplicitObjectMemberFunction())
        return;
      if (const auto *constructor = dyn_cast<CXXConstructorDecl>(method)) {
        SpecialMember::Role role = constructor->getNumParams() != 1   ? SpecialMember::Construct
                                   : constructor->isCopyConstructor() ? SpecialMember::Copy
                                   : constructor->isMoveConstructor() ? SpecialMember::Move
                                                                      : SpecialMember::Construct;
        for (CXXCtorType variant : {Ctor_Complete, Ctor_Base})
          type.members.push_back({role, symbolOf({constructor, variant})});
      } else if (method->isCopyAssignmentOperator() || method->isMoveAssignmentOperator()) {
        // Copy-and-swap takes a temporary, and leaves anything in it.
        bool keepsSource = method->getParamDecl(0)->getType()->isLValueReferenceType();
        type.members.push_back({keepsSource ? SpecialMember::CopyAssign : SpecialMember::MoveAssign,
                                symbolOf(method)});
      }
    };
    for (const Decl *member : record->getDefinition()->decls()) {
      addMember(dyn_cast<FunctionDecl>(member));
      if (const auto *generic = dyn_cast<FunctionTemplateDecl>(member))
        llvm::for_each(generic->specializations(), addMember);
    }
    addDestructors(*record->getDefinition(), type);
  }
}

} // namespace tessera::rules
