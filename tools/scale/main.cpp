// Runs an input of one shape and size, so that compare.py can tell how the cost grows.
#include "common/main.h"

#include <fmt/core.h>

#include <ctime>
#include <stdexcept>

#include "scale/shapes.h"

namespace warpwise::tools {
namespace {

constexpr const char* kUsage = R"(usage: scale                list the shapes
       scale SHAPE FACTOR   run one at a multiple of its small size, and print the CPU time in seconds)";

}  // namespace

bool run(std::vector<std::string> arguments) {
  for (const auto shapes : {code_shapes(), call_shapes()}) {
    for (const Shape& shape : shapes) {
      if (arguments.empty()) fmt::print("{}\n", shape.name);
      if (arguments.size() != 2 || arguments[0] != shape.name) continue;
      shape.run(1);  // Starting CUDA is no part of it.
      const std::clock_t start = std::clock();
      shape.run(shape.small_size * std::stoi(arguments[1]));
      fmt::print("{}\n", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
      return true;
    }
  }
  if (!arguments.empty()) throw std::runtime_error(kUsage);
  return true;
}

}  // namespace warpwise::tools
