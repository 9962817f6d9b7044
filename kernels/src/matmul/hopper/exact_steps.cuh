// The products of high parts that marks.cuh wants exact. A warp leaves them out of the main loop, and adds them here,
// on the fp64 tensor cores. The warps thus work on different steps side by side, and convert their sums only once.
#pragma once

#include "matmul/hopper/fp64.cuh"
#include "matmul/hopper/marks.cuh"

namespace warpwise::kernels::hopper {

constexpr int kColumnGroups = kTile / kGroupRows, kPairsInGroup = Fragment<float>::kPairs / kColumnGroups;

// A lane's four high parts of a row in one step, from global memory.
class HighParts {
 public:
  HighParts() = default;

  // `first` is the first cell of a row, and the wanted one is `offset` after it in the same tile.
  __device__ HighParts(const uint4* first, int offset, int step) {
    const int quarter = threadIdx.x % kLanesAlongK;
    const uint4* cell = first + Slabs<kParts>::offset(step, 0, quarter / 2) + Slabs<kParts>::start_of(offset);
    words_ = Run<uint32_t, 2>::load(&cell->x + quarter % 2 * 2);
  }

  // Conversions take their time from the fp64 tensor cores. Moving the bits does not, but leaves the exponent's bias as
  // it was, which the other factor makes up for.
  __device__ void widen_and_shrink(double (&values)[kLaneDepth]) const {
    constexpr int kMoreExponentBits = 3, kSignAndOwnBits = 0x8fffe000;
#pragma unroll
    for (int i = 0; i < kLaneDepth; ++i) {
      values[i] = __hiloint2double(static_cast<int>(at_top(i)) >> kMoreExponentBits & kSignAndOwnBits, 0);
    }
  }

  __device__ void widen_and_grow(double (&values)[kLaneDepth]) const {
#pragma unroll
    for (int i = 0; i < kLaneDepth; ++i) values[i] = __uint_as_float(at_top(i) & 0xffff0000) * 0x1p896;
  }

 private:
  __device__ uint32_t at_top(int i) const { return words_[i / 2] << (i % 2 == 0 ? 16 : 0); }

  Run<uint32_t, 2> words_;
};

using ExactPair = Fp64Tile<kStripRows, Fragment<float>::kPairsApart>;

__device__ inline void add_exact_step(const uint4* of_a, const uint4* of_b, int step, uint32_t groups,
                                      ExactPair (&totals)[Fragment<float>::kPairs]) {
  using Sums = Fragment<float>;
  const HighParts rows[] = {{of_a, 0, step}, {of_a, Sums::kRowsApart, step}};
  HighParts columns[Sums::kPairs] = {};
#pragma unroll
  for (int pair = 0; pair < Sums::kPairs; ++pair) {
    if (groups >> pair / kPairsInGroup & 1) columns[pair] = {of_b, pair * Sums::kPairsApart, step};
  }
  LaneValues<kStripRows, double> a;
#pragma unroll
  for (int i = 0; i < Sums::kRows; ++i) rows[i].widen_and_grow(a[i]);
#pragma unroll
  for (int group = 0; group < kColumnGroups; ++group) {
    if (~groups >> group & 1) continue;
#pragma unroll
    for (int pair = group * kPairsInGroup; pair < (group + 1) * kPairsInGroup; ++pair) {
      LaneValues<Sums::kPairsApart, double> b;
      columns[pair].widen_and_shrink(b[0]);
      totals[pair].add_chunk(a, b);
    }
  }
}

// Adds `rest`, and what was left out of the steps from `first` to `last`, with one rounding.
__device__ inline void add_exact_steps(const PackedOperands<float>& operands, const Strip& strip, bool compensated,
                                       int first, int last, Fragment<float>& sums, const Fragment<float>& rest) {
  constexpr int kSize = ExactPair::kSize;
  ExactPair totals[Fragment<float>::kPairs];
#pragma unroll
  for (int i = 0; i < kFragmentSize; ++i) totals[i / kSize].values[i % kSize] = double{sums.values[i]} + rest.values[i];
  const uint4* of_a = operands.a.steps.of_row(strip.row());
  const uint4* of_b = operands.b.steps.of_row(strip.left + threadIdx.x % kWarpSize / kLanesAlongK);
#pragma unroll 1
  for (; first <= last; first += kWarpSize) {
    const uint32_t groups = StepMarks(operands, strip, first).exact_groups(compensated);
#pragma unroll 1
    for (uint32_t steps = __ballot_sync(kWholeWarp, groups != 0); steps != 0; steps &= steps - 1) {
      const int lane = __ffs(steps) - 1;
      add_exact_step(of_a, of_b, first + lane, __shfl_sync(kWholeWarp, groups, lane), totals);
    }
  }
#pragma unroll
  for (int i = 0; i < kFragmentSize; ++i) sums.values[i] = static_cast<float>(totals[i / kSize].values[i % kSize]);
}

}  // namespace warpwise::kernels::hopper
