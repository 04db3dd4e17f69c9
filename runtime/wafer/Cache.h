// Keeps what the CSL compiler made, for later runs and for other jobs.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace tessera::runtime {

std::string keyOf(llvm::ArrayRef<llvm::StringRef> parts);

/// Creates the file's folders too.
llvm::Error writeFile(const llvm::Twine &path, llvm::StringRef bytes);

/// Fills `folder` with the files kept under `key`, and returns true. Failing that it calls `make`
/// to fill it, and keeps them. Of several processes with one key, one makes and the others wait.
/// A cache that cannot be used costs only a warning.
llvm::Expected<bool> restoreOrMake(llvm::StringRef key, const std::string &folder,
                                   llvm::function_ref<llvm::Error()> make);

} // namespace tessera::runtime
