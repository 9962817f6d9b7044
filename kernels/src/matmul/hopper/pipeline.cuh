// A ring of stages in shared memory, between the thread that orders copies and the warps that multiply.
//
// The two blocks of a cluster work on tiles one above the other. They need the same slab of B, so each fetches half of
// it for both. A stage is therefore free only when the warps of both blocks are done with it.
#pragma once

#include "common/tile_order.cuh"
#include "matmul/hopper/wgmma.cuh"

namespace warpwise::kernels::hopper {

constexpr int kClusterBlocks = 2;
constexpr int kStages = 5;

struct Ring {
  __device__ void init(int consumer_groups) {
    for (int stage = 0; stage < kStages; ++stage) {
      filled[stage].init(1);
      freed[stage].init(kClusterBlocks * consumer_groups * kWarpgroup / kWarpSize);
    }
  }

  SlabBuffer a[kStages], b[kStages];
  Barrier filled[kStages], freed[kStages];
};

struct RingPosition {
  __device__ void advance() {
    if (++stage == kStages) {
      stage = 0;
      lap ^= 1;
    }
  }

  int stage = 0;
  unsigned lap = 0;  // Its parity, which is all that a barrier remembers.
};

class Producer {
 public:
  __device__ Producer(Ring& ring, unsigned block_in_cluster) : ring_(ring), block_(block_in_cluster) {}

  // Sends all slabs of a tile that is `height` rows high through the ring.
  template <int kSlabPlanes>
  __device__ void load(const Slabs<kSlabPlanes>& of_a, const Slabs<kSlabPlanes>& of_b, const Tile& tile, int height) {
    constexpr int kCells = Slabs<kSlabPlanes>::kCells, kShare = kCells / kClusterBlocks;
    constexpr int kRowBytes = kSlabPlanes * kPlaneRowBytes;
    const uint4 *a = of_a.of_row(tile.row * height), *b = of_b.of_row(tile.column * kTile) + block_ * kShare;
    for (int slab = 0; slab < of_a.count; ++slab, a += kCells, b += kCells) {
      const int stage = next_.stage;
      ring_.freed[stage].wait(next_.lap ^ 1);  // A new barrier counts the phase before its first as complete.
      Barrier& filled = ring_.filled[stage];
      filled.arrive_and_expect((height + kTile) * kRowBytes);
      bulk_copy(ring_.a[stage].cells, a, height * kRowBytes, filled);
      bulk_multicast(ring_.b[stage].cells + block_ * kShare, b, kShare * sizeof(uint4), filled,
                     (1 << kClusterBlocks) - 1);
      next_.advance();
    }
  }

 private:
  Ring& ring_;
  unsigned block_;
  RingPosition next_;
};

template <int kSlabPlanes>
struct Stage {
  SlabDescriptor<kSlabPlanes> a, b;
};

// A warpgroup's view. It may hold several stages, and releases them in the order in which it acquired them.
class Consumer {
 public:
  __device__ Consumer(Ring& ring, int first_row) : ring_(ring), first_row_(first_row) {}

  template <int kSlabPlanes>
  __device__ Stage<kSlabPlanes> acquire() {
    const int stage = next_.stage;
    ring_.filled[stage].wait(next_.lap);
    next_.advance();
    return {{ring_.a[stage], first_row_}, {ring_.b[stage], 0}};
  }

  __device__ void release() {
    if (const unsigned lane = threadIdx.x % kWarpSize; lane < kClusterBlocks) {
      ring_.freed[oldest_.stage].arrive_in(lane);
    }
    oldest_.advance();
  }

  __device__ void skip(int stages) {
#pragma unroll 1
    for (; stages > 0; --stages) {
      acquire<kPlanes>();
      release_after_reading();
    }
  }

  // For ordinary loads from the stage that is released next. All lanes must finish those before it is.
  __device__ const SlabBuffer& oldest_a() const { return ring_.a[oldest_.stage]; }
  __device__ const SlabBuffer& oldest_b() const { return ring_.b[oldest_.stage]; }

  __device__ void release_after_reading() {
    __syncwarp();
    release();
  }

 private:
  Ring& ring_;
  int first_row_;
  RingPosition next_, oldest_;
};

}  // namespace warpwise::kernels::hopper
