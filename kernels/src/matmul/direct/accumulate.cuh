// The main loop of direct.cu: a warp's sums over the panels of a task.
#pragma once

#include "matmul/direct/job.cuh"
#include "matmul/hopper/fp64.cuh"

namespace warpwise::kernels::direct {

// A lane's way through the panels of one operand. Of every four values of k it has number lane_k(), which suits the
// banks whichever dimension is contiguous.
class Reader {
 public:
  __device__ Reader(const Source& source, int row, int first_k, int k_apart)
      : first_(source.place_of(row, first_k + hopper::lane_k())),
        to_next_row_(hopper::uniform(8 * source.row_stride())),
        to_next_k_(hopper::uniform(4 * source.k_stride())),
        to_next_chunk_(hopper::uniform(k_apart * source.k_stride())) {}

  __device__ void start(uint32_t stage) { next_ = stage + first_; }

  // A whole chunk, or else its next four values of k.
  template <int kRows, int kDepth>
  __device__ void read(double (&values)[kRows][kDepth]) {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
#pragma unroll
      for (int i = 0; i < kDepth; ++i) {
        values[row][i] = hopper::at_shared_address<float>(next_ + row * to_next_row_ + i * to_next_k_);
      }
    }
    next_ += kDepth == hopper::kLaneDepth ? to_next_chunk_ : to_next_k_;
  }

 private:
  uint32_t first_, to_next_row_, to_next_k_, to_next_chunk_, next_ = 0;
};

class Accumulator {
 public:
  // A lane reads the column that gives it the sums of column lane_k() of every four.
  __device__ Accumulator(const Job& job, const Part& part)
      : job_(job),
        part_(part),
        ring_(first_stage(job)),
        k_apart_(job.division.deep * kChunk),
        rows_(job.sources[0], part.rows.first + hopper::lane_row(), part.deep * kChunk, k_apart_),
        columns_(job.sources[1], part.columns.first + hopper::lane_row() / 2 + hopper::lane_row() % 2 * 4,
                 part.deep * kChunk, k_apart_) {}

  // Leaves the sums in shared memory. It first finds the code for the size of the part.
  template <int kDown = kWarpSide / kUnitRows, int kAcross = kWarpSide / kUnitColumns>
  __device__ void sum(int depth) {
    if constexpr (kDown > 1) {
      if (part_.rows.units < kDown) return sum<kDown - 1, kAcross>(depth);
    }
    if constexpr (kAcross > 1) {
      if (part_.columns.units < kAcross) return sum<kDown, kAcross - 1>(depth);
    }
    hopper::LaneSums sums[kDown][kAcross] = {};
#pragma unroll 1
    do {
      add_stage(::min(depth, job_.division.depth), sums);
    } while ((depth -= job_.division.depth) > 0);
    if (job_.has_whole_sums) {
      __syncwarp();
      put<float>(sums);
    } else {
      sync_multiplying_warps(job_);
      put<double>(sums);
    }
  }

 private:
  template <int kDepth, int kDown, int kAcross>
  __device__ void add(hopper::LaneSums (&sums)[kDown][kAcross]) {
    double rows[2 * kDown][kDepth], columns[kAcross][kDepth];
    rows_.read(rows);
    columns_.read(columns);
#pragma unroll
    for (int i = 0; i < kDown; ++i) {
#pragma unroll
      for (int j = 0; j < kAcross; ++j) hopper::multiply_add(sums[i][j], rows[2 * i], rows[2 * i + 1], columns[j]);
    }
  }

  template <int kDown, int kAcross>
  __device__ void add_stage(int depth, hopper::LaneSums (&sums)[kDown][kAcross]) {
    StageHeader& stage = ring_.stage<StageHeader>();
    rows_.start(ring_.address());
    columns_.start(ring_.address());
    stage.filled.wait(ring_.lap());
    ring_.advance();
#pragma unroll 1
    for (depth -= part_.deep * kChunk; depth > kChunk - kLeastStep; depth -= k_apart_) add<hopper::kLaneDepth>(sums);
#pragma unroll 1
    for (; depth > 0; depth -= kLeastStep) add<1>(sums);
    __syncwarp();
    if (threadIdx.x % kWarpSize == 0) stage.freed.arrive();
  }

  template <class T, int kDown, int kAcross>
  __device__ void put(const hopper::LaneSums (&sums)[kDown][kAcross]) const {
    const int row_stride = job_.division.transposed ? 1 : kSumsPitch, column_stride = kSumsPitch + 1 - row_stride;
    T* const to = part_.sums<T>() + hopper::lane_row() * row_stride + hopper::lane_k() * column_stride;
#pragma unroll
    for (int i = 0; i < kDown * 2; ++i) {
#pragma unroll
      for (int j = 0; j < kAcross * 2; ++j) {
        to[i * 8 * row_stride + j * 4 * column_stride] = sums[i / 2][j / 2][i % 2 * 2 + j % 2];
      }
    }
  }

  const Job& job_;
  const Part& part_;
  hopper::RingPosition ring_;
  int k_apart_;
  Reader rows_, columns_;
};

}  // namespace warpwise::kernels::direct
