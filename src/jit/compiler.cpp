#include "jit/compiler.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <array>

#include "engine/run/simd.h"
#include "jit/emit/emit.h"
#include "support/loaded_code.h"
#include "support/process.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace warpwise::jit {
namespace {

namespace fs = std::filesystem;

// Part of the cache key, since a home folder can be shared by machines of many kinds.
std::string describe_processor() {
  std::string text;
#if defined(__x86_64__)
  for (const auto& [leaf, subleaf] : {std::pair{0U, 0U}, {1, 0}, {7, 0}, {7, 1}, {0x80000001, 0}}) {
    std::array<unsigned, 4> words{};
    __get_cpuid_count(leaf, subleaf, words.data(), &words[1], &words[2], &words[3]);
    if (leaf == 1) words[1] = 0;  // This word differs between cores.
    for (const unsigned word : words) text += fmt::format("{:x} ", word);
  }
#endif
  return text;
}

std::string describe_file(const fs::path& path) {
  struct stat file{};
  stat(path.c_str(), &file);
  return fmt::format("{} {}", file.st_size, file.st_mtim.tv_sec);
}

// The library that holds the JIT stands for its analyses and the code that it writes.
std::string describe_this_process() {
  const auto own = support::code_at(reinterpret_cast<const void*>(&describe_processor));
  return fmt::format("jit {}, processor {}", own ? describe_file(own->file) : "", describe_processor());
}

Emitted emit_best(const Program& program, const Version& version) {
  const Plan plan = make_plan(program, version.width, version.is_quick);
  if (version.width || version.is_quick) return emit(plan);
  const std::vector<int> widths = promising_widths(plan);
  Emitted emitted = widths[0] == plan.width ? emit(plan) : emit(make_plan(program, widths[0]));
  emitted.layout.other_widths.assign(widths.begin() + 1, widths.end());
  return emitted;
}

const char* feature_to_leave_out() { return engine::simd_level() == engine::SimdLevel::Avx512 ? "" : "avx512f"; }

}  // namespace

std::string obstacle_to(const fs::path& codegen) {
  if (engine::simd_level() == engine::SimdLevel::Baseline) return "the JIT needs an x86-64 processor with AVX2";
  if (!support::is_executable_file(codegen))
    return "Warpwise was built without the JIT; install llvm-19-dev and build it again";
  return {};
}

Compiler::Compiler(fs::path codegen, fs::path cache_folder)
    : codegen_(std::move(codegen)), cache_(std::move(cache_folder), kCacheCapacity) {}

std::string Compiler::recipe_for(const Program& program, const Version& version) const {
  static const std::string* const process =
      new std::string(describe_this_process());  // cpuid is slow in a virtual machine.
  return fmt::format("codegen {}, {}less {}, width {}, quick {}\n{}", describe_file(codegen_), *process,
                     feature_to_leave_out(), version.width.value_or(0), version.is_quick, to_bytes(program));
}

std::optional<MachineCode> Compiler::find(const Program& program, const Version& version) const {
  const auto entry = cache_.find(recipe_for(program, version));
  return entry ? std::optional(machine_code_in(entry->content)) : std::nullopt;
}

MachineCode Compiler::compile(const Program& program, const Version& version) const {
  Emitted emitted = emit_best(program, version);
  MachineCode code{std::move(emitted.layout), generate(emitted.ir, version.is_quick)};
  cache_.publish(recipe_for(program, version), to_bytes(code));
  return code;
}

std::string Compiler::generate(const std::string& ir, bool is_quick) const {
  support::ProcessResult result;
  try {
    // Do not pass the program's loader settings on to the code generator.
    result = support::run_captured({codegen_, is_quick ? "quick" : "good", feature_to_leave_out()},
                                   {"LD_AUDIT=", "LD_PRELOAD=", "LD_LIBRARY_PATH="}, ir);
  } catch (const std::system_error& error) {
    throw NotCompilable(error.what());
  }
  if (result.exit_code > 0 || !result.output.starts_with("\177ELF")) {
    throw NotCompilable(fmt::format("{} ended with status {}: {}", kCodegenName, result.exit_code,
                                    result.output.substr(0, result.output.find('\n'))));
  }
  return result.output;
}

}  // namespace warpwise::jit
