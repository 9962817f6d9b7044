#include "jit/emit/ir.h"

#include <fmt/core.h>

#include <bit>
#include <utility>

#include "engine/run/simd.h"

namespace warpwise::jit {
namespace {

// Before code that may use SSE, which some processors run slowly while the upper halves of their vectors are in use.
constexpr std::string_view kLeaveAvx = "call void @llvm.x86.avx.vzeroupper()";

template <class Text>
std::string listed(size_t count, Text text) {
  std::string list;
  for (size_t i = 0; i < count; ++i) list += (i == 0 ? "" : ", ") + text(i);
  return list;
}

std::string listed(const std::vector<Term>& terms) {
  return listed(terms.size(), [&](size_t i) { return terms[i].typed(); });
}

// As in the name of an intrinsic.
std::string suffix(Type type) {
  return fmt::format("{}{}{}", type.lanes != 0 ? fmt::format("v{}", type.lanes) : "",
                     type.kind == Type::Kind::Real ? 'f' : 'i', type.bits);
}

Term in_all_lanes(Type type, std::string scalar) {
  if (type.lanes == 0) return {type, std::move(scalar)};
  return {type, fmt::format("splat ({} {})", type.with_lanes(0).name(), scalar)};
}

std::string name_of(Label label) { return fmt::format("b{}", static_cast<uint32_t>(label)); }

// Hardware alignment is no concern: accesses are checked before they are made.
unsigned alignment_of(Type type) { return std::max(type.bits / 8, 1U); }

}  // namespace

bool has_recent_avx512() {
#if defined(__x86_64__)
  return engine::simd_level() == engine::SimdLevel::Avx512 && __builtin_cpu_supports("avx512vbmi") &&
         __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

bool has_fast_gathers() {
#if defined(__x86_64__)
  if (__builtin_cpu_is("amd")) return __builtin_cpu_supports("vpclmulqdq");
  return has_recent_avx512() || (__builtin_cpu_supports("gfni") && !__builtin_cpu_supports("avx512f"));
#else
  return false;
#endif
}

bool is_zen_5() {
#if defined(__x86_64__)
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512vp2intersect");
#else
  return false;
#endif
}

std::string Type::name() const {
  const std::string scalar = kind == Kind::Pointer ? "ptr"
                             : kind == Kind::Real  ? (bits == 16   ? "half"
                                                      : bits == 32 ? "float"
                                                                   : "double")
                                                   : fmt::format("i{}", bits);
  return lanes == 0 ? scalar : fmt::format("<{} x {}>", lanes, scalar);
}

Term constant(Type type, int64_t value) {
  const unsigned unused = type.bits < 64 ? 64 - type.bits : 0;
  return in_all_lanes(type, std::to_string(static_cast<int64_t>(static_cast<uint64_t>(value) << unused) >> unused));
}

Term real_constant(Type type, double value) {
  return in_all_lanes(type, fmt::format("0x{:016X}", std::bit_cast<uint64_t>(value)));
}

Term constant_vector(Type type, const std::function<int64_t(int)>& element) {
  const auto text = [&](size_t lane) { return constant(type.with_lanes(0), element(static_cast<int>(lane))).typed(); };
  return {type, '<' + listed(type.lanes, text) + '>'};
}

Term Ir::define(Type type, std::string_view instruction) {
  Term result{type, fmt::format("%t{}", ++names_)};
  fmt::format_to(std::back_inserter(body_), "  {} = {}\n", result.text, instruction);
  return result;
}

void Ir::write(std::string_view instruction) { fmt::format_to(std::back_inserter(body_), "  {}\n", instruction); }

Term Ir::binary(std::string_view instruction, const Term& a, const Term& b) {
  const bool compares = instruction.substr(1).starts_with("cmp");
  return define(compares ? a.type.integer(1) : a.type, fmt::format("{} {}, {}", instruction, a.typed(), b.text));
}

Term Ir::negated(const Term& real) { return define(real.type, "fneg " + real.typed()); }

Term Ir::select(const Term& condition, const Term& a, const Term& b) {
  return define(a.type, "select " + listed({condition, a, b}));
}

Term Ir::cast(std::string_view instruction, const Term& value, Type to) {
  return value.type == to ? value : define(to, fmt::format("{} {} to {}", instruction, value.typed(), to.name()));
}

Term Ir::resized(const Term& integer, unsigned bits, bool is_signed) {
  return cast(bits < integer.type.bits ? "trunc" : is_signed ? "sext" : "zext", integer, integer.type.integer(bits));
}

// Declares the intrinsic, and gives the instruction that calls it.
std::string Ir::call_of(std::string_view result, std::string_view name, const std::vector<Term>& arguments) {
  const std::string function = fmt::format("{} @llvm.{}", result, name);
  declarations_.insert(fmt::format("declare {}({})", function,
                                   listed(arguments.size(), [&](size_t i) { return arguments[i].type.name(); })));
  return fmt::format("call {}({})", function, listed(arguments));
}

Term Ir::intrinsic(Type result, std::string_view name, const std::vector<Term>& arguments) {
  return define(result, call_of(result.name(), name, arguments));
}

Term Ir::intrinsic(std::string_view name, const std::vector<Term>& arguments) {
  return intrinsic(arguments[0].type, fmt::format("{}.{}", name, suffix(arguments[0].type)), arguments);
}

Term Ir::sign_bits(const Term& words) {
  constexpr int kLanes = 8;
  if (words.type.bits == 1) return resized(cast("bitcast", words, {.bits = words.type.lanes}), 32);
  if (engine::simd_level() == engine::SimdLevel::Avx512 || words.type.lanes < kLanes)
    return resized(cast("bitcast", binary("icmp slt", words, 0), kWord.integer(words.type.lanes)), 32);
  // Without mask registers, LLVM packs the lanes of a long vector into bytes first, which keeps the vector units
  // busier.
  Term bits;
  for (int first = 0; first < static_cast<int>(words.type.lanes); first += kLanes) {
    const Term part = as_real(shuffle(words, words, kLanes, [=](int lane) { return first + lane; }));
    const Term signs = intrinsic(kWord, "x86.avx.movmsk.ps.256", {part});
    bits = bits ? binary("or", bits, binary("shl", signs, first)) : signs;
  }
  return bits;
}

Term Ir::has_no_sign(const Term& words) {
  if (words.type.bits == 1 || words.type.lanes <= 8) return binary("icmp eq", sign_bits(words), 0);
  const auto [low, high] = halves(words);
  return has_no_sign(binary("or", low, high));
}

Term Ir::splat(const Term& scalar, unsigned lanes) {
  const Type type = scalar.type.with_lanes(lanes);
  if (lanes == 0 || !scalar.text.starts_with('%')) return in_all_lanes(type, scalar.text);
  const Term first = with_element({type, "poison"}, 0, scalar);
  return define(
      type, fmt::format("shufflevector {}, {} poison, <{} x i32> zeroinitializer", first.typed(), type.name(), lanes));
}

Term Ir::element(const Term& vector, const Term& index) {
  return define(vector.type.with_lanes(0), "extractelement " + listed({vector, index}));
}

Term Ir::with_element(const Term& vector, int index, const Term& scalar) {
  return define(vector.type, "insertelement " + listed({vector, scalar, constant(kWord, index)}));
}

Term Ir::shuffle(const Term& a, const Term& b, unsigned lanes, const std::function<int64_t(int)>& pick) {
  return define(a.type.with_lanes(lanes),
                "shufflevector " + listed({a, b, constant_vector(kWord.with_lanes(lanes), pick)}));
}

std::array<Term, 2> Ir::halves(const Term& vector) {
  const unsigned half = vector.type.lanes / 2;
  const auto from = [&](unsigned first) {
    return shuffle(vector, vector, half, [=](int lane) { return first + lane; });
  };
  return {from(0), from(half)};
}

Term Ir::joined(const Term& low, const Term& high) {
  return shuffle(low, high, 2 * low.type.lanes, [](int lane) { return lane; });
}

Term Ir::by_sixteens(const Term& words, const std::function<Term(const Term&)>& function) {
  constexpr unsigned kLanes = 16;
  const unsigned lanes = words.type.lanes;
  const auto from = [&](unsigned first) {
    return function(shuffle(words, words, kLanes, [=](int lane) { return (first + lane) % lanes; }));
  };
  const Term low = from(0);
  return shuffle(low, lanes > kLanes ? from(kLanes) : low, lanes, [](int lane) { return lane; });
}

Term Ir::table(std::span<const int32_t> words) {
  const std::string entries = listed(words.size(), [&](size_t i) { return fmt::format("i32 {}", words[i]); });
  Term start{kPointer, fmt::format("@table{:x}", std::hash<std::string>()(entries))};
  declarations_.insert(
      fmt::format("{} = private constant [{} x i32] [{}], align 64", start.text, words.size(), entries));
  return start;
}

Term Ir::indexed(const Term& pointer, const Term& indices, int64_t scale) {
  return define(kPointer.with_lanes(indices.type.lanes),
                fmt::format("getelementptr [{} x i8], {}", scale, listed({pointer, indices})));
}

Term Ir::gather(Type element, const Term& pointers, const Term& conditions) {
  const Type type = element.with_lanes(pointers.type.lanes);
  return intrinsic(type, fmt::format("masked.gather.{}.v{}p0", suffix(type), type.lanes),
                   {pointers, constant(kWord, alignment_of(type)), conditions, constant(type, 0)});
}

void Ir::scatter(const Term& vector, const Term& pointers, const Term& conditions) {
  write(call_of("void", fmt::format("masked.scatter.{}.v{}p0", suffix(vector.type), vector.type.lanes),
                {vector, pointers, constant(kWord, alignment_of(vector.type)), conditions}));
}

Term Ir::offset(const Term& pointer, const Term& bytes) {
  return bytes.text == "0" ? pointer : define(kPointer, "getelementptr i8, " + listed({pointer, bytes}));
}

Term Ir::load(Type type, const Term& pointer) {
  return define(type, fmt::format("load {}, {}, align {}", type.name(), pointer.typed(), alignment_of(type)));
}

Term Ir::load_invariant(Type type, const Term& pointer) {
  return define(
      type, fmt::format("load {}, {}, align {}, !invariant.load !0", type.name(), pointer.typed(), alignment_of(type)));
}

Term Ir::load_atomically(Type type, const Term& pointer) {
  return define(type,
                fmt::format("load atomic {}, {} seq_cst, align {}", type.name(), pointer.typed(), alignment_of(type)));
}

Term Ir::update_atomically(std::string_view operation, const Term& pointer, const Term& operand) {
  return define(operand.type, fmt::format("atomicrmw {} {} seq_cst", operation, listed({pointer, operand})));
}

Term Ir::compare_and_swap(const Term& pointer, const Term& expected, const Term& value) {
  const Term both = define(value.type, fmt::format("cmpxchg {} seq_cst seq_cst", listed({pointer, expected, value})));
  return define(value.type, fmt::format("extractvalue {{{}, i1}} {}, 0", value.type.name(), both.text));
}

void Ir::store(const Term& value, const Term& pointer) {
  write(fmt::format("store {}, align {}", listed({value, pointer}), alignment_of(value.type)));
}

void Ir::store_masked(const Term& vector, const Term& pointer, const Term& conditions) {
  write(call_of("void", fmt::format("masked.store.{}.p0", suffix(vector.type)),
                {vector, pointer, constant(kWord, 1), conditions}));
}

// For reading, into all levels of the data cache.
void Ir::prefetch(const Term& pointer) {
  write(call_of("void", "prefetch.p0", {pointer, constant(kWord, 0), constant(kWord, 3), constant(kWord, 1)}));
}

Term Ir::at_entry(const std::function<Term()>& emit) {
  if (std::exchange(is_at_entry_, true)) return emit();
  std::swap(body_, entry_);
  Term result = emit();
  std::swap(body_, entry_);
  is_at_entry_ = false;
  return result;
}

Cell Ir::cell(Type type) {
  Cell result{type, {kPointer, fmt::format("%c{}", ++names_)}};
  fmt::format_to(std::back_inserter(entry_), "  {} = alloca {}, align 32\n", result.place.text, type.name());
  return result;
}

void Ir::place(Label label) {
  body_ += name_of(label) + ":\n";
  current_ = label;
}

void Ir::go_to(JoinPoint& meeting, std::vector<Term> values) {
  meeting.arrivals.emplace_back(current_, std::move(values));
  jump(meeting.label);
}

std::vector<Term> Ir::meet(const JoinPoint& meeting) {
  place(meeting.label);
  std::vector<Term> values = meeting.arrivals[0].second;
  for (size_t i = 0; i < values.size(); ++i) {
    const auto arrival = [&](size_t way) {
      return fmt::format("[{}, %{}]", meeting.arrivals[way].second[i].text, name_of(meeting.arrivals[way].first));
    };
    values[i] = define(values[i].type,
                       fmt::format("phi {} {}", values[i].type.name(), listed(meeting.arrivals.size(), arrival)));
  }
  return values;
}

void Ir::jump(Label label) {
  targets_.insert(label);
  write("br label %" + name_of(label));
}

void Ir::branch(const Term& condition, Label yes, Label no, Odds odds) {
  targets_.insert({yes, no});
  write(fmt::format("br {}, label %{}, label %{}{}", condition.typed(), name_of(yes), name_of(no),
                    odds == Odds::Likely ? ", !prof !1" : ""));
}

void Ir::require(const Term& condition, Label otherwise, Odds odds) {
  const Label next = label();
  branch(condition, next, otherwise, odds);
  place(next);
}

void Ir::choose(const Term& index, std::span<const std::pair<uint32_t, Label>> cases) {
  const Label never = label();
  std::string table;
  for (const auto& [value, target] : cases) table += fmt::format(" i32 {}, label %{}", value, name_of(target));
  write(fmt::format("switch {}, label %{} [{} ]", index.typed(), name_of(never), table));
  place(never);
  write("unreachable");
}

void Ir::call(const Term& function, const std::vector<Term>& arguments) {
  write(kLeaveAvx);
  write(fmt::format("call void {}({}) nounwind", function.text, listed(arguments)));
}

void Ir::call_rarely(const Term& function, const std::vector<Term>& arguments) {
  const std::string parameters =
      listed(arguments.size(), [&](size_t i) { return fmt::format("{} %a{}", arguments[i].type.name(), i); });
  declarations_.insert(fmt::format(
      "define internal preserve_allcc void @keeping_registers({0}, ptr %function) noinline nounwind cold {{\n"
      "  {1}\n  call void %function({0})\n  ret void\n}}",
      parameters, kLeaveAvx));
  write(fmt::format("call preserve_allcc void @keeping_registers({}, {})", listed(arguments), function.typed()));
}

Term Ir::call_outlined(std::string_view name, const Term& argument, const Function& function) {
  const std::string head = fmt::format("{} @{}.{}", argument.type.name(), name, suffix(argument.type));
  if (outlined_.insert(head).second) {
    Ir inner;
    const Term parameter{argument.type, "%argument"};
    const Term result = function(inner, parameter);
    declarations_.merge(inner.declarations_);
    declarations_.insert(
        fmt::format("define internal {}({}) noinline nounwind willreturn memory(none) {{\n{}{}  ret {}\n}}", head,
                    parameter.typed(), inner.entry_, inner.body_, result.typed()));
  }
  return define(argument.type, fmt::format("call {}({})", head, argument.typed()));
}

void Ir::return_value(const Term& value) {
  write(kLeaveAvx);
  write("ret " + value.typed());
}

std::string Ir::finish() && {
  std::string text = fmt::format("define i32 @round({}) nounwind {{\n{}{}}}\n", parameter().typed(), entry_, body_);
  for (const std::string& declaration : declarations_) text += declaration + '\n';
  return text + R"(declare void @llvm.x86.avx.vzeroupper()
!0 = !{}
!1 = !{!"branch_weights", i32 2000, i32 1}
)";
}

}  // namespace warpwise::jit
