#include "profile/listing.h"

namespace warpwise::profile {
namespace {

using Kind = ptx::Operand::Kind;

void add_registers(const ptx::Operand& operand, std::vector<uint32_t>& registers) {
  if (operand.is(Kind::Register)) registers.push_back(operand.index);
  for (const ptx::Operand& part : operand.parts) add_registers(part, registers);
}

std::string_view without_suffix(std::string_view modifier) { return modifier.substr(0, modifier.find("::")); }

bool has_result(const ptx::Instruction& instruction) {
  if (is_one_of(instruction.opcode, {"bar", "barrier"})) return has_modifier(instruction, "red");
  return !instruction.operands.empty() && !instruction.operands[0].is(Kind::Address) &&
         !is_one_of(instruction.opcode, {"brx", "nanosleep", "stackrestore"});
}

}  // namespace

Listing::Listing(const ptx::Body& body)
    : body_(body), reads_(size()), writes_(size()), registers_(body.registers.size()) {
  std::vector<bool> starts(size() + 1);
  for (size_t i = 0; i < size(); ++i) {
    note_registers(i);
    const ptx::Instruction& instruction = body.instructions[i];
    if (is_one_of(instruction.opcode, {"bra", "brx", "ret", "exit", "call", "bar", "barrier"})) starts[i + 1] = true;
    // Most labels only carry debugging information.
    for (const ptx::Operand& operand : instruction.operands) {
      for (const ptx::Operand& target : operand.is(Kind::List) ? std::span(operand.parts) : std::span(&operand, 1)) {
        if (target.is(Kind::Label)) starts[body.labels[target.index]] = true;
      }
    }
  }
  for (size_t i = 0; i < size(); ++i) {
    if (i == 0 || starts[i]) stretches_.push_back({.begin = i});
    stretches_.back().end = i + 1;
  }
}

void Listing::note_registers(size_t index) {
  const ptx::Instruction& instruction = body_.instructions[index];
  for (size_t i = 0; i < instruction.operands.size(); ++i)
    add_registers(instruction.operands[i], i == 0 && has_result(instruction) ? writes_[index] : reads_[index]);
  if (instruction.opcode == "wgmma") std::ranges::copy(writes_[index], std::back_inserter(reads_[index]));
  if (instruction.guard) add_registers(*instruction.guard, reads_[index]);
  for (const uint32_t read : reads_[index]) registers_[read].is_read = true;
  for (const uint32_t written : writes_[index]) {
    ++registers_[written].writers;
    registers_[written].last_writer = index;
  }
}

bool Listing::has_used_result(size_t index) const {
  return std::ranges::any_of(writes_[index], [&](uint32_t written) { return registers_[written].is_read; });
}

const ptx::Instruction* Listing::only_writer(const ptx::Operand& operand) const {
  if (!operand.is(Kind::Register) || registers_[operand.index].writers != 1) return nullptr;
  return &body_.instructions[registers_[operand.index].last_writer];
}

bool has_modifier(const ptx::Instruction& instruction, std::string_view modifier) {
  return std::ranges::count(instruction.modifiers, modifier, without_suffix) != 0;
}

ptx::Space space_of(const ptx::Instruction& instruction) {
  for (const std::string_view modifier : instruction.modifiers) {
    if (const auto space = ptx::space_named(without_suffix(modifier))) return *space;
  }
  return ptx::Space::Generic;
}

const ptx::Operand* address_of(const ptx::Instruction& instruction) {
  const auto found = std::ranges::find(instruction.operands, Kind::Address, &ptx::Operand::kind);
  return found != instruction.operands.end() && !found->parts.empty() ? &*found : nullptr;
}

}  // namespace warpwise::profile
