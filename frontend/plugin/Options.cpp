#include "frontend/plugin/Options.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace tessera {
namespace {

/// One row drives both the parser and the help.
struct OptionSpec {
  StringRef name;
  StringRef valueName; // empty for a flag
  StringRef choices;   // separated by ", "; empty if any value will do
  StringRef help;
  void (*set)(Options &, StringRef);
};

constexpr OptionSpec optionSpecs[] = {
    {"target", "TARGET", "host, wse2, wse3", "Where marked kernels run; host by default",
     [](Options &options, StringRef value) { options.target = value; }},
    {"auto", "", "", "Also take unmarked stencil loops",
     [](Options &options, StringRef) { options.takeUnmarked = true; }},
    {"out", "DIR", "", "For a wafer target, also write each kernel's CSL to DIR/KERNEL/",
     [](Options &options, StringRef value) { options.outFolder = value; }},
    {"narrow", "", "", "Let double arithmetic run as f32 on the wafer",
     [](Options &options, StringRef) { options.narrow = true; }},
    {"pairs", "", "", "Run double arithmetic on pairs of f32 on the wafer",
     [](Options &options, StringRef) { options.pairs = true; }},
    {"verify", "", "", "Run both versions of each kernel and pure rule, and compare them",
     [](Options &options, StringRef) { options.verify = true; }},
    {"dump", "STAGE",
     "rules-input, rules, prepared, plan, stencil, schedule, memory, llvm, csl-stencil, "
     "csl-wrapper, csl",
     "Print the IR after a stage",
     [](Options &options, StringRef value) { options.dumpStages.insert(value); }},
    {"help", "", "", "List these options",
     [](Options &options, StringRef) { options.help = true; }},
};

Error parseOne(Options &options, StringRef argument) {
  auto [name, value] = argument.split('=');
  const auto *spec = find_if(optionSpecs, [&](const OptionSpec &s) { return s.name == name; });
  if (spec == std::end(optionSpecs))
    return createStringError("unknown Tessera option '" + name +
                             "'; -fplugin-arg-tessera-help lists them");
  if (spec->valueName.empty() && argument != name)
    return createStringError("Tessera option '" + name + "' takes no value");
  if (!spec->valueName.empty() && value.empty())
    return createStringError("Tessera option '" + name + "' needs a value: " + name + "=" +
                             spec->valueName);
  if (!spec->choices.empty() && !is_contained(split(spec->choices, ", "), value))
    return createStringError("'" + value + "' is not a value of Tessera option '" + name +
                             "'; choose from " + spec->choices);
  spec->set(options, value);
  return Error::success();
}

} // namespace

Expected<Options> Options::parse(ArrayRef<std::string> arguments) {
  Options options;
  for (StringRef argument : arguments)
    if (Error error = parseOne(options, argument))
      return error;
  if (!options.targetsWafer() && !options.outFolder.empty())
    return createStringError("Tessera option 'out' writes CSL, so it needs target=wse2 or wse3");
  return options;
}

void Options::printHelp(raw_ostream &out) {
  out << "Tessera's options, each given as -fplugin-arg-tessera-OPTION:\n";
  for (const OptionSpec &spec : optionSpecs) {
    std::string usage = spec.name.str();
    if (!spec.valueName.empty())
      usage += "=" + spec.valueName.str();
    out << formatv("  {0,-15}{1}\n", usage, spec.help);
    if (!spec.choices.empty())
      out.indent(17) << "(" << spec.choices << ")\n";
  }
}

} // namespace tessera
