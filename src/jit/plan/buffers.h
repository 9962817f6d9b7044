// Where a launch's buffers are, as far as its parameters tell.
#pragma once

#include "engine/memory/address_space.h"
#include "engine/run/launch.h"

namespace warpwise::jit {

struct Buffers {
  engine::AddressSpace::Pages first_stretch{};  // Of writable memory. It is empty if no parameter points to any.
  bool are_apart = false;                       // Some are in other stretches.
};

Buffers find_buffers(const engine::Launch& launch);

}  // namespace warpwise::jit
