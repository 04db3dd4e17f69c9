// Forwards values through memory: finds the op call that made each operand of another, and all
// that depends on the value of a call. A version is the value of an object at one time, whichever
// copies, moves and registers it passes through.
#pragma once

#include "annotate/Memory.h"

#include <map>

namespace tessera::annotate {

struct Site;

struct Version {
  const Site *producer = nullptr;
  llvm::Constant *constant = nullptr;
  int type = none;
  /// For a version without a producer, the value or address that it was first read from.
  llvm::Value *root = nullptr;
  int64_t offset = 0;
};

/// A place that holds a version when `reader` runs.
struct Holder {
  llvm::Value *pointer;
  llvm::Instruction *reader;
};

struct Operand {
  llvm::CallBase *call;
  const Parameter *parameter;
  unsigned version;
  /// The argument, then what it is a copy of, and so on. Empty if it is in registers.
  llvm::SmallVector<Holder, 1> holders;
};

/// A call of an op.
struct Site {
  llvm::CallBase *call;
  const Op *op;
  unsigned index;
  unsigned version = 0;
  llvm::SmallVector<Operand, 2> operands;

  llvm::Value *outputPointer() const {
    return op->output() ? call->getArgOperand(op->output()->argument) : nullptr;
  }
};

/// Where a version goes, and so what must go with the instruction that made it.
struct Flow {
  /// Instructions that only carry the version, or destroy an object that only ever holds it.
  llvm::SmallSetVector<llvm::Instruction *, 4> carriers;
  /// Constructions of objects that get another value later, so some object must be made there.
  llvm::SmallVector<std::pair<llvm::CallBase *, llvm::Function *>, 0> blanks;
  llvm::SmallSetVector<const Operand *, 2> consumers;
  /// Something else that may see the version. If there is one, the rest is incomplete.
  const llvm::Instruction *otherUse = nullptr;
};

class Versions {
public:
  Versions(llvm::Function &function, Catalog &catalog);

  /// In reverse post-order.
  llvm::ArrayRef<Site> sites() const { return allSites; }
  const Site *siteOf(const llvm::Value *call) const { return siteByCall.lookup(call); }
  const Version &operator[](unsigned version) const { return versions[version]; }
  size_t size() const { return versions.size(); }

  /// Follows all that the call writes or returns.
  const Flow &flowOf(const Site &site);
  /// Follows the object that a copy constructor made to pass an operand by value.
  Flow flowOfCopy(llvm::CallBase &copy, const Operand &operand);

  /// For an operand without a producer: the call that would be one if nothing had come between.
  const Site *formerProducer(const Site &site, const Operand &operand);
  /// What last may have changed an operand in memory, if one instruction did.
  const llvm::Instruction *lastChange(const Site &site, const Operand &operand);

  Memory memory;

private:
  /// Some bytes of a call's value, of an SSA value, or of memory as `state` left it.
  struct Origin {
    const Site *producer = nullptr;
    llvm::Value *root = nullptr;
    llvm::Value *state = nullptr;
    int64_t offset = 0;
  };
  struct Search {
    const ValueType &type;
    bool ignoresChanges = false;
    llvm::SmallVectorImpl<Holder> *holders = nullptr;
  };

  Operand resolve(const Site &site, const Parameter &parameter);
  /// One origin for each part of the operand, with the part's own offset taken off.
  llvm::SmallVector<Origin> originsOf(const Site &site, const Parameter &parameter,
                                      const Search &search);
  Origin traceValue(llvm::Value *value, int64_t offset, int64_t size, const Search &search,
                    unsigned depth);
  Origin traceMemory(Region region, llvm::Instruction *reader, const Search &search,
                     unsigned depth);

  std::vector<Site> allSites;
  llvm::DenseMap<const llvm::Value *, const Site *> siteByCall;
  std::vector<Version> versions;
  std::map<std::vector<uintptr_t>, unsigned> versionByOrigins;
  std::vector<std::optional<Flow>> flows;
};

/// The IR arguments of a parameter in registers, as the struct that they form in memory.
llvm::StructType *piecesOf(const llvm::CallBase &call, const Parameter &parameter);

} // namespace tessera::annotate
