// Each process starts in the background of a shell that ends at once. The program thus has no
// children that it does not know of, and its signal handlers stay its own.
#include "runtime/wafer/Workspace.h"

#include "runtime/wafer/Kernel.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

using llvm::StringRef;
using llvm::sys::RetryAfterSignal;

namespace tessera::runtime {

/// The lines that say that a request is done (see device.py), and that a command has ended.
constexpr llvm::StringLiteral doneMark = "tessera-done\n", statusMark = "tessera-status ";

/// Shares a process group with the commands. They get some seconds to give back a real system.
/// One that outlives them may add a file during the first removal.
constexpr const char *janitorScript = R"(trap '' HUP INT QUIT TERM
exec 5<&0
(read -r _ <&5; kill -TERM 0; command -p timeout --foreground -s KILL 10 cat <&3
 command -p rm -rf -- "$0" || command -p rm -rf -- "$0"; kill -KILL 0) &)";

/// The SDK's commands are containers that see the working folder, and mount TMPDIR over /tmp.
/// That would hide a working folder in /tmp, unless /tmp is what they mount.
constexpr const char *commandScript = R"(cd "$0" || exit
case $PWD in /tmp/*) TMPDIR=/tmp ;; *) TMPDIR=$PWD ;; esac; export TMPDIR
exec 5<&0 2>&1
("$@" <&5 5<&-; echo "tessera-status $?") &)";

/// Runs a script, with `files` as its descriptors 0, 1 and 3. A `group` of 0 starts a new one.
static std::error_code runShell(const char *script, llvm::ArrayRef<std::string> arguments,
                                std::array<int, 3> files, pid_t &group) {
  std::vector<const char *> words{"sh", "-c", script};
  for (const std::string &argument : arguments)
    words.push_back(argument.c_str());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (auto [from, to] : llvm::zip(files, std::array{0, 1, 3}))
    if (from != STDOUT_FILENO)
      posix_spawn_file_actions_adddup2(&actions, from, to);
  // A copy of one of the program's pipes would keep its reader waiting.
  posix_spawn_file_actions_addclosefrom_np(&actions, 4);
  sigset_t all, none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setpgroup(&attributes, group);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  pid_t shell = 0;
  int error = posix_spawn(&shell, "/bin/sh", &actions, &attributes,
                          const_cast<char **>(words.data()), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (!error) {
    RetryAfterSignal(-1, waitpid, shell, nullptr, 0);
    group = group ? group : shell;
  }
  return {error, std::generic_category()};
}

/// Unlike a pipe, it can be ended even if the program has forked, and raises no SIGPIPE.
static std::error_code openLine(int &ours, int &theirs) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
    return llvm::errnoAsErrorCode();
  ours = ends[0];
  theirs = ends[1];
  return {};
}

llvm::Expected<std::unique_ptr<Workspace>> Workspace::create() {
  auto workspace = std::make_unique<Workspace>();
  llvm::SmallString<128> parent, path;
  llvm::sys::path::system_temp_directory(/*ErasedOnReboot=*/true, parent);
  std::error_code error = llvm::sys::fs::real_path(parent, path);
  workspace->path = (path + "/tessera-XXXXXX").str();
  if (!error && !mkdtemp(workspace->path.data()))
    error = llvm::errnoAsErrorCode();
  if (!error && (error = workspace->startJanitor()))
    rmdir(workspace->path.c_str());
  if (error)
    return failure("cannot create a temporary folder in " + parent + ": " + error.message());
  return workspace;
}

std::error_code Workspace::startJanitor() {
  int input = -1, absence = -1;
  std::error_code error = openLine(line, input);
  if (!error && !(error = openLine(presence, absence)))
    error = runShell(janitorScript, {path}, {input, STDOUT_FILENO, absence}, group);
  close(input);
  close(absence);
  return error;
}

Workspace::~Workspace() {
  close(presence);
  shutdown(line, SHUT_WR);
  for (char unused; RetryAfterSignal(-1, read, line, &unused, 1) > 0;)
    continue;
  close(line);
}

llvm::Expected<std::unique_ptr<Command>> Workspace::start(const std::string &folder,
                                                          llvm::ArrayRef<std::string> words) {
  std::vector<std::string> arguments{folder};
  llvm::append_range(arguments, words);
  int ours = -1, theirs = -1;
  std::error_code error = openLine(ours, theirs);
  auto command = std::make_unique<Command>(llvm::sys::path::filename(words[0]), ours);
  if (!error)
    error = runShell(commandScript, arguments, {theirs, theirs, presence}, group);
  close(theirs);
  if (error)
    return failure("cannot start " + words[0] + ": " + error.message());
  return command;
}

Command::~Command() { close(line); }

llvm::Error Command::ask(const std::string &request, const llvm::Twine &activity) {
  std::string text = request + "\n";
  // If the command has gone, its output says why.
  for (StringRef rest = text; !rest.empty();)
    rest = rest.substr(RetryAfterSignal(-1, send, line, rest.data(), rest.size(), MSG_NOSIGNAL));
  return await(/*isLast=*/false, activity);
}

llvm::Error Command::finish(const llvm::Twine &activity) {
  shutdown(line, SHUT_WR);
  return await(/*isLast=*/true, activity);
}

static std::string describeEnd(StringRef statusLine) {
  constexpr int signalled = 128;
  int status = 0;
  if (statusLine.consumeInteger(10, status))
    return "Killed";
  return status > signalled ? strsignal(status - signalled) : "status " + std::to_string(status);
}

llvm::Error Command::await(bool isLast, const llvm::Twine &activity) {
  using namespace std::chrono;
  constexpr seconds patience(5);
  const auto start = steady_clock::now();
  seconds nextReport = patience;
  std::string output;
  for (size_t lines = 0, shown = 0;;) {
    pollfd input{line, POLLIN};
    if (poll(&input, 1, milliseconds(patience).count() / 10) > 0) {
      std::array<char, 4096> piece;
      ssize_t count = RetryAfterSignal(-1, read, line, piece.data(), piece.size());
      if (count <= 0)
        break;
      output.append(piece.data(), count);
    }
    StringRef news = StringRef(output).slice(lines, output.rfind('\n') + 1);
    if (news.contains(statusMark))
      break;
    if (!isLast && news.contains(doneMark))
      return llvm::Error::success();
    lines += news.size();
    if (steady_clock::now() - start >= nextReport) {
      std::fprintf(stderr, "tessera: %s (%ld s so far)\n", activity.str().c_str(),
                   nextReport.count());
      nextReport *= 2;
    }
    if (nextReport > patience)
      shown += std::fwrite(output.data() + shown, 1, lines - shown, stderr);
  }
  auto [said, status] = StringRef(output).split(statusMark);
  if (isLast && status.starts_with("0"))
    return llvm::Error::success();
  return failure(llvm::formatv("{0} failed ({1}):\n{2}", name, describeEnd(status), said.rtrim()));
}

} // namespace tessera::runtime
