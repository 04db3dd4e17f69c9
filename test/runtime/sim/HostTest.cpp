// The host's commands.
#include "test/runtime/sim/Harness.h"

#include <numeric>

namespace tessera::sim::test {
namespace {

using Words = std::vector<uint32_t>;

std::unique_ptr<Simulator> load(const Sketch &sketch) {
  Result<std::unique_ptr<Simulator>> compiled = Simulator::compile(optionsFor(sketch));
  if (!compiled)
    throw std::runtime_error(compiled.error());
  return std::move(*compiled);
}

std::unique_ptr<Simulator> loadAdder() {
  return load({.pe = R"(var a: [2]u32; var b: [2]u32; var p: [*]u32 = &a;
    fn go() void { p = &b; done(); }
    fn add(n: i16, f: f32) void { a[0] += @as(u32, @as(i32, n) + @as(i32, f)); done(); }
    comptime { @export_symbol(p); @export_symbol(add); })",
               .width = 3,
               .height = 2,
               .layout = R"(@export_name("p", [*]u32, true); @export_name("add", fn(i16, f32) void);
                            @export_name("absent", [*]u32, true);)"});
}

Words read(Simulator &simulator, int id, const Copy &copy) {
  Words words(static_cast<size_t>(copy.region.width) * copy.region.height * copy.elementsPerPe);
  EXPECT_TRUE(simulator.memcpyToHost(words, id, copy));
  EXPECT_TRUE(simulator.wait());
  return words;
}

TEST(Host, OrdersRegionsAndWidths) {
  const std::unique_ptr<Simulator> simulator = loadAdder();
  const int p = *simulator->symbol("p");
  Words words(12);
  std::iota(words.begin(), words.end(), 0);
  ASSERT_TRUE(simulator->memcpyToDevice(p, words, {simulator->rectangle(), 2}));
  EXPECT_THAT(read(*simulator, p, {{1, 0, 2, 2}, 2, MemcpyOrder::ColumnMajor}),
              ElementsAre(2, 8, 4, 10, 3, 9, 5, 11));
  const Words halves = {0xffff0001, 2};
  ASSERT_TRUE(simulator->memcpyToDevice(
      p, halves, {.region = {2, 1, 1, 1}, .elementsPerPe = 2, .is16Bit = true}));
  EXPECT_THAT(read(*simulator, p, {{2, 1, 1, 1}, 2}), ElementsAre(0x20001, 11));
}

TEST(Host, ArgumentsArriveAndCopiesFollowThePointer) {
  const std::unique_ptr<Simulator> simulator = loadAdder();
  const int p = *simulator->symbol("p");
  EXPECT_THAT(*simulator->parameterTypes("add"), ElementsAre("i16", "f32"));
  ASSERT_TRUE(simulator->launch("add", Words{0xfffe, std::bit_cast<uint32_t>(9.0F)}));
  EXPECT_THAT(read(*simulator, p, {{0, 0, 1, 1}, 1}), ElementsAre(7));
  ASSERT_TRUE(simulator->launch("go"));
  EXPECT_THAT(read(*simulator, p, {{0, 0, 1, 1}, 1}), ElementsAre(0));
}

TEST(Host, BadCommandsAreRefused) {
  const std::unique_ptr<Simulator> simulator = loadAdder();
  const int p = *simulator->symbol("p");
  Words words(4);
  EXPECT_THAT(simulator->symbol("q").error(), HasSubstr("the layout exports no variable 'q'"));
  EXPECT_THAT(simulator->launch("add").error(), HasSubstr("'add' takes 2 arguments, not 0"));
  EXPECT_THAT(simulator->memcpyToHost(words, p, {{2, 0, 2, 1}, 1}).error(),
              HasSubstr("leave the rectangle of 3 x 2"));
  EXPECT_THAT(simulator->memcpyToHost(words, p, {{0, 0, 3, 2}, 1}).error(),
              HasSubstr("but the host array has 4"));
  ASSERT_TRUE(simulator->memcpyToDevice(p, words, {{1, 1, 1, 1}, 3}));
  EXPECT_THAT(
      simulator->wait().error(),
      HasSubstr("PE (1, 1): the host copies 3 elements of 'p', which is past the end of 'a'"));
  EXPECT_FALSE(simulator->launch("go"));

  const std::unique_ptr<Simulator> other = loadAdder();
  ASSERT_TRUE(other->memcpyToHost(words, *other->symbol("absent"), {{0, 0, 1, 1}, 1}));
  EXPECT_THAT(other->wait().error(), HasSubstr("pe.csl has no @export_symbol for it"));
}

TEST(Host, StreamsFlowWhileALaunchWaitsForThem) {
  for (const Arch arch : {Arch::Wse2, Arch::Wse3}) {
    const std::unique_ptr<Simulator> simulator = load(
        {.pe =
             R"(fn go() void { @add16(sys.get_streaming_fabout_dsd(@get_color(5), 30, @get_output_queue(2)),
                                        receiver(3, 30), 100 * x); done(); }
                  comptime { bind_input(3, sys.MEMCPYH2D_1); bind_output(2, sys.MEMCPYD2H_1); })",
         .width = 2,
         .arch = arch,
         .memcpy = ".MEMCPYH2D_1 = 4, .MEMCPYD2H_1 = 5"});
    const Copy copy = {
        .region = {0, 0, 2, 1}, .elementsPerPe = 30, .is16Bit = true, .streaming = true};
    Words in(60), out(60);
    std::iota(in.begin(), in.end(), 0);
    ASSERT_TRUE(simulator->launch("go"));
    ASSERT_TRUE(simulator->memcpyToHost(out, 5, copy));
    EXPECT_EQ(*simulator->poll(), 0U);
    ASSERT_TRUE(simulator->memcpyToDevice(4, in, copy));
    ASSERT_TRUE(simulator->stop());
    EXPECT_EQ(out[29], 29U);
    EXPECT_EQ(out[30], 130U);
  }
}

TEST(Host, ATaskThatNeverRestsDoesNotHoldCommandsUp) {
  Sketch sketch =
      withBody("put(3);", "const id = @get_local_task_id(8); task spin() void { @activate(id); }"
                          "comptime { @bind_local_task(spin, id); @activate(id); }");
  sketch.strict = false;
  const Outcome outcome = runOnce(sketch);
  EXPECT_THAT(outcome.numbers, ElementsAre(3));
  EXPECT_THAT(outcome.warnings, HasSubstr("still running when the host stops it"));
}

TEST(Host, CyclesAreThoseOfTheSlowestPe) {
  Sketch sketch = withBody("@fmuls(over(&v), over(&v), 2.0);", "var v: [1 + 1000 * (x % 2)]f32;");
  sketch.width = 3;
  EXPECT_NEAR(runOnce(sketch).cycles, 1010, 10);
}

} // namespace
} // namespace tessera::sim::test
