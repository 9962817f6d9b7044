// The product of two packed operands.
//
// One block stays on each multiprocessor and takes 128x128 tiles of C in turn. Its first warpgroup only orders copies
// and writes finished tiles, and hands most of its registers to the other two, which compute 64 rows each. With tiles
// of half the height, the last warpgroup has nothing to do.
#pragma once

#include "matmul/hopper/accumulate.cuh"
#include "matmul/hopper/redo.cuh"
#include "matmul/hopper/single_terms.cuh"
#include "matmul/hopper/strip.cuh"
#include "matmul/hopper/three_parts.cuh"

namespace warpwise::kernels::hopper {

constexpr int kThreads = (1 + kTile / kWarpgroupRows) * kWarpgroup;

template <class T>
struct SharedMemory {
  Ring ring;
  StripBuffer<T> strips[kTile / kStripRows];
};

template <class T>
struct PackedProduct {
  PackedOperands<T> operands;
  TileOrder order;  // Of the clusters' stacks of tiles.
  int height;       // Of a tile.
  Output<T> c;
};

// Calls visit(tile, turn, is_last) for each of the block's tiles.
template <class Visit>
__device__ void for_each_tile(const TileOrder& order, Visit visit) {
  const unsigned clusters = gridDim.x / kClusterBlocks;
  for (unsigned index = blockIdx.x / kClusterBlocks, turn = 0; index < order.count(); index += clusters, ++turn) {
    const Tile stack = order[index];
    visit(Tile{stack.row * kClusterBlocks + blockIdx.x % kClusterBlocks, stack.column}, turn,
          index + clusters >= order.count());
  }
}

// These two compute a warp's sums, and say whether all of them can be trusted.
__device__ inline bool sum_two_parts(const PackedOperands<float>& operands, Consumer& consumer, const Strip& strip,
                                     Fragment<float>& sums) {
  using Sums = Fragment<float>;
  const bool trusted = accumulate_two_parts(consumer, operands.a.slabs.count, sums);
  const float of_rows[] = {operands.a.factors[strip.row()], operands.a.factors[strip.row() + Sums::kRowsApart]};
#pragma unroll
  for (int pair = 0; pair < Sums::kPairs; ++pair) {
    const auto of_columns = Run<float, 2>::load(operands.b.factors + strip.column() + pair * Sums::kPairsApart);
#pragma unroll
    for (int i = 0; i < 2 * Sums::kRows; ++i) sums.at(i / 2, pair, i % 2) *= of_rows[i / 2] * of_columns[i % 2];
  }
  return trusted;
}

__device__ inline bool sum_three_parts(const PackedOperands<float>& operands, Consumer& consumer, const Strip& strip,
                                       bool cancels, Fragment<float>& sums) {
  accumulate_three_parts(operands, consumer, strip, cancels, sums);
  const float factor = operands.decision->factor;
  bool finite = true;
#pragma unroll
  for (int i = 0; i < kFragmentSize; ++i) {
    finite &= isfinite(sums.values[i]);
    sums.values[i] *= factor;
  }
  // Terms that cancel are many.
  if (!cancels) round_single_terms(operands, consumer, strip, sums);
  return __all_sync(kWholeWarp, finite);
}

template <class T>
__device__ void produce(const PackedProduct<T>& product, Ring& ring, Method method) {
  const Packed<T>&a = product.operands.a, &b = product.operands.b;
  Producer producer(ring, blockIdx.x % kClusterBlocks);
  for_each_tile(product.order, [&](const Tile& tile, unsigned /*turn*/, bool /*is_last*/) {
    if (method != Method::Plain) {
      producer.load(a.steps, b.steps, tile, product.height);
      if (method == Method::Uneven) producer.load(a.masks, b.masks, tile, product.height);
    } else {
      producer.load(a.slabs, b.slabs, tile, product.height);
    }
  });
}

// After its last tile, a warp has nothing better to do than to write it. Integers take so long that they gain nothing.
template <class T>
__device__ bool is_written_directly(const Output<T>& c, bool is_last) {
  return c.aligned && (is_last || !std::is_same_v<T, float>);
}

template <class T>
__device__ void write_tiles(const PackedProduct<T>& product, SharedMemory<T>& shared) {
  constexpr int kWriters = kWarpgroup / kWarpSize - 1;
  for_each_tile(product.order, [&](const Tile& tile, unsigned turn, bool is_last) {
    if (is_written_directly(product.c, is_last)) return;
#pragma unroll 1
    for (int strip = threadIdx.x / kWarpSize - 1; strip < product.height / kStripRows; strip += kWriters) {
      shared.strips[strip].write(turn, product.c, Strip(tile, product.height, strip));
    }
  });
}

// sum(strip, sums) says whether its sums can be trusted.
template <class T, class Sum>
__device__ void compute_tiles(const PackedProduct<T>& product, StripBuffer<T>& buffer, Sum sum) {
  for_each_tile(product.order, [&](const Tile& tile, unsigned turn, bool is_last) {
    const Strip strip(tile, product.height);
    Fragment<T> sums;
    if (!sum(strip, sums)) {
      buffer.pass(turn);
      if constexpr (std::is_same_v<T, float>) redo_in_fp64(product.operands, product.c, strip);
    } else if (is_written_directly(product.c, is_last)) {
      write_directly(product.c, strip, sums);
    } else {
      buffer.put(turn, product.c, strip, sums);
    }
  });
}

template <class T>
__device__ void consume(const PackedProduct<T>& product, SharedMemory<T>& shared, int group, Method method) {
  StripBuffer<T>& buffer = shared.strips[Strip::own_index()];
  const PackedOperands<T>& operands = product.operands;
  if constexpr (!std::is_same_v<T, float>) {
    Consumer consumer(shared.ring, group * kWarpgroupRows);
    compute_tiles(product, buffer, [&](const Strip&, Fragment<T>& sums) {
      accumulate_bytes(consumer, operands.a.slabs.count, sums);
      return true;
    });
  } else {
    // Code beyond the first 64 KB takes five times as long to fetch, which shows in small products. The compiler would
    // put an `else` first, so the shuffle hides that this is one.
    if (method == Method::Plain) {
      Consumer consumer(shared.ring, group * kWarpgroupRows);
      compute_tiles(product, buffer, [&](const Strip& strip, Fragment<T>& sums) {
        return sum_two_parts(operands, consumer, strip, sums);
      });
    }
    if (uniform<int>(method != Method::Plain)) {
      Consumer consumer(shared.ring, group * kWarpgroupRows);
      compute_tiles(product, buffer, [&](const Strip& strip, Fragment<T>& sums) {
        return sum_three_parts(operands, consumer, strip, method == Method::Cancelling, sums);
      });
    }
  }
}

// The body exists in sm_90a code alone. Every other device loads the empty one, which is how is_available() tells.
template <class T>
__global__ void __launch_bounds__(kThreads, 1) multiply_slabs(const __grid_constant__ PackedProduct<T> product) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  SharedMemory<T>& shared = *dynamic_shared<SharedMemory<T>>();
  const int consumer_groups = product.height / kWarpgroupRows;
  if (threadIdx.x == 0) {  // Several lanes would take turns, which is slower.
    shared.ring.init(consumer_groups);
#pragma unroll
    for (StripBuffer<T>& strip : shared.strips) strip.init();
  }
  sync_cluster();
  await_previous_kernel();
  const int warpgroup = uniform(threadIdx.x / kWarpgroup);
  Method method = Method::Plain;
  if constexpr (std::is_same_v<T, float>) {
    method = Method{uniform(static_cast<uint32_t>(product.operands.decision->method))};
    if (method == Method::Fp64) return;
  }
  if (warpgroup == 0) {
    shrink_registers<40>();
    if (threadIdx.x == 0) produce(product, shared.ring, method);
    if (threadIdx.x >= kWarpSize) write_tiles(product, shared);
    __syncwarp();
    sync_cluster();
  } else {
    grow_registers<232>();
    if (warpgroup <= consumer_groups) consume(product, shared, warpgroup - 1, method);
    sync_cluster();  // A block must outlive the other's last arrival at its barriers.
  }
#endif
}

}  // namespace warpwise::kernels::hopper
