#include "jit/plan/buffers.h"

#include <cstring>

namespace warpwise::jit {

Buffers find_buffers(const engine::Launch& launch) {
  constexpr auto kWrite = engine::PageTable::Right::Write;
  Buffers buffers;
  auto& first = buffers.first_stretch;
  for (size_t offset = 0; offset + sizeof(uint64_t) <= launch.parameters.size() && !buffers.are_apart;
       offset += sizeof(uint64_t)) {
    uint64_t pointer = 0;
    std::memcpy(&pointer, launch.parameters.data() + offset, sizeof pointer);
    if (pointer - first.address < first.size) continue;
    const engine::AddressSpace::Pages stretch = launch.memory->stretch_around(pointer, kWrite);
    buffers.are_apart = first.size != 0 && stretch.size != 0;
    if (first.size == 0) first = stretch;
  }
  return buffers;
}

}  // namespace warpwise::jit
