// How a float becomes two fp16 numbers or three bf16 numbers, and when two are enough.
//
// For two parts, each row is scaled by a power of two that brings its greatest magnitude just under 2^15. A scaled x is
// then high + low / 2^11 to within 2^-23 x, or 2^-36 if that is more. Both losses vanish beside plain fp32's rounding
// if every sum has many terms that matter. Call an element solid if it is at least 2^6 when scaled. If in every sum an
// eighth of the terms are products of two solid elements, the second loss is under 2^-30 of |A||B|.
//
// Three parts hold all 24 bits of a float and have its range, so they serve every other input, with twice the work.
#pragma once

#include "matmul/hopper/layout.h"

namespace warpwise::kernels::hopper {

constexpr float kLowScale = 0x1p11F;
constexpr float kLeastSolid = 0x1p6F, kScaledLimit = 0x1p15F;

constexpr int kFloatBias = 127, kFloatFractionBits = 23;
constexpr int kGreatestScale = 63;  // As an exponent. The product of two scales is then a normal float.

__device__ inline float power_of_two(int exponent) {
  return __int_as_float((exponent + kFloatBias) << kFloatFractionBits);
}

__device__ inline int exponent_of(uint32_t magnitude) {
  return static_cast<int>(magnitude >> kFloatFractionBits) - kFloatBias;
}

// The exponent of a row's scale, from the bits of its greatest magnitude.
__device__ inline int two_part_scale(uint32_t largest) {
  constexpr int kTarget = 14;
  return ::max(-kGreatestScale, ::min(kTarget - exponent_of(largest), kGreatestScale));
}

// The exponents of the scales of whole operands. They keep the terms as far from underflow as is possible without
// overflow, in an element or in a sum of k terms.
struct ThreePartScales {
  __device__ ThreePartScales(const GroupStatistics& of_a, const GroupStatistics& of_b, int64_t k) {
    const int room_in_sum = most(of_a) - exponent_of(of_b.largest) - 2 - (64 - __clzll(k));
    const auto share = [&](const GroupStatistics& own) {
      return ::max(0, ::min(::min(most(own), room_in_sum / 2), kGreatestScale));
    };
    a = share(of_a);
    b = share(of_b);
    // One operand gives way to the other, if three parts can then hold all elements of both.
    const int from = ::max(least(of_a) - a, b - most(of_b)), to = ::min(most(of_a) - a, b - least(of_b));
    const int shift = from <= to ? ::max(from, ::min(0, to)) : 0;
    a += shift;
    b -= shift;
  }

  int a, b;

 private:
  // Between these, no element rounds up to infinity, and none has bits under bf16's last.
  __device__ static int most(const GroupStatistics& operand) { return kFloatBias - 1 - exponent_of(operand.largest); }
  __device__ static int least(const GroupStatistics& operand) {
    constexpr int kLastBit = -133;
    return kLastBit + kFloatFractionBits - ::max(exponent_of(operand.smallest), 1 - kFloatBias);
  }
};

// However the solid elements of a row and a column lie, this many of them must meet.
__device__ inline bool has_many_solid_terms(uint32_t solid_of_a, uint32_t solid_of_b, int64_t k) {
  constexpr int64_t kFewestTerms = 128;
  const int64_t meeting = int64_t{solid_of_a} + solid_of_b - k;
  return meeting >= kFewestTerms && meeting >= k / 8;
}

// Each word holds a part of two neighbouring floats, that of the first in its low half.
struct TwoParts {
  uint32_t high, low;
};

struct ThreeParts {
  uint32_t parts[kParts];
  bool has_nan;
};

__device__ inline uint32_t to_halves(float first, float second) {
  uint32_t halves;
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(halves) : "f"(first), "f"(second));
  return halves;
}

__device__ inline float from_half(uint16_t half) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
  return value;
}

__device__ inline TwoParts split_in_two(float first, float second) {
  const uint32_t high = to_halves(first, second);
  return {high, to_halves((first - from_half(high)) * kLowScale, (second - from_half(high >> 16)) * kLowScale)};
}

// What three parts cannot hold exactly becomes NaN, and so do the sums that it enters, which are then computed again.
// That is an infinity, a float that rounds up to one, or one with bits under 2^-133.
__device__ inline ThreeParts split_in_three(float first, float second) {
  ThreeParts split;
#pragma unroll
  for (uint32_t& part : split.parts) {
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(part) : "f"(first), "f"(second));
    first -= __uint_as_float(part << 16);
    second -= __uint_as_float(part & 0xffff0000);
  }
  constexpr uint32_t kNan = 0x7fff;
  if (first != 0) split.parts[0] |= kNan;
  if (second != 0) split.parts[0] |= kNan << 16;
  split.has_nan = first != 0 || second != 0;
  return split;
}

}  // namespace warpwise::kernels::hopper
