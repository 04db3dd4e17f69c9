#include "runtime/host/Machine.h"

#include "runtime/host/Run.h"

#include <cerrno>
#include <cstdlib>
#include <sys/mman.h>
#include <unistd.h>

namespace tessera::host {

constexpr Index kilobyte = 1024, megabyte = 1024 * kilobyte;

Caches caches() {
  // The C library answers zero where it doesn't know, as on most Arm machines.
  auto size = [](int name, Index typical) {
    int saved = errno;
    Index bytes = sysconf(name);
    errno = saved;
    return bytes > 0 ? bytes : typical;
  };
  return {size(_SC_LEVEL1_DCACHE_SIZE, 32 * kilobyte), size(_SC_LEVEL2_CACHE_SIZE, 512 * kilobyte),
          size(_SC_LEVEL3_CACHE_SIZE, 16 * megabyte)};
}

Scratch::~Scratch() { std::free(block); }

char *Scratch::allocate(Index bytes) {
  // On a huge page, a window spreads evenly over the sets of the second cache.
  constexpr Index hugePage = 2 * megabyte;
  Index alignment = bytes >= hugePage ? hugePage : 2 * lineBytes;
  bytes = roundUp(bytes + 1, alignment);
  int saved = errno;
  std::free(block);
  block = std::aligned_alloc(alignment, bytes);
  if (block && alignment == hugePage)
    madvise(block, bytes, MADV_HUGEPAGE);
  errno = saved;
  return static_cast<char *>(block);
}

} // namespace tessera::host
