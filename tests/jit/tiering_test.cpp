// What is compiled, when, and what is kept on disk.
#include <gtest/gtest.h>

#include <thread>

#include "jit/recording_jit.h"
#include "support/files.h"
#include "support/temporary.h"

namespace warpwise::jit {
namespace {

namespace fs = std::filesystem;
using engine::Machine;
using engine::Words;

// Runs a small kernel in a new JIT, as a new process would, and gives the verdict.
std::string run_with(Jit::Options options, uint32_t threads = 32) {
  options.compiles_all = true;
  RecordingJit recording(std::move(options));
  EXPECT_EQ(Machine().run("mov.u32 result, 42;", {.threads = threads, .jit = &recording.jit}), Words(threads, 42));
  return recording.verdict;
}

TEST(Tiering, LeavesAQuickKernelAlone) {
  RecordingJit recording({.compiles_all = false});
  EXPECT_EQ(Machine().run("mov.u32 result, 1;", {.jit = &recording.jit}), Words(32, 1));
  EXPECT_EQ(recording.verdict, "");
}

TEST(Tiering, SwitchesWithinALongLaunch) {
  RecordingJit recording({.compiles_all = false});
  const Words sums = Machine().run(
      "mov.u32 r0, 20000; LOOP: add.u32 result, result, 3; sub.u32 r0, r0, 1; setp.ne.u32 p0, r0, 0; @p0 bra LOOP;",
      {.blocks = 10000, .workers = 2, .jit = &recording.jit});
  EXPECT_EQ(sums, Words(sums.size(), 60000));
  EXPECT_TRUE(recording.said("was compiled")) << recording.verdict;
}

TEST(Tiering, CompilesALargeKernelQuicklyFirst) {
  std::vector<std::string> verdicts;
  Jit jit({.codegen = WARPWISE_CODEGEN,
           .report = [&](const engine::Launch&, const std::string& text) { verdicts.push_back(text); }});
  std::string body = "mov.u32 r0, 200; LOOP:";
  for (int load = 0; load < 120; ++load) body += "ld.global.u32 r1, [base+0x200000]; add.u32 result, result, r1;";
  body += "add.u32 result, result, 1; sub.u32 r0, r0, 1; setp.ne.u32 p0, r0, 0; @p0 bra LOOP;";
  for (uint32_t blocks = 2000; verdicts.empty() && blocks <= 16000; blocks *= 2) {
    const Words rounds = Machine().run(body, {.blocks = blocks, .jit = &jit});
    ASSERT_EQ(rounds, Words(rounds.size(), 200));
  }
  ASSERT_FALSE(verdicts.empty());
  EXPECT_TRUE(verdicts.front().ends_with("not optimised yet")) << verdicts.front();
}

TEST(Tiering, SaysWhyAKernelDoesNotFit) {
  RecordingJit recording;
  EXPECT_EQ(Machine().run("alloca.u64 d0, 8; mov.u32 result, 7;", {.threads = 64, .jit = &recording.jit}),
            Words(64, 7));
  EXPECT_EQ(recording.verdict, "stays in the interpreter: it uses alloca");
}

TEST(Tiering, SurvivesACompilerThatIsMissingOrFails) {
  EXPECT_NE(run_with({.codegen = "/no/such/program"}).find("built without the JIT"), std::string::npos);
  EXPECT_NE(run_with({.codegen = "/bin/false"}).find("ended with status 1"), std::string::npos);
}

TEST(Cache, ServesTheSameKernelWithTheSameShapeOnly) {
  const support::TemporaryFolder folder;
  EXPECT_TRUE(run_with({.cache_folder = folder.path()}).starts_with("was compiled"));
  EXPECT_TRUE(run_with({.cache_folder = folder.path()}).starts_with("was found in the cache"));
  EXPECT_TRUE(run_with({.cache_folder = folder.path()}, 64).starts_with("was compiled"));
}

// Matches begin as soon as a kernel has several versions, so here the first blocks run on each in turn.
TEST(Cache, BringsEveryPromisingWidthIntoTheContest) {
  const support::TemporaryFolder folder;
  const auto run = [&](std::optional<int> width) {
    std::string verdicts;
    Jit jit({.compiles_all = true,
             .width = width,
             .codegen = WARPWISE_CODEGEN,
             .cache_folder = folder.path(),
             .report = [&](const engine::Launch&, const std::string& verdict) { verdicts += verdict + '\n'; }});
    const Words words =
        Machine().run("and.b32 r0, id, 7; LOOP: add.u32 result, result, 2; setp.le.u32 p0, result, r0; @p0 bra LOOP;",
                      {.blocks = 500, .threads = 64, .workers = 2, .jit = &jit});
    EXPECT_EQ(words, engine::words_of(500 * 64, [](uint32_t id) { return id % 8 / 2 * 2 + 2; }));
    return verdicts;
  };
  for (const std::optional<int> width : {std::optional<int>(), {1}, {16}}) run(width);
  EXPECT_TRUE(
      run({}).ends_with("in the cache, for 32 lanes at a time\nwas found in the cache, for one lane at a time\n"
                        "was found in the cache, for 16 lanes at a time\n"));
}

TEST(Cache, ReplacesADamagedEntry) {
  const support::TemporaryFolder folder;
  run_with({.cache_folder = folder.path()});
  const fs::path entry = *fs::directory_iterator(folder.path());
  const std::string whole = support::read_file(entry);
  std::string flipped = whole;
  flipped[whole.find("\177ELF") + 80] ^= 1;
  for (const std::string& damaged : {flipped, whole.substr(0, whole.size() - 100), std::string()}) {
    support::write_file(entry, damaged);
    EXPECT_TRUE(run_with({.cache_folder = folder.path()}).starts_with("was compiled"));
    EXPECT_EQ(support::read_file(entry), whole);
  }
}

TEST(Cache, TakesParallelWritersAndAnUnusableFolder) {
  const support::TemporaryFolder folder;
  {
    std::vector<std::jthread> writers(3);
    for (std::jthread& writer : writers) writer = std::jthread([&] { run_with({.cache_folder = folder.path()}); });
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
  EXPECT_TRUE(run_with({.cache_folder = folder.path()}).starts_with("was found in the cache"));
  EXPECT_TRUE(run_with({.cache_folder = "/dev/null/cache"}).starts_with("was compiled"));
}

}  // namespace
}  // namespace warpwise::jit
