// The language: most cases are evaluated both at compile time and at run time.
#include "test/runtime/sim/Harness.h"

#include <iterator>
#include <random>

namespace tessera::sim::test {
namespace {

/// Calls `fn f(n: i16)` with 7 both ways, and expects one answer.
double bothWays(const std::string &body, const std::string &globals = {}) {
  const Numbers numbers =
      runBody("put(comptime f(7)); put(f(seven));",
              globals + " var seven: i16 = 7; fn f(n: i16) i32 { " + body + " }");
  EXPECT_EQ(numbers.size(), 2U);
  EXPECT_EQ(numbers.at(0), numbers.at(1)) << body;
  return numbers.at(1);
}

std::string errorOf(const std::string &body, const std::string &globals = {}) {
  return runOnce(withBody(body, globals)).error;
}

TEST(Language, Precedence) {
  EXPECT_EQ(bothWays("return n + 2 * n - n / 2 % 2;"), 20);
  EXPECT_EQ(bothWays("return 1 + n << 2;"), 32);
  EXPECT_EQ(bothWays("return @as(i32, n & 1 == 1 and n > 9 or n ^ 2 == 5);"), 1);
}

TEST(Language, Integers) {
  EXPECT_EQ(bothWays("return -n / 2 * 10 + -n % 2;"), -31);
  EXPECT_EQ(bothWays("return -n >> 1;"), -4);
  EXPECT_EQ(bothWays("return @as(u16, -n) >> 12;"), 15);
  EXPECT_EQ(bothWays("return ~@as(u8, n);"), 248);
  EXPECT_EQ(bothWays("return @as(i3, n);"), -1);
  EXPECT_EQ(bothWays("return @as(i32, (@as(i64, n) << 40) / 0x8000000000) + 0b11 + 'a';"), 114);
  EXPECT_THAT(
      runBody("var a: i16 = 32767; a += 1; put(a); var b: u32 = 0; b -= 1; put(b / 65536);"),
      ElementsAre(-32768, 65535));
}

TEST(Language, Floats) {
  EXPECT_EQ(bothWays("return @as(i32, @as(f32, -n) / 2.0);"), -3);
  EXPECT_EQ(bothWays("return @bitcast(u16, @as(f16, n) * 0.1);"), 0x3999);
  EXPECT_EQ(bothWays("return @bitcast(u16, @as(bf16, n));"), 0x40e0);
  EXPECT_EQ(bothWays("return @bitcast(u16, @as(f16, n) * 10000.0);"), 0x7c00);
  EXPECT_EQ(bothWays("return @bitcast(u16, @as(f16, @as(f32, n) / 16777216.0));"), 7);
  EXPECT_EQ(bothWays("return @as(i32, @as(f16, 2042 + n));"), 2048);
  EXPECT_EQ(bothWays("return @bitcast(i32, -@as(f32, n - 7)) >> 31;"), -1);
}

TEST(Language, Loops) {
  EXPECT_EQ(bothWays(R"(var sum: i32 = 0; var i: i16 = 0;
    while (true) : (i += 1) { if (i == 2) continue; if (i == n) break; sum += i; } return sum;)"),
            19);
  EXPECT_EQ(bothWays(R"(var sum: i32 = 0;
    for (@range(i16, n, -3, -4)) |v, i| sum = sum * 10 + v + @as(i32, i); return sum;)"),
            741);
  EXPECT_EQ(bothWays(R"(var sum: i32 = 0;
    rows: for (@range(i16, n)) |i| for (@range(i16, n)) |j| {
      if (j > i) continue :rows; if (i == 3) break :rows; sum += 1; } return sum;)"),
            6);
  EXPECT_EQ(
      bothWays("var k: i32 = 0; for (@range(u8, 250, 255, @as(u8, n))) |i| k += 1; return k;"), 1);
  EXPECT_EQ(bothWays(R"(var sum: i32 = 0;
    inline for (.{ 1, @as(u8, 20), 300, 4000 }) |v| { if (v > n * 50) break; sum += v; }
    return sum;)"),
            321);
  EXPECT_EQ(bothWays("for ([3]i16{ 5, 7, 9 }) |v, i| if (v == n) return i; return -1;"), 1);
}

TEST(Language, BlocksAndSwitches) {
  EXPECT_EQ(bothWays("return found: { if (n < 5) break :found 1; break :found n * 2; };"), 14);
  EXPECT_EQ(bothWays("skip: { if (n == 7) break :skip; return 1; } return 2;"), 2);
  EXPECT_EQ(bothWays("const v = if (n > 0) n else return 0; return v + 1;"), 8);
  EXPECT_EQ(bothWays("return switch (n) { 1, 2 => 10, 6, 7 => 20, else => 30 };"), 20);
  EXPECT_EQ(bothWays("const e = if (n > 3) E.C else E.A; "
                     "switch (e) { E.A, E.B => return 0, E.C => return @get_int(e) }",
                     "const E = enum(u16) { A, B = 5, C };"),
            6);
}

TEST(Language, ShortCircuits) {
  EXPECT_THAT(
      runBody("if (note(1, false) and note(2, true) or note(3, true) or note(4, true)) put(5);",
              "fn note(n: i16, b: bool) bool { put(n); return b; }"),
      ElementsAre(1, 3, 5));
}

TEST(Language, ArraysAndPointers) {
  EXPECT_EQ(bothWays(R"(var a = @zeros([3, 4]i16); a[1, n - 5] = 9; const p: [*]i16 = &a;
    var b = a; a[1, 2] = 1; return p[6] * 100 + b[1, 2];)"),
            109);
  EXPECT_EQ(bothWays("var v = n; bump(&v); const a = [2]i16{ v, 3 }; return a[n - 7];",
                     "fn bump(p: *i16) void { p.* += 1; }"),
            8);
  EXPECT_THAT(
      runBody("const p = @ptrcast([*]u16, &word); put(p[0]); put(p[1]); p[1] = 0; put(word);",
              "var word: u32 = 0x00020001;"),
      ElementsAre(1, 2, 1));
  EXPECT_THAT(
      runBody("const t = p; p = q; q = t; p[1] = 5; put_all(b); put(q[0]);",
              "var a = [2]i16{ 1, 2 }; var b: [2]i16; var p: [*]i16 = &a; var q: [*]i16 = &b;"),
      ElementsAre(0, 5, 1));
}

TEST(Language, Structs) {
  const std::string point =
      "const P = struct { a: i8, b: i32, c: [2]i16 };"
      "fn swap(p: P) P { return .{ .b = p.a, .a = @as(i8, p.b), .c = p.c }; }";
  EXPECT_EQ(bothWays("var p = swap(P{ .a = 1, .b = n, .c = .{ 2, 3 } }); const q = &p; q.c[1] += 1;"
                     "@field(p, \"b\") += 1; return p.a * 10 + p.b * 100 + q.*.c[1];",
                     point),
            274);
  EXPECT_EQ(bothWays("var b = B{ .low = 5, .flag = true, .high = -1 }; b.low = @as(u3, n) - 1;"
                     "return @as(i32, @bitcast(u16, b)) + b.high;",
                     "const B = packed struct { low: u3, flag: bool, high: i12 };"),
            0xfffd);
  EXPECT_THAT(runBody("var u = U{ .f = 1.0 }; put(u.bits >> 23); u.bits = 0x40000000; put(u.f);",
                      "const U = union { f: f32, bits: u32 };"),
              ElementsAre(127, 2));
}

TEST(Language, Functions) {
  EXPECT_EQ(bothWays("return fib(n);",
                     "fn fib(n: i16) i32 { var a = [1]i16{ n }; if (n < 2) return n;"
                     "  return fib(n - 1) + fib(a[0] - 2); }"),
            13);
  EXPECT_EQ(bothWays("return twice(n) + @as(i32, twice(@as(f32, n) + 0.5)) + scale(u8, 3, n);",
                     "fn twice(v: anytype) @type_of(v) { return v + v; }"
                     "inline fn scale(comptime T: type, comptime k: T, v: i16) T {"
                     "  if (v < 0) return 0; return k * @as(T, v); }"),
            50);
  EXPECT_THAT(runBody("put(f(3)); f = &negate; put(f(3));",
                      "fn twice(v: i16) i16 { return 2 * v; } fn negate(v: i16) i16 { return -v; }"
                      "var f: *const fn(i16) i16 = twice;"),
              ElementsAre(6, -3));
}

TEST(Language, AKnownBranchThatIsNotTakenIsNotChecked) {
  EXPECT_THAT(runBody(R"(const s = if (@is_arch("wse3")) .{ .a = 1 } else undeclared(3.0 % true);
    put(s.a); put(@has_field(s, "b")); put(@is_comptime()); put(comptime @is_comptime());)"),
              ElementsAre(1, 0, 0, 1));
}

TEST(Language, TypeAndStringQueries) {
  EXPECT_THAT(runBody(R"(const A = [3, 5]u16; put(@element_count(A)); put(@rank(A));
    put(@dimensions(A)[1]); put(@element_type(A) == u16); put(@type_of(out[0] + 1.0) == f32);
    const s = @strcat("a\x42", "\n"); put(@strlen(s)); put(@get_array(s)[1]);
    put(@get_rectangle().fabric.width);)"),
              ElementsAre(15, 2, 5, 1, 1, 3, 66, 8));
}

TEST(Language, EachImportIsItsOwnInstance) {
  Sketch sketch = withBody("a.add(); a.add(); b.add(); put(a.total); put(b.total);",
                           R"(const a = @import_module("lib/counter.csl", .{ .step = 2 });)"
                           R"(const b = @import_module("lib/counter.csl");)");
  sketch.files = {{"lib/counter.csl", "param step: i16 = other.ten; var total: i16;"
                                      "const other = @import_module(\"lib/other.csl\");"
                                      "fn add() void { total += step; } layout { ignored(); }"},
                  {"lib/other.csl", R"(const ten = @import_module("../ten.csl").ten;)"},
                  {"ten.csl", "\xef\xbb\xbf// caf\xc3\xa9\r\nconst ten = 10;\r\n"}};
  EXPECT_THAT(run(sketch), ElementsAre(4, 10));
}

TEST(Language, AnUnusedVariableTakesNoMemory) {
  EXPECT_THAT(
      runBody("put(used[0]);", "var used = @constants([9000]f32, 3.0); var idle: [9000]f32;"),
      ElementsAre(3));
}

TEST(Language, LegacyModeAcceptsSdk14) {
  Sketch sketch = withBody("put(s.a + s.b);",
                           "const s: comptime_struct = @concat_structs(.{ .a = 1 }, .{ .b = 2 });");
  sketch.legacy = true;
  EXPECT_THAT(run(sketch), ElementsAre(3));
}

TEST(Language, MistakesAreReportedAtTheirLine) {
  EXPECT_EQ(errorOf("var a: i16 = 1 var b = 2;"), "pe.csl:2:31: error: expected ';', found 'var'");
  EXPECT_EQ(errorOf("put(missing);"), "pe.csl:2:20: error: PE (0, 0): 'missing' is not declared");
  for (const auto &[body, message] : std::initializer_list<std::pair<const char *, const char *>>{
           {"var a: i16 = 1; var b: u16 = a;", "expected 'u16', found 'i16'"},
           {"var a: u8 = 256;", "256 does not fit in 'u8'"},
           {"var a: f32 = 1;", "write 1.0"},
           {"var a = 1;", "a run-time variable cannot have type 'comptime_int'"},
           {"const a = 1; a = 2;", "cannot be assigned"},
           {"if (1) {}", "expected 'bool'"},
           {"var a: i16 = 1; put(a << a);", "a shift count must be unsigned"},
           {"switch (x) { 0 => {} }", "does not handle every value"},
           {"var a: i16 = 1; const b: [a]i16 = .{ 1 };", "must be known at compile time"},
           {"comptime { out[0] = 1.0; }", "cannot be changed at compile time"},
           {"comptime { while (true) {} }", "this loop runs more than"},
           {"@comptime_assert(x == 1, \"wrong column\");", "wrong column"},
           {"var z: i16 = 0; put(1 / z);", "division by zero"},
           {"var i: i16 = 200; put(out[i]);", "out of bounds"},
           {"var p: *i16; put(p.*);", "outside every variable"},
           {"@assert(out[0] > 1.0);", "assertion failed"},
           {"@set_config(0x7e00, 1);", "not supported"},
           {"@frobnicate();", "the builtin '@frobnicate' is not supported"},
           {"@__machine(\"unblock_commands\");", "is not supported"},
           {"const m = @import_module(\"<kernels/fft/fft3d>\");",
            "<kernels/fft/fft3d> is not supported"},
           {"sys.no_such_thing();", "of the library <memcpy/memcpy> is not supported"}})
    EXPECT_THAT(errorOf(body),
                testing::AllOf(testing::StartsWith("pe.csl:2:"), HasSubstr(message)));
}

TEST(Language, RunawayProgramsEndInAnError) {
  EXPECT_THAT(errorOf("put(a);", "const a = b; const b = a;"), HasSubstr("depends on itself"));
  EXPECT_THAT(errorOf("comptime f();", "fn f() void { f(); }"), HasSubstr("nested too deeply"));
  EXPECT_THAT(errorOf("f();", "fn f() void { f(); }"), HasSubstr("the stack overflows"));
  EXPECT_THAT(errorOf("put(" + std::string(5000, '(')), HasSubstr("nested too deeply"));
  Sketch mirror = withBody("", R"(const m = @import_module("m.csl");)");
  mirror.files["m.csl"] = R"(const m = @import_module("m.csl");)";
  EXPECT_THAT(runOnce(mirror).error, HasSubstr("does 'm.csl' import itself?"));
  EXPECT_THAT(errorOf("f(60);", "fn f(n: i16) void { if (n > 0) { f(n - 1); f(n - 1); } }"),
              HasSubstr("still running at the limit"));
  EXPECT_THAT(errorOf("while (true) {}"), HasSubstr("still running at the limit"));
}

TEST(Language, NoMutantCrashes) {
  const std::string source =
      R"(const P = struct { a: i16, b: [2]f32 }; const E = enum(u16) { A, B };
    var p : P ; var v = @zeros ( [ 4 , 2 ] f32 ) ; const id = @get_local_task_id ( 8 ) ;
    const d = @get_dsd ( mem4d_dsd , .{ .tensor_access = | i , j | { 2 , 2 } -> v [ 2 * i , j ] } ) ;
    inline fn pick ( k : anytype , comptime T : type ) T {
      return b : { for ( @range ( i16 , k ) ) | i | if ( i > 2 ) break :b @as ( T , i ) ; break :b 1.0 ; } ; }
    task t ( ) void { put ( switch ( if ( p . a == 0 ) E . A else E . B ) { E . A => p . b [ 1 ] , else => 2.0 } ) ; done ( ) ; }
    fn go ( ) void { var q = & p ; q . b [ 1 ] = pick ( q .* . a + 5 , f32 ) ;
      @fmovs ( sender ( 0 , 2 , 4 , false ) , d , .{ .async = true , .activate = t } ) ;
      @fadds ( & q . b [ 0 ] , 1.0 , receiver ( 3 , 4 ) ) ; }
    comptime { @bind_local_task ( t , id ) ; route ( 0 , RAMP , RAMP ) ; bind_output ( 2 , 0 ) ; bind_input ( 3 , 0 ) ; })";
  ASSERT_EQ(runOnce({.pe = source}).error, "");
  std::istringstream stream(source);
  const std::vector<std::string> words{std::istream_iterator<std::string>(stream), {}};
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::vector<std::string> mutant = words;
    mutant[random() % words.size()] = words[random() % words.size()];
    Sketch sketch = {.strict = false, .run = {.cycleLimit = 100000}};
    for (const std::string &word : mutant)
      sketch.pe += word + ' ';
    const std::string error = runOnce(sketch).error;
    EXPECT_TRUE(error.empty() || error.find("error: ") != std::string::npos) << error << sketch.pe;
  }
}

} // namespace
} // namespace tessera::sim::test
