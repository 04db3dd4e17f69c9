// One test for each check of docs/simulator.md. Each pins the file, the line and the message.
#include "test/runtime/sim/Harness.h"

namespace tessera::sim::test {
namespace {

using enum Arch;

/// Refused with default settings.
void expectError(Sketch sketch, const std::string &place, const std::string &message) {
  sketch.strict = false;
  EXPECT_THAT(runOnce(sketch).error,
              testing::AllOf(testing::StartsWith(place + ":"), HasSubstr("error: " + message)));
}

/// A warning by default, and refused in strict mode.
void expectWarning(Sketch sketch, const std::string &place, const std::string &message) {
  EXPECT_THAT(runOnce(sketch).error,
              testing::AllOf(testing::StartsWith(place + ":"), HasSubstr("error: " + message)));
  sketch.strict = false;
  const Outcome outcome = runOnce(sketch);
  EXPECT_EQ(outcome.error, "");
  EXPECT_THAT(outcome.warnings, HasSubstr("warning: " + message));
}

/// Statements in a `comptime` block on line 1.
Sketch declaring(const std::string &statements, Arch arch = Wse3) {
  return withBody("",
                  "task t() void {} task u() void {} task d(v: u32) void {} comptime { " +
                      statements + " }",
                  arch);
}

/// Statements on line 2, with arrays, and a color that loops back from queue 2 to queue 3.
Sketch doing(const std::string &statements, Arch arch = Wse3) {
  return withBody(statements,
                  "var a: [64]f32; var b: [64]f32; const A = over(&a); const B = over(&b);"
                  "const TX = sender(0, 2, 64, false); const RX = receiver(3, 64); const id = "
                  "@get_local_task_id(8);"
                  "task t() void {} const later = .{ .async = true };"
                  "comptime { @bind_local_task(t, id); route(0, RAMP, RAMP); bind_output(2, 0); "
                  "bind_input(3, 0); }",
                  arch);
}

Sketch laidOut(const std::string &layout) {
  Sketch sketch = withBody("");
  sketch.files["layout.csl"] =
      "const mc = @import_module(\"<memcpy/get_params>\", .{ .width = 2, .height = 1 });"
      "const p = .{ .memcpy_params = mc.get_params(0), .x = 0, .y = 0 }; param width; param "
      "height;\n"
      "layout { @set_rectangle(2, 1); @set_tile_code(0, 0, \"pe.csl\", p);" +
      layout + "}";
  return sketch;
}

const std::string exports = R"(@export_name("out", [*]f32, false); @export_name("go", fn() void);)";

TEST(CompileCheck, RemovedFeatures) {
  expectError(withBody("", "param p: comptime_struct;"), "pe.csl:1",
              "'comptime_struct' was removed in SDK 2.10");
  expectError(withBody("@concat_structs(.{}, .{});"), "pe.csl:2",
              "'@concat_structs' was removed in SDK 2.10");
  expectError(declaring("@bind_task(t, 8);"), "pe.csl:1",
              "PE (0, 0): '@bind_task' was removed in SDK 1.1");
  expectError(doing("@get_color_id(@get_color(0));"), "pe.csl:2",
              "PE (0, 0): '@get_color_id' was removed in SDK 1.2");
  expectError(doing("@activate(@get_color(0));"), "pe.csl:2",
              "PE (0, 0): @activate: only a local task can be activated");
  expectError(doing("t();"), "pe.csl:2", "PE (0, 0): a task cannot be called");
  expectError(doing("@get_dsd(fabin_dsd, .{ .extent = 1, .input_queue = 3 });"), "pe.csl:2",
              "PE (0, 0): expected 'input_queue', found 'comptime_int'");
  expectWarning(doing("@get_dsd(fabin_dsd, .{ .extent = 1, .input_queue = @get_input_queue(3), "
                      ".fabric_color = @get_color(0) });"),
                "pe.csl:2", "PE (0, 0): @get_dsd: '.fabric_color' is deprecated");
}

TEST(CompileCheck, DoublePrecision) {
  expectError(withBody("", "var unused: f64;"), "pe.csl:1", "there is no f64");
}

TEST(CompileCheck, IdsOutOfRange) {
  expectError(declaring("@get_color(24);"), "pe.csl:1",
              "PE (0, 0): @get_color: color 24 is out of range");
  expectError(
      declaring("@get_local_task_id(7);"), "pe.csl:1",
      "PE (0, 0): @get_local_task_id: local task id 7 is out of range; it must be in 8..30");
  expectError(declaring("@get_control_task_id(64);"), "pe.csl:1",
              "PE (0, 0): @get_control_task_id: control task id 64 is out");
  expectError(declaring("@get_output_queue(6);", Wse2), "pe.csl:1",
              "PE (0, 0): @get_output_queue: output queue 6 is out");
}

TEST(CompileCheck, IdsBoundTwice) {
  expectError(declaring("@bind_local_task(t, @get_local_task_id(9)); @bind_local_task(u, "
                        "@get_local_task_id(9));"),
              "pe.csl:1",
              "PE (0, 0): @bind_local_task: task id 9 is bound twice; 't' has it already");
  const std::string both =
      "@bind_local_task(t, @get_local_task_id(9)); @bind_control_task(u, @get_control_task_id(9));";
  expectError(declaring(both), "pe.csl:1", "PE (0, 0): task id 9 is bound twice");
  EXPECT_EQ(runOnce(declaring("@set_control_task_table();" + both)).error, "");
  expectError(declaring("bind_input(2, 9); @bind_local_task(t, @get_local_task_id(9));", Wse2),
              "pe.csl:1", "PE (0, 0): local task id 9 is also a color that this PE receives on");
}

TEST(CompileCheck, ReservedIds) {
  expectError(declaring("@bind_local_task(t, @get_local_task_id(27));"), "pe.csl:1",
              "PE (0, 0): local task id 27 is reserved by memcpy");
  expectError(declaring("@bind_control_task(t, @get_control_task_id(35));"), "pe.csl:1",
              "PE (0, 0): control task id 35 is reserved by memcpy");
  expectError(declaring("@set_local_color_config(@get_color(22), .{ .routes = .{} });"), "pe.csl:1",
              "PE (0, 0): @set_local_color_config: color 22 is reserved by memcpy");
  expectWarning(declaring("@initialize_queue(@get_input_queue(1), .{ .color = @get_color(0) });"),
                "pe.csl:1", "PE (0, 0): input queue 1 is reserved by memcpy");
  expectWarning(declaring("@get_dsr(dsr_dest, 0);"), "pe.csl:1",
                "PE (0, 0): DSR 0 is reserved by memcpy");
}

TEST(CompileCheck, APeWithNoCode) {
  expectError(laidOut(exports), "layout.csl:2", "PE (1, 0) has no code");
}

TEST(CompileCheck, APeWithoutTheMemcpyImport) {
  Sketch sketch = laidOut(exports + "@set_tile_code(1, 0, \"idle.csl\");");
  sketch.files["idle.csl"] = "";
  expectError(sketch, "layout.csl:2", "PE (1, 0): idle.csl does not import <memcpy/memcpy>");
}

TEST(CompileCheck, AColorConfiguredTwice) {
  Sketch sketch = declaring("@set_local_color_config(@get_color(3), .{ .routes = .{} });");
  sketch.layout = "@set_color_config(0, 0, @get_color(3), .{ .routes = .{} });";
  expectError(sketch, "pe.csl:1", "PE (0, 0): color 3 is configured twice; first at layout.csl:5");
}

TEST(CompileCheck, TwoReceiveDirectionsOnWse3) {
  const std::string both = "@set_local_color_config(@get_color(3), .{ .routes = .{ .rx = .{ WEST, "
                           "RAMP }, .tx = RAMP } });";
  expectError(declaring(both), "pe.csl:1",
              "PE (0, 0): @set_local_color_config: color 3 has more than one 'rx' direction");
  EXPECT_EQ(runOnce(declaring(both, Wse2)).error, "");
}

TEST(CompileCheck, ASwitchOnAnUnswitchableColor) {
  expectError(declaring("@set_local_color_config(@get_color(10), .{ .routes = .{}, .switches = .{ "
                        ".pos1 = .{ .rx = RAMP } } });"),
              "pe.csl:1", "PE (0, 0): @set_local_color_config: color 10 has no switch on WSE-3");
}

TEST(CompileCheck, AQueueThatIsNotInitialized) {
  expectError(doing("@fmovs(A, receiver(4, 64));"), "pe.csl:2",
              "PE (0, 0): input queue 4 is used but not initialized");
  expectWarning(doing("if (a[0] > 0.0) @fmovs(A, comptime receiver(4, 64));"), "pe.csl:2",
                "PE (0, 0): input queue 4 is used but not initialized");
  const std::string send = "@fmovs(sender(0, 4, 1, false), 1.0); @fmovs(&a[0], receiver(3, 1));";
  expectError(doing(send), "pe.csl:2", "PE (0, 0): output queue 4 is used but not initialized");
  expectWarning(doing("@fmovs(comptime " + send.substr(7), Wse2), "pe.csl:2",
                "PE (0, 0): output queue 4 is used but not initialized");
}

TEST(CompileCheck, AQueueInitializedTwice) {
  expectError(
      declaring(
          "bind_input(2, 0); @initialize_queue(@get_input_queue(2), .{ .color = @get_color(1) });"),
      "pe.csl:1", "PE (0, 0): @initialize_queue: input queue 2 is initialized twice");
}

TEST(CompileCheck, AnOperandFormThatDoesNotExist) {
  expectError(doing("@fmacs(A, A, B, B);"), "pe.csl:2",
              "PE (0, 0): @fmacs: there is no form (DSD, DSD, DSD, DSD); the forms are (DSD, DSD, "
              "DSD, scalar)");
  expectError(doing("@sub16(A, 1, B);"), "pe.csl:2",
              "PE (0, 0): @sub16: there is no form (DSD, scalar, DSD)");
  expectError(doing("@fmovs(RX, A);"), "pe.csl:2",
              "PE (0, 0): @fmovs: a 'fabin_dsd' cannot be a destination");
}

TEST(CompileCheck, AsyncWithAScalar) {
  expectError(doing("@fmacs(A, A, RX, 2.0, later);"), "pe.csl:2",
              "PE (0, 0): @fmacs: an asynchronous operation takes no scalar operand");
}

TEST(CompileCheck, AsyncWithNoFabricOperand) {
  expectError(doing("@fmovs(A, B, later);"), "pe.csl:2",
              "PE (0, 0): @fmovs: '.async' needs a fabric operand");
}

TEST(CompileCheck, ActivateWithUnblock) {
  expectError(doing("@fmovs(A, RX, .{ .async = true, .activate = id, .unblock = id });"),
              "pe.csl:2", "PE (0, 0): @fmovs: '.activate' and '.unblock' cannot be given together");
}

TEST(CompileCheck, TwoFabricInputsOnWse3) {
  expectError(doing("@fadds(A, RX, RX);"), "pe.csl:2",
              "PE (0, 0): @fadds: WSE-3 permits one fabric input");
}

TEST(CompileCheck, AStrideOutsideI8) {
  expectError(doing("@get_dsd(mem1d_dsd, .{ .tensor_access = |i|{2} -> a[128 * i] });"), "pe.csl:2",
              "PE (0, 0): @get_dsd: stride 128 does not fit in 'i8'");
}

TEST(CompileCheck, AnExportThatDisagreesWithTheLayout) {
  const auto exporting = [](const std::string &declaration) {
    Sketch sketch =
        withBody("", "var v: [2]f32; var p: [*]f32 = &v; comptime { @export_symbol(p); }");
    sketch.layout = declaration;
    return sketch;
  };
  expectError(exporting(""), "pe.csl:1",
              "PE (0, 0): @export_symbol: the layout has no @export_name for 'p'");
  expectError(exporting("@export_name(\"p\", [*]u32, true);"), "pe.csl:1",
              "PE (0, 0): @export_symbol: 'p' has type '[*]f32', but the layout declares '[*]u32'");
  expectError(exporting("@export_name(\"p\", [*]f32, false);"), "pe.csl:1",
              "PE (0, 0): @export_symbol: 'p' is a 'var', but the layout declares it immutable");
}

TEST(CompileCheck, CodeAndDataBeyond48Kb) {
  expectError(withBody("put(v[0]);", "var v: [12288]f32;"), "pe.csl:1",
              "PE (0, 0): ran out of PE memory: 'v'");
  const std::string large = "var v: [10900]f32;";
  EXPECT_EQ(runOnce(withBody("put(v[0]);", large)).error, "");
  expectError(withBody("inline for (@range(i16, 200)) |i| v[i] += 1.0;", large), "layout.csl:3",
              "PE (0, 0): ran out of PE memory: pe.csl needs");
}

TEST(RunCheck, TwoOperationsOnOneMicrothread) {
  expectError(
      doing("@fmovs(TX, A, later); @fmovs(B, RX, .{ .async = true, .ut_id = @get_ut_id(2) });"),
      "pe.csl:2", "PE (0, 0): microthread 2 is still in use: see the @fmovs at pe.csl:2");
}

TEST(RunCheck, TwoOperationsOnOneQueue) {
  for (const Arch arch : {Wse2, Wse3}) {
    expectError(doing("@fmovs(TX, A, later); @fmovs(TX, B, later);", arch), "pe.csl:2",
                "PE (0, 0): output queue 2 is still in use");
    expectError(doing("@fmovs(A, RX, later); @fmovs(B, RX);", arch), "pe.csl:2",
                "PE (0, 0): input queue 3 is still in use");
  }
}

TEST(RunCheck, TwoOperationsOnOneDsr) {
  expectError(doing("const r = @get_dsr(dsr_dest, 2); @load_to_dsr(r, A); @fmovs(r, RX, later); "
                    "@load_to_dsr(r, B);"),
              "pe.csl:2", "PE (0, 0): DSR 2 of dsr_dest is still in use");
}

TEST(RunCheck, ABufferTouchedWhileAMicrothreadUsesIt) {
  expectError(doing("@fmovs(TX, A, later); a[0] = 1.0;"), "pe.csl:2",
              "PE (0, 0): 'a' is written while microthread 2 is reading it");
  expectError(doing("@fmovs(A, RX, later); @fadds(B, B, A);"), "pe.csl:2",
              "PE (0, 0): 'a' is read while microthread 3 is writing it");
  EXPECT_EQ(runOnce(doing("@fmovs(TX, A, later); put(a[0]); @fmovs(B, RX);")).error, "");
}

TEST(RunCheck, ADsdThatLeavesItsArray) {
  expectWarning(doing("@fmovs(B, @increment_dsd_offset(A, 1, f32));"), "pe.csl:2",
                "PE (0, 0): a DSD leaves its array: it covers bytes 4..259 of 'a', which has 256");
  expectWarning(doing("var c: [4]f32; @fmovs(@set_dsd_base_addr(A, c), 0.0);"), "pe.csl:2",
                "PE (0, 0): a DSD leaves its array");
  expectError(doing("@fmovs(@set_dsd_length(A, 13000), 0.0);"), "pe.csl:2",
              "PE (0, 0): a DSD leaves its array");
}

TEST(RunCheck, OperandsOfUnequalLength) {
  expectWarning(doing("@fadds(A, A, @set_dsd_length(B, 8));"), "pe.csl:2",
                "PE (0, 0): the operands of @fadds have unequal lengths, 64 and 8");
  for (const std::string move :
       {"@fmovs(@set_dsd_length(A, 8), B);", "@fmovs(A, @set_dsd_length(B, 8));",
        "@fadds(A, A, @set_dsd_length(B, 8));"}) {
    Sketch sketch = doing("@fmovs(B, 3.0);" + move + "put(a[7]); put(a[8]);");
    sketch.strict = false;
    const Outcome outcome = runOnce(sketch);
    EXPECT_THAT(outcome.warnings, HasSubstr("have unequal lengths")) << move;
    EXPECT_THAT(outcome.numbers, ElementsAre(3, 0)) << move;
  }
}

TEST(RunCheck, ARawRegister) {
  expectError(doing("var word: u16 = 0x7f40; put(@bitcast(*u16, word * 2).*);"), "pe.csl:2",
              "PE (0, 0): address 65152 is outside every variable; raw configuration registers");
}

TEST(RunCheck, AMulticastThatOvershoots) {
  expectWarning(withBody("@mov32(sender(1, 2, 1, false), 7); @mov32(&got, receiver(3, 1));",
                         "var got: u32; comptime { @set_local_color_config(@get_color(1), "
                         ".{ .routes = .{ .rx = RAMP, .tx = .{ RAMP, NORTH } } }); "
                         "bind_output(2, 1); bind_input(3, 1); }"),
                "pe.csl:1", "PE (0, 0): a wavelet on color 1 is routed NORTH, off the rectangle");
}

TEST(RunCheck, ShiftedOverlap) {
  expectError(
      doing(
          "const head = @set_dsd_length(A, 8); @fmovs(head, @increment_dsd_offset(head, 7, f32));"),
      "pe.csl:2",
      "PE (0, 0): the destination of @fmovs overlaps a source at a shifted position, in 'a'");
}

TEST(RunCheck, RebindingAQueueThatIsNotEmpty) {
  expectError(
      doing(
          "@fmovs(@set_dsd_length(TX, 2), 1.0); @fmuls(A, A, B);"
          "@import_module(\"<tile_config>\").input_queue_config.encode_input_queue(3, 1, false);"),
      "pe.csl:2",
      "PE (0, 0): input queue 3 is rebound to color 1 while it is not empty: it holds 2 wavelets");
}

TEST(RunCheck, AWaveletRoutedOffTheRectangle) {
  expectError(withBody("@fmovs(sender(1, 2, 1, false), 1.0);",
                       "comptime { @set_local_color_config(@get_color(1), .{ .routes = .{ .rx = "
                       "RAMP, .tx = NORTH } }); bind_output(2, 1); }"),
              "pe.csl:1", "PE (0, 0): a wavelet on color 1 is routed NORTH, off the rectangle");
}

TEST(RunCheck, AWaveletLeftInTheFabric) {
  const Outcome outcome =
      runOnce(withLink("fn go() void { if (x == 0) @mov32(tx(3), 1); done(); }"));
  EXPECT_THAT(outcome.error,
              HasSubstr("error: wavelets are left in the fabric at the end\n  pe.csl:"));
  EXPECT_THAT(outcome.error,
              HasSubstr("PE (1, 0): 3 wavelets on color 0 in an input queue, which nothing reads"));
  expectWarning(doing("@fmovs(A, RX, later);"), "pe.csl:2",
                "operations are still pending at the end");
}

TEST(RunCheck, ALaunchThatNeverUnblocks) {
  expectError({.pe = "task end() void { done(); } const id = @get_local_task_id(8);\n"
                     "fn go() void { if (x == 1) @block(id); @activate(id); } comptime { "
                     "@bind_local_task(end, id); }",
               .width = 3},
              "pe.csl:2",
              "the launch of 'go' never unblocks on 1 of 3 PEs\n  pe.csl:2:1: PE (1, 0): no task "
              "can run, and "
              "unblock_cmd_stream() has not been called; 'end' is activated but blocked");
}

TEST(RunCheck, AJoinThatIsBlockedTooLateLosesItsUnblock) {
  expectError(
      withLink(
          R"(var v: [500]f32; var w: [1]f32; const id = @get_local_task_id(8); task join() void { done(); }
    fn go() void {
      if (x == 1) { @fmovs(over(&w), rx(1)); return done(); }
      @fmovs(tx(1), over(&w), .{ .async = true, .unblock = id });
      @fmuls(over(&v), over(&v), 2.0); @block(id); @activate(id);
    }
    comptime { @bind_local_task(join, id); })"),
      "pe.csl:2", "the launch of 'go' never unblocks on 1 of 2 PEs");
}

TEST(RunCheck, ADeadlockSaysWhoWaitsForWhat) {
  expectError({.pe = R"(fn go() void {
                  @fmovs(sender(x, 2, 100, false), 1.0);
                  @fmovs(&out[1], receiver(3, 100)); done(); }
                comptime {
                  const side = if (x == 0) EAST else WEST;
                  route(x, RAMP, side); route(1 - x, side, RAMP); bind_output(2, x); bind_input(3, 1 - x);
                })",
               .width = 2},
              "pe.csl:2",
              "deadlock: the launch of 'go' never unblocks on 2 of 2 PEs\n"
              "  pe.csl:2:19: PE (0, 0): 'go' waits in @fmovs to send 84 more wavelets on color 0 "
              "(output queue 2) to EAST, PE (1, 0)\n"
              "  pe.csl:2:19: PE (1, 0): 'go' waits in @fmovs to send 84 more wavelets on color 1 "
              "(output queue 2) to WEST, PE (0, 0)\n");
}

TEST(RunCheck, AResultThatChangesWithTaskOrder) {
  Sketch sketch = {.pe = R"(const i = @get_local_task_id(8); const j = @get_local_task_id(9);
    task a() void { put(1); } task b() void { put(2); }
    fn go() void { @activate(i); @activate(j); done(); }
    comptime { @bind_local_task(a, i); @bind_local_task(b, j); })"};
  EXPECT_EQ(runOnce(sketch).error, "");
  sketch.run.comparedSeeds = 8;
  expectError(sketch, "layout.csl:4",
              "PE (0, 0): the result changes with task order or buffer depth: element 1 of 'out'");
}

TEST(RunCheck, AProgramThatReliesOnBufferDepth) {
  Sketch sketch =
      doing("@fmovs(@set_dsd_length(TX, 11), 1.0); @fmovs(&a[0], @set_dsd_length(RX, 11));");
  EXPECT_EQ(runOnce(sketch).error, "");
  sketch.run.comparedSeeds = 8;
  expectError(sketch, "pe.csl:2", "deadlock");
}

} // namespace
} // namespace tessera::sim::test
