// A ring of stages in shared memory, between the thread that orders copies and the warps that multiply.
//
// The two blocks of a cluster work on tiles one above the other. They need the same slab of B, so each fetches half of
// it for both. A stage is therefore free only when the warps of both blocks are done with it.
#pragma once

#include "common/tile_order.cuh"
#include "matmul/hopper/ring_position.cuh"
#include "matmul/hopper/wgmma.cuh"

namespace warpwise::kernels::hopper {

constexpr int kClusterBlocks = 2;
constexpr int kStages = 5;

struct alignas(128) StageBuffer {
  SlabBuffer a, b;
  Barrier filled, freed;
};

struct Ring {
  __device__ void init(int consumer_groups) {
#pragma unroll
    for (StageBuffer& stage : stages) {
      stage.filled.init(1);
      stage.freed.init(kClusterBlocks * consumer_groups * kWarpgroup / kWarpSize);
    }
  }

  StageBuffer stages[kStages];
};

class Producer {
 public:
  __device__ Producer(Ring& ring, unsigned block_in_cluster)
      : next_(shared_address(&ring), sizeof(StageBuffer), kStages), block_(block_in_cluster) {}

  // Sends all slabs of a tile that is `height` rows high through the ring.
  template <int kSlabPlanes>
  __device__ void load(const Slabs<kSlabPlanes>& of_a, const Slabs<kSlabPlanes>& of_b, const Tile& tile, int height) {
    constexpr int kCells = Slabs<kSlabPlanes>::kCells, kShare = kCells / kClusterBlocks;
    constexpr int kRowBytes = kSlabPlanes * kPlaneRowBytes;
    const uint4 *a = of_a.of_row(tile.row * height), *b = of_b.of_row(tile.column * kTile) + block_ * kShare;
    for (int slab = 0; slab < of_a.count; ++slab, a += kCells, b += kCells) {
      StageBuffer& stage = next_.stage<StageBuffer>();
      stage.freed.wait(next_.lap() ^ 1);  // A new barrier counts the phase before its first as complete.
      stage.filled.arrive_and_expect((height + kTile) * kRowBytes);
      bulk_copy(stage.a.cells, a, height * kRowBytes, stage.filled);
      bulk_multicast(stage.b.cells + block_ * kShare, b, kShare * sizeof(uint4), stage.filled,
                     (1 << kClusterBlocks) - 1);
      next_.advance();
    }
  }

 private:
  RingPosition next_;
  unsigned block_;
};

template <int kSlabPlanes>
struct Stage {
  SlabDescriptor<kSlabPlanes> a, b;
};

// A warpgroup's view. It holds up to two stages.
class Consumer {
 public:
  __device__ Consumer(Ring& ring, int first_row)
      : next_(uniform(shared_address(&ring)), sizeof(StageBuffer), kStages),
        to_freed_(address_in_block(shared_address(&ring.stages[0].freed), threadIdx.x % kClusterBlocks) -
                  next_.address()),
        first_row_(first_row) {}

  template <int kSlabPlanes>
  __device__ Stage<kSlabPlanes> acquire() {
    // Otherwise the loops over three parts keep their descriptors in ordinary registers, and lose a tenth.
    const SlabDescriptor<kSlabPlanes> first(kSlabPlanes == kParts ? uniform(next_.address()) : next_.address());
    next_.stage<StageBuffer>().filled.wait(next_.lap());
    previous_ = latest_;
    latest_ = next_.address();
    next_.advance();
    return {first.after(first_row_ * Slabs<kSlabPlanes>::kCellsPerRow),
            first.after(sizeof(SlabBuffer) / sizeof(uint4))};
  }

  __device__ void release_latest() const { release(latest_, true); }
  __device__ void release_previous(bool is_held) const { release(previous_, is_held); }

  __device__ void skip(int stages) {
#pragma unroll 1
    for (; stages > 0; --stages) {
      acquire<kPlanes>();
      __syncwarp();
      release_latest();
    }
  }

 private:
  // One lane tells each block.
  __device__ void release(uint32_t stage, bool is_held) const {
    arrive_in_cluster_if(is_held && threadIdx.x % kWarpSize < kClusterBlocks, stage + to_freed_);
  }

  RingPosition next_;
  uint32_t to_freed_, latest_ = 0, previous_ = 0;
  int first_row_;
};

}  // namespace warpwise::kernels::hopper
