// The main loops for two parts and for bytes: a warpgroup's 64x128 sums over all slabs of a tile.
// Each uses three fragments, or 192 registers.
#pragma once

#include "matmul/hopper/pipeline.cuh"
#include "matmul/hopper/split.cuh"

namespace warpwise::kernels::hopper {

// Over every eighth of a thread's pairs of columns, which is enough to judge a warp's sums by.
__device__ inline float sampled_squares(const Fragment<float>& fragment) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < kFragmentSize; ++i) {
    if (i / 4 % 8 == 0) sum += fragment.values[i] * fragment.values[i];
  }
  return sum;
}

// a b = high_a high_b + (high_a low_b + low_a high_b) / 2^11, but for a term of under 2^-22 a b. The cross terms count
// so little that their rounding does not matter. They also keep the tensor cores busy during the additions.
//
// Returns whether the warp's sums are as good as plain fp32's. Where neighbouring terms cancel, plain fp32 keeps its
// running sums small and so rounds very little, while the split still loses the last bit of every term. That loss is
// about 2^-23 of the cross terms' sum, whose signs are random. Plain fp32 loses 2^-25.3 of its running sum per term.
__device__ inline bool accumulate_two_parts(Consumer& consumer, int slabs, Fragment<float>& sums) {
  constexpr float kBreakEven = kSlabsPerRound * kSlabDepth / 25.0F;  // 25 is (2^25.3 / 2^23)^2.
  Fragment<float> high = {}, cross = {};
  cross.pin();
  float running = 0;
  sums = {};
  for (int first = 0; first < slabs; first += kSlabsPerRound) {
#pragma unroll
    for (int i = 0; i < kSlabsPerRound; ++i) {
      const auto [a, b] = consumer.acquire<kPlanes>();
      const bool started = first + i > 0;
      begin_wgmmas();
      wgmma(high, a.plane(0), b.plane(0), i > 0);
      wgmma(high, a.plane(1), b.plane(1));
      commit_wgmmas();
      wgmma(cross, a.plane(0), b.plane(2));
      wgmma(cross, a.plane(1), b.plane(3));
      wgmma(cross, a.plane(2), b.plane(0));
      wgmma(cross, a.plane(3), b.plane(1));
      commit_wgmmas();
      await_wgmmas<1>();
      consumer.release_previous(started);
    }
    running += sampled_squares(sums);
    high.pin();
    sums += high;
    sums.pin();
  }
  await_wgmmas<0>();
  consumer.release_latest();
  cross.pin();
#pragma unroll
  for (int i = 0; i < kFragmentSize; ++i) sums.values[i] += cross.values[i] * (1 / kLowScale);
  float excess = sampled_squares(cross) - kBreakEven * running;
#pragma unroll
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    excess += __shfl_xor_sync(kWholeWarp, excess, distance);
  }
  return excess <= 0;
}

// Adds the products of all pairs of bytes whose places add up to kPlace.
template <int kPlace>
__device__ void multiply_bytes(Fragment<uint32_t>& sums, const Stage<kPlanes>& stage, bool accumulate = true) {
#pragma unroll
  for (int i = 0; i <= kPlace; ++i) wgmma(sums, stage.a.plane(i), stage.b.plane(kPlace - i), accumulate || i > 0);
}

// Modulo 2^32, only the ten products of places 0 to 3 count. There is no room for a fragment for each place, so
// places 3 and 2 share one by Horner's rule.
__device__ inline void accumulate_bytes(Consumer& consumer, int slabs, Fragment<uint32_t>& sums) {
  Fragment<uint32_t> second, upper;
  for (int slab = 0; slab < slabs; ++slab) {
    const Stage<kPlanes> stage = consumer.acquire<kPlanes>();
    begin_wgmmas();
    multiply_bytes<3>(upper, stage, false);
    commit_wgmmas();
    multiply_bytes<0>(sums, stage, slab > 0);
    multiply_bytes<1>(second, stage, slab > 0);
    commit_wgmmas();
    await_wgmmas<1>();
    upper.pin();
#pragma unroll
    for (uint32_t& value : upper.values) value <<= 8;
    upper.pin();
    begin_wgmmas();
    multiply_bytes<2>(upper, stage);
    commit_wgmmas();
    await_wgmmas<0>();
    consumer.release_latest();
    upper.pin();
    sums.pin();
#pragma unroll
    for (int i = 0; i < kFragmentSize; ++i) sums.values[i] += upper.values[i] << 16;
    sums.pin();
  }
  second.pin();
#pragma unroll
  for (int i = 0; i < kFragmentSize; ++i) sums.values[i] += second.values[i] << 8;
}

}  // namespace warpwise::kernels::hopper
