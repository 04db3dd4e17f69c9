// Reading the user's memory where the source may never have gone.
#pragma once

#include "runtime/KernelAbi.h"

#include <cerrno>
#include <cstring>
#include <initializer_list>
#include <sys/syscall.h>
#include <unistd.h>

namespace tessera::abi {

enum class Presence : std::uint8_t { Absent, Present, Unknown };

constexpr std::uintptr_t smallestPage = 4096;

/// Linux reads the mask of `rt_sigprocmask` before it rejects the request, and reports a bad
/// address where a load would fault. Sandboxes allow this call, since the C library itself depends
/// on it. `systemCall` is its number.
inline Presence presenceOfPage(std::uintptr_t page, long systemCall) {
  auto errorAt = [&](std::uintptr_t address) {
    constexpr long noRequest = -1, maskBytes = 8;
    int saved = errno;
    int error = syscall(systemCall, noRequest, address, nullptr, maskBytes) ? errno : 0;
    errno = saved;
    return error;
  };
  if (page == 0)
    return Presence::Absent;
  // An emulator may reject the request first.
  static bool findsFaults;
  if (!__atomic_load_n(&findsFaults, __ATOMIC_RELAXED)) {
    if (errorAt(sizeof(Word)) != EFAULT)
      return Presence::Unknown;
    __atomic_store_n(&findsFaults, true, __ATOMIC_RELAXED);
  }
  int error = errorAt(page * smallestPage);
  return error == EINVAL   ? Presence::Present
         : error == EFAULT ? Presence::Absent
                           : Presence::Unknown;
}

/// `knownPage` saves asking twice about one page; it starts as -1.
inline Presence presenceOf(const void *address, std::int64_t bytes, std::uintptr_t &knownPage,
                           long systemCall) {
  for (std::uintptr_t end : {std::uintptr_t(address), std::uintptr_t(address) + bytes - 1}) {
    if (end / smallestPage == knownPage)
      continue;
    if (Presence found = presenceOfPage(end / smallestPage, systemCall); found != Presence::Present)
      return found;
    knownPage = end / smallestPage;
  }
  return Presence::Present;
}

/// Reads up to eight bytes, or gives zero if they are known not to be there.
inline bool peek(const void *address, std::int64_t bytes, std::uintptr_t &knownPage, Word &value) {
  value = 0;
  if (presenceOf(address, bytes, knownPage, SYS_rt_sigprocmask) == Presence::Absent)
    return false;
  std::memcpy(&value, address, bytes);
  return true;
}

} // namespace tessera::abi
