#include "check/routine_facts.h"

#include <algorithm>

namespace warpwise::check {

using Kind = ptx::Operand::Kind;

RoutineFacts::RoutineFacts(const engine::Routine& routine)
    : mentions_(routine.body.registers.size()), end_of_swaps_(routine.code.ops.data()) {
  for (const ptx::Instruction& instruction : routine.body.instructions) {
    for (const ptx::Operand& operand : instruction.operands) count_mentions(operand);
  }
  const engine::Op* after_last_swap = end_of_swaps_;
  for (const engine::Op& op : routine.code.ops) {
    if (op.flow == engine::Flow::Call || op.site->ordering.role == engine::Ordering::Role::CompareAndSwap)
      after_last_swap = &op + 1;
    if (&op + std::min(op.target, 0) < after_last_swap) end_of_swaps_ = &op + 1;
  }
}

void RoutineFacts::count_mentions(const ptx::Operand& operand) {
  if (operand.is(Kind::Register)) ++mentions_[operand.index];
  for (const ptx::Operand& part : operand.parts) count_mentions(part);
}

uint32_t RoutineFacts::unused_results(const engine::Op& op) const {
  const ptx::Instruction* load = op.site->instruction;
  if (op.result_count < 2 || !op.site->access || load->operands.front().parts.size() != op.result_count) return 0;
  uint32_t unused = 0;
  for (size_t i = 0; i < op.result_count; ++i) {
    const ptx::Operand& result = load->operands.front().parts[i];
    if (result.is(Kind::Sink) || mentions_[result.index] == 1) unused |= 1U << i;
  }
  return unused;
}

}  // namespace warpwise::check
