// Float matmul without packing, for products too small, thin or shallow to repay it.
//
// Each warp computes a tile of 16x16, 32x16 or 32x32 sums in fp64. A block's warps lie side by side, where they share
// panels, or one behind the other along k, and then add their sums in shared memory. Where that would not fill the
// device, k is also cut into slices.
#include <algorithm>

#include "common/launch.cuh"
#include "matmul/hopper/division.h"
#include "matmul/hopper/panels.cuh"
#include "matmul/hopper/slices.h"
#include "matmul/paths.h"

namespace warpwise::kernels::direct {
namespace {

using hopper::Fp64Tile;
using hopper::kLanesAlongK;

static_assert(kWarpDepth == kChunkDepth);

struct Job {
  Product<float> product;
  Divisor blocks_per_slice, blocks_per_line;
  bool down_first;  // Whether a line of blocks is a column of C, or a row.
  BlockShape block;
  Panel a, b;
  int64_t slice_depth;
  double* partial;  // With several slices, an m x n matrix for each.
  bool gathers;     // Unless each warp has whole sums.
};

// A warp's place in its block.
struct Place {
  __device__ explicit Place(const Job& job) {
    const int warp = threadIdx.x / kWarpSize, line = warp >> (__ffs(job.block.across) - 1);
    down = line & (job.block.down - 1);
    across = warp & (job.block.across - 1);
    deep = line >> (__ffs(job.block.down) - 1);
  }

  int down, across, deep;
};

template <bool kAByK, bool kBByK, int kRows, int kColumns>
__device__ void accumulate(const Job& job, const Place& place, int64_t top, int64_t left, int64_t first_k,
                           Fp64Tile<kRows, kColumns>& sums) {
  const int panel_depth = job.block.deep * kChunkDepth, stage_bytes = job.a.bytes + job.b.bytes;
  const int depth = available(first_k, job.product.a.k, job.slice_depth);
  char* const stages = dynamic_shared<char>();
  PanelCopier<kAByK> from_a(job.product.a, job.a, top, first_k);
  PanelCopier<kBByK> from_b(job.product.b, job.b, left, first_k);
  const auto copy = [&](unsigned stage, int rest) {
    if (rest > 0) {
      if (rest < panel_depth) {
        from_a.limit_depth(rest);
        from_b.limit_depth(rest);
      }
      const uint32_t to = hopper::shared_address(stages) + stage * stage_bytes;
      from_a.copy(to);
      from_b.copy(to + job.a.bytes);
    }
    hopper::commit_copies();
  };
  const int k = place.deep * kChunkDepth + sums.first_k();
  const int in_a = job.a.place_of<kAByK>(place.down * kRows + sums.first_row(), k);
  const int in_b =
      job.b.place_of<kBByK>(place.across * kColumns + sums.first_column(), k) + job.a.bytes / sizeof(float);

#pragma unroll 1
  for (int stage = 0; stage < kStages - 1; ++stage) copy(stage, depth - stage * panel_depth);
  unsigned stage = 0;
#pragma unroll 1
  for (int rest = depth; rest > 0; rest -= panel_depth, stage = (stage + 1) % kStages) {
    hopper::await_copies<kStages - 2>();
    __syncthreads();
    const auto* panels = reinterpret_cast<const float*>(stages + stage * stage_bytes);
    hopper::LaneValues<kRows> a;
    hopper::LaneValues<kColumns> b;
    job.a.read<kAByK>(panels + in_a, a);
    job.b.read<kBByK>(panels + in_b, b);
    copy((stage + kStages - 1) % kStages, rest - (kStages - 1) * panel_depth);
    sums.add_chunk(a, b);
  }
}

// A tile in shared memory has a gap after each lane's rows, against bank conflicts.
__host__ __device__ constexpr int gathered_doubles(int rows, int columns) {
  return rows * columns + hopper::kLanesAlongRows;
}

// Leaves each warp's sums in shared memory. Then the warps that share a tile take its rows in turn, add them up, and
// write them with neighbouring lanes on neighbouring columns.
template <int kRows, int kColumns>
__device__ void gather_and_write(const Job& job, const Place& place, int64_t slice, int64_t top, int64_t left,
                                 const Fp64Tile<kRows, kColumns>& sums) {
  constexpr int kRowsAtOnce = kWarpSize / kColumns, kArea = gathered_doubles(kRows, kColumns);
  constexpr int kBatch = 4;  // Rows, so that their latencies overlap.
  const auto start_of = [&](unsigned row) { return row * kColumns + row / sums.kLaneRows; };
  double* const tiles =
      dynamic_shared<double>() + (place.down * job.block.across + place.across) * job.block.deep * kArea;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < sums.kSize; ++i) {
    tiles[place.deep * kArea + start_of(sums.row_of(i)) + sums.column_of(i)] = sums.values[i];
  }
  __syncthreads();
  const Output<float>& c = job.product.c;
  const int lane = threadIdx.x % kWarpSize, column = lane % kColumns;
  const int first_row = place.deep * kRowsAtOnce + lane / kColumns, rows_apart = job.block.deep * kRowsAtOnce;
  const int rows = left + column < c.columns ? available(top, c.rows, kRows) : 0;
  const auto write_rows = [&](auto* matrix, int64_t ld, auto write) {
    auto* to = matrix + (top + first_row) * ld + left + column;
    const int64_t to_next = rows_apart * ld;
#pragma unroll 1
    for (int row = first_row; row < rows; row += kBatch * rows_apart) {
      const double* terms[kBatch];
      double totals[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        terms[i] = tiles + start_of((row + i * rows_apart) & (kRows - 1)) + column;
        totals[i] = *terms[i];
      }
#pragma unroll 1
      for (int warp = 1; warp < job.block.deep; ++warp) {
#pragma unroll
        for (int i = 0; i < kBatch; ++i) totals[i] += terms[i][warp * kArea];
      }
#pragma unroll
      for (int i = 0; i < kBatch; ++i, to += to_next) {
        if (row + i * rows_apart < rows) write(*to, totals[i]);
      }
    }
  };
  if (job.partial != nullptr) {
    write_rows(job.partial + slice * c.rows * c.columns, c.columns, [](double& to, double sum) { to = sum; });
  } else {
    write_rows(c.data, c.ld, [&](float& to, double sum) { write_element(c, to, sum); });
  }
}

// For a warp that has whole sums, but no aligned rows to write them to. They change lanes in shared memory.
template <int kRows, int kColumns>
__device__ void transpose_and_write(const Output<float>& c, int64_t top, int64_t left,
                                    const Fp64Tile<kRows, kColumns>& sums) {
  constexpr int kRowsAtOnce = kWarpSize / kColumns, kGap = kLanesAlongK * kQuad;
  const auto start_of = [&](unsigned row) { return row * kColumns + row / sums.kLaneRows * kGap; };
  float* const tile = dynamic_shared<float>() + threadIdx.x / kWarpSize * start_of(kRows);
  __syncthreads();
#pragma unroll
  for (int first = 0; first < sums.kSize; first += kQuad) {
    Run<float> run;
#pragma unroll
    for (int i = 0; i < kQuad; ++i) run[i] = c.alpha * static_cast<float>(sums.values[first + i]);
    run.store(tile + start_of(sums.row_of(first)) + sums.column_of(first));
  }
  __syncwarp();
  const int lane = threadIdx.x % kWarpSize, column = lane % kColumns, row = lane / kColumns;
  const int rows = left + column < c.columns ? available(top + row, c.rows, kRows) : 0;
  float* to = c.data + (top + row) * c.ld + left + column;
  const float* from = tile + row * kColumns + column;
  float values[kRows / kRowsAtOnce];
#pragma unroll
  for (int i = 0; i < kRows; i += kRowsAtOnce) values[i / kRowsAtOnce] = from[start_of(i)];
  if (c.beta != 0) {
#pragma unroll
    for (int i = 0; i < kRows; i += kRowsAtOnce) {
      if (i < rows) values[i / kRowsAtOnce] += c.beta * to[i * c.ld];
    }
  }
#pragma unroll
  for (int i = 0; i < kRows; i += kRowsAtOnce, to += kRowsAtOnce * c.ld) {
    if (i < rows) *to = values[i / kRowsAtOnce];
  }
}

template <int kRows, int kColumns>
__global__ void __launch_bounds__(resident_warps(kRows, kColumns) * kWarpSize, 1)
    multiply_tiles(const __grid_constant__ Job job) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  if (job.partial != nullptr) hopper::let_next_kernel_start();
  const unsigned in_slice = blockIdx.x % job.blocks_per_slice;
  const int64_t slice = blockIdx.x / job.blocks_per_slice;
  const int64_t line = in_slice / job.blocks_per_line, in_line = in_slice % job.blocks_per_line;
  int64_t top = (job.down_first ? in_line : line) * job.block.down * kRows;
  int64_t left = (job.down_first ? line : in_line) * job.block.across * kColumns;
  const Place place(job);
  Fp64Tile<kRows, kColumns> sums;
  const int64_t first_k = slice * job.slice_depth;
  if (job.product.a.k_is_contiguous) {
    if (job.product.b.k_is_contiguous) {
      accumulate<true, true>(job, place, top, left, first_k, sums);
    } else {
      accumulate<true, false>(job, place, top, left, first_k, sums);
    }
  } else if (job.product.b.k_is_contiguous) {
    accumulate<false, true>(job, place, top, left, first_k, sums);
  } else {
    accumulate<false, false>(job, place, top, left, first_k, sums);
  }
  top += place.down * kRows;
  left += place.across * kColumns;
  if (job.gathers) {
    gather_and_write(job, place, slice, top, left, sums);
  } else if (!job.product.c.aligned) {
    transpose_and_write(job.product.c, top, left, sums);
  } else {
    sums.write(job.product.c, top, left);
  }
#endif
}

template <int kRows, int kColumns>
void launch_tiles(const Product<float>& product, const Division& division, double* partial, cudaStream_t stream) {
  const ProductShape shape = shape_of(product);
  const BlockShape& block = division.block;
  const unsigned threads = block.warps() * kWarpSize;
  const int panel_depth = block.deep * kChunkDepth;
  const int64_t panels = panels_per_slice(shape, division);
  const int64_t down = blocks_down(shape, block), across = blocks_across(shape, block);
  // Blocks that share a part of the larger operand run together. Otherwise, whole rows of C are the faster to write.
  constexpr int64_t kFewBlocks = 16;
  const bool down_first = down <= kFewBlocks && down < across;
  const Job job{
      .product = product,
      .blocks_per_slice = Divisor(down * across),
      .blocks_per_line = Divisor(down_first ? down : across),
      .down_first = down_first,
      .block = block,
      .a = Panel(product.a, kRows, false, block.down, panel_depth, threads),
      .b = Panel(product.b, kColumns, Fp64Tile<kRows, kColumns>::kInterleaved, block.across, panel_depth, threads),
      .slice_depth = panels * panel_depth,
      .partial = partial,
      .gathers = block.deep > 1 || partial != nullptr};
  const size_t for_panels = at_most(panels, kStages) * (job.a.bytes + job.b.bytes);
  const size_t for_sums = block.warps() * gathered_doubles(kRows, kColumns) * sizeof(double);
  launch(multiply_tiles<kRows, kColumns>,
         {down * across * division.slices, threads, stream, std::max(for_panels, for_sums)}, job);
}

}  // namespace

void multiply(const Product<float>& product, std::byte* scratch, cudaStream_t stream) {
  const Division division = best_division(shape_of(product));
  const bool high = division.block.tile_rows == kWide, wide = division.block.tile_columns == kWide;
  const auto launcher = wide   ? launch_tiles<kWide, kWide>
                        : high ? launch_tiles<kWide, kNarrow>
                               : launch_tiles<kNarrow, kNarrow>;
  double* partial = division.slices > 1 ? reinterpret_cast<double*>(scratch) : nullptr;
  launcher(product, division, partial, stream);
  if (partial != nullptr) hopper::add_slices(partial, division.slices, product.c, stream);
}

}  // namespace warpwise::kernels::direct
