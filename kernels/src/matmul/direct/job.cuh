// What the blocks and warps of direct.cu are given, and how each finds its part.
#pragma once

#include "matmul/direct/panels.cuh"
#include "matmul/hopper/ring_position.cuh"

namespace warpwise::kernels::direct {

struct Job {
  Source sources[2];  // Of the tiles' rows, and of their columns.
  Divisor tiles, tiles_across;
  unsigned tasks, slice_depth;
  int64_t k;
  Division division;
  int stages_at, stage_bytes, stages;
  bool has_whole_sums, follows_packing;
  bool writes_together;  // Whether the warps that share rows of C wait for each other before they write.
  double* partial;       // With several slices, an m x n matrix for each.
  Output<float> c;
  Divisor down, deep, across;  // As in the division.
};

// A tile over a slice of k.
struct Task {
  __device__ Task(const Job& job, unsigned index)
      : slice(index / job.tiles),
        top(uint64_t{index % job.tiles / job.tiles_across} * static_cast<unsigned>(job.division.rows)),
        left(uint64_t{index % job.tiles % job.tiles_across} * static_cast<unsigned>(job.division.columns)),
        first_k(uint64_t{slice} * job.slice_depth),
        depth(at_most(job.k - first_k, job.slice_depth)) {}

  unsigned slice;
  int64_t top, left, first_k;
  int depth;
};

// The start of a stage. Its panels follow.
struct StageHeader {
  hopper::Barrier filled, freed;
};
static_assert(sizeof(StageHeader) == kStageHeaderBytes);

// For a whole warp.
__device__ inline hopper::RingPosition first_stage(const Job& job) {
  return {hopper::uniform(hopper::shared_address(dynamic_shared<char>()) + job.stages_at),
          static_cast<uint32_t>(job.stage_bytes), static_cast<uint32_t>(job.stages)};
}

// What one of several warps gets of a tile's side.
struct Share {
  __device__ Share(unsigned side, unsigned unit, const Divisor& warps, int index) {
    const int each = side / unit / warps, spare = side / unit % warps;
    units = each + (index < spare);
    first = (index * each + ::min(index, spare)) * unit;
  }

  int units, first;
};

// A multiplying warp's part of every tile. Every fourth warp has the same tensor core, so extra columns spread evenly.
struct Part {
  __device__ Part(const Job& job, unsigned own_warp)
      : warp(own_warp),
        deep(own_warp % job.deep),
        rows(job.division.rows, kUnitRows, job.down, own_warp / job.deep % job.down),
        columns(job.division.columns, kUnitColumns, job.across, own_warp / job.deep / job.down) {}

  // In shared memory, as rows of C.
  template <class T>
  __device__ T* sums() const {
    return dynamic_shared<T>() + warp * kSumsPerWarp;
  }

  int warp, deep;
  Share rows, columns;
};

__device__ inline void sync_multiplying_warps(const Job& job) {
  hopper::sync_threads(1, job.division.warps() * kWarpSize);
}

}  // namespace warpwise::kernels::direct
