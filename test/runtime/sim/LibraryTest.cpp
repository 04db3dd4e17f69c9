// Our versions of the SDK's libraries.
#include "test/runtime/sim/Harness.h"

#include <cmath>

namespace tessera::sim::test {
namespace {

using testing::DoubleNear;

Numbers with(const std::string &library, const std::string &body,
             const std::string &params = ".{}") {
  return runBody(body, "var two: f32 = 2.0; const lib = @import_module(\"<" + library + ">\", " +
                           params + ");");
}

TEST(Library, Math) {
  EXPECT_THAT(with("math",
                   "put(lib.sqrt(two)); put(lib.pow_f32(two, 3.0)); put(lib.log(lib.exp(two)));"
                   "put(lib.sin(two * lib.PI / 4.0)); put(lib.invsqrt_f16(@as(f16, two) * 2.0));"),
              ElementsAre(std::sqrt(2.0F), 8, DoubleNear(2, 1e-6), 1, 0.5));
  EXPECT_THAT(
      with("math",
           "put(lib.abs(-two)); put(lib.abs(@as(i16, -two))); put(lib.min(two, 1.0));"
           "put(lib.max(@as(u16, two), 7)); put(lib.sign(-two)); put(lib.floor(-two / 4.0));"
           "put(lib.ceil_f32(two / 4.0)); put(lib.fscale(two, -2));"),
      ElementsAre(2, 2, 1, 7, -1, -1, 1, 0.5));
  EXPECT_THAT(with("math",
                   "put(lib.isNaN(two * lib.NaN_f32)); put(lib.isInf(two * lib.NEGATIVE_INF_f32));"
                   "put(lib.isFinite_f16(lib.POSITIVE_INF_f16)); put(lib.signbit(two * -0.0));"
                   "put(lib.isSignaling(lib.NaN_f32));"),
              ElementsAre(1, 1, 0, 1, 0));
}

TEST(Library, Coordinates) {
  Sketch sketch = withBody(
      "put(at.get_x_coord() * 10 + at.get_y_coord());"
      "put(config.get_fabric_coord(config.fabric_coord.X));",
      R"(const at = @import_module("<layout>"); const config = @import_module("<tile_config>");)");
  sketch.width = sketch.height = 2;
  EXPECT_THAT(run(sketch), ElementsAre(0, 4, 10, 5, 1, 4, 11, 5));
}

TEST(Library, Directions) {
  EXPECT_THAT(with("directions",
                   "var d = NORTH; put(lib.rotate_clockwise(d) == EAST);"
                   "put(lib.rotate_counterclockwise(d) == WEST); put(lib.flip(d) == SOUTH);"
                   "put(lib.flip_horizontal(d) == d); put(lib.dirToRxBits(d) == lib.RX_NORTH);"),
              ElementsAre(1, 1, 1, 1, 1));
}

TEST(Library, ControlPayloadsHaveThePublishedBits) {
  EXPECT_THAT(
      with("memcpy/memcpy_switches",
           "const bits = lib.ctrl(lib.teardown_cmd_1()); put(bits >> 16); put(bits & 0xffff);"),
      ElementsAre(0x9df, 0x9249));
}

TEST(Library, TheTimerStopsAndRestarts) {
  const Numbers times = with("time", R"(var t: [3]u16; var v: [1000]f32;
    lib.enable_tsc(); @fmuls(over(&v), over(&v), 2.0); lib.disable_tsc();
    @fmuls(over(&v), over(&v), 2.0); lib.get_timestamp(&t); put(t[0]);
    lib.reset_tsc_counter(); lib.get_timestamp(&t); put(t[0]);)");
  EXPECT_THAT(times, ElementsAre(DoubleNear(1030, 30), 0));
  EXPECT_THAT(with("timer",
                   R"(var t: lib.timerType; var v: [100]f32; lib.time.enable_tsc(); lib.start(1);
    for (@range(u16, 1000)) |i| @fmuls(over(&v), over(&v), 2.0);
    lib.stop(1); lib.elapsed(1, &t); put(t[1]);)",
                   ".{ .timerCount = 2 }"),
              ElementsAre(1));
}

TEST(Library, RandomNumbersFillTheirRange) {
  EXPECT_THAT(with("random", R"(var sum: f32 = 0.0; var squares: f32 = 0.0;
    for (@range(u16, 4000)) |i| {
      const v = lib.random_f32(1.0, 3.0); @assert(v >= 1.0 and v < 3.0); sum += v;
      const n = lib.random_normal_f32(); squares += n * n;
    }
    put(sum / 4000.0); put(squares / 4000.0);)"),
              ElementsAre(DoubleNear(2, 0.05), DoubleNear(1, 0.1)));
}

TEST(Library, Simprint) {
  const Outcome outcome = runOnce(withBody(
      R"(var n: u16 = 42; print.print_string("{"); print.fmt("{d} {X} {b} {f} {{", .{ n, n, n, @as(f16, n) });)",
      R"(const print = @import_module("<simprint>");)"));
  EXPECT_THAT(outcome.log, HasSubstr("PE (0, 0): {42 002A 0000000000101010 42.0 {\n"));
}

TEST(Library, ComplexMallocAndDsdOps) {
  EXPECT_THAT(with("complex",
                   "const z = lib.get_complex(two, 3.0); const p = lib.multiply_complex_64(z, "
                   "lib.add_complex(z, z)); put(p.real); put(p.imag);"),
              ElementsAre(-10, 24));
  EXPECT_THAT(
      with("malloc",
           "const a = lib.malloc_f32(2); const b = lib.malloc(i16, 3); a[1] = two; b[0] = 5;"
           "put(a[1]); put(lib.has_enough_words(2)); lib.free(); "
           "put(lib.has_enough_double_words(4));",
           ".{ .buffer_num_words = 8 }"),
      ElementsAre(2, 0, 1));
  EXPECT_THAT(
      with("dsd_ops",
           "var i = [2]i16{ 1, 2 }; var f: [2]f32; lib.convert(f32, i16, over(&f), over(&i), .{});"
           "lib.fmac(f32, f32, over(&f), over(&f), over(&f), two, .{}); put_all(f);"),
      ElementsAre(3, 6));
}

TEST(Library, CollectivesAlongBothAxes) {
  for (const Arch arch : {Arch::Wse2, Arch::Wse3}) {
    for (const char *root : {"0", "1", "3"}) {
      const Numbers numbers = run({.pe = std::string("const root = ") + root + R"(;
        const params = @import_module("<collectives_2d/params>").get_params(x, y, .{
          .x_colors = .{ @get_color(0), @get_color(1) }, .y_colors = .{ @get_color(4), @get_color(5) },
          .x_entrypoints = .{ @get_local_task_id(10), @get_local_task_id(11) },
          .y_entrypoints = .{ @get_local_task_id(12), @get_local_task_id(13) } });
        const row = @import_module("<collectives_2d/pe>", .{ .dim_params = params.x });
        const column = @import_module("<collectives_2d/pe>", .{ .dim_params = params.y });
        const id = @get_local_task_id(9);
        const n = 20;
        var all: [4 * n]f32; var mine: [n]f32; var sum: [n]f32; var stage: u16;
        inline fn words(p: anytype) [*]u32 { return @ptrcast([*]u32, p); }
        task step() void {
          stage += 1;
          switch (stage) {
            1 => row.scatter(root, words(&all), words(&mine), n, id),
            2 => column.broadcast(1, words(&mine), n, id),
            3 => { mine[n - 1] += @as(f32, y); column.reduce_fadds(2, &mine, &sum, n, id); },
            4 => row.gather(root, words(&sum), words(&all), n, id),
            5, 6 => row.reduce_fadds(root, &sum, &mine, n, id),
            else => {
              if (x == root and y == 2) { for (@range(u16, 4)) |i| put(all[i * n + n - 1]); put(mine[n - 1]); }
              done();
            },
          }
        }
        fn go() void {
          row.init(); column.init();
          if (x == root and y == 1) for (@range(u16, 4 * n)) |i| all[i] = @as(f32, i + 1);
          @activate(id);
        }
        comptime { @bind_local_task(step, id); })",
                                   .width = 4,
                                   .height = 3,
                                   .arch = arch});
      EXPECT_THAT(numbers, ElementsAre(63, 123, 183, 243, 612)) << "root " << root;
    }
  }
}

} // namespace
} // namespace tessera::sim::test
