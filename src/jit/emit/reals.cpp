// The functions of engine/isa on float and double, to the bit. A float result may be any NaN: see Plan::loose.
#include "jit/emit/operations.h"

namespace warpwise::jit {
namespace {

class Reals {
 public:
  Reals(Ir& ir, const Meaning& meaning, const Operands& operands)
      : ir_(ir),
        meaning_(meaning),
        flushes_(meaning.variant == Variant::Flushing || meaning.variant == Variant::StrictlyFlushing) {
    for (const Term& operand : operands.terms) {
      in_.push_back(meaning.source.is_real() ? shielded(ir.as_real(operand)) : operand);
      if (flushes_) in_.back() = flushed(in_.back());
    }
  }

  Term run() {
    Term result = unflushed();
    if (result && flushes_) result = meaning_.variant == Variant::Flushing ? flushed(result) : strictly_flushed(result);
    return result ? ir_.as_bits(result) : result;
  }

 private:
  Term unflushed() {
    const Term& a = in_[0];
    switch (meaning_.operation) {
      using enum Operation;
      case Convert:
        return converted();
      case ClampToWord:
        return clamped_to_word();
      case Canonical:
        return a;
      case Flush:
        return flushed(a);
      case Add:
        return ir_.binary("fadd", a, in_[1]);
      case Subtract:
        return ir_.binary("fsub", a, in_[1]);
      case Multiply:
        return ir_.binary("fmul", a, in_[1]);
      case MultiplyAdd:
        return ir_.intrinsic("fma", in_);
      case Divide:
        return ir_.binary("fdiv", a, in_[1]);
      case Reciprocal:
        return ir_.binary("fdiv", number(1), a);
      case SquareRoot:
        return ir_.intrinsic("sqrt", in_);
      case Negate:
        return unless_double_nan(ir_.negated(a));
      case Absolute:
        return unless_double_nan(magnitude(a));
      case CopySign:
        return ir_.intrinsic("copysign", {in_[1], a});
      case Minimum:
        return extremum("fcmp olt", "or");
      case Maximum:
        return extremum("fcmp ogt", "and");
      case Saturate:
        return clamped(0, 1);
      case RoundToNearest:
        return ir_.intrinsic("nearbyint", in_);
      case RoundToZero:
        return ir_.intrinsic("trunc", in_);
      case RoundDown:
        return ir_.intrinsic("floor", in_);
      case RoundUp:
        return ir_.intrinsic("ceil", in_);
      case Equal:
        return comparison("fcmp oeq", "fcmp une");
      case Less:
        return comparison("fcmp olt", "fcmp uge");
      case LessOrEqual:
        return comparison("fcmp ole", "fcmp ugt");
      case LessOrGreater:
        return comparison("fcmp one", "fcmp ueq");
      case Ordered:
        return comparison("fcmp ord", "fcmp uno");
      default:
        return {};
    }
  }

  // LLVM would rewrite `x * -1` or fold `inf - inf` with no care for the NaN that comes out, which a double keeps.
  Term shielded(const Term& real) {
    return real.type.bits == 64 || meaning_.result.bits == 64 ? ir_.intrinsic("arithmetic.fence", {real}) : real;
  }

  Term number(double value) const { return real_constant(in_[0].type, value); }
  Term magnitude(const Term& real) { return ir_.intrinsic("fabs", {real}); }
  Term is_nan(const Term& real) { return ir_.binary("fcmp uno", real, real); }
  Term zero_like(const Term& real) { return ir_.as_real(ir_.binary("and", ir_.as_bits(real), INT32_MIN)); }

  Term flushed(const Term& real) {
    const Term exponent = ir_.binary("and", ir_.as_bits(real), 0x7F800000);
    return ir_.select(ir_.binary("icmp eq", exponent, 0), zero_like(real), real);
  }

  // The doubled result has full precision, and shows whether the result was only rounded up to a normal.
  Term strictly_flushed(const Term& result) {
    for (size_t i = 0; i < in_.size(); i += 2) in_[i] = ir_.binary("fmul", in_[i], number(2));
    const Term tiny = ir_.binary("and", ir_.binary("fcmp ole", magnitude(result), number(0x1p-126)),
                                 ir_.binary("fcmp olt", magnitude(unflushed()), number(0x1p-125)));
    return ir_.select(tiny, zero_like(result), result);
  }

  // A double NaN is quieted and keeps its sign.
  Term unless_double_nan(const Term& result) {
    return result.type.bits == 32 ? result : ir_.select(is_nan(in_[0]), ir_.binary("fadd", in_[0], in_[0]), result);
  }

  Term comparison(std::string_view test, std::string_view opposite) {
    return ir_.resized(ir_.binary(meaning_.variant == Variant::Opposite ? opposite : test, in_[0], in_[1]), 32, true);
  }

  // -0 is less than +0, and the result is NaN only if both are.
  Term extremum(std::string_view beats, std::string_view joins) {
    const Term& a = in_[0];
    const Term& b = in_[1];
    const Term chosen = ir_.select(is_nan(a), b, ir_.select(ir_.binary(beats, b, a), b, a));
    return ir_.select(ir_.binary("fcmp oeq", a, b), ir_.as_real(ir_.binary(joins, ir_.as_bits(a), ir_.as_bits(b))),
                      chosen);
  }

  // NaN becomes the lower bound.
  Term clamped(double low, double high) {
    const Term above = ir_.select(ir_.binary("fcmp ogt", in_[0], number(low)), in_[0], number(low));
    return ir_.select(ir_.binary("fcmp olt", above, number(high)), above, number(high));
  }

  Term converted() {
    const Number from = meaning_.source;
    const std::string_view instruction = !from.is_real()   ? (from.is_signed() ? "sitofp" : "uitofp")
                                         : from.bits == 32 ? "fpext"
                                                           : "fptrunc";
    return ir_.cast(instruction, in_[0], in_[0].type.real(meaning_.result.bits));
  }

  Term clamped_to_word() {
    const bool is_signed = meaning_.result.is_signed();
    const Term& value = in_[0];
    const Type word = value.type.integer(32);
    const Term lowest = number(is_signed ? -0x1p31 : 0);
    const Term too_large = ir_.binary("fcmp oge", value, number(is_signed ? 0x1p31 : 0x1p32));
    const Term above = ir_.select(ir_.binary("fcmp ogt", value, lowest), value, lowest);
    const Term cut = ir_.select(too_large, constant(word, is_signed ? INT32_MAX : UINT32_MAX),
                                ir_.cast(is_signed ? "fptosi" : "fptoui", above, word));
    return ir_.select(is_nan(value), constant(word, value.type.bits == 64 ? INT32_MIN : 0), cut);
  }

  Ir& ir_;
  const Meaning& meaning_;
  bool flushes_;
  std::vector<Term> in_;
};

}  // namespace

Term compute_real(Ir& ir, const Meaning& meaning, const Operands& operands) {
  if (Term special = compute_special_function(ir, meaning, operands[0])) return special;
  if (Term narrow = compute_on_halves(ir, meaning, operands)) return narrow;
  return Reals(ir, meaning, operands).run();
}

}  // namespace warpwise::jit
