// How direct.cu divides a product among warps, blocks and slices of k.
#pragma once

#include "common/arithmetic.h"
#include "matmul/product.h"

namespace warpwise::kernels::direct {

constexpr int kNarrow = 16, kWide = 32;  // The sides that a warp's tile can have.
constexpr int kWarpDepth = 16;           // A warp's part of a panel, along k.
constexpr int kStages = 4;               // Panels in shared memory.

// As many as have room for their registers on a multiprocessor.
constexpr int resident_warps(int tile_rows, int tile_columns) {
  return tile_rows == kWide && tile_columns == kWide ? 12 : 16;
}

// How a block divides its work. All are powers of two.
struct BlockShape {
  int warps() const { return down * across * deep; }

  int tile_rows, tile_columns;
  int down, across, deep;  // Warps.
};

struct Division {
  BlockShape block;
  int64_t slices;
};

inline int64_t blocks_down(const ProductShape& shape, const BlockShape& block) {
  return ceil_div(shape.m, block.tile_rows * block.down);
}

inline int64_t blocks_across(const ProductShape& shape, const BlockShape& block) {
  return ceil_div(shape.n, block.tile_columns * block.across);
}

inline int64_t panels_per_slice(const ProductShape& shape, const Division& division) {
  return ceil_div(shape.k, division.slices * kWarpDepth * division.block.deep);
}

Division best_division(const ProductShape& shape);

}  // namespace warpwise::kernels::direct
