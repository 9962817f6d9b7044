// How the statistics of packing decide the way in which floats are multiplied.
//
// Every block of the kernel after packing reads them and reaches the same verdict, so none waits for another.
#pragma once

#include "matmul/hopper/ptx.cuh"
#include "matmul/hopper/split.cuh"

namespace warpwise::kernels::hopper {

__host__ __device__ inline Evidence evidence_of(const PackedOperands<float>& operands) {
  const Packed<float>&a = operands.a, &b = operands.b;
  return {a.groups, b.groups, a.source.rows, b.source.rows, a.source.k, operands.decision, operands.probes};
}

struct Verdict {
  Method method;
  GroupStatistics a, b;  // The worst of all groups.
};

// For a whole warp.
__device__ inline Verdict judge(const Evidence& evidence) {
  const int lane = threadIdx.x % kWarpSize;
  const uint32_t probe_failed = evidence.decision->probe_failed[lane & (evidence.probes - 1)];
  GroupStatistics a{0, UINT32_MAX, UINT32_MAX}, b = a;
  // Past its end, the shorter operand repeats its last group. Without branches, many loads can be in flight.
  const auto merge = [](GroupStatistics& worst, const GroupStatistics* groups, int64_t rows, int64_t row) {
    const GroupStatistics next = groups[static_cast<uint64_t>(at_most(row, rows - 1)) / kGroupRows];
    worst = {::max(worst.largest, next.largest), ::min(worst.smallest, next.smallest), ::min(worst.solid, next.solid)};
  };
  constexpr int kBatch = 4, kRowsApart = kWarpSize * kGroupRows;
#pragma unroll 1
  for (int64_t first = 0; first < ::max(evidence.m, evidence.n); first += kBatch * kRowsApart) {
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      merge(a, evidence.of_a, evidence.m, first + i * kRowsApart + lane * kGroupRows);
      merge(b, evidence.of_b, evidence.n, first + i * kRowsApart + lane * kGroupRows);
    }
  }
  const auto of_warp = [](const GroupStatistics& own) -> GroupStatistics {
    return {greatest_of_warp(own.largest), least_of_warp(own.smallest), least_of_warp(own.solid)};
  };
  a = of_warp(a);
  b = of_warp(b);
  if (!has_many_solid_terms(a.solid, b.solid, evidence.k)) return {Method::Uneven, a, b};
  return {__any_sync(kWholeWarp, probe_failed) ? Method::Cancelling : Method::Plain, a, b};
}

}  // namespace warpwise::kernels::hopper
