// The plugin's entry: reads the options, and hooks into the parser and into LLVM's pipeline.
#pragma once

#include "frontend/plugin/Options.h"

#include "clang/Frontend/FrontendAction.h"

namespace tessera {

struct Compilation;

/// Hooks into the compilation's Clang. The result must see the AST before code generation does.
std::unique_ptr<clang::ASTConsumer> attach(const std::shared_ptr<Compilation> &compilation);

class PluginAction : public clang::PluginASTAction {
public:
  bool ParseArgs(const clang::CompilerInstance &compiler,
                 const std::vector<std::string> &arguments) override;
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &compiler,
                                                        llvm::StringRef file) override;
  ActionType getActionType() override { return AddBeforeMainAction; }

private:
  Options options;
};

} // namespace tessera
