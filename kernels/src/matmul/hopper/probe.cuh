// A trial of a few sums, to foresee whether two parts would be less exact than plain fp32.
//
// No statistic of A or B alone shows that. Plain fp32's error goes with the squares of its running sums. That of two
// parts goes with the squares of the terms, and with how many terms of one sign are cut short beside a larger sum.
// A probe is one block, which compares them for 16 sums on a diagonal of C, over a window of k.
// accumulate_two_parts() makes the first comparison everywhere, but only when the work is done.
#pragma once

#include <cfloat>

#include "matmul/hopper/piece.cuh"

namespace warpwise::kernels::hopper {

constexpr int kProbedSums = 16, kProbedPieces = 32;
constexpr int kPiecesPerRound = kSlabsPerRound * kSlabDepth / kPieceLength;

// The terms of a piece of a sum. `total` and `squares` are in units of `largest`, so that they fit floats.
struct alignas(kVectorBytes) Terms {
  float total, squares, largest, signs;
};

__device__ inline Terms multiply_pieces(const Piece<float>& a, const Piece<float>& b) {
  Terms terms{.largest = FLT_MIN};
#pragma unroll
  for (int i = 0; i < kPieceLength; ++i) terms.largest = fmaxf(terms.largest, fabsf(a[i] * b[i]));
  const float scale = __fdividef(1, terms.largest);
#pragma unroll
  for (int i = 0; i < kPieceLength; ++i) {
    const float term = a[i] * b[i] * scale;
    terms.total += term;
    terms.squares += term * term;
    terms.signs += term > 0 ? 1 : term < 0 ? -1 : 0;
  }
  return terms;
}

// Whether the sums need three parts. Each half of the calling warp has them all, one in each lane.
__device__ inline bool needs_three_parts(const Terms (&terms)[kProbedPieces][kProbedSums], int pieces) {
  float largest = 0;
#pragma unroll
  for (const auto& of_piece : terms) largest = fmaxf(largest, of_piece[threadIdx.x % kProbedSums].largest);
  const float scale = __fdividef(1, largest);
  float running = 0, squares = 0, of_running = 0, of_earlier_rounds = 0, cut = 0;
#pragma unroll 2
  for (int first = 0; first < pieces; first += kPiecesPerRound) {
    of_earlier_rounds += kPiecesPerRound * kPieceLength * fmaxf(running * running, squares);
    float of_round = 0;
#pragma unroll
    for (int piece = first; piece < first + kPiecesPerRound; ++piece) {
      const Terms next = terms[piece][threadIdx.x % kProbedSums];
      if (piece < pieces) of_running += kPieceLength * running * running;
      const float unit = next.largest * scale;
      cut += fmaxf(fabsf(of_round), unit) * next.signs;
      squares += next.squares * unit * unit;
      running += next.total * unit;
      of_round += next.total * unit;
    }
  }
  constexpr float kLeastRatio = 32;  // Where the errors are equal. Random terms give half the window's length.
  const float allowed = fminf(kLeastRatio, pieces * kPieceLength / 8);  // Short windows must not fail by chance.
  float margin = squares > 0 ? __fdividef(of_running, squares) - allowed : 0;
#pragma unroll
  for (int distance = kProbedSums / 2; distance > 0; distance /= 2) {
    margin += __shfl_xor_sync(kWholeWarp, margin, distance);
  }
  // A cut costs a term about a third of what plain fp32's rounding does, but cuts add up, where those partly cancel.
  constexpr float kSquaredCut = 0.1F;
  const bool ends_high = of_earlier_rounds < kLeastRatio * squares;
  const bool biased = kSquaredCut * cut * cut > fmaxf(of_running, of_earlier_rounds);
  return margin < 0 || __popc(__ballot_sync(kWholeWarp, ends_high || biased)) > kWarpSize / 3;
}

// Inlined, it makes packing spill registers.
__device__ __noinline__ inline void run_probe(const PackedOperands<float>& operands, int probe) {
  __shared__ Terms terms[kProbedPieces][kProbedSums];
  const Operand<float>&a = operands.a.source, &b = operands.b.source;
  const int sum = threadIdx.x % kProbedSums;
  // The start of a span in a dimension. With an odd `stride`, the probes visit all of their evenly spread places.
  const auto start = [&](int stride, int64_t size, int span) -> int64_t {
    const unsigned last = operands.probes - 1;
    return size > span ? (size - span) * ((probe * stride & last) * kMostProbes / last) / kMostProbes : 0;
  };
  const int64_t row = at_most(start(1, a.rows, kProbedSums) + sum, a.rows - 1);
  const int64_t column = at_most(start(11, b.rows, kProbedSums) + sum, b.rows - 1);
  const int64_t first_k = round_up(start(13, a.k, kProbedPieces * kPieceLength), kPiecesPerRound * kPieceLength);
#pragma unroll 1
  for (int piece = threadIdx.x / kProbedSums; piece < kProbedPieces; piece += blockDim.x / kProbedSums) {
    Piece<float> of_a, of_b;
    load_piece(a, row, first_k + piece * kPieceLength, of_a);
    load_piece(b, column, first_k + piece * kPieceLength, of_b);
    terms[piece][sum] = multiply_pieces(of_a, of_b);
  }
  __syncthreads();
  if (threadIdx.x >= kWarpSize) return;
  const bool failed = needs_three_parts(terms, at_most(ceil_div(a.k - first_k, kPieceLength), kProbedPieces));
  if (threadIdx.x == 0) operands.decision->probe_failed[probe] = failed;
}

}  // namespace warpwise::kernels::hopper
