// A temporary folder and the commands that run in it. However the program ends, both go.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <string>
#include <sys/types.h>

namespace tessera::runtime {

/// A running command, which reads lines and says when it has dealt with each.
class Command {
public:
  Command(llvm::StringRef name, int line) : name(name), line(line) {}
  Command(const Command &) = delete;
  Command &operator=(const Command &) = delete;
  ~Command();

  // If these take long, they show `activity` and the command's output on stderr. An error
  // quotes the output.
  llvm::Error ask(const std::string &request, const llvm::Twine &activity);
  /// Ends the command's input, and waits for it to succeed.
  llvm::Error finish(const llvm::Twine &activity);

private:
  llvm::Error await(bool isLast, const llvm::Twine &activity);

  std::string name;
  int line;
};

class Workspace {
public:
  static llvm::Expected<std::unique_ptr<Workspace>> create();
  Workspace() = default;
  Workspace(const Workspace &) = delete;
  Workspace &operator=(const Workspace &) = delete;
  ~Workspace();

  /// Starts a program, given by its whole path, in a folder inside `path`.
  llvm::Expected<std::unique_ptr<Command>> start(const std::string &folder,
                                                 llvm::ArrayRef<std::string> words);

  std::string path;

private:
  std::error_code startJanitor();

  /// The janitor waits for `line` to close, and then for all that hold `presence`.
  int line = -1, presence = -1;
  pid_t group = 0;
};

} // namespace tessera::runtime
