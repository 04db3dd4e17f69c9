// An entry is one file, so that it comes and goes at once: a checksum, and then for each file its
// name, a NUL, its size, a NUL and its bytes.
#include "runtime/wafer/Cache.h"

#include "runtime/wafer/Kernel.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

using llvm::StringRef;
namespace fs = llvm::sys::fs;

namespace tessera::runtime {

constexpr size_t keyBytes = 16;
constexpr uint64_t defaultMegabytes = 1024;

std::string keyOf(llvm::ArrayRef<StringRef> parts) {
  llvm::BLAKE3 hash;
  for (StringRef part : parts) {
    hash.update(std::to_string(part.size()) + ":");
    hash.update(part);
  }
  return llvm::toHex(hash.final<keyBytes>(), /*LowerCase=*/true);
}

llvm::Error writeFile(const llvm::Twine &path, StringRef bytes) {
  std::string name = path.str();
  std::error_code error = fs::create_directories(llvm::sys::path::parent_path(name));
  if (!error) {
    llvm::raw_fd_ostream out(name, error);
    if (!error) {
      out << bytes;
      out.close();
      error = out.error();
      out.clear_error();
    }
  }
  return error ? failure("cannot write " + name + ": " + error.message()) : llvm::Error::success();
}

static llvm::Error store(const std::string &folder, const std::string &entry) {
  std::string files;
  std::error_code error;
  for (fs::recursive_directory_iterator file(folder, error), end; file != end && !error;
       file.increment(error)) {
    if (!fs::is_regular_file(file->path()))
      continue;
    auto bytes = llvm::MemoryBuffer::getFile(file->path());
    if (!bytes)
      return llvm::createFileError(file->path(), bytes.getError());
    files += file->path().substr(folder.size()) + '\0';
    files += std::to_string((*bytes)->getBufferSize()) + '\0';
    files += (*bytes)->getBuffer();
  }
  if (error)
    return llvm::createFileError(folder, error);

  llvm::SmallString<128> draft;
  if (std::error_code refused = fs::createUniqueFile(entry + ".draft-%%%%%%%%", draft))
    return llvm::createFileError(entry, refused);
  llvm::scope_exit tidy([&] { unlink(draft.c_str()); });
  if (llvm::Error unwritten = writeFile(draft, files.insert(0, keyOf({files}))))
    return unwritten;
  return llvm::errorCodeToError(fs::rename(draft, entry));
}

/// Returns false if the entry is missing or damaged.
static llvm::Expected<bool> restore(const std::string &entry, const std::string &folder) {
  // Not mapped, as a job on another machine may remove it meanwhile.
  auto bytes = llvm::MemoryBuffer::getFileAsStream(entry);
  if (!bytes)
    return false;
  StringRef files = (*bytes)->getBuffer().substr(2 * keyBytes);
  if (!(*bytes)->getBuffer().starts_with(keyOf({files})))
    return false;
  while (!files.empty()) {
    auto [name, afterName] = files.split('\0');
    auto [digits, contents] = afterName.split('\0');
    size_t size = 0;
    digits.getAsInteger(10, size);
    if (llvm::Error error = writeFile(folder + name, contents.take_front(size)))
      return error;
    files = contents.substr(size);
  }
  // Pruning goes by this time, which reading need not set.
  utimensat(AT_FDCWD, entry.c_str(), nullptr, 0);
  return true;
}

static std::string cacheFolder() {
  llvm::SmallString<128> path(StringRef(std::getenv("TESSERA_CACHE")));
  if (path.empty() && llvm::sys::path::cache_directory(path))
    llvm::sys::path::append(path, "tessera");
  return std::string(path);
}

/// Returns a file whose closing ends the lock. Some file systems have no locks; jobs may then
/// compile side by side, which is as safe.
static int lockKey(const std::string &cache, StringRef key) {
  int file = open((cache + "/lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  flock byte{
      .l_type = F_WRLCK, .l_start = static_cast<off_t>(llvm::xxh3_64bits(key) >> 34), .l_len = 1};
  llvm::sys::RetryAfterSignal(-1, [&] { return fcntl(file, F_SETLKW, &byte); });
  return file;
}

llvm::Expected<bool> restoreOrMake(StringRef key, const std::string &folder,
                                   llvm::function_ref<llvm::Error()> make) {
  uint64_t megabytes = defaultMegabytes;
  StringRef limit = std::getenv("TESSERA_CACHE_MB");
  if (!limit.empty() && limit.getAsInteger(10, megabytes))
    return failure("TESSERA_CACHE_MB is '" + limit + "', and must be a whole number");
  std::string cache = cacheFolder();
  if (megabytes == 0 || cache.empty()) {
    if (llvm::Error error = make())
      return error;
    return false;
  }

  // Any failure here shows again when the entry is stored.
  (void)fs::create_directories(cache, /*IgnoreExisting=*/true, fs::owner_all);
  llvm::scope_exit unlock([file = lockKey(cache, key)] { close(file); });
  // LLVM prunes only files whose names start this way.
  std::string entry = (cache + "/llvmcache-" + key).str();
  llvm::Expected<bool> wasKept = restore(entry, folder);
  if (!wasKept || *wasKept)
    return wasKept;
  if (llvm::Error error = make())
    return error;
  if (llvm::Error error = store(folder, entry)) {
    std::fprintf(stderr, "tessera: warning: the next run will compile again: %s\n",
                 toString(std::move(error)).c_str());
    return false;
  }
  llvm::CachePruningPolicy policy;
  policy.Interval = policy.Expiration = std::chrono::seconds(0);
  policy.MaxSizeBytes = llvm::SaturatingMultiply(megabytes, uint64_t{1} << 20);
  llvm::pruneCache(cache, policy);
  return false;
}

} // namespace tessera::runtime
