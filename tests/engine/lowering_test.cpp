// Cases in which moving, sharing or dropping an instruction would be wrong.
#include <gtest/gtest.h>

#include "engine/machine.h"

namespace warpwise::engine {
namespace {

TEST(Lowering, KeepsTheValueFromTheIterationBefore) {
  const Words sums = Machine().run(R"(
      mov.u32 r0, 0; mov.u32 r2, 0;
    LOOP: add.u32 r1, r0, tid; add.u32 result, result, r2; mov.u32 r2, r1;
      add.u32 r0, r0, 1; setp.lt.u32 p0, r0, 4; @p0 bra LOOP;)");
  EXPECT_EQ(sums, words_of(32, [](uint32_t lane) { return 3 * lane + 3; }));
}

TEST(Lowering, SwapsThroughATemporary) {
  const Words words = Machine().run(R"(
      add.u32 r0, id, 1; add.u32 r1, id, 100; mov.u32 r2, r0; mov.u32 r0, r1; mov.u32 r1, r2; sub.u32 result, r0, r1;)");
  EXPECT_EQ(words, Words(32, 99));
}

TEST(Lowering, FusesWithTheFactorsAsTheyWere) {
  // (1 + 2^-12)^2 - 1 is 2^-11 + 2^-24, of which an unfused product would lose the second term.
  const Words words = Machine().run(R"(
      mov.f32 f0, 0f3F800800; mul.f32 f1, f0, f0; mov.f32 f0, 0f3F800000; sub.f32 f1, f1, f0; mov.b32 result, f1;)");
  EXPECT_EQ(words[0], 0x3A000400);
}

TEST(Lowering, ParkedLanesKeepTheirRegisters) {
  const Words words = Machine().run(R"(
      add.u32 r0, id, 1000; cvt.u64.u32 d0, r0; setp.ge.u32 p0, tid, 7; @p0 bra JOIN;
      mul.lo.u32 r1, r0, r0; add.u32 r2, r1, r0; sub.u32 r0, r2, r1; add.u32 r0, r0, 1; add.u64 d0, d0, 1;
    JOIN: cvt.u32.u64 r3, d0; add.u32 result, r0, r3;)");
  EXPECT_EQ(words, words_of(32, [](uint32_t lane) { return 2 * (lane + 1000) + (lane < 7 ? 2 : 0); }));
}

TEST(Lowering, HoistsWhatIsInvariantAndKeepsBlocksApart) {
  Machine machine;
  const Words words = machine.run("mul.lo.u32 r0, block, 1000; mul.lo.u32 r1, tid, 3; add.u32 result, r0, r1;",
                                  {.blocks = 5, .threads = 40});
  EXPECT_EQ(words, words_of(200, [](uint32_t id) { return id / 40 * 1000 + id % 40 * 3; }));
  EXPECT_EQ(machine.last_kernel().per_block.ops.size(), 2);
  EXPECT_EQ(machine.last_kernel().per_thread.ops.size(), 2);
}

TEST(Lowering, GuardsLeaveSharedMemoryWithinReachOfADescriptor) {
  const std::string body = R"(
      .shared .align 128 .b8 ones[512]; st.shared.u32 [shared], 0;
      mov.u32 r0, ones; mad.lo.u32 r1, tid, 4, r0; st.shared.u32 [r1], 0x01010101; bar.sync 0;
      bfe.u32 r0, r0, 4, 14; cvt.u64.u32 d0, r0;
      wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {result, r1, r2, r3}, d0, d0, 0;)";
  EXPECT_EQ(Machine().run(body, {.threads = 128, .guarded = true}), Words(128, 32));
}

TEST(Lowering, RunsALoopWithTwoEntries) {
  const Words words = Machine().run(R"(
      mov.u32 r0, tid; and.b32 r1, tid, 1; setp.eq.u32 p0, r1, 1; @p0 bra B;
    A: add.u32 result, result, 100;
    B: add.u32 result, result, 1; sub.u32 r0, r0, 4; setp.gt.s32 p0, r0, 0; @p0 bra A;)");
  EXPECT_EQ(words, words_of(32, [](uint32_t lane) { return std::max((lane + 3) / 4, 1U) * 101 - lane % 2 * 100; }));
}

TEST(Lowering, ReusesRegistersAndCopesWithManyBlocks) {
  std::string body = "{ .reg .b32 t<3001>; add.u32 t0, id, 0;";
  for (int i = 0; i < 3000; ++i) {
    const std::string number = std::to_string(i);
    body.append("add.u32 t").append(std::to_string(i + 1)).append(", t").append(number).append(", 1;");
    body.append("setp.eq.u32 p0, id, ")
        .append(number)
        .append("; @p0 add.u32 result, result, t")
        .append(number)
        .append(";");
  }
  Machine machine;
  EXPECT_EQ(machine.run(body + "}"), words_of(32, [](uint32_t lane) { return 2 * lane; }));
  EXPECT_LT(machine.last_kernel().max_register_bytes, 20 * register_bytes(false));
}

TEST(Lowering, PassesStructuresAndFunctionPointers) {
  const Words words = Machine().run(R"({
      .param .align 8 .b8 pair[16]; .param .b32 answer;
      and.b32 r0, tid, 1; mov.u64 d0, table; mad.wide.u32 d0, r0, 8, d0; ld.global.u64 d1, [d0];
      st.param.b32 [pair], tid; st.param.b32 [pair+12], 7;
      P: .callprototype (.param .b32 _) _ (.param .align 8 .b8 _[16]);
      call (answer), d1, (pair), P; ld.param.b32 result, [answer]; })",
                                    {.module = R"(
    .func (.param .b32 out) first(.param .align 8 .b8 in[16]) { .reg .b32 v; ld.param.b32 v, [in]; st.param.b32 [out], v; }
    .func (.param .b32 out) last(.param .align 8 .b8 in[16]) {
      .reg .b32 v; .reg .b64 a; mov.b64 a, in; ld.local.b32 v, [a+12]; st.param.b32 [out], v; }
    .global .u64 table[2] = {first, last};)"});
  EXPECT_EQ(words, words_of(32, [](uint32_t lane) { return lane % 2 == 1 ? 7 : lane; }));
}

}  // namespace
}  // namespace warpwise::engine
