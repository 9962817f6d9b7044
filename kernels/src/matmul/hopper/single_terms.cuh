// Makes every sum that has only one term a correctly rounded product.
//
// Six products of parts come within a little over half an ulp, which is not always the nearest float. So the tensor
// cores count each sum's terms from the masks, for an eightieth of the main loop's work. Where the count is 1, the
// thread looks the term up in the slab of masks in which it was counted, and multiplies the two floats itself.
#pragma once

#include "common/run.cuh"
#include "matmul/hopper/pipeline.cuh"
#include "matmul/hopper/strip.cuh"

namespace warpwise::kernels::hopper {

// Returns a bit for each of the thread's sums that has one term. Its entry of `ages` becomes the number of slabs from
// that term's on.
__device__ inline uint64_t count_terms(Consumer& consumer, int slabs, Fragment<uint32_t>& ages) {
  Fragment<uint32_t> terms = {};
  ages = {};
  terms.pin();
#pragma unroll 1
  do {
    const auto [a, b] = consumer.acquire<1>();
    begin_wgmmas();
    wgmma_bits(terms, a.plane(0), b.plane(0));
    commit_wgmmas();
    await_wgmmas<0>();
    consumer.release_latest();
    terms.pin();
    ages += terms;
  } while (--slabs > 0);
  uint64_t single = 0;
#pragma unroll
  for (int i = 0; i < kFragmentSize; ++i) single |= uint64_t{terms.values[i] == 1} << i;
  return single;
}

// A row's mask in one slab.
struct Mask {
  Mask() = default;
  __device__ Mask(const uint4* of_row, int slab)
      : halves{__ldg(of_row + Slabs<1>::offset(slab, 0, 0)), __ldg(of_row + Slabs<1>::offset(slab, 0, 1))} {}

  // The one place at which neither is zero.
  __device__ int meets(const Mask& other) const {
    constexpr int kWordBits = 32;
    uint32_t common = 0;
    int first_bit = 0;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const uint4 &a = halves[i], &b = other.halves[i];
      for (const uint32_t both : {a.x & b.x, a.y & b.y, a.z & b.z, a.w & b.w}) {
        common |= both;
        first_bit += common == 0 ? kWordBits : 0;
      }
    }
    return first_bit + __ffs(common) - 1;
  }

  uint4 halves[2];
};

__device__ inline void round_single_terms(const PackedOperands<float>& operands, Consumer& consumer, const Strip& strip,
                                          Fragment<float>& sums) {
  const Packed<float>&a = operands.a, &b = operands.b;
  Fragment<uint32_t> ages;
  uint64_t single = count_terms(consumer, a.masks.count, ages);
  if (!__any_sync(kWholeWarp, single != 0)) return;
  const uint4 *of_rows = a.masks.of_row(strip.row()), *of_columns = b.masks.of_row(strip.column());
  // One pair of columns at a time, so that four latencies overlap. The sums move past the code.
  constexpr int kBatch = kFragmentSize / Fragment<float>::kPairs;
#pragma unroll 1
  for (int first = 0; first < kFragmentSize; first += kBatch, single >>= kBatch) {
    if (__any_sync(kWholeWarp, single % (1 << kBatch) != 0)) {
      int slabs[kBatch];
      Mask rows[kBatch], columns[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        slabs[i] = single >> i & 1 ? a.masks.count - ages.values[i] : 0;
        rows[i] = {of_rows + a.masks.start_of(sums.row_of(i)), slabs[i]};
        columns[i] = {of_columns + b.masks.start_of(sums.column_of(first + i)), slabs[i]};
      }
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const bool wanted = single >> i & 1;
        const int64_t k = int64_t{slabs[i]} * kMaskDepth + rows[i].meets(columns[i]);
        const float product = load_if(wanted, a.source.address(strip.row() + sums.row_of(i), k)) *
                              load_if(wanted, b.source.address(strip.column() + sums.column_of(first + i), k));
        sums.values[i] = wanted ? product : sums.values[i];
      }
    }
    sums.rotate<kBatch>();
    ages.rotate<kBatch>();
  }
}

}  // namespace warpwise::kernels::hopper
