// The products of high parts that marks.cuh wants exact. A warp leaves them out of the main loop, and adds them here,
// on the fp64 tensor cores. The warps thus work on different steps side by side, and convert their sums only once.
#pragma once

#include "matmul/hopper/fp64.cuh"
#include "matmul/hopper/marks.cuh"

namespace warpwise::kernels::hopper {

constexpr int kColumnGroups = kTile / kGroupRows, kPairsInGroup = Fragment<float>::kPairs / kColumnGroups;

// A lane's high parts of a group of rows in one step, from global memory: four each of two rows that are eight apart.
class HighParts {
 public:
  HighParts() = default;

  // `first` is what own_cell() gives.
  __device__ HighParts(const uint2* first, unsigned step, unsigned group) {
    constexpr unsigned kPerCell = 2, kPerGroup = Slabs<kParts>::kCellsPerRow * kGroupRows * kPerCell;
    const uint2* in_step = first + uint64_t{step * kColumnGroups + group} * kPerGroup;
    rows_[0] = __ldg(in_step);
    rows_[1] = __ldg(in_step + Slabs<kParts>::start_of(kCellRows) * kPerCell);
  }

  // The lane's half of a cell of the first step.
  __device__ static const uint2* own_cell(const Slabs<kParts>& steps, int64_t first_row) {
    const uint4* cell = steps.of_row(first_row + lane_row()) + steps.offset(0, 0, lane_k() / 2);
    const uint2* half = reinterpret_cast<const uint2*>(cell) + lane_k() % 2;
    asm("" : "+l"(half));  // Or the compiler works it out again for every step.
    return half;
  }

  __device__ void widen(LaneValues (&values)[2]) const {
#pragma unroll
    for (int i = 0; i < 2 * kLaneDepth; ++i)
      values[i / kLaneDepth][i % kLaneDepth] = __uint_as_float(at_top(i) & 0xffff0000);
  }

  // Moving the bits is quicker than converting them, but leaves the exponent's bias as it was.
  static constexpr double kShrunk = 0x1p-896;
  __device__ void widen_and_shrink(LaneValues (&values)[2], bool wanted) const {
    constexpr int kMoreExponentBits = 3;
    const uint32_t sign_and_own_bits = wanted ? 0x8fffe000 : 0;
#pragma unroll
    for (int i = 0; i < 2 * kLaneDepth; ++i) {
      values[i / kLaneDepth][i % kLaneDepth] =
          __hiloint2double(static_cast<int>(at_top(i)) >> kMoreExponentBits & sign_and_own_bits, 0);
    }
  }

 private:
  __device__ uint32_t at_top(int i) const {
    const uint2& row = rows_[i / kLaneDepth];
    return (i % kLaneDepth < 2 ? row.x : row.y) << (i % 2 == 0 ? 16 : 0);
  }

  uint2 rows_[2];
};

constexpr int kWindows = 8;  // Of 32 steps, whose marks a warp holds at a time.

// A step and a group of columns. A lane has a byte for each group, whose bit i means step 32 i + the lane's number.
class Item {
 public:
  Item() = default;

  // Takes the warp's first. When none is left, that is step 0 of the group after the last.
  __device__ explicit Item(uint64_t& bits) {
    const uint64_t below_first = ~bits & (bits - 1);
    const uint32_t own = ::min(__popcll(below_first) * kWarpSize + threadIdx.x % kWarpSize, kColumnGroups * kSteps);
    code_ = least_of_warp(own);
    bits &= bits - (code_ == own);
  }

  __device__ unsigned group() const { return code_ / kSteps; }
  __device__ unsigned step() const { return code_ % kSteps; }

 private:
  static constexpr unsigned kSteps = kWindows * kWarpSize;
  uint32_t code_;
};

struct Totals {
  // Registers have no addresses, so the groups move past the code.
  __device__ void bring_next_group_to_front() {
    const Totals before = *this;
#pragma unroll
    for (int i = 0; i < kFragmentSize; ++i) (*this)[i] = before[(i + kPairsInGroup * kLaneSums) % kFragmentSize];
  }

  __device__ double& operator[](int i) { return pairs[i / kLaneSums][i % kLaneSums]; }
  __device__ double operator[](int i) const { return pairs[i / kLaneSums][i % kLaneSums]; }

  LaneSums pairs[Fragment<float>::kPairs];
};

// The values of a few items are always on their way from memory.
__device__ inline void add_items(const uint2* of_a, const uint2* of_b, int first_step, uint64_t bits, Totals& totals) {
  constexpr int kQueue = 4;
  unsigned groups[kQueue];
  HighParts rows[kQueue], columns[kQueue];
  const auto fetch = [&](int i) {
    const Item item(bits);
    groups[i] = item.group();
    rows[i] = {of_a, first_step + item.step(), 0};
    columns[i] = {of_b, first_step + item.step(), item.group() % kColumnGroups};
  };
#pragma unroll
  for (int i = 0; i < kQueue; ++i) fetch(i);
  unsigned front = 0;
#pragma unroll 1
  do {
#pragma unroll
    for (int i = 0; i < kQueue; ++i) {
#pragma unroll 1
      for (; front < groups[i]; ++front) totals.bring_next_group_to_front();
      LaneValues a[2], b[kPairsInGroup];
      rows[i].widen(a);
      columns[i].widen_and_shrink(b, front < kColumnGroups);
      fetch(i);
#pragma unroll
      for (int pair = 0; pair < kPairsInGroup; ++pair) multiply_add(totals.pairs[pair], a[0], a[1], b[pair]);
    }
  } while (front < kColumnGroups);
}

// Adds `rest`, and what was left out of the steps from `first` to `last`, with one rounding.
__device__ inline void add_exact_steps(const PackedOperands<float>& operands, const Strip& strip, bool compensated,
                                       int first, int last, Fragment<float>& sums, const Fragment<float>& rest) {
  Totals totals;
#pragma unroll
  for (int i = 0; i < kFragmentSize; ++i) totals[i] = (double{sums.values[i]} + rest.values[i]) * HighParts::kShrunk;
  const uint2* of_a = HighParts::own_cell(operands.a.steps, strip.top);
  const uint2* of_b = HighParts::own_cell(operands.b.steps, strip.left);
#pragma unroll 1
  for (; first <= last; first += kWindows * kWarpSize) {
    uint64_t groups = 0;
#pragma unroll 4
    for (int i = 0; i < kWindows; ++i) {
      groups |= StepMarks(operands, strip, first + i * kWarpSize).exact_groups(compensated) << i;
    }
    add_items(of_a, of_b, first, groups, totals);
  }
#pragma unroll
  for (int i = 0; i < kFragmentSize; ++i) sums.values[i] = static_cast<float>(totals[i] * (1 / HighParts::kShrunk));
}

}  // namespace warpwise::kernels::hopper
