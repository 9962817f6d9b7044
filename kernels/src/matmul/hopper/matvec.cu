// A matrix of floats times a vector or a few, which only has to read the matrix as fast as memory allows.
//
// threadIdx.x runs along the matrix's contiguous dimension and threadIdx.y along the other. A thread has a batch of
// loads in flight at a time. It sums each batch in fp32, and the batches in fp64.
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
constexpr int kMostCount = 4;                       // Of vectors.
constexpr int kBatchOfQuads = 4, kBatchOfRows = 8;  // Where k is contiguous, and where it is not.
constexpr int kQuad = Run<float>::kLength;

struct Job {
  Operand<float> matrix, vector;  // The second has a row for each vector.
  Output<float> c;
  bool vectors_are_rows;  // Of C.
  unsigned blocks_per_slice;
  int64_t slice_depth;
  double* partial;  // With several slices, an m x n matrix for each.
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

// Takes steps of `stride` through `depth`. It calls add_batch(steps), with a constant for all batches but the last.
template <int kBatch, class AddBatch>
__device__ void in_batches(int depth, int stride, AddBatch add_batch) {
#pragma unroll 1
  for (; depth > (kBatch - 1) * stride; depth -= kBatch * stride) add_batch(kBatch);
  if (depth > 0) add_batch(((depth - 1) >> (__ffs(stride) - 1)) + 1);
}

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
  in_batches<kBatch>(end - first, stride, [&](int count) {
    Run<float> of_matrix[kBatch] = {}, of_vector[kBatch] = {}, batch = {};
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
    for (int i = 0; i < kBatch * kQuad; ++i) {
      batch[i % kQuad] += of_matrix[i / kQuad][i % kQuad] * of_vector[i / kQuad][i % kQuad];
    }
#pragma unroll
    for (int i = 0; i < kQuad; ++i) sum += batch[i];
  });
}

// Otherwise it has four, for each of kCount vectors. Those past the last repeat it.
template <bool kAligned, int kCount>
__device__ void accumulate(const Job& job, int64_t row, int64_t first_k, int depth, double (&sums)[kCount][kQuad]) {
  const uint64_t policy = hopper::evict_early(job.evicted_share);
  constexpr int kBatch = kBatchOfRows;
  const int stride = blockDim.y, room = available(row, job.matrix.rows, kMostThreads * kQuad);
  const float* matrix = job.matrix.address(row, first_k + threadIdx.y);
  const float* vectors[kCount];
#pragma unroll
  for (int v = 0; v < kCount; ++v)
    vectors[v] = job.vector.address(v == 0 ? 0 : at_most(v, job.vector.rows - 1), first_k + threadIdx.y);
  const int64_t matrix_step = stride * job.matrix.ld, vector_step = stride * job.vector.k_stride();
  in_batches<kBatch>(depth - static_cast<int>(threadIdx.y), stride, [&](int count) {
    Run<float> of_matrix[kBatch] = {};
    float of_vectors[kCount][kBatch] = {};
#pragma unroll
    for (int i = 0; i < kBatch; ++i, matrix += matrix_step) {
      if (i < count) of_matrix[i] = Quad<kAligned>::load(matrix, room, policy);
#pragma unroll
      for (int v = 0; v < kCount; vectors[v++] += vector_step) {
        if (i < count) of_vectors[v][i] = *vectors[v];
      }
    }
#pragma unroll
    for (int v = 0; v < kCount; ++v) {
      Run<float> batch = {};
#pragma unroll
      for (int i = 0; i < kBatch * kQuad; ++i)
        batch[i % kQuad] += of_matrix[i / kQuad][i % kQuad] * of_vectors[v][i / kQuad];
#pragma unroll
      for (int i = 0; i < kQuad; ++i) sums[v][i] += batch[i];
    }
  });
}

template <bool kXIsK, bool kAligned, int kCount>
__global__ void __launch_bounds__(kMostThreads, 1) multiply_rows(const __grid_constant__ Job job) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  constexpr int kRows = kXIsK ? 1 : kQuad, kWarpBits = 5;
  unsigned block = blockIdx.x, slice = 0;
  if (job.partial != nullptr) {
    hopper::let_next_kernel_start();
    slice = block / job.blocks_per_slice;
    block %= job.blocks_per_slice;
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
  for (int own = thread; own < kCount * block_rows; own += blockDim.x * blockDim.y) {
    const int64_t vector = kCount == 1 ? 0 : own >> (__ffs(block_rows) - 1), of_matrix = top + (own & (block_rows - 1));
    if (vector >= job.vector.rows || of_matrix >= job.matrix.rows) continue;
    double sum = 0;
    for (int share = 0; share < k_threads >> merged_bits; ++share) sum += shares[share * kCount * block_rows + own];
    const int64_t i = job.vectors_are_rows ? vector : of_matrix, j = job.vectors_are_rows ? of_matrix : vector;
    if (job.partial != nullptr) {
      job.partial[(slice * job.c.rows + i) * job.c.columns + j] = sum;
    } else {
      write_element(job.c, job.c.data[i * job.c.ld + j], sum);
    }
  }
#endif
}

// The threads of a block, in powers of two.
struct Division {
  unsigned row_threads, k_threads;
  int64_t blocks_per_slice, slices;
};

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
    const int64_t by_length = std::max(std::clamp<int64_t>(k / 64, 8, kWarpSize), k / 128);
    k_threads =
        power_of_two(std::min(k / (kBatchOfQuads * kQuad), std::max(2 * filling / units, by_length)), kMostThreads / 2);
    row_threads = std::max<int64_t>(kUsualThreads / k_threads, 1);
  } else {
    // A row of threads reads one cache line, which needs the fewest slices. Stored rows that do not start with a line,
    // and large matrices, are faster in longer runs. The largest also need more blocks than run at once.
    constexpr int64_t kSmall = 8 << 20, kLarge = 60 << 20, kManyRows = 12288, kFewRows = 1024, kLong = 6000;
    const bool by_lines = rows % kWarpSize == 0 && rows <= kManyRows, small = rows * k < kSmall;
    row_threads = power_of_two(2 * units - 1, by_lines || (small && rows < 4 * kFewRows) ? 8 : small ? 16 : 32);
    waves = !by_lines && rows * k > kLarge ? 4 : 1;
    // A few rows fill the device only in many small slices.
    const int64_t threads = rows < kFewRows && k < kLong ? kUsualThreads : kMostThreads / (waves > 1 ? 2 : 1);
    k_threads = power_of_two(std::min(k / kBatchOfRows, filling / units), threads / row_threads);
    row_threads = std::max(row_threads, kUsualThreads / k_threads);
  }
  const int64_t blocks = ceil_div(units, row_threads);
  const int64_t slices =
      std::min(waves * filling / (blocks * row_threads * k_threads), k / (k_threads * least_per_slice));
  return {static_cast<unsigned>(row_threads), static_cast<unsigned>(k_threads), blocks,
          std::max(slices, ceil_div(k, hopper::kDeepestSlice))};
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

// With several vectors, smaller products and other layouts are as fast on the tensor cores.
bool suits(const ProductShape& shape) {
  constexpr int64_t kLeastElements = 2'000'000, kLeastRows = 512;
  const int64_t count = std::min(shape.m, shape.n), rows = std::max(shape.m, shape.n);
  const bool by_k = shape.m <= shape.n ? shape.b_by_k : shape.a_by_k;
  return count == 1 || (count <= kMostCount && !by_k && shape.k > shallow::kMostDepth && rows >= kLeastRows &&
                        rows * shape.k >= kLeastElements);
}

size_t scratch_bytes(const ProductShape& shape) {
  const int64_t rows = std::max(shape.m, shape.n);
  return hopper::partial_bytes(shape,
                               std::max(divide(rows, shape.k, true).slices, divide(rows, shape.k, false).slices));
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
  const auto [row_threads, k_threads, blocks, slices] = divide(matrix.rows, matrix.k, by_k);
  double* partial = slices > 1 ? reinterpret_cast<double*>(scratch) : nullptr;
  const int64_t slice_depth = round_up(ceil_div(matrix.k, slices), kWarpSize);
  const unsigned merged = by_k ? 1 : std::max(kWarpSize / row_threads, 1U);  // The sums that a warp adds into one.
  launch(kernel,
         {.blocks = blocks * slices,
          .threads = by_k ? dim3(k_threads, row_threads) : dim3(row_threads, k_threads),
          .stream = stream,
          .shared_bytes = size_t{row_threads} * k_threads * (by_k ? 1 : kQuad * count) * sizeof(double) / merged},
         Job{matrix, vector, product.c, a_is_vector, static_cast<unsigned>(blocks), slice_depth, partial,
             evicted_share(matrix)});
  if (slices > 1) hopper::add_slices(partial, slices, product.c, stream);
}

}  // namespace warpwise::kernels::matvec
