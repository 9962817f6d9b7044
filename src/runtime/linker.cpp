#include "runtime/linker.h"

#include "runtime/error.h"

namespace warpwise::runtime {
namespace {

// A fatbin's magic number, version and header size.
constexpr std::string_view kFatbinStart{"\x50\xED\x55\xBA\x01\x00\x10\x00", 8};
constexpr size_t kFatbinHeaderSize = 16;

// libcudadevrt.a, by the name of its member.
bool is_device_runtime(std::string_view input) {
  return input.starts_with("!<arch>") && input.find("cuda_device_runtime.o") != std::string_view::npos;
}

}  // namespace

void Linker::add(std::string_view input, AssemblerOptions options) {
  if (is_device_runtime(input)) return;  // Ours takes its place.
  const auto add_image = [&](std::string_view image) {
    image_ += Library::from_bytes(std::string(image), options)->linkable_text();
  };
  size_t start = input.find(kFatbinStart);
  if (start == std::string_view::npos) return add_image(input);
  for (; start != std::string_view::npos; start = input.find(kFatbinStart)) {
    input.remove_prefix(start);
    require(input.size() >= kFatbinHeaderSize, "a fatbin is cut short", cudaErrorInvalidKernelImage);
    const std::string_view fatbin = input.substr(0, ptx::fatbin_at(input.data()).size());
    add_image(fatbin);
    input.remove_prefix(fatbin.size());
  }
}

const std::string& Linker::image() const {
  require(!image_.empty(), "there is nothing to link");
  return image_;
}

}  // namespace warpwise::runtime
