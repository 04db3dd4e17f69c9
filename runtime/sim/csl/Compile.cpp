// The order of a compilation: the layout, then each distinct PE program, then their routes.
#include "runtime/sim/csl/Evaluator.h"

#include <algorithm>

namespace tessera::sim {

static void evaluateLayout(Session &session) {
  // The layout file has no PE of its own, so whatever it would put into one is dropped.
  Program unused;
  ProgramBuilder builder(session, unused);
  Evaluator evaluator(session, builder);
  const SyntaxTree &tree = session.load(session.options.layoutFile, {});
  Module &module = evaluator.instantiate(tree, commandLineParameters(evaluator), {tree.file, 1, 1});
  evaluator.runLayout(module);
  const bool isAlsoTileCode =
      std::ranges::find(session.codes, &tree, &TileCode::tree) != session.codes.end();
  unused.exports.resize(session.layout.names.size());
  evaluator.initializeModules(!isAlsoTileCode);
}

static std::vector<int> compileProgram(Session &session, const TileCode &code, Program &program,
                                       std::vector<int> addresses) {
  const bool isFinal = !addresses.empty();
  program = {};
  program.file = code.tree->file->path;
  program.exports.resize(session.layout.names.size());
  ProgramBuilder builder(session, program, std::move(addresses));
  Evaluator evaluator(session, builder);
  evaluator.isFirstPass = !isFinal;
  builder.prefix = concat("PE (", code.x, ", ", code.y, "): ");
  evaluator.instantiate(*code.tree, code.parameters, code.location);
  evaluator.initializeModules(true);
  evaluator.compileRequestedFunctions();
  std::vector<int> plan = builder.plan();
  if (isFinal || plan.empty())
    builder.finish(code);
  return plan;
}

std::unique_ptr<Layout> compileLayout(const CompileOptions &options, Diagnostics &diagnostics) {
  auto layout = std::make_unique<Layout>();
  Session session(options, diagnostics, *layout);
  evaluateLayout(session);

  // Only a first pass shows which variables are used at all, and so where each will lie.
  for (const TileCode &code : session.codes) {
    Program &program = layout->programs.emplace_back();
    if (std::vector<int> plan = compileProgram(session, code, program, {}); !plan.empty())
      compileProgram(session, code, program, std::move(plan));
  }

  for (int i = 0; i < std::ssize(layout->tiles); ++i)
    for (const auto &[color, config] : layout->programs[layout->tiles[i].program].colors)
      session.setColor(i % layout->rectangle.width, i / layout->rectangle.width, color, config);
  return layout;
}

} // namespace tessera::sim
