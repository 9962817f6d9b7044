// The program behind `warpwise bench`:  warpwise-bench [OPERATION] [--size SIZE]... [--json FILE]
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "arrays.h"
#include "cpu.h"
#include "operations.h"

namespace warpwise::bench {
namespace {

constexpr int kExitWrongResult = 1, kExitCannotRun = 125;

using Texts = std::vector<std::string>;

struct Operation {
  std::string name;
  size_t dimensions;
  Tables (*measure)(const Machine&, const Size&);
  Texts real_sizes, virtual_sizes;
};

const Texts kShapes = {
    // Vectors, and thin.
    "1x4096x4096", "4096x1x4096", "1x4095x4097", "1x16384x16384", "1x1x2^22", "4x4096x4096", "16x4096x4096",
    "4096x16x4096", "64x4096x4096", "256x4096x4096", "16384x64x4096", "63x4097x4095", "3x21385x146",
    // Shallow.
    "4096x4096x1", "4096x4096x16", "4096x4096x64", "4096x4096x256", "2047x2049x63", "12836x143x85", "2^20x3x3",
    // Deep.
    "8x8x2^20", "128x128x65536", "512x512x16384",
    // Small, and uneven.
    "64", "256", "512", "768", "511x513x515", "1000x1000x500", "4097x4095x4093"};

const std::vector<Operation> kOperations = {
    {"matmul", 3, bench_matmul, {"1024", "2048", "4096", "8192"}, {"128"}},
    {"matmul-int32", 3, bench_matmul_int32, {"1024", "4096"}, {"128"}},
    {"accuracy", 3, bench_accuracy, {"4096"}, {"48"}},
    {"shapes", 3, bench_shape, kShapes, {"1x256x256", "16x256x256", "256x256x8"}},
    {"transpose", 2, bench_transpose<float>, {"16384", "8191x8193", "2^24x3", "3x2^24", "2^20x100"}, {"512"}},
    {"transpose-8bit", 2, bench_transpose<uint8_t>, {"16384"}, {"512"}},
    {"transpose-16bit", 2, bench_transpose<uint16_t>, {"16384"}, {"512"}},
    {"transpose-64bit", 2, bench_transpose<uint64_t>, {"16384"}, {"512"}},
    {"sum", 1, bench_sum, {"2^20", "2^28"}, {"2^18"}},
    {"add", 1, bench_add, {"2^28"}, {"2^18"}},
    {"copy", 1, bench_copy, {"2^26"}, {"2^18"}},
    {"overlap", 1, bench_overlap, {"2^26"}, {"2^18"}},
};

struct Request {
  std::optional<std::string> operation, json_file;
  Texts sizes;
};

struct Job {
  const Operation* operation;
  Size size;
};

Request read_arguments(const Texts& words) {
  Request request;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const bool has_value = word + 1 != words.end();
    if (*word == "--size" && has_value) {
      request.sizes.push_back(*++word);
    } else if (*word == "--json" && has_value) {
      request.json_file = *++word;
    } else if (!request.operation && !word->starts_with('-')) {
      request.operation = *word;
    } else {
      throw std::runtime_error("'" + *word + "' is out of place. Write [OPERATION] [--size SIZE]... [--json FILE].");
    }
  }
  return request;
}

std::vector<Job> plan_jobs(const Request& request, const Machine& machine) {
  if (!request.operation && !request.sizes.empty()) {
    throw std::runtime_error("--size needs an operation, as in `bench matmul --size 512`.");
  }
  std::vector<Job> jobs;
  std::string names;
  for (const Operation& operation : kOperations) {
    names += (names.empty() ? "" : ", ") + operation.name;
    if (request.operation.value_or(operation.name) != operation.name) continue;
    const Texts& defaults = machine.is_virtual ? operation.virtual_sizes : operation.real_sizes;
    for (const std::string& text : request.sizes.empty() ? defaults : request.sizes) {
      jobs.push_back({&operation, parse_size(text, operation.dimensions)});
    }
  }
  if (jobs.empty()) {
    throw std::runtime_error("there is no operation '" + *request.operation + "'. Choose one of " + names + ".");
  }
  return jobs;
}

Machine describe_machine() {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0));
  const bool is_virtual = std::getenv("WARPWISE_GPU") != nullptr;  // The command sets it for the virtual GPU alone.
  return {properties.name, is_virtual, kernels::has_hopper_path(), cpu_threads()};
}

void print(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

Tables run_jobs(const std::vector<Job>& jobs, const Machine& machine, bool sizes_are_defaults) {
  Tables tables;
  for (const auto& [operation, size] : jobs) {
    try {
      for (Table& table : operation->measure(machine, size)) {
        table.operation = operation->name;
        table.size = size_text(size);
        print(as_text(table));
        tables.push_back(std::move(table));
      }
    } catch (const OutOfMemory& error) {
      if (!sizes_are_defaults) throw;
      print("\n" + operation->name + " " + size_text(size) + " is left out: " + error.what() + "\n");
    }
  }
  return tables;
}

void write_file(const std::string& path, const std::string& text) {
  // /dev/stdout may be the file that the tables have gone to.
  const std::ios::openmode mode = path.starts_with("/dev/std") ? std::ios::app : std::ios::trunc;
  if (!(std::ofstream(path, mode) << text << std::flush)) {
    throw std::runtime_error("cannot write '" + path + "'. Check its folder and permissions.");
  }
}

bool has_wrong_row(const Table& table) {
  return std::ranges::any_of(table.rows, [](const Row& row) { return row.outcome == Outcome::Wrong; });
}

int run(const Request& request) {
  const Machine machine = describe_machine();
  const std::vector<Job> jobs = plan_jobs(request, machine);
  print(as_text(machine));
  const Tables tables = run_jobs(jobs, machine, request.sizes.empty());
  print(summary_text(tables));
  if (request.json_file) write_file(*request.json_file, as_json(machine, tables));
  return std::ranges::any_of(tables, has_wrong_row) ? kExitWrongResult : 0;
}

}  // namespace
}  // namespace warpwise::bench

int main(int argc, char** argv) {
  namespace bench = warpwise::bench;
  try {
    return bench::run(bench::read_arguments({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "warpwise: %s\n", error.what());
    return bench::kExitCannotRun;
  }
}
