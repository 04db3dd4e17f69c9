// Tasks, microthreads and routers, on both architectures.
#include "test/runtime/sim/Harness.h"

namespace tessera::sim::test {
namespace {

class Fabric : public testing::TestWithParam<Arch> {
protected:
  Numbers runRow(int width, const std::string &pe) {
    return run({.pe = pe, .width = width, .arch = GetParam()});
  }
  Numbers runLink(const std::string &pe) { return run(withLink(pe, GetParam())); }
};

INSTANTIATE_TEST_SUITE_P(On, Fabric, testing::Values(Arch::Wse2, Arch::Wse3), [](const auto &info) {
  return info.param == Arch::Wse2 ? "Wse2" : "Wse3";
});

TEST_P(Fabric, TwoPesSwapAVectorAndJoin) {
  EXPECT_THAT(runRow(2, R"(
    var v = @constants([32]f32, @as(f32, 2 + 8 * x));
    var got: [32]f32;
    const id = @get_local_task_id(8);
    fn go() void {
      @fmovs(sender(x, 2, 32, false), over(&v), .{ .async = true, .unblock = id });
      @fmovs(over(&got), receiver(3, 32), .{ .async = true, .activate = join });
    }
    task join() void { @block(id); @fmacs(over(&v), over(&v), over(&got), 0.5); put(v[31]); done(); }
    comptime {
      @bind_local_task(join, id); @block(id);
      const side = if (x == 0) EAST else WEST;
      route(x, RAMP, side); route(1 - x, side, RAMP); bind_output(2, x); bind_input(3, 1 - x);
    })"),
              ElementsAre(7, 11));
}

TEST_P(Fabric, ActivationIsABitNotACount) {
  EXPECT_THAT(runRow(1, R"(const id = @get_local_task_id(8);
    task once() void { put(1); done(); }
    fn go() void { @activate(id); @activate(id); }
    comptime { @bind_local_task(once, id); })"),
              ElementsAre(1));
}

TEST_P(Fabric, AHighPriorityTaskGoesFirst) {
  EXPECT_THAT(runRow(1, R"(const config = @import_module("<tile_config>");
    const first = @get_local_task_id(8); const second = @get_local_task_id(9);
    task low() void { put(1); done(); } task high() void { put(2); }
    fn go() void { @activate(first); @activate(second); }
    comptime { @bind_local_task(low, first); @bind_local_task(high, second);
               config.task_priority.set_task_priority(second); })"),
              ElementsAre(2, 1));
}

TEST_P(Fabric, DataAndControlTasksRunInTheOrderOfTheirWavelets) {
  EXPECT_THAT(runLink(R"(const control = @import_module("<control>");
    const end = @get_control_task_id(44);
    task pair(low: i16, high: u16) void { put(low); put(high); }
    task last(payload: u16) void { put(payload); }
    fn go() void {
      if (x == 0) {
        @mov32(tx(1), 0x0002ffff);
        @mov16(@get_dsd(fabout_dsd, .{ .extent = 1, .output_queue = @get_output_queue(2),
            .fabric_color = if (@is_arch("wse2")) @get_color(0), .wavelet_index_offset = true }), 3, .{ .index = 4 });
        @mov32(sender(0, 2, 1, true), control.encode_single_payload(control.opcode.NOP, false, end, 5));
      }
      done();
    }
    comptime { @bind_data_task(pair, data_id(3, 0)); @bind_control_task(last, end); })"),
              ElementsAre(-1, 2, 3, 4, 5));
}

TEST_P(Fabric, AControlWaveletCanEndAnOperation) {
  EXPECT_THAT(runLink(R"(var got: [4]i32; const id = @get_local_task_id(8);
    task ended() void { put_all(got); done(); }
    fn go() void {
      if (x == 1) { @mov32(over(&got), rx(4), .{ .async = true, .on_control = .{ .activate = id } }); return; }
      @mov32(tx(2), 9); @mov32(sender(0, 2, 1, true), 0); done();
    }
    comptime { @bind_local_task(ended, id); })"),
              ElementsAre(9, 9, 0, 0));
}

TEST_P(Fabric, AMulticastReachesEveryBranch) {
  EXPECT_THAT(run({.pe = R"(var sum: f32 = 0.0;
    fn go() void {
      if (x == 1 and y == 1) @fmovs(sender(4, 2, 40, false), 0.5)
      else if (x == 1 or y == 1) @fadds(&sum, sum, receiver(3, 40));
      put(sum); done();
    }
    comptime {
      if (x == 1 and y == 1) route(4, RAMP, .{ NORTH, SOUTH, EAST, WEST })
      else route(4, if (y == 0) SOUTH else if (y == 2) NORTH else if (x == 0) EAST else WEST, RAMP);
      bind_output(2, 4); bind_input(3, 4);
    })",
                   .width = 3,
                   .height = 3,
                   .arch = GetParam()}),
              ElementsAre(0, 20, 0, 20, 0, 20, 0, 20, 0));
}

TEST_P(Fabric, ColorsShareALinkButStallApart) {
  const auto cycles = [&](const char *second) {
    return runOnce({.pe = std::string("const both = ") + second + R"(;
      var sink: [1]u32; const hole = @get_dsd(mem1d_dsd, .{ .base_address = &sink, .extent = 500, .stride = 0 });
      fn go() void {
        if (x == 0 or (x == 1 and both)) @mov32(sender(x, 2, 500, false), 1);
        if (x == 2 or (x == 3 and both)) @mov32(hole, receiver(3, 500));
        done();
      }
      comptime {
        for (@range(i16, 2)) |c| if (x >= c and x <= c + 2)
          route(c, if (x == c) RAMP else WEST, if (x == c + 2) RAMP else EAST);
        bind_output(2, x % 2); bind_input(3, x % 2);
      })",
                    .width = 4,
                    .arch = GetParam()})
        .cycles;
  };
  EXPECT_NEAR(cycles("false"), 520, 20);
  EXPECT_NEAR(cycles("true"), 1020, 20);
}

TEST_P(Fabric, PesTakeTurnsThroughSwitches) {
  // Each of three senders hands the color on to the next, whose command it carries second.
  EXPECT_THAT(runRow(4, R"(const control = @import_module("<control>");
    const advance = control.opcode.SWITCH_ADV;
    var got: [3]i32;
    fn go() void {
      if (x == 3) { @mov32(over(&got), receiver(3, 3)); put_all(got); done(); return; }
      @mov32(sender(1, 2, 1, false), @as(i32, 10 + x));
      @mov32(sender(1, 2, 1, true), control.encode_payload(2, .{ advance, advance }, .{ true, true }, true, {}));
      done();
    }
    comptime {
      @set_local_color_config(@get_color(1), if (x == 3) .{ .routes = .{ .rx = WEST, .tx = RAMP } } else .{
        .routes = .{ .rx = WEST, .tx = EAST },
        .switches = .{ .pos1 = .{ .rx = RAMP }, .ring_mode = true, .current_switch_pos = @as(u16, x == 0),
                       .pop_mode = .{ .always_pop = true } } });
      bind_output(2, 1); bind_input(3, 1);
    })"),
              ElementsAre(10, 11, 12));
}

TEST_P(Fabric, ASenderAdvancesItsOwnSwitch) {
  EXPECT_THAT(runRow(3, R"(var got: i32;
    const onward = @get_dsd(fabout_dsd, .{ .extent = 2, .output_queue = @get_output_queue(2),
        .fabric_color = if (@is_arch("wse2")) @get_color(1), .advance_switch = true });
    fn go() void {
      if (x == 1) { @mov32(onward, 5); @mov32(onward, 6); } else { @mov32(&got, receiver(3, 2)); put(got); }
      done();
    }
    comptime {
      if (x == 1) @set_local_color_config(@get_color(1), .{ .routes = .{ .rx = RAMP, .tx = EAST },
                                                            .switches = .{ .pos1 = .{ .tx = WEST } } })
      else route(1, if (x == 0) EAST else WEST, RAMP);
      bind_output(2, 1); bind_input(3, 1);
    })"),
              ElementsAre(6, 5));
}

TEST_P(Fabric, Filters) {
  const auto delivered = [&](const std::string &filter) {
    return runRow(2, "const filter = " + filter + R"(;
      task take(low: u16, high: u16) void { put(high); }
      fn go() void { if (x == 0) for (@range(u32, 9)) |i| @mov32(sender(0, 2, 1, false), i << 16); done(); }
      comptime {
        if (x == 0) route(0, RAMP, EAST)
        else @set_local_color_config(@get_color(0), .{ .routes = .{ .rx = WEST, .tx = RAMP }, .filter = filter });
        bind_output(2, 0); bind_input(3, 0); @bind_data_task(take, data_id(3, 0));
      })");
  };
  EXPECT_THAT(delivered(".{ .kind = .{ .range = true }, .min_idx = 3, .max_idx = 5 }"),
              ElementsAre(3, 4, 5));
  EXPECT_THAT(delivered(".{ .kind = .{ .counter = true }, .count_data = true, .init_counter = 3, "
                        ".limit1 = 3, .max_counter = 1 }"),
              ElementsAre(1, 2, 5, 6));
  EXPECT_THAT(
      delivered(
          ".{ .kind = .{ .sparse_counter = true }, .count_data = true, .limit1 = 3, .limit2 = 2 }"),
      ElementsAre(0, 4, 7, 8));
}

TEST_P(Fabric, ColorsSwapOnArrival) {
  EXPECT_THAT(runRow(2, R"(var got: i32;
    fn go() void { if (x == 0) @mov32(sender(2, 2, 1, false), 8) else { @mov32(&got, receiver(3, 1)); put(got); } done(); }
    comptime {
      if (x == 0) route(2, RAMP, EAST)
      else @set_local_color_config(@get_color(3), .{ .routes = .{ .rx = WEST, .tx = RAMP, .color_swap_x = true } });
      bind_output(2, 2); bind_input(3, 3);
    })"),
              ElementsAre(8));
}

TEST_P(Fabric, AColorIsReversedDuringTeardown) {
  EXPECT_THAT(runLink(R"(const config = @import_module("<tile_config>");
    const control = @import_module("<control>"); const c = @get_color(0); var got: i32;
    fn go() void {
      if (x == 1) { @mov32(&got, rx(1)); return; }
      @mov32(tx(1), 20);
      @mov32(sender(0, 2, 1, true), control.encode_single_payload(control.opcode.TEARDOWN, true, {}, 0));
    }
    fn reverse() void {
      config.color_config.reset_routes(c, if (x == 0) .{ .rx = EAST, .tx = RAMP } else .{ .rx = RAMP, .tx = WEST });
      config.teardown.exit(c);
      if (x == 1) @mov32(tx(1), got + 1) else { @mov32(&got, rx(1)); put(got); }
      done();
    }
    comptime { @set_teardown_handler(reverse, c); })"),
              ElementsAre(21));
}

TEST_P(Fabric, AFifoBuffersBetweenTwoMicrothreads) {
  EXPECT_THAT(runRow(3, R"(var room: [3]f32; const fifo = @allocate_fifo(room); var sum: f32;
    fn go() void {
      if (x == 0) for (@range(i16, 50)) |i| @fmovs(sender(0, 2, 1, false), @as(f32, i));
      if (x == 1) {
        @fmovs(fifo, receiver(3, 50), .{ .async = true });
        @fnegs(sender(1, 2, 50, false), fifo, .{ .async = true });
      }
      if (x == 2) { @fadds(&sum, sum, receiver(3, 50)); put(sum); }
      done();
    }
    comptime {
      if (x < 2) { route(x, RAMP, EAST); bind_output(2, x); }
      if (x > 0) { route(x - 1, WEST, RAMP); bind_input(3, x - 1); }
    })"),
              ElementsAre(-1225));
}

TEST_P(Fabric, PackedHalvesAndZeroedSources) {
  EXPECT_THAT(runLink(R"(var halves = [4]u16{ 1, 0, 2, 1 }; var words: [2]u32;
    const mode = if (@is_arch("wse3")) .{ .simd_max = true } else .{ .simd_32 = true };
    fn go() void {
      if (x == 0) {
        @mov16(@get_dsd(fabout_dsd, .{ .extent = 4, .output_queue = @get_output_queue(2), .simd_mode = mode,
            .fabric_color = if (@is_arch("wse2")) @get_color(0), .zero = .{ .second_source = true } }), over(&halves));
        put(halves[2]);
      } else { @mov32(over(&words), rx(2)); put_all(words); }
      done();
    })"),
              ElementsAre(0, 1, 65538));
}

TEST_P(Fabric, MapReadsAndWritesTheFabric) {
  EXPECT_THAT(runLink(R"(var v = [3]i16{ 1, -2, 3 };
    fn square(n: i16) i16 { return n * n * n; } fn show(n: i16) void { put(n); }
    fn go() void { if (x == 0) @map(square, over(&v), tx(3)) else @map(show, rx(3)); done(); })"),
              ElementsAre(1, -8, 27));
}

TEST_P(Fabric, OptionsThatADsrHoldsMakeItsOperationAsynchronous) {
  EXPECT_THAT(
      runLink(
          R"(var got: [20]i32; const id = @get_local_task_id(8); const from = @get_dsr(dsr_src1, 2);
    task arrived() void { put(got[19]); done(); }
    fn go() void {
      if (x == 0) { @mov32(tx(20), 6); done(); return; }
      @load_to_dsr(from, rx(20), .{ .async = true, .activate = id });
      @mov32(over(&got), from); put(1);
    }
    comptime { @bind_local_task(arrived, id); })"),
      ElementsAre(1, 6));
}

constexpr const char *twoWays = R"(var got: i32;
  fn receive() void { @mov32(&got, receiver(3, 12)); put(got); done(); }
  comptime {
    if (x == 1) { route(0, RAMP, WEST); route(2, RAMP, EAST); bind_output(2, 0); }
    else { route(x, if (x == 0) EAST else WEST, RAMP); bind_input(3, x); }
  })";

TEST(Queues, OneOutputQueueServesTwoColorsOnWse2) {
  EXPECT_THAT(run({.pe = twoWays + std::string(R"(fn go() void {
    if (x != 1) return receive();
    @mov32(sender(0, 2, 12, false), 4); @mov32(sender(2, 2, 12, false), 5); done(); })"),
                   .width = 3,
                   .arch = Arch::Wse2}),
              ElementsAre(4, 5));
}

TEST(Queues, AFlushedQueueIsReboundOnWse3) {
  EXPECT_THAT(run({.pe = twoWays + std::string(R"(const config = @import_module("<tile_config>");
    const queue = @get_output_queue(2);
    fn go() void { if (x != 1) return receive(); @mov32(sender(0, 2, 12, false), 4); @queue_flush(queue); }
    fn drained() void {
      config.queue_flush.exit(queue);
      @assert(config.output_queue_status.all_empty(config.output_queue_status.get()));
      config.output_queue_config.encode_output_queue(2, 2);
      @mov32(sender(2, 2, 12, false), 5); done();
    }
    comptime { @set_empty_queue_handler(drained, queue); })"),
                   .width = 3}),
              ElementsAre(4, 5));
}

TEST(Queues, ExplicitMicrothreadsLetQueuesShareANumber) {
  EXPECT_THAT(
      run({.pe =
               R"(var a = @constants([30]i32, 3); var b: [30]i32; const id = @get_local_task_id(8);
    task end() void { put(b[29]); done(); }
    fn go() void {
      @block(@get_ut_id(5));
      @mov32(sender(0, 2, 30, false), over(&a), .{ .async = true, .ut_id = @get_ut_id(5) });
      @mov32(over(&b), receiver(2, 30), .{ .async = true, .activate = id });
      @unblock(@get_ut_id(5));
    }
    comptime { route(0, RAMP, RAMP); bind_output(2, 0); bind_input(2, 0); @bind_local_task(end, id); })"}),
      ElementsAre(3));
}

TEST(Queues, ASendOfLowPriorityIsNotBlamedForStarving) {
  const Outcome outcome =
      runOnce(withLink(R"(var word: [1]i32; var count: i16; const id = @get_local_task_id(8);
    task again() void {
      word[0] += 1; @mov32(tx(1), over(&word), .{ .async = true });
      count += 1; if (count < 3) @activate(id) else done();
    }
    task show(n: i32) void { put(n); }
    fn go() void { if (x == 0) @activate(id) else done(); }
    comptime { @bind_local_task(again, id); @bind_data_task(show, data_id(3, 0)); })",
                       Arch::Wse2));
  EXPECT_EQ(outcome.error, "");
  EXPECT_THAT(outcome.numbers, ElementsAre(1, 2, 3));
}

TEST(Scheduler, ThreadsChangeNeitherResultsNorCycles) {
  // A sum that snakes down each column, while every PE also trades with its row.
  Sketch sketch = {.pe = R"(var v = @constants([24]f32, 1.0); var w: [24]f32;
    fn go() void {
      v[3] = @as(f32, x + 2 * y);
      for (@range(i16, 3)) |round| {
        if (x % 2 == 0) @fmovs(sender(2, 3, 24, false), over(&v)) else @fadds(over(&v), over(&v), receiver(5, 24));
        if (y == 0) @fmovs(sender(0, 2, 24, false), over(&v))
        else if (y == 129) @fadds(over(&w), over(&w), receiver(4, 24))
        else @fadds(sender(y % 2, 2, 24, false), over(&v), receiver(4, 24));
      }
      put(w[3]); done();
    }
    comptime {
      route(y % 2, RAMP, SOUTH); route(1 - y % 2, NORTH, RAMP); bind_output(2, y % 2); bind_input(4, 1 - y % 2);
      if (x % 2 == 0) route(2, RAMP, EAST) else route(2, WEST, RAMP);
      bind_output(3, 2); bind_input(5, 2);
    })",
                   .height = 130};
  // The second is large enough for the larger tiles.
  for (const int width : {18, 128}) {
    sketch.width = width;
    sketch.run.threads = 1;
    const Outcome alone = runOnce(sketch);
    ASSERT_EQ(alone.error, "");
    EXPECT_EQ(alone.numbers[size_t{129} * width], 3 * 128 * 129);
    for (const unsigned threads : {2, 3}) {
      sketch.run.threads = threads;
      const Outcome shared = runOnce(sketch);
      EXPECT_EQ(shared.numbers, alone.numbers);
      EXPECT_EQ(shared.cycles, alone.cycles);
    }
  }
}

TEST(Fabric, InSdk1ADsdGivesItsQueueAColor) {
  Sketch sketch = withBody(R"(@mov32(sender(0, 2, 1, false), 7); @mov32(&got, from(0)); put(got);
                              @mov32(sender(1, 3, 1, false), 9); @mov32(&got, from(1)); put(got);)",
                           R"(var got: u32;
    fn from(comptime c: u16) fabin_dsd {
      return @get_dsd(fabin_dsd, .{ .extent = 1, .fabric_color = @get_color(c),
                                    .input_queue = @get_input_queue(2) });
    }
    comptime {
      route(0, RAMP, RAMP); route(1, RAMP, RAMP); bind_output(2, 0); bind_output(3, 1);
      @rpc(@get_data_task_id(sys.LAUNCH));
    })",
                           Arch::Wse2);
  sketch.legacy = true;
  EXPECT_THAT(run(sketch), ElementsAre(7, 9));
}

TEST(Fabric, AColorGetsItsFirstRouteAtRunTime) {
  EXPECT_THAT(
      runBody(R"(config.color_config.reset_routes(@get_color(5), .{ .rx = RAMP, .tx = RAMP });
                         @mov32(sender(5, 2, 1, false), 7); @mov32(&got, receiver(3, 1)); put(got);)",
              R"(var got: u32; const config = @import_module("<tile_config>");
                         comptime { bind_output(2, 5); bind_input(3, 5); })"),
      ElementsAre(7));
}

} // namespace
} // namespace tessera::sim::test
