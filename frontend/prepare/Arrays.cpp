#include "frontend/prepare/Arrays.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace tessera::lift {

constexpr std::pair<int64_t, int64_t> everything = {INT64_MIN, INT64_MAX};
/// A copy of more bytes than this moves an array, not a struct.
constexpr uint64_t largestStruct = 256;

std::pair<Value *, int64_t> splitConstantOffset(Value *pointer, const DataLayout &layout) {
  APInt offset(64, 0);
  Value *base = pointer->stripAndAccumulateConstantOffsets(layout, offset, true);
  return {base, offset.getSExtValue()};
}

Arrays::Arrays(Function &function) : layout(function.getDataLayout()) {
  for (Instruction &instruction : instructions(function)) {
    if (auto *element = dyn_cast<GetElementPtrInst>(&instruction))
      noteIndexing(*element);
    auto *fill = dyn_cast<MemIntrinsic>(&instruction);
    auto *length = fill ? dyn_cast<ConstantInt>(fill->getLength()) : nullptr;
    if (!fill || (length && length->getZExtValue() <= largestStruct))
      continue;
    for (Value *pointer : fill->args())
      if (pointer->getType()->isPointerTy()) {
        int64_t start = splitConstantOffset(pointer, layout).second;
        unsigned group = groupOf(pointer);
        groups[group].indexed.push_back(length ? Range(start, start + length->getSExtValue())
                                               : everything);
      }
  }
  do {
    changed = false;
    for (Instruction &instruction : instructions(function))
      relate(instruction);
  } while (changed);

  for (Instruction &instruction : instructions(function)) {
    auto *fill = dyn_cast<MemIntrinsic>(&instruction);
    Value *pointer = fill ? fill->getRawDest() : getLoadStorePointerOperand(&instruction);
    if (!pointer || !isCell(pointer))
      continue;
    Group &group = groups[groupOf(pointer)];
    group.written |= instruction.mayWriteToMemory();
    if (!fill && !group.cellType)
      group.cellType = getLoadStoreType(&instruction);
  }
}

unsigned Arrays::newGroup() {
  groups.push_back({unsigned(groups.size())});
  return groups.back().leader;
}

unsigned Arrays::leaderOf(unsigned group) {
  while (groups[group].leader != group)
    group = groups[group].leader;
  return group;
}

unsigned Arrays::groupOf(Value *pointer) {
  while (auto *element = dyn_cast<GEPOperator>(pointer))
    pointer = element->getPointerOperand();
  if (isa<ConstantPointerNull, UndefValue>(pointer))
    return newGroup();
  if (!objects.contains(pointer))
    objects[pointer] = newGroup();
  return leaderOf(objects[pointer]);
}

void Arrays::unite(unsigned a, unsigned b) {
  a = leaderOf(a), b = leaderOf(b);
  if (a == b)
    return;
  changed = true;
  groups[b].leader = a;
  append_range(groups[a].indexed, groups[b].indexed);
  for (auto [offset, pointee] : std::exchange(groups[b].pointees, {}))
    unite(groups[leaderOf(a)].pointees.try_emplace(offset, pointee).first->second, pointee);
}

unsigned Arrays::pointeeOf(Value *address) {
  // All the pointers in a table are alike.
  int64_t offset = isCell(address) ? INT64_MIN : splitConstantOffset(address, layout).second;
  unsigned group = groupOf(address);
  if (!groups[group].pointees.contains(offset)) {
    unsigned pointee = newGroup();
    groups[group].pointees[offset] = pointee;
  }
  return groups[group].pointees[offset];
}

void Arrays::noteIndexing(GetElementPtrInst &element) {
  auto [base, start] = splitConstantOffset(element.getPointerOperand(), layout);
  if (element.hasAllConstantIndices() || isa<GEPOperator>(base))
    return;
  // An array inside a struct has a known end, so the members beside it stay scalars.
  Range range = everything;
  auto *first = dyn_cast<ConstantInt>(*element.idx_begin());
  if (first && first->isZero() && !element.getSourceElementType()->isEmptyTy())
    range = {start, start + int64_t(layout.getTypeAllocSize(element.getSourceElementType()))};
  unsigned group = groupOf(base);
  groups[group].indexed.push_back(range);
}

void Arrays::relate(Instruction &instruction) {
  auto isPointer = [](Value *value) {
    return value->getType()->isPointerTy() && !isa<ConstantPointerNull, UndefValue>(value);
  };
  if (isa<PHINode, SelectInst>(instruction) && isPointer(&instruction)) {
    for (Value *source : make_filter_range(instruction.operand_values(), isPointer)) {
      unite(groupOf(&instruction), groupOf(source));
      // A pointer that moves walks over an array.
      unsigned group = groupOf(source);
      if (isa<GEPOperator>(source) && !is_contained(groups[group].indexed, everything) &&
          splitConstantOffset(source, layout).first == &instruction) {
        groups[group].indexed.push_back(everything);
        changed = true;
      }
    }
  } else if (Value *address = getLoadStorePointerOperand(&instruction)) {
    Value *content = isa<LoadInst>(instruction) ? &instruction : instruction.getOperand(0);
    if (isPointer(content))
      unite(pointeeOf(address), groupOf(content));
  }
}

bool Arrays::isCell(Value *pointer) {
  auto [base, offset] = splitConstantOffset(pointer, layout);
  return isa<GEPOperator>(base) || any_of(groups[groupOf(base)].indexed, [&](Range range) {
           return range.first <= offset && offset < range.second;
         });
}

} // namespace tessera::lift
