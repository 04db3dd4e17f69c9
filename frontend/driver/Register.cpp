// Makes the plugin known to the Clang that loads it.
#include "frontend/driver/PluginAction.h"

#include "clang/Basic/Version.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

#include <cstdio>
#include <dlfcn.h>
#include <unistd.h>

/// Any compiler can load the plugin, since Clang 22's library comes along. Another Clang would then
/// crash, or ignore the marks in silence.
__attribute__((constructor(101))) static void requireOwnClang() {
  auto *fullVersion = reinterpret_cast<decltype(&clang::getClangFullVersion)>(
      dlsym(dlopen(nullptr, RTLD_LAZY), "_ZN5clang19getClangFullVersionB5cxx11Ev"));
  if (fullVersion &&
      fullVersion().find("version " CLANG_VERSION_MAJOR_STRING ".") != std::string::npos)
    return;
  std::fputs("error: Tessera needs Clang 22, so compile with clang-22 or clang++-22\n", stderr);
  _exit(1);
}

static const clang::FrontendPluginRegistry::Add<tessera::PluginAction>
    registration("tessera", "Compiles stencil loops, and applies library rules");
