// Generates kernels from seeds, to compare one GPU with another.
#include <fmt/core.h>

#include <charconv>
#include <stdexcept>

#include "common/device.h"
#include "common/main.h"
#include "common/recording.h"
#include "difftest/generator.h"

namespace warpwise::tools {
namespace {

constexpr std::string_view kUsage = R"(usage: difftest [-O0] VERB ...
  record FIRST COUNT         print a hash for each of COUNT seeds
  compare RECORDING [COUNT]  name the seeds, of the first COUNT or all, whose hash is not the recorded one
  show SEED                  print the kernel's PTX
  dump SEED                  print the memory that the kernel leaves
With -O0 the assembler does not optimise, and so fuses no product with a sum.
)";

uint32_t parse_number(const std::string& text) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || *end != '\0') throw std::runtime_error(fmt::format("`{}` is no seed or count", text));
  return number;
}

std::vector<std::string> seeds(const std::string& first, const std::string& count) {
  std::vector<std::string> names(parse_number(count));
  for (uint32_t seed = parse_number(first); std::string& name : names) name = std::to_string(seed++);
  return names;
}

void show(const Kernel& kernel) {
  fmt::print("// Grid {} x {}, block {} x {} x {}.\n{}", kernel.grid.x, kernel.grid.y, kernel.block.x, kernel.block.y,
             kernel.block.z, kernel.ptx);
}

}  // namespace

bool run(std::vector<std::string> arguments) {
  const bool optimised = std::erase(arguments, "-O0") == 0;
  const auto program_for = [&](const std::string& seed) {
    Program program = generate(parse_number(seed));
    program.kernel.optimised = optimised;
    return program;
  };
  Device device;
  const auto results = [&](const std::string& seed) {
    Program program = program_for(seed);
    device.run(program.kernel, program.memory);
    return program.memory;
  };
  const auto hasher = [&](const std::string& seed) { return hash_of(results(seed)); };
  const auto is = [&](std::string_view verb, size_t count) {
    return arguments.size() == count + 1 && arguments[0] == verb;
  };

  if (is("compare", 1) || is("compare", 2)) {
    const Recording recording = read_recording(arguments[1]);
    std::vector<std::string> names = recording.names;
    if (is("compare", 2)) names.resize(std::min<size_t>(names.size(), parse_number(arguments[2])));
    return compare(names, hasher, recording);
  }
  if (is("record", 2)) {
    record(seeds(arguments[1], arguments[2]), hasher);
  } else if (is("show", 1)) {
    show(program_for(arguments[1]).kernel);
  } else if (is("dump", 1)) {
    for (size_t index = 0; const uint64_t word : results(arguments[1])) fmt::print("{:6} {:016x}\n", 8 * index++, word);
  } else {
    throw std::runtime_error(std::string(kUsage));
  }
  return true;
}

}  // namespace warpwise::tools
