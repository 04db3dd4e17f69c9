// The simulator as C functions, for Python's ctypes. One that can fail returns a negative number,
// and leaves its message for `tesseraSimText`.
#include "runtime/sim/Simulator.h"

#include <iterator>

using namespace tessera::sim;

struct TesseraSim {
  CompileOptions options;
  std::unique_ptr<Simulator> simulator;
  std::string text;

  template <typename T>
  int status(Result<T> result) {
    if (result)
      return 0;
    text = result.error();
    return -1;
  }
};

/// `shape` is x, y, width, height, elements per PE, order, is 16-bit, is streaming.
static Copy copyOf(const int *shape) {
  return {.region = {shape[0], shape[1], shape[2], shape[3]},
          .elementsPerPe = shape[4],
          .order = static_cast<MemcpyOrder>(shape[5]),
          .is16Bit = shape[6] != 0,
          .streaming = shape[7] != 0};
}

#pragma GCC visibility push(default)
extern "C" {

TesseraSim *tesseraSimCreate() { return new TesseraSim; }
void tesseraSimDestroy(TesseraSim *handle) { delete handle; }

/// The text that the latest call left, and its length.
const char *tesseraSimText(TesseraSim *handle, size_t *size) {
  *size = handle->text.size();
  return handle->text.data();
}

void tesseraSimAddFile(TesseraSim *handle, const char *path, const char *text, size_t size) {
  handle->options.files[path].assign(text, size);
}
void tesseraSimAddImportPath(TesseraSim *handle, const char *path) {
  handle->options.importPaths.emplace_back(path);
}
void tesseraSimAddParam(TesseraSim *handle, const char *name, uint64_t value) {
  handle->options.params[name] = value;
}
void tesseraSimAddColor(TesseraSim *handle, const char *name, int color) {
  handle->options.colors[name] = color;
}

/// `settings` is the architecture, the fabric's offsets and size, the west and east buffers,
/// memcpy, the 16-bit format, strict, and the channels.
int tesseraSimCompile(TesseraSim *handle, const char *layoutFile, const int *settings) {
  CompileOptions &options = handle->options;
  options.layoutFile = layoutFile;
  options.arch = static_cast<Arch>(settings[0]);
  options.fabric = {settings[1], settings[2], settings[3], settings[4]};
  options.westBuffer = settings[5];
  options.eastBuffer = settings[6];
  options.memcpy = settings[7] != 0;
  options.halfFormat = static_cast<HalfFormat>(settings[8]);
  options.strict = settings[9] != 0;
  options.channels = settings[10];
  Result<std::unique_ptr<Simulator>> compiled = Simulator::compile(options);
  if (compiled)
    handle->simulator = std::move(*compiled);
  return handle->status(std::move(compiled));
}

/// Leaves the path of a source, a NUL and its text; fails past the last source.
int tesseraSimSource(TesseraSim *handle, size_t index) {
  const auto &sources = handle->simulator->sources();
  if (index >= sources.size())
    return -1;
  const auto &[path, text] = *std::next(sources.begin(), static_cast<ptrdiff_t>(index));
  handle->text = path + '\0' + text;
  return 0;
}

void tesseraSimTakeWarnings(TesseraSim *handle) {
  handle->text.clear();
  for (const std::string &warning : handle->simulator->takeWarnings())
    handle->text += warning + '\n';
}
void tesseraSimTakeLog(TesseraSim *handle) { handle->text = handle->simulator->takeLog(); }

int tesseraSimSymbol(TesseraSim *handle, const char *name) {
  Result<int> id = handle->simulator->symbol(name);
  return id ? *id : handle->status(id);
}

/// Returns how many variables of this name a PE has, and leaves the bytes of one of them.
int tesseraSimVariable(TesseraSim *handle, int x, int y, const char *name, size_t index) {
  Result<std::vector<std::string>> found = handle->simulator->variables(x, y, name);
  if (!found)
    return handle->status(found);
  handle->text = index < found->size() ? (*found)[index] : "";
  return static_cast<int>(found->size());
}

/// Leaves the types, each followed by a newline.
int tesseraSimParameterTypes(TesseraSim *handle, const char *name) {
  Result<std::vector<std::string>> types = handle->simulator->parameterTypes(name);
  handle->text.clear();
  for (const std::string &type : types ? *types : std::vector<std::string>())
    handle->text += type + '\n';
  return handle->status(types);
}

int tesseraSimToDevice(TesseraSim *handle, int id, const uint32_t *data, size_t size,
                       const int *shape) {
  return handle->status(handle->simulator->memcpyToDevice(id, {data, size}, copyOf(shape)));
}
int tesseraSimToHost(TesseraSim *handle, int id, uint32_t *data, size_t size, const int *shape) {
  return handle->status(handle->simulator->memcpyToHost({data, size}, id, copyOf(shape)));
}
int tesseraSimLaunch(TesseraSim *handle, const char *name, const uint32_t *arguments,
                     size_t count) {
  return handle->status(handle->simulator->launch(name, {arguments, count}));
}
int tesseraSimWaitFor(TesseraSim *handle, size_t count) {
  return handle->status(handle->simulator->waitFor(count));
}
int tesseraSimPoll(TesseraSim *handle) {
  Result<size_t> finished = handle->simulator->poll();
  return finished ? static_cast<int>(*finished) : handle->status(finished);
}
int tesseraSimStop(TesseraSim *handle) { return handle->status(handle->simulator->stop()); }

} // extern "C"
#pragma GCC visibility pop
