// Places in CSL source, and the errors and warnings that name them.
#ifndef TESSERA_RUNTIME_SIM_DIAGNOSTICS_H
#define TESSERA_RUNTIME_SIM_DIAGNOSTICS_H

#include <mutex>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace tessera::sim {

struct SourceFile {
  std::string path;
  std::string text;
  /// One of our own `<name>` modules. Messages point at the user's call instead of into these.
  bool isLibrary = false;
};

struct Location {
  const SourceFile *file = nullptr;
  int line = 0, column = 0;

  bool isUsers() const { return file && !file->isLibrary; }
  /// `FILE:LINE:COLUMN`.
  std::string str() const;
  auto operator<=>(const Location &) const = default;
};

template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// Ends a compilation or a run. `Simulator` turns it into an `Error`.
class Failure : public std::runtime_error {
public:
  explicit Failure(const std::string &text) : std::runtime_error(text) {}
  Failure(Location location, const std::string &message);
};

/// Collects one warning for each place and rule, from any thread.
class Diagnostics {
public:
  explicit Diagnostics(bool strict) : strict(strict) {}

  bool isStrict() const { return strict; }
  /// Throws in strict mode. Neither `prefix`, which names the PE, nor `detail` makes a warning new.
  void warn(Location location, const std::string &message, const std::string &prefix = {},
            const std::string &detail = {});
  std::vector<std::string> takeWarnings();

  void print(const std::string &line);
  std::string takeLog();

private:
  bool strict;
  std::mutex mutex;
  std::set<std::pair<Location, std::string>> seen;
  std::vector<std::string> warnings;
  std::string log;
};

} // namespace tessera::sim

#endif // TESSERA_RUNTIME_SIM_DIAGNOSTICS_H
