#include "engine/machine.h"
#include "engine/lower/lower.h"

#include <atomic>
#include <cstring>
#include <stdexcept>
#include <thread>

#include "support/environment.h"

namespace warpwise::engine {

constexpr const char* kCountRows = R"({ .reg .b32 y, width, height;
    mov.u32 y, %tid.y; mov.u32 width, %ntid.x; mov.u32 height, %ntid.y; mad.lo.u32 tid, y, width, tid;
    mul.lo.u32 id, width, height; mad.lo.u32 id, id, block, tid; })";

Words words_of(uint32_t count, const std::function<uint32_t(uint32_t)>& word) {
  Words words(count);
  for (uint32_t i = 0; i < count; ++i) words[i] = word(i);
  return words;
}

jit::Jit* usual_jit() {
  static const std::string codegen = support::environment_value("WARPWISE_TEST_CODEGEN");
  static jit::Jit jit({.compiles_all = true, .codegen = codegen});
  return codegen.empty() ? nullptr : &jit;
}

Machine::Machine() : space_(128 * kPageSize), table_(space_), pages_(*space_.allocate(2 * kPageSize, false)) {
  table_.map(pages_);
  space_.allocate(kPageSize, false);  // So that nothing is mapped behind the two.
}

Loader::Memory Machine::allocate(size_t size, size_t /*alignment*/) {
  const AddressSpace::Pages pages = *space_.allocate(round_up(size, kPageSize), false);
  table_.map(pages);
  return {pages.address, pages.contents};
}

Words Machine::run(const std::string& body, const Options& options) {
  const auto module =
      std::make_shared<const ptx::Module>(".version 9.0 .target sm_90a " + options.module + R"(
    .entry test(.param .u64 memory) {
      .reg .b32 tid, block, id, result, r<10>; .reg .b64 base, slot, d<10>; .reg .f32 f<10>; .reg .pred p<10>;
      .shared .align 16 .b8 shared[1024];
      ld.param.u64 base, [memory];
      mov.u32 tid, %tid.x; mov.u32 block, %ctaid.x; mov.u32 id, %ntid.x; mad.lo.u32 id, id, block, tid;
      mov.u32 result, 0;
    )" + (options.rows > 1 ? kCountRows : "") +
                                          body +
                                          "\nEND: mad.wide.u32 slot, id, 4, base; st.global.u32 [slot], result; }");
  const auto image =
      std::make_shared<Image>(std::vector{module}, static_cast<Loader&>(*this), Target{.guarded = options.guarded});
  kernel_ = lower_kernel(image, *image->find("test"), options.cluster > 1);
  Launch launch{.kernel = kernel_,
                .grid = {options.blocks},
                .block = {options.threads, options.rows},
                .cluster = {options.cluster},
                .parameters = std::vector<std::byte>(8),
                .memory = &table_,
                .max_resident_blocks = options.max_resident_blocks};
  std::memcpy(launch.parameters.data(), &pages_.address, 8);

  std::optional<jit::TieredLaunch> tiers;
  if (options.jit != nullptr && options.observer == nullptr) tiers.emplace(*options.jit, launch);
  Grid grid(std::move(launch));
  std::atomic<bool> done = false;
  {
    std::vector<std::jthread> workers(options.workers);
    for (int index = 0; index < options.workers; ++index) {
      workers[index] = std::jthread([&, worker = Worker{index, options.workers}] {
        while (!done) {
          if (tiers ? tiers->work(grid, nullptr, worker) : grid.work(options.observer, worker)) done = true;
        }
      });
    }
  }
  if (grid.fault()) throw Fault(*grid.fault());
  return {words(), words() + options.blocks * options.threads * options.rows};
}

Fault Machine::fault_of(const std::string& body, const Options& options) {
  try {
    run(body, options);
  } catch (const Fault& fault) {
    return fault;
  }
  throw std::logic_error("the kernel did not fault");
}

}  // namespace warpwise::engine
