// Finds the values that are uniform across the lanes of a slice, or linear in the lane. They take one scalar register,
// and as addresses they need no gather.
#include <algorithm>
#include <array>
#include <utility>

#include "jit/plan/plan.h"

namespace warpwise::jit {
namespace {

using Kind = Shape::Kind;

// Larger strides are of no use to an address, and below this no product of two overflows.
constexpr int64_t kMaxStride = int64_t{1} << 24;

bool is_small(int64_t factor) { return factor >= -kMaxStride && factor <= kMaxStride; }
Shape linear(int64_t stride) { return is_small(stride) ? Shape{Kind::Linear, stride} : Shape::varying(); }

Shape either(Shape a, const Shape& b) {
  if (a == b) return a;
  if (a.kind != Kind::Scaled || b.kind != Kind::Scaled || a.scale != b.scale || a.signed_index != b.signed_index)
    return Shape::varying();
  return {Kind::Scaled, 0, a.scale, a.signed_index, true};
}

class Rules {
 public:
  Rules(const Plan& plan, const Node& node) : plan_(plan), node_(node) {}

  Shape result() const {
    if (plan_.width == 1 || node_.flow == Flow::Barrier || node_.operation() == Operation::ActiveMask) return {};
    if (node_.flow == Flow::Collective) return is_vote() && shape(1).is_uniform() ? Shape() : Shape::varying();
    if (node_.access) return reads_one_place() ? Shape() : Shape::varying();
    if (!node_.is_function) return node_.operation() == Operation::Clock ? Shape() : Shape::varying();
    if (node_.varies_by_thread) return position();
    if (std::ranges::all_of(node_.sources, [&](Id source) { return plan_.shapes[source].is_uniform(); })) return {};
    const Number source = node_.meaning.source;
    return source.is_real() || node_.meaning.result.is_real() || source.bits < 32 ? Shape::varying() : of_integers();
  }

 private:
  const Shape& shape(size_t source) const { return plan_.shapes[node_.sources[source]]; }
  const Range& range(size_t source) const { return plan_.ranges[node_.sources[source]]; }
  std::optional<int64_t> constant(size_t source) const { return plan_.program.constant(node_, source); }

  bool is_vote() const { return node_.operation() >= Operation::VoteAll && node_.operation() <= Operation::Ballot; }

  // Equal addresses mean the same memory, except in local memory.
  bool reads_one_place() const {
    const ptx::Space space = node_.access->space;
    const bool may_be_local =
        space == ptx::Space::Local || (space == ptx::Space::Generic && plan_.has_generic_local_addresses);
    return node_.operation() == Operation::Load && !may_be_local && plan_.shapes[node_.address].is_uniform();
  }

  Shape position() const {
    const engine::Dim3& block = plan_.program.shape;
    switch (node_.operation()) {
      case Operation::ThreadX:
        return block.x == 1 ? Shape() : plan_.has_straight_rows() ? linear(1) : Shape::varying();
      case Operation::ThreadY:
        return block.y == 1 || plan_.has_straight_rows() ? Shape() : Shape::varying();
      case Operation::ThreadZ:
        return block.z == 1 || block.x * block.y % plan_.width == 0 ? Shape() : Shape::varying();
      case Operation::LaneId:
        return linear(1);
      default:
        return node_.operation() == Operation::WarpId ? Shape() : Shape::varying();
    }
  }

  // The number of low bits in which a source's lanes differ, if they differ only there, with no carry into the rest.
  std::optional<unsigned> lane_bits(size_t source) const {
    if (shape(source).kind != Kind::Linear || shape(source).stride <= 0) return std::nullopt;
    const unsigned bits = std::bit_width(static_cast<uint64_t>(shape(source).stride * (plan_.width - 1)));
    return bits <= range(source).first_zeros ? std::optional(bits) : std::nullopt;
  }

  Shape of_integers() const {
    const bool widens = node_.meaning.result.bits > node_.meaning.source.bits;
    switch (node_.operation()) {
      using enum Operation;
      case Copy:
        return shape(0);
      case Convert:
        return widens ? widened(0, 1) : truncated();
      case MultiplyWide: {
        const size_t factor = constant(0) ? 0 : 1;
        if (!constant(factor) || (*constant(factor) < 0 && !node_.meaning.source.is_signed())) break;
        return widened(1 - factor, *constant(factor));
      }
      case Add:
        return sum(shape(0), shape(1));
      case Subtract:
        return sum(shape(0), times(shape(1), -1));
      case Negate:
      case Not:
        return times(shape(0), -1);
      case Multiply:
        return product();
      case MultiplyAdd:
        return sum(product(), shape(2));
      case ShiftLeft:
        if (const auto count = constant(1); count >= 0 && count < 32) return times(shape(0), int64_t{1} << *count);
        break;
      case ShiftRight:
        if (lane_bits(0) && constant(1) >= *lane_bits(0)) return {};
        break;
      case And:
        return is_narrowed(plan_, node_) ? Shape{Kind::Scaled, 0, 1, false, true} : masked(constant(0) ? 1 : 0);
      case Less:
        if (is_cut_between_slices()) return {};
        break;
      default:
        break;
    }
    return Shape::varying();
  }

  bool is_linear(size_t source) const { return shape(source).kind == Kind::Linear; }

  static Shape sum(const Shape& a, const Shape& b) {
    if (a.is_uniform() || b.is_uniform()) return a.is_uniform() ? b : a;
    return a.kind == Kind::Linear && b.kind == Kind::Linear ? linear(a.stride + b.stride) : Shape::varying();
  }

  static Shape times(Shape shape, int64_t factor) {
    if (shape.kind == Kind::Varying || shape.is_uniform()) return shape;
    if (!is_small(factor) || factor == 0) return Shape::varying();
    if (shape.kind == Kind::Linear) return linear(shape.stride * factor);
    shape.scale *= factor;
    return is_small(shape.scale) ? shape : Shape::varying();
  }

  Shape product() const {
    if (shape(0).is_uniform() && shape(1).is_uniform()) return {};
    const size_t factor = constant(0) ? 0 : 1;
    return constant(factor) ? times(shape(1 - factor), *constant(factor)) : Shape::varying();
  }

  // An index can wrap around within a slice. Unless that is ruled out, it is kept, and tested where it is used.
  Shape widened(size_t source, int64_t factor) const {
    const bool never_wraps = range(source).high <= INT32_MAX || lane_bits(source).has_value();
    if (is_linear(source) && never_wraps) return times(shape(source), factor);
    return times({Kind::Scaled, shape(source).stride, 1, node_.meaning.source.is_signed(), !is_linear(source)}, factor);
  }

  Shape truncated() const {
    if (shape(0).has_vector()) return Shape::varying();
    return linear(shape(0).stride * (is_linear(0) ? 1 : shape(0).scale));
  }

  Shape masked(size_t source) const {
    if (!lane_bits(source) || !constant(1 - source)) return Shape::varying();
    const int64_t low = (int64_t{1} << *lane_bits(source)) - 1;
    const int64_t kept = *constant(1 - source) & low;
    return kept == low ? shape(source) : kept == 0 ? Shape() : Shape::varying();
  }

  // As in `threadIdx.x < 32` and `31 < threadIdx.x`.
  bool is_cut_between_slices() const {
    if (lane_bits(0) && shape(1).is_uniform()) return range(1).zeros >= *lane_bits(0);
    return lane_bits(1) && constant(0) &&
           std::cmp_greater_equal(std::countr_one<uint64_t>(*constant(0)), *lane_bits(1));
  }

  const Plan& plan_;
  const Node& node_;
};

}  // namespace

bool is_narrowed(const Plan& plan, const Node& node) {
  return node.operation() == Operation::And && !node.access && node.meaning.source.bits == 64 &&
         plan.shapes[node.sources[0]].has_vector() && plan.program.variables[node.sources[1]].constant &&
         plan.ranges[node.sources[1]].high <= UINT32_MAX;
}

Shape shape_of_result(const Plan& plan, const Node& node) { return Rules(plan, node).result(); }

// In the order of the blocks, a source that has no shape yet can only be one that may never have been written.
bool find_shapes(Plan& plan, IdSet& shaped) {
  bool changed = false;
  const auto include = [&](Id variable, Shape shape) {
    if (!shaped.insert(variable)) shape = either(plan.shapes[variable], shape);
    changed |= std::exchange(plan.shapes[variable], shape) != shape;
  };
  for (const Node& node : plan.program.invariants) include(node.results[0], shape_of_result(plan, node));
  for (uint32_t block = 0; block < plan.turns.size(); ++block) {
    for (const Node& node : plan.program.blocks[block].nodes) {
      for (const Id result : node.results)
        include(result, plan.must_blend(result, block) ? Shape::varying() : shape_of_result(plan, node));
    }
  }
  return changed;
}

}  // namespace warpwise::jit
