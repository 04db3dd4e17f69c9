#include "frontend/analysis/Scratch.h"

#include "frontend/analysis/Guards.h"

using namespace llvm;

namespace tessera::lift {
namespace {

/// Each read repeats the work, which soon costs more than a row in the first cache does.
constexpr size_t mostReads = 5;

bool accesses(const Statement &statement, Ex array) {
  return statement.address && baseOf(statement.address) == array;
}

void collectAccesses(Statement &statement, Ex array, SmallVectorImpl<Statement *> &found) {
  if (accesses(statement, array))
    found.push_back(&statement);
  if (statement.loop)
    for (Statement &inner : statement.loop->body)
      collectAccesses(inner, array, found);
}

/// Whether a loop makes this write on each iteration, of a value that can be had again later.
bool fillsRow(ExprPool &pool, const Statement &filler, const Statement &write) {
  const Loop &loop = *filler.loop;
  return write.kind == Statement::Write && !loop.spans.empty() &&
         none_of(loop.body, [](const Statement &statement) { return statement.loop; }) &&
         pool.implies(filler.condition, write.condition) && !write.value->readsWrittenCells &&
         none_of(loop.carried, [&](const Carried &c) { return write.value->uses(c.variable); }) &&
         !findPart(write.value, [](Ex part) { return guardOf(part); });
}

} // namespace

const Statement *findAccess(const Statements &statements, Ex array) {
  const Statement *found = nullptr;
  forEachStatement(statements, [&](const Statement &statement) {
    found = !found && accesses(statement, array) ? &statement : found;
  });
  return found;
}

bool dissolveScratchRow(ExprPool &pool, Loop &loop, Ex array) {
  auto filler = find_if(loop.body, [&](const Statement &s) { return findAccess({s}, array); });
  if (filler == loop.body.end() || !filler->loop)
    return false;
  SmallVector<Statement *> reads;
  collectAccesses(*filler, array, reads);
  const Statement write = *reads.front();
  reads.erase(reads.begin());
  // The loop that fills the row may use the cell that it has just set.
  if (any_of(reads, [&](const Statement *read) { return read->address != write.address; }))
    return false;
  size_t ownReads = reads.size();
  for (Statement &later : make_range(std::next(filler), loop.body.end()))
    collectAccesses(later, array, reads);
  if (!fillsRow(pool, *filler, write) || reads.empty() || reads.size() > mostReads)
    return false;

  // For each read, the iteration that wrote its cell.
  Ex counter = filler->loop->counter, value = write.value;
  Polynomial place = polynomialOf(pool, write.address), step = place.coefficientOf(counter);
  Polynomial first = place - step * Polynomial::symbol(counter);
  SmallVector<Ex> iterations;
  for (const Statement *read : reads) {
    std::optional<Polynomial> iteration =
        (polynomialOf(pool, read->address) - first).exactQuotient(step);
    if (read->kind != Statement::Read || read->value->type != value->type || !step.constant() ||
        !iteration || (iterations.size() >= ownReads && iteration->toExpr(pool)->uses(counter)))
      return false;
    iterations.push_back(iteration->toExpr(pool));
  }

  Rewriter dissolved(pool);
  for (auto [read, iteration] : zip(reads, iterations)) {
    Ex wanted = read->condition;
    Rewriter again(pool, [&](Ex part) {
      return part->kind == Expr::Read
                 ? pool.remake(*part, {(*part)[0], pool.both((*part)[1], dissolved(wanted))})
                 : part;
    });
    dissolved.replace(read->value, again.replace(counter, dissolved(iteration))(value));
    Ex isFilled = pool.both(pool.negate(pool.less(iteration, pool.integer(0))),
                            pool.less(iteration, filler->loop->tripCount(pool)));
    *read = Statement::abort(pool.both(wanted, pool.negate(pool.both(filler->condition, isFilled))),
                             read->where, "a scratch row is read where it was not filled");
  }
  erase_if(filler->loop->body, [&](const Statement &s) { return accesses(s, array); });
  rewrite(loop, dissolved);
  return true;
}

} // namespace tessera::lift
