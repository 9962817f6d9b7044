// Compiled code against the interpreter, where it takes its short cuts.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>
#include <utility>

#include "jit/same_bits.h"

namespace warpwise::jit {
namespace {

// Chains of the operations whose results the analysis takes to be uniform, linear or bounded.
std::string index_arithmetic(std::mt19937& random) {
  const auto pick = [&](std::initializer_list<const char*> choices) {
    return std::string(choices.begin()[random() % choices.size()]);
  };
  const auto number = [&] {
    return pick({"1", "3", "4", "5", "15", "16", "31", "32", "-1", "-16", "256", "0x7FFFFFF5", "-9"});
  };
  std::string body;
  for (int chain = 0; chain < 30; ++chain) {
    std::string last = pick({"tid", "id", "%laneid", "%tid.x", "%tid.y", "%warpid"});
    const auto then = [&](const std::string& bits, const std::string& opcode, const std::string& operands) {
      const std::string name = "v" + std::to_string(body.size());
      body += fmt::format(".reg .{0} {1}; {2} {1}, {3}{4};", bits, name, opcode, std::exchange(last, name), operands);
    };
    then("b32", "mov.b32", "");
    for (int step = 0; step < 2; ++step) {
      then("b32",
           pick({"add.s32", "add.s32", "sub.s32", "mul.lo.s32", "and.b32", "or.b32", "shl.b32", "shr.u32", "shr.s32"}),
           ", " + (random() % 5 == 0 ? "block" : number()));
    }
    if (random() % 4 == 0) {
      then("pred", pick({"setp.lt.s32", "setp.gt.u32", "setp.ge.u32"}), ", " + number());
      body += fmt::format("selp.b32 r0, 1, 2, {}; {}", last, kFoldR0);
      continue;
    }
    random() % 2 == 0 ? then("b64", pick({"cvt.s64.s32", "cvt.u64.u32"}), "")
                      : then("b64", pick({"mul.wide.s32", "mul.wide.u32"}), ", " + number());
    then("b64", pick({"add.s64", "sub.s64", "mul.lo.s64", "shl.b64"}), ", " + number());
    body += fmt::format("mov.b64 d0, {0}; cvt.u32.u64 r0, {0}; {1} {2}", last, kFoldR0, kFoldD0);
  }
  return body;
}

TEST(SameBits, OfIndexArithmetic) {
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  for (int round = 0; round < test_rounds(); ++round) {
    for (const auto& [threads, rows] : {std::pair{70U, 1U}, {32, 1}, {16, 4}, {8, 5}, {10, 7}, {4, 3}, {5, 1}})
      expect_same_bits(index_arithmetic(random), {.blocks = 2, .threads = threads, .rows = rows});
  }
}

// The limits lie before, within and beyond a slice, and some indices wrap around between two slices or within one.
TEST(SameBits, OfBranchesThatCompareAnIndexWithALimit) {
  for (const char* start : {"0", "-64", "0x7FFFFFC0", "0x7FFFFFF5"}) {
    std::string body = fmt::format("add.u32 r1, id, {0}; mad.lo.u32 r2, block, 45, {0}; add.u32 r2, r2, 37;", start) +
                       "cvt.u64.u32 d1, id; cvt.s64.s32 d2, r2; setp.ne.u32 p5, block, 1;";
    int bit = 0;
    const auto branch = [&](const std::string& test) {
      body += fmt::format("{0}; @p0 bra L{1}; add.u32 result, result, {2}; L{1}:", test, bit, 1U << bit % 32);
      ++bit;
    };
    for (const char* test : {"lt.s32", "le.s32", "gt.u32", "ge.u32", "eq.u32", "ne.u32"}) {
      for (const char* operands : {"r1, r2", "r2, r1", "tid, 37"})
        branch(fmt::format("setp.{} p0, {}", test, operands));
    }
    for (const char* test : {"lt.s64", "gt.u64", "eq.u64"}) branch(fmt::format("setp.{} p0, d1, d2", test));
    for (const char* join : {"and", "or", "xor"}) {
      branch(
          fmt::format("setp.lt.s32 p1, r1, r2; setp.gt.u32 p2, id, 9; not.pred p3, p2; {0}.pred p4, p1, p3;"
                      "{0}.pred p0, p4, p5",
                      join));
    }
    expect_same_bits(body, {.blocks = 3, .threads = 64});
  }
}

TEST(SameBits, OfShufflesWhoseLanesAreNotConstant) {
  std::string body = "mad.wide.u32 d1, id, 4, d9; ld.global.u32 r5, [d1]; shr.u32 r6, r5, 9; shr.u32 r7, r5, 15;";
  for (const char* mode : {"up", "down", "bfly", "idx"}) {
    for (const char* operands : {"r6, r7", "block, 31", "r6, 0x181F"}) {
      body += fmt::format("shfl.sync.{}.b32 r0|p0, r5, {}, -1; @p0 not.b32 r0, r0; {}", mode, operands, kFoldR0);
    }
  }
  expect_same_bits(body);
}

TEST(SameBits, WhereAnIndexWrapsWithinASlice) {
  expect_same_bits(R"(
      add.u32 r2, id, -5; mul.wide.u32 d1, r2, 4; add.u64 d2, d9, d1; setp.ge.u32 p0, id, 5;
      @p0 ld.global.u32 result, [d2];
      add.u32 r3, id, 0x7FFFFFF0; mul.wide.s32 d3, r3, 4; add.u64 d4, d9, d3; setp.lt.s32 p1, r3, 0;
      bar.sync 0;
      @p1 add.u64 d5, d4, 0x200000000; @!p1 add.u64 d5, d4, -0x1FFFFFFC0; ld.global.u32 r0, [d5];)" +
                   kFoldR0);
}

std::string accesses_with_stride(const std::string& space, const std::string& array, int stride) {
  const std::string at = "mul.wide.s32 d1, tid, " + std::to_string(stride) + "; add.u64 d1, d1, " + array + ';';
  const std::string load = "ld" + space;
  const std::string store = "st" + space;
  std::string body = at + load + ".s8 r0, [d1];" + kFoldR0 + store + ".u8 [d1], id;";
  if (stride % 4 == 0) body += load + ".u32 r0, [d1];" + kFoldR0 + store + ".u32 [d1], result;";
  if (stride % 8 == 0) body += load + ".u64 d0, [d1];" + kFoldD0 + store + ".v2.u32 [d1], {id, result};";
  if (stride % 16 == 0)
    body += load + ".v4.u32 {r2, r3, r0, r4}, [d1];" + kFoldR0 + store + ".v4.u32 [d1], {r3, r4, r2, id};";
  return body;
}

TEST(SameBits, OfAccessesWithEveryStrideAndMask) {
  const std::string some_leave = "and.b32 r9, id, 0x25; setp.eq.u32 p0, r9, 4; @p0 bra END;";
  std::string global;
  for (const int stride : {1, 3, 4, -4, 8, 12, 16, 48})
    global += "add.u64 d9, d9, 8192;" + accesses_with_stride(".global", "d9", stride);
  expect_same_bits(global, {.threads = 64});
  expect_same_bits(some_leave + global, {.threads = 70});

  std::string shared = "mov.u64 d8, shared; cvta.shared.u64 d7, d8;";
  for (const int stride : {1, 4, 8, 16}) shared += accesses_with_stride(".shared", "d8", stride) + "bar.sync 0;";
  expect_same_bits(some_leave + shared + accesses_with_stride("", "d7", 4), {.threads = 64});
}

TEST(SameBits, OfGathersScattersAndSharedAtomics) {
  expect_same_bits(R"(
      mad.wide.u32 d1, id, 4, d9; ld.global.u32 r5, [d1]; shr.s32 r6, r5, 20;
      mad.wide.s32 d2, r6, 4, d9; ld.global.u32 result, [d2+65536];
      mad.wide.s32 d3, r6, 12, d9; ld.global.u32 r0, [d3+65536];)" +
                   kFoldR0 + R"(
      xor.b32 r7, id, 21; mad.wide.u32 d4, r7, 8, base; st.global.u32 [d4+65536], result;
      mov.u32 r8, shared; mad.lo.u32 r9, tid, 4, r8; st.shared.u32 [r9], 0; bar.sync 0;
      and.b32 r4, r5, 60; add.u32 r4, r4, r8; atom.shared.add.u32 r0, [r4], id;)" +
                   kFoldR0 + R"(
      setp.lt.s32 p0, r5, 0; @p0 red.shared.min.s32 [r4+64], r5; red.shared.add.f32 [r4+128], r5;
      bar.sync 0; ld.shared.u32 r0, [r9];)" +
                   kFoldR0);
}

TEST(SameBits, OfAccessesInTheOrderOfAnExclusiveOr) {
  expect_same_bits(R"(
      mov.u32 r8, shared; mad.lo.u32 r9, tid, 4, r8; st.shared.u32 [r9], id; mov.u32 r7, 0;
    LOOP: bar.sync 0; xor.b32 r2, tid, r7; mad.lo.u32 r3, r2, 4, r8; ld.shared.u32 r0, [r3];)" +
                       kFoldR0 + R"(
      xor.b32 r4, id, r7; mad.wide.u32 d1, r4, 8, d9; ld.global.u64 d0, [d1];)" +
                       kFoldD0 + R"(
      and.b32 r5, result, 0x30; setp.ne.u32 p0, r5, 0; mad.wide.u32 d2, r4, 4, base;
      @p0 st.shared.u32 [r3], result; @p0 st.global.u32 [d2+65536], result;
      add.u32 r7, r7, 3; setp.lt.u32 p1, r7, 64; @p1 bra LOOP;)",
                   {.blocks = 2, .threads = 64});
}

// Each goes to one address, and then to a few that differ by lane.
TEST(SameBits, OfAtomicsInGlobalAndSharedMemory) {
  const std::string operands = R"(
      mad.wide.u32 d1, id, 8, d9; ld.global.u64 d5, [d1]; mov.b64 {r5, r6}, d5; and.b32 r2, r5, 3; and.b32 r3, r6, 3;
      and.b32 r7, r6, 0x18; cvt.u64.u32 d7, r7; setp.ne.u32 p0, r2, 0; @!p0 bra END;)";
  for (const std::string space : {"global", "shared"}) {
    std::string with_results = operands + (space == "global" ? "add.u64 d2, base, 65536;" : "mov.u64 d2, shared;");
    std::string without = with_results;
    const auto add = [&](const std::string& form, const std::string& values, bool is_wide) {
      for (const char* place : {"d2", "d3"}) {
        const std::string next = "add.u64 d2, d2, 32; add.u64 d3, d2, d7;";
        with_results += fmt::format("{} atom.{}.{} {}, [{}], {}; {}", next, space, form, is_wide ? "d0" : "r0", place,
                                    values, is_wide ? kFoldD0 : kFoldR0);
        if (form.find("add.u") == 0 || form[0] == 'm')
          without += fmt::format("{} red.{}.{} [{}], {};", next, space, form, place, values);
      }
    };
    for (const char* form : {"add.u32", "min.s32", "max.u32", "xor.b32", "exch.b32", "add.f32"}) add(form, "r5", false);
    for (const char* form : {"inc.u32", "dec.u32"}) add(form, "r3", false);
    for (const char* form : {"add.u64", "max.s64", "add.f64"}) add(form, "d5", true);
    add("cas.b32", "r3, r2", false);
    expect_same_bits(with_results, {.threads = 70});
    if (space == "global") expect_same_bits(without);
  }
}

// The rows start at a multiple of 16 bytes or not, and the last warp is not whole.
TEST(SameBits, OfAtomicsOnConsecutivePlaces) {
  std::string body = R"(
      mad.wide.u32 d1, id, 8, d9; ld.global.u64 d5, [d1+0x100000]; mov.b64 {r5, r6}, d5; and.b32 r3, r6, 3;
      mad.wide.u32 d2, tid, 4, d9; mad.wide.u32 d3, tid, 8, d9;)";
  int offset = 0;
  const auto add = [&](const std::string& form, const std::string& values, bool is_wide) {
    for (const int skipped : {0, 8}) {
      body += fmt::format("atom.global.{} {}, [{}+{}], {}; {}", form, is_wide ? "d0" : "r0", is_wide ? "d3" : "d2",
                          (offset += 1024) + skipped, values, is_wide ? kFoldD0 : kFoldR0);
    }
  };
  for (const char* form : {"add.u32", "min.s32", "exch.b32", "add.f32", "inc.u32"}) add(form, "r5", false);
  for (const char* form : {"add.u64", "add.f64"}) add(form, "d5", true);
  body += fmt::format("st.global.u32 [d2+{}], 1;", offset + 1024);
  add("cas.b32", "r3, r5", false);
  expect_same_bits(body, {.blocks = 2, .threads = 70});
  expect_same_bits("mad.wide.u32 d2, tid, 4, d9; red.global.add.u32 [d2], id;",
                   {.blocks = 2000, .threads = 70, .workers = 4});
}

TEST(SameBits, OfScattersThatCollideAndOfIndicesWithTheTopBit) {
  expect_same_bits(R"(
      mad.wide.u32 d1, id, 4, d9; ld.global.u32 r5, [d1]; shr.u32 r6, r5, 29; or.b32 r7, r6, 0x80000000;
      add.u64 d8, d9, -0x200000000; mad.wide.u32 d2, r7, 4, d8; ld.global.u32 result, [d2];
      and.b32 r2, r5, 0x100; setp.ne.u32 p0, r2, 0; mad.wide.u32 d3, r6, 8, base;
      @p0 st.global.v2.u32 [d3+65536], {id, r5};)",
                   {.threads = 32});
}

TEST(SameBits, OfCountersThatAreReadAfterAnUnevenLoop) {
  const std::string start = R"(
      mad.wide.u32 d1, id, 4, d9; ld.global.u32 r5, [d1]; ld.global.u32 r8, [d9]; shr.u32 r8, r8, 29; mov.u32 r2, 0;
      mov.u64 d2, d9; and.b32 r6, r5, 0x300; setp.eq.u32 p0, r6, 0; @p0 bra DONE;
    LOOP: ld.global.u32 r0, [d2];)" +
                            kFoldR0;
  const std::string end = R"(
      add.u32 r2, r2, 1; add.u64 d2, d2, 4; shl.b32 r5, r5, 1; setp.gt.u32 p1, r5, 0x30000000; setp.le.u32 p2, r2, r8;
      and.pred p3, p1, p2; @p3 bra LOOP;
    DONE: mov.u32 r0, r2;)" +
                          kFoldR0 + "sub.u64 d0, d2, d9;" + kFoldD0;
  expect_same_bits(start + end);
  // The lanes that have left meet the others at another barrier, so the interpreter takes over within the loop.
  expect_same_bits(start + "setp.eq.u32 p4, r2, 1; @p4 bar.warp.sync -1;" + end + "bar.warp.sync -1;");
}

TEST(SameBits, OfLocalArrays) {
  std::string body =
      ".local .align 16 .b8 own[64]; mov.u32 r9, own; mad.wide.u32 d1, id, 16, d9; ld.global.v4.u32 {r5, r6, r7, r8}, "
      "[d1];";
  for (const int offset : {0, 16, 32, 48}) body += fmt::format("st.local.v4.u32 [own+{}], {{r5, r6, r7, id}};", offset);
  body += "mov.b64 d5, {r7, r8}; and.b32 r2, r5, 3; setp.eq.u32 p0, r2, 0; @p0 bra READ;";
  // The same address in all lanes, one that only turns out to be, and different ones.
  for (const std::string index : {"block", "r2", "r8"}) {
    const auto at = [&](int mask) {
      return fmt::format("mul.lo.u32 r3, {}, {}; and.b32 r3, r3, {}; add.u32 r3, r3, r9;", index,
                         index == "r2" ? 64 : 29, mask);
    };
    body += at(63) + "st.local.u8 [r3], r6; ld.local.s8 r0, [r3];" + kFoldR0;
    body += at(60) + "st.local.u16 [r3+2], r7; ld.local.u32 r0, [r3];" + kFoldR0;
    body += at(48) +
            "ld.local.v2.u64 {d0, d2}, [r3]; st.local.u64 [r3], d2; st.local.v4.u16 [r3+8], {r5, r6, r7, r8};" +
            kFoldD0;
  }
  // The last access overruns the array for some lanes, by less than would be a fault.
  body += "READ: and.b32 r3, r6, 124; add.u32 r3, r3, r9; st.local.u32 [r3], id;";
  for (int offset = 0; offset < 64; offset += 8) body += fmt::format("ld.local.u64 d0, [own+{}]; {}", offset, kFoldD0);
  expect_same_bits(body);
  expect_same_bits(body + "cvt.u64.u32 d3, r3; cvta.local.u64 d3, d3; st.u16 [d3], r5; ld.u32 r0, [d3];" + kFoldR0);
}

TEST(SameBits, OfRowsOfUnevenLengthAtBothEndsOfMemory) {
  expect_same_bits(R"(
      mad.wide.u32 d1, id, 4, d9; ld.global.u32 r5, [d1]; shr.u32 r2, r5, 29; add.u64 d2, d9, 0x1FFFC0; mov.f32 f0, 0f00000000;
    LOOP: setp.eq.u32 p0, r2, 0; @p0 bra DONE;
      ld.global.s16 r3, [d2+2]; ld.global.f32 f1, [d2+32]; mul.wide.s32 d3, r3, 4; add.u64 d3, d3, d9;
      ld.global.f32 f2, [d3+131072]; fma.rn.f32 f0, f1, f2, f0; add.u64 d2, d2, 4; sub.u32 r2, r2, 1; bra LOOP;
    DONE: mov.b32 result, f0; and.b32 r4, r5, 3; PLACES: .branchtargets END, TWICE, END, END; brx.idx r4, PLACES;
    TWICE: shl.b32 result, result, 1;)");
}

// The last warps leave the range that one comparison covers.
TEST(SameBits, OfConsecutiveElementsUpToTheEndOfMemory) {
  expect_same_bits(R"(
      add.u32 r1, id, 0x7FF00; mul.wide.s32 d1, r1, 4; add.u64 d1, d9, d1;
      ld.global.u32 r2, [d1+-8]; ld.global.u32 r3, [d1]; xor.b32 result, r2, r3;)",
                   {.blocks = 4, .threads = 64});
}

TEST(SameBits, OfALoopWhoseSlicesSpanRows) {
  const std::string body = R"(
      mov.u32 r4, %tid.y; mad.wide.u32 d1, r4, 256, d9; mov.u32 r3, %tid.x; mad.wide.u32 d1, r3, 4, d1;
      ld.global.u32 r0, [d1]; and.b32 r2, r0, 7;
    LOOP: setp.eq.u32 p0, r2, 0; @p0 bra DONE;)" +
                           kFoldR0 + "sub.u32 r2, r2, 1; bra LOOP; DONE: st.global.u32 [d1+65536], result;";
  for (const unsigned threads : {8, 16}) expect_same_bits(body, {.threads = threads, .rows = 5});
}

TEST(SameBits, OfNansThatAreComputedOrOnlyMoved) {
  expect_same_bits(R"(
      mad.wide.u32 d1, id, 4, d9; ld.global.f32 f0, [d1]; ld.global.f32 f1, [d1+4096];
      mul.rn.f32 f2, f0, 0f3F800000; mov.f32 f3, f1; mov.f32 f4, 0f00000000; and.b32 r2, id, 3;
    LOOP: setp.eq.u32 p0, r2, 0; @p0 bra DONE;
      add.f32 f3, f3, f0; sub.f32 f4, f4, f1; sub.u32 r2, r2, 1; bra LOOP;
    DONE: bar.sync 0; setp.lt.u32 p1, tid, 35; selp.f32 f5, f2, f1, p1; copysign.f32 f6, f4, f2; cvt.f64.f32 d0, f4;
      mad.wide.u32 d2, id, 16, base; st.global.v4.f32 [d2+65536], {f3, f4, f5, f6};)" +
                   kFoldD0);
}

// The unit squares the low 17 bits of its argument. A small error there shows in only some segments.
TEST(SameBits, OfAnApproximateRootForEveryOffset) {
  expect_same_bits(R"(
      add.u32 r2, id, 0x3F800000;
    LOOP: rsqrt.approx.ftz.f32 r0, r2;)" +
                       kFoldR0 + "add.u32 r2, r2, 0x20000; setp.lt.u32 p0, r2, 0x40000000; @p0 bra LOOP;",
                   {.blocks = 512, .threads = 256});
}

TEST(SameBits, OfAProductThatIsRoundedDownAtALargeConstant) {
  expect_same_bits(R"(
      mad.wide.u32 d1, id, 4, d9; ld.global.f32 f0, [d1]; ld.global.s16 r2, [d1]; cvt.rn.f32.s32 f1, r2;
      cvt.sat.f32.f32 f2, f0; neg.f32 f3, f2;
      fma.rm.f32 r0, f0, 0f437C0000, 0f4B400001;)" +
                   kFoldR0 + "fma.rm.f32 r0, f1, 0f3E800000, 0f4B400001;" + kFoldR0 +
                   "fma.rm.f32 r0, f3, f2, 0f4B000000;" + kFoldR0);
}

// Values of every shape, which must reach the interpreter's registers: from a barrier, and from lanes that are parked.
const std::string kMakeValues = R"(
    .local .b32 own[4]; st.local.u32 [own], id;
    mad.wide.s32 d1, id, 4, d9; ld.global.f32 f0, [d1]; add.f32 f1, f0, f0; add.u32 r5, id, 0x7FFFFFF0;
    mul.wide.s32 d2, r5, 8; mul.wide.u32 d3, f0, 2; ld.global.u32 r6, [d9]; bar.sync 0; add.u32 r7, r5, r6;)";
const std::string kFoldValues = "mov.b32 r0, f1;" + kFoldR0 + "add.u64 d0, d2, d3;" + kFoldD0 + "add.u32 r0, r7, r6;" +
                                kFoldR0 + "ld.local.u32 r0, [own];" + kFoldR0;

TEST(SameBits, AfterABarrierThatLanesReachApart) {
  expect_same_bits(kMakeValues + R"(
      setp.lt.u32 p0, id, 90; @p0 bra LOW; add.u32 r8, id, 7; barrier.sync 0; add.u32 result, r8, 1; bra JOIN;
    LOW: mul.lo.u32 r9, id, 3; barrier.sync 0; add.u32 result, r9, 2;
    JOIN:)" + kFoldValues);
}

TEST(SameBits, AfterAShuffleThatLanesReachApart) {
  expect_same_bits(kMakeValues + R"(
      and.b32 r2, id, 0x41; setp.eq.u32 p0, r2, 0x41; @p0 bra ODD; shfl.sync.bfly.b32 result, r5, 1, 31, -1; bra JOIN;
    ODD: shfl.sync.bfly.b32 result, id, 1, 31, -1;
    JOIN: bar.sync 0;)" +
                   kFoldValues);
}

TEST(SameBits, AfterOneWarpHasWaitedForAnother) {
  expect_same_bits("mov.u32 r4, shared; st.shared.u32 [r4], 0;" + kMakeValues + R"(
      setp.eq.u32 p0, tid, 69; @p0 st.volatile.shared.u32 [r4], id; setp.gt.u32 p1, tid, 9; @p1 bra JOIN;
    WAIT: ld.volatile.shared.u32 result, [r4]; setp.eq.u32 p2, result, 0; @p2 bra WAIT;
    JOIN:)" + kFoldValues);
}

TEST(SameBits, OfCallsThatMoveLocalMemory) {
  expect_same_bits(kMakeValues + "and.b32 r2, id, 3; call (result), sum, (r2);" + kFoldValues,
                   {.blocks = 2, .threads = 70, .module = R"(
    .func (.reg .u32 total) sum(.reg .u32 n) {
      .local .b32 room[70]; .reg .pred last; .reg .u32 less;
      st.local.u32 [room+156], n; mov.u32 total, 0; setp.eq.u32 last, n, 0; @last ret;
      sub.u32 less, n, 1; call (total), sum, (less); ld.local.u32 less, [room+156]; add.u32 total, total, less;
    })"});
}

// Lanes meet in `exchange` from two calls, so the interpreter takes over with several frames in each warp.
TEST(SameBits, OfInlinedCallsThatSynchronise) {
  const std::string functions = R"(
    .func (.reg .u32 got) exchange(.reg .u32 given) {
      .local .b32 kept; .reg .u32 twice; st.local.u32 [kept], given; add.u32 twice, given, given;
      barrier.sync 0; ld.local.u32 got, [kept]; add.u32 got, got, twice;
    }
    .func (.reg .u64 sum) outer(.reg .u32 n, .reg .u64 wide) {
      .reg .pred leaves; .reg .u32 other; setp.eq.u32 leaves, n, 5; @leaves exit;
      call (other), exchange, (n); mad.wide.u32 sum, other, n, wide;
    })";
  const std::string call = "call (d0), outer, (id, d2);" + kFoldD0;
  expect_same_bits(kMakeValues + call + call + kFoldValues, {.blocks = 2, .threads = 70, .module = functions});
  expect_same_bits(kMakeValues + "and.b32 r2, id, 2; setp.eq.u32 p0, r2, 0; @p0 bra OTHER;" + call +
                       "bra JOIN; OTHER: call (result), exchange, (r5); JOIN:" + call + kFoldValues,
                   {.blocks = 2, .threads = 70, .module = functions});
}

// One warp makes 40 numbers and the other takes them, through a flag one way and a named barrier the other.
TEST(SameBits, OfWarpsThatWaitForEachOtherManyTimes) {
  expect_same_bits("mov.u32 r4, shared; st.shared.u32 [r4], 0; mov.u32 r3, 1;" + kMakeValues + R"(
      setp.lt.u32 p0, tid, 32; @p0 bra TAKE;
    MAKE: st.volatile.shared.u32 [r4], r3; bar.sync 3, 64; add.u32 r3, r3, 1; setp.le.u32 p1, r3, 40; @p1 bra MAKE;
      bra JOIN;
    TAKE: setp.gt.u32 p3, tid, 6; @p3 bra TAKEN;
    WAIT: ld.volatile.shared.u32 r0, [r4]; setp.ne.u32 p2, r0, r3; @p2 bra WAIT;)" +
                       kFoldR0 + R"(
    TAKEN: bar.arrive 3, 64; add.u32 r3, r3, 1; setp.le.u32 p1, r3, 40; @p1 bra TAKE;
    JOIN:)" + kFoldValues,
                   {.blocks = 2, .threads = 64});
}

TEST(SameBits, OfBlocksThatReadEachOthersSharedMemory) {
  const std::string meet = "barrier.cluster.arrive; barrier.cluster.wait;";
  expect_same_bits("mov.u32 r8, shared; mad.lo.u32 r9, tid, 4, r8; st.shared.u32 [r9], id;" + meet + R"(
      add.u32 r2, block, 1; and.b32 r2, r2, 1; mapa.shared::cluster.u32 r3, r9, r2; ld.shared::cluster.u32 result, [r3];
      cvt.u64.u32 d1, r3; cvta.shared::cluster.u64 d1, d1; ld.u32 r0, [d1];)" +
                       kFoldR0 + "ld.shared.u32 r0, [r9];" + kFoldR0 + meet,
                   {.blocks = 4, .threads = 70, .cluster = 2});
}

// The first access opens the windows of all, so the second meets the compiled test.
TEST(SameFault, JustBeyondEachKindOfTest) {
  for (const char* access : {
           "mad.wide.u32 d1, id, 4, d9; ld.global.u32 result, [d1+0x1FFE04];",
           "mad.wide.s32 d1, id, -4, base; st.global.u32 [d1+504], id;",
           "mad.wide.u32 d1, id, 4, d9; ld.global.u32 result, [d1+2];",
           "add.u32 r1, id, 0x7FF81; mul.wide.u32 d1, r1, 4; add.u64 d1, d9, d1; ld.global.u32 result, [d1];",
           "add.u32 r1, id, 0x7FF61; mul.wide.s32 d1, r1, 4; add.u64 d1, d9, d1; st.global.u32 [d1+128], id;",
           "mul.wide.s32 d1, id, 4; add.u64 d1, base, d1; st.global.u32 [d1+-4], id;",
           "add.u64 d2, d9, 2; mul.wide.s32 d1, id, 4; add.u64 d1, d2, d1; ld.global.u32 result, [d1];",
           "xor.b32 r1, id, 5; mad.wide.u32 d1, r1, 4, d9; ld.global.u32 result, [d1+0x1FFE04];",
           "xor.b32 r1, id, 5; mad.wide.s32 d1, r1, 8, base; st.global.u32 [d1+-4], id;",
           "xor.b32 r1, id, 5; mad.wide.u32 d1, r1, 12, d9; ld.global.u32 result, [d1+0x1FFA0C];",
           "xor.b32 r1,id,5; mul.wide.u32 d1,r1,4; add.u64 d2,d9,0x1FFE00; add.u64 d1,d1,d2; st.global.u32 [d1+4],id;",
           "mul.wide.u32 d1, id, 16384; add.u64 d1, d9, d1; ld.global.u32 result, [d1+16384];",
           "mul.wide.s32 d1, id, -16384; add.u64 d1, d9, d1; ld.global.u32 result, [d1+-16388];",
           "mul.lo.u32 r1,id,id; mad.wide.u32 d1,r1,4,base; ld.global.u32 result,[d1]; ld.global.u32 r3,[d1+-4];",
           "mul.lo.u32 r1,id,id; mad.wide.u32 d1,r1,4,d9; ld.global.v4.u32 {r2, r3, r4, result}, [d1];",
           "mul.lo.u32 r1,id,id; cvt.u64.u32 d1,r1; and.b64 d1,d1,0x2001; add.u64 d1,d9,d1; ld.global.u32 result,[d1];",
           "mul.wide.u32 d1,id,id; shr.u64 d1,d1,12; shl.b64 d1,d1,34; add.u64 d1,d9,d1; st.global.u32 [d1],id;",
           "mad.wide.u32 d1, id, 4, d9; red.global.add.u32 [d1+0x1FFE04], 1;",
           ".local .b32 own[4]; mov.u32 r1, own; mad.lo.u32 r1, tid, 64, r1; st.local.u32 [r1], id;",
           "mov.u32 r1, shared; mad.lo.u32 r1, tid, 4, r1; ld.shared.u32 result, [r1+772];",
           "mov.u32 r1, shared; xor.b32 r2, tid, 5; mad.lo.u32 r1, r2, 4, r1; red.shared.add.u32 [r1+772], 1;",
           "mov.u64 d1, shared; cvta.shared.u64 d1, d1; mad.wide.u32 d1, id, 4, d1; st.u32 [d1+516], id;",
       }) {
    const std::string body = kDataIntoD9 + "ld.global.u32 r0, [base]; st.global.u32 [d9], r0;" + access;
    const engine::Fault expected = Machine().fault_of(body, {.blocks = 2, .threads = 64, .jit = nullptr});
    for (const int width : {1, 32}) {
      RecordingJit recording({.compiles_all = true, .width = width});
      const engine::Fault compiled = Machine().fault_of(body, {.blocks = 2, .threads = 64, .jit = &recording.jit});
      EXPECT_TRUE(recording.said("was compiled")) << recording.verdict;
      EXPECT_TRUE(compiled.kind == expected.kind && compiled.block == expected.block &&
                  compiled.thread == expected.thread)
          << access;
    }
  }
}

TEST(SameFault, InAnInlinedCallAndAtABarrierThatTooFewReach) {
  const std::string functions = R"(.file 1 "a.cu"
    .func store(.reg .u64 place) { .loc 1 2 0
      st.global.u32 [place], 1; }
    .func wait(.reg .u64 unused) { .loc 1 3 0
      bar.sync 1, 96; })";
  for (const std::string name : {"store", "wait"}) {
    RecordingJit recording;
    const engine::Fault fault = Machine().fault_of(".loc 1 9 0\n mov.u64 d0, 8; call " + name + ", (d0);",
                                                   {.threads = 64, .module = functions, .jit = &recording.jit});
    EXPECT_TRUE(recording.said("was compiled")) << recording.verdict;
    ASSERT_EQ(fault.source.size(), 2) << name;
    EXPECT_EQ(fault.source[0].line, name == "store" ? 2 : 3);
    EXPECT_EQ(fault.source[1].line, 9);
  }
}

}  // namespace
}  // namespace warpwise::jit
