// Lanes leave a loop with different counts, but those that are still in it all have the same. So a counter that is read
// after its loop gets a twin for use inside it, which parked lanes do not need, and which can stay a scalar.
#include <algorithm>

#include "jit/plan/plan.h"

namespace warpwise::jit {
namespace {

bool is_step(const Program& program, const Node& node) {
  return node.operation() == Operation::Add && !node.access && !node.meaning.result.is_real() &&
         node.sources[0] == node.results[0] && program.variables[node.sources[1]].is_given();
}

bool needs_twin(const Program& program, const Loop& loop, Id counter) {
  bool is_read_outside = false;
  for (uint32_t block = 0; block < program.blocks.size(); ++block) {
    for (const Node& node : program.blocks[block].nodes) {
      if (node.writes(counter) &&
          !(loop.contains(block) ? is_step(program, node) : node.operation() == Operation::Copy))
        return false;
      if (loop.contains(block) && node.flow == Flow::Barrier) return false;
      is_read_outside |= !loop.contains(block) && node.reads(counter);
    }
  }
  return is_read_outside;
}

// Every write goes to the twin first, so the two are always equal, and can have the same register in the interpreter.
void add_twin(Program& program, const Loop& loop, Id counter) {
  const Id twin = program.variables.size();
  program.variables.push_back(program.variables[counter]);
  for (uint32_t block = 0; block < program.blocks.size(); ++block) {
    std::vector<Node>& nodes = program.blocks[block].nodes;
    for (auto node = nodes.begin(); node != nodes.end(); ++node) {
      if (loop.contains(block)) {
        std::ranges::replace(node->sources, counter, twin);
        if (node->access && node->address == counter) node->address = twin;
      }
      if (!node->writes(counter)) continue;
      node->results = {twin};
      const Number type{.bits = static_cast<uint8_t>(program.variables[counter].bits())};
      node = nodes.insert(node + 1, {{Operation::Copy, type, type}, {counter}, {twin}});
    }
  }
}

}  // namespace

void separate_counters(Program& program) {
  for (uint32_t latch = 0; latch < program.blocks.size(); ++latch) {
    for (const uint32_t header : program.blocks[latch].successors) {
      std::vector<Id> counters;
      for (uint32_t block = header; block <= latch; ++block) {
        for (const Node& node : program.blocks[block].nodes) {
          if (is_step(program, node)) counters.push_back(node.results[0]);
        }
      }
      for (const Id counter : counters) {
        if (needs_twin(program, {header, latch}, counter)) add_twin(program, {header, latch}, counter);
      }
    }
  }
}

}  // namespace warpwise::jit
