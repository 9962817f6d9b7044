#pragma once

#include "common/run.cuh"
#include "matmul/product.h"

namespace warpwise::kernels {

// Turns a thread's runs of sums for one row of C into alpha sums + beta C. They start at `first` and every kStride
// columns after it, and `count` columns from there on lie inside C.
template <int kStride, class T, int kLength, int kRuns>
__device__ void scale_row(const Output<T>& c, const T* first, int count, Run<T, kLength> (&sums)[kRuns]) {
#pragma unroll
  for (int run = 0; run < kRuns; ++run) {
#pragma unroll
    for (int i = 0; i < kLength; ++i) sums[run][i] *= c.alpha;
  }
  if (c.beta == 0) return;
#pragma unroll
  for (int run = 0; run < kRuns; ++run) {
    const auto old = Run<T, kLength>::load_some(first + run * kStride, count - run * kStride);
#pragma unroll
    for (int i = 0; i < kLength; ++i) sums[run][i] += c.beta * old[i];
  }
}

// Also stores them. All loads come before the first store, which they would otherwise have to wait for.
template <int kStride, class T, int kLength, int kRuns>
__device__ void write_row(const Output<T>& c, int64_t row, int64_t column, Run<T, kLength> (&sums)[kRuns]) {
  constexpr int kSpan = (kRuns - 1) * kStride + kLength;
  if (row >= c.rows) return;
  T* first = c.data + row * c.ld + column;
  const int count = available(column, c.columns, kSpan);
  scale_row<kStride>(c, first, count, sums);
  if (c.aligned && count == kSpan) {
#pragma unroll
    for (int run = 0; run < kRuns; ++run) sums[run].store_to_global(first + run * kStride);
  } else {
#pragma unroll
    for (int run = 0; run < kRuns; ++run) sums[run].store_some(first + run * kStride, count - run * kStride);
  }
}

// The same for one element, which lies inside C.
template <class T, class Sum>
__device__ void write_element(const Output<T>& c, T& element, Sum sum) {
  const T scaled = c.alpha * static_cast<T>(sum);
  element = c.beta != 0 ? scaled + c.beta * element : scaled;
}

}  // namespace warpwise::kernels
