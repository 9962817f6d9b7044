#pragma once

#include <csetjmp>
#include <exception>

#include "engine/run/cluster.h"
#include "jit/compiled_kernel.h"

namespace warpwise::jit {

// The state of one cluster's compiled code. It does for that code what the code cannot do itself.
class Slices {
 public:
  Slices(const CompiledKernel& kernel, engine::Cluster& cluster);
  Slices(const Slices&) = delete;
  Slices& operator=(const Slices&) = delete;

  // restart() comes before each cluster. prepare() must precede it if the interpreters have run, or warps have exited.
  void prepare();
  void restart();
  // These run the only block while it goes from barrier to barrier, or one warp for a round. They give the last round's
  // outcome, or throw a Fault.
  uint32_t run_all(int max_rounds);
  uint32_t run_one(size_t warp);
  // Each of the warp's slices has finished or is at a stop. Its interpreter goes on from there.
  void hand_over(size_t warp);

  Slice& operator[](size_t index) const {
    return *reinterpret_cast<Slice*>(states_.data() + index * sizes_.slice_bytes);
  }
  const Context& context() const { return context_; }
  const Stop& stop_of(const Slice& slice) const { return layout_.stops[slice.place - Slice::kFirstStop]; }
  engine::LaneMask live_lanes(const Slice& slice) const;
  engine::Block::BarrierCount votes_of(const Slice& slice) const;

 private:
  // Over the whole block, for the next round.
  void count_votes();
  static void take_detour(Context* context, Slice* slice, uint32_t detour, uint32_t lanes);
  void interpret(Slice& slice, uint32_t index, engine::LaneMask lanes);
  void enter_block(const engine::Block& block);
  void reset_slices();
  void find_local_memory();
  void find_main_range(const engine::Launch& launch);
  void use_as_main_range(const engine::AddressSpace::Pages& stretch);
  void open_windows(const InterpreterCall& detour, const engine::Warp& warp, uint64_t address);
  void copy_local_memory(Slice& slice, bool to_interpreter);
  void restore(const Saved& saved, const Slice& slice, engine::LaneMask lanes, const engine::Frame& innermost) const;

  const CompiledKernel& kernel_;
  const Layout& layout_;
  const Layout::Sizes sizes_;
  std::span<engine::Interpreter> warps_;
  uint32_t threads_in_block_;
  uint32_t slices_in_block_;
  size_t count_;
  engine::Buffer shared_state_;
  engine::Buffer states_;
  Context& context_;
  Window* windows_;
  engine::AddressSpace::Pages stretch_{};  // The last range found. Any access may use it, so it must be writable.
  std::jmp_buf escape_{};
  std::exception_ptr failure_;
};

}  // namespace warpwise::jit
