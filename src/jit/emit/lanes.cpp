// Accesses that go lane by lane. Single lanes are quicker to reach in memory than in a vector register, so the offsets
// and values pass through scratch vectors: first the offsets, and then one for each element.
#include "jit/emit/access_emitter.h"
#include "jit/emit/transposed_load.h"

namespace warpwise::jit {

Term AccessEmitter::scratch(size_t index) {
  return machine_.in_context(offsetof(Context, staging) + index * Context::kStagingBytes);
}

Term AccessEmitter::in_scratch(size_t index, Type type, const Term& lane) {
  return ir_.offset(scratch(index), ir_.binary("mul", lane, type.bits / 8));
}

Term AccessEmitter::place_of(const Places& places, const Term& lane) {
  Term offset = lane;
  if (places.offsets) {
    const Type type = places.offsets.type.with_lanes(0);
    offset = ir_.resized(ir_.load(type, in_scratch(0, type, lane)), 64, places.signed_offsets);
  }
  return ir_.offset(places.base, ir_.binary("mul", offset, places.scale));
}

Term AccessEmitter::element_at(const Term& place, int index) {
  const int64_t offset = index * element_bytes_;
  return ir_.offset(place, is_interleaved_ ? (offset & ~3) * width_ + (offset & 3) : offset);
}

void AccessEmitter::for_each_running_lane(const std::function<void(const Term& lane)>& visit) {
  const Cell left = ir_.cell(kWord);
  const Label next = ir_.label();
  ir_.set(left, machine_.mask().bits);
  ir_.jump(next);
  ir_.place(next);
  const Term lanes = ir_.get(left);
  visit(ir_.resized(ir_.intrinsic("cttz", {lanes, constant(kBool, 1)}), 64));
  ir_.set(left, ir_.binary("and", lanes, ir_.binary("sub", lanes, 1)));
  ir_.require(ir_.binary("icmp eq", ir_.get(left), 0), next, Odds::Even);
}

// The processor's indices are signed.
Term AccessEmitter::pointers_to(const Places& places, int index) {
  const Term base = element_at(places.base, index);
  if (places.signed_offsets || places.offsets.type.bits == 64 || access_.space == ptx::Space::Shared)
    return ir_.indexed(base, places.offsets, places.scale);
  return ir_.indexed(ir_.offset(base, places.scale * (int64_t{1} << 31)), ir_.binary("xor", places.offsets, INT32_MIN),
                     places.scale);
}

void AccessEmitter::move_by_processor(const Places& places) {
  const Term running = machine_.is_true(machine_.mask().lanes);
  std::vector<Term> elements;
  for (int i = 0; i < count_; ++i) {
    access_.kind == Kind::Load ? elements.push_back(ir_.gather(element_, pointers_to(places, i), running))
                               : ir_.scatter(stored_element(i, true), pointers_to(places, i), running);
  }
  finish(elements);
}

std::vector<Term> AccessEmitter::load_words(const Places& places, unsigned words) {
  if (places.offsets) ir_.store(places.offsets, scratch(0));
  return load_transposed(ir_, width_, words, [&](unsigned lane) { return place_of(places, constant(kWide, lane)); });
}

void AccessEmitter::move_lanes(const Places& places) {
  if (access_.kind == Kind::Load && element_bytes_ == 4 && (count_ == 2 || count_ == 4) && unrolls_ && !is_interleaved_)
    return finish(load_words(places, count_));
  // It runs as fast as code for each lane, and compiles much sooner.
  if (places.offsets && element_bytes_ >= 4 && width_ > 1 &&
      (access_.kind == Kind::Load ? has_fast_gathers() : access_.kind == Kind::Store && has_recent_avx512()))
    return move_by_processor(places);
  if (places.offsets) ir_.store(places.offsets, scratch(0));
  access_.kind == Kind::Load ? gather(places) : change_lanes(places, true);
}

// Loading every lane is quicker than a loop over those that run, unless they are few.
void AccessEmitter::gather(const Places& places) {
  const Mask& mask = machine_.mask();
  std::vector<Term> elements(count_, {element_.with_lanes(width_), "poison"});
  if (unrolls_) {
    const Label few = ir_.label();
    if (!mask.is_full)
      ir_.require(ir_.binary("icmp ugt", ir_.intrinsic("ctpop", {mask.bits}), width_ / 8), few, Odds::Even);
    for (unsigned lane = 0; lane < width_; ++lane) {
      const Term place = place_of(places, constant(kWide, lane));
      for (int i = 0; i < count_; ++i)
        elements[i] = ir_.with_element(elements[i], static_cast<int>(lane), ir_.load(element_, element_at(place, i)));
    }
    finish(elements);
    if (mask.is_full) return;
    ir_.place(few);
  }
  for_each_running_lane([&](const Term& lane) {
    const Term place = place_of(places, lane);
    for (int i = 0; i < count_; ++i)
      ir_.store(ir_.load(element_, element_at(place, i)), in_scratch(1 + i, element_, lane));
  });
  for (int i = 0; i < count_; ++i) elements[i] = ir_.load(element_.with_lanes(width_), scratch(1 + i));
  finish(elements);
}

// Stores and atomics go in the order of the lanes, as the interpreter's do.
void AccessEmitter::change_lanes(const Places& places, bool may_be_whole) {
  for (int i = 0; i < value_count_; ++i) {
    if (!stores_uniform_values()) ir_.store(stored_element(i, true), scratch(1 + i));
  }
  const auto finish_lanes = [&] {
    access_.kind == Kind::Atomic ? finish({ir_.load(element_.with_lanes(width_), scratch(kOldValues))}) : finish();
  };
  const bool is_private = access_.kind != Kind::Atomic || access_.space == ptx::Space::Shared;
  if (!is_private && !places.offsets && places.scale == 0) {  // All lanes share one locked instruction.
    update_in_loop(element_, places.base, [&](const Term& old) {
      const Places copy{scratch(kPrivateCopy), {}, 0};
      ir_.store(old, copy.base);
      for_each_running_lane([&](const Term& lane) { change_lane(copy, lane, true); });
      return ir_.load(element_, copy.base);
    });
    return finish_lanes();
  }
  if (may_be_whole && unrolls_ && is_private) {
    const Label partly = ir_.label();
    if (!machine_.mask().is_full) ir_.require(is_whole(machine_.mask()), partly, Odds::Even);
    for (unsigned lane = 0; lane < width_; ++lane) change_lane(places, constant(kWide, lane), true);
    finish_lanes();
    if (machine_.mask().is_full) return;
    ir_.place(partly);
  }
  for_each_running_lane([&](const Term& lane) { change_lane(places, lane, is_private); });
  finish_lanes();
}

void AccessEmitter::change_lane(const Places& places, const Term& lane, bool is_private) {
  const Term place = place_of(places, lane);
  std::vector<Term> values;
  for (int i = 0; i < value_count_; ++i) {
    values.push_back(stores_uniform_values() ? stored_element(i, false)
                                             : ir_.load(element_, in_scratch(1 + i, element_, lane)));
    if (access_.kind == Kind::Store) ir_.store(values[i], element_at(place, i));
  }
  if (access_.kind == Kind::Store) return;
  const Term old = update(place, values, is_private);
  if (node_.polls) ir_.store(old, in_scratch(kOldValues, element_, lane));  // Else nothing reads the result.
}

}  // namespace warpwise::jit
