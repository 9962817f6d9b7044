// Literals and constant expressions.
#pragma once

#include "ptx/lexer.h"
#include "ptx/syntax.h"

namespace warpwise::ptx {

// Whether the next token is a name, and so does not begin a constant.
bool at_name(const Lexer& lexer);
// Gives an operand of kind Integer, Float32 or Float64.
Operand parse_constant(Lexer& lexer);
int64_t parse_integer(Lexer& lexer);
// One unsigned literal, for directives that list several with nothing between them.
uint32_t parse_count(Lexer& lexer);
// The `+ 4` or `- 4` that may follow a name; zero without one.
int64_t parse_offset(Lexer& lexer);

// The bits that a constant has as a value of `type`.
uint64_t bits_as(const Operand& constant, Type type);

}  // namespace warpwise::ptx
