// `tessera annotate`: adds lines to the source, and changes no byte of what is there.
#include "backend-csl/Files.h"
#include "frontend/tool/Commands.h"

#include "llvm/Support/Path.h"

using namespace llvm;

namespace tessera::tool {
namespace {

/// Other compilers would warn of an unknown pragma, which -Werror makes an error.
constexpr StringLiteral guard = "#if __has_attribute(tessera_stencil)";
constexpr StringLiteral stencilMark = "#pragma tessera stencil", stepMark = "#pragma tessera step";
constexpr size_t contextLines = 3;

/// The pragma for each place.
using Marks = std::map<Position, StringRef>;

/// The lines as `patch` sees them. Each keeps its ending.
SmallVector<StringRef, 0> linesOf(StringRef text) {
  SmallVector<StringRef, 0> lines;
  for (; !text.empty(); text = text.drop_front(lines.back().size()))
    lines.push_back(text.take_front(std::min(text.find('\n'), text.size() - 1) + 1));
  return lines;
}

/// The lines as Clang counts them, for which a carriage return is enough.
SmallVector<StringRef, 0> sourceLinesOf(StringRef text) {
  SmallVector<StringRef, 0> lines;
  for (; !text.empty(); text = text.drop_front(lines.back().size())) {
    size_t end = std::min(text.find_first_of("\r\n"), text.size() - 1);
    lines.push_back(text.take_front(end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
  }
  return lines;
}

StringRef endingOf(StringRef line) { return line.drop_front(line.rtrim("\r\n").size()); }

class MarkedFile {
public:
  MarkedFile(StringRef text, const Marks &marks) : lines(linesOf(text)) {
    SmallVector<StringRef, 0> source = sourceLinesOf(text);
    // From the end, so that the places of the other marks on a line still hold.
    for (const auto &[mark, pragma] : reverse(marks))
      addMark(pragma, source[mark.line - 1], mark.line > 1 ? source[mark.line - 2] : "",
              mark.column - 1);
  }

  std::string text() const {
    std::string all;
    for (auto [index, line] : enumerate(lines))
      all += changed.contains(index) ? StringRef(changed.at(index)) : line;
    return all;
  }

  void printDiff(StringRef name, raw_ostream &out) const {
    // `patch` reads a name up to a tab, or else up to the first space.
    StringRef end = name.contains(' ') ? "\t\n" : "\n";
    bool isAbsolute = sys::path::is_absolute(name);
    out << "--- " << (isAbsolute ? "" : "a/") << name << end;
    out << "+++ " << (isAbsolute ? "" : "b/") << name << end;
    size_t added = 0;
    for (auto next = changed.begin(); next != changed.end();) {
      size_t first = next->first - std::min(next->first, contextLines), stop = 0;
      do
        stop = std::min(next->first + 1 + contextLines, lines.size());
      while (++next != changed.end() && next->first <= stop + contextLines);
      added += printHunk(first, stop, added, out);
    }
  }

private:
  void addMark(StringRef pragma, StringRef line, StringRef previous, size_t column) {
    StringRef ending = endingOf(endingOf(line).empty() ? previous : line);
    ending = ending.empty() ? "\n" : ending;
    StringRef indent = line.take_while([](char c) { return c == ' ' || c == '\t'; });
    std::string mark;
    for (StringRef markLine : {StringRef(guard), pragma, StringRef("#endif")})
      mark += (markLine + ending).str();

    bool isContinued = previous.rtrim("\r\n").ends_with("\\");
    if (column <= indent.size() && !isContinued)
      insert(line.begin(), mark);
    else
      insert(line.begin() + column, (ending + mark + indent).str());
  }

  void insert(const char *place, const std::string &text) {
    const StringRef *line = partition_point(lines, [&](StringRef l) { return l.end() <= place; });
    changed.try_emplace(line - lines.begin(), *line)
        .first->second.insert(place - line->begin(), text);
  }

  /// Returns by how many lines the file grows.
  size_t printHunk(size_t first, size_t stop, size_t addedBefore, raw_ostream &out) const {
    std::string body;
    auto put = [&](char sign, StringRef line) {
      body += sign + line.str() + (line.ends_with("\n") ? "" : "\n\\ No newline at end of file\n");
    };
    size_t added = 0;
    for (size_t index = first; index < stop; ++index) {
      SmallVector<StringRef, 0> now = {lines[index]};
      if (changed.contains(index))
        now = linesOf(changed.at(index));
      added += now.size() - 1;
      bool isKept = now.back() == lines[index];
      if (!isKept)
        put('-', lines[index]);
      for (StringRef line : drop_end(now))
        put('+', line);
      put(isKept ? ' ' : '+', now.back());
    }
    out << formatv("@@ -{0},{1} +{2},{3} @@\n", first + 1, stop - first, first + 1 + addedBefore,
                   stop - first + added)
        << body;
    return added;
  }

  SmallVector<StringRef, 0> lines;
  std::map<size_t, std::string> changed;
};

/// A library's header may be reached through -I, and is not ours to change.
bool belongsToProject(StringRef file, const Findings &findings) {
  return displayName(file) != file || any_of(findings.units, [&](StringRef unit) {
           return file.starts_with((sys::path::parent_path(unit) + "/").str());
         });
}

/// One mark of either kind lets all functions of a file run while sweeps wait.
void markPassages(const Findings &findings, std::map<std::string, Marks> &marks) {
  std::set<Position> marked;
  for (const Finding &loop : findings.loops)
    if (loop.markAt && marks[loop.markAt->file].contains(*loop.markAt))
      marked.insert(loop.where);
  for (const auto &[unit, passage] : findings.passages) {
    if (any_of(passage.kernels, [&](const Position &kernel) { return marked.contains(kernel); }))
      continue;
    if (passage.markAt && belongsToProject(passage.markAt->file, findings))
      marks[passage.markAt->file].try_emplace(*passage.markAt, stepMark);
    else
      errs() << displayName(passage.where) << ": left unmarked: write '" << stepMark
             << "' anywhere in " << displayName(unit) << "\n";
  }
}

} // namespace

Error annotate(const Findings &findings, AnnotateSettings settings, raw_ostream &out) {
  std::map<std::string, Marks> marks;
  std::map<Position, std::string> left;
  for (const Finding &loop : findings.loops) {
    if (loop.refusal || loop.isMarked)
      continue;
    if (loop.isSetUp)
      left[loop.markAt.value_or(loop.where)] = "it is in no time loop";
    else if (!loop.markAt)
      left[loop.where] = "it comes from a macro or a system header; mark its function";
    else if (!belongsToProject(loop.markAt->file, findings))
      left[*loop.markAt] = "its file is outside the project";
    else if (settings.forWafer && loop.waferObstacle)
      left[*loop.markAt] = loop.waferObstacle->cause;
    else if (settings.forWafer && loop.needsNarrow && !settings.narrow)
      left[*loop.markAt] = "the wafer has no double; --narrow accepts that";
    else
      marks[loop.markAt->file].try_emplace(*loop.markAt, stencilMark);
  }
  for (const auto &[where, reason] : left) {
    // One mark serves every instantiation of a template.
    marks[where.file].erase(where);
    errs() << displayName(where) << ": left unmarked: " << reason << "\n";
  }
  markPassages(findings, marks);
  std::erase_if(marks, [](const auto &entry) { return entry.second.empty(); });

  size_t loops = 0, steps = 0;
  std::vector<File> replacements;
  for (const auto &[file, places] : marks) {
    MarkedFile marked(findings.texts.at(file), places);
    if (!settings.inPlace)
      marked.printDiff(displayName(file), out);
    else
      replacements.push_back({file, marked.text()});
    for (StringRef pragma : make_second_range(places))
      ++(pragma == stencilMark ? loops : steps);
  }
  if (Error error = writeFiles(replacements))
    return error;
  out.flush();
  if (marks.empty())
    errs() << "no loops to mark\n";
  else
    errs() << (settings.inPlace ? "marked " : "-i would mark ") << counted(loops, "loop")
           << (steps ? " and " + counted(steps, "other place") : "") << " in "
           << counted(marks.size(), "file") << "\n";
  return Error::success();
}

} // namespace tessera::tool
