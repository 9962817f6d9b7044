#include "jit/emit/bounds.h"

#include <algorithm>

namespace warpwise::jit {

using ptx::Space;

Bounds::Bounds(Machine& machine, const Node& node)
    : machine_(machine),
      ir_(machine.ir()),
      node_(node),
      access_(*node.access),
      immediate_(node.immediate),
      shift_(std::countr_zero(access_.size)) {}

Bounds::WindowFields Bounds::add_window(uint64_t bytes) {
  std::vector<Reach>& all = machine_.layout().windows;
  const size_t place = sizeof(Context) + all.size() * sizeof(Window);
  windows_.push_back(all.size());
  all.push_back({bytes, shift_});
  return {ir_.load(kWide, machine_.in_context(place + offsetof(Window, start))),
          ir_.load(kWide, machine_.in_context(place + offsetof(Window, count))),
          ir_.load(kPointer, machine_.in_context(place + offsetof(Window, contents)))};
}

// A rotation, so that an offset that is not aligned comes out too large.
Term Bounds::in_units(const Term& offset) {
  return shift_ == 0 ? offset : ir_.intrinsic("fshr", {offset, offset, constant(offset.type, shift_)});
}

bool Bounds::is_proven(int64_t bytes, uint32_t limit) const {
  const Range& range = machine_.plan().ranges[node_.address];
  if (access_.space == Space::Generic || (access_.space == Space::Shared && machine_.plan().program.is_in_clusters))
    return false;
  return range.zeros >= shift_ && immediate_ % access_.size == 0 && immediate_ >= -static_cast<int64_t>(range.low) &&
         immediate_ <= limit - bytes - static_cast<int64_t>(range.high);
}

void Bounds::require_no_wrap(const Item& address, Label otherwise) {
  const bool is_signed = address.shape.signed_index;
  const int64_t span = address.shape.stride * (machine_.width() - 1);
  const int64_t edge = span > 0 ? (is_signed ? INT32_MAX : UINT32_MAX) : (is_signed ? INT32_MIN : 0);
  const char* test = span > 0 ? (is_signed ? "icmp sle" : "icmp ule") : (is_signed ? "icmp sge" : "icmp uge");
  ir_.require(ir_.binary(test, address.lanes, edge - span), otherwise);
}

Places Bounds::strided(const Item& address, int64_t bytes, Label otherwise) {
  if (address.shape.kind == Shape::Kind::Scaled) require_no_wrap(address, otherwise);
  if (access_.space == Space::Shared) return in_shared(address, bytes, {}, otherwise);
  const int64_t span = address.shape.step() * (machine_.width() - 1);
  const int64_t lowest = std::min<int64_t>(span, 0);
  const WindowFields window = add_window(std::abs(span) + bytes);
  const Term offset =
      ir_.binary("sub", ir_.binary("add", machine_.first_lane_of(address), immediate_ + lowest), window.start);
  ir_.require(ir_.binary("icmp ult", in_units(offset), window.count), otherwise);
  return {ir_.offset(ir_.offset(window.contents, offset), -lowest), {}, address.shape.step()};
}

// One test covers the batch's accesses of this size from the same address.
Places Bounds::in_shared(const Item& address, int64_t bytes, std::span<const Node> batch, Label otherwise) {
  const int64_t stride = address.shape.step();
  const Term first = within_block(machine_.first_lane_of(address));
  const Term shared = machine_.from_context(kPointer, offsetof(Context, shared));
  const uint32_t limit = machine_.plan().program.shared_bytes;
  // An address's range holds for the lanes that are not running only if analysis found its stride, not a run-time test.
  if (!machine_.plan().shapes[node_.address].has_vector() && is_proven(bytes, limit))
    return {ir_.offset(ir_.offset(shared, ir_.resized(first, 64)), immediate_), {}, stride};

  int64_t lowest = immediate_;
  int64_t highest = immediate_;
  for (const Node& other : batch) {
    if (!other.access || other.address != node_.address || other.access->size != access_.size) continue;
    lowest = std::min(lowest, other.immediate);
    highest = std::max(highest, other.immediate);
  }
  const int64_t span = stride * (machine_.width() - 1);
  lowest += std::min<int64_t>(span, 0);
  const int64_t extent = highest + std::max<int64_t>(span, 0) + bytes - lowest;
  const Term start = ir_.binary("add", first, lowest);
  ir_.require(ir_.binary("icmp ult", in_units(start), extent <= limit ? ((limit - extent) >> shift_) + 1 : 0),
              otherwise);
  return {ir_.offset(ir_.offset(shared, ir_.resized(start, 64)), immediate_ - lowest), {}, stride};
}

// In a cluster, a shared address has its block's rank. Those of other blocks fail the test.
Term Bounds::within_block(const Term& addresses) {
  if (access_.space != Space::Shared || !machine_.plan().program.is_in_clusters) return addresses;
  const Term origin = machine_.from_context(kWord, offsetof(Context, shared_origin));
  return ir_.binary("sub", addresses, ir_.splat(origin, addresses.type.lanes));
}

// For a scalar or a vector. The lanes that are not running get zero.
Term Bounds::offsets_below(const Term& addresses, uint32_t limit, Label otherwise) {
  const bool is_vector = addresses.type.lanes != 0;
  Term offsets = ir_.binary("add", addresses, immediate_);
  if (is_vector) offsets = machine_.in_running(offsets, constant(offsets.type, 0));
  if (!is_proven(access_.size, limit)) {
    const Term fits = ir_.binary("icmp ult", in_units(offsets), limit >> shift_);
    ir_.require(is_vector ? machine_.holds_in_running(fits) : fits, otherwise);
  }
  return ir_.resized(offsets, 32);
}

Term Bounds::local_offsets(const Item& address, Label otherwise) {
  const Term addresses = address.shape.is_uniform() ? address.base : machine_.vector_of(address);
  return offsets_below(access_.space == Space::Local ? addresses : ir_.binary("sub", addresses, engine::kLocalWindow),
                       machine_.plan().program.local_bytes, otherwise);
}

Places Bounds::in_local(const Item& address, Label otherwise) {
  const Term offsets = local_offsets(address, otherwise);
  const Term local = ir_.load(kPointer, machine_.in_slice(offsetof(Slice, local)));
  if (machine_.width() == 1) return {ir_.offset(local, ir_.resized(offsets, 64))};
  const Term stride = ir_.splat(ir_.load(kWord, machine_.in_slice(offsetof(Slice, local_stride))), machine_.width());
  const Term starts = ir_.binary("mul", stride, constant_vector(stride.type, [](int lane) { return lane; }));
  return {local, ir_.binary("add", offsets.type.lanes == 0 ? ir_.splat(offsets, machine_.width()) : offsets, starts)};
}

// The window becomes a range of indices, so that the vectors need only 32 bits a lane.
Places Bounds::indexed(const Item& address, Label otherwise) {
  const Shape& shape = address.shape;
  const WindowFields window = add_window(access_.size);
  const Term offset = ir_.binary("sub", ir_.binary("add", address.base, immediate_), window.start);
  const Term last = ir_.binary("shl", ir_.binary("sub", window.count, 1), shift_);
  const auto in_indices = [&](const Term& bytes) {
    return ir_.binary("ashr", bytes, std::countr_zero<uint64_t>(shape.scale));
  };
  const Term low = ir_.intrinsic("smax", {ir_.binary("sub", constant(kWide, 0), in_indices(offset)),
                                          constant(kWide, shape.signed_index ? INT32_MIN : 0)});
  const Term high = ir_.intrinsic("smin", {in_indices(ir_.binary("sub", last, offset)),
                                           constant(kWide, shape.signed_index ? INT32_MAX : UINT32_MAX)});
  const Term is_aligned = ir_.binary("icmp eq", ir_.binary("and", offset, access_.size - 1), 0);
  ir_.require(ir_.binary("and", is_aligned, ir_.binary("icmp sle", low, high)), otherwise);

  const auto in_lanes = [&](const Term& wide) { return ir_.splat(ir_.resized(wide, 32), machine_.width()); };
  const Term above_low = ir_.binary("sub", address.lanes, in_lanes(low));
  ir_.require(machine_.holds_in_running(ir_.binary("icmp ule", above_low, in_lanes(ir_.binary("sub", high, low)))),
              otherwise);
  return {ir_.offset(window.contents, offset), machine_.in_running(address.lanes, in_lanes(low)), shape.scale,
          shape.signed_index};
}

Places Bounds::scattered(const Item& address, Label otherwise) {
  const Program& program = machine_.plan().program;
  if (access_.space == Space::Shared) {
    return {machine_.from_context(kPointer, offsetof(Context, shared)),
            offsets_below(within_block(machine_.vector_of(address)), program.shared_bytes, otherwise)};
  }
  const Shape& shape = address.shape;
  if (shape.varying_index && shape.scale >= access_.size && std::has_single_bit<uint64_t>(shape.scale))
    return indexed(address, otherwise);

  const WindowFields window = add_window(access_.size);
  const Term start = ir_.splat(ir_.binary("sub", window.start, immediate_), machine_.width());
  const Term offsets = ir_.binary("sub", machine_.vector_of(address), start);
  const Term count = ir_.splat(window.count, machine_.width());
  ir_.require(machine_.holds_in_running(ir_.binary("icmp ult", in_units(offsets), count)), otherwise);
  return {window.contents, machine_.in_running(offsets, constant(offsets.type, 0))};
}

}  // namespace warpwise::jit
