#include "jit/slices.h"

#include <cstring>
#include <utility>

#include "engine/units/float_format.h"

namespace warpwise::jit {
namespace {

using engine::Bank;
using engine::Interpreter;
using engine::kWarpSize;
using engine::LaneMask;
using engine::Warp;
using Right = engine::PageTable::Right;

template <class T>
T read_at(const void* start, size_t offset) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(start) + offset, sizeof value);
  return value;
}

uint64_t lane_of(const Shape& shape, const Parts& parts, const void* vector, bool wide, int lane) {
  const auto steps = static_cast<uint64_t>(shape.stride * lane);
  if (shape.kind == Shape::Kind::Linear) return parts.base + steps;
  if (shape.kind == Shape::Kind::Varying)
    return wide ? read_at<uint64_t>(vector, 8 * lane) : read_at<uint32_t>(vector, 4 * lane);
  const uint32_t index = shape.varying_index ? read_at<uint32_t>(vector, 4 * lane) : parts.index + steps;
  return parts.base +
         static_cast<uint64_t>(shape.scale * (shape.signed_index ? int64_t{static_cast<int32_t>(index)} : index));
}

Window window_onto(const engine::AddressSpace::Pages& stretch, const Reach& reach) {
  const uint64_t skipped = engine::round_up(stretch.address, uint64_t{1} << reach.shift) - stretch.address;
  if (stretch.size < skipped + reach.bytes) return {};
  return {stretch.address + skipped, ((stretch.size - skipped - reach.bytes) >> reach.shift) + 1,
          stretch.contents + skipped};
}

}  // namespace

Slices::Slices(const CompiledKernel& kernel, engine::Cluster& cluster)
    : kernel_(kernel),
      layout_(kernel.layout()),
      sizes_(layout_.sizes),
      warps_(cluster.warps()),
      threads_in_block_(warps_[0].warp().launch().block.count()),
      slices_in_block_((threads_in_block_ + sizes_.width - 1) / sizes_.width),
      count_(slices_in_block_ * cluster.blocks().size()),
      shared_state_(sizeof(Context) + layout_.windows.size() * sizeof(Window)),
      states_(count_ * sizes_.slice_bytes),
      context_(*new (shared_state_.data()) Context),
      windows_(reinterpret_cast<Window*>(shared_state_.data() + sizeof(Context))) {
  context_.take_detour = take_detour;
  context_.runner = this;
  context_.launch_bank = warps_[0].warp().bank(Bank::Launch);
  context_.slices = &(*this)[0];
  enter_block(cluster.blocks()[0]);
  for (size_t index = 0; index < count_; ++index) {
    const auto thread = static_cast<uint32_t>(index * sizes_.width);  // The slices of a cluster are whole warps.
    const size_t lane = thread % kWarpSize;
    const std::byte* bank = warps_[thread / kWarpSize].warp().bank(Bank::Thread);
    new (&(*this)[index])
        Slice{.warp = thread / kWarpSize, .first_lane = lane, .thread_bank = {bank + 4 * lane, bank + 8 * lane}};
  }
  prepare();
  find_main_range(warps_[0].warp().launch());
}

void Slices::enter_block(const engine::Block& block) {
  context_.block_bank = block.invariants.data();
  context_.shared = block.shared.data();
  context_.shared_origin = block.shared_origin();
}

void Slices::prepare() {
  for (Interpreter& interpreter : warps_) {
    interpreter.start();
    interpreter.warp().reserve_local(sizes_.local_bytes);
  }
  find_local_memory();
  if (!sizes_.resumes) reset_slices();
}

void Slices::restart() {
  if (sizes_.resumes) reset_slices();
}

void Slices::reset_slices() {
  const LaneMask whole = engine::kAllLanes >> (kWarpSize - sizes_.width);
  const size_t stride = sizes_.slice_bytes;
  for (std::byte *at = states_.data(), *end = at + states_.size(); at != end; at += stride) {
    reinterpret_cast<Slice*>(at)->place = Slice::kNotStarted;
    reinterpret_cast<Slice*>(at)->lanes = whole;
  }
  for (size_t last = slices_in_block_ - 1; last < count_; last += slices_in_block_)
    (*this)[last].lanes >>= slices_in_block_ * sizes_.width - threads_in_block_;
}

// The interpreter moves local memory when a call needs more.
void Slices::find_local_memory() {
  for (size_t index = 0; index < count_ && sizes_.local_bytes != 0; ++index) {
    Slice& slice = (*this)[index];
    const Warp& warp = warps_[slice.warp].warp();
    slice.local = warp.local_of(static_cast<int>(slice.first_lane));
    slice.local_stride = warp.local_stride;
  }
}

// Exceptions cannot unwind through compiled code. It has nothing to destroy, so longjmp is safe.
uint32_t Slices::run_all(int max_rounds) {
  if (setjmp(escape_) != 0) std::rethrow_exception(std::exchange(failure_, nullptr));
  for (int round = 1;; ++round) {
    const uint32_t outcome = kernel_.entry()(&context_);
    if (outcome == (kAtBarrier | kHasVoted) && !sizes_.runs_by_warps) count_votes();
    if ((outcome & ~kHasVoted) != kAtBarrier || round == max_rounds) return outcome;
  }
}

uint32_t Slices::run_one(size_t warp) {
  const Warp& own = warps_[warp].warp();
  enter_block(*own.block);
  context_.slices = &(*this)[warp];
  context_.barrier_count = own.block->barrier_counts[own.index];
  return run_all(1);
}

LaneMask Slices::live_lanes(const Slice& slice) const {
  LaneMask lanes = 0;
  if (slice.place == Slice::kFinished) return lanes;
  for (const Stop::Group& group : stop_of(slice).groups) lanes |= read_at<LaneMask>(&slice, group.mask);
  return lanes;
}

engine::Block::BarrierCount Slices::votes_of(const Slice& slice) const {
  if (slice.place == Slice::kFinished || kernel_.op_of(stop_of(slice).groups[0].origin).result_count == 0) return {};
  return {static_cast<uint32_t>(std::popcount(slice.lanes)), static_cast<uint32_t>(std::popcount(slice.votes))};
}

void Slices::count_votes() {
  context_.barrier_count = {};
  for (size_t index = 0; index < count_; ++index) {
    const auto [threads, votes] = votes_of((*this)[index]);
    context_.barrier_count.threads += threads;
    context_.barrier_count.votes += votes;
  }
}

void Slices::take_detour(Context* context, Slice* slice, uint32_t detour, uint32_t lanes) {
  Slices& self = *static_cast<Slices*>(context->runner);
  try {
    return self.interpret(*slice, detour, lanes);
  } catch (...) {
    self.failure_ = std::current_exception();
  }
  std::longjmp(self.escape_, 1);
}

void Slices::interpret(Slice& slice, uint32_t index, LaneMask lanes) {
  const InterpreterCall& detour = layout_.detours[index];
  const engine::Op& op = kernel_.staged_op(index);
  const auto first = static_cast<int>(slice.first_lane);
  Warp& warp = warps_[slice.warp].warp();
  warp.bank(Bank::Staging) = context_.staging.data();
  for (const auto& [operand, shape] : detour.packed) {
    for (const int lane : engine::each_of(lanes))
      warp.write(op.operands[operand], first + lane, lane_of(shape, context_.parts[operand], nullptr, false, lane));
  }
  const bool moves_local =
      sizes_.interleaved_local != 0 && op.site->access && op.site->access->space == ptx::Space::Local;
  const size_t local_stride = warp.local_stride;
  if (moves_local) copy_local_memory(slice, true);
  warps_[slice.warp].run_alone(op, kernel_.calls_to(detour.origin), lanes << first);
  if (moves_local) copy_local_memory(slice, false);
  if (warp.local_stride != local_stride) find_local_memory();
  if (!detour.windows.empty()) open_windows(detour, warp, warp.address_of(op, first + engine::first_lane(lanes)));
}

void Slices::copy_local_memory(Slice& slice, bool to_interpreter) {
  auto* interleaved = reinterpret_cast<uint32_t*>(reinterpret_cast<std::byte*>(&slice) + sizes_.interleaved_local);
  for (size_t word = 0; 4 * word < sizes_.local_bytes; ++word) {
    for (size_t lane = 0; std::cmp_less(lane, sizes_.width); ++lane, ++interleaved) {
      uint32_t& own = reinterpret_cast<uint32_t*>(slice.local + lane * slice.local_stride)[word];
      to_interpreter ? own = *interleaved : * interleaved = own;
    }
  }
}

// The range of the first parameter that may be a pointer.
void Slices::find_main_range(const engine::Launch& launch) {
  for (size_t offset = 0; offset + sizeof(uint64_t) <= launch.parameters.size() && stretch_.size == 0;
       offset += sizeof(uint64_t))
    use_as_main_range(launch.memory->stretch_around(read_at<uint64_t>(launch.parameters.data(), offset), Right::Write));
}

// Most kernels have all their buffers in one contiguous range, so the first range found is given to every window.
void Slices::use_as_main_range(const engine::AddressSpace::Pages& stretch) {
  stretch_ = stretch;
  for (size_t i = 0; i < layout_.windows.size(); ++i) windows_[i] = window_onto(stretch, layout_.windows[i]);
  constexpr unsigned kShift = std::countr_zero<uint64_t>(MainRange::kSpread);
  const Window inner = window_onto(stretch, {MainRange::kMargin + MainRange::kSpread, kShift});
  if (inner.count != 0) context_.main_range = {inner.start, inner.count << kShift, inner.contents};
}

void Slices::open_windows(const InterpreterCall& detour, const Warp& warp, uint64_t address) {
  const engine::Access& access = *kernel_.op_of(detour.origin).site->access;
  engine::AddressSpace::Pages found = stretch_;
  if (address - stretch_.address >= stretch_.size && address < engine::kSharedWindow) {
    found = warp.memory->stretch_around(address, Right::Write);
    if (stretch_.size == 0 && found.size != 0) use_as_main_range(found);
    if (found.size != 0) stretch_ = found;
    if (found.size == 0 && access.kind == engine::Access::Kind::Load)
      found = warp.memory->stretch_around(address, Right::Read);
  }
  // A generic address of shared memory must stay a fault for an access to global memory.
  for (const engine::Block& block : warp.block->cluster) {
    const uint64_t start = engine::kSharedWindow + block.shared_origin();
    if (address - start < block.shared.size() && access.space == ptx::Space::Generic)
      found = {start, block.shared.size(), block.shared.data()};
  }
  for (const uint32_t i : detour.windows) windows_[i] = window_onto(found, layout_.windows[i]);
}

void Slices::hand_over(size_t warp) {
  Interpreter& interpreter = warps_[warp];
  interpreter.drop_lanes();
  const size_t slices_in_warp = kWarpSize / sizes_.width;
  for (size_t index = warp * slices_in_warp; index < std::min((warp + 1) * slices_in_warp, count_); ++index) {
    Slice& slice = (*this)[index];
    if (slice.place == Slice::kFinished) continue;
    if (sizes_.interleaved_local != 0) copy_local_memory(slice, true);
    for (const Stop::Group& group : stop_of(slice).groups) {
      const auto lanes = read_at<LaneMask>(&slice, group.mask);
      if (lanes == 0) continue;
      const Interpreter::Calls calls = kernel_.calls_to(group.origin);
      const engine::Frame& frame = interpreter.add_lanes(kernel_.op_of(group.origin), calls, lanes << slice.first_lane);
      for (const uint32_t variable : group.variables) {
        // A register that a function may read before it writes it is live outside that function too.
        const Interpreter::Calls own = kernel_.inlined_call(layout_.saved[variable].call);
        if (std::ranges::mismatch(own, calls).in1 == own.end()) restore(layout_.saved[variable], slice, lanes, frame);
      }
    }
  }
}

void Slices::restore(const Saved& saved, const Slice& slice, LaneMask lanes, const engine::Frame& innermost) const {
  const engine::Frame* frame = &innermost;
  while (frame->depth > kernel_.inlined_call(saved.call).size()) frame = frame->caller;
  const void* vector = reinterpret_cast<const std::byte*>(&slice) + saved.vector;
  const size_t size = saved.home.wide ? 8 : 4;
  for (const int lane : engine::each_of(lanes)) {
    uint64_t bits = lane_of(saved.shape, read_at<Parts>(&slice, saved.parts), vector, saved.home.wide, lane);
    if (saved.loose)
      bits = std::bit_cast<uint32_t>(engine::canonical(std::bit_cast<float>(static_cast<uint32_t>(bits))));
    std::memcpy(frame->registers.data() + saved.home.offset + (slice.first_lane + lane) * size, &bits, size);
  }
}

}  // namespace warpwise::jit
