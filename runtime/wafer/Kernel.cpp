#include "runtime/wafer/Kernel.h"

#include "llvm/Support/JSON.h"

using llvm::json::ObjectMapper;
using llvm::json::Path;
using llvm::json::Value;

namespace tessera::runtime {

constexpr int64_t readableVersion = 1;

// llvm::json finds these by the type of their second argument.

static bool fromJSON(const Value &json, Range &range, Path path) {
  std::vector<Formula> ends;
  if (!fromJSON(json, ends, path) || ends.size() != 2)
    return false;
  range = {ends[0], ends[1]};
  return true;
}

static bool fromJSON(const Value &json, Kernel::Argument &argument, Path path) {
  ObjectMapper in(json, path);
  return in && in.map("name", argument.name) && in.map("type", argument.type);
}

static bool fromJSON(const Value &json, Kernel::Axis &axis, Path path) {
  ObjectMapper in(json, path);
  return in && in.map("covers", axis.covers) && in.map("tori", axis.tori);
}

static bool fromJSON(const Value &json, Kernel::Dim &dim, Path path) {
  ObjectMapper in(json, path);
  return in && in.map("first", dim.first) && in.map("length", dim.length) &&
         in.map("axis", dim.axis) && in.mapOptional("halo", dim.halo) &&
         in.map("torus", dim.torus) && in.map("list", dim.list);
}

static bool fromJSON(const Value &json, Kernel::Box &box, Path path) {
  ObjectMapper in(json, path);
  return in && in.map("cells", box.cells) && in.map("if_positive", box.ifPositive) &&
         in.mapOptional("exact", box.exact);
}

static bool fromJSON(const Value &json, Kernel::Buffer &buffer, Path path) {
  ObjectMapper in(json, path);
  return in && in.map("symbol", buffer.symbol) && in.map("field", buffer.field) &&
         in.map("written", buffer.written) && in.map("dims", buffer.dims) &&
         in.map("touched", buffer.touched) && in.mapOptional("overwritten", buffer.overwritten) &&
         in.mapOptional("low", buffer.low) && in.mapOptional("in_pieces", buffer.inPieces);
}

static bool fromJSON(const Value &json, Kernel::List &list, Path path) {
  ObjectMapper in(json, path);
  return in && in.map("symbol", list.symbol) && in.map("items", list.items) &&
         in.map("cells", list.cells) && in.map("spans", list.spans);
}

static bool fromJSON(const Value &json, Kernel::Pieces &pieces, Path path) {
  ObjectMapper in(json, path);
  return in && in.map("steps", pieces.steps) && in.map("period", pieces.period) &&
         in.map("progress", pieces.progress);
}

static bool fromJSON(const Value &json, Kernel::Param &param, Path path) {
  ObjectMapper in(json, path);
  return in && in.map("name", param.name) && in.map("value", param.value) &&
         in.map("limit", param.limit);
}

static bool fromJSON(const Value &json, Kernel::Word &word, Path path) {
  ObjectMapper in(json, path);
  return in && in.map("value", word.value) && in.map("part", word.part);
}

static bool fromJSON(const Value &json, Kernel &kernel, Path path) {
  ObjectMapper in(json, path);
  int64_t version = 0;
  if (!in || !in.map("version", version))
    return false;
  if (version != readableVersion) {
    path.report("a version that this libtessera-rt does not read; compile the program again");
    return false;
  }
  return in.map("target", kernel.target) && in.map("entry", kernel.entry) &&
         in.map("fields", kernel.fields) && in.map("scalars", kernel.scalars) &&
         in.map("results", kernel.results) && in.map("axes", kernel.axes) &&
         in.map("buffers", kernel.buffers) && in.map("params", kernel.params) &&
         in.map("arguments", kernel.arguments) && in.map("can_stream", kernel.canStream) &&
         in.map("folds", kernel.folds) && in.map("bytes", kernel.bytes) &&
         in.map("cycles", kernel.cycles) && in.mapOptional("pairs", kernel.pairs) &&
         in.mapOptional("lists", kernel.lists) && in.map("pieces", kernel.pieces);
}

llvm::Expected<Kernel> Kernel::parse(llvm::StringRef json) {
  return llvm::json::parse<Kernel>(json, "kernel.json");
}

} // namespace tessera::runtime
