#include "ptx/cubin.h"

#include <elf.h>

#include "ptx/bytes.h"

namespace warpwise::ptx {
namespace {

// .nv.info is a list of attributes: a format byte, a tag byte, and 16 bits that are the value or its length.
constexpr uint8_t kSizedFormat = 4;
constexpr uint8_t kFrameSizeTag = 0x11;
constexpr uint8_t kRegisterCountTag = 0x2F;

class Elf {
 public:
  explicit Elf(std::string_view bytes) : bytes_(bytes), header_(read<Elf64_Ehdr>(bytes, 0)) {}

  template <class Predicate>
  std::vector<std::string_view> sections(Predicate is_wanted) const {
    const std::string_view names = contents(section_header(header_.e_shstrndx));
    std::vector<std::string_view> found;
    for (size_t i = 0; i < header_.e_shnum; ++i) {
      const Elf64_Shdr header = section_header(i);
      if (is_wanted(string_at(names, header.sh_name))) found.push_back(contents(header));
    }
    return found;
  }

  std::string_view section(std::string_view name) const {
    const auto found = sections([name](std::string_view other) { return other == name; });
    return found.empty() ? std::string_view() : found.front();
  }

  static std::string_view string_at(std::string_view table, size_t offset) {
    const std::string_view rest = table.substr(std::min(offset, table.size()));
    return rest.substr(0, rest.find('\0'));
  }

 private:
  Elf64_Shdr section_header(size_t index) const {
    return read<Elf64_Shdr>(bytes_, header_.e_shoff + index * sizeof(Elf64_Shdr));
  }
  std::string_view contents(const Elf64_Shdr& header) const { return slice(bytes_, header.sh_offset, header.sh_size); }

  std::string_view bytes_;
  Elf64_Ehdr header_;
};

}  // namespace

bool is_cubin(const void* image) { return std::strncmp(static_cast<const char*>(image), ELFMAG, SELFMAG) == 0; }

std::string_view cubin_at(const void* image) {
  const auto* start = static_cast<const char*>(image);
  const auto header = read<Elf64_Ehdr>({start, sizeof(Elf64_Ehdr)}, 0);
  return {start, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)};
}

std::vector<std::string_view> sections_named(std::string_view cubin, std::string_view prefix) {
  return Elf(cubin).sections([prefix](std::string_view name) { return name.starts_with(prefix); });
}

ResourceTable read_resources(std::string_view cubin) {
  if (!cubin.starts_with(ELFMAG)) throw FormatError("the machine code is not an ELF file");
  const Elf elf(cubin);
  const std::string_view symbols = elf.section(".symtab");
  const std::string_view names = elf.section(".strtab");
  ResourceTable table;
  for (std::string_view info = elf.section(".nv.info"); !info.empty();) {
    const auto tag = read<uint8_t>(info, 1);
    const std::string_view value = slice(info, 4, read<uint8_t>(info, 0) == kSizedFormat ? read<uint16_t>(info, 2) : 0);
    info.remove_prefix(4 + value.size());
    if (tag != kRegisterCountTag && tag != kFrameSizeTag) continue;
    const auto symbol = read<Elf64_Sym>(symbols, read<uint32_t>(value, 0) * sizeof(Elf64_Sym));
    KernelResources& resources = table[std::string(Elf::string_at(names, symbol.st_name))];
    if (tag == kRegisterCountTag) {
      resources.registers = read<int32_t>(value, 4);
    } else {
      resources.local_bytes = read<uint32_t>(value, 4);
    }
  }
  return table;
}

}  // namespace warpwise::ptx
