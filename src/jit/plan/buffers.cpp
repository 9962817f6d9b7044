#include "jit/plan/buffers.h"

#include <cstring>

namespace warpwise::jit {

Buffers find_buffers(const engine::Launch& launch) {
  constexpr auto kWrite = engine::PageTable::Right::Write;
  engine::AddressSpace::Pages first{};
  for (size_t offset = 0; offset + sizeof(uint64_t) <= launch.parameters.size(); offset += sizeof(uint64_t)) {
    uint64_t pointer = 0;
    std::memcpy(&pointer, launch.parameters.data() + offset, sizeof pointer);
    if (pointer - first.address < first.size || launch.memory->find(pointer, 0, kWrite) == nullptr) continue;
    if (first.size != 0) return {first, true};
    first = launch.memory->stretch_around(pointer, kWrite);
  }
  return {first, false};
}

}  // namespace warpwise::jit
