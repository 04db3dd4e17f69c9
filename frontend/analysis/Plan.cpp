#include "frontend/analysis/Plan.h"

#include "frontend/analysis/Guards.h"

using namespace llvm;

namespace tessera::lift {

/// Drops the variables that nothing depends on, such as temporaries declared outside their loop.
static void dropDeadVariables(Trace &trace) {
  DenseSet<Ex> live;
  auto keep = [&](Ex expr) {
    if (expr)
      live.insert_range(expr->variables);
  };
  auto keepStatement = [&](const Statement &statement) {
    for (Ex part : {statement.condition, statement.address, statement.value})
      keep(part);
  };
  forEachStatement(trace.body, keepStatement);
  forEachStatement(trace.leavings, keepStatement);
  keep(trace.exit);
  auto isLive = [&](const Carried &carried) {
    return live.contains(carried.variable) || live.contains(carried.result);
  };
  for (size_t before = -1; before != live.size();) {
    before = live.size();
    for (const Loop &loop : trace.loops) {
      keep(loop.again);
      for (const Polynomial &span : loop.spans)
        for_each(span.symbols(), keep);
      for (const Carried &carried : make_filter_range(loop.carried, isLive)) {
        keep(carried.init);
        keep(carried.next);
      }
    }
  }
  for (Loop &loop : trace.loops)
    erase_if(loop.carried, std::not_fn(isLive));
}

static bool isWithinLimits(Grids &grids) {
  size_t arrays = 0;
  for (const Field &field : grids.fields)
    arrays += field.origins.size();
  if (arrays > mostFields)
    return grids.refuse(Refusal::TooLarge, grids.sweeps[0].where, Twine(mostFields) + " arrays");
  for (const Sweep &sweep : grids.sweeps) {
    DenseMap<std::tuple<Field *, size_t, Ex>, std::pair<int64_t, int64_t>> ranges;
    for (const Access &access : sweep.accesses)
      for (auto [dim, subscript] : enumerate(access.subscripts)) {
        int64_t offset = subscript.constantTerm();
        auto &[least, most] =
            ranges
                .try_emplace({access.field, dim, subscript.symbolicPart().toExpr(grids.pool)},
                             offset, offset)
                .first->second;
        least = std::min(least, offset), most = std::max(most, offset);
        if (uint64_t(most) - uint64_t(least) > 2 * longestRadius)
          return grids.refuse(Refusal::TooLarge, access.where,
                              Twine(2 * longestRadius) + " cells between two neighbours");
      }
  }
  return true;
}

std::optional<Plan> makePlan(Trace &trace) {
  dropDeadVariables(trace);
  std::optional<Steps> steps = analyseTimeLoop(trace);
  if (!steps)
    return std::nullopt;

  std::optional<Nests> nests = findSweeps(std::move(*steps));
  if (!nests || !checkScopes(*nests))
    return std::nullopt;
  simplifyAccesses(*nests);

  std::optional<Grids> grids = findFields(std::move(*nests));
  if (!grids || !isWithinLimits(*grids) || !analyseDependences(*grids))
    return std::nullopt;
  separateWalls(*grids);
  alignCoordinates(*grids);
  guardHoistedCalls(*grids);

  return tabulateSteps(std::move(*grids));
}

} // namespace tessera::lift
