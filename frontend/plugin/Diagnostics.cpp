#include "frontend/plugin/Diagnostics.h"

#include "clang/Basic/DiagnosticFrontend.h"
#include "clang/Basic/FileManager.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/CompilerInstance.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/Path.h"

using namespace clang;

namespace tessera {

void Diagnostics::report(Severity severity, SourceLocation where, const llvm::Twine &message) {
  DiagnosticsEngine &engine = compiler.getDiagnostics();
  const CodeGenOptions &options = compiler.getCodeGenOpts();
  auto remark = [&](const CodeGenOptions::OptRemark &filter, unsigned id) {
    lastWasHidden = !filter.patternMatches("tessera");
    if (!lastWasHidden)
      engine.Report(where, id) << AddFlagValue("tessera") << message.str();
  };
  switch (severity) {
  case Severity::Error:
    lastWasHidden = false;
    engine.Report(where, diag::err_fe_backend_plugin) << message.str();
    break;
  case Severity::Warning:
    lastWasHidden = false;
    engine.Report(where, diag::warn_fe_backend_plugin) << message.str();
    break;
  case Severity::Remark:
    remark(options.OptimizationRemark, diag::remark_fe_backend_optimization_remark);
    break;
  case Severity::Missed:
    remark(options.OptimizationRemarkMissed, diag::remark_fe_backend_optimization_remark_missed);
    break;
  case Severity::Note:
    if (!lastWasHidden)
      engine.Report(where, diag::note_fe_backend_plugin) << message.str();
    break;
  }
}

SourceLocation Diagnostics::locate(StringRef file, unsigned line, unsigned column) const {
  OptionalFileEntryRef entry = compiler.getFileManager().getOptionalFileRef(file);
  if (!entry || line == 0)
    return {};
  return compiler.getSourceManager().translateFileLineCol(*entry, line, std::max(column, 1U));
}

/// Stands for a line of a file that was not read, as when the input is already preprocessed.
static SourceLocation inventLocation(SourceManager &sources, StringRef file, unsigned line) {
  SourceLocation start =
      sources.getLocForStartOfFile(sources.createFileID(llvm::MemoryBufferRef("\n\n", file)));
  sources.AddLineNote(start, line, int(sources.getLineTableFilenameID(file)), false, false,
                      SrcMgr::C_User);
  return start.getLocWithOffset(1);
}

SourceLocation Diagnostics::locate(const llvm::DILocation *where) const {
  SourceLocation found;
  const llvm::DILocation *own = nullptr;
  for (; where; where = where->getInlinedAt()) {
    if (where->getLine() != 0 && (!own || own->getFile() != where->getFile()))
      own = where;
    // Clang moves the part that a path shares with the working folder into the directory field.
    llvm::SmallString<256> path = where->getFilename();
    llvm::sys::path::make_absolute(where->getDirectory(), path);
    found = locate(path, where->getLine(), where->getColumn());
    if (found.isValid() && !compiler.getSourceManager().isInSystemHeader(found))
      break;
  }
  return found.isValid() || !own
             ? found
             : inventLocation(compiler.getSourceManager(), own->getFilename(), own->getLine());
}

std::string Diagnostics::mainFile() const {
  const SourceManager &sources = compiler.getSourceManager();
  OptionalFileEntryRef file = sources.getFileEntryRefForID(sources.getMainFileID());
  return file ? compiler.getFileManager().getCanonicalName(*file).str() : "";
}

} // namespace tessera
