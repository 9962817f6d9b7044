#include "inputs.h"

#include <cmath>

#include "indices.cuh"

namespace warpwise::bench {
namespace {

// SplitMix64's output function.
__device__ uint64_t random_bits(uint64_t seed, uint64_t index) {
  uint64_t x = ((seed << 48) + index + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

// The element at `position` of k in a row of A or a column of B, whose number is `line`.
__device__ float draw(Pattern pattern, uint64_t bits, int64_t line, int64_t position, int64_t k) {
  const float uniform = (static_cast<uint32_t>(bits) + 1.0F) * 0x1p-32F;
  const float normal = sqrtf(-2 * logf(uniform)) * cospif(static_cast<uint32_t>(bits >> 32) * 0x1p-31F);
  const float near_one = 1 + normal * 0x1p-10F;
  const float along = (position + 0.5F) / k;
  const float smooth = 2 + sinf(5 * along + 0.01F * line);
  const bool is_scattered = pattern == Pattern::Permutation || pattern == Pattern::Ragged || pattern == Pattern::Ending;
  const int64_t distance = position - (is_scattered ? random_bits(0, line) : line) % k;  // From the diagonal.
  const float laplacian = distance == 0 ? -2 : distance == 1 || distance == -1;
  switch (pattern) {
    case Pattern::Normal:
      break;
    case Pattern::Positive:
      return uniform;
    case Pattern::Rectified:
      return fmaxf(normal, 0);
    case Pattern::LogNormal:
      return expf(3 * normal);
    case Pattern::NearOne:
      return near_one;
    case Pattern::Alternating:
      return position % 2 == 0 ? near_one : -near_one;
    case Pattern::Spread:
      return ldexpf(normal, static_cast<int>(bits % 61) - 30);
    case Pattern::Rising:
      return normal * exp2f(40 * along - 20);
    case Pattern::Falling:
      return normal * exp2f(20 - 40 * along);
    case Pattern::Softmax:
      return expf(8 * (normal - 3.5F));
    case Pattern::GaussianKernel:
      return expf(-500.0F * distance * distance / k / k);
    case Pattern::Smooth:
      return smooth;
    case Pattern::Comb:
      return position % 16 == 15 ? smooth * 0x1p16F : smooth;
    case Pattern::Cosines:
      return cospif((2 * position + 1) * line % (4 * k) / (2.0F * k));
    case Pattern::Laplacian:
      return laplacian;
    case Pattern::Diffusion:
      return (distance == 0) + 1e-4F * laplacian;
    case Pattern::Identity:
    case Pattern::Permutation:
      return distance == 0;
    case Pattern::Diagonal:
      return distance == 0 ? normal : 0;
    case Pattern::Triangular:
      return distance >= 0 ? normal : 0;
    case Pattern::Dominant:
    case Pattern::Ragged:
      return distance < 0 ? uniform : distance == 0 ? uniform * 0x1p16F : 0;
    case Pattern::Ending:
      return distance <= 0 ? uniform : 0;
    case Pattern::Sparse:
      return bits % 64 == 0 ? normal : 0;
  }
  return normal;
}

void fill_matrix(float* values, int64_t lines, int64_t k, bool k_is_contiguous, Pattern pattern, uint64_t seed) {
  for_each_index(lines * k, [=] __device__(size_t i) {
    const int64_t line = k_is_contiguous ? i / k : i % lines, position = k_is_contiguous ? i % k : i / lines;
    values[i] = draw(pattern, random_bits(seed, i), line, position, k);
  });
}

}  // namespace

void fill_operands(float* a, float* b, const Shape& shape, Pattern of_a, Pattern of_b) {
  fill_matrix(a, shape.m, shape.k, true, of_a, 1);
  fill_matrix(b, shape.n, shape.k, false, of_b, 2);
}

void fill_floats(float* values, size_t count, Pattern pattern, uint64_t seed) {
  fill_matrix(values, 1, count, true, pattern, seed);
}

void fill_bytes(void* bytes, size_t count, uint64_t seed) {
  for_each_index(count, [=] __device__(size_t i) { static_cast<uint8_t*>(bytes)[i] = random_bits(seed, i); });
}

}  // namespace warpwise::bench
