#include "runtime/library.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "ptx/bytes.h"
#include "runtime/device_calls/nested.h"
#include "runtime/messages.h"
#include "runtime/runtime.h"
#include "support/files.h"
#include "support/process.h"
#include "support/temporary.h"
#include "support/toolkit.h"

namespace warpwise::runtime {
namespace {

using ptx::FatbinEntry;

// Follows each unit of a linked image. The rest of its line has the unit's AssemblerOptions.
constexpr std::string_view kEndOfUnit = "\n// End of a linked unit: ";

int model_architecture() { return Runtime::get().model().architecture(); }

[[noreturn]] void stop_without_ptx() {
  stop(
      fmt::format("error: the program's kernels are machine code with no PTX, and the virtual GPU runs PTX.\n"
                  "Build with -arch=sm_{0}, or add -gencode arch=compute_{0},code=compute_{0} to the nvcc flags.",
                  model_architecture()));
}

[[noreturn]] void stop_for_cubin() {
  stop(fmt::format(
      "error: the program loads a cubin, which is machine code, and the virtual GPU runs PTX.\n"
      "Compile all of it with -lineinfo (Numba: lineinfo=True), which keeps a copy of the PTX in it. Or load PTX: from "
      "`nvcc -ptx` or `-fatbin`, or from nvrtcGetPTX (-arch=compute_{}). docs/projects.md has recipes.",
      model_architecture()));
}

bool is_whole(const std::string& image) {
  const char* start = image.c_str();
  if (ptx::is_cubin(start)) return image.size() >= sizeof(Elf64_Ehdr) && ptx::cubin_at(start).size() <= image.size();
  constexpr size_t kFatbinHeaderSize = 16;
  return image.size() >= kFatbinHeaderSize && !ptx::is_wrapper(start) && ptx::fatbin_at(start).size() <= image.size();
}

std::string flags_for(const AssemblerOptions& options) { return options.optimises ? "" : " -O0"; }

// A program that loads text expects its mistakes to be found at once. Large units wait, so as to cost little.
std::shared_ptr<const ptx::Module> read_unit(std::string text, std::string_view assembler_flags) {
  constexpr size_t kMaxCheckedBytes = 256 << 10;
  auto unit = std::make_shared<const ptx::Module>(std::move(text), assembler_flags);
  require(unit->architecture() <= model_architecture(), "the PTX is for a newer GPU", cudaErrorInvalidPtx);
  for (const ptx::Function& function : unit->functions()) {
    if (function.is_defined() && unit->text().size() <= kMaxCheckedBytes) unit->parse_body(function);
  }
  return unit;
}

// The newest that is no newer than `architecture`. Code for the likes of sm_90a is the best there, and runs on no
// other.
std::optional<FatbinEntry> best_entry(std::string_view fatbin, FatbinEntry::Kind kind, int architecture) {
  std::optional<FatbinEntry> best;
  const auto rank = [](const FatbinEntry& entry) { return std::pair(entry.architecture, entry.architecture_specific); };
  for (const FatbinEntry& entry : ptx::read_fatbin(fatbin)) {
    const bool runs =
        entry.architecture_specific ? entry.architecture == architecture : entry.architecture <= architecture;
    if (entry.kind == kind && runs && (!best || rank(entry) > rank(*best))) best = entry;
  }
  return best;
}

// Machine code runs only within its own major version.
std::optional<FatbinEntry> suitable_cubin(std::string_view fatbin) {
  if (fatbin.empty()) return std::nullopt;
  const auto entry = best_entry(fatbin, FatbinEntry::Kind::Cubin, model_architecture());
  return entry && entry->architecture / 10 == model_architecture() / 10 ? entry : std::nullopt;
}

std::optional<int> oldest_ptx(std::span<const std::string_view> fatbins) {
  std::optional<int> oldest;
  for (const std::string_view fatbin : fatbins) {
    for (const FatbinEntry& entry : ptx::read_fatbin(fatbin)) {
      if (entry.kind == FatbinEntry::Kind::Ptx)
        oldest = std::min(oldest.value_or(entry.architecture), entry.architecture);
    }
  }
  return oldest;
}

// With -rdc=true NVIDIA's own is linked in. It talks to the driver, and ours takes its place.
bool is_device_runtime(const ptx::Module& unit) {
  return std::ranges::any_of(unit.functions(), [](const ptx::Function& function) {
    return function.is_defined() && function.exported && !function.weak &&
           find_device_runtime_call(function.name) != nullptr;
  });
}

// Builds for many GPUs mostly keep the PTX of the newest alone. A real card would run its machine code.
void accept_newer_ptx(std::string_view fatbin, int architecture) {
  if (!suitable_cubin(fatbin)) {
    say(fmt::format("the program has no code for sm_{}; build it for that, or choose a newer model with --gpu",
                    model_architecture()));
    throw Error(cudaErrorNoKernelImageForDevice, "the program has no code for this GPU");
  }
  static std::once_flag told;
  std::call_once(told, [&] {
    say(fmt::format(
        "note: the program has PTX only for compute_{1}, which runs in place of its sm_{0} machine code. For "
        "this GPU's own paths, add -gencode arch=compute_{0},code=compute_{0} to the nvcc flags.",
        model_architecture(), architecture));
  });
}

}  // namespace

std::string read_image(const char* path) {
  try {
    return support::read_file(&dereference(path));
  } catch (const std::system_error&) {
    throw Error(cudaErrorFileNotFound, "the file cannot be read");
  }
}

Library::Library(const void* image, Lifetime lifetime, AssemblerOptions options) : options_(options) {
  require(image != nullptr, "the image is null");
  fatbins_ = ptx::is_wrapper(image) ? ptx::unwrap(image) : ptx::Wrapped{.fatbin = ptx::fatbin_at(image)};
  if (ptx::is_cubin(image)) {
    read_cubin(ptx::cubin_at(image));
  } else if (fatbins_.fatbin.empty() && lifetime == Lifetime::Borrowed) {
    read_text(static_cast<const char*>(image));
  }
  fatbins_.fatbin = keep(fatbins_.fatbin, lifetime);
  for (std::string_view& unit : fatbins_.units) unit = keep(unit, lifetime);
}

Library::~Library() {
  for (const auto& [variable, address] : managed_) Runtime::get().memory().release(address);
}

std::shared_ptr<Library> Library::from_file(const char* path, AssemblerOptions options) {
  return from_bytes(read_image(path), options);
}

std::shared_ptr<Library> Library::from_bytes(const std::string& image, AssemblerOptions options) {
  require(is_whole(image), "the image is no whole fatbin, cubin or PTX", cudaErrorInvalidKernelImage);
  return std::make_shared<Library>(image.c_str(), Lifetime::Borrowed, options);
}

void Library::read_text(std::string_view text) {
  require(text.find(".version") != std::string_view::npos, "the image is no PTX or fatbin",
          cudaErrorInvalidKernelImage);
  while (!text.empty()) {
    const std::string_view unit = text.substr(0, text.find(kEndOfUnit));
    text.remove_prefix(unit.size());
    AssemblerOptions options = options_;
    if (!text.empty()) {
      text.remove_prefix(kEndOfUnit.size());
      const std::string line(text.substr(0, text.find('\n')));
      std::istringstream(line) >> options.optimises >> options.max_registers;
      text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
    add_unit(read_unit(std::string(unit), flags_for(options)), options.max_registers);
  }
}

// For debuggers, ptxas keeps each unit's text, without its source lines, when it is given -lineinfo or -g.
void Library::read_cubin(std::string_view cubin) {
  std::string flags;
  for (const std::string_view note : ptx::sections_named(cubin, ".note.nv.tkinfo")) flags += note;
  for (const std::string_view copy : ptx::sections_named(cubin, ".nv_debug_ptx_txt")) {
    std::string text(copy);
    std::ranges::replace(text, '\0', '\n');
    add_unit(read_unit(std::move(text), flags), 0);
  }
  if (units_.empty()) stop_for_cubin();
  resources_ = ptx::read_resources(cubin);
}

void Library::add_unit(std::shared_ptr<const ptx::Module> unit, unsigned max_registers) {
  max_registers_[unit.get()] = max_registers;
  units_.push_back(std::move(unit));
}

std::string_view Library::keep(std::string_view bytes, Lifetime lifetime) {
  return lifetime == Lifetime::Borrowed ? copies_.emplace_back(bytes) : bytes;
}

const std::vector<std::shared_ptr<const ptx::Module>>& Library::units() {
  const std::lock_guard lock(mutex_);
  if (units_.empty()) choose_units();
  return units_;
}

std::string Library::linkable_text() {
  std::string text;
  for (const auto& unit : units())
    text +=
        fmt::format("{}{}{:d} {}\n", unit->text(), kEndOfUnit, unit->is_contracted(), max_registers_.at(unit.get()));
  return text;
}

std::shared_ptr<Context> Library::home() const {
  if (!home_) return nullptr;
  auto context = home_->lock();
  require(context && !context->is_destroyed(), "the module's context has been destroyed", cudaErrorContextIsDestroyed);
  return context;
}

void Library::preset(const std::string& kernel, int device, cudaFuncAttribute attribute, int value) {
  const std::lock_guard lock(mutex_);
  presets_[{kernel, device}][attribute] = value;
}

Library::Attributes Library::presets(std::string_view kernel, int device) {
  const std::lock_guard lock(mutex_);
  const auto found = presets_.find({std::string(kernel), device});
  return found != presets_.end() ? found->second : Attributes();
}

void Library::choose_units() {
  const auto fatbins = fatbins_.units.empty() ? std::span(&fatbins_.fatbin, 1) : std::span(fatbins_.units);
  const std::optional<int> oldest = oldest_ptx(fatbins);
  if (!oldest) stop_without_ptx();
  const int architecture = std::max(*oldest, model_architecture());
  // A card that finds machine code assembles nothing.
  const std::string more_flags = suitable_cubin(fatbins_.fatbin) ? "" : flags_for(options_);
  std::vector<std::shared_ptr<const ptx::Module>> chosen;
  for (const std::string_view fatbin : fatbins) {
    const auto entry = best_entry(fatbin, FatbinEntry::Kind::Ptx, architecture);
    if (!entry) continue;
    auto unit = std::make_shared<ptx::Module>(entry->contents(), std::string(entry->assembler_options) + more_flags);
    if (!is_device_runtime(*unit)) chosen.push_back(std::move(unit));
  }
  if (chosen.empty()) stop_without_ptx();
  if (architecture != model_architecture()) accept_newer_ptx(fatbins_.fatbin, architecture);
  for (auto& unit : chosen) add_unit(std::move(unit), options_.max_registers);
}

std::optional<ptx::KernelResources> Library::recorded_resources(std::string_view kernel) {
  const std::lock_guard lock(mutex_);
  if (!resources_) {
    const auto cubin = suitable_cubin(fatbins_.fatbin);
    resources_ = cubin ? ptx::read_resources(cubin->contents()) : ptx::ResourceTable();
  }
  const auto found = resources_->find(kernel);
  return found != resources_->end() ? std::optional(found->second) : std::nullopt;
}

ptx::KernelResources Library::resources(std::string_view kernel) {
  if (const auto recorded = recorded_resources(kernel)) return *recorded;
  assemble();
  const auto assembled = recorded_resources(kernel);
  if (!assembled) stop(fmt::format("error: ptxas does not say how many registers {} takes", demangled(kernel)));
  return *assembled;
}

void Library::assemble() {
  const auto& modules = units();
  const std::lock_guard lock(mutex_);
  if (std::exchange(assembled_, true)) return;
  const auto ptxas = support::find_cuda_tool("ptxas");
  if (!ptxas) {
    stop(
        fmt::format("error: the program asks for a kernel's registers, which takes ptxas, and there is none.\n"
                    "Put the CUDA toolkit on the PATH, or build the program with -arch=sm_{}.",
                    model_architecture()));
  }
  const support::TemporaryFolder folder;
  for (const auto& module : modules) {
    support::write_file(folder.path() / "unit.ptx", module->text());
    std::vector<std::string> command{
        *ptxas, folder.path() / "unit.ptx", "-o", folder.path() / "unit.cubin",
        fmt::format("-arch=sm_{}{}", std::max(model_architecture(), module->architecture()),
                    module->is_architecture_specific() ? "a" : "")};
    if (!fatbins_.units.empty() || modules.size() > 1) command.emplace_back("--compile-only");
    if (const unsigned most = max_registers_.at(module.get())) command.push_back(fmt::format("-maxrregcount={}", most));
    const support::ProcessResult result = support::run_captured(command);
    if (result.exit_code > 0) stop(fmt::format("error: ptxas cannot tell the kernels' registers:\n{}", result.output));
    resources_->merge(ptx::read_resources(support::read_file(folder.path() / "unit.cubin")));
  }
}

engine::Loader::Memory Library::place_managed(const ptx::Variable& variable) {
  const std::lock_guard lock(mutex_);
  if (const auto placed = managed_.find(&variable); placed != managed_.end()) return {placed->second, nullptr};
  const Allocation allocation = Runtime::get().memory().allocate(
      {.kind = Allocation::Kind::Managed, .size = std::max<size_t>(variable.size, 1), .internal = true},
      variable.alignment);
  managed_[&variable] = allocation.address;
  return {allocation.address, allocation.contents};
}

}  // namespace warpwise::runtime
