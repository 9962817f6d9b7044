#include "matmul/direct/division.h"

#include <algorithm>

namespace warpwise::kernels::direct {

namespace {

int copies_each(const Side& side, const Panel& panel, int warps) {
  const int threads = warps * kWarpSize;
  if (panel.vectors_per_line(false) > threads) return INT32_MAX;
  return (panel.lines - 1) / (threads / panel.vectors_per_line(side.seems_aligned())) + 1;
}

}  // namespace

Layout::Layout(const ProductShape& shape, const Division& division, int processors)
    : a_side(shape, !division.transposed),
      b_side(shape, division.transposed),
      a(a_side, division.rows, division.depth),
      b(b_side, division.columns, division.depth),
      tiles_across(ceil_div(b_side.rows, division.columns)),
      tiles(tiles_across * ceil_div(a_side.rows, division.rows)),
      slice_depth(round_up(ceil_div(shape.k, division.slices), kChunk * division.deep)),
      slices(ceil_div(shape.k, slice_depth)),
      has_whole_sums(division.deep == 1 && slices == 1),
      blocks(static_cast<int>(at_most(tiles * slices, processors))),
      stages_at(static_cast<int>(division.warps() * (has_whole_sums ? sizeof(float) : sizeof(double))) * kSumsPerWarp),
      stage_bytes(kStageHeaderBytes + a.bytes() + b.bytes()) {
  constexpr int kMostSharedBytes = 227 << 10, kMostStages = 8;
  const int64_t panels = ceil_div(tiles * slices, blocks) * ceil_div(slice_depth, division.depth);
  stages = static_cast<int>(at_most(panels, std::min(kMostStages, (kMostSharedBytes - stages_at) / stage_bytes)));
  if (stages == 1 && panels > 1) stages = 0;  // Copying and multiplying would take turns.

  for (int warps = 1; warps < division.copying_warps(); ++warps) {
    const int most = std::max(copies_each(a_side, a, warps), copies_each(b_side, b, division.copying_warps() - warps));
    if (most >= copies) continue;
    copies = most;
    warps_for_a = warps;
  }
}

}  // namespace warpwise::kernels::direct
