// The last resort for a strip whose sums cannot be trusted: fp64, from the operands as the caller gave them.
#pragma once

#include "matmul/hopper/fp64.cuh"
#include "matmul/hopper/strip.cuh"

namespace warpwise::kernels::hopper {

// Rows past the operand's end repeat its last, since their sums are never written.
template <int kRows>
__device__ void load_chunk(const Operand<float>& operand, int64_t first_row, int64_t first_k,
                           LaneValues (&values)[kRows]) {
  const int64_t k = first_k + lane_k(), stride = 4 * operand.k_stride();
  const int depth = available(k, operand.k, kStepDepth);
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    const float* from = operand.address(at_most(first_row + lane_row() + row * 8, operand.rows - 1), k);
#pragma unroll
    for (int i = 0; i < kLaneDepth; ++i, from += stride) values[row][i] = load_if(4 * i < depth, from);
  }
}

// Computes and writes the strip a quarter at a time. It is simple rather than fast.
__device__ inline void redo_in_fp64(const PackedOperands<float>& operands, const Output<float>& c, const Strip& strip) {
  using Sums = Fragment<float>;
  constexpr int kPairs = Sums::kPairs / 4, kBatch = 2;
  const Operand<float>&a = operands.a.source, &b = operands.b.source;
  if (strip.top >= a.rows) return;
#pragma unroll 1
  for (int offset = 0; offset < available(strip.left, b.rows, kTile); offset += kPairs * Sums::kPairsApart) {
    LaneSums totals[kPairs] = {};
#pragma unroll 1
    for (int64_t k = 0; k < a.k; k += kBatch * kStepDepth) {
      LaneValues rows[kBatch][Sums::kRows], columns[kBatch][kPairs];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        load_chunk(a, strip.top, k + i * kStepDepth, rows[i]);
        load_chunk(b, strip.left + offset, k + i * kStepDepth, columns[i]);
      }
#pragma unroll
      for (int i = 0; i < kBatch * kPairs; ++i) {
        multiply_add(totals[i % kPairs], rows[i / kPairs][0], rows[i / kPairs][1], columns[i / kPairs][i % kPairs]);
      }
    }
#pragma unroll
    for (int row = 0; row < Sums::kRows; ++row) {
      Run<float, 2> pairs[kPairs];
#pragma unroll
      for (int i = 0; i < 2 * kPairs; ++i) pairs[i / 2][i % 2] = totals[i / 2][2 * row + i % 2];
      write_row<Sums::kPairsApart>(c, strip.row() + row * Sums::kRowsApart, strip.column() + offset, pairs);
    }
  }
}

}  // namespace warpwise::kernels::hopper
