// The pass that decides between two parts and three, and for three packs both operands again.
#pragma once

#include "matmul/hopper/decision.cuh"
#include "matmul/hopper/marks.cuh"

namespace warpwise::kernels::hopper {

constexpr int kRepackThreads = 512, kRepackBlocksPerMultiprocessor = 2;
constexpr int kRepackPieces = kRepackThreads / kGroupRows;  // Of each row of a group, in one turn of a block.
constexpr int kPiecesPerMask = kMaskDepth / kPieceLength;
static_assert(kPieceLength == kStepDepth);

// Returns whether any part is NaN.
__device__ inline bool store_step(const Packed<float>& packed, int64_t row, int step, const Piece<float>& piece,
                                  float scale) {
  bool has_nan = false;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    ThreeParts pairs[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      pairs[i] = split_in_three(piece[half * 8 + 2 * i] * scale, piece[half * 8 + 2 * i + 1] * scale);
      has_nan |= pairs[i].has_nan;
    }
#pragma unroll
    for (int part = 0; part < kParts; ++part) {
      packed.steps.at(row, step, part, half) = {pairs[0].parts[part], pairs[1].parts[part], pairs[2].parts[part],
                                                pairs[3].parts[part]};
    }
  }
  return has_nan;
}

__device__ inline void store_mask(const Packed<float>& packed, int64_t row, int piece, uint16_t mask) {
  constexpr int kPerHalf = kPiecesPerMask / 2;
  uint4& masks = packed.masks.at(row, piece / kPiecesPerMask, 0, piece / kPerHalf % 2);
  reinterpret_cast<uint16_t*>(&masks)[piece % kPerHalf] = mask;
}

__device__ inline uint32_t either_of_block(uint32_t bits) {
  __shared__ uint32_t of_warps[kRepackThreads / kWarpSize];
  bits = either_of_warp(bits);
  if (threadIdx.x % kWarpSize == 0) of_warps[threadIdx.x / kWarpSize] = bits;
  __syncthreads();
  return either_of_warp(of_warps[threadIdx.x % (kRepackThreads / kWarpSize)]);
}

// A block goes backwards through a group of rows, so that each piece knows those after it.
__device__ inline void repack_group(const Packed<float>& packed, int64_t group, float scale) {
  constexpr int kRemembered = 512, kFarthest = kRemembered - 2 * kRepackPieces;  // The next turn overwrites others.
  __shared__ Followers followers[kRemembered][kGroupRows];
  __shared__ int last_pieces[kGroupRows];
  const int own = threadIdx.x % kGroupRows, pieces = packed.masks.count * kPiecesPerMask;
  const int64_t row = group * kGroupRows + own;
  const float factor = packed.factors[row];
  RowFindings found;
  if (threadIdx.x < kGroupRows) last_pieces[own] = -1;
  __syncthreads();
  int last_piece = -1;  // Of those in the row that are not all zeros. The thread asks when it meets its first.
  for (int step = round_up(pieces, kRepackPieces) - 1 - threadIdx.x / kGroupRows; step >= 0; step -= kRepackPieces) {
    const int later = packed.steps.count - 1 - step;
    Piece<float> piece;
    load_piece(packed.source, row, int64_t{step} * kPieceLength, piece);
    const bool has_nan = later >= 0 && store_step(packed, row, step, piece, scale);
    const PieceSummary summary(piece);
    if (step < pieces) store_mask(packed, row, step, summary.mask);
    followers[step % kRemembered][own] = summary.as_followers();
    const bool asks = last_piece < 0 && summary.mask != 0;
    if (asks) atomicMax(&last_pieces[own], step);
    __syncthreads();
    if (asks) last_piece = atomicMax(&last_pieces[own], step);
    uint32_t marks = has_nan * kNan | summary.marks(factor, ::min(last_piece - step, kFarthest), [&](unsigned i) {
      return followers[(step + i) % kRemembered][own];
    });
    found.add(summary, marks, factor, step);
    marks = either_of_warp(marks << (threadIdx.x & kGroupRows)) >> (threadIdx.x & kGroupRows);  // Each half for itself.
    if (own == 0 && later >= 0) packed.marks_of(row, step) = marks;
  }
  const uint32_t of_rows = either_of_block((found.has_early_peak | found.has_several << kGroupRows) << own) >> own;
  const bool needs_care = found.last_peak >= 0 && (of_rows & 1) == 0 && (of_rows >> kGroupRows & 1) != 0;
  // The rows that want to mark the same step are lanes of one warp. The first speaks for them.
  const uint32_t peers = __match_any_sync(kWholeWarp, needs_care ? found.last_peak : -1);
  if (needs_care && threadIdx.x % kWarpSize == __ffs(peers) - 1) packed.marks_of(row, found.last_peak) |= kExact;
}

__global__ void __launch_bounds__(kRepackThreads, kRepackBlocksPerMultiprocessor)
    decide_and_repack(const __grid_constant__ PackedOperands<float> operands) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  __shared__ Verdict verdict;
  let_next_kernel_start();
  await_previous_kernel();
  if (threadIdx.x < kWarpSize) {
    const Verdict own = judge(evidence_of(operands));
    if (threadIdx.x == 0) verdict = own;
  }
  __syncthreads();
  const auto [method, a, b] = verdict;
  const ThreePartScales scales(a, b, operands.a.source.k);
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    operands.decision->method = method;
    operands.decision->factor = power_of_two(-scales.a - scales.b);
  }
  if (method == Method::Plain) return;
  // Backwards, since what was packed last is the likeliest to be cached.
  const int64_t groups_of_a = operands.a.padded_rows / kGroupRows;
  for (int64_t group = groups_of_a + operands.b.padded_rows / kGroupRows - 1 - blockIdx.x; group >= 0;
       group -= gridDim.x) {
    const bool in_a = group < groups_of_a;
    repack_group(in_a ? operands.a : operands.b, in_a ? group : group - groups_of_a,
                 power_of_two(in_a ? scales.a : scales.b));
  }
#endif
}

}  // namespace warpwise::kernels::hopper
