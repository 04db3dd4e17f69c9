// The contents of kernel.json. docs/wafer.md describes the format.
#pragma once

#include "llvm/Support/Error.h"

#include <optional>
#include <string>
#include <vector>

namespace tessera::runtime {

using Formula = std::string;

/// Half-open.
struct Range {
  Formula lower, upper;
};

struct Kernel {
  /// Reports a missing member, or a version that this library does not read.
  static llvm::Expected<Kernel> parse(llvm::StringRef json);

  struct Argument {
    std::string name, type;
  };
  struct Axis {
    std::vector<Range> covers, tori;
  };
  struct Dim {
    Formula first, length;
    std::optional<int64_t> axis, list;
    Formula halo = "0";
    std::optional<Range> torus;
  };
  struct Box {
    std::vector<Range> cells;
    Formula ifPositive;
    bool exact = false;
  };
  struct Buffer {
    std::string symbol;
    int64_t field = 0;
    bool written = false, inPieces = false;
    /// The symbol of the low halves, if the cells are pairs.
    std::string low;
    std::vector<Dim> dims;
    std::vector<Box> touched, overwritten;
  };
  struct List {
    std::string symbol;
    Range items;
    std::vector<std::vector<Formula>> cells;
    bool spans = false;
  };
  struct Pieces {
    Formula steps;
    int64_t period = 1;
    std::string progress;
  };
  struct Param {
    std::string name;
    Formula value;
    int64_t limit = 0;
  };
  struct Word {
    Formula value;
    std::string part;
  };

  std::string target, entry;
  std::vector<Argument> fields, scalars;
  std::vector<std::string> results;
  std::vector<Axis> axes;
  std::vector<Buffer> buffers;
  std::vector<Param> params;
  std::vector<Word> arguments;
  std::vector<List> lists;
  std::optional<Pieces> pieces;
  bool pairs = false, canStream = false, folds = false;
  Formula bytes, cycles;
};

inline llvm::Error failure(const llvm::Twine &reason) { return llvm::createStringError(reason); }

} // namespace tessera::runtime
