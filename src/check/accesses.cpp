#include "check/accesses.h"

#include <cstring>

#include "check/async_copies.h"
#include "check/barriers.h"
#include "check/handoffs.h"
#include "engine/fault.h"
#include "engine/lane_addresses.h"

namespace warpwise::check {
namespace {

using engine::each_of;
using engine::kWarpSize;
using engine::Op;
using engine::RangeAccess;
using records::Event;
using Kind = engine::Access::Kind;
using Order = engine::Ordering::Order;
using Role = engine::Ordering::Role;
using Offsets = std::array<uint64_t, kWarpSize>;

// A search that runs off its array would never find its end among the zeros that it is given.
constexpr uint64_t kMaxRefusals = 1 << 20;

// The lanes whose offsets are aligned and at most `last`.
LaneMask lanes_within(const Offsets& offsets, LaneMask lanes, uint64_t last, uint64_t alignment) {
  uint64_t beyond = 0;
  uint64_t bits = 0;
  for (const uint64_t offset : offsets) {
    beyond |= last - offset;
    bits |= offset;
  }
  if ((beyond | bits) >> 63 == 0 && (bits & (alignment - 1)) == 0) return lanes;
  LaneMask within = 0;
  for (const int lane : each_of(lanes)) {
    within |= offsets[lane] <= last && (offsets[lane] & (alignment - 1)) == 0 ? 1U << lane : 0;
  }
  return within;
}

bool moves_registers(const Op& op) { return op.site->dataflow.rule == engine::Dataflow::Rule::Moves; }

uint64_t bits_of_bytes(unsigned bytes) {
  uint64_t bits = 0;
  for (const int byte : each_of(bytes)) bits |= uint64_t{0xFF} << 8 * byte;
  return bits;
}

uint8_t bytes_of_bits(uint64_t bits, unsigned size) {
  unsigned bytes = 0;
  for (unsigned byte = 0; byte < size; ++byte) bytes |= (bits >> 8 * byte & 0xFF) != 0 ? 1U << byte : 0;
  return bytes;
}

// Memory has a mark for each byte. One that is partly set, as by the first of its bit fields, counts as known.
ByteMarks to_bytes(uint64_t unknown, uint64_t computed, unsigned size) {
  const uint8_t computed_bytes = bytes_of_bits(computed, size);
  return {static_cast<uint8_t>((~bytes_of_bits(~unknown, size) & ((1U << size) - 1)) | computed_bytes), computed_bytes};
}

}  // namespace

Validity& local_validity(WarpState& state, int lane, uint64_t size) {
  state.locals.resize(kWarpSize);
  Validity& validity = state.locals[lane];
  if (validity.size() < size) validity.grow(2 * size);
  return validity;
}

Validity& Accesses::validity_of(const Target& target, int lane) {
  if (target.object != nullptr) return target.object->validity;
  return local_validity(*focus_.warp_state, lane, focus_.warp->frame->local_top);
}

const Origin* Accesses::origin_of(Site& site, const Target& target, uint64_t offset, bool was_stored) {
  const Origin* stored = target.object != nullptr ? target.object->stored_origin : focus_.warp_state->local_origin;
  if (was_stored && stored != nullptr) return stored;
  static const Identity kLocal{{records::Memory::Kind::Local}};
  return values_.origin_at(site, records::Problem::UnwrittenMemory,
                           target.object != nullptr ? target.object->identity : kLocal, offset);
}

void Accesses::load_marks(Site& site, const Target& target, int lane, uint64_t offset, Loaded& loaded) {
  const Op& op = *site.op;
  const Validity& validity = validity_of(target, lane);
  const unsigned size = op.site->access->size / op.result_count;
  for (size_t i = 0; i < op.result_count; ++i) {
    const ByteMarks bytes = validity.read(offset + i * size, size);
    if (bytes.unknown == 0) continue;
    loaded.resize(op.result_count);
    loaded[i].unknown[lane] = bits_of_bytes(bytes.unknown);
    loaded[i].computed[lane] = bits_of_bytes(bytes.computed);
    loaded[i].origin = origin_of(site, target, offset + i * size, bytes.stored != 0);
  }
}

void Accesses::store_marks(Site& site, const Target& target, int lane, uint64_t offset) {
  const Op& op = *site.op;
  const unsigned size = op.site->access->size / value_count(op);
  const bool is_global = target.object != nullptr && target.owner == nullptr;
  for (size_t i = 0; i < value_count(op); ++i) {
    ByteMarks bytes;
    if (engine::has_lane(values_.unknown_lanes(op.source(1 + i)), lane)) {
      const Marks& marks = values_.marks_of(op.source(1 + i));
      bytes = to_bytes(marks.unknown[lane], marks.computed[lane], size);
      if (is_global && bytes.computed != 0) values_.report_use(site, Event::Action::Write, lane, *marks.origin);
      if (is_global && (bytes.computed != 0 || target.object->is_trusted)) bytes = {};
      if (bytes.unknown != 0) {
        (target.object != nullptr ? target.object->stored_origin : focus_.warp_state->local_origin) = marks.origin;
      }
    }
    validity_of(target, lane).write(offset + i * size, size, bytes);
  }
}

void Accesses::check_validity(Site& site, const Target& target, LaneMask lanes, const Offsets& offsets,
                              Loaded& loaded) {
  const Op& op = *site.op;
  const engine::Access& access = *op.site->access;
  if (access.kind == Kind::Store && moves_registers(op)) {
    LaneMask unknown = 0;
    for (size_t i = 0; i < value_count(op); ++i) unknown |= values_.unknown_lanes(op.source(1 + i)) & lanes;
    for (const int lane : each_of(unknown)) store_marks(site, target, lane, offsets[lane]);
    lanes &= ~unknown;
  }
  if (target.object != nullptr && target.object->validity.is_all_known()) return;

  for (const int lane : each_of(lanes)) {
    Validity& validity = validity_of(target, lane);
    const uint64_t offset = offsets[lane];
    if (access.kind == Kind::Store) {
      validity.set_known(offset, access.size);
    } else if (!validity.is_known(offset, access.size)) {
      if (access.kind == Kind::Load || site.ordering().role == Role::Exchange) {
        load_marks(site, target, lane, offset, loaded);
      } else {
        const bool was_stored = validity.read(offset, std::min<unsigned>(access.size, 8)).stored != 0;
        values_.report_use(site, Event::Action::Atomic, lane, *origin_of(site, target, offset, was_stored));
      }
      if (access.kind == Kind::Atomic) validity.set_known(offset, access.size);
    }
  }
}

void Accesses::check_order(const Reach& reach, BlockState* owner) {
  const bool hands_off = reach.ordering.is_strong() || reach.site.ordering().is_strong();
  if (hands_off) acquire_through(focus_, reach, owner);
  if (!reach.object.in_flight.empty()) check_awaited(focus_, reach);
  if (!reach.object.senders.empty() && reach.kind != Kind::Load) check_not_being_sent(focus_, reach, *owner);
  races_.check(reach);
  if (hands_off) release_through(focus_, reach, owner);
}

void Accesses::check_used_elements(const Reach& whole, BlockState* owner) {
  const size_t count = whole.site.op->result_count;
  Offsets offsets{};
  for (const int element : each_of(~whole.site.traits().unused_results & ((1U << count) - 1))) {
    Reach part = whole;
    part.size /= count;
    part.offsets = offsets.data();
    for (const int lane : each_of(whole.lanes)) offsets[lane] = whole.offsets[lane] + element * part.size;
    check_order(part, owner);
  }
}

// Takes the lanes an object at a time. Gives those that are refused.
LaneMask Accesses::check_lanes(Site& site, const engine::Warp& warp, Loaded& loaded) {
  const Op& op = *site.op;
  const engine::Access& access = *op.site->access;
  LaneMask refused = 0;
  Offsets offsets;
  for (LaneMask left = warp.active; left != 0;) {
    const int first = engine::first_lane(left);
    const uint64_t address = warp.address_of(op, first);
    const Target target =
        addresses_.locate(site, first, {access.kind, access.space, address, access.size}, access.size);
    LaneMask lanes = engine::lane_bit(first);
    if (target.kind == Target::Kind::Refused) refused |= lanes;
    if (target.kind == Target::Kind::Local) {
      offsets[first] = address - target.base;
      for (const int lane : each_of(left & ~lanes)) {
        offsets[lane] = offsets[first];
        lanes |= warp.address_of(op, lane) == address ? engine::lane_bit(lane) : 0;
      }
      check_validity(site, target, lanes, offsets, loaded);
    }
    if (target.kind == Target::Kind::Object) {
      // The object itself may be less aligned than the access.
      if (target.base % access.size == 0) {
        engine::find_addresses(warp, op, target.base, offsets);
        lanes = lanes_within(offsets, left, target.object->size() - access.size, access.size);
      } else {
        offsets[first] = address - target.base;
      }
      const Reach reach{*target.object, site,  access.kind,   site.ordering_in(*target.object),
                        access.size,    lanes, offsets.data()};
      op.result_count > 1 && site.traits().unused_results != 0 ? check_used_elements(reach, target.owner)
                                                               : check_order(reach, target.owner);
      if (reach.ordering.role == Role::AsyncCopy) note_async_copy(focus_, reach);
      check_validity(site, target, lanes, offsets, loaded);
      if (access.kind != Kind::Load) note_step(focus_, site);
    }
    left &= ~lanes;
  }
  return refused;
}

void Accesses::perform(engine::Warp& warp, const Op& op, engine::Handler handler) {
  if (!values_.is_clear()) {
    values_.require_known(op, op.source(0), Event::Action::Address);
    for (size_t i = 1; i < op.source_count() && !moves_registers(op); ++i) {
      const bool is_atomic = op.site->access->kind == Kind::Atomic;
      values_.require_known(op, op.source(i), is_atomic ? Event::Action::Atomic : Event::Action::Address,
                            is_atomic ? 8 * op.site->access->size : 64);
    }
  }
  Loaded loaded;
  const LaneMask refused = check_lanes(focus_.site_of(op), warp, loaded);
  for (size_t i = 0; i < op.result_count; ++i) {
    loaded.empty() ? values_.set_known(op.result(i), warp.active) : values_.set(op.result(i), warp.active, loaded[i]);
  }

  if (refused != 0) return run_without(warp, op, handler, refused);
  if (focus_.world.progress.is_suspicious() && op.site->access->kind != Kind::Load) {
    return run_watching_memory(warp, op, handler);
  }
  handler(op, warp);
}

// A thread's own local memory is part of its state, and no news to the others.
void Accesses::run_watching_memory(engine::Warp& warp, const Op& op, engine::Handler handler) {
  const engine::Access& access = *op.site->access;
  std::array<const std::byte*, kWarpSize> places{};
  std::array<std::array<std::byte, 32>, kWarpSize> before;
  for (const int lane : each_of(warp.active)) {
    const auto [space, address] = engine::resolve(access.space, warp.address_of(op, lane));
    places[lane] = space != ptx::Space::Local ? warp.find_range(space, address, access.size, lane) : nullptr;
    if (places[lane] != nullptr) std::memcpy(before[lane].data(), places[lane], access.size);
  }
  handler(op, warp);
  for (const int lane : each_of(warp.active)) {
    if (places[lane] != nullptr && std::memcmp(before[lane].data(), places[lane], access.size) != 0) {
      return focus_.world.progress.note_change();
    }
  }
}

void Accesses::run_without(engine::Warp& warp, const Op& op, engine::Handler handler, LaneMask refused) {
  if (++focus_.warp_state->refusals == kMaxRefusals) {
    has_refused_range_ = true;
    throw engine::Fault(engine::Fault::Kind::IllegalAddress, "a warp has made a million bad accesses, and is stopped");
  }
  const LaneMask active = std::exchange(warp.active, warp.active & ~refused);
  if (warp.active != 0) handler(op, warp);
  warp.active = active;
  for (size_t i = 0; i < op.result_count; ++i) {
    engine::Operand result = op.result(i);
    result.bank = engine::Bank::Frame;
    for (const int lane : each_of(refused)) warp.write(result, lane, 0);
  }
}

void Accesses::check_range(Site& site, int lane, const RangeAccess& range) {
  const Target target = addresses_.locate(site, lane, range, 1);
  has_refused_range_ |= target.kind == Target::Kind::Refused;
  if (target.kind != Target::Kind::Object && target.kind != Target::Kind::Local) return;
  Offsets offsets;
  const uint64_t offset = offsets[lane] = range.address - target.base;
  if (target.object != nullptr) {
    const bool signals = range.purpose == RangeAccess::Purpose::Signal;
    const Order order = range.kind != Kind::Atomic ? Order::Weak : signals ? Order::Release : Order::Relaxed;
    const Reach reach{*target.object, site, range.kind, {order, Scope::Device}, range.size, 1U << lane, offsets.data()};
    check_order(reach, target.owner);
    if (target.owner != nullptr && site.ordering().role == Role::BulkStore) note_bulk_store(focus_, reach);
    if (target.owner != nullptr && signals) {
      signal_bulk_copy(focus_, target.owner->mbarriers[target.object->address + offset]);
    } else if (target.owner != nullptr && range.kind != Kind::Load && site.traits().names_mbarrier) {
      focus_.unsignalled.push_back({target.object, offset, range.size});
    }
  }
  Validity& validity = validity_of(target, lane);
  if (range.kind != Kind::Load) {
    validity.set_known(offset, range.size);
    focus_.world.progress.note_change();
  } else if (range.purpose == RangeAccess::Purpose::Argument && !validity.is_known(offset, range.size)) {
    const bool was_stored = validity.read(offset, 1).stored != 0;
    values_.report_use(site, Event::Action::Argument, lane, *origin_of(site, target, offset, was_stored));
  }
}

void Accesses::carry_validity(Site& site, int lane, const RangeAccess& to, const RangeAccess& from) {
  if (has_refused_range_) return;
  const Target source = addresses_.locate(site, lane, from, 1);
  if (source.object == nullptr || source.object->validity.is_known(from.address - source.base, from.size)) return;
  const Target target = addresses_.locate(site, lane, to, 1);
  if (target.object == nullptr || target.object->is_trusted) return;
  target.object->validity.copy(to.address - target.base, source.object->validity, from.address - source.base, to.size);
  target.object->stored_origin = source.object->stored_origin;
}

}  // namespace warpwise::check
