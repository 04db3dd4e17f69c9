// Descriptors and operations on one PE.
#include "test/runtime/sim/Harness.h"

#include <cmath>

namespace tessera::sim::test {
namespace {

constexpr const char *arrays =
    "var a = [3]f32{ 1.0, -2.0, 4.0 }; var b = [3]f32{ 8.0, 3.0, -5.0 }; var d: [3]f32;"
    "const A = over(&a); const B = over(&b); const D = over(&d);"
    "var h = [3]f16{ 1.5, -2.0, 4.0 }; var g: [3]f16; const H = over(&h); const G = over(&g);"
    "var i = [3]i16{ 6, -8, 256 }; var k: [3]i16; const I = over(&i); const K = over(&k);"
    "var grid = [4, 5]i16{ 0,1,2,3,4, 10,11,12,13,14, 20,21,22,23,24, 30,31,32,33,34 };"
    "var six: [6]i16; const SIX = over(&six);";

Numbers after(const std::string &statements, const std::string &array) {
  return runBody(statements + " put_all(" + array + ");", arrays);
}

TEST(Dsd, SinglePrecision) {
  EXPECT_THAT(after("@fadds(D, A, B);", "d"), ElementsAre(9, 1, -1));
  EXPECT_THAT(after("@fsubs(D, 1.0, B);", "d"), ElementsAre(-7, -2, 6));
  EXPECT_THAT(after("@fsubs(D, B, 1.0);", "d"), ElementsAre(7, 2, -6));
  EXPECT_THAT(after("@fmuls(D, A, B);", "d"), ElementsAre(8, -6, -20));
  EXPECT_THAT(after("@fmaxs(D, A, B);", "d"), ElementsAre(8, 3, 4));
  EXPECT_THAT(after("@fmacs(D, A, B, a[1]);", "d"), ElementsAre(-15, -8, 14));
  EXPECT_THAT(after("@fnegs(D, A); @fabss(A, A); @fadds(D, D, A);", "d"), ElementsAre(0, 4, 0));
  EXPECT_THAT(after("@fmovs(&d[0], B); @fscales(&d[1], 3.0, 2); @fnorms(&d[2], 12.0);", "d"),
              ElementsAre(-5, 12, 1.5));
}

TEST(Dsd, OnlyTheMultiplyAddIsFused) {
  EXPECT_THAT(
      after("const e = 1.0 + 1.0 / 4096.0; @fmovs(A, -1.0); @fmovs(B, e); @fmacs(D, A, B, e);"
            "d[1] = b[0] * e + a[0]; @fmuls(B, B, e); d[2] = b[0] - 1.0;",
            "d"),
      ElementsAre(std::ldexp(1, -11) + std::ldexp(1, -24), std::ldexp(1, -11), std::ldexp(1, -11)));
}

TEST(Dsd, HalfPrecisionAndConversions) {
  EXPECT_THAT(after("@fmach(G, H, H, 2.0); @fsubh(G, G, 0.5);", "g"), ElementsAre(4, -6.5, 11.5));
  EXPECT_THAT(after("@fnegh(G, H); @fmaxh(G, G, H); @fmulh(G, G, H);", "g"),
              ElementsAre(2.25, -4, 16));
  EXPECT_THAT(after("@fmachs(D, A, H, 2.0); @faddhs(D, D, H);", "d"), ElementsAre(5.5, -8, 16));
  EXPECT_THAT(after("@fs2h(G, B); @fh2xp16(K, G); @xp162fs(D, K);", "d"), ElementsAre(8, 3, -5));
  EXPECT_THAT(after("@fh2s(D, H); @fs2xp16(K, D); @xp162fh(G, K);", "g"), ElementsAre(1, -2, 4));
}

TEST(Dsd, Integers) {
  EXPECT_THAT(after("@add16(K, I, 3); @sub16(K, K, 1); @xor16(K, K, 1);", "k"),
              ElementsAre(9, -5, 259));
  EXPECT_THAT(after("@and16(K, I, 12); @or16(K, 1, K);", "k"), ElementsAre(5, 9, 1));
  EXPECT_THAT(after("@sar16(K, I, 1);", "k"), ElementsAre(3, -4, 128));
  EXPECT_THAT(after("@slr16(K, I, 2); @sll16(K, K, 1);", "k"), ElementsAre(2, 32764, 128));
  EXPECT_THAT(after("@clz(K, I);", "k"), ElementsAre(13, 0, 7));
  EXPECT_THAT(after("@ctz(K, I);", "k"), ElementsAre(1, 3, 8));
  EXPECT_THAT(after("@popcnt(K, I);", "k"), ElementsAre(2, 13, 1));
  EXPECT_THAT(after("@addc16(K, I, 9);", "k"), ElementsAre(15, 1, 266));
}

TEST(Dsd, APointerReducesOnlyWithItsOwnValue) {
  EXPECT_THAT(after("var t: f32 = 0.5; @fadds(&t, t, B); d[0] = t;"
                    "const p = &d[1]; @fmaxs(p, p.*, B); @fadds(&d[2], 0.0, B);",
                    "d"),
              ElementsAre(6.5, 8, -5));
}

TEST(Dsd, Shapes) {
  const auto walk = [](const std::string &dsd) {
    return after("@mov16(SIX, " + dsd + ");", "six");
  };
  EXPECT_THAT(
      walk("@get_dsd(mem4d_dsd, .{ .tensor_access = |r, c|{2, 3} -> grid[r + 1, 4 - 2 * c] })"),
      ElementsAre(14, 12, 10, 24, 22, 20));
  EXPECT_THAT(
      walk("@get_dsd(mem4d_dsd, .{ .tensor_access = |p, q, r|{3, 1, 2} -> grid[r, p + q] })"),
      ElementsAre(0, 10, 1, 11, 2, 12));
  EXPECT_THAT(walk("@get_dsd(mem4d_dsd, .{ .base_address = &grid, .offset = i[0], "
                   ".extent = .{ 3, 2 }, .stride = .{ 1, 4 } })"),
              ElementsAre(11, 12, 21, 22, 31, 32));
  EXPECT_THAT(walk("@get_dsd(mem1d_dsd, .{ .base_address = &grid[3, i[0] - 2], .offset = -1, "
                   ".extent = @as(u16, i[0]), .stride = @as(i8, i[0] - 9) })"),
              ElementsAre(33, 30, 22, 14, 11, 3));
  EXPECT_THAT(walk("@increment_dsd_offset(@set_dsd_stride(@set_dsd_length(@set_dsd_base_addr("
                   "@increment_dsd_offset(I, 1, i16), grid), 6), 2), i[0] - 5, i32)"),
              ElementsAre(2, 4, 11, 13, 20, 22));
}

TEST(Dsd, ADestinationThatRevisitsARowAccumulates) {
  EXPECT_THAT(after("const sums = @get_dsd(mem4d_dsd, .{ .tensor_access = |r, c|{4, 3} -> k[c] });"
                    "@add16(sums, sums, @get_dsd(mem4d_dsd, .{ .tensor_access = |r, c|{4, 3} -> "
                    "grid[r, c] }));",
                    "k"),
              ElementsAre(60, 64, 68));
}

TEST(Dsd, InterleavedColumnsDoNotOverlap) {
  EXPECT_THAT(
      after("@mov16(@get_dsd(mem1d_dsd, .{ .tensor_access = |r|{4} -> grid[r, 0] }),"
            "@get_dsd(mem1d_dsd, .{ .tensor_access = |r|{4} -> grid[r, 3] })); k[0] = grid[2, 0];",
            "k"),
      ElementsAre(23, 0, 0));
}

TEST(Dsd, TheIndexIsInWords) {
  EXPECT_THAT(
      after("@fmovs(@set_dsd_length(D, 2), @get_dsd(mem1d_dsd, .{ .tensor_access = |n|{2} -> b[n],"
            ".wavelet_index_offset = true }), .{ .index = 2 });",
            "d"),
      ElementsAre(3, -5, 0));
}

TEST(Dsd, Registers) {
  const std::string twice = "@load_to_dsr(to, K); @mov16(to, from); put_all(k); @mov16(to, from);";
  const std::string declare =
      "const to = @get_dsr(dsr_dest, 1); const from = @get_dsr(dsr_src1, 1);"
      "const row = @set_dsd_base_addr(I, grid);";
  EXPECT_THAT(after(declare + "@load_to_dsr(from, row);" + twice, "k"),
              ElementsAre(0, 1, 2, 0, 1, 2));
  EXPECT_THAT(after(declare + "@load_to_dsr(from, row, .{ .save_address = true });" + twice, "k"),
              ElementsAre(0, 1, 2, 3, 4, 10));
  EXPECT_THAT(after(declare +
                        "@load_to_dsr_xdsr(from, @get_xdsr(1), @get_dsd(circbuf_dsd, .{ "
                        ".base_address = &grid, .extent = 3, .wraparound = 4 }), .{ .save_address "
                        "= true });" +
                        twice,
                    "k"),
              ElementsAre(0, 1, 2, 3, 0, 1));
  EXPECT_THAT(after(declare +
                        "@load_to_dsr_xdsr_sr(from, @get_xdsr(1), .{}, @get_dsd(mem4d_dsd, "
                        ".{ .tensor_access = |r, c|{3, 1} -> grid[r, c] }));" +
                        twice,
                    "k"),
              ElementsAre(0, 10, 20, 0, 10, 20));
  EXPECT_THAT(runBody("@fmovs(to, 2.0); put_all(d);",
                      "var d: [2]f32; const to = @get_dsr(dsr_dest, 3);"
                      "comptime { @load_to_dsr(to, over(&d)); }"),
              ElementsAre(2, 2));
}

TEST(Dsd, Map) {
  EXPECT_THAT(
      runBody("@map(mix, A, 10.0, I, D); put_all(d); var sum: i16 = 0; @map(add, I, &sum, &sum); "
              "put(sum);",
              arrays +
                  std::string("fn mix(v: f32, s: f32, n: i16) f32 { return v * s + @as(f32, n); }"
                              "fn add(v: i16, sum: *i16) i16 { return sum.* + v; }")),
      ElementsAre(16, -28, 296, 254));
}

TEST(Dsd, ASynchronousOperationEndsAtAFullOrEmptyFifo) {
  EXPECT_THAT(runBody("put(@mov16(fifo, I)); put(@mov16(fifo, I)); @set_fifo_read_length(fifo, 6);"
                      "put(@mov16(SIX, fifo)); put_all(six);",
                      arrays + std::string("var room: [4]i16; const fifo = @allocate_fifo(room);")),
              ElementsAre(1, 0, 0, 6, -8, 256, 6, 0, 0));
}

TEST(Dsd, APushWakesTheTaskThatFoundTheFifoEmpty) {
  EXPECT_THAT(run({.pe = R"(var room: [4]i16; var got: i16; const id = @get_local_task_id(9);
    const fifo = @allocate_fifo(&room, .{ .activate_push = id });
    task pop() void { put(@mov16(&got, fifo)); put(got); done(); }
    fn go() void { put(@mov16(&got, fifo)); @mov16(fifo, 7); }
    comptime { @bind_local_task(pop, id); })"}),
              ElementsAre(0, 1, 7));
}

} // namespace
} // namespace tessera::sim::test
