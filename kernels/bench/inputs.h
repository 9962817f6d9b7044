// The inputs of the tables. All pointers are the device's, since the host would take minutes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "sizes.h"

namespace warpwise::bench {

// What a row of A, or a column of B, holds along k.
enum class Pattern {
  Normal,
  Positive,        // Uniform in (0, 1].
  Rectified,       // Normal, with zeros in place of the negative half.
  LogNormal,       // e^(3 x), for a normal x.
  NearOne,         // 1 plus normal noise of 2^-10.
  Alternating,     // The same, with the sign of every second element flipped. Times NearOne, it cancels.
  Spread,          // Normal, times a power of two between 2^-30 and 2^30.
  Rising,          // Normal, times a factor that grows from 2^-20 to 2^20.
  Falling,         // The same, backwards.
  Softmax,         // e^(8 x), for a normal x, scaled so that the greatest are near 1.
  GaussianKernel,  // A bell around the diagonal, whose tails pass through the denormals to zero.
  Smooth,          // A slow wave around 2.
  Cosines,         // The discrete cosine transform.
  Laplacian,       // 1, -2, 1 around the diagonal.
  Diffusion,       // The identity plus 10^-4 times the Laplacian.
  Identity,
  Permutation,  // A 1 at a random place.
  Diagonal,     // Normal on the diagonal.
  Triangular,   // Normal from the diagonal on.
  Dominant,     // Positive up to the diagonal, and 2^16 times as large on it.
  Ragged,       // The same, but each row ends at a random place.
  Ending,       // Positive up to a random place.
  Comb,         // Smooth, and 2^16 times as large in every 16th element.
  Sparse,       // Normal in one element out of 64.
};

void fill_operands(float* a, float* b, const Shape& shape, Pattern of_a, Pattern of_b);
void fill_floats(float* values, size_t count, Pattern pattern, uint64_t seed);  // As one row.
void fill_bytes(void* bytes, size_t count, uint64_t seed);

}  // namespace warpwise::bench
