// Names for the Hopper instructions that the matmul uses.
#pragma once

#include <cstdint>

#include "common/run.cuh"

namespace warpwise::kernels::hopper {

__device__ inline uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

template <class T>
__device__ T& at_shared_address(uint32_t address) {
  return *static_cast<T*>(__cvta_shared_to_generic(address));
}

__device__ inline void sync_cluster() { asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory"); }

__device__ inline void sync_threads(int barrier, int threads) {
  asm volatile("barrier.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

// The two halves of a cluster barrier that orders no memory accesses, and so waits for no stores.
__device__ inline void arrive_in_cluster() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
__device__ inline void await_cluster() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

// For a value on which the whole warp agrees. The shuffle lets the compiler see that, and so use uniform registers and
// branches. It also keeps the compiler from working the value out again inside a loop.
template <class T>
__device__ T uniform(T value) {
  return __shfl_sync(kWholeWarp, value, 0);
}

__device__ inline uint32_t greatest_of_warp(uint32_t value) {
  asm volatile("redux.sync.max.u32 %0, %0, 0xffffffff;" : "+r"(value));
  return value;
}

__device__ inline uint32_t least_of_warp(uint32_t value) {
  asm volatile("redux.sync.min.u32 %0, %0, 0xffffffff;" : "+r"(value));
  return value;
}

__device__ inline uint32_t either_of_warp(uint32_t bits) {
  asm volatile("redux.sync.or.b32 %0, %0, 0xffffffff;" : "+r"(bits));
  return bits;
}

// For kernels launched with Launch::starts_early. Nothing that the previous kernel wrote may be read before the wait.
__device__ inline void let_next_kernel_start() { asm volatile("griddepcontrol.launch_dependents;"); }
__device__ inline void await_previous_kernel() { asm volatile("griddepcontrol.wait;" ::: "memory"); }

// The twin of a shared variable in a block of the cluster.
template <class T>
__device__ T& in_block(T& variable, unsigned block) {
  T* twin;
  asm("mapa.u64 %0, %1, %2;" : "=l"(twin) : "l"(&variable), "r"(block));
  return *twin;
}

// The same for a shared address.
__device__ inline uint32_t address_in_block(uint32_t address, unsigned block) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
  return address;
}

template <int kRegisters>
__device__ void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kRegisters));
}

template <int kRegisters>
__device__ void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kRegisters));
}

// An mbarrier in shared memory. A phase ends when all arrivals and all expected bytes are in.
class Barrier {
 public:
  __device__ void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals) : "memory");
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }

  __device__ void arrive_and_expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes) : "memory");
  }

  __device__ void arrive() { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory"); }

  // Arrives when the thread's copy_async() calls so far are done.
  __device__ void arrive_after_copies() {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(address()) : "memory");
  }

  __device__ void wait(unsigned parity) {
    uint32_t done;
    do {
      asm volatile(
          "{ .reg .pred done;\n"
          "mbarrier.try_wait.parity.shared::cta.b64 done, [%1], %2;\n"
          "selp.b32 %0, 1, 0, done; }"
          : "=r"(done)
          : "r"(address()), "r"(parity)
          : "memory");
    } while (!done);
  }

  __device__ uint32_t address() const { return shared_address(&state_); }

 private:
  uint64_t state_;
};

// At a barrier whose address is from address_in_block().
__device__ inline void arrive_in_cluster_if(bool wanted, uint32_t barrier) {
  asm volatile(
      "{ .reg .pred wanted;\n"
      "setp.ne.b32 wanted, %1, 0;\n"
      "@wanted mbarrier.arrive.shared::cluster.b64 _, [%0]; }" ::"r"(barrier),
      "r"(int{wanted})
      : "memory");
}

// Has the L2 cache fetch the whole line, whose other part a neighbouring block is about to read.
template <class T>
__device__ T load_with_line(const T* from) {
  uint32_t word;
  asm volatile("ld.global.nc.L2::128B.b32 %0, [%1];" : "=r"(word) : "l"(from));
  return reinterpret_cast<const T&>(word);
}

// Or else 0. The compiler would branch, and so wait for one load before it starts the next.
__device__ inline float load_if(bool wanted, const float* from) {
  float value = 0;
  asm("{ .reg .pred wanted;\n"
      "setp.ne.b32 wanted, %2, 0;\n"
      "@wanted ld.global.nc.f32 %0, [%1]; }"
      : "+f"(value)
      : "l"(from), "r"(int{wanted}));
  return value;
}

// A policy by which the L2 cache evicts that share of the lines before any others.
__device__ inline uint64_t evict_early(float share) {
  uint64_t policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, %1;" : "=l"(policy) : "f"(share));
  return policy;
}

__device__ inline float load_with_policy(const float* from, uint64_t policy) {
  float value;
  asm volatile("ld.global.L2::cache_hint.f32 %0, [%1], %2;" : "=f"(value) : "l"(from), "l"(policy));
  return value;
}

__device__ inline Run<float> load_vector_with_policy(const float* from, uint64_t policy) {
  Run<float> run;
  asm volatile("ld.global.L2::cache_hint.v4.f32 {%0, %1, %2, %3}, [%4], %5;"
               : "=f"(run[0]), "=f"(run[1]), "=f"(run[2]), "=f"(run[3])
               : "l"(from), "l"(policy));
  return run;
}

// If `wanted`, starts to copy a vector to a shared address. If `zeros`, it reads nothing and writes those instead.
// The L2 cache fetches the whole line, whose other half the next copy is likely to want.
__device__ inline void copy_async(uint32_t to, const void* from, bool wanted, bool zeros) {
  asm volatile(
      "{ .reg .pred wanted, zeros;\n"
      "setp.ne.b32 wanted, %2, 0;\n"
      "setp.ne.b32 zeros, %3, 0;\n"
      "@wanted cp.async.cg.shared.global.L2::128B [%0], [%1], 16, zeros; }" ::"r"(to),
      "l"(from), "r"(int{wanted}), "r"(int{zeros})
      : "memory");
}

__device__ inline void copy_float_async(uint32_t to, const float* from, bool zero) {
  asm volatile(
      "{ .reg .pred zero;\n"
      "setp.ne.b32 zero, %2, 0;\n"
      "cp.async.ca.shared.global [%0], [%1], 4, zero; }" ::"r"(to),
      "l"(from), "r"(int{zero})
      : "memory");
}

// Reads only the first `bytes` of a vector, and writes zeros for the others.
__device__ inline void copy_start_async(uint32_t to, const void* from, bool wanted, int bytes) {
  asm volatile(
      "{ .reg .pred wanted;\n"
      "setp.ne.b32 wanted, %2, 0;\n"
      "@wanted cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %3; }" ::"r"(to),
      "l"(from), "r"(int{wanted}), "r"(bytes)
      : "memory");
}

__device__ inline void await_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// The copy engine (TMA) moves the bytes, and counts them at the barrier.
__device__ inline void bulk_copy(void* to, const void* from, int bytes, const Barrier& barrier) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                   shared_address(to)),
               "l"(from), "r"(bytes), "r"(barrier.address())
               : "memory");
}

// The same, to that place and barrier in each block of the cluster that has its bit in `blocks`.
__device__ inline void bulk_multicast(void* to, const void* from, int bytes, const Barrier& barrier, uint16_t blocks) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], %2, [%3], "
      "%4;" ::"r"(shared_address(to)),
      "l"(from), "r"(bytes), "r"(barrier.address()), "h"(blocks)
      : "memory");
}

}  // namespace warpwise::kernels::hopper
