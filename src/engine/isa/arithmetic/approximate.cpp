// The instructions that a GPU's special function unit approximates. Results match an H100's bit for bit.
#include "engine/isa/arithmetic/float.h"
#include "engine/isa/arithmetic/half.h"
#include "engine/isa/arithmetic/special_functions.h"
#include "engine/isa/bind/families.h"

namespace warpwise::engine::isa {
namespace {

using enum Operation;

int32_t bits_of(float value) { return std::bit_cast<int32_t>(value); }
float float_of(int32_t bits) { return std::bit_cast<float>(bits); }

template <int32_t (*Function)(const int32_t&)>
float on_float(float x) {
  return float_of(Function(bits_of(x)));
}

template <int32_t (*Function)(const int32_t&)>
double on_upper_word(double x) {
  return std::bit_cast<double>(int64_t{Function(static_cast<int32_t>(std::bit_cast<int64_t>(x) >> 32))} << 32);
}

// ptxas refines the unit's first guess by one step of third order.
double reciprocal_root_refined(double x) {
  const bool is_denormal = x < 0x1p-1022;
  const double scaled = is_denormal ? x * 0x1p54 : x;
  const double guess = on_upper_word<sfu::of_double<true>>(scaled);
  const double error = std::fma(scaled, -(guess * guess), 1);
  const double refined = std::fma(std::fma(error, 0.375, 0.5), guess * error, guess) * (is_denormal ? 0x1p27 : 1);
  return x > 0 && x < HUGE_VAL ? refined : 1 / std::sqrt(x);
}

// The 16-bit forms round the float result towards zero, but overflow to infinity.
float cut_to_half(float value) {
  const float subnormal = std::trunc(value * 0x1p24F) * 0x1p-24F;
  return std::fabs(value) < 0x1p-14F ? subnormal : float_of(bits_of(value) & ~0x1FFF);
}
float cut_to_bfloat(float value) { return float_of(bits_of(value) & ~0xFFFF); }

template <float (*Flushing)(float), float (*WithDenormals)(float) = Flushing>
void bind_function(Binder& binder, Operation operation) {
  binder.require("approx");
  const Type type = binder.type();
  const bool flushes = binder.take("ftz");
  if (type == Type::F32) {
    binder.emit_lanewise(
        flushes ? vectorised<Flushing>(operation) : vectorised<WithDenormals>(operation, Variant::WithDenormals), type,
        {type});
    return;
  }
  std::vector<Value> floats = widened_source(binder, 1, type, false);
  for (Value& value : floats) {
    value = binder.compute(vectorised<Flushing>(operation), false, {value});
    value = binder.compute(is_half(type) ? vectorised<cut_to_half>() : vectorised<cut_to_bfloat>(), false, {value});
  }
  binder.emit_copy(binder.result(0, Type::B32), narrowed(binder, floats, type, false));
}

int32_t denormal_scale(const int32_t& x) { return sfu::scale_if_denormal(x); }

void bind_ex2(Binder& binder) {
  bind_function<on_float<sfu::exp2>, on_float<sfu::exp2_with_denormals>>(binder, FastExp2);
}

void bind_lg2(Binder& binder) {
  bind_function<on_float<sfu::log2>, on_float<sfu::log2_with_denormals>>(binder, FastLog2);
}

void bind_sin(Binder& binder) { bind_function<on_float<sfu::sine<false>>>(binder, FastSine); }

void bind_cos(Binder& binder) { bind_function<on_float<sfu::sine<true>>>(binder, FastCosine); }

void bind_tanh(Binder& binder) { bind_function<on_float<sfu::hyperbolic_tangent>>(binder, FastTanh); }

void bind_rsqrt(Binder& binder) {
  if (binder.type() != Type::F64)
    return bind_function<on_float<sfu::reciprocal_root>, on_float<sfu::reciprocal_root_with_denormals>>(
        binder, FastReciprocalRoot);
  binder.require("approx");
  binder.emit_lanewise(binder.take("ftz") ? vectorised<on_upper_word<sfu::of_double<true>>>(FastReciprocalRoot)
                                          : vectorised<reciprocal_root_refined>(),
                       Type::F64, {Type::F64});
}

}  // namespace

void bind_approximate_sqrt(Binder& binder) {
  if (binder.type() != Type::F32) binder.unsupported();
  bind_function<on_float<sfu::square_root>, on_float<sfu::square_root_with_denormals>>(binder, FastSquareRoot);
}

void bind_approximate_rcp(Binder& binder) {
  binder.require("approx");
  if (binder.type() == Type::F64) {
    binder.require("ftz");
    binder.emit_lanewise(vectorised<on_upper_word<sfu::of_double<false>>>(FastReciprocal), Type::F64, {Type::F64});
    return;
  }
  if (binder.type() != Type::F32 || binder.operand_count() != 2) binder.unsupported();
  const Semantics reciprocal = vectorised<on_float<sfu::reciprocal>>(FastReciprocal);
  if (binder.take("ftz")) {
    binder.emit_lanewise(reciprocal, Type::F32, {Type::F32});
    return;
  }
  const Value x = binder.source(1, Type::F32);
  const Value scale = binder.compute(
      vectorised<on_float<sfu::scale_if_denormal_or_huge>>(ScaleIfHuge, Variant::WithDenormals), false, {x});
  const Value inverse = binder.compute(reciprocal, false, {emit_product(binder, {x, scale}, false)});
  binder.emit_copy(binder.result(0, Type::F32), emit_product(binder, {inverse, scale}, false));
}

// Multiplies by the reciprocal. In the fused form that ptx::contract makes, the last operand is an addend.
void bind_approximate_div(Binder& binder) {
  const bool is_full = binder.require_one_of({"approx", "full"}) == 1;
  const bool flushes = binder.take("ftz");
  const bool is_fused = binder.take("fused");
  if (binder.type() != Type::F32 || binder.operand_count() != (is_fused ? 4 : 3)) binder.unsupported();
  std::vector<Value> terms{binder.source(1, Type::F32), binder.source(2, Type::F32)};
  if (is_full || !flushes) {
    const Semantics scaler =
        flushes   ? vectorised<on_float<sfu::scale_if_huge>>(ScaleIfHuge)
        : is_full ? vectorised<on_float<sfu::scale_if_denormal_or_huge>>(ScaleIfHuge, Variant::WithDenormals)
                  : vectorised<on_float<denormal_scale>>(ScaleIfDenormal);
    const Value scale = binder.compute(scaler, false, {terms[1]});
    for (Value& term : terms) term = emit_product(binder, {term, scale}, flushes);
  }
  terms[1] = binder.compute(vectorised<on_float<sfu::reciprocal>>(FastReciprocal), false, {terms[1]});
  if (is_fused) terms.push_back(binder.source(3, Type::F32));
  Value result = emit_product(binder, std::move(terms), flushes);
  if (is_fused && binder.take("sat")) result = binder.compute(vectorised<saturate<float>>(Saturate), false, {result});
  binder.emit_copy(binder.result(0, Type::F32), result);
}

Opcodes approximate_opcodes() {
  return {{"cos", bind_cos, CostClass::Sine},           {"ex2", bind_ex2, CostClass::Transcendental},
          {"lg2", bind_lg2, CostClass::Transcendental}, {"rsqrt", bind_rsqrt, CostClass::Root},
          {"sin", bind_sin, CostClass::Sine},           {"tanh", bind_tanh, CostClass::Transcendental}};
}

}  // namespace warpwise::engine::isa
