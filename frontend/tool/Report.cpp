// `tessera report`: one HTML page that needs no other file and runs no script.
#include "frontend/tool/Commands.h"
#include "frontend/tool/Pictures.h"

using namespace llvm;

namespace tessera::tool {
namespace {

constexpr StringLiteral head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tessera report</title>
<style>
:root { color-scheme: light dark; --ink: #1c2330; --soft: #5b6575; --rule: #d5dae3; --paper: #fff;
  --panel: #f5f7fa; --yes: #14733c; --no: #b3261e; --lit: #fff1c2; }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8ef; --soft: #a0aab9; --rule: #39414f;
  --paper: #161a21; --panel: #1f252f; --yes: #6fd396; --no: #ff9088; --lit: #4a3f14; } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 76rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1, h2, h3 { line-height: 1.2; } h3 { font-size: 1rem; margin: 1rem 0 .4rem; }
h2 small, figcaption, .place { color: var(--soft); font-weight: normal; font-size: 13px; }
section { border-top: 1px solid var(--rule); margin-top: 2rem; }
table { border-collapse: collapse; width: 100%; } a { color: inherit; }
th, td { text-align: left; vertical-align: top; padding: .3rem .8rem .3rem 0;
  border-bottom: 1px solid var(--rule); overflow-wrap: break-word; }
.yes { color: var(--yes); } .no { color: var(--no); }
pre { background: var(--panel); padding: .6rem 0; margin: .2rem 0 .6rem; overflow: auto;
  max-height: 28rem; font-size: 13px; tab-size: 8; }
pre span { display: block; } pre .lit { background: var(--lit); }
pre i { display: inline-block; width: 6ch; padding-right: 2ch; text-align: right;
  color: var(--soft); font-style: normal; user-select: none; }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(17rem, 1fr)); gap: 0 1.4rem; }
figure { margin: 0; } svg { width: 100%; background: var(--panel); }
svg text { font-size: 11px; fill: var(--ink); } svg path { fill: none; }
.axis { stroke: var(--soft); stroke-width: .7; } .link { stroke: #3b78c4; stroke-width: 1.5; }
.written { fill: none; stroke: #e0772b; stroke-width: 2.5; }
.c0 { fill: #3b78c4; } .c1 { fill: #e0772b; } .c2 { fill: #3a9c7c; } .c3 { fill: #a56cc1; }
.rest { fill: #8d97a6; } .pe { fill: var(--paper); stroke: var(--soft); stroke-width: .7; }
.route { stroke-width: 1.6; }
.r0 { stroke: #3b78c4; } .r1 { stroke: #e0772b; } .r2 { stroke: #3a9c7c; } .r3 { stroke: #a56cc1; }
</style></head><body>
<h1>Tessera report</h1>
)";

constexpr size_t mostStencilPictures = 6;

class Page {
public:
  Page(const Findings &findings, int64_t size, raw_ostream &out)
      : findings(findings), size(size), out(out) {}

  void print() {
    out << head << "<p>" << summarise(findings) << ".</p>\n";
    printContents();
    printTimeLoops();
    for (auto [index, loop] : enumerate(findings.loops)) {
      out << formatv("<section id='loop{0}'><h2>{1} <small>{2}{3}</small></h2>\n", index,
                     escape(loop.function), escape(displayName(loop.where)),
                     loop.isMarked ? ", marked" : ", not marked");
      if (loop.refusal)
        printRefusal(loop);
      else
        printKernel(loop);
      out << "</section>\n";
    }
    printRules();
    out << "</body></html>\n";
  }

private:
  static std::string verdict(bool isGood, StringRef text) {
    return formatv("<td class='{0}'>{1}</td>", isGood ? "yes" : "no", text);
  }

  void printContents() {
    if (findings.loops.empty())
      return;
    out << "<table><tr><th>Function<th>Place<th>Shape<th>Host"
        << (findings.hasWaferVerdicts ? "<th>Wafer" : "") << "</tr>\n";
    for (auto [index, loop] : enumerate(findings.loops)) {
      bool onWafer = !loop.refusal && !loop.waferObstacle;
      StringRef refused = loop.consequence.empty() ? "no" : "in parts";
      out << formatv("<tr><td><a href='#loop{0}'>{1}</a><td>{2}<td>{3}", index,
                     escape(loop.function), escape(displayName(loop.where)),
                     escape(loop.refusal ? loop.refusal->cause : loop.shape))
          << verdict(!loop.refusal, loop.refusal ? refused : "yes");
      if (findings.hasWaferVerdicts)
        out << verdict(onWafer, !onWafer ? refused : loop.needsNarrow ? "with narrow" : "yes");
      out << "</tr>\n";
    }
    out << "</table>\n";
  }

  void printTimeLoops() {
    if (findings.timeLoops.empty())
      return;
    out << "<h2>Time loops</h2>\n"
           "<table><tr><th>Function<th>Place<th>Time tiles<th>What ends the bands</tr>\n";
    for (const TimeLoop &loop : findings.timeLoops) {
      out << "<tr><td>" << escape(loop.function) << "<td>" << escape(displayName(loop.where))
          << verdict(loop.isTiled(), loop.verdict()) << "<td>";
      for (const Stop &stop : loop.stops)
        out << formatv("<div>On {0}, {1} <span class='place'>{2}</span></div>",
                       stop.isOnEveryStep ? "every step" : "some steps", escape(stop.cause),
                       escape(displayName(stop.where)));
      out << "</tr>\n";
    }
    out << "</table>\n";
  }

  void printSource(const Finding &loop, const std::optional<Obstacle> &obstacle) {
    for (const Lines &lines : loop.source) {
      auto text = findings.texts.find(lines.file);
      if (text == findings.texts.end())
        continue;
      out << "<div class='place'>" << escape(displayName(lines.file)) << "</div><pre>";
      unsigned number = 0;
      for (StringRef line : split(text->second, '\n')) {
        if (++number > lines.last)
          break;
        bool blocks =
            obstacle && obstacle->where.file == lines.file && obstacle->where.line == number;
        if (number >= lines.first)
          out << formatv("<span{0}><i>{1}</i>{2}</span>", blocks ? " class='lit'" : "", number,
                         escape(line.rtrim('\r')));
      }
      out << "</pre>\n";
    }
  }

  void printObstacle(StringRef lead, const Obstacle &obstacle) {
    out << formatv("<p><b class='no'>{0}:</b> {1} ({2}).", escape(lead), escape(obstacle.cause),
                   escape(displayName(obstacle.where)));
    if (!obstacle.wayOut.empty())
      out << "<br><b>The way out:</b> " << escape(obstacle.wayOut) << ".";
    out << "</p>\n";
  }

  void printRefusal(const Finding &loop) {
    printObstacle(loop.consequence.empty() ? "Not taken" : "Here " + loop.consequence,
                  *loop.refusal);
    printSource(loop, loop.refusal);
  }

  void printKernel(const Finding &kernel) {
    out << "<p>" << escape(kernel.shape) << ".</p>\n";
    if (kernel.waferObstacle)
      printObstacle("Not for the wafer", *kernel.waferObstacle);
    printSource(kernel, kernel.waferObstacle);

    out << "<div class='figures'>\n";
    const SweepShape *widest = kernel.widestSweep();
    size_t drawn = 0;
    for (const SweepShape &sweep : kernel.sweeps)
      if (&sweep == widest || (sweep.rank == widest->rank && sweep.points().size() > 1 &&
                               ++drawn < mostStencilPictures))
        out << drawStencil(sweep);
    out << drawHostTiles(kernel);
    if (!kernel.kernelJson.empty())
      out << drawWafer(kernel, size);
    out << "</div>\n";

    out << "<h3>Checks on entry</h3><p>The host runs the original loop, and a wafer program stops, "
           "if:</p><ul>\n<li>an array that is written overlaps another array or a variable\n"
           "<li>the rows of an array run backwards or into each other\n";
    for (const std::string &check : kernel.checks)
      out << "<li>" << escape(check) << "\n";
    out << "</ul>\n";
  }

  void printRules() {
    out << "<section id='rules'><h2>Rules</h2>\n";
    if (findings.rules.empty()) {
      out << "<p>No rule fired or missed.</p></section>\n";
      return;
    }
    out << "<table><tr><th>Place<th>Result<th>What happened</tr>\n";
    for (const RuleEvent &event : findings.rules) {
      out << "<tr><td>" << escape(displayName(event.where))
          << verdict(event.fired, event.fired ? "fired" : "missed") << "<td>"
          << escape(event.message);
      for (const auto &[where, note] : event.notes)
        out << "<div class='place'>" << escape(displayName(where) + ": " + note) << "</div>";
      out << "</tr>\n";
    }
    out << "</table></section>\n";
  }

  const Findings &findings;
  int64_t size;
  raw_ostream &out;
};

} // namespace

void printReport(const Findings &findings, int64_t size, raw_ostream &out) {
  Page(findings, size, out).print();
}

} // namespace tessera::tool
