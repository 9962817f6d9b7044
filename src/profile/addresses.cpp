#include "profile/addresses.h"

#include <bit>

#include "engine/lanes.h"

namespace warpwise::profile {
namespace {

using Kind = ptx::Operand::Kind;

bool is_integer_arithmetic(const ptx::Instruction& instruction) {
  return !instruction.types.empty() && std::ranges::none_of(instruction.types, ptx::is_float) &&
         instruction.operands.size() >= 2 && instruction.operands[0].is(Kind::Register) &&
         is_one_of(instruction.opcode, {"mov", "cvt", "cvta", "neg", "add", "sub", "or", "xor", "and", "selp", "mul",
                                        "mad", "shl", "bfi"}) &&
         !has_modifier(instruction, "hi");
}

}  // namespace

// Starts by believing every register aligned, and lowers that until nothing changes, so loops keep what they can.
Addresses::Addresses(const ptx::Module& module, const Listing& listing)
    : module_(module), listing_(listing), registers_(listing.body().registers.size(), {.zeros = kMaxZeros}) {
  lay_out_variables();
  for (const auto parameter : listing.body().parameter_registers) {
    if (parameter) registers_[*parameter].zeros = 0;
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t i = 0; i < listing.size(); ++i) changed |= refine(i);
  }
}

const ptx::Variable* Addresses::variable_of(const ptx::Operand& operand) const {
  const ptx::Variable* variable = operand.is(Kind::Variable) ? &listing_.body().variables[operand.index] : nullptr;
  if (operand.is(Kind::Symbol)) {
    if (const auto found = shared_of_module_.find(operand.name); found != shared_of_module_.end())
      variable = found->second;
  }
  return variable != nullptr && variable->space == ptx::Space::Shared ? variable : nullptr;
}

// ptxas packs the variables that are used, in the order of their declarations, and goes by where they then lie.
void Addresses::lay_out_variables() {
  for (const ptx::Variable& variable : module_.variables()) {
    if (variable.space == ptx::Space::Shared) shared_of_module_.emplace(variable.name, &variable);
  }
  for (const ptx::Instruction& instruction : listing_.body().instructions) {
    for (const ptx::Operand& operand : instruction.operands) {
      const ptx::Variable* variable = variable_of(operand.parts.empty() ? operand : operand.parts[0]);
      if (variable != nullptr) offsets_[variable] = 0;
    }
  }
  uint64_t end = 0;
  for (const auto* variables : {&module_.variables(), &listing_.body().variables}) {
    for (const ptx::Variable& variable : *variables) {
      if (variable.external || !offsets_.contains(&variable)) continue;
      offsets_[&variable] = engine::round_up(end, variable.alignment);
      end = offsets_[&variable] + variable.size;
    }
  }
}

Addresses::Fact Addresses::fact_of(const ptx::Operand& operand) const {
  const auto zeros = [](uint64_t value) { return std::min<uint32_t>(std::countr_zero(value), kMaxZeros); };
  if (operand.is(Kind::Register)) return registers_[operand.index];
  if (operand.is(Kind::Integer)) return {zeros(operand.value)};
  const ptx::Variable* variable = variable_of(operand);
  return variable != nullptr ? Fact{zeros(offsets_.at(variable) + operand.value), variable} : Fact();
}

uint32_t Addresses::zeros_of_result(const ptx::Instruction& instruction) const {
  const std::vector<ptx::Operand>& operands = instruction.operands;
  const auto zeros = [&](size_t i) { return i < operands.size() ? fact_of(operands[i]).zeros : kMaxZeros; };
  const auto plus_shift = [&](size_t i) {
    const bool is_known = i < operands.size() && operands[i].is(Kind::Integer);
    return zeros(1) + static_cast<uint32_t>(is_known ? operands[i].value & 0xFF : 0);
  };
  const std::string_view opcode = instruction.opcode;
  if (opcode == "and") return std::max(zeros(1), zeros(2));
  if (opcode == "mul" || opcode == "mad") return std::min(zeros(1) + zeros(2), zeros(3));
  if (opcode == "shl") return plus_shift(2);
  if (opcode == "bfi") return std::min(plus_shift(3), zeros(2));
  return std::min(zeros(1), zeros(2));
}

bool Addresses::refine(size_t index) {
  const ptx::Instruction& instruction = listing_[index];
  Fact result;
  if (is_integer_arithmetic(instruction)) {
    result.zeros = zeros_of_result(instruction);
    for (size_t i = 1; i < instruction.operands.size() && !result.array; ++i)
      result.array = fact_of(instruction.operands[i]).array;
  }
  bool changed = false;
  for (const uint32_t written : listing_.writes(index)) {
    Fact& known = registers_[written];
    changed |= result.zeros < known.zeros || (known.array == nullptr && result.array != nullptr);
    known = {std::min(known.zeros, result.zeros), known.array != nullptr ? known.array : result.array};
  }
  return changed;
}

// Looks through copies and the addition of constants, but not through a register that a loop advances.
SymbolicAddress Addresses::resolve(const ptx::Operand& brackets) const {
  constexpr int kMaxDepth = 16;
  const ptx::Operand* base = brackets.parts.data();
  int64_t offset = brackets.value;
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    const ptx::Instruction* writer = listing_.only_writer(*base);
    if (writer == nullptr || !is_integer_arithmetic(*writer)) break;
    const bool adds = writer->opcode == "add" && writer->operands.back().is(Kind::Integer);
    const ptx::Operand& source = writer->operands[1];
    if ((!adds && writer->opcode != "mov") || (!listing_.only_writer(source) && !variable_of(source))) break;
    if (adds) offset += writer->operands.back().value;
    base = &source;
  }
  if (const ptx::Variable* variable = variable_of(*base)) {
    const auto place = static_cast<int64_t>(offsets_.at(variable));
    return {.variable = variable, .offset = place + base->value + offset, .alignment = 1U << kMaxZeros};
  }
  if (!base->is(Kind::Register)) return {.variable = base, .offset = offset};
  return {.base_register = base->index, .offset = offset, .alignment = 1U << fact_of(*base).zeros};
}

}  // namespace warpwise::profile
