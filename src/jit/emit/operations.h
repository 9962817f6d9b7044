// Code generation for the nodes, listed by source file. Anything else is left to the interpreter's handler.
#pragma once

#include <optional>
#include <string>

#include "jit/emit/machine.h"

namespace warpwise::jit {

// The operands of a function: all scalars, or all vectors.
struct Operands {
  std::vector<Term> terms;
  std::vector<std::optional<uint64_t>> constants;

  const Term& operator[](size_t index) const { return terms[index]; }
};

// integers.cpp and reals.cpp. They return an empty term for an operation that they leave to the handler.
Term compute_integer(Ir& ir, const Meaning& meaning, const Operands& operands);
Term compute_real(Ir& ir, const Meaning& meaning, const Operands& operands);
// special_functions.cpp and halves.cpp. The term is empty for any other operation.
Term compute_on_halves(Ir& ir, const Meaning& meaning, const Operands& operands);
Term compute_special_function(Ir& ir, const Meaning& meaning, const Term& bits);

// functions.cpp: a node that is a function of its sources.
std::optional<Item> compute(Machine& machine, const Node& node);

// predicates.cpp: Item::bits of a function's result, or an empty term.
Term predicate_bits(Machine& machine, const Node& node);

// These give the node's results: functions.cpp, accesses.cpp and collectives.cpp.
std::optional<std::vector<Term>> emit_rounding_down(Machine& machine, const Node& node);
std::optional<std::vector<Term>> emit_access(Machine& machine, const Node& node, Machine::Need need);
std::optional<std::vector<Term>> emit_collective(Machine& machine, const Node& node);

// nodes.cpp: all of a basic block but its branch or barrier. `before_collective` tests for the lanes that one needs.
void emit_nodes(Machine& machine, const std::function<void(const Node&)>& before_collective);

}  // namespace warpwise::jit
