// Holds compiled code against the interpreter.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "jit/recording_jit.h"

namespace warpwise::jit {

using engine::Machine;

// The first page holds the results. The second is filled with these words, many of which are NaNs with a payload.
constexpr size_t kPageWords = engine::kPageSize / 4;
inline const std::string kDataIntoD9 = "add.u64 d9, base, 0x200000;";

inline std::vector<uint32_t> memory_after(const std::string& body, const Machine::Options& options) {
  Machine machine;
  std::ranges::generate_n(machine.words() + kPageWords, kPageWords, [word = 0U]() mutable {
    word = word * 1664525 + 1013904223;
    return word % 7 == 0 ? word | 0x7F800000 : word;
  });
  machine.run(kDataIntoD9 + body, options);
  return {machine.words(), machine.words() + 2 * kPageWords};
}

// A kernel that needs whole warps gets them for any width, so it is compiled only once.
inline void expect_same_bits(const std::string& body, Machine::Options options = {.blocks = 3, .threads = 70}) {
  options.jit = nullptr;
  const std::vector<uint32_t> expected = memory_after(body, options);
  for (const int width : {1, 8, 32}) {
    RecordingJit recording({.compiles_all = true, .width = width});
    options.jit = &recording.jit;
    const std::vector<uint32_t> compiled = memory_after(body, options);
    EXPECT_TRUE(recording.said("was compiled")) << recording.verdict;
    if (std::memcmp(compiled.data(), expected.data(), 4 * expected.size()) != 0) {
      const auto [ours, theirs] = std::ranges::mismatch(compiled, expected);
      ADD_FAILURE() << "word " << ours - compiled.begin() << " is " << *ours << ", not " << *theirs
                    << ", where the kernel " << recording.verdict << ": " << body;
    }
    if (recording.said("32 lanes")) break;
  }
}

inline const std::string kFoldR0 = "mad.lo.u32 result, result, 31, r0;";
inline const std::string kFoldD0 = "mov.b64 {r0, r1}, d0; xor.b32 r0, r0, r1;" + kFoldR0;

// WARPWISE_TEST_ROUNDS makes a longer search of the random tests.
inline int test_rounds() {
  const char* rounds = std::getenv("WARPWISE_TEST_ROUNDS");
  return rounds != nullptr ? std::stoi(rounds) : 1;
}

}  // namespace warpwise::jit
