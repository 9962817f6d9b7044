#include "redirect/exports.h"

#include "support/dynamic_section.h"

namespace warpwise::redirect {
namespace {

// Only the hash tables tell how many symbols there are. The GNU one ends each bucket's run with an odd word.
uint32_t symbol_count(const link_map& library) {
  if (const auto* classic = support::dynamic_table<uint32_t>(library.l_ld, DT_HASH)) return classic[1];
  const auto* header = support::dynamic_table<uint32_t>(library.l_ld, DT_GNU_HASH);
  if (header == nullptr) return 0;
  const uint32_t bucket_count = header[0];
  const uint32_t first_hashed = header[1];
  const uint32_t* buckets = header + 4 + size_t{2} * header[2];
  uint32_t last = 0;
  for (uint32_t i = 0; i < bucket_count; ++i) last = buckets[i] > last ? buckets[i] : last;
  if (last < first_hashed) return first_hashed;
  while (buckets[bucket_count + last - first_hashed] % 2 == 0) ++last;
  return last + 1;
}

}  // namespace

uintptr_t find_export(const link_map& library, std::string_view name) {
  const auto* symbols = support::dynamic_table<Elf64_Sym>(library.l_ld, DT_SYMTAB);
  const char* names = support::dynamic_table<char>(library.l_ld, DT_STRTAB);
  if (symbols == nullptr || names == nullptr) return 0;
  for (uint32_t i = symbol_count(library); i-- != 0;) {
    if (symbols[i].st_shndx != SHN_UNDEF && name == names + symbols[i].st_name)
      return library.l_addr + symbols[i].st_value;
  }
  return 0;
}

}  // namespace warpwise::redirect
