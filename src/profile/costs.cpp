#include "profile/costs.h"

#include <cstdio>
#include <string>

#include "engine/run/block.h"
#include "profile/card.h"
#include "profile/patterns.h"

namespace warpwise::profile {
namespace {

using ptx::Instruction;
using ptx::Type;
using records::Counter;
using Kind = ptx::Operand::Kind;
using enum CostClass;

Cost simple(uint32_t instructions) { return {instructions, instructions * latency::kArithmetic}; }

Cost on_unit(Counter unit, uint32_t instructions, uint32_t cycles) {
  return {instructions, cycles, {{unit, instructions}}};
}

Cost logic(uint32_t instructions) {
  return on_unit(Counter::LogicInstructions, instructions, instructions * latency::kArithmetic);
}

Cost special(uint32_t helpers = 0) {
  return {1 + helpers, latency::kSpecial + helpers * latency::kArithmetic, {{Counter::SpecialInstructions, 1}}};
}

// A first guess from the special function unit, and the steps that refine it.
Cost division(uint32_t instructions, uint32_t cycles, Counter unit, uint32_t steps) {
  return {instructions,
          cycles,
          {{Counter::DivisionInstructions, instructions}, {Counter::SpecialInstructions, 1}, {unit, steps}}};
}

// An instruction holds only the upper half of a double, so any other literal is first moved into two registers.
uint32_t moves_for_literals(const Instruction& instruction) {
  return 2 * std::ranges::count_if(instruction.operands, [](const ptx::Operand& operand) {
           return operand.is(Kind::Float64) && static_cast<uint32_t>(operand.value) != 0;
         });
}

Cost float_instructions(const Instruction& instruction, CostClass kind, Type type) {
  if (kind == Negate || kind == Absolute) return {};  // They become modifiers of an operand.
  if (kind == Division || kind == Root || kind == Transcendental || kind == Sine) {
    if (type == Type::F64 && !instruction.has("ftz"))
      return division(17, latency::kFp64Division, Counter::Fp64Instructions, 8);
    if (instruction.has("approx") || instruction.has("full"))
      return special((instruction.has("ftz") ? 0 : 3) + (kind == Division || kind == Sine ? 1 : 0));
    return division(10, latency::kFp32Division, Counter::Fp32Instructions, 5);
  }
  if (type == Type::F64 && kind != Select) {
    Cost cost = on_unit(Counter::Fp64Instructions, 1, latency::kFp64);
    cost.instructions += moves_for_literals(instruction);
    return cost;
  }
  if (kind != Add && kind != Multiply && kind != MultiplyAdd) return logic(1);
  return on_unit(Counter::Fp32Instructions, 1, latency::kArithmetic);
}

Cost float_cost(const Instruction& instruction, CostClass kind, Type type) {
  Cost cost = float_instructions(instruction, kind, type);
  const bool is_fused = kind == MultiplyAdd || instruction.has("fused");
  if (!is_fused && kind != Add && kind != Multiply && kind != Division) return cost;
  const Counter counter = type == Type::F64   ? Counter::Fp64Operations
                          : type == Type::F32 ? Counter::Fp32Operations
                                              : Counter::Fp16Operations;
  cost.per_lane = {{counter, (is_fused ? 2 : 1) * (type == Type::F16x2 || type == Type::BF16x2 ? 2 : 1)}};
  return cost;
}

// Whether this add fuses with the multiply or shift that computes one of its operands.
bool joins_its_source(const Listing& listing, const Instruction& instruction) {
  return listing.traits(instruction).operation == engine::Operation::Add &&
         std::ranges::any_of(std::span(instruction.operands).subspan(1), [&](const ptx::Operand& operand) {
           const Instruction* source = listing.only_writer(operand);
           return source != nullptr && listing.is(*source, Multiply, ShiftLeft);
         });
}

Cost integer_cost(const Listing& listing, const Instruction& instruction, CostClass kind, Type type) {
  const uint32_t words = ptx::bits_of(type) > 32 ? 2 : 1;
  if (kind == Division) {
    if (instruction.operands.back().is(Kind::Integer)) return simple(4 * words);
    return division(18 * words, latency::kIntegerDivision, Counter::SpecialInstructions, 2);
  }
  if (kind == BitCount) return special(words - 1);
  if (kind == Multiply || kind == MultiplyAdd) return simple(words * words);
  if (kind == Add || kind == Negate) return simple(joins_its_source(listing, instruction) ? 0 : words);
  return kind == ShiftLeft ? simple(words) : logic(words);
}

Cost conversion_cost(const Instruction& instruction) {
  const Type to = instruction.types.front(), from = instruction.types.back();
  if (!ptx::is_float(to) && !ptx::is_float(from)) return simple(ptx::is_signed(from) && to != from ? 1 : 0);
  const bool is_quick = to != from && to != Type::F64 && from != Type::F64 && ptx::is_float(to);
  Cost cost = is_quick ? logic(1) : special();
  if (to == Type::F64 && from == Type::F32) cost.per_warp.emplace_back(Counter::Promotions, 1);
  return cost;
}

// The warps of a group share the rows of a wgmma, which is one instruction however large it is.
Cost tensor_cost(const Instruction& instruction, bool is_of_group) {
  uint32_t m = 0, n = 0, k = 0;
  for (const std::string_view modifier : instruction.modifiers) {
    if (std::sscanf(std::string(modifier).c_str(), "m%un%uk%u", &m, &n, &k) == 3) break;  // NOLINT(bugprone-*)
  }
  // If only the accumulators' types are named, the factors are halves.
  const uint32_t bits = instruction.types.size() > 2 ? ptx::bits_of(instruction.types[1]) : 16;
  if (is_of_group) m /= engine::kWarpsInGroup;
  // Half of a sparse A is left out, and takes no time.
  const bool is_sparse = has_modifier(instruction, "sp") || has_modifier(instruction, "sp::ordered_metadata");
  const uint32_t a_bits = m * k * bits / (is_sparse ? 2 : 1);
  const uint32_t steps = std::max(a_bits * n / (16 * 8 * 16 * 16), 1U);
  Cost cost{is_of_group ? 1 : steps,
            latency::kSpecial,
            {{Counter::TensorInstructions, steps}, {Counter::TensorOperations, 2 * m * n * k}}};
  if (is_of_group) {
    // The group reads B from shared memory once, and A too unless that is in registers.
    const uint32_t read =
        n * k * bits / engine::kWarpsInGroup + (instruction.operands[1].is(Kind::Vector) ? 0 : a_bits);
    cost.per_warp.emplace_back(Counter::WarpgroupInstructions, steps);
    cost.per_warp.emplace_back(Counter::L1Passes, std::max(read / (8 * kLineBytes), 1U));
  }
  return cost;
}

// The wait for global memory is left out: it depends on the caches, so it is added as the kernel runs.
Cost access_cost(const Instruction& instruction, CostClass kind) {
  const ptx::Space space = space_of(instruction);
  // A parameter is an operand of the instruction that uses it, but a pointer is first loaded into registers.
  if (space == ptx::Space::Param)
    return {!instruction.types.empty() && ptx::bits_of(instruction.types[0]) == 64 ? 1U : 0U};
  if (kind == Texture) return on_unit(Counter::TextureRequests, 1, latency::kTexture);
  return {1, space == ptx::Space::Shared ? latency::kShared : space == ptx::Space::Const ? latency::kConstant : 0};
}

}  // namespace

Cost cost_of(const Listing& listing, const Instruction& instruction) {
  const CostClass kind = listing.traits(instruction).cost;
  if (address_of(instruction) != nullptr) return access_cost(instruction, kind);
  if (kind == Free) return {};
  if (kind == Branch) return instruction.guard ? on_unit(Counter::Branches, 1, 0) : Cost();
  if (kind == Barrier) return on_unit(Counter::Barriers, 1, 0);
  if (kind == Fence && (instruction.has("gl") || instruction.has("gpu") || instruction.has("sys")))
    return {1, latency::kFence};
  if (instruction.types.empty() || !ptx::has_result(instruction)) return {1};
  // Dead instructions include the multiplications that have been fused into additions.
  if (!listing.has_used_result(instruction)) return {};
  if (kind == Move && instruction.operands.back().is(Kind::Float64)) return {moves_for_literals(instruction)};
  if (kind == Move) return simple(instruction.operands.back().is(Kind::Special) ? 1 : 0);
  if (kind == Shuffle) return on_unit(Counter::Shuffles, 1, latency::kShuffle);
  if (kind == Tensor || kind == WarpgroupTensor) return tensor_cost(instruction, kind == WarpgroupTensor);
  if (kind == Conversion) return conversion_cost(instruction);
  const Type type = instruction.types.back();
  return ptx::is_float(type) ? float_cost(instruction, kind, type) : integer_cost(listing, instruction, kind, type);
}

}  // namespace warpwise::profile
