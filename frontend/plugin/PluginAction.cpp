#include "frontend/plugin/PluginAction.h"

#include "frontend/marks/MarkConsumer.h"
#include "frontend/plugin/Compilation.h"
#include "frontend/plugin/Pipeline.h"

#include "clang/Basic/DiagnosticFrontend.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/MultiplexConsumer.h"

using namespace clang;

namespace tessera {

bool PluginAction::ParseArgs(const CompilerInstance &compiler,
                             const std::vector<std::string> &arguments) {
  llvm::Expected<Options> parsed = Options::parse(arguments);
  if (!parsed) {
    compiler.getDiagnostics().Report(diag::err_fe_backend_plugin) << toString(parsed.takeError());
    return false;
  }
  options = std::move(*parsed);
  if (options.help)
    Options::printHelp(llvm::errs());
  return true;
}

std::unique_ptr<ASTConsumer> PluginAction::CreateASTConsumer(CompilerInstance &compiler,
                                                             StringRef) {
  auto compilation = std::make_shared<Compilation>(compiler, options);
  compilation->usesOpenMp = compiler.getLangOpts().OpenMP && !compiler.getLangOpts().OpenMPSimd;

  // Code generation starts before we know whether the file has marks, so it always tracks
  // locations. The pass removes them again.
  CodeGenOptions &codegen = compiler.getCodeGenOpts();
  if (codegen.getDebugInfo() == llvm::codegenoptions::NoDebugInfo) {
    codegen.setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
    compilation->addedLocations = true;
  }
  codegen.PassBuilderCallbacks.emplace_back(
      [compilation](llvm::PassBuilder &builder) { addToPipeline(builder, compilation); });

  std::vector<std::unique_ptr<ASTConsumer>> consumers;
  consumers.push_back(rules::createConsumer(compilation));
  consumers.push_back(createMarkConsumer(*compilation));
  return std::make_unique<MultiplexConsumer>(std::move(consumers));
}

} // namespace tessera
