// A matrix of floats times a vector or a few, which only has to read the matrix as fast as memory allows.
//
// threadIdx.x runs along the matrix's contiguous dimension and threadIdx.y along the other. A thread has a batch of
// loads in flight at a time. Sums are in fp64, but with one vector a few neighbouring terms are first added in fp32.
// Terms that lie apart must not be: they may all have one sign, where a plain loop's running sum stays near zero.
#include <algorithm>
#include <bit>

#include "common/device.h"
#include "common/launch.cuh"
#include "matmul/hopper/ptx.cuh"
#include "matmul/hopper/slices.h"
#include "matmul/output.cuh"
#include "matmul/paths.h"

namespace warpwise::kernels::matvec {
namespace {

constexpr int kMostThreads = 512;
constexpr unsigned kMostClusterBlocks = 8;
constexpr int kMostCount = 4;                       // Of vectors.
constexpr int kBatchOfQuads = 4, kBatchOfRows = 8;  // Where k is contiguous, and where it is not.
constexpr int kQuad = Run<float>::kLength;

struct Job {
  Operand<float> matrix, vector;  // The second has a row for each vector.
  Output<float> c;
  bool vectors_are_rows;  // Of C.
  unsigned blocks_per_slice;
  int64_t slice_depth;
  unsigned cluster_blocks;  // A few slices add up their sums in a cluster.
  double* partial;          // Otherwise, with several slices, an m x n matrix for each.
  float evicted_share;
};

// A thread's four rows, where those are contiguous: one aligned run, or else it takes turns with the other threads.
template <bool kAligned>
struct Quad {
  __device__ static int first() { return threadIdx.x * (kAligned ? kQuad : 1); }
  __device__ static int offset(int index) { return index * (kAligned ? 1 : blockDim.x); }

  // Only `room` elements exist from `from` on, which for an aligned run is enough.
  __device__ static Run<float> load(const float* from, int room, uint64_t policy) {
    Run<float> run;
    if constexpr (kAligned) {
      run = hopper::load_vector_with_policy(from, policy);
    } else {
#pragma unroll
      for (int i = 0; i < kQuad; ++i)
        run[i] = offset(i) < room ? hopper::load_with_policy(from + offset(i), policy) : 0;
    }
    return run;
  }
};

// Where k is contiguous, a thread has one row. It reads the matrix in aligned runs, whatever the alignment.
template <bool kAligned>
__device__ void accumulate(const Job& job, int64_t row, int64_t first_k, int depth, int64_t vector_stride,
                           double& sum) {
  const uint64_t policy = hopper::evict_early(job.evicted_share);
  constexpr int kBatch = kBatchOfQuads;
  const int stride = blockDim.x * kQuad;
  const float *matrix = job.matrix.address(row, first_k), *vector = job.vector.address(0, first_k);
  int first = threadIdx.x * kQuad, end = depth;
  if constexpr (!kAligned) {
    // The row's last threads take the elements before its first aligned run, and those after the last.
    const int head = ::min(static_cast<int>(-reinterpret_cast<uintptr_t>(matrix) / sizeof(float) % kQuad), depth);
    const int body = (depth - head) / kQuad * kQuad;
    for (int i = blockDim.x - 1 - threadIdx.x; i < depth - body; i += blockDim.x) {
      const int at = i < head ? i : i + body;
      sum += double{matrix[at]} * vector[at * vector_stride];
    }
    first += head;
    end = head + body;
  }
  matrix += first;
  vector += first * vector_stride;
  const auto add_batch = [&](int count) {
    Run<float> of_matrix[kBatch] = {}, of_vector[kBatch] = {};
#pragma unroll
    for (int i = 0; i < kBatch; ++i, matrix += stride, vector += stride * vector_stride) {
      if (i >= count) continue;
      of_matrix[i] = hopper::load_vector_with_policy(matrix, policy);
      if constexpr (kAligned) {
        of_vector[i] = Run<float>::load(vector);
      } else {
        of_vector[i] = {vector[0], vector[vector_stride], vector[2 * vector_stride], vector[3 * vector_stride]};
      }
    }
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      float terms = 0;
#pragma unroll
      for (int j = 0; j < kQuad; ++j) terms += of_matrix[i][j] * of_vector[i][j];
      sum += terms;
    }
  };
  int rest = end - first;
#pragma unroll 1
  for (; rest > (kBatch - 1) * stride; rest -= kBatch * stride) add_batch(kBatch);
  if (rest > 0) add_batch(((rest - 1) >> (__ffs(stride) - 1)) + 1);
}

// Otherwise it has four, for each of kCount vectors. Those past the last repeat it.
template <bool kAligned, int kCount>
__device__ void accumulate(const Job& job, int64_t row, int64_t first_k, int depth, double (&sums)[kCount][kQuad]) {
  const uint64_t policy = hopper::evict_early(job.evicted_share);
  constexpr int kBatch = kBatchOfRows;
  const int stride = blockDim.y * kBatch, room = available(row, job.matrix.rows, kMostThreads * kQuad);
  int64_t k = first_k + threadIdx.y * kBatch;
  const auto add_batch = [&](int count) {
    Run<float> of_matrix[kBatch] = {};
    float of_vectors[kCount][kBatch] = {};
    const float* matrix = job.matrix.data + k * job.matrix.ld + row;
#pragma unroll
    for (int i = 0; i < kBatch; ++i, matrix += job.matrix.ld) {
      if (i < count) of_matrix[i] = Quad<kAligned>::load(matrix, room, policy);
    }
#pragma unroll
    for (int v = 0; v < kCount; ++v) {
      const float* vector = job.vector.address(v == 0 ? 0 : at_most(v, job.vector.rows - 1), k);
#pragma unroll
      for (int i = 0; i < kBatch; ++i, vector += job.vector.k_stride()) {
        if (i < count) of_vectors[v][i] = *vector;
      }
    }
    Run<float> terms = {};
#pragma unroll
    for (int i = 0; i < kBatch * kQuad; ++i) {
      const float value = of_matrix[i / kQuad][i % kQuad];
      if constexpr (kCount == 1) {
        terms[i % kQuad] += value * of_vectors[0][i / kQuad];
      } else {
#pragma unroll
        for (int v = 0; v < kCount; ++v) sums[v][i % kQuad] += double{value} * of_vectors[v][i / kQuad];
      }
    }
#pragma unroll
    for (int i = 0; i < kQuad && kCount == 1; ++i) sums[0][i] += terms[i];
  };
  int rest = depth - static_cast<int>(threadIdx.y) * kBatch;
#pragma unroll 1
  for (; rest >= kBatch; rest -= stride, k += stride) add_batch(kBatch);
  if (rest > 0) add_batch(rest);
}

// `sums` are the block's, for one vector after the other. Each thread has completed those that it takes here.
template <int kCount>
__device__ void write_sums(const Job& job, double* sums, int block_rows, int64_t top, int64_t slice) {
  const bool in_cluster = job.cluster_blocks > 1;
  if (in_cluster) hopper::sync_cluster();
  for (int own = threadIdx.y * blockDim.x + threadIdx.x; own < kCount * block_rows; own += blockDim.x * blockDim.y) {
    const int64_t vector = kCount == 1 ? 0 : own >> (__ffs(block_rows) - 1), row = top + (own & (block_rows - 1));
    if (vector >= job.vector.rows || row >= job.matrix.rows || (in_cluster && slice > 0)) continue;
    double sum = sums[own];
    if (in_cluster) {
#pragma unroll
      for (unsigned block = 1; block < kMostClusterBlocks; ++block) {
        sum += block < job.cluster_blocks ? hopper::in_block(sums[own], block) : 0;
      }
    }
    const int64_t i = job.vectors_are_rows ? vector : row, j = job.vectors_are_rows ? row : vector;
    if (job.partial != nullptr) {
      job.partial[(slice * job.c.rows + i) * job.c.columns + j] = sum;
    } else {
      write_element(job.c, job.c.data[i * job.c.ld + j], sum);
    }
  }
  if (in_cluster) hopper::sync_cluster();  // A block must outlive the reading of its sums.
}

// Where k is contiguous, divide() counts on twice the threads for each multiprocessor.
template <bool kXIsK, bool kAligned, int kCount>
__global__ void __launch_bounds__(kMostThreads, kXIsK ? 2 : 1) multiply_rows(const __grid_constant__ Job job) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  constexpr int kRows = kXIsK ? 1 : kQuad, kWarpBits = 5;
  unsigned block = blockIdx.x, slice = 0;
  if (job.partial != nullptr) {
    hopper::let_next_kernel_start();
    slice = block / job.blocks_per_slice;
    block %= job.blocks_per_slice;
  } else if (job.cluster_blocks > 1) {
    slice = block % job.cluster_blocks;
    block /= job.cluster_blocks;
  }
  const int block_rows = kXIsK ? blockDim.y : blockDim.x * kQuad;
  const int row = kXIsK ? threadIdx.y : Quad<kAligned>::first();
  const int64_t top = int64_t{block} * block_rows, first_k = int64_t{slice} * job.slice_depth;
  double sums[kCount][kRows] = {};
  if (top + row < job.matrix.rows) {
    const int depth = available(first_k, job.matrix.k, job.slice_depth);
    if constexpr (!kXIsK) {
      accumulate<kAligned>(job, top + row, first_k, depth, sums);
    } else if (kAligned || job.vector.k_is_contiguous) {  // As a constant, the stride costs nothing.
      accumulate<kAligned>(job, top + row, first_k, depth, 1, sums[0][0]);
    } else {
      accumulate<kAligned>(job, top + row, first_k, depth, job.vector.ld, sums[0][0]);
    }
  }

  // A warp adds the sums that it has of one row. Then each row gets a thread, which adds those of all warps.
  const int x_bits = __ffs(blockDim.x) - 1, thread = threadIdx.y * blockDim.x + threadIdx.x;
  const int nearest = kXIsK ? 1 : blockDim.x, limit = kXIsK ? ::min(blockDim.x, kWarpSize) : kWarpSize;
  for (int distance = nearest; distance < limit; distance *= 2) {
#pragma unroll
    for (int i = 0; i < kCount * kRows; ++i)
      sums[i / kRows][i % kRows] += __shfl_xor_sync(kWholeWarp, sums[i / kRows][i % kRows], distance);
  }
  const int k_thread = kXIsK ? threadIdx.x : threadIdx.y, k_threads = kXIsK ? blockDim.x : blockDim.y;
  const int merged_bits = kXIsK ? ::min(x_bits, kWarpBits) : ::max(kWarpBits - x_bits, 0);
  double* const shares = dynamic_shared<double>();
  if (k_thread >> merged_bits << merged_bits == k_thread) {
#pragma unroll
    for (int i = 0; i < kCount * kRows; ++i) {
      shares[((k_thread >> merged_bits) * kCount + i / kRows) * block_rows + row + Quad<kAligned>::offset(i % kRows)] =
          sums[i / kRows][i % kRows];
    }
  }
  __syncthreads();
  const int threads = blockDim.x * blockDim.y, block_sums = kCount * block_rows;
  for (int own = thread; own < block_sums; own += threads) {
    double sum = shares[own];
    for (int share = 1; share < k_threads >> merged_bits; ++share) sum += shares[share * block_sums + own];
    shares[own] = sum;
  }
  write_sums<kCount>(job, shares, block_rows, top, slice);
#endif
}

// The threads of a block, in powers of two.
struct Division {
  unsigned row_threads, k_threads;
  int64_t blocks_per_slice, slices;
  bool in_clusters;
};

// A second launch takes as long as a few batches more. Clusters cannot fill every multiprocessor.
Division in_clusters_if_short(Division division, int64_t k, int64_t batch_depth) {
  constexpr int64_t kMostBatches = 4;
  const int64_t batches = ceil_div(k, division.k_threads * batch_depth);
  const int64_t room = multiprocessors() * 5 / 6 / division.blocks_per_slice;
  const auto slices =
      static_cast<int64_t>(std::bit_floor<uint64_t>(std::min({batches, room, int64_t{kMostClusterBlocks}})));
  if (slices > 1 && batches > 2 && batches <= kMostBatches * slices) {
    division.slices = slices;
    division.in_clusters = true;
  }
  return division;
}

// Enough threads along k to fill the device, as long as each still has a batch or more to load.
Division divide(int64_t rows, int64_t k, bool k_is_contiguous) {
  constexpr int64_t kUsualThreads = 128;
  const auto power_of_two = [](int64_t value, int64_t most) -> int64_t {
    return std::bit_floor<uint64_t>(std::clamp<int64_t>(value, 1, most));
  };
  const int64_t filling = multiprocessors() * kMostThreads;
  const int64_t units = k_is_contiguous ? rows : ceil_div(rows, kQuad);  // A thread's rows.
  int64_t row_threads = 0, k_threads = 0, waves = 1;
  const int64_t least_per_slice = k_is_contiguous ? 32 : 16;
  if (k_is_contiguous) {
    // Short rows take few threads, since adding up their sums is then much of the work.
    constexpr int64_t kFewestThreads = 8;
    const int64_t by_length = std::max(std::clamp<int64_t>(k / 64, kFewestThreads, kWarpSize), k / 128);
    k_threads =
        power_of_two(std::min(k / (kBatchOfQuads * kQuad), std::max(2 * filling / units, by_length)), kMostThreads / 2);
    const bool has_short_second_wave = units * k_threads > 2 * filling && units * k_threads <= 3 * filling;
    if (has_short_second_wave && k_threads > kFewestThreads) k_threads /= 2;
    row_threads = std::max<int64_t>(kUsualThreads / k_threads, 1);
  } else {
    // A row of threads reads one cache line, which needs the fewest slices. Stored rows that do not start with a line,
    // and large matrices, are faster in longer runs. The largest also need more blocks than run at once.
    constexpr int64_t kSmall = 8 << 20, kLarge = 60 << 20, kManyRows = 12288, kFewRows = 4096;
    const bool by_lines = rows % kWarpSize == 0 && rows <= kManyRows, small = rows * k < kSmall;
    row_threads = power_of_two(2 * units - 1, by_lines || (small && rows < kFewRows) ? 8 : small ? 16 : 32);
    waves = !by_lines && rows * k > kLarge ? 4 : 1;
    k_threads =
        power_of_two(std::min(k / kBatchOfRows, filling / units), kMostThreads / row_threads / (waves > 1 ? 2 : 1));
    row_threads = std::max(row_threads, kUsualThreads / k_threads);
  }
  const int64_t blocks = ceil_div(units, row_threads);
  const int64_t slices =
      std::min(waves * filling / (blocks * row_threads * k_threads), k / (k_threads * least_per_slice));
  const Division division{static_cast<unsigned>(row_threads), static_cast<unsigned>(k_threads), blocks,
                          std::max(slices, ceil_div(k, hopper::kDeepestSlice)), false};
  return in_clusters_if_short(division, k, k_is_contiguous ? kBatchOfQuads * kQuad : kBatchOfRows);
}

// A matrix that is larger than the L2 cache would push all of itself out, and everything else. If the part that does
// not fit is evicted first, the rest is still there for the next product with that matrix.
float evicted_share(const Operand<float>& matrix) {
  constexpr float kKeptOfCache = 0.55F, kLeastShare = 0.01F;
  const float kept = kKeptOfCache * device_attribute(cudaDevAttrL2CacheSize) / sizeof(float);
  return std::max(1 - kept / (matrix.rows * matrix.k), kLeastShare);
}

using Kernel = void (*)(Job);

template <bool kAligned>
Kernel kernel_for(bool k_is_contiguous, int count) {
  if (k_is_contiguous) return multiply_rows<true, kAligned, 1>;
  if (count == 1) return multiply_rows<false, kAligned, 1>;
  return count == 2 ? multiply_rows<false, kAligned, 2> : multiply_rows<false, kAligned, kMostCount>;
}

}  // namespace

// With several vectors, other sizes and layouts are as fast on the tensor cores.
bool suits(const ProductShape& shape) {
  constexpr int64_t kLeastForTwo = 2'000'000, kLeastForMore = 10'000'000, kMostForMore = 64'000'000, kLeastRows = 512;
  const int64_t count = std::min(shape.m, shape.n), rows = std::max(shape.m, shape.n), elements = rows * shape.k;
  if (count == 1) return true;
  const bool by_k = shape.m <= shape.n ? shape.b_by_k : shape.a_by_k;
  if (count > kMostCount || by_k || shape.k <= shallow::kMostDepth || rows < kLeastRows) return false;
  return count == 2 ? elements >= kLeastForTwo : elements >= kLeastForMore && elements <= kMostForMore;
}

size_t scratch_bytes(const ProductShape& shape) {
  const int64_t rows = std::max(shape.m, shape.n);
  const auto for_layout = [&](bool k_is_contiguous) {
    const Division division = divide(rows, shape.k, k_is_contiguous);
    return division.in_clusters ? 0 : hopper::partial_bytes(shape, division.slices);
  };
  return std::max(for_layout(true), for_layout(false));
}

void multiply(const Product<float>& product, std::byte* scratch, cudaStream_t stream) {
  const bool a_is_vector = product.a.rows <= product.b.rows;
  const Operand<float>& matrix = a_is_vector ? product.b : product.a;
  const Operand<float>& vector = a_is_vector ? product.a : product.b;
  const bool by_k = matrix.k_is_contiguous;
  const bool aligned = matrix.aligned && (by_k ? vector.k_is_contiguous && vector.aligned && matrix.k % kQuad == 0
                                               : matrix.rows % kQuad == 0);
  const int count = std::bit_ceil<unsigned>(vector.rows);
  const Kernel kernel = aligned ? kernel_for<true>(by_k, count) : kernel_for<false>(by_k, count);
  const auto [row_threads, k_threads, blocks, slices, in_clusters] = divide(matrix.rows, matrix.k, by_k);
  const unsigned cluster_blocks = in_clusters ? slices : 0;
  double* partial = slices > 1 && !in_clusters ? reinterpret_cast<double*>(scratch) : nullptr;
  const int64_t slice_depth = round_up(ceil_div(matrix.k, slices), kWarpSize);
  const unsigned merged = by_k ? 1 : std::max(kWarpSize / row_threads, 1U);  // The sums that a warp adds into one.
  launch(kernel,
         {.blocks = blocks * slices,
          .threads = by_k ? dim3(k_threads, row_threads) : dim3(row_threads, k_threads),
          .stream = stream,
          .shared_bytes = size_t{row_threads} * k_threads * (by_k ? 1 : kQuad * count) * sizeof(double) / merged,
          .cluster_blocks = cluster_blocks},
         Job{matrix, vector, product.c, a_is_vector, static_cast<unsigned>(blocks), slice_depth, cluster_blocks,
             partial, evicted_share(matrix)});
  if (partial != nullptr) hopper::add_slices(partial, slices, product.c, stream);
}

}  // namespace warpwise::kernels::matvec
