// The collectives that take a few vector instructions. The slice is a whole warp, and all their members are running.
#include "engine/isa/control/shuffle.h"

#include "engine/run/simd.h"
#include "jit/emit/operations.h"

namespace warpwise::jit {
namespace {

Term vote(Machine& machine, const Node& node) {
  Ir& ir = machine.ir();
  const Term members = machine.exact(machine.read(node.sources[1])).base;
  const Term predicate = machine.vector_of(machine.read(node.sources[0]));
  Term ayes = ir.binary("and", machine.running_where(predicate).bits, members);
  if (node.operation() == Operation::Ballot) return ayes;
  const Term holds = node.operation() == Operation::VoteAny
                         ? ir.binary("icmp ne", ayes, 0)
                         : ir.binary("icmp eq", ayes, ir.binary("and", machine.mask().bits, members));
  return ir.resized(holds, 32, true);
}

using engine::isa::Shuffle;

// shuffle_source() for each lane.
std::pair<Term, Term> find_sources(Ir& ir, Shuffle mode, const Term& operand, const Term& control) {
  const Term lanes = constant_vector(operand.type, [](int lane) { return lane; });
  const Term b = ir.binary("and", operand, 31);
  const Term segment = ir.binary("and", ir.binary("lshr", control, 8), 31);
  const auto in_segment = [&](const Term& lane) {
    return ir.binary("or", ir.binary("and", lanes, segment), ir.binary("and", lane, ir.binary("xor", segment, 31)));
  };
  const Term other = mode == Shuffle::Index ? in_segment(b)
                                            : ir.binary(mode == Shuffle::Up     ? "sub"
                                                        : mode == Shuffle::Down ? "add"
                                                                                : "xor",
                                                        lanes, b);
  const Term in_range = ir.binary(mode == Shuffle::Up ? "icmp sge" : "icmp sle", other, in_segment(control));
  return {ir.select(in_range, other, lanes), ir.resized(in_range, 32, true)};
}

// Lane i gets values[sources[i]]. One instruction chooses among a whole warp with AVX-512, and among 8 lanes with AVX2.
Term permute(Ir& ir, const Term& values, const Term& sources) {
  const std::array halves = ir.halves(values);
  if (engine::simd_level() == engine::SimdLevel::Avx512) {
    return ir.by_sixteens(sources, [&](const Term& part) {
      return ir.intrinsic(part.type, "x86.avx512.vpermi2var.d.512", {halves[0], part, halves[1]});
    });
  }
  if (sources.type.lanes > 8) {
    const auto [first, second] = ir.halves(sources);
    return ir.joined(permute(ir, values, first), permute(ir, values, second));
  }
  if (values.type.lanes == 8) return ir.intrinsic(values.type, "x86.avx2.permd", {values, sources});
  return ir.select(ir.binary("icmp ne", ir.binary("and", sources, values.type.lanes / 2), 0),
                   permute(ir, halves[1], sources), permute(ir, halves[0], sources));
}

std::vector<Term> shuffle(Machine& machine, const Node& node) {
  Ir& ir = machine.ir();
  const auto mode = static_cast<Shuffle>(static_cast<int>(node.operation()) - static_cast<int>(Operation::ShuffleUp));
  const auto source = [&](size_t index) { return machine.vector_of(machine.exact(machine.read(node.sources[index]))); };
  const Term values = machine.in_running(source(0), constant(kWord.with_lanes(engine::kWarpSize), 0));
  const auto operand = machine.plan().program.constant(node, 1);
  const auto control = machine.plan().program.constant(node, 2);
  if (!operand || !control) {
    const auto [lanes, in_range] = find_sources(ir, mode, source(1), source(2));
    return {permute(ir, values, lanes), in_range};
  }
  const auto known = [&](int lane) {
    return engine::isa::shuffle_source(mode, lane, static_cast<int32_t>(*operand), static_cast<int32_t>(*control));
  };
  return {ir.shuffle(values, values, engine::kWarpSize, [&](int lane) { return known(lane).lane; }),
          constant_vector(values.type, [&](int lane) { return known(lane).in_range ? -1 : 0; })};
}

}  // namespace

std::optional<std::vector<Term>> emit_collective(Machine& machine, const Node& node) {
  const Plan& plan = machine.plan();
  const Operation operation = node.operation();
  if (operation == Operation::ActiveMask) return std::vector{machine.mask().bits};
  if (operation == Operation::WarpSync) return std::vector<Term>();
  if (node.flow != Flow::Collective || operation == Operation::Opaque) return std::nullopt;
  if (operation < Operation::ShuffleUp) {
    if (!shape_of_result(plan, node).is_uniform() || node.results.size() != 1) return std::nullopt;
    return std::vector{vote(machine, node)};
  }
  return shuffle(machine, node);
}

}  // namespace warpwise::jit
