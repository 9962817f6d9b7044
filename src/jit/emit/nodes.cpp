// The nodes of a basic block, one by one or in batches.
#include "jit/emit/access_emitter.h"

namespace warpwise::jit {
namespace {

using Need = Machine::Need;

void write_results(Machine& machine, const Node& node, const std::vector<Term>& results) {
  for (size_t i = 0; i < node.results.size(); ++i) machine.write(node.results[i], Item::of(results[i]));
}

void emit_node(Machine& machine, const Node& node, Need need = Need::Always) {
  if (const auto item = compute(machine, node)) return machine.write(node.results[0], *item);
  auto results = node.access ? emit_access(machine, node, need) : emit_collective(machine, node);
  if (!results && node.operation() == Operation::MultiplyAddDown) results = emit_rounding_down(machine, node);
  write_results(machine, node, results ? *results : machine.take_detour(node, Need::Always));
}

void emit_batch(Machine& machine, std::span<const Node> nodes, std::span<const Batch::Role> roles) {
  Ir& ir = machine.ir();
  const Label one_by_one = ir.label();
  const Label end = ir.label();
  const Machine::Values fork = machine.fork(nodes);
  std::vector<Places> places(nodes.size());
  std::vector<std::vector<Term>> shared_words(nodes.size());
  const auto emit_tested = [&](size_t index) {
    const Node& node = nodes[index];
    if (!node.access) return emit_node(machine, node);
    const auto access = [&] { return AccessEmitter(machine, node); };
    const std::optional<Batch::SharedLoad>& load = roles[index].load;
    if (!load) return write_results(machine, node, access().run_at(places[index]));
    if (load->maker == index) {
      places[index].base = ir.offset(places[index].base, int64_t{-4} * load->word);
      shared_words[index] = access().words_at(places[index], load->words);
    }
    write_results(machine, node, access().run_with(shared_words[load->maker][load->word]));
  };

  std::vector<std::vector<Item>> early_results(nodes.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    const Node& node = nodes[index];
    const auto& [feeds_address, load] = roles[index];
    if (node.access && (!load || load->maker == index))
      places[index] = AccessEmitter(machine, node).test(nodes, one_by_one);
    if (!feeds_address) continue;
    emit_tested(index);
    for (const Id result : node.results) early_results[index].push_back(machine.read(result));
  }

  machine.go_back_to(fork);
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (!roles[index].feeds_address) emit_tested(index);
    for (size_t i = 0; i < early_results[index].size(); ++i)
      machine.write_again(nodes[index].results[i], early_results[index][i]);
  }
  if (!ir.is_target(one_by_one)) return;
  ir.jump(end);

  ir.place(one_by_one);
  machine.go_back_to(fork);
  for (const Node& node : nodes) emit_node(machine, node, Need::Rare);
  ir.jump(end);
  ir.place(end);
  machine.join(nodes);
}

}  // namespace

void emit_nodes(Machine& machine, const std::function<void(const Node&)>& before_collective) {
  const std::span<const Node> nodes = machine.plan().program.blocks[machine.block()].nodes;
  std::span<const Batch> batches = machine.plan().batches[machine.block()];
  for (size_t index = 0; index < nodes.size();) {
    if (!batches.empty() && batches[0].first == index) {
      const std::vector<Batch::Role>& roles = batches[0].roles;
      emit_batch(machine, nodes.subspan(index, roles.size()), roles);
      index += roles.size();
      batches = batches.subspan(1);
      continue;
    }
    const Node& node = nodes[index++];
    if (node.flow == Flow::Collective) before_collective(node);
    if (node.flow == Flow::Next || node.flow == Flow::Collective || node.flow == Flow::Call) emit_node(machine, node);
  }
}

}  // namespace warpwise::jit
