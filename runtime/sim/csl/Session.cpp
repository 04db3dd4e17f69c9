#include "runtime/sim/csl/Session.h"

#include <filesystem>
#include <fstream>

namespace tessera::sim {

Session::Session(const CompileOptions &options, Diagnostics &diagnostics, Layout &layout)
    : options(options), architecture(describe(options.arch)), diagnostics(diagnostics),
      layout(layout), types(options.halfFormat) {
  layout.architecture = &architecture;
  layout.halfFormat = options.halfFormat;
  layout.channels = options.channels;
  predeclared["false"] = Value::of(types.boolean, 0);
  predeclared["true"] = Value::of(types.boolean, 1);
  for (size_t i = 0; i < directionNames.size(); ++i)
    predeclared[directionNames[i]] = Value::of(types.direction, i);
}

const SyntaxTree &Session::add(const std::string &path, std::string text, bool isLibrary) {
  SyntaxTree &tree = trees[path];
  if (tree.file)
    return tree;
  if (!isLibrary)
    layout.sources[path] = text;
  tree.file = &layout.files.emplace_back(SourceFile{path, std::move(text), isLibrary});
  parse(tree, options.legacy);
  return tree;
}

const SyntaxTree &Session::search(const std::string &name, Location from) {
  namespace fs = std::filesystem;
  std::vector<fs::path> folders(options.importPaths.begin(), options.importPaths.end());
  std::string relative = name;
  const bool isLibrary = name.starts_with('<') && name.ends_with('>');
  if (isLibrary) {
    relative = name.substr(1, name.size() - 2);
    if (const auto library = libraries().find(relative); library != libraries().end())
      return add(name, std::string(library->second), true);
    relative += ".csl";
  } else {
    // Published programs also give paths from the layout file's folder.
    folders.push_back(fs::path(options.layoutFile).parent_path());
    folders.insert(folders.begin(), from.file ? fs::path(from.file->path).parent_path() : "");
  }
  for (const fs::path &folder : folders) {
    const std::string path = (folder / relative).lexically_normal();
    if (const auto file = options.files.find(path); file != options.files.end())
      return add(path, file->second, false);
    std::error_code ignored;
    if (std::ifstream file(folder / relative);
        file && fs::is_regular_file(folder / relative, ignored))
      return add(path, concat(file.rdbuf()), false);
  }
  throw Failure(from, isLibrary ? "the library " + name + " is not supported"
                                : "cannot read '" + name + "'");
}

const SyntaxTree &Session::load(const std::string &name, Location from) {
  const SyntaxTree *&tree = found[{from.file, name}];
  if (!tree)
    tree = &search(name, from);
  return *tree;
}

int Session::addTileCode(const TileCode &code) {
  const size_t hash = code.parameters.hash();
  for (auto [it, end] = codesByHash.equal_range(hash); it != end; ++it)
    if (codes[it->second].tree == code.tree && codes[it->second].parameters == code.parameters)
      return it->second;
  codes.push_back(code);
  return codesByHash.emplace(hash, static_cast<int>(codes.size()) - 1)->second;
}

void Session::setColor(int x, int y, int color, const ColorConfig &config) {
  uint32_t &id = layout.tiles[(y * layout.rectangle.width) + x].colors[color];
  if (id != 0)
    throw Failure(config.location,
                  concat("PE (", x, ", ", y, "): color ", color, " is configured twice; first at ",
                         layout.configs[id - 1].location.str()));
  const auto [known, isNew] = configIds.try_emplace(config, layout.configs.size() + 1);
  if (isNew)
    layout.configs.push_back(config);
  id = known->second;
}

} // namespace tessera::sim
