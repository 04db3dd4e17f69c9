// Makes the plugin known to the Clang that loads it.
#include "frontend/plugin/PluginAction.h"

#include "clang/Basic/Version.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

#include <cstdio>
#include <dlfcn.h>
#include <unistd.h>

/// Another compiler loads Clang 22's library beside its own. The plugin would register there, where
/// nobody looks, and the marks would be ignored in silence.
__attribute__((constructor(101))) static void requireOwnClang() {
  void *program = dlopen(nullptr, RTLD_LAZY);
  if (dlsym(program, "_ZN5clang19getClangFullVersionB5cxx11Ev") ==
      reinterpret_cast<void *>(&clang::getClangFullVersion))
    return;
  std::fputs("error: Tessera needs Clang 22, so compile with clang-22 or clang++-22\n", stderr);
  _exit(1);
}

static const clang::FrontendPluginRegistry::Add<tessera::PluginAction>
    registration("tessera", "Compiles stencil loops, and applies library rules");
