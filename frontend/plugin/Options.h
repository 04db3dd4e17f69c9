// The plugin's options, given as -fplugin-arg-tessera-NAME[=VALUE].
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Error.h"

#include <string>

namespace tessera {

struct Options {
  std::string target = "host";
  bool takeUnmarked = false;
  std::string outFolder;
  bool narrow = false;
  bool pairs = false;
  bool verify = false;
  llvm::StringSet<> dumpStages;
  bool help = false;

  bool targetsWafer() const { return target != "host"; }
  bool dumps(llvm::StringRef stage) const { return dumpStages.contains(stage); }

  static llvm::Expected<Options> parse(llvm::ArrayRef<std::string> arguments);
  static void printHelp(llvm::raw_ostream &out);
};

} // namespace tessera
