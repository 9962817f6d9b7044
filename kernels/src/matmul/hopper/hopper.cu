// Matmul on Hopper's tensor cores: lays out the scratch memory, and launches the kernels.
#include <algorithm>
#include <bit>
#include <numeric>

#include "common/device.h"
#include "common/launch.cuh"
#include "matmul/direct/plan.h"
#include "matmul/hopper/multiply.cuh"
#include "matmul/hopper/pack.cuh"
#include "matmul/hopper/repack.cuh"
#include "matmul/paths.h"

namespace warpwise::kernels::hopper {
namespace {

constexpr int kBand = 4;  // Stacks of tiles.

template <class T>
constexpr bool kIsFloat = std::is_same_v<T, float>;

int resident_clusters() { return std::max(multiprocessors() / kClusterBlocks, 1); }

// Sizes after padding, and the parts of the scratch memory in their order.
template <class T>
struct Layout {
  Layout(const ProductShape& shape, int tile_height)
      : height(tile_height),
        a_rows(round_up(shape.m, kClusterBlocks * height)),
        b_rows(round_up(shape.n, kTile)),
        slabs(round_up(ceil_div(shape.k, kSlabDepth), std::lcm(kSlabsPerRound, kHeldPieces))),
        steps(kIsFloat<T> ? ceil_div(shape.k, kStepDepth) : 0),
        masks(kIsFloat<T> ? ceil_div(shape.k, kMaskDepth) : 0) {}

  int64_t rows() const { return a_rows + b_rows; }
  int64_t scaled_rows() const { return kIsFloat<T> ? rows() : 0; }
  int64_t stacks_down() const { return a_rows / height / kClusterBlocks; }
  int64_t stacks_across() const { return b_rows / kTile; }

  size_t masks_at() const { return rows() * std::max(slabs * kPlanes, steps * kParts) * kPlaneRowBytes; }
  size_t marks_at() const { return masks_at() + rows() * masks * kPlaneRowBytes; }
  size_t factors_at() const { return marks_at() + rows() / kGroupRows * steps; }
  size_t groups_at() const { return factors_at() + scaled_rows() * sizeof(float); }
  size_t decision_at() const { return groups_at() + scaled_rows() / kGroupRows * sizeof(GroupStatistics); }
  size_t bytes() const { return decision_at() + (kIsFloat<T> ? sizeof(Decision) : 0); }

  int height;
  int64_t a_rows, b_rows;
  int64_t slabs, steps, masks;  // Along k.
};

template <class T>
int64_t rounds(const Layout<T>& layout) {
  return ceil_div(layout.stacks_down() * layout.stacks_across(), resident_clusters());
}

// For floats, with the two parts that ordinary inputs take.
template <class T>
double microseconds(const Layout<T>& layout) {
  constexpr double kLaunches = 11.4, kPerTile = 3.1, kPerSlab = kIsFloat<T> ? 0.41 : 0.85;
  constexpr double kPerPackedByte = 9.2e-7, kShareOfHalfTile = 0.6;
  return kLaunches + layout.rows() * layout.slabs * kPlanes * kPlaneRowBytes * kPerPackedByte +
         rounds(layout) * (kPerTile + layout.slabs * kPerSlab) * (layout.height == kTile ? 1 : kShareOfHalfTile);
}

template <class T>
Layout<T> best_layout(const ProductShape& shape) {
  const Layout<T> whole(shape, kTile), half(shape, kTile / 2);
  return microseconds(half) < microseconds(whole) ? half : whole;
}

// Where packing gives no multiprocessor more than one group, the probes keep to the idle ones, or it would wait for
// them.
template <class T>
unsigned probes_for(const Layout<T>& layout) {
  constexpr int64_t kFewestProbes = 4, kDeepest = 1024;
  const int64_t idle = multiprocessors() - layout.rows() / kGroupRows;
  if (idle < kFewestProbes || layout.slabs * kSlabDepth > kDeepest) return kMostProbes;
  return std::bit_floor<unsigned>(at_most(idle, kMostProbes));
}

template <class T>
PackedOperands<T> place_in(std::byte* scratch, const Layout<T>& layout, const Product<T>& product) {
  const auto place = [&](const Operand<T>& source, int64_t first_row, int64_t rows) {
    const auto cells = [&](size_t at, int64_t planes) {
      return reinterpret_cast<uint4*>(scratch + at + first_row * planes * kPlaneRowBytes);
    };
    const int64_t first = kIsFloat<T> ? first_row : 0;
    return Packed<T>{
        .source = source,
        .padded_rows = rows,
        .slabs = {cells(0, layout.slabs * kPlanes), static_cast<int>(layout.slabs)},
        .factors = reinterpret_cast<float*>(scratch + layout.factors_at()) + first,
        .groups = reinterpret_cast<GroupStatistics*>(scratch + layout.groups_at()) + first / kGroupRows,
        .steps = {cells(0, layout.steps * kParts), static_cast<int>(layout.steps)},
        .masks = {cells(layout.masks_at(), layout.masks), static_cast<int>(layout.masks)},
        .marks = reinterpret_cast<uint8_t*>(scratch + layout.marks_at()) + first / kGroupRows * layout.steps};
  };
  return {place(product.a, 0, layout.a_rows), place(product.b, layout.a_rows, layout.b_rows),
          reinterpret_cast<Decision*>(scratch + layout.decision_at()), probes_for(layout)};
}

template <class T>
void pack(const PackedOperands<T>& operands, const Layout<T>& layout, cudaStream_t stream) {
  constexpr int kPackWarps = kPackThreads / kWarpSize, kMostClusterBlocks = 8;
  const int64_t warps = layout.slabs / kHeldPieces;
  // One block needs no cluster. Of several, smaller ones overlap their reading and writing better.
  const unsigned blocks = warps <= kPackWarps ? 1 : at_most(ceil_div(warps, kPackWarps / 2), kMostClusterBlocks);
  const unsigned threads = at_most(ceil_div(warps, blocks), kPackWarps) * kWarpSize;
  const PackGrid grid{.probe_clusters = static_cast<unsigned>(kIsFloat<T> ? ceil_div(operands.probes, blocks) : 0),
                      .clusters_for_a = static_cast<unsigned>(layout.a_rows / kGroupRows),
                      .cluster_blocks = blocks};
  const int64_t clusters = grid.probe_clusters + layout.rows() / kGroupRows;
  launch(pack_slabs<T>, {.blocks = clusters * blocks, .threads = threads, .stream = stream, .cluster_blocks = blocks},
         operands, grid);
}

void repack(const PackedOperands<float>& operands, cudaStream_t stream) {
  const int64_t groups = (operands.a.padded_rows + operands.b.padded_rows) / kGroupRows;
  launch(decide_and_repack,
         {.blocks = at_most(groups, multiprocessors() * kRepackBlocksPerMultiprocessor),
          .threads = kRepackThreads,
          .stream = stream,
          .starts_early = true},
         operands);
}

// Calls decide(operands) to launch what comes between packing and the product.
template <class T, class Decide>
void pack_and_multiply(const Product<T>& product, std::byte* scratch, cudaStream_t stream, Decide decide) {
  const Layout<T> layout = best_layout<T>(shape_of(product));
  const PackedProduct<T> packed{place_in(scratch, layout, product),
                                {layout.stacks_down(), layout.stacks_across(), kBand},
                                layout.height,
                                product.c};
  pack(packed.operands, layout, stream);
  decide(packed.operands);
  // No more than the same number of rounds needs: those that keep step share more in the L2 cache.
  const int64_t clusters = ceil_div(packed.order.count(), rounds(layout));
  launch(multiply_slabs<T>,
         {.blocks = clusters * kClusterBlocks,
          .threads = kThreads,
          .stream = stream,
          .shared_bytes = sizeof(SharedMemory<T>),
          .cluster_blocks = kClusterBlocks,
          .starts_early = true},
         packed);
}

bool runs_sm_90a_code() {
  constexpr int kHopper = 90;
  if (device_attribute(cudaDevAttrComputeCapabilityMajor) != kHopper / 10) return false;
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes, multiply_slabs<float>));
  return attributes.ptxVersion == kHopper;
}

}  // namespace

bool is_available() {
  static auto* const answers = new PerDevice<bool>;  // Never destroyed, so that it is there while the program exits.
  return answers->get(runs_sm_90a_code);
}

template <class T>
Cost cost(const ProductShape& shape) {
  const Layout<T> layout = best_layout<T>(shape);
  return {microseconds(layout), layout.bytes()};
}

template <class T>
void multiply(const Product<T>& product, std::byte* scratch, cudaStream_t stream) {
  pack_and_multiply(product, scratch, stream, [&](const PackedOperands<T>& operands) {
    if constexpr (kIsFloat<T>) repack(operands, stream);
  });
}

// Three parts take longer on some inputs than on others, so this leans toward fp64, which does not.
bool is_faster_in_fp64(const ProductShape& shape) {
  constexpr double kPerElement = 3.9e-6, kPerTile = 20, kPerStep = 0.55;
  const Layout<float> layout = best_layout<float>(shape);
  const double three_parts =
      kPerElement * layout.rows() * shape.k + rounds(layout) * (kPerTile + layout.steps * kPerStep);
  return direct::best_plans(shape).unsliced.microseconds < three_parts;
}

void multiply_or_leave_to_fp64(const Product<float>& product, std::byte* scratch, cudaStream_t stream) {
  pack_and_multiply(product, scratch, stream, [&](const PackedOperands<float>& operands) {
    direct::multiply_unless_plain(product, evidence_of(operands), stream);
  });
}

template Cost cost<float>(const ProductShape&);
template Cost cost<uint32_t>(const ProductShape&);
template void multiply(const Product<float>&, std::byte*, cudaStream_t);
template void multiply(const Product<uint32_t>&, std::byte*, cudaStream_t);

}  // namespace warpwise::kernels::hopper
