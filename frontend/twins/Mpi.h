// The calls of MPI that touch only their messages. All others flush.
#pragma once

#include "frontend/twins/Support.h"

namespace tessera::twins {

bool isMessageCall(const llvm::CallBase &call, const Request &request);

void touchMessages(llvm::CallBase &call, const Scope &scope, Support &support);

} // namespace tessera::twins
