// How direct.cu gets its sums from shared memory to C.
#pragma once

#include "matmul/direct/job.cuh"
#include "matmul/output.cuh"

namespace warpwise::kernels::direct {

// Where a warp's sums lie in C.
struct Patch {
  __device__ Patch(const Job& job, const Task& task, const Part& part) {
    const bool transposed = job.division.transposed;
    const int64_t first_row = task.top + part.rows.first, first_column = task.left + part.columns.first;
    const int height = part.rows.units * kUnitRows, width = part.columns.units * kUnitColumns;
    top = transposed ? first_column : first_row;
    left = transposed ? first_row : first_column;
    rows = at_most(job.c.rows - top, transposed ? width : height);
    columns = at_most(job.c.columns - left, transposed ? height : width);
  }

  int64_t top, left;
  int rows, columns;  // Negative where the part lies outside.
};

constexpr int kBatch = 8;  // Rows that are written together, so that their latencies overlap.

// Neighbouring lanes write neighbouring runs.
template <int kLength>
__device__ void write_whole_sums(const Output<float>& c, const Patch& patch, const float* sums) {
  using Values = Run<float, kLength>;
  constexpr int kRowLanes = kWarpSide / kLength;
  const int lane = threadIdx.x % kWarpSize, row = lane / kRowLanes, column = lane % kRowLanes * kLength;
  const float* from = sums + row * kSumsPitch + column;
  float* to = c.data + (patch.top + row) * c.ld + patch.left + column;
  const int64_t apart = kLength * c.ld;
#pragma unroll 1
  for (int rows = column < patch.columns ? patch.rows - row : 0; rows > 0; rows -= kBatch * kLength) {
    Values values[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i, from += kLength * kSumsPitch) {
      values[i] = Values::load(from);
#pragma unroll
      for (int j = 0; j < kLength; ++j) values[i][j] *= c.alpha;
    }
    if (c.beta != 0) {
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const Values old = i * kLength < rows ? Values::load(to + i * apart) : Values{};
#pragma unroll
        for (int j = 0; j < kLength; ++j) values[i][j] += c.beta * old[j];
      }
    }
#pragma unroll
    for (int i = 0; i < kBatch; ++i, to += apart) {
      if (i * kLength < rows) values[i].store_to_global(to);
    }
  }
}

// The warps that share sums take their rows in turn, and add them up.
__device__ inline void write_shared_sums(const Job& job, const Patch& patch, const Part& part, unsigned slice) {
  const Output<float>& c = job.c;
  const int deep = job.division.deep, column = threadIdx.x % kWarpSize;
  if (column >= patch.columns) return;
#pragma unroll 1
  for (int row = part.deep * kBatch; row < patch.rows; row += deep * kBatch) {
    const double* from = part.sums<double>() - part.deep * kSumsPerWarp + row * kSumsPitch + column;
    double totals[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) totals[i] = from[i * kSumsPitch];
#pragma unroll 1
    for (int warp = 1; warp < deep; ++warp) {
#pragma unroll
      for (int i = 0; i < kBatch; ++i) totals[i] += from[warp * kSumsPerWarp + i * kSumsPitch];
    }
    if (job.partial != nullptr) {
      double* to = job.partial + (slice * c.rows + patch.top + row) * c.columns + patch.left + column;
#pragma unroll
      for (int i = 0; i < kBatch; ++i, to += c.columns) {
        if (row + i < patch.rows) *to = totals[i];
      }
    } else {
      float* to = c.data + (patch.top + row) * c.ld + patch.left + column;
#pragma unroll
      for (int i = 0; i < kBatch; ++i, to += c.ld) {
        if (row + i < patch.rows) write_element(c, *to, totals[i]);
      }
    }
  }
}

__device__ inline void write_sums(const Job& job, const Task& task, const Part& part) {
  const Patch patch(job, task, part);
  if (!job.has_whole_sums) {
    sync_multiplying_warps(job);
    write_shared_sums(job, patch, part, task.slice);
    return;
  }
  if (job.writes_together) {
    constexpr int kFirstFreeBarrier = 2;
    const bool transposed = job.division.transposed;
    hopper::sync_threads(kFirstFreeBarrier + (transposed ? part.warp / job.down : part.warp % job.down),
                         (transposed ? job.division.down : job.division.across) * kWarpSize);
  }
  __syncwarp();
  if (job.c.aligned && patch.columns % kQuad == 0) {
    write_whole_sums<kQuad>(job.c, patch, part.sums<float>());
  } else {
    write_whole_sums<1>(job.c, patch, part.sums<float>());
  }
}

}  // namespace warpwise::kernels::direct
