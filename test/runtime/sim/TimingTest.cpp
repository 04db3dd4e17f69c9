// The cost tables against the published counts that they are fitted to (set B of
// docs/simulator.md). The programs are ours, written to the published descriptions.
#include "test/runtime/sim/Harness.h"

namespace tessera::sim::test {
namespace {

using enum Arch;

constexpr const char *stopwatch = R"(
const time = @import_module("<time>");
var before = @zeros([3]u16);
var after = @zeros([3]u16);
inline fn start() void { time.enable_tsc(); time.get_timestamp(&before); }
inline fn stop() void { time.get_timestamp(&after); put(after[0] - before[0]); }
)";

void expectNear(double simulated, double published, double tolerance) {
  EXPECT_NEAR(simulated, published, published * tolerance);
}

double lastNumber(const Sketch &sketch) {
  const Outcome outcome = runOnce(sketch);
  EXPECT_EQ(outcome.error, "");
  return outcome.numbers.empty() ? 0 : outcome.numbers.back();
}

/// `b` lies `distance` elements, modulo the banks, after `a`.
double timeStatements(Arch arch, const std::string &statements, int length, int distance = 1,
                      int stride = 1) {
  const auto window = [&](int first) {
    return "@get_dsd(mem1d_dsd, .{ .base_address = &data[" + std::to_string(first) +
           "], .stride = " + std::to_string(stride) + ", .extent = " + std::to_string(length) +
           " });";
  };
  return lastNumber(withBody("start(); " + statements + " stop();",
                             stopwatch + ("var data: [8192]f32; const a = " + window(0)) +
                                 "const b = " + window(2048 + distance) +
                                 "const d = " + window(5000),
                             arch));
}

TEST(Timing, SingleOperations) {
  const char *fmacs = "@fmacs(d, a, b, 2.0);", *fadds = "@fadds(d, a, b);";
  for (const auto &[length, multiplyAdd, add] :
       {std::tuple(1, 18, 17), {16, 33, 24}, {64, 81, 48}, {256, 273, 144}, {1024, 1041, 528}}) {
    EXPECT_NEAR(timeStatements(Wse3, fmacs, length), multiplyAdd, 1);
    EXPECT_NEAR(timeStatements(Wse3, fadds, length), add, 1);
  }
  EXPECT_NEAR(timeStatements(Wse3, "@fmovs(d, a);", 1024), 271, 1);
  EXPECT_NEAR(timeStatements(Wse2, "@fmovs(d, a);", 1024), 526, 1);
  EXPECT_NEAR(timeStatements(Wse2, fmacs, 1024), 1039, 1);
  EXPECT_NEAR(timeStatements(Wse2, fadds, 1024, 2), 526, 1);
  EXPECT_NEAR(timeStatements(Wse2, fadds, 1024, 1), 1038, 1);
}

TEST(Timing, BanksAndStrides) {
  EXPECT_NEAR(timeStatements(Wse3, "@fmacs(a, a, b, 2.0);", 1024, 0), 2063, 2);
  EXPECT_NEAR(timeStatements(Wse2, "@fmacs(a, a, b, 2.0);", 1024, 0), 2062, 2);
  for (const auto &[stride, perElement] : {std::pair(2, 1), {4, 2}, {8, 3}})
    EXPECT_NEAR(timeStatements(Wse3, "@fadds(a, a, b);", 256, 0, stride), (256 * perElement) + 16,
                1);
}

/// Cycles for each column beyond the 64 that its elements take.
double columnOverhead(Arch arch, const std::string &statements) {
  const std::string globals = stopwatch + std::string(R"(
var matrix: [64 * 64 + 1]f32 align(16);
var sums: [64]f32 align(16);
var factors: [64]f32;
var first = @get_dsd(mem1d_dsd, .{ .base_address = &matrix[1], .extent = 64 });
var total = over(&sums);
const to = @get_dsr(dsr_dest, 1);
const old = @get_dsr(dsr_src0, 1);
const column = @get_dsr(dsr_src1, 1);
fn add(factor: f32) void { @fmacs(to, old, column, factor); }
)");
  return (lastNumber(withBody("start();" + statements + "stop();", globals, arch)) / 64) - 64;
}

TEST(Timing, LoopsAroundOperations) {
  for (const Arch arch : {Wse2, Wse3}) {
    expectNear(columnOverhead(arch, R"(var next = first;
      for (@range(i16, 64)) |j| {
        @fmacs(total, total, next, factors[j]);
        next = @increment_dsd_offset(next, 64, f32);
      })"),
               arch == Wse2 ? 32.5 : 34, 0.1);
    EXPECT_NEAR(columnOverhead(arch, R"(@load_to_dsr(to, total); @load_to_dsr(old, total);
      @load_to_dsr(column, first, .{ .save_address = true }); @map(add, over(&factors));)"),
                1.5, 0.5);
  }
}

TEST(Timing, ATaskThatActivatesItself) {
  expectNear(lastNumber({.pe = stopwatch + std::string(R"(
    const again = @get_local_task_id(8);
    var count: u32 = 0;
    var limit: u32 = 1000;
    task tick() void { count += 1; if (count < limit) @activate(again) else { stop(); done(); } }
    fn go() void { start(); @activate(again); }
    comptime { @bind_local_task(tick, again); })")}) /
                 1000,
             12.5, 0.1);
}

/// Cycles for each step of a 1-D heat equation with one-cell ghosts.
double heatStep(Arch arch, int width, int cells, bool computes = true) {
  const auto cycles = [&](int steps) {
    const Outcome outcome =
        runOnce({.pe = "const n = " + std::to_string(cells) +
                       "; var steps: u32 = " + std::to_string(steps) +
                       "; const computes = " + (computes ? "true;" : "false;") + R"(
      var u: [n + 2]f32;
      var change: [n]f32;
      var rate: f32 = 0.25;
      var step: u32 = 0;
      var open: i16 = 0;
      const hasWest = x > 0;
      const hasEast = x + 1 < @as(i16, @get_rectangle().width);
      fn cells(comptime first: i16, comptime count: u16) mem1d_dsd {
        return @get_dsd(mem1d_dsd, .{ .base_address = &u[first], .extent = count });
      }
      fn after(comptime id: u16) struct { async: bool, activate: local_task_id } {
        return .{ .async = true, .activate = @get_local_task_id(id) };
      }
      fn go() void {
        open = 2 * (@as(i16, hasWest) + @as(i16, hasEast));
        if (hasEast) {
          @fmovs(comptime sender(x % 2, 2, 1, false), comptime cells(n, 1), comptime after(10));
          @fmovs(comptime cells(n + 1, 1), comptime receiver(5, 1), comptime after(13));
        }
        if (hasWest) {
          @fmovs(comptime sender(2 + x % 2, 3, 1, false), comptime cells(1, 1), comptime after(11));
          @fmovs(comptime cells(0, 1), comptime receiver(4, 1), comptime after(12));
        }
      }
      fn arrive() void {
        open -= 1;
        if (open != 0) return;
        if (computes) {
          const sum = comptime over(&change);
          const middle = comptime cells(1, n);
          @fadds(sum, comptime cells(0, n), comptime cells(2, n));
          @fmacs(sum, sum, middle, -2.0);
          @fmacs(middle, middle, sum, rate);
        }
        step += 1;
        if (step < steps) go() else done();
      }
      task a() void { arrive(); }
      task b() void { arrive(); }
      task c() void { arrive(); }
      task d() void { arrive(); }
      comptime {
        for (.{ a, b, c, d }) |t, i| @bind_local_task(t, @get_local_task_id(10 + i));
        route(x % 2, RAMP, EAST); bind_output(2, x % 2);
        route(1 - x % 2, WEST, RAMP); bind_input(4, 1 - x % 2);
        route(2 + x % 2, RAMP, WEST); bind_output(3, 2 + x % 2);
        route(3 - x % 2, EAST, RAMP); bind_input(5, 3 - x % 2);
      })",
                 .width = width,
                 .arch = arch});
    EXPECT_EQ(outcome.error, "");
    return static_cast<double>(outcome.cycles);
  };
  return (cycles(60) - cycles(20)) / 40;
}

TEST(Timing, HeatSteps) {
  for (const auto &[cells, wse3, wse2] :
       {std::tuple(4, 100.2, 104.1), {16, 130.2, 134.1}, {64, 250.2, 255.4}, {15, 158.2, 162.1}}) {
    expectNear(heatStep(Wse3, 8, cells), wse3, 0.05);
    expectNear(heatStep(Wse2, 8, cells), wse2, 0.05);
  }
  expectNear(heatStep(Wse3, 2, 16), 101.0, 0.05);
  expectNear(heatStep(Wse3, 8, 16, false), 71.2, 0.05);
  expectNear(heatStep(Wse2, 8, 16, false), 80.1, 0.05);
}

TEST(Timing, RoundTrips) {
  for (const Arch arch : {Wse2, Wse3}) {
    for (const int width : {2, 8, 32, 64}) {
      const double cycles = lastNumber({.pe = stopwatch + std::string(R"(
        const last = @as(i16, @get_rectangle().width) - 1;
        var seed: [1]f32;
        var word: [1]f32;
        const there = sender(0, 2, 1, false);
        const back = sender(1, 3, 1, false);
        const end = @get_local_task_id(8);
        task finish() void { if (x == 0) stop(); done(); }
        const options = .{ .async = true, .activate = end };
        fn go() void {
          if (x == 0) {
            start();
            @fmovs(there, comptime over(&seed), .{ .async = true });
            @fmovs(comptime over(&word), comptime receiver(5, 1), options);
          } else if (x == last) {
            @fmovs(back, comptime receiver(4, 1), options);
          } else done();
        }
        comptime {
          @bind_local_task(finish, end);
          route(0, if (x == 0) RAMP else WEST, if (x == last) RAMP else EAST);
          route(1, if (x == last) RAMP else EAST, if (x == 0) RAMP else WEST);
          bind_output(2, 0); bind_output(3, 1); bind_input(4, 0); bind_input(5, 1);
        })"),
                                        .width = width,
                                        .arch = arch});
      expectNear(cycles, arch == Wse2 ? 32 + (2 * width) : 36 + (4 * width), 0.1);
    }
  }
}

/// The time on the last PE of a chain that adds 32 elements as they pass.
double chainReduction(Arch arch, int width) {
  return lastNumber({.pe = stopwatch + std::string(R"(
    const last = @as(i16, @get_rectangle().width) - 1;
    var values: [32]f32;
    const mine = over(&values);
    const onward = sender(x % 2, 2, 32, false);
    const incoming = receiver(2, 32);
    const options = .{ .async = true, .activate = @get_local_task_id(8) };
    task finish() void { stop(); done(); }
    fn go() void {
      start();
      if (x == 0) @fmovs(onward, mine, options)
      else @fadds(if (x == last) mine else onward, incoming, mine, options);
    }
    comptime {
      @bind_local_task(finish, options.activate);
      route(x % 2, RAMP, EAST); bind_output(2, x % 2);
      route(1 - x % 2, WEST, RAMP); bind_input(2, 1 - x % 2);
    })"),
                     .width = width,
                     .arch = arch});
}

TEST(Timing, HopsThroughTheCe) {
  expectNear((chainReduction(Wse3, 32) - chainReduction(Wse3, 8)) / 24, 9.2, 0.05);
  expectNear((chainReduction(Wse2, 32) - chainReduction(Wse2, 8)) / 24, 6.0, 0.05);
  expectNear(chainReduction(Wse3, 2), 58, 0.1);
}

TEST(Timing, RatesOnSilicon) {
  const auto cycles = [](const std::string &move, bool onSilicon) {
    Sketch sketch =
        withLink("var a: [800]f32; var b: [800]f32; fn go() void {" + move + "done(); }");
    sketch.run.hasSiliconRates = onSilicon;
    return static_cast<double>(runOnce(sketch).cycles);
  };
  const std::string copy = "@fmovs(over(&a), over(&b));";
  const std::string send = "if (x == 0) @fmovs(tx(800), over(&a)) else @fmovs(over(&a), rx(800));";
  expectNear(cycles(copy, true) - cycles(copy, false), 800 * 0.25, 0.05);
  expectNear(cycles(send, true) - cycles(send, false), 800 * 0.125, 0.05);
}

} // namespace
} // namespace tessera::sim::test
