// The backward half of value forwarding: from an operand to where its bytes came from.
#include "annotate/Versions.h"

#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace tessera::annotate {
namespace {

/// The largest object that an ABI passes in registers, piece by piece.
constexpr uint64_t maxRegisterObjectSize = 64;
constexpr unsigned maxCopies = 64;

struct Part {
  int64_t offset, size;
};

/// Small objects are traced field by field, because registers don't carry padding.
SmallVector<Part> partsOf(const ValueType &type, int64_t extent) {
  if (type.kind != ValueType::Trivial || type.size == 0 || type.size > maxRegisterObjectSize ||
      type.fields.empty())
    return {{0, extent}};
  SmallVector<Part> parts;
  for (const Field &field : type.fields)
    for (uint64_t offset = 0; offset < std::min(field.size * field.count, type.size);) {
      uint64_t size = std::min(field.size - offset % field.size, 8 - (field.offset + offset) % 8);
      parts.push_back({int64_t(field.offset + offset), int64_t(size)});
      offset += size;
    }
  if (parts.empty())
    parts.push_back({0, extent});
  return parts;
}

} // namespace

StructType *piecesOf(const CallBase &call, const Parameter &parameter) {
  return StructType::get(call.getContext(), call.getFunctionType()->params().slice(
                                                parameter.argument, parameter.count));
}

Versions::Versions(Function &function, Catalog &catalog) : memory(function, catalog) {
  for (const Step &step : memory.steps())
    if (const Op *op = catalog.opCalledBy(*step.instruction))
      allSites.push_back({cast<CallBase>(step.instruction), op, unsigned(allSites.size())});
  for (Site &site : allSites) {
    siteByCall[site.call] = &site;
    site.version = versions.size();
    versions.push_back({.producer = &site, .type = site.op->valueType(), .root = site.call});
  }
  for (Site &site : allSites)
    for (const Parameter &parameter : site.op->parameters)
      if (parameter.mode != Mode::Out)
        site.operands.push_back(resolve(site, parameter));
  flows.resize(allSites.size());
}

Operand Versions::resolve(const Site &site, const Parameter &parameter) {
  const ValueType &type = memory.catalog.type(parameter.type);
  Operand operand{site.call, &parameter};
  if (parameter.passing != Parameter::Registers)
    operand.holders.push_back({site.call->getArgOperand(parameter.argument), site.call});
  bool isManaged = type.kind == ValueType::Managed;
  SmallVector<Origin> origins =
      originsOf(site, parameter, {.type = type, .holders = isManaged ? &operand.holders : nullptr});

  const Origin &first = origins.front();
  if (const Site *producer = first.producer) {
    const ValueType &made = memory.catalog.type(producer->op->valueType());
    bool sameType = &made == &type || (made.kind == ValueType::Scalar &&
                                       type.kind == ValueType::Scalar && made.size == type.size);
    if (sameType && all_of(origins, [&](const Origin &origin) {
          return origin.producer == producer && origin.offset == 0;
        })) {
      operand.version = producer->version;
      return operand;
    }
  }

  bool isHandle = type.kind == ValueType::Scalar && type.reach == Reach::Borrowed;
  std::vector<uintptr_t> key{uintptr_t(isHandle ? none : parameter.type)};
  for (const Origin &origin : origins)
    append_values(key, uintptr_t(origin.root), uintptr_t(origin.state), uintptr_t(origin.offset));
  auto [entry, isNew] = versionByOrigins.try_emplace(std::move(key), versions.size());
  operand.version = entry->second;
  if (!isNew)
    return operand;

  Version version{.type = parameter.type, .root = first.root, .offset = first.offset};
  if (type.kind == ValueType::Scalar && type.fields.size() == 1 && !first.state &&
      first.offset == 0 && isa<ConstantInt, ConstantFP, ConstantPointerNull>(first.root)) {
    Type *held = first.root->getType();
    if (!held->isVectorTy() && held->isFloatingPointTy() == (type.fields[0].kind == Field::Float) &&
        site.call->getDataLayout().getTypeStoreSize(held) == type.fields[0].size)
      version.constant = cast<Constant>(first.root);
  }
  versions.push_back(version);
  return operand;
}

SmallVector<Versions::Origin> Versions::originsOf(const Site &site, const Parameter &parameter,
                                                  const Search &search) {
  SmallVector<Origin> origins;
  if (parameter.passing != Parameter::Registers) {
    Region whole = memory.regionOf(site.call->getArgOperand(parameter.argument), search.type);
    for (Part part : partsOf(search.type, whole.size)) {
      origins.push_back(traceMemory(whole.slice(part.offset, part.size), site.call, search, 0));
      origins.back().offset -= part.offset;
    }
    return origins;
  }

  // An empty object has no arguments, and all of its type are equal.
  if (parameter.count == 0)
    return {Origin{}};
  const DataLayout &layout = site.call->getDataLayout();
  const StructLayout *pieces = layout.getStructLayout(piecesOf(*site.call, parameter));
  for (Part part : partsOf(search.type, search.type.dataSize)) {
    // Bytes that no single piece holds are equal to nothing else.
    Origin origin{.root = site.call, .state = site.call, .offset = parameter.argument};
    for (unsigned index = 0; index < parameter.count; ++index) {
      Value *piece = site.call->getArgOperand(parameter.argument + index);
      int64_t start = part.offset - parameter.offset - pieces->getElementOffset(index);
      if (start >= 0 && start + part.size <= int64_t(layout.getTypeStoreSize(piece->getType()))) {
        origin = traceValue(piece, start, part.size, search, 0);
        origin.offset -= part.offset;
      }
    }
    origins.push_back(origin);
  }
  return origins;
}

Versions::Origin Versions::traceValue(Value *value, int64_t offset, int64_t size,
                                      const Search &search, unsigned depth) {
  value = memory.canonical(value);
  if (const Site *site = siteOf(value); site && !site->op->output() && site->op->result != none)
    return {.producer = site, .root = value, .offset = offset + int64_t(site->op->resultOffset)};
  if (depth > maxCopies)
    return {.root = value, .offset = offset};

  if (auto *load = dyn_cast<LoadInst>(value); load && load->isSimple()) {
    Region region = memory.stepOf(load).accesses.front().region;
    return traceMemory(region.slice(offset, size), load, search, depth + 1);
  }
  auto *piece = dyn_cast<ExtractValueInst>(value);
  if (piece && piece->getNumIndices() == 1)
    if (auto *whole = dyn_cast<StructType>(piece->getAggregateOperand()->getType())) {
      offset += piece->getDataLayout().getStructLayout(whole)->getElementOffset(
          piece->getIndices().front());
      return traceValue(piece->getAggregateOperand(), offset, size, search, depth + 1);
    }
  return {.root = value, .offset = offset};
}

Versions::Origin Versions::traceMemory(Region region, Instruction *reader, const Search &search,
                                       unsigned depth) {
  Value *state = search.ignoresChanges
                     ? memory.lastDefinition(region, reader)
                     : memory.lastWrite(region, Memory::reachOfValue(search.type), reader);
  Origin unknown{.root = region.base, .state = state, .offset = region.offset};
  auto *writer = dyn_cast<Instruction>(state);
  // What an `invoke` wrote is there only on its normal edge.
  if (!writer || depth > maxCopies || !memory.dominates(writer, reader))
    return unknown;

  const Step &step = memory.stepOf(writer);
  auto overwrites = [&](const Access &access) {
    return access.writes() && memory.mayOverlap(access.region, region);
  };
  const auto *access = find_if(step.accesses, overwrites);
  if (access == step.accesses.end() || !access->region.covers(region))
    return unknown;
  // A move into an object that may be its own source leaves the same value.
  if (!access->isCopyTarget() && count_if(step.accesses, overwrites) > 1)
    return unknown;
  int64_t offset = region.offset - access->region.offset;

  if (access->kind == Access::Store)
    return traceValue(cast<StoreInst>(writer)->getValueOperand(), offset, region.size, search,
                      depth + 1);
  if (const Site *site = siteOf(writer)) {
    bool isValue = site->op->output() ? access->parameter == site->op->output()
                                      : access->kind == Access::Result;
    return isValue ? Origin{.producer = site, .root = writer, .offset = offset} : unknown;
  }
  // A special member copies a value, which need not mean the same bytes.
  if (!access->isCopyTarget() || (access->kind != Access::CopyBytes &&
                                  memory.catalog.memberCalledBy(*writer)->type != &search.type))
    return unknown;
  // Either object may be of a derived class, and then the copy is only a slice.
  if (search.type.size == 0)
    return unknown;
  const Access &source = step.accesses.front();
  if (search.holders && offset == 0)
    search.holders->push_back({source.pointer, writer});
  Search further{search.type, search.ignoresChanges, offset == 0 ? search.holders : nullptr};
  return traceMemory(source.region.slice(offset, region.size), writer, further, depth + 1);
}

const Site *Versions::formerProducer(const Site &site, const Operand &operand) {
  Search search{.type = memory.catalog.type(operand.parameter->type), .ignoresChanges = true};
  for (const Origin &origin : originsOf(site, *operand.parameter, search))
    if (origin.producer && origin.offset == 0)
      return origin.producer;
  return nullptr;
}

const Instruction *Versions::lastChange(const Site &site, const Operand &operand) {
  if (operand.holders.empty())
    return nullptr;
  const ValueType &type = memory.catalog.type(operand.parameter->type);
  const Holder &oldest = operand.holders.back();
  return dyn_cast<Instruction>(memory.lastWrite(memory.regionOf(oldest.pointer, type),
                                                Memory::reachOfValue(type), oldest.reader));
}

} // namespace tessera::annotate
