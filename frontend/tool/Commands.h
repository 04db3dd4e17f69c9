// What the tool makes of its findings.
#pragma once

#include "frontend/tool/Findings.h"

#include "llvm/Support/Error.h"

namespace tessera::tool {

void printScan(const Findings &findings, llvm::raw_ostream &out);
void printScanAsJson(const Findings &findings, llvm::raw_ostream &out);
/// "2 stencil loops and 1 near miss in 5 files"
std::string summarise(const Findings &findings);

/// Marks the stencil loops and the way to them from their time loops, in place or as a diff on
/// `out`. With `forWafer` it leaves the loops that the wafer does not take, and with `narrow` it
/// counts on that option.
struct AnnotateSettings {
  bool inPlace = false, forWafer = false, narrow = false;
};
llvm::Error annotate(const Findings &findings, AnnotateSettings settings, llvm::raw_ostream &out);

/// The wafer's pictures are for a grid of `size` cells a side.
void printReport(const Findings &findings, int64_t size, llvm::raw_ostream &out);

/// Writes how the SDK on the path runs some small kernels, and returns whether all are right.
/// `tool` is the path of this program, beside which the plugin and the runtime lie.
llvm::Expected<bool> checkSdk(llvm::StringRef tool, llvm::StringRef target, bool isQuiet,
                              llvm::raw_ostream &out);

} // namespace tessera::tool
