// lower-csl-stencil: windows become descriptors, applies loops, and communication library calls.
#include "backend-csl/FloatTests.h"
#include "backend-csl/Loops.h"
#include "backend-csl/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace tessera::wafer {
#define GEN_PASS_DEF_LOWERCSLSTENCIL
#include "backend-csl/Passes.h.inc"
} // namespace tessera::wafer

using namespace mlir;
using namespace tessera;
using namespace tessera::csl_stencil;
using namespace tessera::wafer;

namespace {

class ProgramLowering {
public:
  explicit ProgramLowering(csl_wrapper::ModuleOp wrapper)
      : program(wrapper.getProgram().front()), builder(wrapper.getLoc(), wrapper.getContext()) {}
  LogicalResult run();

private:
  Value imported(StringRef name, StringRef file);
  Value comms() { return imported("comms", csl_wrapper::commsFile); }
  Value halosFor(Value window);
  Value member(StringRef name, Type type) {
    return csl::MemberAccessOp::create(builder, type, comms(), name);
  }
  Value way(Way value) { return member(stringifyWay(value), builder.getI16Type()); }
  Value way(Axis axis) { return way(wayAlong(static_cast<unsigned>(axis), true)); }
  Value call(Value module, const Twine &name, ValueRange arguments, Type result = {},
             bool isPure = false) {
    return csl::MemberCallOp::create(builder, result, module, name.str(), arguments, isPure)
        .getResult();
  }
  Value descriptor(Value window);
  Value wordsIn(Value window);
  void transfer(StringRef function, Value way, Value window, ValueRange more = {});

  LogicalResult lower(Operation *op);
  void lowerVector(VectorOp vector);
  void lowerExchange(ExchangeOp exchange);
  void lowerAllReduce(AllReduceOp reduce);
  void lowerRelay(RelaySumOp relay);
  void lowerQuotient(QuotientOp quotient);
  void lowerMath(Operation *op);

  Block &program;
  ImplicitLocOpBuilder builder;
  DenseMap<std::pair<Value, Block *>, Value> descriptors;
  DenseMap<std::pair<Value, int>, Value> halos;
  bool blackLeads = true;
};

} // namespace

Value ProgramLowering::imported(StringRef name, StringRef file) {
  for (auto import : program.getOps<csl_wrapper::ImportOp>())
    if (import.getModule() == file)
      return import;
  auto top = ImplicitLocOpBuilder::atBlockBegin(builder.getLoc(), &program);
  return nameValue(csl_wrapper::ImportOp::create(top, top.getType<csl_wrapper::ImportedType>(),
                                                 file, top.getStrArrayAttr({}), ValueRange()),
                   name);
}

/// The counts and pitches of a window's descriptor, in which rows without gaps are joined.
static std::pair<Values, Values> shapeOf(CodeBuilder &builder, WindowOp window) {
  Values counts, pitches;
  for (auto [count, pitch] : llvm::zip(window.getCounts(), window.getPitches())) {
    if (isOneInteger(count))
      continue;
    if (!counts.empty() && leavesNoGap(pitches.back(), pitch, count)) {
      counts.back() = Int(builder, counts.back()) * count;
      pitches.back() = pitch;
    } else {
      counts.push_back(count);
      pitches.push_back(pitch);
    }
  }
  if (counts.empty())
    counts = pitches = {Int::constant(builder, 1)};
  return {counts, pitches};
}

/// The instance of halos.csl for the window's kind of descriptor.
Value ProgramLowering::halosFor(Value window) {
  Values pitches = shapeOf(builder, windowOf(window)).second;
  bool isLine = pitches.size() == 1, isRun = isLine && isOneInteger(pitches[0]);
  Value &module = halos[{isLine && !isRun ? pitches[0] : nullptr, isRun}];
  if (module)
    return module;
  auto links = comms().getDefiningOp<csl_wrapper::ImportOp>();
  Operation *entry = program.findAncestorOpInBlock(*builder.getInsertionBlock()->getParentOp());
  ImplicitLocOpBuilder top(entry->getLoc(), entry);
  Values values{links.getValues()[0], isLine && !isRun
                                          ? Int(top, pitches[0]).lessThan(csl::pitchOfBoxes)
                                          : Int::constant(top, isRun, 1)};
  module = csl_wrapper::ImportOp::create(top, links.getType(), "halos.csl",
                                         top.getStrArrayAttr({"routes", "takes_runs"}), values);
  return nameValue(module, isRun ? "runs" : isLine ? "columns" : "boxes");
}

/// A descriptor is made where it is first used, since elsewhere its window may be empty.
Value ProgramLowering::descriptor(Value window) {
  for (Block *block = builder.getInsertionBlock(); block != &program;
       block = block->getParentOp()->getBlock())
    if (Value made = descriptors.lookup({window, block}))
      return made;
  WindowOp shape = windowOf(window);
  auto [counts, pitches] = shapeOf(builder, shape);
  Type type = builder.getType<csl::DsdType>();
  Value made = csl::GetMemDsdOp::create(builder, shape.getLoc(), type, shape.getBuffer(),
                                        shape.getFirst(), counts, pitches);
  if (Value strip = shape.getStrip()) {
    // With a single strip the descriptor stays a constant, which is much faster to load.
    auto loop = scf::getForInductionVarOwner(strip);
    Value moves =
        loop ? Int(builder, loop.getUpperBound()).greaterThan(1) : Int::constant(builder, 1, 1);
    if (auto name = dyn_cast<NameLoc>(made.getLoc()))
      made.setLoc(NameLoc::get(builder.getStringAttr(name.getName().getValue() + "_top")));
    made = csl::SlideDsdOp::create(builder, shape.getLoc(), type, made,
                                   Int(builder, strip) * shape.getPitches()[0], moves);
  }
  return descriptors[{window, builder.getInsertionBlock()}] = nameValue(made, "window");
}

Value ProgramLowering::wordsIn(Value window) {
  Int words = Int::constant(builder, 1);
  for (Value count : windowOf(window).getCounts())
    words = words * count;
  return words;
}

void ProgramLowering::transfer(StringRef function, Value way, Value window, ValueRange more) {
  Values arguments{way, descriptor(window), wordsIn(window)};
  llvm::append_range(arguments, more);
  call(halosFor(window), function, arguments);
}

void ProgramLowering::lowerVector(VectorOp vector) {
  constexpr std::array builtins{"fmovs", "fnegs", "fabss", "fadds",
                                "fsubs", "fmaxs", "fmuls", "fmacs"};
  bool isFloat = getElementTypeOrSelf(windowOf(vector.getTarget()).getBuffer()).isF32();
  auto sources = llvm::map_to_vector(vector.getSources(), [&](Value source) {
    return isa<WindowType>(source.getType()) ? descriptor(source) : source;
  });
  csl::DsdOperationOp::create(builder,
                              isFloat ? builtins[static_cast<size_t>(vector.getKind())] : "mov32",
                              descriptor(vector.getTarget()), sources);
}

/// PEs take turns as the squares of a chessboard do, so each send meets a receive. Those that sent
/// last are ahead by the fabric's latency, so they lead the next exchange and need not wait.
void ProgramLowering::lowerExchange(ExchangeOp exchange) {
  auto each = [&](StringRef function, ValueRange windows) {
    for (auto [along, window] : llvm::zip(exchange.getWays().getAsRange<WayAttr>(), windows))
      transfer(function, way(along.getValue()), window);
  };
  for (Value window : exchange.getOperands())
    descriptor(window);
  auto send = [&] { each("send", exchange.getSources()); };
  Value leader = Int::constant(builder, blackLeads, 1);
  leader.setLoc(NameLoc::get(builder.getStringAttr("black_leads")));
  Int leads(builder, arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                                           member("is_black", builder.getI1Type()), leader));
  buildIf(builder, leads.named("leads"), send);
  each("receive", exchange.getTargets());
  buildIf(builder, !leads, send);
  blackLeads = !blackLeads;
}

void ProgramLowering::lowerAllReduce(AllReduceOp reduce) {
  Values own{descriptor(reduce.getWindow()), wordsIn(reduce.getWindow())};
  if (!reduce.getInbox()) {
    call(comms(), "sum_everywhere", own);
    return;
  }
  Value inbox = descriptor(reduce.getInbox());
  auto loop =
      scf::ForOp::create(builder, Int::constant(builder, 0),
                         member("children", builder.getI16Type()), Int::constant(builder, 1));
  call(comms(), "finish_reduction", own);
  builder.setInsertionPointToStart(loop.getBody());
  call(comms(), "receive_part",
       {nameValue(loop.getInductionVar(), "child"), inbox, wordsIn(reduce.getInbox())});
  loop.getBody()->getOperations().splice(builder.getInsertionPoint(),
                                         reduce.getRegion().front().getOperations());
}

/// A PE takes its roles in falling order from one that depends on its place, so all are offered to
/// it twice.
void ProgramLowering::lowerRelay(RelaySumOp relay) {
  auto number = [&](size_t value) { return Int::constant(builder, static_cast<int64_t>(value)); };
  size_t reach = relay.getTerms().size();
  Value sum = descriptor(relay.getSum()), words = wordsIn(relay.getSum());
  for (size_t lap : {0, 1}) {
    for (size_t role : llvm::reverse(llvm::seq(lap, reach + 1))) {
      Value data = role == reach ? sum : descriptor(relay.getTerms()[role]);
      call(comms(), "relay",
           {way(relay.getWay()), number(reach), number(lap), number(role), relay.getPhase(),
            relay.getBefore(), relay.getAfter(), data, words, relay.getScale()});
    }
  }
}

void ProgramLowering::lowerQuotient(QuotientOp quotient) {
  Value dividend = quotient.getDividend(), divisor = quotient.getDivisor();
  quotient.replaceAllUsesWith(buildChoice(
      builder, quotient.getInverted(),
      [&] { return Values{arith::MulFOp::create(builder, dividend, divisor)}; },
      [&] { return Values{arith::DivFOp::create(builder, dividend, divisor)}; })[0]);
}

void ProgramLowering::lowerMath(Operation *op) {
  StringRef name = isa<math::AbsFOp>(op)    ? "abs"
                   : isa<math::PowFOp>(op)  ? "pow"
                   : isa<math::IsNaNOp>(op) ? "isNaN"
                                            : op->getName().stripDialect();
  Value library = isa<math::SinOp, math::CosOp, math::PowFOp>(op) ? imported("maths", "maths.csl")
                                                                  : imported("math", "<math>");
  op->getResult(0).replaceAllUsesWith(
      call(library, name + (op->getOperand(0).getType().isF32() ? "_f32" : "_f16"),
           op->getOperands(), op->getResult(0).getType(), /*isPure=*/true));
}

/// Builds what replaces the op. Fails if the op is to stay.
LogicalResult ProgramLowering::lower(Operation *op) {
  builder.setLoc(op->getLoc());
  builder.setInsertionPoint(op);
  bool stays = false;
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](NoteOp note) { csl::CommentOp::create(builder, note.getText()); })
      .Case([&](VectorOp vector) { lowerVector(vector); })
      .Case([&](ExchangeOp exchange) { lowerExchange(exchange); })
      .Case([&](LookupOp lookup) {
        lookup.replaceAllUsesWith(memref::LoadOp::create(builder, lookup.getBuffer(),
                                                         Int(builder, lookup.getIndex()).toIndex())
                                      .getResult());
      })
      .Case([&](PositionOp position) {
        position.replaceAllUsesWith(
            call(comms(), "position", way(position.getAxis()), position.getType()));
      })
      .Case([&](ShiftOp shift) {
        call(halosFor(shift.getSource()), "shift",
             {way(shift.getWay()), descriptor(shift.getSource()), descriptor(shift.getTarget()),
              wordsIn(shift.getSource()), shift.getRounds(), shift.getStep()});
      })
      .Case([&](AllReduceOp reduce) { lowerAllReduce(reduce); })
      .Case([&](BroadcastOp spread) {
        Values places{spread.getOwner()};
        llvm::append_range(places, spread.getAmong());
        if (spread.getAmong().empty())
          places.append({Int::constant(builder, 0, 32), Int::constant(builder, INT32_MAX, 32)});
        transfer("broadcast", way(spread.getAxis()), spread.getWindow(), places);
      })
      .Case([&](MulticastSumOp sum) {
        call(comms(), "multicast_sum",
             {descriptor(sum.getColumn()), descriptor(sum.getSum()), wordsIn(sum.getSum())});
      })
      .Case([&](RelaySumOp relay) { lowerRelay(relay); })
      .Case([&](QuotientOp quotient) { lowerQuotient(quotient); })
      .Case([&](SumOp sum) {
        Value start = csl::AddressOfOp::create(
            builder, builder.getType<csl_wrapper::PointerType>(sum.getType()), sum.getBuffer());
        sum.replaceAllUsesWith(call(imported("sums", "sums.csl"), "add_up",
                                    {nameValue(start, "start"), sum.getCount()}, sum.getType()));
      })
      .Case([&](LargestOp largest) {
        largest.replaceAllUsesWith(
            csl::LargestOp::create(builder, descriptor(largest.getWindow())).getResult());
      })
      .Case([&](csl::MapOp map) {
        for (OpOperand &argument : map.getArgumentsMutable())
          if (windowOf(argument.get()))
            argument.set(descriptor(argument.get()));
        stays = true;
      })
      .Case<math::AbsFOp, math::SqrtOp, math::ExpOp, math::LogOp, math::PowFOp, math::SinOp,
            math::CosOp, math::TanhOp, math::FloorOp, math::CeilOp, math::IsNaNOp>(
          [&](Operation *) { lowerMath(op); })
      .Default([&](Operation *) { stays = true; });
  return failure(stays);
}

static void inlineIfAlwaysTaken(scf::IfOp branch) {
  if (!matchPattern(branch.getCondition(), m_One()))
    return;
  branch->replaceAllUsesWith(branch.thenYield().getOperands());
  branch.thenYield().erase();
  branch->getBlock()->getOperations().splice(branch->getIterator(),
                                             branch.thenBlock()->getOperations());
  branch.erase();
}

LogicalResult ProgramLowering::run() {
  WalkResult remote = program.walk([](AccessOp access) -> WalkResult {
    if (access.getNeighbor())
      return access.emitError("run csl-stencil-stream-columns first");
    return success();
  });
  if (remote.wasInterrupted())
    return failure();
  auto entries = llvm::to_vector(program.getOps<csl_wrapper::EntryOp>());
  for (csl_wrapper::EntryOp entry : entries) {
    entry.walk([&](ApplyOp apply) { lowerApply(apply, entry); });
    entry.walk(inlineIfAlwaysTaken);
    simplify(entry);
    hoistConstants(entry);
  }
  spellOutNanTests(program.getParentOp());
  program.walk([&](Operation *op) {
    if (succeeded(lower(op)))
      op->erase();
  });
  SmallVector<Operation *> all;
  program.walk([&](Operation *op) { all.push_back(op); });
  for (Operation *op : llvm::reverse(all))
    if (op->getNumRegions() == 0 && isOpTriviallyDead(op))
      op->erase();
  for (csl_wrapper::EntryOp entry : entries)
    outlineSections(entry);
  return success();
}

namespace {
struct LowerCslStencil : wafer::impl::LowerCslStencilBase<LowerCslStencil> {
  void runOnOperation() override {
    for (auto wrapper : getOperation().getOps<csl_wrapper::ModuleOp>())
      if (failed(ProgramLowering(wrapper).run()))
        return signalPassFailure();
  }
};
} // namespace
