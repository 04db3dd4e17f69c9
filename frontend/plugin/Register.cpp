// Makes the plugin known to the Clang that loads it.
#include "frontend/plugin/PluginAction.h"

#include "clang/Frontend/FrontendPluginRegistry.h"

static const clang::FrontendPluginRegistry::Add<tessera::PluginAction>
    registration("tessera", "Compiles stencil loops, and applies library rules");
