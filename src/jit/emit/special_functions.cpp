// Emits the functions of engine/isa/arithmetic/special_functions.h, by running them on a type that writes IR.
#include "engine/isa/arithmetic/special_functions.h"

#include <fmt/core.h>

#include "engine/run/simd.h"
#include "jit/emit/interpolation.h"
#include "jit/emit/operations.h"

namespace warpwise::jit {
namespace {

namespace sfu = engine::isa::sfu;

struct Double {
  Ir& ir;
  Term term;

  Double constant(double value) const { return {ir, real_constant(term.type, value)}; }
  Double operator+(const Double& other) const { return {ir, ir.binary("fadd", term, other.term)}; }
  Double operator-(const Double& other) const { return {ir, ir.binary("fsub", term, other.term)}; }
  Double operator*(const Double& other) const { return {ir, ir.binary("fmul", term, other.term)}; }
  Double operator+(double other) const { return *this + constant(other); }
  Double operator-(double other) const { return *this - constant(other); }
  Double operator*(double other) const { return *this * constant(other); }
};

// A 32-bit integer or a condition in the IR. A constant has no type until it is combined with a non-constant.
class Word {
 public:
  Word(int32_t value) : value_(value) {}
  Word(Ir& ir, Term term) : ir_(&ir), term_(std::move(term)) {}

  Ir& ir() const { return *ir_; }
  const Term& term() const { return term_; }

  friend Word operator+(const Word& a, const Word& b) { return binary("add", a, b); }
  friend Word operator-(const Word& a, const Word& b) { return binary("sub", a, b); }
  friend Word operator*(const Word& a, const Word& b) { return binary("mul", a, b); }
  friend Word operator&(const Word& a, const Word& b) { return binary("and", a, b); }
  friend Word operator|(const Word& a, const Word& b) { return binary("or", a, b); }
  friend Word operator^(const Word& a, const Word& b) { return binary("xor", a, b); }
  friend Word operator<<(const Word& a, const Word& b) { return binary("shl", a, b); }
  friend Word operator>>(const Word& a, const Word& b) { return binary("ashr", a, b); }
  friend Word operator<(const Word& a, const Word& b) { return binary("icmp slt", a, b); }
  friend Word operator>(const Word& a, const Word& b) { return binary("icmp sgt", a, b); }
  friend Word operator==(const Word& a, const Word& b) { return binary("icmp eq", a, b); }
  friend Word operator!=(const Word& a, const Word& b) { return binary("icmp ne", a, b); }

  friend Word select(const Word& condition, const Word& a, const Word& b) {
    return {*condition.ir_, condition.ir_->select(condition.term_, a.beside(condition), b.beside(condition))};
  }
  template <class Quick, class General>
  friend Word with_shortcut(const Word& condition, Quick quick, General general) {
    Ir& ir = *condition.ir_;
    const Term& holds = condition.term_;
    if (holds.type.lanes == 0) return general();
    const Label otherwise = ir.label();
    JoinPoint end{ir.label()};
    ir.require(ir.has_no_sign(ir.resized(ir.binary("xor", holds, 1), 32, true)), otherwise);
    ir.go_to(end, {quick().term_});
    ir.place(otherwise);
    ir.go_to(end, {general().term_});
    return {ir, ir.meet(end).front()};
  }
  friend std::pair<Word, Word> look_up(Column left, Column right, const Word& row) {
    const auto [first, second] = look_up(row.ir(), left, right, row.term_);
    return {{row.ir(), first}, {row.ir(), second}};
  }
  friend Word square(const Word& x) {
    return x.term_.type.lanes == 0 ? sfu::square<Word>(x) : Word(x.ir(), truncated_squares(x.ir(), x.term_));
  }
  friend Word whole_part(const Word& bits) {
    return {bits.ir(), bits.ir().cast("fptosi", bits.ir().as_real(bits.term_), bits.term_.type)};
  }
  friend Word float_product(const Word& a, const Word& b) {
    Ir& ir = *a.ir_;
    return {ir, ir.as_bits(ir.binary("fmul", ir.as_real(a.term_), ir.as_real(b.beside(a))))};
  }
  friend Double as_double(const Word& integer) {
    return {integer.ir(), integer.ir().cast("sitofp", integer.term_, integer.term_.type.real(64))};
  }
  friend Double value_of(const Word& bits) {
    return {bits.ir(), bits.ir().cast("fpext", bits.ir().as_real(bits.term_), bits.term_.type.real(64))};
  }

 private:
  Term beside(const Word& other) const {
    return ir_ != nullptr ? term_ : constant(other.term_.type.integer(32), value_);
  }

  static Word binary(std::string_view instruction, const Word& a, const Word& b) {
    Ir& ir = *(a.ir_ != nullptr ? a : b).ir_;
    return {ir, ir.binary(instruction, a.beside(b), b.beside(a))};
  }

  Ir* ir_ = nullptr;
  Term term_;
  int32_t value_ = 0;
};

Word as_word(const Double& x) { return {x.ir, x.ir.cast("fptosi", x.term, x.term.type.integer(32))}; }
Word float_bits(const Double& x) { return {x.ir, x.ir.as_bits(x.ir.cast("fptrunc", x.term, x.term.type.real(32)))}; }
Double rounded_down(const Double& x) { return {x.ir, x.ir.intrinsic("floor", {x.term})}; }
Double cut(const Double& x) {
  return {x.ir, x.ir.as_real(x.ir.binary("and", x.ir.as_bits(x.term), -(int64_t{1} << 29)))};
}

Term apply(Ir& ir, const Meaning& meaning, const Term& bits) {
  const Word x(ir, bits);
  if (meaning.source.bits == 64)
    return (meaning.operation == Operation::FastReciprocal ? sfu::of_double<false>(x) : sfu::of_double<true>(x)).term();
  const bool has_denormals = meaning.variant == Variant::WithDenormals;
  switch (meaning.operation) {
    using enum Operation;
    case FastReciprocal:
      return sfu::reciprocal(x).term();
    case FastReciprocalRoot:
      return (has_denormals ? sfu::reciprocal_root_with_denormals(x) : sfu::reciprocal_root(x)).term();
    case FastSquareRoot:
      return (has_denormals ? sfu::square_root_with_denormals(x) : sfu::square_root(x)).term();
    case FastExp2:
      return (has_denormals ? sfu::exp2_with_denormals(x) : sfu::exp2(x)).term();
    case FastLog2:
      return (has_denormals ? sfu::log2_with_denormals(x) : sfu::log2(x)).term();
    case FastSine:
      return sfu::sine<false>(x).term();
    case FastCosine:
      return sfu::sine<true>(x).term();
    case FastTanh:
      return sfu::hyperbolic_tangent(x).term();
    case ScaleIfDenormal:
      return sfu::scale_if_denormal(x).term();
    case ScaleIfHuge:
      return (has_denormals ? sfu::scale_if_denormal_or_huge(x) : sfu::scale_if_huge(x)).term();
    default:
      return {};
  }
}

}  // namespace

Term compute_special_function(Ir& ir, const Meaning& meaning, const Term& bits) {
  if (!is_special_function(meaning.operation)) return {};
  if (bits.type.bits == 64) {
    const Term upper = compute_special_function(ir, meaning, ir.resized(ir.binary("lshr", bits, 32), 32));
    return ir.binary("shl", ir.resized(upper, 64), 32);
  }
  const auto function = [&](Ir& inner, const Term& x) { return apply(inner, meaning, x); };
  // With AVX2 the code is long, and needs all the registers anyway.
  if (meaning.operation >= Operation::ScaleIfDenormal || bits.type.lanes == 0 ||
      engine::simd_level() == engine::SimdLevel::Avx512)
    return function(ir, bits);
  return ir.call_outlined(fmt::format("special{}.{}.{}", static_cast<int>(meaning.operation),
                                      static_cast<int>(meaning.variant), meaning.source.bits),
                          bits, function);
}

}  // namespace warpwise::jit
