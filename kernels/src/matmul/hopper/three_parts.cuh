// The main loop for three parts: a warpgroup's 64x128 sums over all steps of a tile, each done as marks.cuh says.
//
// Of the nine products of three parts, the six greatest leave out less than 2^-24 a b, and 2^-27 a b on average. That
// of the high parts joins `sums` after every step, and the other five gather in `rest`. Ordinary additions take their
// time from the tensor cores, so ordinary steps have no others.
#pragma once

#include "matmul/hopper/exact_steps.cuh"
#include "matmul/hopper/pipeline.cuh"

namespace warpwise::kernels::hopper {

// Moves as much of `from` into `to` as fits, and keeps what rounding would lose.
__device__ inline void move_into(Fragment<float>& to, Fragment<float>& from) {
  from.pin();
#pragma unroll
  for (int i = 0; i < kFragmentSize; ++i) {
    const float gain = (to.values[i] + from.values[i]) - to.values[i];
    from.values[i] -= gain;
    to.values[i] += gain;
  }
  to.pin();
  from.pin();
}

// Returns as soon as `high` has the product of the high parts. The others are still on their way.
template <int kProducts>
__device__ void multiply_three_parts(const Stage<kParts>& stage, Fragment<float>& high, bool accumulate,
                                     Fragment<float>& rest) {
  const auto& [a, b] = stage;
  begin_wgmmas();
  wgmma_bf16(high, a.plane(0), b.plane(0), accumulate);
  commit_wgmmas();
  wgmma_bf16(rest, a.plane(0), b.plane(1));
  wgmma_bf16(rest, a.plane(0), b.plane(2));
  wgmma_bf16(rest, a.plane(1), b.plane(1));
  wgmma_bf16(rest, a.plane(1), b.plane(0));
  wgmma_bf16(rest, a.plane(2), b.plane(0));
  if constexpr (kProducts == 8) {
    wgmma_bf16(rest, a.plane(1), b.plane(2));
    wgmma_bf16(rest, a.plane(2), b.plane(1));
  }
  commit_wgmmas();
  await_wgmmas<1>();
  high.pin();
}

// Calls step(i, high) for `count` steps. With kCarries, what each leaves in `high` joins the next.
template <bool kCarries, class Step>
__device__ void for_each_step(Consumer& consumer, int count, Fragment<float>& rest, Step step) {
  Fragment<float> high = {};
  high.pin();
  rest.pin();
  int i = 0;
#pragma unroll 1
  do {
    step(i, high);
  } while (++i < count);
  await_wgmmas<0>();
  consumer.release_latest();
  rest.pin();
  if constexpr (kCarries) rest += high;
}

// Leaves out the groups of columns that have a bit in `groups`.
__device__ inline void add_except(uint32_t groups, Fragment<float>& sums, const Fragment<float>& high) {
#pragma unroll
  for (int i = 0; i < kFragmentSize; ++i) {
    const float weight = groups >> i * kColumnGroups / kFragmentSize & 1 ? 0 : 1;
    sums.values[i] = fmaf(high.values[i], weight, sums.values[i]);
  }
  sums.pin();
}

// Where terms cancel, plain fp32 may round very little, so the additions are `compensated`.
__device__ inline void accumulate_three_parts(const PackedOperands<float>& operands, Consumer& consumer,
                                              const Strip& strip, bool compensated, Fragment<float>& sums) {
  const int steps = operands.a.steps.count;
  Fragment<float> rest = {};
  sums = {};
  int first_exact = steps, last_exact = -1;
#pragma unroll 1
  for (int first = 0; first < steps; first += kWarpSize) {
    const StepMarks marks(operands, strip, first);
    if (first > 0) move_into(sums, rest);  // So that its own rounding toward zero stays small.
    constexpr uint64_t kBytesToBits = 0x0102040810204080;
    const uint32_t groups = marks.exact_groups(compensated) * kBytesToBits >> 56;
    if (__any_sync(kWholeWarp, groups != 0)) {
      first_exact = ::min(first_exact, first);
      last_exact = first;
    }
    // These have a bit for each step. Changing loops costs more than taking all steps as partial.
    const uint32_t skipped = __ballot_sync(kWholeWarp, marks.adds_nothing());
    const uint32_t exact = __ballot_sync(kWholeWarp, marks.has_exact_part());
    const uint32_t partial = exact != 0 && !compensated ? ~skipped : exact;
#pragma unroll 1
    for (int done = 0, count = 0; done < ::min(steps - first, kWarpSize); done += count) {
      const auto changes = [&](uint32_t bits) { return bits >> done & 1 ? ~bits >> done : bits >> done; };
      const uint32_t ahead = changes(skipped) | changes(partial);
      count = ::min(ahead != 0 ? __ffs(ahead) - 1 : kWarpSize - done, steps - first - done);
      if (skipped >> done & 1) {
        consumer.skip(count);
      } else if (partial >> done & 1) {
        for_each_step<false>(consumer, count, rest, [&](int step, Fragment<float>& high) {
          const uint32_t left_out = __shfl_sync(kWholeWarp, groups, done + step);
          const Stage<kParts> stage = consumer.acquire<kParts>();
          if (exact >> (done + step) & 1) {
            multiply_three_parts<8>(stage, high, false, rest);
          } else {
            multiply_three_parts<6>(stage, high, false, rest);
          }
          consumer.release_previous(step > 0);
          add_except(left_out, sums, high);
        });
      } else if (compensated) {
        for_each_step<true>(consumer, count, rest, [&](int step, Fragment<float>& high) {
          multiply_three_parts<6>(consumer.acquire<kParts>(), high, true, rest);
          consumer.release_previous(step > 0);
          move_into(sums, high);
        });
      } else {
        for_each_step<false>(consumer, count, rest, [&](int step, Fragment<float>& high) {
          multiply_three_parts<6>(consumer.acquire<kParts>(), high, false, rest);
          consumer.release_previous(step > 0);
          sums += high;
          sums.pin();
        });
      }
    }
  }
  if (last_exact >= 0) {
    add_exact_steps(operands, strip, compensated, first_exact, last_exact, sums, rest);
  } else {
    sums += rest;
  }
}

}  // namespace warpwise::kernels::hopper
