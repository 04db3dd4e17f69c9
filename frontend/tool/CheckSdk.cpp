// Runs the sample kernels as written, on our simulator and through the SDK, and compares them.
#include "backend-csl/Files.h"
#include "frontend/tool/Commands.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/Signals.h"

#include <cmath>
#include <cstdlib>

using namespace llvm;

namespace tessera::tool {

constexpr const char *samples =
#include "frontend/tool/SdkSamples.inc"
    ;

/// Of a cell's value, or of 1. The wafer may regroup sums, and has a <math> of its own.
constexpr double tolerance = 1e-4;

namespace {

struct ScratchFile {
  explicit ScratchFile(StringRef suffix) {
    error = sys::fs::createTemporaryFile("tessera", suffix, path);
    sys::RemoveFileOnSignal(path);
  }
  ScratchFile(const ScratchFile &) = delete;
  ScratchFile &operator=(const ScratchFile &) = delete;
  ~ScratchFile() {
    (void)sys::fs::remove(path);
    sys::DontRemoveFileOnSignal(path);
  }

  std::string text() const {
    auto file = MemoryBuffer::getFile(path);
    return file ? (*file)->getBuffer().trim().str() : "";
  }

  SmallString<128> path;
  std::error_code error;
};

struct Run {
  bool succeeded;
  std::string output, log;
};

} // namespace

static Run run(ArrayRef<StringRef> command) {
  ScratchFile output("out"), log("log");
  std::string problem;
  int status =
      sys::ExecuteAndWait(command[0], command, std::nullopt,
                          {StringRef(""), output.path.str(), log.path.str()}, 0, 0, &problem);
  return {status == 0, output.text(), log.text() + problem};
}

/// Integers must be equal. Anything that cannot be compared gives infinity.
static double largestDifference(const Run &wanted, const Run &got) {
  SmallVector<StringRef> left(split(wanted.output, '\n')), right(split(got.output, '\n'));
  double largest = left.size() == right.size() ? 0 : INFINITY;
  for (auto [a, b] : zip(left, right)) {
    double x = 0, y = 0;
    if (a == b)
      continue;
    if (!a.contains('.') || !to_float(a, x) || !to_float(b, y) || std::isnan(y))
      return INFINITY;
    largest = std::max(largest, std::abs(x - y) / std::max(std::abs(x), 1.0));
  }
  return largest;
}

static Error build(StringRef source, StringRef program, ArrayRef<std::string> flags) {
  std::vector<StringRef> command{
      TESSERA_CLANG_FOLDER "/clang", "-O1", source, "-o", program, "-lm"};
  append_range(command, flags);
  Run built = run(command);
  return built.succeeded ? Error::success()
                         : createStringError("cannot build the sample kernels:\n" + built.log);
}

Expected<bool> checkSdk(StringRef tool, StringRef target, bool isQuiet, raw_ostream &out) {
  std::string device = StringRef(std::getenv("TESSERA_WSE")) == "appliance" ? "appliance" : "sdk";
  out << "tessera " TESSERA_VERSION " check-sdk, for " << target << "\n";
  for (StringRef name : device == "sdk" ? SmallVector<StringRef>{"cslc", "cs_python"}
                                        : SmallVector<StringRef>{"python3"}) {
    ErrorOr<std::string> found = sys::findProgramByName(name);
    if (!found)
      return createStringError("check-sdk needs the SDK's '" + name + "' on PATH");
    out << name << ": " << *found << "\n";
  }
  bool isSystem = device == "appliance" || !StringRef(std::getenv("TESSERA_CMADDR")).empty();
  out << "on " << (isSystem ? "a real system" : "the SDK's simulator") << "\n\n";

  ScratchFile source("c"), plain(""), wafer("");
  if (source.error)
    return createFileError(source.path, source.error);
  if (Error error = writeFiles(File{source.path.str().str(), samples}))
    return error;
  std::string lib = (sys::path::parent_path(sys::path::parent_path(tool)) + "/lib").str();
  if (Error error = build(source.path, plain.path, {}))
    return error;
  if (Error error =
          build(source.path, wafer.path,
                {"-fplugin=" + lib + "/tessera", "-fplugin-arg-tessera-target=" + target.str(),
                 "-L" + lib, "-ltessera-rt", "-Xlinker", "-rpath", "-Xlinker", lib}))
    return error;

  setenv("TESSERA_LOG", "1", 1);
  setenv("TESSERA_FABRIC", "4x4", 1);
  setenv("TESSERA_CACHE_MB", "0", 1);
  constexpr const char *row = "{0,-12}{1,5}{2,15}{3,12}{4,15}{5,12}  {6}\n";
  out << formatv(row, "kernel", "PEs", "cycles: ours", "the SDK's", "error: ours", "the SDK's",
                 "verdict");
  std::string names = run({plain.path}).output, problems;
  for (StringRef name : split(names, '\n')) {
    if (!isQuiet)
      errs() << "checking " << name << "\n";
    Run wanted = run({plain.path, name});
    std::string pes = "-", verdict = "agrees";
    SmallVector<std::string, 2> cycles, errors;
    for (const char *place : {"sim", device.c_str()}) {
      setenv("TESSERA_WSE", place, 1);
      Run got = run({wafer.path, name});
      SmallVector<StringRef> parts;
      bool ran = got.succeeded && Regex("([0-9x]+) PEs, ([0-9]+) cycles").match(got.log, &parts);
      double error = largestDifference(wanted, got);
      pes = ran ? parts[1].str() : pes;
      cycles.push_back(ran ? parts[2].str() : "-");
      errors.push_back(ran ? formatv("{0:e1}", error).str() : "-");
      if (ran && error <= tolerance)
        continue;
      verdict = ran ? "DIFFERS" : "FAILS";
      problems += formatv("\n{0}, with TESSERA_WSE={1}:\n{2}\n", name, place, got.log);
    }
    out << formatv(row, name, pes, cycles[0], cycles[1], errors[0], errors[1], verdict);
  }
  out << problems;
  return problems.empty();
}

} // namespace tessera::tool
