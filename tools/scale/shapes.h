// Inputs that grow in one respect, and in no other.
#pragma once

#include <span>
#include <string_view>

namespace warpwise::tools {

struct Shape {
  std::string_view name;
  int small_size;  // One that takes some milliseconds.
  void (*run)(int size);
};

std::span<const Shape> code_shapes();
std::span<const Shape> call_shapes();

}  // namespace warpwise::tools
