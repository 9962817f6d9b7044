// The pass that turns both A and B into slabs, and gathers the statistics that say whether floats may stay that way.
//
// A cluster takes a group of 16 whole rows, so it finds their scales by itself. It has enough warps to hold rows of
// ordinary length in registers meanwhile; longer ones are partly read twice. A warp's unit is a slab of the 16 rows.
#pragma once

#include "matmul/hopper/probe.cuh"
#include "matmul/hopper/ptx.cuh"
#include "matmul/hopper/split.cuh"

namespace warpwise::kernels::hopper {

constexpr int kPackThreads = 512;
constexpr int kHeldPieces = 2;
static_assert(kGroupRows * kSlabDepth == kWarpSize * kPieceLength);

// The clusters that run probes come first, then those for A's groups, then those for B's.
struct PackGrid {
  unsigned probe_clusters, clusters_for_a, cluster_blocks;
};

// One thread's part of the work.
template <class T>
class Packer {
 public:
  __device__ Packer(const PackedOperands<T>& operands, const PackGrid& grid)
      : cluster_blocks_(grid.cluster_blocks), packed_(group(grid) < grid.clusters_for_a ? operands.a : operands.b) {
    row_ = int64_t{group(grid) < grid.clusters_for_a ? group(grid) : group(grid) - grid.clusters_for_a} * kGroupRows +
           threadIdx.x % kGroupRows;
    cells_ = packed_.slabs.of_row(row_);
  }

  __device__ unsigned cluster_blocks() const { return cluster_blocks_; }
  __device__ unsigned block_in_cluster() const { return blockIdx.x % cluster_blocks_; }

  // The warps of the cluster take kHeldPieces slabs each, in turn.
  __device__ int first_slab() const {
    return (block_in_cluster() * blockDim.x + threadIdx.x) / kWarpSize * kHeldPieces;
  }
  __device__ int slab_stride() const { return cluster_blocks_ * blockDim.x / kWarpSize * kHeldPieces; }
  __device__ int slabs() const { return packed_.slabs.count; }

  __device__ float& factor() const { return packed_.factors[row_]; }
  __device__ GroupStatistics& statistics() const { return packed_.groups[row_ / kGroupRows]; }
  __device__ int half() const { return threadIdx.x / kGroupRows % 2; }
  __device__ uint4& target(int slab, int plane, int side) const {
    return cells_[packed_.slabs.offset(slab, plane, side)];
  }

  __device__ void load(int slab, Piece<T> (&pieces)[kHeldPieces]) const {
#pragma unroll
    for (int i = 0; i < kHeldPieces; ++i) {
      load_piece(packed_.source, row_, int64_t{slab + i} * kSlabDepth + half() * kPieceLength, pieces[i]);
    }
  }

 private:
  __device__ static unsigned group(const PackGrid& grid) {
    return blockIdx.x / grid.cluster_blocks - grid.probe_clusters;
  }

  unsigned cluster_blocks_;
  const Packed<T>& packed_;
  int64_t row_;
  uint4* cells_;
};

// Planes 0 and 1 get the high parts of the two halves of k, and planes 2 and 3 their low parts.
// Returns how many of the values are solid.
__device__ inline uint32_t store_split(const Packer<float>& packer, int slab, const Piece<float>& piece, float scale) {
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    TwoParts pairs[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      pairs[i] = split_in_two(piece[side * 8 + 2 * i] * scale, piece[side * 8 + 2 * i + 1] * scale);
    }
    packer.target(slab, packer.half(), side) = {pairs[0].high, pairs[1].high, pairs[2].high, pairs[3].high};
    packer.target(slab, 2 + packer.half(), side) = {pairs[0].low, pairs[1].low, pairs[2].low, pairs[3].low};
  }
  uint32_t solid = 0;
#pragma unroll
  for (const float value : piece) solid += fabsf(value * scale) >= kLeastSolid;
  return solid;
}

// The greatest `value` among the cluster's threads of this one's row. Call await_cluster() before the block ends.
__device__ inline uint32_t greatest_of_row(uint32_t value, unsigned cluster_blocks) {
  __shared__ uint32_t of_block[kGroupRows], of_cluster[kGroupRows];
  const int row = threadIdx.x % kGroupRows;
  if (threadIdx.x < kGroupRows) of_block[row] = of_cluster[row] = 0;
  __syncthreads();
  atomicMax(&of_block[row], value);
  sync_cluster();
  for (unsigned block = threadIdx.x / kGroupRows; block < cluster_blocks; block += blockDim.x / kGroupRows) {
    atomicMax(&of_cluster[row], in_block(of_block[row], block));
  }
  __syncthreads();
  arrive_in_cluster();
  return of_cluster[row];
}

__device__ inline void pack_rows(const Packer<float>& packer) {
  const bool leads = packer.block_in_cluster() == 0 && threadIdx.x < kWarpSize;
  if (leads && threadIdx.x == 0) packer.statistics() = {.smallest = UINT32_MAX};

  Piece<float> pieces[kHeldPieces];
  uint32_t largest = 0;  // As integers, the bits of magnitudes keep their order, with NaN above all.
  uint32_t smallest = UINT32_MAX;
  int slab = packer.first_slab();
  for (; slab < packer.slabs(); slab += packer.slab_stride()) {
    packer.load(slab, pieces);
#pragma unroll
    for (int i = 0; i < kHeldPieces * kPieceLength; ++i) {
      const uint32_t magnitude = __float_as_uint(pieces[i / kPieceLength][i % kPieceLength]) & INT32_MAX;
      largest = ::max(largest, magnitude);
      smallest = ::min(smallest, magnitude - 1);
    }
  }
  smallest = least_of_warp(smallest);
  largest = greatest_of_row(largest, packer.cluster_blocks());
  if (threadIdx.x % kWarpSize == 0) atomicMin(&packer.statistics().smallest, smallest);
  const float scale = power_of_two(two_part_scale(largest));
  if (leads) {
    const uint32_t of_group = greatest_of_warp(largest);
    if (threadIdx.x == 0) packer.statistics().largest = of_group;
    if (threadIdx.x < kGroupRows) packer.factor() = power_of_two(-two_part_scale(largest));
  }

  // Backwards, since the last pieces are still in registers, and those before them are the likeliest to be cached.
  uint32_t solid = 0;
  for (slab -= packer.slab_stride(); slab >= 0; slab -= packer.slab_stride()) {
#pragma unroll
    for (int i = 0; i < kHeldPieces; ++i) solid += store_split(packer, slab + i, pieces[i], scale);
    if (largest == 0) solid += kHeldPieces * kPieceLength;  // A row of zeros is exact, and must not be the worst.
    if (slab >= packer.slab_stride()) packer.load(slab - packer.slab_stride(), pieces);
  }
  if (!(__uint_as_float(largest) * scale < kScaledLimit)) solid = 0;  // Too large to scale, or not a number.
  solid = least_of_warp(solid + __shfl_xor_sync(kWholeWarp, solid, kGroupRows));
  if (threadIdx.x % kWarpSize == 0) atomicAdd(&packer.statistics().solid, solid);
  await_cluster();
}

// Plane p gets byte p of every element.
__device__ inline void store_bytes(const Packer<uint32_t>& packer, int slab, const Piece<uint32_t>& piece) {
#pragma unroll
  for (int plane = 0; plane < kPlanes; ++plane) {
    const auto two = [&](int i) { return __byte_perm(piece[i], piece[i + 1], 0x40 + 0x11 * plane); };
    const auto four = [&](int i) { return __byte_perm(two(i), two(i + 2), 0x5410); };
    packer.target(slab, plane, packer.half()) = {four(0), four(4), four(8), four(12)};
  }
}

__device__ inline void pack_rows(const Packer<uint32_t>& packer) {
  for (int slab = packer.first_slab(); slab < packer.slabs(); slab += packer.slab_stride()) {
    Piece<uint32_t> pieces[kHeldPieces];
    packer.load(slab, pieces);
#pragma unroll
    for (int i = 0; i < kHeldPieces; ++i) store_bytes(packer, slab + i, pieces[i]);
  }
}

template <class T>
__global__ void __launch_bounds__(kPackThreads, 2)
    pack_slabs(const __grid_constant__ PackedOperands<T> operands, const PackGrid grid) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  let_next_kernel_start();
  if (blockIdx.x >= grid.probe_clusters * grid.cluster_blocks) {
    pack_rows(Packer<T>(operands, grid));
  } else if constexpr (std::is_same_v<T, float>) {
    if (blockIdx.x < operands.probes) run_probe(operands, blockIdx.x);
  }
#endif
}

}  // namespace warpwise::kernels::hopper
