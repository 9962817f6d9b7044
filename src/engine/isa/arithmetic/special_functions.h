// The special function unit's functions, to the bit. The unit looks up a segment by the leading
// bits of its argument and evaluates a quadratic in the other 17, with a squarer that drops its low partial products.
//
// Arguments and results are the bits of floats. `Word` is int32_t in the interpreter, and in the JIT a type that emits
// the same operations, so both tiers share these definitions.
#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include <cmath>
#include "engine/isa/arithmetic/special_function_tables.h"

namespace warpwise::engine::isa::sfu {

constexpr int32_t kSign = INT32_MIN;
constexpr int32_t kMagnitude = INT32_MAX;
constexpr int32_t kNan = INT32_MAX;
constexpr int32_t kInfinity = 0x7F800000;
constexpr int32_t kSmallestNormal = 0x00800000;
constexpr int32_t kFraction = kSmallestNormal - 1;
constexpr int32_t kOffset = (1 << 17) - 1;

constexpr int32_t two_to(int exponent) { return (exponent + 127) << 23; }

// The functions that a Word needs besides C++'s operators. Selecting by masks keeps the interpreter's loops branchless.
inline int32_t select(bool condition, int32_t a, int32_t b) { return b ^ ((a ^ b) & -static_cast<int32_t>(condition)); }
// `quick` need only be right where the condition holds. The JIT runs it if the condition holds in all lanes.
template <class Quick, class General>
int32_t with_shortcut(bool /*condition*/, Quick /*quick*/, General general) {
  return general();
}
// Two columns of one table. Finding a row takes longer than reading it.
inline std::pair<int32_t, int32_t> look_up(std::span<const int32_t> left, std::span<const int32_t> right, int32_t row) {
  return {left[row], right[row]};
}
inline int32_t whole_part(int32_t bits) { return static_cast<int32_t>(std::bit_cast<float>(bits)); }
inline int32_t float_product(int32_t a, int32_t b) {
  const float product = std::bit_cast<float>(a) * std::bit_cast<float>(b);
  return select(product != product, kNan, std::bit_cast<int32_t>(product));
}
// For sums that need a double. as_double takes an integer, and value_of the bits of a float.
inline double as_double(int32_t integer) { return integer; }
inline double value_of(int32_t bits) { return std::bit_cast<float>(bits); }
inline int32_t as_word(double value) { return static_cast<int32_t>(value); }
inline int32_t float_bits(double value) { return std::bit_cast<int32_t>(static_cast<float>(value)); }
inline double rounded_down(double value) { return std::floor(value); }
// Truncates to a float's 24 bits.
inline double cut(double value) { return std::bit_cast<double>(std::bit_cast<uint64_t>(value) & ~uint64_t{0} << 29); }

// About x * x / 2^19. Only the products of bits i and j with i + j >= 18 are summed.
template <class Word>
Word square(const Word& x) {
  const Word high = x >> 9;
  const Word low = x & 0x1FF;
  const auto term = [&](int bit) { return select((high & (1 << bit)) != 0, low >> (9 - bit), 0); };
  // A tree of additions is quicker than a chain.
  return ((term(1) + term(2)) + (term(3) + term(4))) + ((term(5) + term(6)) + (term(7) + ((high * high) >> 1)));
}

// Padded to a power of two, for look_up.
template <size_t Count, class Pick>
constexpr auto column(const Table<Count>& table, Pick pick) {
  std::array<int32_t, std::bit_ceil(Count)> values{};
  for (size_t i = 0; i < Count; ++i) values[i] = pick(table.segments[i]);
  return values;
}

template <const auto& kTable, class Word>
std::array<Word, 3> coefficients(const Word& segment) {
  static constexpr auto kConstants = column(kTable, [](const Segment& each) { return each.constant; });
  constexpr auto is_small = [](const Segment& each) { return each.quadratic >= -0x1000 && each.quadratic < 0x1000; };
  if constexpr (std::ranges::all_of(kTable.segments, is_small)) {
    static constexpr auto kSlopes =
        column(kTable, [](const Segment& each) { return each.linear << 13 | (each.quadratic & 0x1FFF); });
    const auto [constant, slopes] = look_up(kConstants, kSlopes, segment);
    return {constant, slopes >> 13, (slopes << 19) >> 19};
  } else {
    static constexpr auto kLinear = column(kTable, [](const Segment& each) { return each.linear; });
    static constexpr auto kQuadratic = column(kTable, [](const Segment& each) { return each.quadratic; });
    const auto [constant, linear] = look_up(kConstants, kLinear, segment);
    return {constant, linear, look_up(kQuadratic, kQuadratic, segment).first};
  }
}

// The result's 24 bits, from 2^23 to 2^24. The sum has 41 bits, so the offset's low byte is multiplied separately.
template <const auto& kTable, class Word>
Word mantissa(const Word& segment, const Word& offset) {
  const auto [constant, linear, quadratic] = coefficients<kTable>(segment);
  const Word low = linear * (offset & 0xFF) + kTable.bias + quadratic * square(offset);
  const Word middle = linear * (offset >> 8) + (low >> 8);
  return (constant + (middle >> (kTable.shift - 8))) >> 2;
}

// The unit treats denormal arguments as zero, and flushes denormal results.

template <class Word>
Word reciprocal(const Word& x) {
  const Word size = x & kMagnitude;
  const Word bits = mantissa<kReciprocal>((x >> 16) & 127, (x & 0xFFFF) << 1) + (252 << 23) - (x & kInfinity);
  const Word result = select(size < kSmallestNormal, kInfinity, select(bits < kSmallestNormal, 0, bits));
  return select(size > kInfinity, kNan, result | (x & kSign));
}

// A root's or a logarithm's result for any x, given its results for a positive normal number, for zero and for
// infinity.
template <class Word>
Word root_of_any(const Word& x, const Word& usual, int32_t of_zero, int32_t of_infinity) {
  const Word not_finite = select(x == kInfinity, of_infinity, kNan);
  const Word positive = select(x < kInfinity, usual, not_finite);
  return select((x & kInfinity) == 0, (x & kSign) | of_zero, select(x < 0, kNan, positive));
}

template <class Word>
auto is_positive_normal(const Word& x) {
  return select(x > kFraction, x, kInfinity) < kInfinity;
}

template <class Word>
Word usual_reciprocal_root(const Word& x) {
  const Word interpolated = mantissa<kReciprocalRoot>((x >> 17) & 127, x & kOffset);
  const Word digits = interpolated + select((x & 0xFFFFFF) == kSmallestNormal, 1, 0);  // Powers of 4 are exact.
  return digits + (((189 << 23 | kFraction >> 1) - (x >> 1)) & kInfinity);
}

template <class Word>
Word usual_square_root(const Word& x) {
  return mantissa<kSquareRoot>((x >> 17) & 127, x & kOffset) + (((x >> 1) + (125 << 22)) & kInfinity);
}

template <class Word>
Word reciprocal_root(const Word& x) {
  return root_of_any(x, usual_reciprocal_root(x), kInfinity, 0);
}

template <class Word>
Word square_root(const Word& x) {
  return root_of_any(x, usual_square_root(x), 0, kInfinity);
}

// The unit's forms for doubles read and write the upper word alone. The float function gets the fraction and the
// exponent's last bit, and the rest of the exponent scales its result: by 1 for a reciprocal, by half for a root.
template <bool IsRoot, class Word>
Word of_double(const Word& upper) {
  const Word exponent = (upper >> 20) & 0x7FF;
  const Word sign = upper & kSign;
  const Word even = select(exponent == 0, 0, (exponent - 1023) & ~1);
  const Word field =
      select(exponent == 0, 0, select(exponent == 0x7FF, kInfinity, (exponent - even - (1023 - 127)) << 23));
  const Word x = sign | field | ((upper & 0xFFFFF) << 3);
  const Word size = (IsRoot ? reciprocal_root(x) : reciprocal(x)) & kMagnitude;
  const Word scaled = (select(size < kInfinity, size, 0) >> 3) + (((1023 - 127) - (IsRoot ? even >> 1 : even)) << 20);
  const Word result = select(size == kInfinity, 0x7FF00000, select(size == 0, 0, select(scaled < 1 << 20, 0, scaled)));
  return select(size == kNan, kNan, result | sign);
}

template <class Word>
Word exp2(const Word& x) {
  const Word size = x & kMagnitude;
  // The argument is cut to 23 fraction bits. A negative one is then complemented, unless it is whole.
  const Word kept = whole_part(select(size < two_to(7), size, two_to(7)) + (23 << 23));
  const Word sign = x >> 31;
  const Word fixed = (kept ^ sign) - select((kept & kFraction) == 0, sign, 0);
  const Word bits = mantissa<kExp2>((fixed >> 17) & 63, fixed & kOffset) + (fixed & ~kFraction) + (126 << 23);
  return select(size > kInfinity, kNan, select(bits < kSmallestNormal, 0, bits));
}

// For the functions whose result can be near zero. A double holds the whole sum exactly.
template <const auto& kTable, class Word>
auto interpolate(const Word& segment, const Word& offset) {
  const auto [constant, linear, quadratic] = coefficients<kTable>(segment);
  return as_double(constant) * (1 << kTable.shift) + as_double(linear) * as_double(offset) +
         as_double(quadratic) * as_double(square(offset)) + kTable.bias;
}

template <class Word>
Word log2(const Word& x) {
  // In units of 2^-36. A negative sum is complemented, not negated.
  const auto sum =
      rounded_down(interpolate<kLog2>((x >> 17) & 63, x & kOffset) * 0.25) + as_double((x >> 23) - 127) * 0x1p36;
  const Word usual = float_bits(cut(sum + as_double(select(x < two_to(0), 1, 0))) * 0x1p-36);
  return root_of_any(x, select(x == two_to(0), 0, usual), kSign | kInfinity, kInfinity);
}

// The angle is converted to revolutions by one float product, rounded towards zero, so large angles lose precision.
template <bool IsCosine, class Word>
Word sine(const Word& x) {
  const Word size = x & kMagnitude;
  const auto turns = cut(value_of(select(size < two_to(30), size, 0)) * 0x1.45f306p-3);  // The rest are whole turns.
  const Word fixed = as_word((turns - rounded_down(turns)) * 0x1p25) + (IsCosine ? 1 << 23 : 0);
  const Word rising = fixed ^ ((fixed << 8) >> 31);
  const Word result = float_bits(cut(interpolate<kSine>((rising >> 17) & 63, rising & kOffset)) * 0x1p-37);
  return select(size < kInfinity, result | ((IsCosine ? fixed << 7 : (fixed << 7) ^ x) & kSign), kNan);
}

template <class Word>
Word hyperbolic_tangent(const Word& x) {
  // For the binades from 2^-8 on: the first segment, and how many bits choose among them.
  static constexpr std::array<int32_t, 32> kFirst{0, 1, 2, 3, 5, 7, 11, 15, 19, 27, 43};
  static constexpr std::array<int32_t, 32> kSegmentBits{0, 0, 0, 1, 1, 2, 2, 2, 3, 4, 3};
  const Word size = x & kMagnitude;
  const Word binade = ((size - two_to(-8)) >> 23) & 15;
  const auto [first, segment_bits] = look_up(kFirst, kSegmentBits, binade);
  const Word position = (size & kFraction) >> (6 - segment_bits);
  const auto sum = interpolate<kTanh>(first + (position >> 17), position & kOffset);
  const Word result =
      select(size < two_to(-8), size, select(size < two_to(3), float_bits(cut(sum) * 0x1p-39), two_to(0)));
  return select(size > kInfinity, kNan, result | (x & kSign));
}

// For the forms without .ftz, ptxas multiplies by powers of two around the unit.

template <class Word>
Word scale_if_denormal(const Word& x, int exponent = 24) {
  return select((x & kInfinity) == 0, two_to(exponent), two_to(0));
}

// The reciprocal of a huge number would be flushed.
template <class Word>
Word scale_if_huge(const Word& x) {
  return select((x & kMagnitude) > two_to(126), two_to(-2), two_to(0));
}

template <class Word>
Word scale_if_denormal_or_huge(const Word& x) {
  return select((x & kInfinity) == 0, two_to(24), scale_if_huge(x));
}

template <class Word>
Word reciprocal_root_with_denormals(const Word& x) {
  return with_shortcut(
      is_positive_normal(x), [&] { return usual_reciprocal_root(x); },
      [&] { return float_product(reciprocal_root(float_product(x, scale_if_denormal(x))), scale_if_denormal(x, 12)); });
}

template <class Word>
Word square_root_with_denormals(const Word& x) {
  return with_shortcut(
      is_positive_normal(x), [&] { return usual_square_root(x); },
      [&] { return float_product(square_root(float_product(x, scale_if_denormal(x))), scale_if_denormal(x, -12)); });
}

template <class Word>
Word log2_with_denormals(const Word& x) {
  return with_shortcut(
      is_positive_normal(x), [&] { return log2(x); },
      [&] {
        const Word scaled = log2(float_product(x, scale_if_denormal(x)));
        return select((x & kInfinity) == 0, float_bits(value_of(scaled) - 24), scaled);
      });
}

template <class Word>
Word exp2_with_denormals(const Word& x) {
  const auto is_tiny = (x ^ kSign) > std::bit_cast<int32_t>(126.0F);  // Below -126, or a NaN.
  const Word power = exp2(float_product(x, select(is_tiny, two_to(-1), two_to(0))));
  return float_product(power, select(is_tiny, power, two_to(0)));
}

}  // namespace warpwise::engine::isa::sfu
