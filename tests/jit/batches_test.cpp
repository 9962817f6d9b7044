// Accesses that compiled code tests together: random runs of them, against the interpreter.
#include <fmt/core.h>

#include <random>
#include <utility>

#include "jit/same_bits.h"

namespace warpwise::jit {
namespace {

// Threads read anywhere in the second page, but write only their own places in the first, and in shared memory.
class RandomAccesses {
 public:
  explicit RandomAccesses(std::mt19937& random) : random_(random) {}

  // r5 holds the word that was read last. With `loops`, each thread goes round 1 to 4 times.
  std::string body(bool loops) {
    std::string text = R"(
        mad.wide.u32 d1, id, 4, d9; ld.global.u32 r5, [d1]; shr.u32 r9, r5, 30; mov.u32 r8, shared;
        mad.lo.u32 r8, tid, 8, r8; st.shared.v2.u32 [r8], {id, r5}; mad.wide.u32 d7, id, 32, base;
        add.u64 d6, d9, 0x1FE400; LOOP:)";
    for (int run = 0; run < 5; ++run) text += random_() % 3 == 0 ? own_accesses() : loads();
    return text + (loops ? "setp.ne.u32 p0, r9, 0; sub.u32 r9, r9, 1; @p0 bra LOOP;" : "");
  }

 private:
  std::string pick(std::initializer_list<const char*> choices) { return choices.begin()[random_() % choices.size()]; }

  std::string use_r0() { return kFoldR0 + (random_() % 2 == 0 ? "xor.b32 r5, r5, r0;" : ""); }

  // Some addresses from d6 on are too near the end of memory for a batch's test.
  std::string loads() {
    std::string text = pick({"shr.u32 r1, r5, 24;", "mov.u32 r1, id;", "min.u32 r1, id, 100;", "mov.u32 r1, block;",
                             "sub.u32 r1, 255, id;", "and.b32 r1, r5, 31; add.u32 r1, r1, tid;"});
    text += pick({"mul.wide.u32 d1, r1, 4;", "mul.wide.s32 d1, r1, 4;", "mul.wide.s32 d1, r1, 12;",
                  "mul.wide.u32 d1, r1, 24; or.b64 d1, d1, 4;", "cvt.u64.u32 d1, r1; and.b64 d1, d1, 0xFC;",
                  "mul.wide.u32 d1, r1, r1; shr.u64 d1, d1, 6; shl.b64 d1, d1, 2;"});
    text += fmt::format("add.u64 d2, {}, d1;", pick({"d9", "d6"}));
    for (auto left = 1 + random_() % 5; left > 0; --left) {
      text += fmt::format("ld.global.{} r0, [d2+{}];", pick({"u32", "u32", "u32", "s8"}),
                          pick({"-8", "-4", "0", "4", "8", "12", "16", "600"}));
      text += use_r0();
    }
    return text;
  }

  std::string own_accesses() {
    std::string text;
    for (int left = 4; left > 0; --left) {
      text += pick({"add.u64 d3, d7, 65536;",
                    "and.b32 r2, r5, 16; cvt.u64.u32 d3, r2; add.u64 d3, d3, d7; add.u64 d3, d3, 65536;"});
      const std::string place = pick({"[d3]", "[d3+4]", "[d3+12]"});
      text +=
          random_() % 2 == 0 ? "st.global.u32 " + place + ", result;" : "ld.global.u32 r0, " + place + ';' + use_r0();
      text += pick({"", "st.shared.u32 [r8+4], result;", "ld.global.v4.u32 {r2, r3, r5, r4}, [d3];",
                    "ld.global.v2.u32 {r2, r5}, [d3+8];", "ld.shared.u32 r2, [r8+4]; xor.b32 r5, r5, r2;"});
    }
    return text;
  }

  std::mt19937& random_;
};

TEST(SameBits, OfRandomRunsOfAccesses) {
  std::seed_seq seed{2};
  std::mt19937 random(seed);
  for (int round = 0; round < 6 * test_rounds(); ++round)
    expect_same_bits(RandomAccesses(random).body(round % 2 != 0), {.blocks = 3, .threads = round % 3 == 0 ? 64U : 70U});
}

// The last iteration's test fails for lanes that are not running.
TEST(SameBits, OfNeighboursInSharedMemoryUpToItsEnd) {
  expect_same_bits(R"(
      mov.u32 r8, shared; mad.lo.u32 r8, tid, 4, r8; mov.u32 r9, r8;
      st.shared.u32 [r8], id; st.shared.u32 [r8+256], tid; st.shared.u32 [r8+512], id; st.shared.u32 [r8+768], tid;
      bar.sync 0; setp.gt.u32 p0, tid, 40; @p0 bra END; add.u32 r7, r8, 840;
    LOOP: ld.shared.u32 r0, [r9+80]; ld.shared.u32 r1, [r9]; add.u32 r0, r0, r1;)" +
                       kFoldR0 + "add.u32 r9, r9, 60; setp.lt.u32 p1, r9, r7; @p1 bra LOOP;",
                   {.blocks = 2, .threads = 64});
}

}  // namespace
}  // namespace warpwise::jit
