// What all parts of one compilation share: options, types, parsed files and the growing layout.
#ifndef TESSERA_RUNTIME_SIM_CSL_SESSION_H
#define TESSERA_RUNTIME_SIM_CSL_SESSION_H

#include "runtime/sim/csl/Value.h"

namespace tessera::sim {

/// A file and its parameters: one distinct PE program.
struct TileCode {
  const SyntaxTree *tree = nullptr;
  Value parameters;
  /// The first `@set_tile_code` that asked for it.
  Location location;
  int x = 0, y = 0;
};

struct ExportedType {
  const Type *type = nullptr;
  bool isMutable = false;
};

class Session {
public:
  Session(const CompileOptions &options, Diagnostics &diagnostics, Layout &layout);

  /// Looks beside the file of `from`, on the import path, then beside the layout. `<name>` is ours.
  const SyntaxTree &load(const std::string &name, Location from);
  /// The index in `codes`, and so in `Layout::programs`.
  int addTileCode(const TileCode &code);
  void setColor(int x, int y, int color, const ColorConfig &config);

  const CompileOptions &options;
  const Architecture &architecture;
  Diagnostics &diagnostics;
  Layout &layout;
  Types types;
  std::vector<TileCode> codes;
  /// In the order of `Layout::names`.
  std::vector<ExportedType> exportedTypes;
  std::unordered_map<std::string_view, Value> predeclared;

private:
  const SyntaxTree &add(const std::string &path, std::string text, bool isLibrary);
  const SyntaxTree &search(const std::string &name, Location from);

  std::map<std::string, SyntaxTree> trees;
  std::map<std::pair<const SourceFile *, std::string>, const SyntaxTree *> found;
  std::unordered_multimap<size_t, int> codesByHash;
  std::map<ColorConfig, uint32_t> configIds;
};

/// The text of one of our SDK libraries, such as `memcpy/memcpy`. The build generates this.
const std::map<std::string_view, std::string_view> &libraries();

/// Evaluates the layout, then compiles each distinct PE program once. Throws `Failure`.
std::unique_ptr<Layout> compileLayout(const CompileOptions &options, Diagnostics &diagnostics);

} // namespace tessera::sim

#endif // TESSERA_RUNTIME_SIM_CSL_SESSION_H
