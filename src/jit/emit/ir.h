// Writes one function of LLVM's IR as text, so that LLVM itself is needed only to compile what is not in the cache.
#pragma once

#include <array>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpwise::jit {

// That of Zen 4, Sapphire Rapids and their successors. It has instructions on bytes, and fast scatters.
bool has_recent_avx512();
// From Zen 3, Alder Lake and Sapphire Rapids on. Those of older processors are slow, or a microcode update has slowed
// them.
bool has_fast_gathers();
// Or a successor.
bool is_zen_5();

struct Type {
  enum class Kind : uint8_t { Integer, Real, Pointer };

  Kind kind = Kind::Integer;
  unsigned bits = 32;
  unsigned lanes = 0;  // Zero for a scalar.

  Type with_lanes(unsigned count) const { return {kind, bits, count}; }
  Type integer(unsigned size) const { return {Kind::Integer, size, lanes}; }
  Type real(unsigned size) const { return {Kind::Real, size, lanes}; }
  std::string name() const;
  bool operator==(const Type&) const = default;
};

constexpr Type kBool{.bits = 1};
constexpr Type kWord{.bits = 32};
constexpr Type kWide{.bits = 64};
constexpr Type kPointer{Type::Kind::Pointer, 64};

// A constant, or the result of an instruction.
struct Term {
  Type type;
  std::string text;

  explicit operator bool() const { return !text.empty(); }
  std::string typed() const { return type.name() + ' ' + text; }
};

// A constant with the same value in all lanes.
Term constant(Type type, int64_t value);
Term real_constant(Type type, double value);
Term constant_vector(Type type, const std::function<int64_t(int)>& element);

// A mutable variable. LLVM promotes these to registers.
struct Cell {
  Type type;
  Term place;
};

enum class Label : uint32_t {};

// A point where several paths join, each bringing values of the same types: a block with phi nodes.
struct JoinPoint {
  Label label;
  std::vector<std::pair<Label, std::vector<Term>>> arrivals;
};

enum class Odds : uint8_t { Even, Likely };

// Instructions are named as LLVM names them: "add", "icmp ult", "zext".
class Ir {
 public:
  Term binary(std::string_view instruction, const Term& a, const Term& b);
  Term binary(std::string_view instruction, const Term& a, int64_t b) {
    return binary(instruction, a, constant(a.type, b));
  }
  Term negated(const Term& real);
  Term select(const Term& condition, const Term& a, const Term& b);
  Term cast(std::string_view instruction, const Term& value, Type to);
  Term resized(const Term& integer, unsigned bits, bool is_signed = false);
  Term as_real(const Term& bits) { return cast("bitcast", bits, bits.type.real(bits.type.bits)); }
  Term as_bits(const Term& real) { return cast("bitcast", real, real.type.integer(real.type.bits)); }
  // Calls an intrinsic that is overloaded on its result, which has the first argument's type.
  Term intrinsic(std::string_view name, const std::vector<Term>& arguments);
  // Any other, by its whole name after "llvm.".
  Term intrinsic(Type result, std::string_view name, const std::vector<Term>& arguments);

  // Bit i is the sign of lane i.
  Term sign_bits(const Term& words);
  Term has_no_sign(const Term& words);
  Term splat(const Term& scalar, unsigned lanes);
  Term element(const Term& vector, const Term& index);
  Term with_element(const Term& vector, int index, const Term& scalar);
  // Element i of the result is element pick(i) of the two vectors, laid end to end.
  Term shuffle(const Term& a, const Term& b, unsigned lanes, const std::function<int64_t(int)>& pick);
  std::array<Term, 2> halves(const Term& vector);
  Term joined(const Term& low, const Term& high);
  // Applies a function of 16 lanes to a vector of at most 32.
  Term by_sixteens(const Term& words, const std::function<Term(const Term&)>& function);
  // The address of a constant array.
  Term table(std::span<const int32_t> words);

  Term offset(const Term& pointer, const Term& bytes);
  Term offset(const Term& pointer, int64_t bytes) { return offset(pointer, constant(kWide, bytes)); }
  // The pointers to elements of `scale` bytes. The indices are signed.
  Term indexed(const Term& pointer, const Term& indices, int64_t scale);
  // A lane whose condition fails gets zero. Where two lanes scatter to one place, the higher one wins.
  Term gather(Type element, const Term& pointers, const Term& conditions);
  void scatter(const Term& vector, const Term& pointers, const Term& conditions);
  Term load(Type type, const Term& pointer);
  // For memory that does not change while the function runs.
  Term load_invariant(Type type, const Term& pointer);
  // These three are sequentially consistent, and give the old value.
  Term load_atomically(Type type, const Term& pointer);
  Term update_atomically(std::string_view operation, const Term& pointer, const Term& operand);
  Term compare_and_swap(const Term& pointer, const Term& expected, const Term& value);
  void store(const Term& value, const Term& pointer);
  void store_masked(const Term& vector, const Term& pointer, const Term& conditions);
  void prefetch(const Term& pointer);

  // What `emit` writes goes to the start of the function. It must not branch.
  Term at_entry(const std::function<Term()>& emit);

  Cell cell(Type type);
  Term get(const Cell& cell) { return load(cell.type, cell.place); }
  void set(const Cell& cell, const Term& value) { store(value, cell.place); }

  Label label() { return static_cast<Label>(++names_); }
  void place(Label label);
  bool is_target(Label label) const { return targets_.contains(label); }
  void jump(Label label);
  void go_to(JoinPoint& meeting, std::vector<Term> values);
  std::vector<Term> meet(const JoinPoint& meeting);
  void branch(const Term& condition, Label yes, Label no, Odds odds = Odds::Even);
  // Continues here if the condition holds, and jumps to `otherwise` if not.
  void require(const Term& condition, Label otherwise, Odds odds = Odds::Likely);
  // The index must be that of one of the cases.
  void choose(const Term& index, std::span<const std::pair<uint32_t, Label>> cases);
  void call(const Term& function, const std::vector<Term>& arguments);
  // For a rare call, around which no register need be spilled. All such calls must have the same argument types.
  void call_rarely(const Term& function, const std::vector<Term>& arguments);
  // For a pure function whose result has its argument's type. Its code is emitted once for each name and type.
  using Function = std::function<Term(Ir& ir, const Term& argument)>;
  Term call_outlined(std::string_view name, const Term& argument, const Function& function);
  void return_value(const Term& value);

  static Term parameter() { return {kPointer, "%context"}; }
  // A module with the function `i32 @round(ptr)`.
  std::string finish() &&;

 private:
  Term define(Type type, std::string_view instruction);
  std::string call_of(std::string_view result, std::string_view name, const std::vector<Term>& arguments);
  void write(std::string_view instruction);

  uint32_t names_ = 0;
  Label current_{};
  bool is_at_entry_ = false;
  std::string entry_;
  std::string body_;
  std::set<Label> targets_;
  std::set<std::string> outlined_;
  std::set<std::string> declarations_;
};

}  // namespace warpwise::jit
