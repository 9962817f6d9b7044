// Reads the dynamic section of loaded code. It needs no library, so the redirector can use it too.
#pragma once

#include <elf.h>

#include <cstdint>

namespace warpwise::support {

// Zero if there is none.
inline uint64_t dynamic_value(const Elf64_Dyn* section, Elf64_Sxword tag) {
  for (const Elf64_Dyn* entry = section; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

// The loader has already turned these entries into addresses.
template <class T>
const T* dynamic_table(const Elf64_Dyn* section, Elf64_Sxword tag) {
  return reinterpret_cast<const T*>(dynamic_value(section, tag));
}

}  // namespace warpwise::support
