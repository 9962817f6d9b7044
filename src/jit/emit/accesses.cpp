#include <algorithm>
#include <utility>

#include "jit/emit/access_emitter.h"

namespace warpwise::jit {
namespace {

using ptx::Space;

// A load of every second, third or fourth element loads the whole range and picks from it.
constexpr int64_t kMaxDenseStep = 4;

// How far apart the elements of an address's vector are if its lanes access consecutive places. Empty if they cannot.
std::optional<int64_t> unit_stride(const Shape& shape, int64_t size) {
  const int64_t scale = shape.kind == Shape::Kind::Scaled ? shape.scale : 1;
  return scale > 0 && size % scale == 0 ? std::optional(size / scale) : std::nullopt;
}

// The address as it is if its vector rises evenly from `first`.
Item evenly_rising(const Item& address, const Term& first, int64_t stride) {
  Item even = address.shape.kind == Shape::Kind::Scaled ? Item{address.shape, address.base, first} : Item::of(first);
  even.shape.stride = stride;
  even.shape.varying_index = false;
  return even;
}

}  // namespace

AccessEmitter::AccessEmitter(Machine& machine, const Node& node, Machine::Need need)
    : machine_(machine),
      ir_(machine.ir()),
      node_(node),
      access_(*node.access),
      bounds_(machine, node),
      width_(machine.width()),
      is_interleaved_(access_.space == Space::Local && machine.plan().interleaves_local),
      splits_elements_(is_interleaved_ && node.meaning.source.bits == 64),
      element_(kWord.integer(splits_elements_ ? 32 : node.meaning.source.bits)),
      element_bytes_(element_.bits / 8),
      count_(static_cast<int>(access_.size / element_bytes_)),
      value_count_(access_.kind == Kind::Load                      ? 0
                   : node.operation() == Operation::CompareAndSwap ? 2
                                                                   : count_),
      is_rare_(need == Machine::Need::Rare),
      unrolls_(!is_rare_ && machine.plan().unrolls_lanes()) {}

std::vector<Term> AccessEmitter::run() {
  const Item address = machine_.exact(machine_.read(node_.address));
  const Plan& plan = machine_.plan();
  const auto attempt = [&](auto path) {
    const Label otherwise = ir_.label();
    path(otherwise);
    if (ir_.is_target(otherwise)) ir_.place(otherwise);
    return ir_.is_target(otherwise);
  };
  const auto move_local = [&](Label otherwise) {
    const Places places = bounds_.in_local(address, otherwise);
    places.offsets ? move_lanes(places) : move_once(places.base);
  };
  const bool may_fail = attempt([&](Label otherwise) {
    is_interleaved_                 ? move_interleaved(address, otherwise)
    : access_.space == Space::Local ? move_local(otherwise)
                                    : move(address, otherwise);
  });
  if (access_.space == Space::Generic && access_.kind != Kind::Atomic && plan.has_generic_local_addresses)
    attempt(move_local);
  if (may_fail) {
    std::vector<Term> results = machine_.take_detour(node_, Machine::Need::Rare, bounds_.windows());
    ir_.go_to(done_, std::move(results));
  }
  return ir_.meet(done_);
}

Places AccessEmitter::test(std::span<const Node> batch, Label otherwise) {
  const Item address = machine_.exact(machine_.read(node_.address));
  return bounds_.in_batch(address, bytes_for_each_lane(address.shape), batch, otherwise);
}

std::vector<Term> AccessEmitter::run_at(const Places& places) {
  if (width_ == 1 && access_.space != Space::Shared) prefetch_along_walk(places.base);
  if_consecutive(places, [&](const Places& row) { move_vectors(row); });
  places.offsets ? move_lanes(places) : move_evenly(places);
  return ir_.meet(done_);
}

std::vector<Term> AccessEmitter::words_at(const Places& places, unsigned words) {
  if_consecutive(places, [&](const Places& row) {
    std::vector<Term> vectors;
    for (int word = 0; std::cmp_less(word, words); ++word)
      vectors.push_back(ir_.load(kWord.with_lanes(width_), element_at(row.base, word)));
    ir_.go_to(done_, std::move(vectors));
  });
  ir_.go_to(done_, load_words(places, words));
  return ir_.meet(done_);
}

// What `move_row` emits must not fall through.
void AccessEmitter::if_consecutive(const Places& places, const std::function<void(const Places&)>& move_row) {
  if (!places.offsets || access_.size % places.scale != 0 || machine_.plan().loaded.contains(node_.address)) return;
  const Label uneven = ir_.label();
  const Term first = ir_.resized(first_of_rising(places.offsets, access_.size / places.scale, uneven), 64);
  move_row({ir_.offset(places.base, ir_.binary("mul", first, places.scale)), {}, access_.size});
  ir_.place(uneven);
}

std::vector<Term> AccessEmitter::run_with(const Term& word) {
  finish({word});
  return ir_.meet(done_);
}

void AccessEmitter::move(const Item& address, Label otherwise) {
  const Shape& shape = address.shape;
  if (shape.is_uniform() && access_.kind == Kind::Atomic) {
    const Places places = bounds_.strided(address, access_.size, otherwise);
    return width_ == 1 ? move_once(places.base) : change_lanes(places, true);
  }
  if (access_.kind == Kind::Atomic && access_.space != Space::Shared && element_bytes_ >= 4 && !shape.has_vector() &&
      shape.step() == element_bytes_)
    return update_row(bounds_.strided(address, access_.size, otherwise));
  if (access_.kind != Kind::Atomic) {
    if (!shape.has_vector() && shape.step() % access_.size == 0) return move_strided(address, otherwise);
    if (shape.has_vector() && !is_rare_ && !machine_.plan().loaded.contains(node_.address)) {
      try_as_strided(address);
      if (machine_.plan().swizzled.contains(node_.address)) try_as_swizzled(address);
    }
  }
  move_lanes(bounds_.scattered(address, otherwise));
}

void AccessEmitter::finish(std::vector<Term> elements) {
  const bool is_uniform = shape_of_result(machine_.plan(), node_).is_uniform();
  std::vector<Term> results;
  for (size_t i = 0; i < node_.results.size(); ++i) {
    const unsigned bits = machine_.plan().program.variables[node_.results[i]].bits();
    Term result = splits_elements_ ? ir_.binary("or", ir_.resized(elements[2 * i], 64),
                                                ir_.binary("shl", ir_.resized(elements[2 * i + 1], 64), 32))
                                   : ir_.resized(elements[i], bits, node_.meaning.source.is_signed());
    if (result.type.lanes == 0 && !is_uniform) result = ir_.splat(result, width_);
    results.push_back(std::move(result));
  }
  ir_.go_to(done_, std::move(results));
}

bool AccessEmitter::stores_uniform_values() const {
  return std::all_of(node_.sources.begin() + 1, node_.sources.begin() + 1 + value_count_ / (splits_elements_ ? 2 : 1),
                     [&](Id source) { return machine_.plan().shapes[source].is_uniform(); });
}

bool AccessEmitter::moves_whole_vectors(int64_t stride) const {
  if (stride == access_.size) return true;
  if (access_.kind == Kind::Store) return stride == 0 && stores_uniform_values();
  return stride >= 0 && stride <= kMaxDenseStep * element_bytes_;
}

int64_t AccessEmitter::bytes_for_each_lane(const Shape& shape) const {
  return std::max<int64_t>(moves_whole_vectors(shape.step()) ? shape.step() : 0, access_.size);
}

Term AccessEmitter::stored_element(int index, bool as_vector) {
  const Item item = machine_.exact(machine_.read(node_.sources[1 + (splits_elements_ ? index / 2 : index)]));
  const Term whole = as_vector ? machine_.vector_of(item) : item.base;
  return ir_.resized(splits_elements_ && index % 2 != 0 ? ir_.binary("lshr", whole, 32) : whole, element_.bits);
}

// Tests for a regular stride at run time: it often holds where analysis cannot prove it, as after a divergent loop.
Term AccessEmitter::first_of_rising(const Term& vector, int64_t stride, Label uneven) {
  Term first = ir_.element(vector, constant(kWord, 0));
  ir_.require(machine_.holds_in_running(ir_.binary("icmp eq", vector, machine_.rising(first, stride))), uneven,
              Odds::Even);
  return first;
}

void AccessEmitter::try_as_strided(const Item& address) {
  const std::optional<int64_t> stride = unit_stride(address.shape, access_.size);
  if (!stride) return;
  const Label uneven = ir_.label();
  move_strided(evenly_rising(address, first_of_rising(address.lanes, *stride, uneven), *stride), uneven);
  ir_.place(uneven);
}

// Tests whether lane i has element i ^ c of an aligned vector, as in a sorting network or a butterfly.
void AccessEmitter::try_as_swizzled(const Item& address) {
  const std::optional<int64_t> unit = unit_stride(address.shape, access_.size);
  if (count_ != 1 || element_bytes_ < 4 || !unit) return;
  const int64_t stride = *unit;
  const int64_t lane_bits = stride * (width_ - 1);
  const Term first = ir_.element(address.lanes, constant(kWord, 0));
  const Term steps = constant_vector(address.lanes.type, [=](int lane) { return stride * lane; });
  const Label other = ir_.label();
  ir_.require(machine_.holds_in_running(
                  ir_.binary("icmp eq", address.lanes, ir_.binary("xor", ir_.splat(first, width_), steps))),
              other, Odds::Even);
  const Term start = ir_.binary("and", first, ~lane_bits);
  const Places places = bounds_.strided(evenly_rising(address, start, stride), access_.size, other);
  const Term bits = ir_.binary("lshr", first, std::countr_zero<uint64_t>(stride));
  if (access_.kind == Kind::Load) {
    finish({swizzled(ir_.load(element_.with_lanes(width_), places.base), bits)});
  } else {
    const Term running = machine_.mask().is_full ? Term() : swizzled(machine_.mask().lanes, bits);
    store_vectors(swizzled(stored_element(0, true), bits), running, places);
  }
  ir_.place(other);
}

// Lane i gets lane i ^ bits. There is usually just one bit, and the same for many slices.
Term AccessEmitter::swizzled(Term vector, const Term& bits) {
  for (unsigned bit = 1; bit < width_; bit *= 2) {
    JoinPoint next{ir_.label()};
    const Label kept = ir_.label();
    ir_.require(ir_.binary("icmp ne", ir_.binary("and", bits, bit), 0), kept, Odds::Even);
    ir_.go_to(next, {ir_.shuffle(vector, vector, width_, [=](int lane) { return lane ^ bit; })});
    ir_.place(kept);
    ir_.go_to(next, {vector});
    vector = ir_.meet(next).front();
  }
  return vector;
}

void AccessEmitter::move_strided(const Item& address, Label otherwise) {
  move_evenly(bounds_.strided(address, bytes_for_each_lane(address.shape), otherwise));
}

void AccessEmitter::move_evenly(const Places& places) {
  if (width_ > 1 && !moves_whole_vectors(places.scale)) return move_lanes(places);
  places.scale == 0 ? move_once(places.base) : move_vectors(places);
}

void AccessEmitter::move_vectors(const Places& places) {
  if (access_.space == Space::Global) prefetch_for_later(places);
  access_.kind == Kind::Load ? load_vectors(places) : store_vectors(interleaved(0, count_), {}, places);
}

void AccessEmitter::move_once(const Term& place) {
  std::vector<Term> values;
  values.reserve(count_);
  for (int i = 0; i < value_count_; ++i) values.push_back(stored_element(i, false));
  if (access_.kind == Kind::Atomic) return finish({update(place, values, access_.space == Space::Shared)});
  for (int i = 0; i < count_; ++i) {
    const Term at = element_at(place, i);
    access_.kind == Kind::Load ? values.push_back(ir_.load(element_, at)) : ir_.store(values[i], at);
  }
  finish(values);
}

void AccessEmitter::load_vectors(const Places& places) {
  const int64_t step = places.scale / element_bytes_;
  const Term all = ir_.load(element_.with_lanes(width_ * step), places.base);
  std::vector<Term> elements;
  elements.reserve(count_);
  for (int i = 0; i < count_; ++i)
    elements.push_back(step == 1 ? all : ir_.shuffle(all, all, width_, [&](int lane) { return lane * step + i; }));
  finish(elements);
}

// The elements from `first`, in the order that memory has them.
Term AccessEmitter::interleaved(int first, int count) {
  if (count == 1) return stored_element(first, true);
  const int half = count / 2;
  const Term low = interleaved(first, half);
  const Term high = interleaved(first + half, half);
  return ir_.shuffle(low, high, width_ * count, [&](int at) {
    return at / count * half + at % half + (at % count < half ? 0 : int64_t{width_} * half);
  });
}

// Masked stores are slow on many processors, so they are kept for slices that need them.
void AccessEmitter::store_vectors(const Term& values, Term running, const Places& places) {
  const Mask& mask = machine_.mask();
  const Label partly = ir_.label();
  if (!mask.is_full) ir_.require(is_whole(mask), partly, Odds::Even);
  ir_.store(values, places.base);
  finish();
  if (mask.is_full) return;

  ir_.place(partly);
  // From the bits, so that whole slices need no vector for their mask.
  if (!running) running = machine_.mask_of_bits(mask.bits).lanes;
  if (count_ == 1 && access_.space == Space::Shared) {  // No other host thread can be using it.
    ir_.store(ir_.select(machine_.is_true(running), values, ir_.load(values.type, places.base)), places.base);
  } else if (count_ == 1 && element_bytes_ >= 4) {
    ir_.store_masked(values, places.base, machine_.is_true(running));
  } else {
    return change_lanes(places, false);
  }
  finish();
}

Term AccessEmitter::is_whole(const Mask& mask) { return ir_.binary("icmp eq", mask.bits, machine_.full_mask().bits); }

std::optional<std::vector<Term>> emit_access(Machine& machine, const Node& node, Machine::Need need) {
  if (node.operation() == Operation::Opaque || node.access->space == Space::Param) return std::nullopt;
  const Shape& shape = machine.plan().shapes[node.address];
  const bool is_simple = node.access->kind != engine::Access::Kind::Atomic && !shape.has_vector() &&
                         (shape.is_uniform() || shape.step() == node.access->size);
  if (machine.plan().is_quick && !is_simple && node.access->space != Space::Local) return std::nullopt;
  return AccessEmitter(machine, node, need).run();
}

}  // namespace warpwise::jit
