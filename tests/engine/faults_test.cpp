#include <gtest/gtest.h>

#include "engine/machine.h"

namespace warpwise::engine {
namespace {

using Kind = Fault::Kind;

TEST(Faults, NameTheThreadAndTheLine) {
  const Fault fault = Machine().fault_of(R"(
      setp.ne.u32 p0, id, 141; selp.b64 d0, base, 0, p0;
      .loc 1 17 3
      ld.global.u32 result, [d0];)",
                                         {.blocks = 3, .threads = 50, .module = ".file 1 \"user.cu\""});
  EXPECT_EQ(fault.kind, Kind::IllegalAddress);
  EXPECT_EQ(fault.block.x, 2);
  EXPECT_EQ(fault.thread.x, 41);
  ASSERT_EQ(fault.source.size(), 1);
  EXPECT_EQ(fault.source[0].file, "user.cu");
  EXPECT_EQ(fault.source[0].line, 17);
}

TEST(Faults, CoverEverySpaceAndKindOfAccess) {
  const std::vector<std::pair<std::string, Kind>> cases = {
      {"st.global.u32 [base+4194304], 1;", Kind::IllegalAddress},
      {"st.u8 [base+-1], 1;", Kind::IllegalAddress},
      {"mad.wide.u32 d0, tid, 4, base; ld.global.u32 result, [d0+4194180];", Kind::IllegalAddress},
      {"mov.b64 d0, -4; atom.add.u32 result, [d0], 1;", Kind::IllegalAddress},
      {"st.shared.u32 [shared+1024], 1;", Kind::IllegalAddress},
      {"mov.u32 r0, shared; mad.lo.u32 r0, tid, 4, r0; st.shared.u32 [r0+-4], 1;", Kind::IllegalAddress},
      {"{ .local .b8 a[16]; st.local.u32 [a+100000], 1; }", Kind::IllegalAddress},
      {"mov.b64 d0, memory; ld.param.u32 result, [d0+8];", Kind::IllegalAddress},
      {"cvta.param.u64 d0, memory; st.u32 [d0], 1;", Kind::InvalidAddressSpace},
      {"cvta.shared.u64 d0, shared; ld.global.u32 result, [d0];", Kind::InvalidAddressSpace},
      {"atom.global.add.v2.f32 {f0, f1}, [base+4], {f2, f3};", Kind::MisalignedAddress},
      {"ld.global.v4.u32 {result, r0, r1, r2}, [base+8];", Kind::MisalignedAddress},
      {"mad.wide.u32 d0, tid, 4, base; st.global.u32 [d0+2], 1;", Kind::MisalignedAddress},
      {"atom.shared.add.u32 result, [shared+2], 1;", Kind::MisalignedAddress},
      {"mov.b64 d0, 0; P: .callprototype _ (); call d0, (), P;", Kind::InvalidCall},
      {"T: .branchtargets END; brx.idx tid, T;", Kind::InvalidCall},
      {"trap;", Kind::Trap},
      {"{ alloca.u64 d0, 100000; st.local.u32 [d0], 1; }", Kind::StackOverflow},
  };
  for (const auto& [body, kind] : cases) EXPECT_EQ(Machine().fault_of(body).kind, kind) << body;
}

TEST(Faults, HostMemoryIsOutOfReach) {
  uint32_t cell = 5;
  const std::string address = std::to_string(reinterpret_cast<uintptr_t>(&cell));
  EXPECT_EQ(Machine().fault_of("mov.b64 d0, " + address + "; st.u32 [d0], 1;").kind, Kind::IllegalAddress);
  EXPECT_EQ(cell, 5);
}

TEST(Faults, ReadOnlyPagesCanOnlyBeRead) {
  Machine machine;
  machine.words()[kPageSize / 4 + 1] = 7;
  machine.make_second_page_read_only();
  const std::string load = "mad.wide.u32 d0, tid, 4, base; ld.global.u32 result, [d0+2097152];";
  EXPECT_EQ(machine.run(load, {.blocks = 4, .threads = 2}), Words({0, 7, 0, 7, 0, 7, 0, 7}));
  for (const char* change :
       {"st.global.u32 [d0+2097152], 1;", "st.u8 [d0+2097152], 1;", "red.add.u32 [d0+2097152], 1;"}) {
    const Fault fault = machine.fault_of(load + change);
    EXPECT_EQ(fault.kind, Kind::IllegalAddress) << change;
    EXPECT_NE(fault.description.find("may only read"), std::string::npos) << fault.description;
  }
  EXPECT_EQ(machine.words()[kPageSize / 4 + 1], 7);
}

TEST(Faults, OnlyAccessesForTheClusterReachAnotherBlock) {
  const std::vector<std::pair<std::string, Kind>> cases = {
      {"ld.shared.u32 result, [r0];", Kind::IllegalInstruction},
      {"atom.shared::cta.add.u32 result, [r0], 1;", Kind::IllegalInstruction},
      {"mov.u32 r0, shared; and.b32 r0, r0, 0xffff; st.shared.u32 [r0], 1;", Kind::IllegalInstruction},
      {"ldmatrix.sync.aligned.m8n8.x1.shared.b16 {result}, [r0];", Kind::IllegalInstruction},
      {"mapa.shared::cluster.u32 r0, r0, 2; ld.shared::cluster.u32 result, [r0];", Kind::IllegalAddress},
  };
  for (const auto& [body, kind] : cases) {
    const std::string mapped = "xor.b32 r1, block, 1; mapa.shared::cluster.u32 r0, shared, r1;" + body;
    EXPECT_EQ(Machine().fault_of(mapped, {.blocks = 2, .cluster = 2}).kind, kind) << body;
  }
}

TEST(Faults, EndlessRecursionOverflowsTheStack) {
  EXPECT_EQ(Machine().fault_of("call f;", {.module = ".func f() { call f; }"}).kind, Kind::StackOverflow);
}

TEST(Faults, OneEndsTheBlocksThatWouldWaitForEver) {
  const std::string body = R"(
      setp.eq.u32 p0, block, 3; @p0 trap;
    WAIT: ld.volatile.global.u32 r0, [base]; setp.eq.u32 p0, r0, 0; @p0 bra WAIT;)";
  EXPECT_EQ(Machine().fault_of(body, {.blocks = 8, .workers = 2}).block.x, 3);
}

// Three of the workers begin at a block that faults.
TEST(Faults, ThatOfTheLowestBlockIsReported) {
  const std::string body = "setp.ge.u32 p0, block, 900; @p0 trap;";
  EXPECT_EQ(Machine().fault_of(body, {.blocks = 4000, .workers = 4}).block.x, 900);
}

TEST(Faults, OneEndsAnEarlierBlockThatLoopsForEver) {
  const std::string body = "setp.eq.u32 p0, block, 1; @p0 trap; LOOP: st.shared.u32 [shared], 1; bra LOOP;";
  EXPECT_EQ(Machine().fault_of(body, {.blocks = 2, .threads = 1, .workers = 2, .jit = nullptr}).block.x, 1);
}

TEST(Faults, WaitsThatCannotEndAreReported) {
  EXPECT_EQ(Machine().fault_of("bar.sync 1, 64;").kind, Kind::MissingThreads);
  EXPECT_EQ(Machine().fault_of("shr.u32 r0, tid, 5; bar.sync r0;", {.threads = 64}).kind, Kind::MissingThreads);
  const Fault fault = Machine().fault_of("setp.lt.u32 p0, tid, 16; @p0 bar.warp.sync -1; bar.sync 0;");
  EXPECT_EQ(fault.kind, Kind::MissingLanes);
  EXPECT_NE(fault.description.find("bar.warp.sync"), std::string::npos);
}

TEST(Faults, WgmmaNeedsItsWholeWarpgroup) {
  const std::string body = "wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {r0, r1, r2, r3}, 0, 0, 0;";
  EXPECT_EQ(Machine().fault_of(body, {.threads = 96}).kind, Kind::IllegalInstruction);
}

TEST(Faults, AKernelsParameterIsReadAligned) {
  EXPECT_EQ(Machine().fault_of("ld.param.u32 r0, [memory+1];").kind, Kind::MisalignedAddress);
}

TEST(Faults, WhatWeLackStopsByNameOnlyWhenItIsReached) {
  for (const auto& [code, name] :
       {std::pair{"tcgen05.fence::before_thread_sync;", "tcgen05.fence::before_thread_sync"},
        std::pair{"add.novel.u32 r0, r0, 1;", "add.novel.u32"}, std::pair{"mov.u32 r0, %envreg0;", "%envreg0"},
        std::pair{"call nowhere;", "nowhere"}}) {
    EXPECT_EQ(Machine().run(std::string("mov.u32 result, 1; setp.lt.u32 p0, tid, 99; @p0 bra END;") + code),
              Words(32, 1));
    const Fault fault = Machine().fault_of(code);
    EXPECT_EQ(fault.kind, Kind::Unsupported);
    EXPECT_NE(fault.description.find(name), std::string::npos) << fault.description;
  }
}

}  // namespace
}  // namespace warpwise::engine
