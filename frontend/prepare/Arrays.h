// Tells the cells of arrays from scalars in memory, and written arrays from read-only ones.
//
// These are guesses: pointers that the code does not relate are taken to be unrelated. The checks
// on entry confirm them.
#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/Instructions.h"

#include <map>

namespace tessera::lift {

class Arrays {
public:
  explicit Arrays(llvm::Function &function);

  /// Whether the pointer is to a cell of an array that the code indexes.
  bool isCell(llvm::Value *pointer);
  /// Whether the code stores to cells near the pointer.
  bool isWritten(llvm::Value *pointer) { return groups[groupOf(pointer)].written; }
  /// The type of those cells, or null.
  llvm::Type *cellType(llvm::Value *pointer) { return groups[groupOf(pointer)].cellType; }

private:
  using Range = std::pair<int64_t, int64_t>;
  /// Pointers that may be to the same object, or to objects that swap.
  struct Group {
    unsigned leader;
    llvm::SmallVector<Range, 1> indexed;
    std::map<int64_t, unsigned> pointees;
    bool written = false;
    llvm::Type *cellType = nullptr;
  };

  unsigned groupOf(llvm::Value *pointer);
  unsigned newGroup();
  unsigned leaderOf(unsigned group);
  void unite(unsigned a, unsigned b);
  unsigned pointeeOf(llvm::Value *address);
  void noteIndexing(llvm::GetElementPtrInst &element);
  void relate(llvm::Instruction &instruction);

  const llvm::DataLayout &layout;
  std::vector<Group> groups;
  llvm::DenseMap<llvm::Value *, unsigned> objects;
  bool changed = false;
};

/// A pointer as another one plus a constant number of bytes.
std::pair<llvm::Value *, int64_t> splitConstantOffset(llvm::Value *pointer,
                                                      const llvm::DataLayout &layout);

} // namespace tessera::lift
