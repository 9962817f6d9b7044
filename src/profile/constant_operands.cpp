#include "profile/constant_operands.h"

#include <algorithm>
#include <utility>

namespace warpwise::profile {
namespace {

using Kind = ptx::Operand::Kind;

// The registers that depend on a parameter, a special register or memory.
std::vector<bool> find_unknown_registers(const Listing& listing) {
  std::vector<bool> unknown(listing.body().registers.size());
  for (const auto parameter : listing.body().parameter_registers) {
    if (parameter) unknown[*parameter] = true;
  }
  for (bool changed = true; std::exchange(changed, false);) {
    for (const ptx::Instruction& instruction : listing.body().instructions) {
      bool spreads = address_of(instruction) != nullptr || listing.is(instruction, CostClass::Call) ||
                     std::ranges::any_of(instruction.operands, [](const auto& one) { return one.is(Kind::Special); });
      ptx::for_each_read(instruction, [&](uint32_t read) { spreads |= unknown[read]; });
      if (!spreads) continue;
      ptx::for_each_write(instruction, [&](uint32_t written) {
        changed |= !unknown[written];
        unknown[written] = true;
      });
    }
  }
  return unknown;
}

}  // namespace

std::vector<bool> find_constant_operands(const Listing& listing, std::span<const Loop> loops) {
  std::vector<bool> operands(listing.size()), unknown;
  for (size_t i = 0; i < listing.size(); ++i) {
    const ptx::Operand* address = address_of(listing[i]);
    if (address == nullptr || space_of(listing[i]) != ptx::Space::Const) continue;
    const ptx::Operand& base = address->parts[0];
    if (!base.is(Kind::Register)) {
      operands[i] = true;
      continue;
    }
    if (unknown.empty()) unknown = find_unknown_registers(listing);
    // Only the innermost loop counts, since an outer one seldom moves the address.
    const auto loop = std::find_if(loops.rbegin(), loops.rend(), [&](const Loop& one) { return one.contains(i); });
    const auto has_known_length = [&] {
      const auto& guard = listing[loop->end - 1].guard;
      return guard && !unknown[guard->index];
    };
    operands[i] = !unknown[base.index] && (loop == loops.rend() || has_known_length());
  }
  return operands;
}

}  // namespace warpwise::profile
