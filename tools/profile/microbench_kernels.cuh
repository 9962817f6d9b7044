// The kernels that microbench.cu times, and the parts of its steps.
#pragma once

constexpr int kRounds = 1024;
constexpr size_t kBufferBytes = 512 << 20;
constexpr unsigned kCachedWords = 2 << 20;  // 8 MB: beyond any L1, within the L2.

__constant__ unsigned table[64];
__device__ long long elapsed_cycles;

// What a step may use. Every word of memory is zero, which the compiler cannot know.
struct Place {
  unsigned* global;
  unsigned* shared;
  cudaTextureObject_t texture;
};

template <int Unroll, class Step>
__global__ void chain(Place place, Step step) {
  __shared__ unsigned shared[1024];
  for (unsigned i = threadIdx.x; i < 1024; i += blockDim.x) shared[i] = place.global[0];
  place.shared = shared;
  __syncthreads();
  auto value = step(place, {}, kRounds);
  const long long start = clock64();
#pragma unroll Unroll
  for (int round = 0; round < kRounds; ++round) value = step(place, value, round);
  if (value == 12345) place.global[0] = 1;
  if (blockIdx.x == 0) elapsed_cycles = clock64() - start;
}

__global__ void nothing() {}

__global__ void copy(const float4* in, float4* out) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  out[i] = in[i];
}

// One word at the start of every `stride` words.
__global__ void store_apart(unsigned* out, unsigned stride) {
  out[(blockIdx.x * blockDim.x + threadIdx.x) * stride] = 0;
}
__global__ void load_apart(unsigned* in, unsigned stride) {
  if (in[(blockIdx.x * blockDim.x + threadIdx.x) * stride] != 0) in[0] = 0;
}

// One block succeeds in each round, so this ends.
__global__ void take_turns(unsigned* count) {
  for (unsigned seen = 0, expected = 1; seen != expected;) {
    expected = seen;
    seen = atomicCAS(count, expected, expected + 1);
  }
}

template <int Words>
__global__ void use_frame(unsigned* out) {
  volatile unsigned frame[Words] = {};
  const unsigned start = out[0];
  for (unsigned round = 0; round < kRounds; ++round)
    frame[(start + round) % Words] = frame[(start + round + 1) % Words];
  if (frame[start] != 0) out[0] = 0;
}

// Each warp reads `lines` lines of its own twice.
__global__ void read_twice(unsigned* in, unsigned lines) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  const auto* own = reinterpret_cast<const uint4*>(in) + size_t{thread} / 32 * lines * 8 + thread % 32;
  unsigned sum = 0;
  long long start = 0;
  for (int pass = 0; pass < 2; ++pass) {
    __syncthreads();
    start = clock64();
    own += sum;
    for (unsigned line = 0; line < lines; line += 4) {
      const uint4 words = own[line * 8];
      sum += words.x + words.y + words.z + words.w;
    }
  }
  if (sum != 0) in[0] = 0;
  __syncthreads();
  if (thread == 0) elapsed_cycles = clock64() - start;
}

template <int Words>
__global__ void store_records(const unsigned* in, unsigned* out) {
  const size_t first = (size_t{blockIdx.x} * blockDim.x + threadIdx.x) * Words;
  const unsigned word = in[first / Words];
  for (int i = 0; i < Words; ++i) out[first + i] = word + i;
}

template <int Instructions>
__global__ void run_once(float* out, float x) {
  float values[4] = {x, x + 1, x + 2, x + 3};
#pragma unroll
  for (int i = 0; i < Instructions; ++i) asm volatile("fma.rn.f32 %0, %0, %0, %1;" : "+f"(values[i % 4]) : "f"(x));
  if (values[0] + values[1] + values[2] + values[3] == 12345) out[0] = 0;
}

// Too long to become predicates.
__device__ unsigned detour(unsigned x) {
  for (int i = 0; i < 24; ++i) asm volatile("mad.lo.u32 %0, %0, %0, %0;" : "+r"(x));
  return x;
}

__device__ unsigned lane() { return threadIdx.x % 32; }

// The first of `words` words that a warp has to itself in this round.
__device__ unsigned spread(int round, unsigned words) {
  const unsigned warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  return (warp * 2654435761U + round * 40503U) * words % kCachedWords;
}

struct Sums {
  __device__ bool operator==(float value) const { return a + b + c + d == value; }

  float a, b, c, d;
};

#define EACH_OF(sums) "+f"(sums.a), "+f"(sums.b), "+f"(sums.c), "+f"(sums.d)

__device__ Sums multiply_tiles(Sums sums) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4}, {%0,%1,%2,%3};"
      : EACH_OF(sums)
      : "r"(threadIdx.x));
  return sums;
}

struct GroupSums {
  __device__ bool operator==(float value) const { return a == value || b == value || c == value || d == value; }

  Sums a, b, c, d;
};

// With strides of zero, one piece of shared memory stands for all of B. ptxas drops a product whose sums go unused.
__device__ GroupSums multiply_in_group(GroupSums sums, const unsigned* shared) {
  asm volatile(
      "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16 "
      "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15}, {%16,%16,%16,%16}, %17, 1, 1, 1, 0;"
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
      : EACH_OF(sums.a), EACH_OF(sums.b), EACH_OF(sums.c), EACH_OF(sums.d)
      : "r"(threadIdx.x), "l"(__cvta_generic_to_shared(shared) / 16));
  return sums;
}
