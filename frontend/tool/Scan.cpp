// `tessera scan`: the findings as text or as JSON.
#include "frontend/tool/Commands.h"

#include "llvm/Support/JSON.h"

using namespace llvm;

namespace tessera::tool {

constexpr int64_t jsonVersion = 1;

static void printObstacle(const Obstacle &obstacle, raw_ostream &out) {
  out << "    " << displayName(obstacle.where) << ": " << obstacle.cause;
  out << (obstacle.name.empty() ? "" : " [" + obstacle.name + "]") << "\n";
  if (!obstacle.wayOut.empty())
    out << "    way out: " << obstacle.wayOut << "\n";
}

std::string summarise(const Findings &findings) {
  size_t taken = count_if(findings.loops, [](const Finding &loop) { return !loop.refusal; });
  size_t missed = count_if(
      findings.loops, [](const Finding &loop) { return loop.refusal && loop.consequence.empty(); });
  std::string text = counted(taken, "stencil loop") + " and " + counted(missed, "near miss") +
                     " in " + counted(findings.units.size(), "file");
  if (findings.failures)
    text += "; " + counted(findings.failures, "file") + " did not compile";
  return text;
}

void printScan(const Findings &findings, raw_ostream &out) {
  for (const Finding &loop : findings.loops) {
    out << displayName(loop.where) << ": " << loop.function << (loop.isMarked ? " (marked)" : "")
        << ": ";
    if (loop.refusal) {
      out << (loop.consequence.empty() ? "near miss\n  host: no, wafer: no" : loop.consequence)
          << "\n";
      printObstacle(*loop.refusal, out);
      continue;
    }
    out << loop.shape << "\n  host: yes, wafer: ";
    out << (loop.waferObstacle ? "no"
            : loop.needsNarrow ? "yes with 'narrow', which runs double as float"
                               : "yes")
        << "\n";
    if (loop.waferObstacle)
      printObstacle(*loop.waferObstacle, out);
  }
  out << summarise(findings) << "\n";
}

static json::Value text(StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

static json::Value describe(const std::optional<Obstacle> &obstacle) {
  if (!obstacle)
    return nullptr;
  return json::Object{{"file", text(obstacle->where.file)},
                      {"line", obstacle->where.line},
                      {"column", obstacle->where.column},
                      {"name", obstacle->name.empty() ? nullptr : text(obstacle->name)},
                      {"cause", text(obstacle->cause)},
                      {"way_out", text(obstacle->wayOut)}};
}

void printScanAsJson(const Findings &findings, raw_ostream &out) {
  json::Array loops;
  for (const Finding &loop : findings.loops) {
    const SweepShape *widest = loop.widestSweep();
    loops.push_back(
        json::Object{{"file", text(loop.where.file)},
                     {"line", loop.where.line},
                     {"column", loop.where.column},
                     {"function", text(loop.function)},
                     {"marked", loop.isMarked},
                     {"shape", loop.refusal ? nullptr : text(loop.shape)},
                     {"dimensions", widest ? json::Value(widest->rank) : nullptr},
                     {"points", widest ? json::Value(widest->points().size()) : nullptr},
                     {"time_loop", loop.hasTimeLoop},
                     {"host", !loop.refusal},
                     {"wafer", !loop.refusal && !loop.waferObstacle},
                     {"needs_narrow", loop.needsNarrow},
                     {"blocked_by", describe(loop.refusal ? loop.refusal : loop.waferObstacle)},
                     {"consequence", loop.consequence.empty() ? nullptr : text(loop.consequence)}});
  }
  out << formatv("{0:2}\n", json::Value(json::Object{{"version", jsonVersion},
                                                     {"files", findings.units.size()},
                                                     {"failed_files", findings.failures},
                                                     {"loops", std::move(loops)}}));
}

} // namespace tessera::tool
