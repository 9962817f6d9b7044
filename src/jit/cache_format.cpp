#include "jit/cache_format.h"

#include <concepts>
#include <tuple>

namespace warpwise::jit {
namespace {

template <class T, class... Known>
concept OneOf = (std::same_as<std::remove_const_t<T>, Known> || ...);

// The members of a structure that has padding or containers. This stops compiling when one is added or removed.
template <class T>
auto members_of(T& whole) {
  if constexpr (OneOf<T, MachineCode, Stop, InterpreterCall::Packed, Reach>) {
    auto& [a, b] = whole;
    return std::tie(a, b);
  } else if constexpr (OneOf<T, ProgramBlock, engine::Operand, Stop::Group, InterpreterCall>) {
    auto& [a, b, c] = whole;
    return std::tie(a, b, c);
  } else if constexpr (OneOf<T, Variable, Shape>) {
    auto& [a, b, c, d, e] = whole;
    return std::tie(a, b, c, d, e);
  } else if constexpr (OneOf<T, Layout, Layout::Sizes, Saved>) {
    auto& [a, b, c, d, e, f] = whole;
    return std::tie(a, b, c, d, e, f);
  } else if constexpr (OneOf<T, Program>) {
    auto& [a, b, c, d, e, f, g, h] = whole;
    return std::tie(a, b, c, d, e, f, g, h);
  } else {
    static_assert(OneOf<T, Node>);
    auto& [a, b, c, d, e, f, g, h, i, j, k, l] = whole;
    return std::tie(a, b, c, d, e, f, g, h, i, j, k, l);
  }
}

template <class T>
void write(std::string& bytes, const T& value) {
  if constexpr (std::has_unique_object_representations_v<T> && !requires { value.has_value(); }) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (requires { value.has_value(); }) {
    write(bytes, value.has_value());
    if (value) write(bytes, *value);
  } else if constexpr (std::ranges::range<T>) {
    write(bytes, static_cast<uint32_t>(value.size()));
    for (const auto& element : value) write(bytes, element);
  } else {
    std::apply([&](const auto&... members) { (write(bytes, members), ...); }, members_of(value));
  }
}

template <class T>
void read(std::string_view& bytes, T& value) {
  if constexpr (std::has_unique_object_representations_v<T>) {
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof value));
  } else if constexpr (std::ranges::range<T>) {
    uint32_t size = 0;
    read(bytes, size);
    value.resize(size);
    for (auto& element : value) read(bytes, element);
  } else {
    std::apply([&](auto&... members) { (read(bytes, members), ...); }, members_of(value));
  }
}

}  // namespace

std::string to_bytes(const Program& program) {
  std::string bytes;
  write(bytes, program);
  return bytes;
}

std::string to_bytes(const MachineCode& code) {
  std::string bytes;
  write(bytes, code);
  return bytes;
}

MachineCode machine_code_in(std::string_view bytes) {
  MachineCode code;
  read(bytes, code);
  return code;
}

}  // namespace warpwise::jit
