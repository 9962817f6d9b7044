#include "matmul/hopper/division.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/device.h"
#include "matmul/hopper/slices.h"
#include "matmul/paths.h"

namespace warpwise::kernels::direct {
namespace {

// These shapes and the constants below, in microseconds, were fitted to the times of about 6,000 products on an H100.
// Tiles of 16 by 32 were the best too seldom to make up for the times when they were chosen wrongly.
constexpr BlockShape kBlockShapes[] = {
    {kWide, kWide, 4, 1, 1},     {kWide, kWide, 2, 2, 1},     {kWide, kWide, 2, 1, 2},     {kWide, kWide, 1, 4, 1},
    {kWide, kNarrow, 4, 1, 1},   {kWide, kNarrow, 2, 1, 2},   {kWide, kNarrow, 1, 8, 1},   {kWide, kNarrow, 1, 4, 2},
    {kWide, kNarrow, 1, 4, 1},   {kWide, kNarrow, 1, 2, 4},   {kWide, kNarrow, 1, 2, 2},   {kNarrow, kNarrow, 4, 1, 2},
    {kNarrow, kNarrow, 2, 1, 4}, {kNarrow, kNarrow, 2, 1, 2}, {kNarrow, kNarrow, 1, 4, 2}, {kNarrow, kNarrow, 1, 4, 1},
    {kNarrow, kNarrow, 1, 2, 4}, {kNarrow, kNarrow, 1, 2, 2}, {kNarrow, kNarrow, 1, 1, 4},
};

// As many as their registers and their stages leave room for.
int resident_blocks(const BlockShape& block, int64_t panels = kStages) {
  constexpr int kSharedBytes = 228 << 10, kBytesPerRow = 74, kReserved = 1024;  // Of a warp's panel, with its gaps.
  const int rows = block.tile_rows * block.down + block.tile_columns * block.across;
  const int for_panels = at_most(panels, kStages) * rows * block.deep * kBytesPerRow;
  const int for_sums = block.warps() * block.tile_rows * block.tile_columns * sizeof(double);
  return std::min(resident_warps(block.tile_rows, block.tile_columns) / block.warps(),
                  kSharedBytes / (std::max(for_panels, for_sums) + kReserved));
}

// Other stored rows are likely to be unaligned.
bool is_whole_vectors(int64_t length) { return length % (kVectorBytes / sizeof(float)) == 0; }

// How a block reads an operand.
struct Reading {
  Reading(bool by_k, int64_t rows, int64_t k, int block_rows, const BlockShape& block) {
    const bool by_vectors = is_whole_vectors(by_k ? k : rows);
    const int run = by_k ? kWarpDepth * block.deep : block_rows;  // Memory delivers short runs slowly.
    microseconds_per_row = by_vectors ? 0 : 2.4e-4;
    bytes = sizeof(float) * rows * k * (1 + (by_vectors || by_k ? 1 : 1.7) / run);
    bytes_per_panel =
        sizeof(float) * at_most(rows, block_rows) * kWarpDepth * block.deep * (by_vectors ? 1 : 1 + 6.8 / run);
  }

  double microseconds_per_row;  // For copying single floats.
  double bytes;                 // That all blocks get from memory.
  double bytes_per_panel;       // That one block gets from the L2 cache.
};

double microseconds(const ProductShape& shape, const Division& division, int64_t blocks_each) {
  constexpr double kLaunch = 4.6, kSecondLaunch = 2, kPerPartialSum = 2.5e-6;
  constexpr double kCachedBytes = 32e6, kPerByte = 3.5e-7, kPerCachedByte = 2e-7;
  constexpr double kPerProduct = 5.2e-5, kPerWarp = 0.037, kPerSumInVectors = 4.7e-5, kPerOtherSum = 9.5e-5;
  constexpr double kWaitPerDepth = 0.27, kWaitPerPanel = 0.14, kWaitPerWork = 2, kPerByteOfBlock = 1.34e-5;
  const BlockShape& block = division.block;
  const Reading a(shape.a_by_k, shape.m, shape.k, block.tile_rows * block.down, block);
  const Reading b(shape.b_by_k, shape.n, shape.k, block.tile_columns * block.across, block);
  const int sums = block.tile_rows * block.tile_columns;
  const int64_t panels = panels_per_slice(shape, division);
  // The time for which one warp occupies its multiprocessor with one panel.
  const double per_panel = kPerProduct * sums + a.microseconds_per_row * block.tile_rows / block.across +
                           b.microseconds_per_row * block.tile_columns / block.down;
  const bool writes_vectors = block.deep == 1 && division.slices == 1 && is_whole_vectors(shape.n);
  const double per_sum = writes_vectors ? kPerSumInVectors : kPerOtherSum;
  const double work = blocks_each * block.warps() * (kPerWarp + panels * per_panel + per_sum * sums);
  // A last wave that is partly empty costs half of what it lacks.
  const double waves = 1.0 * blocks_each / resident_blocks(block, panels);
  const double waiting = (std::ceil(waves) + std::max(waves, 1.0)) / 2 *
                         (kWaitPerDepth * block.deep + panels * (kWaitPerPanel + kWaitPerWork * per_panel));
  const double bytes = a.bytes + b.bytes + shape.m * shape.n * sizeof(float);
  const double moving = bytes * (bytes > kCachedBytes ? kPerByte : kPerCachedByte);
  const double fetching = kPerByteOfBlock * blocks_each * panels * (a.bytes_per_panel + b.bytes_per_panel);
  const double adding = division.slices > 1 ? kSecondLaunch + kPerPartialSum * division.slices * shape.m * shape.n : 0;
  return kLaunch + overlapped(work + waiting, overlapped(fetching, moving)) + adding;
}

struct Plan {
  Division division;
  double microseconds;
};

// Tries every shape of block, with the slices that give each multiprocessor from one block to four times as many as
// fit.
Plan search(const ProductShape& shape, int64_t processors) {
  const int64_t fewest = ceil_div(shape.k, hopper::kDeepestSlice);
  Plan best{{}, INFINITY};
  for (const BlockShape& block : kBlockShapes) {
    const int64_t blocks = blocks_down(shape, block) * blocks_across(shape, block);
    const int64_t most = shape.k / (2 * kWarpDepth * block.deep);
    int64_t tried = 0;
    for (const int each : {0, 1, 2, 3, 4, 6, 8, 12, 16}) {
      if (each > 4 * resident_blocks(block)) break;
      const Division division{block, std::max(std::min(each * processors / blocks, most), fewest)};
      if (std::exchange(tried, division.slices) == division.slices) continue;
      const double time = microseconds(shape, division, ceil_div(blocks * division.slices, processors));
      if (time < best.microseconds) best = {division, time};
    }
  }
  return best;
}

// The search takes microseconds, and each call needs its result twice.
Plan best_plan(const ProductShape& shape) {
  thread_local std::pair<ProductShape, int> question;
  thread_local Plan answer;
  if (const std::pair now{shape, multiprocessors()}; now != question) {
    answer = search(shape, now.second);
    question = now;
  }
  return answer;
}

}  // namespace

Division best_division(const ProductShape& shape) { return best_plan(shape).division; }

Cost cost(const ProductShape& shape) {
  const Plan plan = best_plan(shape);
  return {plan.microseconds, hopper::partial_bytes(shape, plan.division.slices)};
}

}  // namespace warpwise::kernels::direct
