// Measures, on an H100, the constants of the time estimate in src/profile/card.h. Each test isolates one unit.
//   nvcc -O3 -gencode arch=compute_90a,code=sm_90a --extended-lambda microbench.cu -o microbench && ./microbench
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "microbench_kernels.cuh"

namespace {

int attribute(cudaDeviceAttr which) {
  int value = 0;
  cudaDeviceGetAttribute(&value, which, 0);
  return value;
}

template <class Work>
double best_ns(Work work) {
  cudaEvent_t start, end;
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  float best = 1e9;
  for (int repeat = 0; repeat < 3; ++repeat) {
    cudaEventRecord(start);
    work();
    cudaEventRecord(end);
    cudaEventSynchronize(end);
    float milliseconds = 0;
    cudaEventElapsedTime(&milliseconds, start, end);
    best = std::min(best, milliseconds);
  }
  return best * 1e6;
}

double to_cycles(double ns) { return ns * attribute(cudaDevAttrClockRate) / 1e6; }
void print(const char* name, double value, const char* unit) { printf("%-34s %10.2f %s\n", name, value, unit); }

Place place;

long long last_cycles() {
  long long cycles = 0;
  cudaMemcpyFromSymbol(&cycles, elapsed_cycles, sizeof cycles);
  return cycles;
}

// One block, and each step waits for the one before. A first run warms the caches, unless they are to be flushed.
template <int Unroll = 32, class Step>
void latency(const char* name, Step step, int threads = 32, bool cold = false) {
  chain<Unroll><<<1, threads>>>(place, step);
  if (cold) cudaMemset(place.global, 0, kBufferBytes);
  chain<Unroll><<<1, threads>>>(place, step);
  print(name, 1.0 * last_cycles() / kRounds, "cycles of latency");
}

// Every multiprocessor is full of warps.
template <class Step>
void throughput(const char* name, Step step) {
  const int warps = attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / 32;
  const int blocks = attribute(cudaDevAttrMultiProcessorCount) * warps / 8;
  const double ns = best_ns([&] { chain<32><<<blocks, 256>>>(place, step); }) - best_ns([] { nothing<<<1, 32>>>(); });
  print(name, to_cycles(ns) / kRounds / warps, "cycles of a multiprocessor for each warp's instruction");
}

// Only a few multiprocessors work, so the limit is their own link to the L2.
template <class Step>
void throughput_alone(const char* name, Step step) {
  const double ns = best_ns([&] { chain<32><<<4, 1024>>>(place, step); }) - best_ns([] { nothing<<<1, 32>>>(); });
  print(name, to_cycles(ns) / kRounds / 32, "cycles for each warp's instruction, with the other multiprocessors idle");
}

}  // namespace

#define STEP(Type, ...) [] __device__(const Place& at, Type x, int round) -> Type { __VA_ARGS__; }

void measure_arithmetic() {
  const auto both = [](const char* name, auto step) {
    latency(name, step);
    throughput(name, step);
  };
  both("fp32", STEP(float, return x * x + 0.25F));
  both("fp64", STEP(double, return x * x + 0.25));
  both("integer", STEP(unsigned, return __funnelshift_l(x, threadIdx.x, x)));
  both("special function", STEP(float, asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x));
  both("fp32 division", STEP(float, return 3.F / (x + 1.5F)));
  both("fp64 division", STEP(double, return 3. / (x + 1.5)));
  both("integer division", STEP(unsigned, return 1000000007U / (x + 3)));
  both("shuffle", STEP(unsigned, return __shfl_xor_sync(~0U, x + threadIdx.x, 1)));
  throughput("mma 16x8x16", STEP(Sums, return multiply_tiles(x)));
  throughput("wgmma, as 4 of 16x8x16", STEP(GroupSums, return multiply_in_group(x, at.shared)));
  latency<1>("loop around one fp32", STEP(float, return x * x + 0.25F));
  latency<4>("24 integers", STEP(unsigned, return detour(x)));
  latency<4>("24 integers, behind a branch", STEP(unsigned, return x == threadIdx.y ? detour(x) : x));
  latency<4>("branch over them", STEP(unsigned, return x != threadIdx.y ? detour(x) : x));
  latency<4>("branch that half the lanes take", STEP(unsigned, return x == lane() % 2 ? detour(x) : x));
  latency("barrier of 8 warps", STEP(unsigned, __syncthreads(); return x), 256);
  latency("barrier of 32 warps", STEP(unsigned, __syncthreads(); return x), 1024);
}

void measure_on_chip_memory() {
  latency("shared", STEP(unsigned, return at.shared[x]));
  latency("shared, 32 wavefronts", STEP(unsigned, return at.shared[x + lane() * 32]));
  latency("constant", STEP(unsigned, return table[x]));
  latency("L1", STEP(unsigned, return at.global[x]));
  latency("texture", STEP(unsigned, return tex1Dfetch<unsigned>(at.texture, x)));
  throughput("shared", STEP(unsigned, return at.shared[x + lane()]));
  throughput("shared atomic, one address", STEP(unsigned, atomicAdd(at.shared + x, lane()); return at.shared[1]));
  throughput("shared atomic, four addresses", STEP(unsigned, atomicAdd(at.shared + lane() % 4, lane()); return x));
  throughput("constant, 32 addresses", STEP(unsigned, return table[x + lane()]));
  throughput("constant, one address", STEP(unsigned, return table[x]));
  throughput("constant, the loop's counter", STEP(unsigned, return (x ^ threadIdx.x) + table[round % 64]));
  throughput(
      "constant, 4 operands of fp32",
      STEP(float, for (int i = 0; i < 4; ++i) x = x * x + __uint_as_float(table[(4 * round + i) % 64]); return x));
  throughput("constant, 4 operands of integers",
             STEP(unsigned, for (int i = 0; i < 4; ++i) x = x * x + table[(4 * round + i) % 64]; return x));
  throughput("texture", STEP(unsigned, return tex1Dfetch<unsigned>(at.texture, x + lane())));
  throughput("L1, one word", STEP(unsigned, return at.global[x + threadIdx.y]));
  throughput("L1, one line", STEP(unsigned, return at.global[x + lane()]));
  throughput("L1, 32 lines in 32 banks", STEP(unsigned, return at.global[x + lane() * 33]));
  throughput("L1, 32 lines in one bank", STEP(unsigned, return at.global[x + lane() * 32]));
  throughput("L1, 32 lines 2 KB apart", STEP(unsigned, return at.global[x + lane() * 512]));
  throughput("L1, 8 lines in 4 banks", STEP(unsigned, return at.global[x + lane() * 8]));
}

void measure_device_memory() {
  latency("L2", STEP(unsigned, return __ldcg(at.global + x + round * 1056)));
  latency("DRAM", STEP(unsigned, return __ldcg(at.global + x + round * 1056)), 32, true);
  latency("global atomic", STEP(unsigned, return atomicAdd(at.global + x + lane(), x)));
  throughput("L2 load, 4 sectors of one line",
             STEP(unsigned, return x + __ldcg(at.global + spread(round, 32) + lane())));
  throughput("L2 load, 32 lines", STEP(unsigned, return x + __ldcg(at.global + spread(round, 1024) + lane() * 32)));
  throughput("L2 store, 4 sectors of one line", STEP(unsigned, at.global[spread(round, 32) + lane()] = x; return x));
  throughput("L2 store, 32 sectors of 8 lines",
             STEP(unsigned, at.global[spread(round, 256) + lane() * 8] = x; return x));
  throughput("L2 store, 32 lines", STEP(unsigned, at.global[spread(round, 1024) + lane() * 32] = x; return x));
  throughput_alone("L2 load, 4 sectors of one line",
                   STEP(unsigned, return x + __ldcg(at.global + spread(round, 32) + lane())));
  throughput_alone("L2 load, 32 lines",
                   STEP(unsigned, return x + __ldcg(at.global + spread(round, 1024) + lane() * 32)));
  throughput_alone("L2 store, 4 sectors of one line",
                   STEP(unsigned, at.global[spread(round, 32) + lane()] = x; return x));
  throughput_alone("L2 store, 32 lines", STEP(unsigned, at.global[spread(round, 1024) + lane() * 32] = x; return x));
  throughput("atomic, 4 sectors of one line",
             STEP(unsigned, atomicAdd(at.global + spread(round, 32) + lane(), x); return x));
  throughput("atomic, 32 lines", STEP(unsigned, atomicAdd(at.global + spread(round, 1024) + lane() * 32, x); return x));
  throughput("atomic, all warps on one line", STEP(unsigned, atomicAdd(at.global + lane(), x); return x));
  throughput("atomic, all warps on 2 lines",
             STEP(unsigned, atomicAdd(at.global + spread(round, 32) % 64 + lane(), x); return x));
  throughput("atomic, all warps on 4 lines",
             STEP(unsigned, atomicAdd(at.global + spread(round, 32) % 128 + lane(), x); return x));
  throughput("atomic, all warps on 8 lines",
             STEP(unsigned, atomicAdd(at.global + spread(round, 32) % 256 + lane(), x); return x));
  throughput("atomic, all warps on 32 lines",
             STEP(unsigned, atomicAdd(at.global + spread(round, 32) % 1024 + lane(), x); return x));
  throughput("atomic, one integer", STEP(unsigned, if (lane() == 0) atomicAdd(at.global, x); return x));
  throughput("atomic, one float",
             STEP(float, if (lane() == 0) atomicAdd(reinterpret_cast<float*>(at.global), x); return x));
  throughput("atomic, floats of one line",
             STEP(float, atomicAdd(reinterpret_cast<float*>(at.global) + lane(), x); return x));
  throughput("atomic, doubles of two lines",
             STEP(double, atomicAdd(reinterpret_cast<double*>(at.global) + lane(), x); return x));
  throughput("atomic, one double",
             STEP(double, if (lane() == 0) atomicAdd(reinterpret_cast<double*>(at.global), x); return x));

  auto* vectors = reinterpret_cast<float4*>(place.global);
  const size_t count = kBufferBytes / 2 / sizeof(float4);
  const double rate = kBufferBytes / best_ns([&] { copy<<<count / 256, 256>>>(vectors, vectors + count); });
  const double peak = 2e-6 * attribute(cudaDevAttrMemoryClockRate) * attribute(cudaDevAttrGlobalMemoryBusWidth) / 8;
  print("DRAM copy", rate, "GB/s");
  print("DRAM copy", rate / peak, "of the peak");
}

void measure_launches() {
  constexpr int kLaunches = 500, kBlocks = 1 << 20;
  const auto launch_many = [] {
    for (int i = 0; i < kLaunches; ++i) nothing<<<1, 32>>>();
  };
  print("empty kernels in a row", best_ns(launch_many) / kLaunches, "ns each");
  const auto start = std::chrono::steady_clock::now();
  launch_many();
  const std::chrono::duration<double, std::nano> on_host = std::chrono::steady_clock::now() - start;
  print("launch, on the host", on_host.count() / kLaunches, "ns");
  const double blocks_per_sm = 1.0 * kBlocks / attribute(cudaDevAttrMultiProcessorCount);
  print("empty block of 1 warp", to_cycles(best_ns([] { nothing<<<kBlocks, 32>>>(); })) / blocks_per_sm, "cycles");
  print("empty block of 8 warps", to_cycles(best_ns([] { nothing<<<kBlocks, 256>>>(); })) / blocks_per_sm, "cycles");
  print("empty block of 32 warps", to_cycles(best_ns([] { nothing<<<kBlocks, 1024>>>(); })) / blocks_per_sm, "cycles");
}

void measure_transfers() {
  constexpr size_t kBytes = 64 << 20;
  std::vector<char> pageable(kBytes);
  void* pinned = nullptr;
  cudaMallocHost(&pinned, kBytes);
  const auto ns = [](void* to, const void* from, size_t bytes) {
    return best_ns([&] { cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault); });
  };
  print("pinned to device", kBytes / ns(place.global, pinned, kBytes), "GB/s");
  print("device to pinned", kBytes / ns(pinned, place.global, kBytes), "GB/s");
  print("pageable to device", kBytes / ns(place.global, pageable.data(), kBytes), "GB/s");
  print("device to pageable", kBytes / ns(pageable.data(), place.global, kBytes), "GB/s");
  print("4 bytes, pinned to device", ns(place.global, pinned, 4), "ns");
  print("4 bytes, device to pageable", ns(pageable.data(), place.global, 4), "ns");
}

void measure_retries_and_local_memory() {
  const auto add_float = [](int addresses) {
    return [addresses] __device__(const Place& at, float x, int) {
      return atomicAdd(reinterpret_cast<float*>(at.shared) + threadIdx.x % addresses, x * 0 + 1);
    };
  };
  latency("shared float atomic, 1 round", add_float(32));
  latency("shared float atomic, 32 rounds", add_float(1));
  latency("shared float atomic, 256 rounds", add_float(1), 256);
  throughput("shared float atomic, 1 round", add_float(256));
  latency("shared float atomic, 1024 rounds", add_float(1), 1024);
  throughput("shared float atomic, 8 rounds", add_float(32));
  throughput("shared float atomic, 32 rounds", add_float(8));
  throughput("shared float atomic, 256 rounds", add_float(1));
  latency("store and fence", STEP(unsigned, at.global[lane()] = x; __threadfence(); return x));
  latency("two fp64 divisions", STEP(double, return 3. / (x + 1.5) + 2. / (x + 2.5)));
  latency("L1, then fp32 division", STEP(float, return 3.F / (x + __uint_as_float(at.global[round]) + 1.5F)));
  throughput("fp32 root", STEP(float, return sqrtf(x + 1)));
  throughput("fp64 root", STEP(double, return sqrt(x + 1)));
  throughput("fp64 with a long literal", STEP(double, return x * 0.1 + 0.3 * round));
  throughput("shared, beside 4 fp32", STEP(float, for (int i = 0; i < 4; ++i) x = x * x;
                                           return x + reinterpret_cast<volatile float*>(at.shared)[lane()]));

  const int multiprocessors = attribute(cudaDevAttrMultiProcessorCount);
  const int all_shared = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, all_shared);
  print("empty block, one at a time",
        to_cycles(best_ns([&] { nothing<<<multiprocessors * kRounds, 32, all_shared>>>(); })) / kRounds, "cycles");
  print("turn at a compare-and-swap",
        to_cycles(best_ns([] { take_turns<<<kRounds, 1>>>(place.global + 64); })) / kRounds, "cycles");
  cudaMemset(place.global, 0, kBufferBytes);

  constexpr unsigned kWords = kBufferBytes / sizeof(unsigned);
  for (const unsigned stride : {1, 8, 16, 32}) {
    printf("with a stride of %u words:\n", stride);
    const unsigned blocks = kWords / stride / 256;
    print("  DRAM, loads", kBufferBytes / best_ns([&] { load_apart<<<blocks, 256>>>(place.global, stride); }),
          "GB/s spanned");
    print("  DRAM, stores", kBufferBytes / best_ns([&] { store_apart<<<blocks, 256>>>(place.global, stride); }),
          "GB/s spanned");
  }
  const auto frames = [&](const char* name, auto kernel) {
    print(name, to_cycles(best_ns([&] { kernel<<<2 * multiprocessors, 1024>>>(place.global); })) / kRounds / 64,
          "cycles for a warp's load and store");
  };
  frames("frames that fit the L1", use_frame<16>);
  frames("frames of 256 bytes", use_frame<64>);
  frames("frames of 1024 bytes", use_frame<256>);
}

void measure_caches() {
  const int multiprocessors = attribute(cudaDevAttrMultiProcessorCount);
  const auto records = [](int words, auto kernel) {
    constexpr int kBlocks = 8192;
    const double ns = best_ns([&] { kernel<<<kBlocks, 256>>>(place.global, place.global + kBlocks * 256); });
    printf("with %d words in a record:\n", words);
    print("  stores", to_cycles(ns) * attribute(cudaDevAttrMultiProcessorCount) / kBlocks / 8, "cycles for a warp");
  };
  records(2, store_records<2>);
  records(3, store_records<3>);
  records(4, store_records<4>);
  records(5, store_records<5>);
  records(6, store_records<6>);
  records(8, store_records<8>);
  records(16, store_records<16>);
  cudaMemset(place.global, 0, kBufferBytes);
  // Only Nsight Compute can empty the instruction caches. Give it --kernel-name run_once.
  for (const auto kernel :
       {run_once<64>, run_once<1024>, run_once<4096>, run_once<7168>, run_once<9216>, run_once<16384>})
    kernel<<<multiprocessors, 32>>>(nullptr, 0);
  for (const unsigned lines : {8, 16, 24, 32, 36, 40, 48, 64}) {
    constexpr int kWarps = 32;
    cudaMemset(place.global, 0, kBufferBytes);
    cudaFuncSetAttribute(read_twice, cudaFuncAttributePreferredSharedMemoryCarveout, 0);
    read_twice<<<multiprocessors, kWarps * 32>>>(place.global, lines * 2);
    printf("with %u KB on each multiprocessor:\n", lines * 2 * kWarps / 8);
    print("  second pass", last_cycles() / (2.0 * lines * kWarps), "cycles for each line");
  }
}

int main() {
  cudaMalloc(&place.global, kBufferBytes);
  cudaMemset(place.global, 0, kBufferBytes);
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {place.global, cudaCreateChannelDesc<unsigned>(), 1 << 20};
  const cudaTextureDesc sampling{};
  cudaCreateTextureObject(&place.texture, &resource, &sampling, nullptr);
  measure_arithmetic();
  measure_on_chip_memory();
  measure_device_memory();
  measure_launches();
  measure_transfers();
  measure_retries_and_local_memory();
  measure_caches();
  const cudaError_t status = cudaDeviceSynchronize();
  if (status != cudaSuccess) fprintf(stderr, "%s\n", cudaGetErrorString(status));
  return status;
}
