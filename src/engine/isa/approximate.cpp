// The functions that a GPU's special unit approximates. Ours are closer to the truth than its tables, so they differ
// from the hardware by no more than its own documented error. They call no libm, so as to vectorise.
#include <limits>
#include <numbers>

#include "engine/isa/families.h"
#include "engine/isa/float.h"
#include "engine/isa/half.h"
#include "engine/isa/meanings.h"

namespace warpwise::engine::isa {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// c[0] + c[1] x + c[2] x^2 + ...
template <class T, size_t Count>
T polynomial(T x, const std::array<T, Count>& coefficients) {
  T sum = coefficients.back();
  // Left as a loop, it keeps the loop over the lanes from being vectorised.
#pragma GCC unroll 8
  for (size_t i = 2; i <= Count; ++i) sum = std::fma(sum, x, coefficients[Count - i]);
  return sum;
}

// The coefficients of the Taylor series whose term i is the one before it times ratio(i).
template <class T, size_t Count, class Ratio>
constexpr std::array<T, Count> series(double first, Ratio ratio) {
  std::array<T, Count> coefficients{};
  for (size_t i = 0; i < Count; first *= ratio(static_cast<double>(++i))) coefficients[i] = static_cast<T>(first);
  return coefficients;
}

float power_of_two(int32_t exponent) { return std::bit_cast<float>((exponent + 127) << 23); }

constexpr auto kExp2Series = series<float, 8>(1, [](double i) { return std::numbers::ln2 / i; });

float exp2(float x) {
  const float bounded = x > -160 ? (x < 130 ? x : 130) : -160;
  const float whole = std::nearbyint(bounded);
  const auto exponent = static_cast<int32_t>(whole);
  // In two steps, to reach denormals and infinity.
  const float result =
      polynomial(bounded - whole, kExp2Series) * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1));
  return x != x ? canonical(x) : result;
}

float log2(float x) {
  constexpr auto kSeries =
      series<double, 6>(2 * std::numbers::log2e, [](double i) { return (2 * i - 1) / (2 * i + 1); });
  constexpr auto kRootOfHalf = std::bit_cast<uint32_t>(std::numbers::sqrt2_v<float> / 2);
  const bool denormal = x < 0x1p-126F;
  const auto bits = std::bit_cast<uint32_t>(denormal ? x * 0x1p24F : x);
  const int32_t exponent = static_cast<int32_t>(bits - kRootOfHalf) >> 23;
  const double near_one = std::bit_cast<float>(bits - (static_cast<uint32_t>(exponent) << 23));
  const double ratio = (near_one - 1) / (near_one + 1);
  const auto result = static_cast<float>(exponent - (denormal ? 24 : 0) + ratio * polynomial(ratio * ratio, kSeries));
  return x > 0 ? (x < kInfinity ? result : x) : x == 0 ? -kInfinity : std::bit_cast<float>(kNanBits);
}

// Of an angle within a quarter turn of zero.
float sine_of_turns(double turns) {
  constexpr double kTurn = 2 * std::numbers::pi;
  constexpr auto kSeries = series<double, 7>(kTurn, [](double i) { return -kTurn * kTurn / (2 * i * (2 * i + 1)); });
  return canonical(static_cast<float>(turns * polynomial(turns * turns, kSeries)));
}

double part_of_turn(float x) {
  const double turns = x * (std::numbers::inv_pi / 2);
  return turns - std::nearbyint(turns);
}

float sine(float x) {
  const double turns = part_of_turn(x);
  return x == 0 ? x : sine_of_turns(std::fabs(turns) > 0.25 ? std::copysign(0.5, turns) - turns : turns);
}

float cosine(float x) { return sine_of_turns(0.25 - std::fabs(part_of_turn(x))); }

float hyperbolic_tangent(float x) { return canonical(std::tanh(x)); }

template <class T>
T reciprocal_root(T x) {
  return canonical(1 / std::sqrt(x));
}

// It reads and writes the upper 32 bits only.
double reciprocal_root_roughly(double x) {
  constexpr uint64_t kUpper = ~uint64_t{0} << 32;
  const double result = reciprocal_root(flush(std::bit_cast<double>(std::bit_cast<uint64_t>(x) & kUpper)));
  return std::bit_cast<double>(result != result ? uint64_t{kNanBits} << 32 : std::bit_cast<uint64_t>(result) & kUpper);
}

template <float (*Function)(float)>
void bind_function(Binder& binder) {
  binder.require("approx");
  const Type type = binder.type();
  const bool flushes = binder.take("ftz");
  if (type == Type::F32) {
    binder.emit_lanewise(flushes ? vectorised<Flushing<Function>::call>() : vectorised<Function>(), type, {type});
    return;
  }
  std::vector<Value> floats = widened_source(binder, 1, type, flushes);
  for (Value& value : floats) value = binder.compute(vectorised<Function>(), false, {value});
  binder.emit_copy(binder.result(0, Type::B32), narrowed(binder, floats, type, flushes));
}

}  // namespace

void bind_ex2(Binder& binder) { bind_function<exp2>(binder); }
void bind_lg2(Binder& binder) { bind_function<log2>(binder); }
void bind_sin(Binder& binder) { bind_function<sine>(binder); }
void bind_cos(Binder& binder) { bind_function<cosine>(binder); }
void bind_tanh(Binder& binder) { bind_function<hyperbolic_tangent>(binder); }

void bind_rsqrt(Binder& binder) {
  if (binder.type() != Type::F64) return bind_function<reciprocal_root<float>>(binder);
  binder.require("approx");
  binder.emit_lanewise(
      binder.take("ftz") ? vectorised<reciprocal_root_roughly>() : vectorised<reciprocal_root<double>>(), Type::F64,
      {Type::F64});
}

std::span<const float> exp2_series() { return kExp2Series; }

void describe_approximate(Meanings& meanings) {
  using enum Operation;
  meanings.vectorised<exp2>(Exp2);
  meanings.vectorised<Flushing<exp2>::call>(Exp2, Variant::Flushing);
  meanings.vectorised<reciprocal_root<float>>(ReciprocalRoot);
  meanings.vectorised<Flushing<reciprocal_root<float>>::call>(ReciprocalRoot, Variant::Flushing);
  meanings.vectorised<reciprocal_root<double>>(ReciprocalRoot);
}

}  // namespace warpwise::engine::isa
