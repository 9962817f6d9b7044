// The tensor-core instruction: a warpgroup of four warps multiplies 64 rows of A by 128 rows of B', asynchronously.
#pragma once

#include "matmul/hopper/layout.h"
#include "matmul/hopper/ptx.cuh"

namespace warpwise::kernels::hopper {

constexpr int kWarpgroup = 4 * kWarpSize;
constexpr int kWarpgroupRows = 64;
constexpr int kFragmentSize = kWarpgroupRows * kTile / kWarpgroup;

// A thread's share of the result. Each warp has 16 rows. Lane l holds rows l / 4 and l / 4 + 8 of them, and of each
// eight columns the pair from l % 4 * 2 on.
template <class T>
struct Fragment {
  static constexpr int kRows = 2, kRowsApart = 8, kPairs = kTile / 8, kPairsApart = 8;

  __device__ T& at(int row, int pair, int column) { return values[pair * 4 + row * 2 + column]; }

  // Where values[index] lies, from the thread's first.
  __device__ static int row_of(unsigned index) { return index / 2 % 2 * kRowsApart; }
  __device__ static int column_of(unsigned index) { return index / 4 * kPairsApart + index % 2; }

  __device__ void operator+=(const Fragment& other) {
#pragma unroll
    for (int i = 0; i < kFragmentSize; ++i) values[i] += other.values[i];
  }

  // Moves values[kBy] to the front.
  template <int kBy>
  __device__ void rotate() {
    const Fragment before = *this;
#pragma unroll
    for (int i = 0; i < kFragmentSize; ++i) values[i] = before.values[(i + kBy) % kFragmentSize];
  }

  // The compiler does not know that wgmma writes later than it is issued. This keeps uses on their side of a wait.
  __device__ void pin() {
#pragma unroll
    for (int i = 0; i < kFragmentSize; ++i) {  // A loop over the range is not always unrolled.
      if constexpr (std::is_same_v<T, float>) {
        asm volatile("" : "+f"(values[i])::"memory");
      } else {
        asm volatile("" : "+r"(values[i])::"memory");
      }
    }
  }

  T values[kFragmentSize];
};

// Room for any slab in shared memory.
struct SlabBuffer {
  uint4 cells[Slabs<kPlanes>::kCells];
};

// Tells wgmma where the planes of a slab in shared memory are. Every field counts cells.
template <int kSlabPlanes>
class SlabDescriptor {
 public:
  __device__ explicit SlabDescriptor(uint32_t address) : start_(address % (1 << 18) / sizeof(uint4)) {}

  __device__ SlabDescriptor after(uint32_t cells) const {
    SlabDescriptor later = *this;
    later.start_ += cells;
    return later;
  }

  __device__ uint64_t plane(int index) const {
    constexpr uint32_t kToBackHalf = kCellRows;
    constexpr uint64_t kToNextEightRows = kCellRows * kCellsPerRow;
    const uint32_t low_word = start_ + index * 2 * kCellRows + (kToBackHalf << 16);
    return low_word | kToNextEightRows << 32;
  }

 private:
  static constexpr int kCellsPerRow = Slabs<kSlabPlanes>::kCellsPerRow;
  uint32_t start_;
};

// Needed before the first wgmma, and after ordinary instructions have touched a fragment.
__device__ inline void begin_wgmmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void commit_wgmmas() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits for all but the latest kPending committed groups.
template <int kPending>
__device__ void await_wgmmas() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// An asm statement cannot take an array, so only macros can spell out the 64 registers.
#define WARPWISE_FRAGMENT_TEXT                                                                                      \
  "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, " \
  "%24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, "  \
  "%46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "
#define WARPWISE_FOUR(kind, d, i) kind(d[i]), kind(d[i + 1]), kind(d[i + 2]), kind(d[i + 3])
#define WARPWISE_SIXTEEN(kind, d, i)                                                       \
  WARPWISE_FOUR(kind, d, i), WARPWISE_FOUR(kind, d, i + 4), WARPWISE_FOUR(kind, d, i + 8), \
      WARPWISE_FOUR(kind, d, i + 12)
#define WARPWISE_FRAGMENT(kind, d)                                                            \
  WARPWISE_SIXTEEN(kind, d, 0), WARPWISE_SIXTEEN(kind, d, 16), WARPWISE_SIXTEEN(kind, d, 32), \
      WARPWISE_SIXTEEN(kind, d, 48)

// d = a b', plus d if `accumulate`, over 16 fp16 values of k.
__device__ inline void wgmma(Fragment<float>& d, uint64_t a, uint64_t b, bool accumulate = true) {
  asm volatile(
      "{ .reg .pred accumulate;\n"
      "setp.ne.b32 accumulate, %66, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 " WARPWISE_FRAGMENT_TEXT
      "%64, %65, accumulate, 1, 1, 0, 0; }"
      : WARPWISE_FRAGMENT("+f", d.values)
      : "l"(a), "l"(b), "r"(int{accumulate}));
}

// The same over 32 unsigned bytes. Sums wrap.
__device__ inline void wgmma(Fragment<uint32_t>& d, uint64_t a, uint64_t b, bool accumulate = true) {
  asm volatile(
      "{ .reg .pred accumulate;\n"
      "setp.ne.b32 accumulate, %66, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n128k32.s32.u8.u8 " WARPWISE_FRAGMENT_TEXT "%64, %65, accumulate; }"
      : WARPWISE_FRAGMENT("+r", d.values)
      : "l"(a), "l"(b), "r"(int{accumulate}));
}

// The same over 16 bf16 values.
__device__ inline void wgmma_bf16(Fragment<float>& d, uint64_t a, uint64_t b, bool accumulate = true) {
  asm volatile(
      "{ .reg .pred accumulate;\n"
      "setp.ne.b32 accumulate, %66, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 " WARPWISE_FRAGMENT_TEXT
      "%64, %65, accumulate, 1, 1, 0, 0; }"
      : WARPWISE_FRAGMENT("+f", d.values)
      : "l"(a), "l"(b), "r"(int{accumulate}));
}

// The same over 256 bits: it counts the places where both have a 1.
__device__ inline void wgmma_bits(Fragment<uint32_t>& d, uint64_t a, uint64_t b, bool accumulate = true) {
  asm volatile(
      "{ .reg .pred accumulate;\n"
      "setp.ne.b32 accumulate, %66, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n128k256.s32.b1.b1.and.popc " WARPWISE_FRAGMENT_TEXT "%64, %65, accumulate; }"
      : WARPWISE_FRAGMENT("+r", d.values)
      : "l"(a), "l"(b), "r"(int{accumulate}));
}

#undef WARPWISE_FRAGMENT
#undef WARPWISE_SIXTEEN
#undef WARPWISE_FOUR
#undef WARPWISE_FRAGMENT_TEXT

}  // namespace warpwise::kernels::hopper
