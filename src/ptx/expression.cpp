#include "ptx/expression.h"

#include <bit>
#include <charconv>
#include <limits>

namespace warpwise::ptx {
namespace {

using Kind = Operand::Kind;

constexpr int kMaxNesting = 200;
constexpr std::string_view kWarpSizeName = "WARP_SZ";

// An integer is an .s64 or a .u64, which matters to division, shifts and comparisons.
struct Constant {
  Kind kind = Kind::Integer;
  uint64_t bits = 0;
  bool is_unsigned = false;
};

Constant integer(uint64_t bits, bool is_unsigned = false) { return {Kind::Integer, bits, is_unsigned}; }
Constant real(double value) { return {Kind::Float64, std::bit_cast<uint64_t>(value)}; }

template <class T, class... Options>
T number_from(const Lexer& lexer, std::string_view digits, Options... options) {
  T value{};
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), value, options...);
  if (error != std::errc{} || stop != digits.end()) lexer.fail("not a valid number");
  return value;
}

Constant literal_from(const Lexer& lexer, std::string_view text) {
  const char prefix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : '\0';
  if (prefix == 'f' || prefix == 'd')
    return {prefix == 'f' ? Kind::Float32 : Kind::Float64, number_from<uint64_t>(lexer, text.substr(2), 16)};
  const bool marked_unsigned = text.ends_with('U');
  if (marked_unsigned) text.remove_suffix(1);
  const bool prefixed = prefix == 'x' || prefix == 'b';
  if (!prefixed && text.find_first_of(".eE") != std::string_view::npos) return real(number_from<double>(lexer, text));
  const int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : text[0] == '0' ? 8 : 10;
  const auto bits = number_from<uint64_t>(lexer, text.substr(prefixed ? 2 : 0), base);
  return integer(bits, marked_unsigned || static_cast<int64_t>(bits) < 0);
}

template <class T>
Constant compare(std::string_view op, T a, T b) {
  if (op == "!=") return integer(a != b);
  return integer((op.starts_with('<') && a < b) || (op.starts_with('>') && a > b) || (op.ends_with('=') && a == b));
}

bool is_comparison(std::string_view op) { return op == "<" || op == ">" || op.ends_with('='); }

int precedence(const Token& token) {
  if (token.kind != Token::Kind::Punctuation) return 0;
  const std::string_view op = token.text;
  if (op == "," || op == ";" || op == "]") return 0;
  if (op == "*" || op == "/" || op == "%") return 10;
  if (op == "+" || op == "-") return 9;
  if (op == "<<" || op == ">>") return 8;
  if (op == "<" || op == ">" || op == "<=" || op == ">=") return 7;
  if (op == "==" || op == "!=") return 6;
  if (op == "&") return 5;
  if (op == "^") return 4;
  if (op == "|") return 3;
  if (op == "&&") return 2;
  return op == "||" ? 1 : 0;
}

class ExpressionParser {
 public:
  explicit ExpressionParser(Lexer& lexer) : lexer_(lexer) {}

  // conditional = binary ("?" conditional ":" conditional)?
  Constant conditional(int depth) {
    const Constant condition = binary(1, depth);
    if (!lexer_.accept("?")) return condition;
    const Constant chosen = conditional(depth + 1);
    lexer_.expect(":");
    const Constant other = conditional(depth + 1);
    return condition.bits != 0 ? chosen : other;
  }

 private:
  // binary = unary (operator unary)*
  Constant binary(int weakest, int depth) {
    Constant left = unary(depth);
    while (precedence(lexer_.peek()) >= weakest) {
      const Token op = lexer_.next();
      const Constant right = binary(precedence(op) + 1, depth);
      if (left.kind != right.kind || left.kind == Kind::Float32)
        lexer_.fail("an operator takes two integers or two doubles");
      left = left.kind == Kind::Integer
                 ? apply(op.text, left, right)
                 : apply(op.text, std::bit_cast<double>(left.bits), std::bit_cast<double>(right.bits));
    }
    return left;
  }

  // unary = ("+" | "-" | "!" | "~") unary | "(" conditional ")" | "(" cast ")" unary | literal
  Constant unary(int depth) {
    if (depth > kMaxNesting) lexer_.fail("an expression is nested too deeply");
    if (lexer_.at(Token::Kind::Number) || lexer_.at(Token::Kind::Directive)) {  // .5 looks like a directive.
      const Constant literal = literal_from(lexer_, lexer_.peek().text);
      lexer_.next();
      return literal;
    }
    if (lexer_.accept(kWarpSizeName)) return integer(32);
    if (lexer_.accept("+")) return unary(depth + 1);
    if (lexer_.accept("-")) return negate(unary(depth + 1));
    if (lexer_.accept("!")) return integer(unary(depth + 1).bits == 0);
    if (lexer_.accept("~")) return integer(~unary(depth + 1).bits, true);
    if (!lexer_.accept("(")) lexer_.fail("expected a constant");
    if (const bool is_unsigned = lexer_.accept(".u64"); is_unsigned || lexer_.accept(".s64")) {
      lexer_.expect(")");
      return integer(unary(depth + 1).bits, is_unsigned);
    }
    const Constant inner = conditional(depth + 1);
    lexer_.expect(")");
    return inner;
  }

  static Constant negate(Constant constant) {
    const uint64_t sign = uint64_t{1} << (constant.kind == Kind::Float32 ? 31 : 63);
    constant.bits = constant.kind == Kind::Integer ? 0 - constant.bits : constant.bits ^ sign;
    return constant;
  }

  Constant apply(std::string_view op, double a, double b) const {
    if (is_comparison(op)) return compare(op, a, b);
    if (op == "+") return real(a + b);
    if (op == "-") return real(a - b);
    if (op == "*") return real(a * b);
    if (op != "/") lexer_.fail("this operator takes integers");
    return real(a / b);
  }

  Constant apply(std::string_view op, const Constant& left, const Constant& right) const {
    const uint64_t x = left.bits;
    const uint64_t y = right.bits;
    const auto a = static_cast<int64_t>(x);
    const auto b = static_cast<int64_t>(y);
    const bool is_unsigned = left.is_unsigned || right.is_unsigned;
    if (is_comparison(op)) return is_unsigned ? compare(op, x, y) : compare(op, a, b);
    if (op == "&&") return integer(x != 0 && y != 0);
    if (op == "||") return integer(x != 0 || y != 0);
    if (op == "<<") return integer(x << (y & 63), left.is_unsigned);
    if (op == ">>") return left.is_unsigned ? integer(x >> (y & 63), true) : integer(a >> (y & 63));
    if (op == "+") return integer(x + y, is_unsigned);
    if (op == "-") return integer(x - y, is_unsigned);
    if (op == "*") return integer(x * y, is_unsigned);
    if (op == "&") return integer(x & y, is_unsigned);
    if (op == "|") return integer(x | y, is_unsigned);
    if (op == "^") return integer(x ^ y, is_unsigned);
    if (y == 0) lexer_.fail("division by zero");
    if (op == "%") return integer(x % y, true);
    return is_unsigned ? integer(x / y, true) : integer(b == -1 ? 0 - x : static_cast<uint64_t>(a / b));
  }

  Lexer& lexer_;
};

}  // namespace

bool at_name(const Lexer& lexer) { return lexer.at(Token::Kind::Word) && !lexer.at(kWarpSizeName); }

Operand parse_constant(Lexer& lexer) {
  const Constant constant = ExpressionParser(lexer).conditional(0);
  return {.kind = constant.kind, .value = static_cast<int64_t>(constant.bits)};
}

int64_t parse_integer(Lexer& lexer) {
  const Operand constant = parse_constant(lexer);
  if (!constant.is(Kind::Integer)) lexer.fail("expected an integer");
  return constant.value;
}

uint32_t parse_count(Lexer& lexer) {
  if (!lexer.at(Token::Kind::Number)) lexer.fail("expected a number");
  const Constant literal = literal_from(lexer, lexer.peek().text);
  if (literal.kind != Kind::Integer || literal.bits > std::numeric_limits<uint32_t>::max()) {
    lexer.fail("expected a 32-bit count");
  }
  lexer.next();
  return static_cast<uint32_t>(literal.bits);
}

int64_t parse_offset(Lexer& lexer) { return lexer.at("+") || lexer.at("-") ? parse_integer(lexer) : 0; }

// The assembler only narrows: a 0f literal that is used as a double keeps its bits.
uint64_t bits_as(const Operand& constant, Type type) {
  if (!constant.is(Kind::Float64) || bits_of(type) != 32) return static_cast<uint64_t>(constant.value);
  return std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(constant.value)));
}

}  // namespace warpwise::ptx
