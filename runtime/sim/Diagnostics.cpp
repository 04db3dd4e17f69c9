#include "runtime/sim/Diagnostics.h"

namespace tessera::sim {

static std::string describe(Location location, const char *severity, const std::string &message) {
  return concat(location.file ? location.str() + ": " : "", severity, ": ", message);
}

std::string Location::str() const {
  return file ? concat(file->path, ':', line, ':', column) : "the host";
}

Failure::Failure(Location location, const std::string &message)
    : std::runtime_error(describe(location, "error", message)) {}

void Diagnostics::warn(Location location, const std::string &message, const std::string &prefix,
                       const std::string &detail) {
  if (strict)
    throw Failure(location, prefix + message + detail);
  const std::scoped_lock lock(mutex);
  if (seen.emplace(location, message).second)
    warnings.push_back(describe(location, "warning", prefix + message + detail));
}

std::vector<std::string> Diagnostics::takeWarnings() {
  const std::scoped_lock lock(mutex);
  return std::exchange(warnings, {});
}

void Diagnostics::print(const std::string &line) {
  const std::scoped_lock lock(mutex);
  log += line + '\n';
}

std::string Diagnostics::takeLog() {
  const std::scoped_lock lock(mutex);
  return std::exchange(log, {});
}

} // namespace tessera::sim
