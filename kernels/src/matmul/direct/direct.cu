// Float matmul without packing, for products too small, thin or shallow to repay it.
//
// One block stays on each multiprocessor and takes tiles of C in turn. Some warps copy panels into a ring of stages,
// and the others multiply them in fp64. Those lie side by side, where they share panels, or one behind the other along
// k, and then add their sums in shared memory. Where the tiles would not fill the device, k is also cut into slices.
#include "common/launch.cuh"
#include "matmul/direct/accumulate.cuh"
#include "matmul/direct/plan.h"
#include "matmul/direct/write.cuh"
#include "matmul/hopper/decision.cuh"
#include "matmul/hopper/slices.h"
#include "matmul/paths.h"

namespace warpwise::kernels::direct {

constexpr int kThreads = kWarps * kWarpSize;

// Ends the start of the block, during which one thread sets up the barriers.
__device__ inline void sync_all_warps() { hopper::sync_threads(0, kThreads); }

__device__ inline void copy_panels(const Job& job, int warp) {
  const bool for_rows = warp * kWarpSize < job.sources[1].first_thread;
  const Source& source = job.sources[for_rows ? 0 : 1];
  hopper::RingPosition ring = first_stage(job);
  bool started = false;
  unsigned index = blockIdx.x;
#pragma unroll 1
  do {
    const Task task(job, index);
    PanelCopier copier(source, for_rows ? task.top : task.left, task.first_k);
    int depth = task.depth;
#pragma unroll 1
    do {
      StageHeader& stage = ring.stage<StageHeader>();
      if (started) stage.freed.wait(ring.lap() ^ 1);  // A new barrier counts the phase before its first as complete.
      copier.copy(ring.address());
      if (!started) sync_all_warps();
      started = true;
      stage.filled.arrive_after_copies();
      ring.advance();
    } while ((depth -= job.division.depth) > 0);
  } while ((index += gridDim.x) < job.tasks);
  hopper::await_copies();
}

__device__ inline void set_up_barriers(const Job& job) {
#pragma unroll 1
  for (int i = 0; i < job.stages; ++i) {
    auto& stage = *reinterpret_cast<StageHeader*>(dynamic_shared<char>() + job.stages_at + i * job.stage_bytes);
    stage.filled.init(job.division.copying_warps() * kWarpSize);
    stage.freed.init(job.division.warps());
  }
}

__device__ inline void multiply_panels(const Job& job, int warp) {
  const Part part(job, warp);
  Accumulator accumulator(job, part);
  sync_all_warps();
#pragma unroll 1
  for (unsigned index = blockIdx.x; index < job.tasks; index += gridDim.x) {
    const Task task(job, index);
    accumulator.sum(task.depth);
    write_sums(job, task, part);
  }
}

// Whether the product is left to the kernel after this one, for two parts.
__device__ inline bool leaves_to_packed_kernel(const hopper::Evidence& evidence) {
  using hopper::Method;
  hopper::await_previous_kernel();
  const bool plain = __syncthreads_or(threadIdx.x < kWarpSize && judge(evidence).method == Method::Plain);
  if (blockIdx.x == 0 && threadIdx.x == 0) evidence.decision->method = plain ? Method::Plain : Method::Fp64;
  return plain;
}

__global__ void __launch_bounds__(kThreads, 1)
    multiply_tiles(const __grid_constant__ Job job, const __grid_constant__ hopper::Evidence evidence) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  if (job.partial != nullptr || job.follows_packing) hopper::let_next_kernel_start();
  if (job.follows_packing && leaves_to_packed_kernel(evidence)) return;
  const int warp = hopper::uniform(threadIdx.x / kWarpSize);
  const int copying_warps = job.division.copying_warps();
  if (warp < copying_warps) {
    hopper::shrink_registers<56>();
    copy_panels(job, warp);
  }
  // All wait for the first copies, so their code should come first. The compiler would put an `else` before it.
  if (hopper::uniform<int>(warp >= copying_warps)) {
    if (threadIdx.x == kThreads - 1) set_up_barriers(job);
    __syncwarp();
    hopper::grow_registers<152>();
    multiply_panels(job, warp - copying_warps);
  }
#endif
}

namespace {

void launch_tiles(const Product<float>& product, const Division& division, std::byte* scratch,
                  const hopper::Evidence& evidence, cudaStream_t stream) {
  const Layout layout(shape_of(product), division, multiprocessors());
  require(layout.tiles * layout.slices <= INT32_MAX, "the problem has more than 2^31 tiles: divide it");
  const Source of_rows(division.transposed ? product.b : product.a, layout.a, division.depth, kStageHeaderBytes, 0,
                       layout.warps_for_a);
  const Source of_columns(division.transposed ? product.a : product.b, layout.b, division.depth,
                          kStageHeaderBytes + layout.a.bytes(), layout.warps_for_a,
                          division.copying_warps() - layout.warps_for_a);
  const Job job{.sources = {of_rows, of_columns},
                .tiles = Divisor(layout.tiles),
                .tiles_across = Divisor(layout.tiles_across),
                .tasks = static_cast<unsigned>(layout.tiles * layout.slices),
                .slice_depth = static_cast<unsigned>(layout.slice_depth),
                .k = product.a.k,
                .division = division,
                .stages_at = layout.stages_at,
                .stage_bytes = layout.stage_bytes,
                .stages = layout.stages,
                .has_whole_sums = layout.has_whole_sums,
                .follows_packing = evidence.decision != nullptr,
                .writes_together = !product.c.aligned && is_mostly_writing(shape_of(product)),
                .partial = layout.slices > 1 ? reinterpret_cast<double*>(scratch) : nullptr,
                .c = product.c,
                .down = Divisor(division.down),
                .deep = Divisor(division.deep),
                .across = Divisor(division.across)};
  launch(multiply_tiles,
         {.blocks = layout.blocks,
          .threads = kThreads,
          .stream = stream,
          .shared_bytes = static_cast<size_t>(layout.shared_bytes()),
          .starts_early = job.follows_packing},
         job, evidence);
  if (job.partial != nullptr) hopper::add_slices(job.partial, layout.slices, product.c, stream);
}

}  // namespace

void multiply(const Product<float>& product, std::byte* scratch, cudaStream_t stream) {
  launch_tiles(product, best_plans(shape_of(product)).any.division, scratch, {}, stream);
}

void multiply_unless_plain(const Product<float>& product, const hopper::Evidence& evidence, cudaStream_t stream) {
  launch_tiles(product, best_plans(shape_of(product)).unsliced.division, nullptr, evidence, stream);
}

}  // namespace warpwise::kernels::direct
