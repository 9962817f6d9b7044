// The ways to multiply. Each says what it would cost, so that matmul.cpp can choose.
#pragma once

#include <cuda_runtime_api.h>

#include <cmath>
#include <cstddef>

#include "matmul/product.h"

namespace warpwise::kernels {

struct Cost {
  double microseconds;  // A rough estimate for an H100, between two events.
  size_t scratch_bytes;
};

// The time for computing and for moving data, which mostly run side by side.
inline double overlapped(double computing, double moving) {
  return std::cbrt(computing * computing * computing + moving * moving * moving);
}

namespace portable {

template <class T>
Cost cost(const ProductShape& shape);

template <class T>
void multiply(const Product<T>& product, std::byte* scratch, cudaStream_t stream);

}  // namespace portable

// Plain arithmetic too, for a k of at most kMostDepth.
namespace shallow {

constexpr int64_t kMostDepth = 40;

template <class T>
Cost cost(const ProductShape& shape);

template <class T>
void multiply(const Product<T>& product, std::byte* scratch, cudaStream_t stream);

}  // namespace shallow

// Packs the operands for wgmma.
namespace hopper {

struct Evidence;

bool is_available();

template <class T>
Cost cost(const ProductShape& shape);

template <class T>
void multiply(const Product<T>& product, std::byte* scratch, cudaStream_t stream);

// The same, but inputs that two parts cannot serve go to the direct kernel. For shapes where that is the faster.
bool is_faster_in_fp64(const ProductShape& shape);
void multiply_or_leave_to_fp64(const Product<float>& product, std::byte* scratch, cudaStream_t stream);

}  // namespace hopper

// Multiplies floats where they lie, on the fp64 tensor cores. Needs hopper::is_available().
namespace direct {

Cost cost(const ProductShape& shape);

void multiply(const Product<float>& product, std::byte* scratch, cudaStream_t stream);

// Follows packing, and decides from its evidence. It does nothing more if two parts are enough.
void multiply_unless_plain(const Product<float>& product, const hopper::Evidence& evidence, cudaStream_t stream);

}  // namespace direct

// For floats where m or n is 1, or not much more. Needs hopper::is_available().
namespace matvec {

bool suits(const ProductShape& shape);

size_t scratch_bytes(const ProductShape& shape);

void multiply(const Product<float>& product, std::byte* scratch, cudaStream_t stream);

}  // namespace matvec
}  // namespace warpwise::kernels
