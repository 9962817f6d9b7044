// One warp's product of floats on the fp64 tensor cores, which on Hopper have the peak rate of plain fp32.
// Products of floats are exact in fp64, and their sums nearly so, on any input.
#pragma once

#include "matmul/output.cuh"

namespace warpwise::kernels::hopper {

// A warp takes a chunk of 16 values of k at a time. mma does not care which rows and which k a lane holds, so each has
// a few neighbouring rows by four neighbouring k, and can read vectors whichever dimension is contiguous.
constexpr int kLanesAlongRows = 8, kLanesAlongK = 4, kLaneDepth = 4;
constexpr int kChunkDepth = kLanesAlongK * kLaneDepth;
constexpr int kQuad = Run<float>::kLength;

template <int kRows, class T = float>
using LaneValues = T[kRows / kLanesAlongRows][kLaneDepth];

template <int kRows, int kColumns>
struct Fp64Tile {
  static constexpr int kLaneRows = kRows / kLanesAlongRows, kLaneColumns = kColumns / kLanesAlongRows;
  static constexpr int kRowLength = 2 * kLaneColumns, kSize = kLaneRows * kRowLength;

  // mma gives a lane the sums of the columns that two neighbouring groups of lanes have read. If those are more than a
  // vector, the two groups read half a tile apart, so that neighbouring lanes store neighbouring vectors.
  static constexpr bool kInterleaved = kRowLength > kQuad;

  // Where a lane's values of A and B start.
  __device__ static int first_row() { return group() * kLaneRows; }
  __device__ static int first_column() {
    return (kInterleaved ? group() / 2 + group() % 2 * kLanesAlongK : group()) * kLaneColumns;
  }
  __device__ static int first_k() { return threadIdx.x % kLanesAlongK * kLaneDepth; }

  // Where values[index] lies in the tile.
  __device__ static int row_of(int index) { return first_row() + index / kRowLength; }
  __device__ static int column_of(int index) {
    return (index % kRowLength / kQuad * kLanesAlongK + threadIdx.x % kLanesAlongK) * kQuad + index % kQuad;
  }

  template <class T>
  __device__ void add_chunk(const LaneValues<kRows, T>& a, const LaneValues<kColumns, T>& b) {
#pragma unroll
    for (int i = 0; i < kLaneRows; i += 2) {
#pragma unroll
      for (int j = 0; j < kLaneColumns; ++j) {
        double *upper = values + i * kRowLength + j, *lower = upper + kRowLength;
        asm volatile(
            "mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7, %8, %9, %10, %11}, "
            "{%12, %13, %14, %15}, {%0, %1, %2, %3};"
            : "+d"(upper[0]), "+d"(upper[kLaneColumns]), "+d"(lower[0]), "+d"(lower[kLaneColumns])
            : "d"(double{a[i][0]}), "d"(double{a[i + 1][0]}), "d"(double{a[i][1]}), "d"(double{a[i + 1][1]}),
              "d"(double{a[i][2]}), "d"(double{a[i + 1][2]}), "d"(double{a[i][3]}), "d"(double{a[i + 1][3]}),
              "d"(double{b[j][0]}), "d"(double{b[j][1]}), "d"(double{b[j][2]}), "d"(double{b[j][3]}));
      }
    }
  }

  __device__ void write(const Output<float>& c, int64_t top, int64_t left) const {
#pragma unroll
    for (int first = 0; first < kSize; first += kRowLength) {
      Run<float> runs[kRowLength / kQuad];
#pragma unroll
      for (int i = 0; i < kRowLength; ++i) runs[i / kQuad][i % kQuad] = values[first + i];
      write_row<kLanesAlongK * kQuad>(c, top + row_of(first), left + column_of(0), runs);
    }
  }

  double values[kSize] = {};

 private:
  __device__ static int group() { return threadIdx.x % kWarpSize / kLanesAlongK; }
};

// Rows past the operand's end repeat its last, since their sums are never written.
template <int kRows>
__device__ void load_lane_values(const Operand<float>& operand, int64_t row, int64_t k, LaneValues<kRows>& values) {
#pragma unroll
  for (int i = 0; i < kRows / kLanesAlongRows; ++i) {
    const float* from = operand.address(at_most(row + i, operand.rows - 1), k);
#pragma unroll
    for (int j = 0; j < kLaneDepth; ++j) values[i][j] = k + j < operand.k ? from[j * operand.k_stride()] : 0;
  }
}

// Computes and writes a tile whose corner lies inside C, straight from global memory. It is simple rather than fast.
template <int kRows, int kColumns>
__device__ void multiply_in_fp64(const Product<float>& product, int64_t top, int64_t left) {
  using Sums = Fp64Tile<kRows, kColumns>;
  constexpr int kBatch = 2;
  Sums sums;
#pragma unroll 1
  for (int64_t first = 0; first < product.a.k; first += kBatch * kChunkDepth) {
    LaneValues<kRows> a[kBatch];
    LaneValues<kColumns> b[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      const int64_t k = first + i * kChunkDepth + Sums::first_k();
      load_lane_values<kRows>(product.a, top + Sums::first_row(), k, a[i]);
      load_lane_values<kColumns>(product.b, left + Sums::first_column(), k, b[i]);
    }
#pragma unroll
    for (int i = 0; i < kBatch; ++i) sums.add_chunk(a[i], b[i]);
  }
  sums.write(product.c, top, left);
}

}  // namespace warpwise::kernels::hopper
