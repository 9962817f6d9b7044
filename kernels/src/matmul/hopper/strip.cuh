// A warp's part of a tile of C, and how it is written.
//
// All blocks finish their tiles together, and memory takes microseconds to accept them. So the sums go to shared
// memory, from where spare warps write whole rows while the next tile is computed.
#pragma once

#include "common/tile_order.cuh"
#include "matmul/hopper/wgmma.cuh"
#include "matmul/output.cuh"

namespace warpwise::kernels::hopper {

constexpr int kStripRows = kWarpgroupRows * kWarpSize / kWarpgroup;

// Where a consumer's sums lie in C.
struct Strip {
  __device__ Strip(const Tile& tile, int tile_height, int index = own_index())
      : top(tile.row * tile_height + index * kStripRows), left(tile.column * kTile) {}

  // Among those of the tile. The block's first warpgroup has none.
  __device__ static int own_index() { return (threadIdx.x - kWarpgroup) / kWarpSize; }

  // Of the thread's first sum.
  __device__ int64_t row() const { return top + threadIdx.x % kWarpSize / 4; }
  __device__ int64_t column() const { return left + threadIdx.x % 4 * 2; }

  int64_t top, left;
};

// Calls visit(offset, pairs) for each of the thread's two rows, with the row's offset from the first.
template <class T, class Visit>
__device__ void for_each_row(Fragment<T>& sums, Visit visit) {
  using Sums = Fragment<T>;
#pragma unroll
  for (int i = 0; i < Sums::kRows; ++i) {
    Run<T, 2> pairs[Sums::kPairs];
#pragma unroll
    for (int pair = 0; pair < Sums::kPairs; ++pair) pairs[pair] = {sums.at(i, pair, 0), sums.at(i, pair, 1)};
    visit(i * Sums::kRowsApart, pairs);
  }
}

template <class T>
__device__ void write_directly(const Output<T>& c, const Strip& strip, Fragment<T>& sums) {
  for_each_row(sums, [&](int offset, auto& pairs) {
    write_row<Fragment<T>::kPairsApart>(c, strip.row() + offset, strip.column(), pairs);
  });
}

// Takes strips from one warp to another. Both count them in `turn`, and the first calls put() or pass() for each.
template <class T>
class StripBuffer {
 public:
  __device__ void init() {
    filled_.init(kWarpSize);
    emptied_.init(kWarpSize);
  }

  __device__ void put(unsigned turn, const Output<T>& c, const Strip& strip, Fragment<T>& sums) {
    emptied_.wait(~turn % 2);
    for_each_row(sums, [&](int offset, auto& pairs) {
      const int64_t row = strip.row() + offset, column = strip.column();
      const int count = row < c.rows ? available(column, c.columns, kTile) : 0;
      scale_row<Sums::kPairsApart>(c, c.data + row * c.ld + column, count, pairs);
      T* to = start_of(row - strip.top) + (column - strip.left);
#pragma unroll
      for (int pair = 0; pair < Sums::kPairs; ++pair) pairs[pair].store(to + pair * Sums::kPairsApart);
    });
    hand_over(available(strip.top, c.rows, kStripRows));
  }

  // For a strip that is written in another way.
  __device__ void pass(unsigned turn) {
    emptied_.wait(~turn % 2);
    hand_over(0);
  }

  // C is not read again, so its lines are the first to leave the L2 cache.
  __device__ void write(unsigned turn, const Output<T>& c, const Strip& strip) {
    const int lane = threadIdx.x % kWarpSize, columns = available(strip.left, c.columns, kTile);
    T* to = c.data + strip.top * c.ld + strip.left;
    filled_.wait(turn % 2);
    const int rows = rows_;
    if (c.aligned && columns == kTile) {
#pragma unroll 4
      for (int row = 0; row < rows; ++row, to += c.ld) {
        __stcs(reinterpret_cast<uint4*>(to) + lane, reinterpret_cast<const uint4*>(start_of(row))[lane]);
      }
    } else {
#pragma unroll 2
      for (int row = 0; row < rows; ++row, to += c.ld) {
        T values[kQuad];
#pragma unroll
        for (int i = 0; i < kQuad; ++i) values[i] = start_of(row)[lane + i * kWarpSize];
#pragma unroll
        for (int i = 0; i < kQuad; ++i) {
          if (lane + i * kWarpSize < columns) to[lane + i * kWarpSize] = values[i];
        }
      }
    }
    emptied_.arrive();
  }

 private:
  using Sums = Fragment<T>;
  static constexpr int kQuad = Run<T>::kLength;

  // Neighbouring rows are eight banks apart.
  __device__ T* start_of(unsigned row) {
    return rows_by_eight_[row % Sums::kRowsApart] + row / Sums::kRowsApart * kTile;
  }

  __device__ void hand_over(int rows) {
    if (threadIdx.x % kWarpSize == 0) rows_ = rows;
    filled_.arrive();
  }

  alignas(kVectorBytes) T rows_by_eight_[Sums::kRowsApart][Sums::kRows * kTile + Sums::kPairsApart];
  Barrier filled_, emptied_;
  int rows_;  // Of the strip, inside C.
};

}  // namespace warpwise::kernels::hopper
