// The form in which the tensor cores get their operands.
//
// A plane is 32 bytes of each of 128 rows, and feeds one instruction. A slab is a few planes, which are copied
// together. Each operand is first packed into slabs, padded with zeros. A slab is exactly what wgmma wants to find in
// shared memory, so one plain bulk copy loads it, whatever the shape, alignment and transposition of the matrix.
//
// Within a slab, a cell of 16 bytes lies beside those of the next rows, eight in all, so no swizzle is needed against
// bank conflicts. All cells of those eight rows come before any of the next eight, so half a tile is contiguous too.
#pragma once

#include <cstdint>

#include "common/arithmetic.h"
#include "matmul/product.h"

namespace warpwise::kernels::hopper {

// Both sides of a tile of C. Where that would leave multiprocessors idle, it is half as high.
constexpr int kTile = 128;
constexpr int kCellRows = 8, kPlaneRowBytes = 2 * sizeof(uint4);

// Slabs of four planes hold 32 values of k: the four bytes of integers, or the two parts of floats. Those of three hold
// 16, as the three parts of floats. Those of one hold a bit for each of 256.
constexpr int kPlanes = 4, kSlabDepth = 32;
constexpr int kParts = 3, kStepDepth = 16;
constexpr int kMaskDepth = 256;

// Tensor cores round their sums toward zero, an error that grows with every term. So they sum the products of the
// high parts for only this many slabs, and ordinary additions, which round to nearest, gather the results.
constexpr int kSlabsPerRound = 2;

// By tile, then along k.
template <int kSlabPlanes>
struct Slabs {
  static constexpr int kCellsPerRow = kSlabPlanes * 2, kCells = kCellsPerRow * kTile;

  // From a row's first cell to another of its cells.
  __device__ static int64_t offset(int64_t slab, int plane, int half) {
    return slab * kCells + (plane * 2 + half) * kCellRows;
  }

  // A row's first cell in a slab, and in the whole operand.
  __device__ static int start_of(unsigned row) { return row / kCellRows * kCellRows * kCellsPerRow + row % kCellRows; }
  __device__ uint4* of_row(uint64_t row) const { return cells + row / kTile * count * kCells + start_of(row % kTile); }

  __device__ uint4& at(int64_t row, int64_t slab, int plane, int half) const {
    return of_row(row)[offset(slab, plane, half)];
  }

  uint4* cells;
  int count;  // Along k.
};

// What packing has found out about a group of rows of floats.
constexpr int kGroupRows = 16;

struct GroupStatistics {
  uint32_t largest;   // The bits of the greatest magnitude.
  uint32_t smallest;  // Those of the float just below the least one that is not zero.
  uint32_t solid;     // Every row but those of zeros has at least so many elements near its own greatest.
};

template <class T>
struct Packed {
  // Those of a tile's groups lie side by side.
  __device__ uint8_t& marks_of(uint64_t row, int step) const {
    return marks[(row / kTile * steps.count + step) * (kTile / kGroupRows) + row % kTile / kGroupRows];
  }

  Operand<T> source;
  int64_t padded_rows;  // A multiple of kTile.
  Slabs<kPlanes> slabs;

  // For floats only.
  float* factors;  // For each row, what undoes the scale of its two parts.
  GroupStatistics* groups;
  Slabs<kParts> steps;  // These overwrite the slabs.
  Slabs<1> masks;       // Which elements are not zero.
  uint8_t* marks;       // See marks.cuh.
};

constexpr int kMostProbes = 32;

enum class Method : uint32_t {
  Plain,       // Integers, and floats in two parts.
  Cancelling,  // Three parts, for many terms of like size, where plain fp32 still rounds little.
  Uneven,      // Three parts, for sums that a few terms may decide.
  Fp64,        // In place of both, where direct.cu is the faster.
};

// How floats are multiplied. It is decided on the device, so it costs no synchronisation and holds in a graph.
struct Decision {
  uint32_t probe_failed[kMostProbes];
  Method method;
  float factor;  // What undoes the scales of three parts.
};

// What the decision rests on.
struct Evidence {
  const GroupStatistics *of_a, *of_b;
  int64_t m, n, k;
  Decision* decision;
  unsigned probes;
};

template <class T>
struct PackedOperands {
  Packed<T> a, b;
  Decision* decision;
  unsigned probes;  // A power of two.
};

}  // namespace warpwise::kernels::hopper
