// Finds the loads from constant memory that ptxas turns into operands, which take no pass through the constant cache.
#pragma once

#include <span>
#include <vector>

#include "profile/loops.h"

namespace warpwise::profile {

// By instruction. Their addresses are fixed, at least once the loops around them are unrolled.
std::vector<bool> find_constant_operands(const Listing& listing, std::span<const Loop> loops);

}  // namespace warpwise::profile
