// How direct.cu divides a product among warps, blocks and slices of k, and how it uses shared memory for that.
#pragma once

#include "common/arithmetic.h"
#include "matmul/product.h"

namespace warpwise::kernels::direct {

// One instruction multiplies 16 rows by 8 columns, over a chunk of 16 values of k. A warp has up to 32x32 sums.
constexpr int kUnitRows = 16, kUnitColumns = 8, kChunk = 16;
constexpr int kWarpSide = 32;
constexpr int kLeastStep = 4;  // Along k, for the end of the last chunk.

constexpr int kWarps = 16;  // Of a block.
constexpr int kQuad = kVectorBytes / sizeof(float);

struct Division {
  __host__ __device__ int warps() const { return down * across * deep; }
  __host__ __device__ int copying_warps() const { return kWarps - warps(); }

  bool transposed;         // Whether a tile's rows are columns of C. Its thinner side then wastes less as its columns.
  int down, across, deep;  // Multiplying warps: 4, 8 or 12 in all.
  int rows, columns;       // Of a block's tile, in whole units, and at least one for each warp.
  int depth;               // Of a panel, in as many chunks for each warp.
  int64_t slices;
};

// Whether writing C to memory takes longer than computing it. Memory is then up to half as fast if the two parts of an
// unaligned cache line come at different times.
inline bool is_mostly_writing(const ProductShape& shape) {
  constexpr int64_t kDeepest = 56, kCachedSums = 12 << 20;
  return shape.k <= kDeepest && shape.m * shape.n > kCachedSums;
}

// The operand of a tile's rows, or of its columns.
struct Side {
  Side(const ProductShape& shape, bool is_a)
      : rows(is_a ? shape.m : shape.n),
        k_is_contiguous(is_a ? shape.a_by_k : shape.b_by_k),
        stored_length(k_is_contiguous ? shape.k : rows) {}

  // A plan must not depend on addresses, so it takes the stored rows to have no gaps between them.
  bool seems_aligned() const { return stored_length % kQuad == 0; }

  int64_t rows;
  bool k_is_contiguous;
  int64_t stored_length;
};

// A tile's rows or columns of an operand over a stretch of k, in shared memory. They lie as they do in the operand, and
// a line is what they take of one stored row. The gap after it avoids bank conflicts, and holds one more vector.
struct Panel {
  Panel(const Side& side, int rows, int depth)
      : lines(side.k_is_contiguous ? rows : depth),
        length(side.k_is_contiguous ? depth : rows),
        pitch(side.k_is_contiguous ? length + 4 : static_cast<int>(round_up(length, 16)) + 8) {}

  int bytes() const { return lines * pitch * static_cast<int>(sizeof(float)); }
  int vectors_per_line(bool aligned) const { return length / kQuad + (aligned ? 0 : 1); }

  int lines, length, pitch;  // In floats.
};

// Where a warp's sums change lanes on their way to C.
constexpr int kSumsPitch = kWarpSide + 4, kSumsPerWarp = kWarpSide * kSumsPitch;

constexpr int kStageHeaderBytes = 2 * sizeof(uint64_t);  // For its barriers.

// What follows from a division. Shared memory holds the warps' sums, and then the stages.
struct Layout {
  Layout(const ProductShape& shape, const Division& division, int processors);

  int shared_bytes() const { return stages_at + stages * stage_bytes; }

  Side a_side, b_side;  // Of the tile's rows, and of its columns.
  Panel a, b;
  int64_t tiles_across, tiles, slice_depth, slices;
  bool has_whole_sums;  // Otherwise several warps or slices add to each.
  int blocks, stages_at, stage_bytes, stages;
  int warps_for_a = 0;     // Of the copying ones. With none, the panels have lines that are too long.
  int copies = INT32_MAX;  // That the busiest thread makes for one stage.
};

}  // namespace warpwise::kernels::direct
