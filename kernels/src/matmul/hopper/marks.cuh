// How packing marks the steps of a product in three parts, so that each gets no more care than it needs.
//
// Tensor cores cut off the low bits of terms that share an instruction with a larger one, and adding a step to the sums
// rounds once more. Neither shows beside plain fp32's rounding of all the terms that follow, unless there are hardly
// any: as with a bias column, or the diagonal of a triangular matrix. So packing notes where the rows end.
#pragma once

#include "matmul/hopper/piece.cuh"
#include "matmul/hopper/split.cuh"
#include "matmul/hopper/strip.cuh"

namespace warpwise::kernels::hopper {

// What a row's piece has. The marks of a group of rows are those of any of them.
constexpr uint8_t kNonzero = 1, kNan = 2;
constexpr uint8_t kJump = 4;  // One of the row's largest elements, among mostly small ones.
constexpr uint8_t kEnd = 8;   // So few followers that one more rounding, or cutting off its smaller terms, would show.
constexpr uint8_t kExact = 16;  // The row needs exact products here, whatever the other operand holds.

// What a piece means to the pieces before it in its row.
struct Followers {
  uint8_t exponent;             // Of the greatest magnitude, with its bias.
  uint8_t large : 4, fair : 4;  // How many elements are within 2^-5 and 2^-12 of that, up to 15.
};

// The factor of a row's two parts gives its greatest magnitude, unless that is extreme.
__device__ inline bool tells_magnitude(float factor) {
  return abs(exponent_of(__float_as_uint(factor))) < kGreatestScale;
}

struct PieceSummary {
  __device__ explicit PieceSummary(const Piece<float>& piece) {
#pragma unroll
    for (int i = 0; i < kPieceLength; ++i) {
      mask |= (piece[i] != 0) << i;
      largest = fmaxf(largest, fabsf(piece[i]));
    }
#pragma unroll
    for (const float value : piece) {
      large += fabsf(value) > largest * 0x1p-5F;  // Terms lose bits from a ratio of 2^8 to 2^11 on, in both operands.
      fair += fabsf(value) > largest * 0x1p-12F;
      visible += fabsf(value) > largest * 0x1p-28F;
    }
  }

  __device__ Followers as_followers() const {
    return {static_cast<uint8_t>(__float_as_uint(largest) >> kFloatFractionBits),
            static_cast<uint8_t>(::min(large, 15)), static_cast<uint8_t>(::min(fair, 15))};
  }

  // Whether it is near the row's greatest magnitude.
  __device__ bool is_peak(float factor) const {
    return mask != 0 && (largest >= factor * (kScaledLimit / 16) || !tells_magnitude(factor));
  }

  // later(i) is the i-th of `count` pieces after this one.
  template <class Later>
  __device__ uint8_t marks(float factor, int count, Later later) const {
    constexpr int kFairDrop = 8, kVisibleDrop = 22;  // In bits. A follower counts if it can change a sum of this size.
    if (mask == 0) return 0;
    // The cuts of terms of one sign add up, while plain fp32's errors grow with the root of their number.
    const int enough = visible > 1 ? ::max(4, 2 + (visible - 1) * (visible - 1) / 8) : 1;
    int followers = 0;
    for (int i = 1; i <= count && followers < enough; ++i) {
      const Followers next = later(i);
      const int drop = as_followers().exponent - next.exponent;
      followers += drop <= kFairDrop ? next.fair : drop <= kVisibleDrop ? next.large : 0;
    }
    const bool jumps = is_peak(factor) && visible > large && 2 * large <= __popc(mask);
    return kNonzero | jumps * kJump | (followers < enough) * kEnd;
  }

  uint32_t mask = 0;  // Which elements are not zero.
  float largest = 0;
  int large = 0, fair = 0, visible = 0;
};

// What a thread has seen of a row. Its end needs care only if no peak comes earlier, after which plain fp32 would round
// at that size anyway.
struct RowFindings {
  __device__ void add(const PieceSummary& piece, uint8_t marks, float factor, int step) {
    has_several |= __popc(piece.mask) > 1 || (piece.mask != 0 && !piece.is_peak(factor));
    if (!piece.is_peak(factor)) return;
    if ((marks & kEnd) == 0) {
      has_early_peak = tells_magnitude(factor);
    } else if (last_peak < 0) {
      last_peak = step;
    }
  }

  bool has_early_peak = false, has_several = false;
  int last_peak = -1;
};

// The marks that meet in one step of a strip. Each lane reads those of another step.
class StepMarks {
 public:
  __device__ StepMarks(const PackedOperands<float>& operands, const Strip& strip, int first_step) {
    const int step = first_step + threadIdx.x % kWarpSize;
    if (step >= operands.a.steps.count) return;
    const auto of_a =
        reinterpret_cast<const uint32_t&>(operands.a.marks_of(strip.top / kWarpgroupRows * kWarpgroupRows, step));
    of_strip_ = of_a >> Strip::own_index() % 4 * 8;
    of_warpgroup_ = of_a | of_a >> 8 | of_a >> 16 | of_a >> 24;
    of_b_ = reinterpret_cast<const uint64_t&>(operands.b.marks_of(strip.left, step));
  }

  // These two are the same for the whole warpgroup.
  __device__ bool adds_nothing() const {
    const bool has_nan = (of_warpgroup_ & kNan) != 0 || columns_with(kNan) != 0;
    return !has_nan && ((of_warpgroup_ & kNonzero) == 0 || columns_with(kNonzero) == 0);
  }
  __device__ bool has_exact_part() const { return exact_columns(of_warpgroup_) != 0; }

  // A byte of 1 for each group of columns whose products with the strip's rows must be exact. Where the ordinary steps
  // are compensated, the others have no cheaper way to be as good, so it is all or none.
  __device__ uint64_t exact_groups(bool compensated) const {
    if (compensated) return has_exact_part() ? kAllColumns : 0;
    return exact_columns(of_strip_);
  }

 private:
  static constexpr uint64_t kAllColumns = 0x0101010101010101;

  // These two have a byte of 0 or 1 for each group of columns.
  __device__ uint64_t columns_with(uint8_t mark) const { return of_b_ / mark & kAllColumns; }
  __device__ uint64_t exact_columns(uint8_t of_a) const {
    if ((of_a & kNonzero) == 0) return 0;
    const auto given = [&](uint8_t mark, uint64_t columns) { return (of_a & mark) != 0 ? columns : 0; };
    return columns_with(kNonzero) & (columns_with(kExact) | given(kExact, kAllColumns) |
                                     given(kJump, columns_with(kEnd)) | given(kEnd, columns_with(kJump)));
  }

  uint8_t of_strip_ = 0, of_warpgroup_ = 0;
  uint64_t of_b_ = 0;
};

}  // namespace warpwise::kernels::hopper
