// One warp's product of floats on the fp64 tensor cores, which on Hopper have the peak rate of plain fp32.
// Products of floats are exact in fp64, and their sums nearly so, on any input.
#pragma once

#include "common/arithmetic.h"

namespace warpwise::kernels::hopper {

// Of every eight rows or columns, a lane has one. Four lanes share its 16 values of k in any way that is the same for
// all.
constexpr int kLaneDepth = 4, kLaneSums = 4;
using LaneValues = double[kLaneDepth];
using LaneSums = double[kLaneSums];

__device__ inline int lane_row() { return threadIdx.x % kWarpSize / 4; }
__device__ inline int lane_k() { return threadIdx.x % 4; }

// Adds 16 rows times 8 columns. A lane has the sums of columns 2 lane_k() and the next, for the upper row and then for
// the lower, as with wgmma.
__device__ inline void multiply_add(LaneSums& sums, const LaneValues& upper, const LaneValues& lower,
                                    const LaneValues& column) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7, %8, %9, %10, %11}, "
      "{%12, %13, %14, %15}, {%0, %1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(upper[0]), "d"(lower[0]), "d"(upper[1]), "d"(lower[1]), "d"(upper[2]), "d"(lower[2]), "d"(upper[3]),
        "d"(lower[3]), "d"(column[0]), "d"(column[1]), "d"(column[2]), "d"(column[3]));
}

// The same over four values of k.
__device__ inline void multiply_add(LaneSums& sums, const double (&upper)[1], const double (&lower)[1],
                                    const double (&column)[1]) {
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
               : "d"(upper[0]), "d"(lower[0]), "d"(column[0]));
}

}  // namespace warpwise::kernels::hopper
