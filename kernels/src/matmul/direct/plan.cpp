#include "matmul/direct/plan.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "common/device.h"
#include "matmul/hopper/slices.h"
#include "matmul/paths.h"

namespace warpwise::kernels::direct {
namespace {

// These blocks and the constants below, in microseconds, were fitted to the times of about 1,000 products on an H100.
struct Block {
  int down, across, deep;
  int warp_rows, warp_columns, chunks;  // At most. The chunks are a warp's, in one panel.
};

constexpr Block kBlocks[] = {{2, 1, 4, 32, 32, 2}, {2, 1, 6, 32, 32, 1}, {2, 2, 2, 32, 32, 2}, {2, 2, 3, 32, 32, 1},
                             {2, 4, 1, 32, 32, 2}, {2, 6, 1, 32, 32, 2}, {3, 2, 2, 32, 32, 1}, {3, 4, 1, 32, 24, 2},
                             {3, 4, 1, 32, 32, 1}, {4, 1, 1, 32, 32, 4}, {4, 1, 3, 32, 32, 1}, {4, 1, 3, 32, 32, 2},
                             {4, 2, 1, 32, 32, 2}, {4, 3, 1, 16, 32, 2}, {4, 3, 1, 32, 24, 1}, {4, 3, 1, 32, 32, 2},
                             {6, 1, 2, 32, 32, 1}, {6, 2, 1, 32, 32, 2}, {8, 1, 1, 32, 32, 4}, {12, 1, 1, 32, 32, 1}};

constexpr double kLaunch = 4.58, kPerUnit = 0.0354;

double square(double value) { return value * value; }

// For things that run side by side, and hold each other up only where they take about as long.
template <class... Time>
double slowest_of(Time... times) {
  return std::sqrt(std::sqrt((square(square(times)) + ...)));
}

// The time in which every warp multiplies one chunk. Every fourth has the same tensor core.
double per_chunk(const Division& division) {
  constexpr double kPerConversion = 0.0165, kWaitPerConversion = 0.0434;  // Of eight rows.
  const int units_down = division.rows / kUnitRows, units_across = division.columns / kUnitColumns;
  const auto share = [](int units, int warps, int index) { return (units + warps - 1 - index) / warps; };
  std::array<int, 4> products{}, conversions{};
  for (int across = 0, warp = 0; across < division.across; ++across) {
    const int columns = share(units_across, division.across, across);
    for (int down = 0; down < division.down; ++down) {
      const int rows = share(units_down, division.down, down);
      for (int deep = 0; deep < division.deep; ++deep, ++warp) {
        products.at(warp % 4) += rows * columns;
        conversions.at(warp % 4) += 2 * rows + columns;
      }
    }
  }
  const int rows = share(units_down, division.down, 0), columns = share(units_across, division.across, 0);
  const double one_warp = kWaitPerConversion * (2 * rows + columns) + kPerUnit * rows * columns;
  return std::sqrt(slowest_of(square(kPerUnit * std::ranges::max(products)),
                              square(kPerConversion * std::ranges::max(conversions)), square(one_warp)));
}

// How a block reads an operand. Short lines are slow to get, above all unaligned ones.
struct Reading {
  Reading(const Side& side, const Panel& panel, int tile_rows, int64_t k)
      : rows(static_cast<double>(at_most(side.rows, tile_rows))) {
    const double shortness = panel.length < side.stored_length ? 1.0 / panel.length : 0;
    const bool aligned = side.seems_aligned();
    rows_from_cache = rows * (aligned ? 1 : 1 + shortness * 11.3);
    floats_from_memory = static_cast<double>(side.rows * k) * (1 + shortness * (aligned ? 1.13 : 2.35));
  }

  double rows, rows_from_cache;  // Of one block.
  double floats_from_memory;     // Of all.
};

double microseconds(const ProductShape& shape, const Division& division, const Layout& layout) {
  constexpr double kPerFirstFloat = 0.000105, kPerPanel = 0.203, kPerCopy = 0.021, kPerCachedFloat = 8.87e-5,
                   kLatency = 0.501;
  constexpr double kPerTask = 0.49, kPerAlignedSum = 7.02e-5, kPerUnalignedSum = 0.000117, kPerSharedTask = 0.463,
                   kPerSharedSum = 6.8e-5;
  constexpr double kPerFloat = 1.45e-6, kAlignedWrite = 0.87, kUnalignedWrite = 1.35, kTransposedWrite = 1.08;
  constexpr double kSecondLaunch = 2.23, kPerPartialSum = 3.04e-6, kShareOfLeastStep = 0.3;
  const Reading a(layout.a_side, layout.a, division.rows, shape.k);
  const Reading b(layout.b_side, layout.b, division.columns, shape.k);
  const auto depth = static_cast<double>(layout.slice_depth), sums = static_cast<double>(shape.m * shape.n);
  const double panels = std::ceil(depth / division.depth), area = division.rows * division.columns;
  double chunks = depth / (kChunk * division.deep);
  if (layout.has_whole_sums && shape.k % kChunk != 0) {
    chunks -= std::max(1 - kShareOfLeastStep * static_cast<double>(ceil_div(shape.k % kChunk, kLeastStep)), 0.0);
  }
  const double summing = slowest_of(chunks * per_chunk(division), panels * (kPerPanel + kPerCopy * layout.copies),
                                    depth * (a.rows_from_cache + b.rows_from_cache) * kPerCachedFloat,
                                    panels * kLatency / std::max(layout.stages - 1, 1));
  const bool aligned = shape.n % kQuad == 0;
  const double writing = kPerTask + (aligned ? kPerAlignedSum : kPerUnalignedSum) * area +
                         (layout.has_whole_sums ? 0 : kPerSharedTask + kPerSharedSum * area * division.deep);
  const auto rounds = static_cast<double>(ceil_div(layout.tiles * layout.slices, layout.blocks));

  constexpr double kAllCached = 4e6, kNoneCached = 10e6;  // Floats.
  const double floats = static_cast<double>((shape.m + shape.n) * shape.k) + sums;
  const double moving =
      std::clamp((floats - kAllCached) / (kNoneCached - kAllCached), 0.0, 1.0) * kPerFloat *
      (a.floats_from_memory + b.floats_from_memory +
       sums * (aligned ? kAlignedWrite : kUnalignedWrite) * (division.transposed ? kTransposedWrite : 1));
  const double adding =
      layout.slices > 1 ? kSecondLaunch + kPerPartialSum * static_cast<double>(layout.slices) * sums : 0;
  return kLaunch + kPerFirstFloat * division.depth * (a.rows + b.rows) +
         slowest_of(rounds * (summing + writing), moving) + adding;
}

// The least side that takes no more than so many tiles, and gives each warp a unit.
int tile_side(int64_t length, int64_t tiles, int warps, int unit) {
  return std::max(static_cast<int>(round_up(ceil_div(length, tiles), unit)), warps * unit);
}

// Tries the slices that give each multiprocessor from one task to a few. Tiles then shrink to fill the last round.
void try_block(const ProductShape& shape, const Block& block, bool transposed, int processors, BestPlans& best) {
  const int64_t height = transposed ? shape.n : shape.m, width = transposed ? shape.m : shape.n;
  const int64_t fewest_across = ceil_div(width, int64_t{block.across} * block.warp_columns);
  const int64_t fewest_tiles = ceil_div(height, int64_t{block.down} * block.warp_rows) * fewest_across;
  const int64_t fewest_slices = ceil_div(shape.k, hopper::kDeepestSlice), stride = int64_t{kChunk} * block.deep;
  int64_t tried = 0;
  for (const int64_t each : {0, 1, 2, 3, 4, 6}) {
    const int64_t slices = std::max(std::min(each * processors / fewest_tiles, shape.k / (2 * stride)), fewest_slices);
    if (std::exchange(tried, slices) == slices) continue;
    const int64_t tiles = round_up(fewest_tiles * slices, processors) / slices;
    const int rows = tile_side(height, tiles / fewest_across, block.down, kUnitRows);
    const int columns = tile_side(width, tiles / ceil_div(height, rows), block.across, kUnitColumns);
    const auto depth = static_cast<int>(at_most(block.chunks * stride, round_up(ceil_div(shape.k, slices), stride)));
    const Division division{transposed, block.down, block.across, block.deep, rows, columns, depth, slices};
    const Layout layout(shape, division, processors);
    if (layout.warps_for_a == 0 || layout.stages == 0) continue;
    const Plan plan{division, microseconds(shape, division, layout)};
    if (plan.microseconds < best.any.microseconds) best.any = plan;
    if (slices == 1 && plan.microseconds < best.unsliced.microseconds) best.unsliced = plan;
  }
}

BestPlans search(const ProductShape& shape, int processors) {
  BestPlans best{{{}, INFINITY}, {{}, INFINITY}};
  for (const Block& block : kBlocks) {
    for (const bool transposed : {false, true}) try_block(shape, block, transposed, processors, best);
  }
  return best;
}

}  // namespace

// The search takes as long as a small product, so each thread remembers its latest answers.
BestPlans best_plans(const ProductShape& shape) {
  using Question = std::pair<ProductShape, int>;
  using Entry = std::pair<Question, BestPlans>;
  thread_local std::array<Entry, 64> known{};
  thread_local size_t oldest = 0;
  const Question question{shape, multiprocessors()};
  if (const auto* entry = std::ranges::find(known, question, &Entry::first); entry != known.end()) return entry->second;
  return (known.at(oldest++ % known.size()) = {question, search(shape, question.second)}).second;
}

Cost cost(const ProductShape& shape) {
  const Plan plan = best_plans(shape).any;
  return {plan.microseconds, hopper::partial_bytes(shape, plan.division.slices)};
}

}  // namespace warpwise::kernels::direct
