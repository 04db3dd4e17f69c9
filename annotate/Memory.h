// What each instruction of a function does to memory, with ops and special members taken at
// their word. LLVM's own analyses can't be told that: a marker is a promise about one use of a
// function, and never becomes an attribute.
#pragma once

#include "annotate/Catalog.h"

#include "llvm/IR/Dominators.h"

namespace tessera::annotate {

/// The bytes [base + offset, base + offset + size), which lie inside `object`.
struct Region {
  static constexpr int64_t unknownSize = int64_t(1) << 48;

  llvm::Value *object = nullptr;
  llvm::Value *base = nullptr;
  int64_t offset = 0;
  int64_t size = 0;

  int64_t end() const { return offset + size; }
  bool startsWith(const Region &other) const {
    return base == other.base && offset == other.offset;
  }
  bool covers(const Region &other) const {
    return base == other.base && size != unknownSize
               ? offset <= other.offset && other.end() <= end()
               : startsWith(other) && size == other.size;
  }
  Region slice(int64_t start, int64_t length) const {
    return {object, base, offset + start, length};
  }
};

struct Access {
  enum Kind : std::uint8_t {
    Load,
    Operand,    // read by an op
    CopySource, // read by memcpy or by a special member
    // The kinds that write:
    Store,
    Unknown,   // some bytes change
    CopyBytes, // the target of memcpy
    Assign,    // the target of an assignment operator
    Output,    // an op's `val=out` or `val=inout` parameter
    Consume,   // moved from, or left to a callee
    Destroy,
    EndLifetime,
    // The kinds that write to raw storage, which no live object depends on:
    StartLifetime,
    Construct,
    CopyConstruct,
    Result, // an op's `sret`
  };

  Kind kind;
  llvm::Value *pointer;
  Region region;
  const Parameter *parameter = nullptr;
  bool includesOwned = false; // the access is to a whole object, and so to the memory that it owns
  bool mayBeView = false;     // that memory may be another's, unless the object is sealed
  bool isAnywhereInObject = false;

  bool writes() const { return kind >= Store; }
  bool initialises() const { return kind >= StartLifetime; }
  bool setsUp() const { return parameter && parameter->duty == Duty::Init; }
  bool isCopyTarget() const { return kind == CopyBytes || kind == Assign || kind == CopyConstruct; }
};

/// An instruction that touches memory or calls something. A copy lists its source, then its target.
struct Step {
  llvm::Instruction *instruction;
  llvm::SmallVector<Access, 2> accesses;
  bool readsAnything = false;
  bool writesAnything = false;
  bool isObservable = false;
  bool mayThrow = false;
  /// If set, it writes nothing but the bytes of this private object. Long searches pass it quickly.
  const llvm::Value *writesOnly = nullptr;
};

/// Everything that may run after one instruction and before another, which it dominates.
struct Interval {
  std::vector<const Step *> steps;
  bool isTooLong = false;
  bool endRepeats = false;  // the second may run several times for one run of the first
  bool endIsCertain = true; // barring exceptions, the second runs whenever the first does
};

class Memory {
public:
  /// No search looks at more steps than this, which keeps the time linear.
  static constexpr unsigned searchLimit = 4096;
  /// The limit of the searches that run for every call, and often find nothing.
  static constexpr unsigned shortSearchLimit = 400;

  Memory(llvm::Function &function, Catalog &catalog);

  /// In reverse post-order.
  llvm::ArrayRef<Step> steps() const { return allSteps; }
  llvm::ArrayRef<Step> stepsIn(const llvm::BasicBlock *block) const;
  const Step &stepOf(const llvm::Instruction *instruction) const {
    return allSteps[positions.at(instruction)];
  }
  bool isBackEdge(const llvm::BasicBlock *from, const llvm::BasicBlock *to) const {
    return blocks.at(to).order <= blocks.at(from).order;
  }
  bool dominates(const llvm::Instruction *first, const llvm::Instruction *second) const {
    return dominators.dominates(first, second);
  }

  /// One representative of all values that are known to be equal. It need not dominate them.
  llvm::Value *canonical(llvm::Value *value) const { return equals.lookup_or(value, value); }
  Region regionAt(llvm::Value *pointer, int64_t size) const;
  /// All that may be reached by arithmetic on the pointer.
  Region regionAround(llvm::Value *pointer) const;
  Region regionOf(llvm::Value *pointer, const ValueType &type) const;

  /// Whether the object is in this function's frame, and only its own steps can reach it: up to
  /// and including a step, or else for all its life.
  bool isPrivate(const llvm::Value *object, const Step *until = nullptr) const;
  /// Whether, further, nothing else has a pointer that the object holds.
  bool isSealed(const llvm::Value *object, const Step *until = nullptr) const;
  /// The steps that access a private object.
  llvm::ArrayRef<const Step *> stepsOn(const llvm::Value *object) const;

  bool mayOverlap(const Region &a, const Region &b) const;
  /// Whether one of the step's accesses may overlap the region.
  bool mayTouch(const Step &step, const Access &access, const Region &region) const;
  /// Whether the region may lie in memory that the accessed object owns.
  bool mayOwn(const Step &step, const Access &access, const Region &region) const;
  bool mayWrite(const Step &step, const Region &region) const;
  /// Whether the step may change what a value of this reach points to.
  bool mayWriteThroughPointers(const Step &step, Reach reach) const;

  /// Whether the step may change an object's value, which includes the memory that it owns or
  /// views. What a handle points to is no part of the handle.
  bool changesValue(const Step &step, const Region &region, Reach reach) const;
  static Reach reachOfValue(const ValueType &type) {
    return type.mayBeView               ? Reach::Borrowed
           : type.reach == Reach::Owned ? Reach::Owned
                                        : Reach::Bytes;
  }

  /// The nearest dominating instruction that may change the region, or else the block where
  /// differing contents meet. Two reads that get the same answer read the same value.
  llvm::Value *lastWrite(const Region &region, Reach reach, const llvm::Instruction *before);
  /// The nearest dominating instruction that gave the whole region a value, whatever came after.
  llvm::Value *lastDefinition(const Region &region, const llvm::Instruction *before) const;

  /// Null stands for the function's entry.
  Interval between(const llvm::Instruction *first, const llvm::Instruction *second) const;

  Catalog &catalog;

private:
  static constexpr unsigned never = ~0U;

  struct Block {
    unsigned order, begin, end;
    unsigned cycleBegin = never; // the first step of the outermost cycle that it is in
  };
  struct Local {
    // No step before these positions can run after the address, or a pointer in it, has got out.
    unsigned exposedFrom = never;
    unsigned leaksFrom = never;
    std::vector<const Step *> steps;
  };
  using Query = std::tuple<llvm::Value *, int64_t, int64_t, unsigned>;

  std::optional<Step> describe(llvm::Instruction &instruction) const;
  void describeOp(Step &step, const Op &op) const;
  void describeMember(Step &step, const Catalog::Member &member) const;
  void addAccess(Step &step, Access::Kind kind, llvm::Value *pointer, int64_t size) const;
  void addObjectAccess(Step &step, Access::Kind kind, llvm::Value *pointer,
                       const ValueType &type) const;
  void spreadLeaks();
  bool keepsToItself(const llvm::Use &pointer) const;
  unsigned earliestAfter(const llvm::Instruction &instruction) const;
  Local examine(llvm::Value &object) const;
  void numberValues(llvm::ArrayRef<llvm::BasicBlock *> order);

  const llvm::DataLayout &layout;
  llvm::DominatorTree dominators;
  std::vector<Step> allSteps;
  llvm::DenseMap<const llvm::Instruction *, unsigned> positions;
  llvm::DenseMap<const llvm::BasicBlock *, Block> blocks;
  llvm::DenseMap<const llvm::Value *, Local> locals;
  llvm::DenseMap<llvm::Value *, llvm::Value *> equals;
  /// For each region, the position and the answer of the latest `lastWrite`.
  llvm::DenseMap<Query, std::pair<unsigned, llvm::Value *>> latestAnswers;
};

} // namespace tessera::annotate
