// A kernel as the JIT sees it: the lowered flow graphs with calls inlined, specialised on the block's shape and its
// shared memory.
#pragma once

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <vector>

#include "engine/code/meaning.h"
#include "engine/code/step.h"
#include "engine/run/launch.h"

namespace warpwise::jit {

using engine::Flow;
using engine::Meaning;
using engine::Number;
using engine::Operation;
using engine::Variant;

inline bool is_special_function(Operation operation) {
  return operation >= Operation::FastReciprocal && operation <= Operation::ScaleIfHuge;
}

// Why a kernel stays in the interpreter.
class NotCompilable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// An index into a program's variables.
using Id = uint32_t;

// The interpreter's operations that a program's nodes stand for. Machine code depends on nothing in here.
struct Origins {
  struct Origin {
    const engine::Op* op = nullptr;
    uint32_t call = 0;
  };
  std::vector<Origin> ops;
  // For the kernel and then for each inlined call: the calls that lead to it, outermost first.
  std::vector<std::vector<const engine::Op*>> calls;
};

// One of the graph's values. It may be written any number of times.
struct Variable {
  bool wide = false;
  std::optional<engine::Operand> home;  // Its register in the interpreter; none if the JIT added it.
  uint32_t call = 0;                    // Whose frame has that register, in Origins::calls.
  std::optional<uint64_t> constant;
  // The index of the invariant that computes it. The interpreter has then already left the value at `home`.
  std::optional<uint32_t> invariant;

  unsigned bits() const { return wide ? 64 : 32; }
  bool is_given() const { return constant || invariant; }
};

// One of the graph's steps.
struct Node {
  Meaning meaning;
  std::vector<Id> results;
  std::vector<Id> sources;
  std::optional<uint32_t> origin;  // In Origins::ops; none if the JIT added it.
  Flow flow = Flow::Next;
  std::optional<engine::Access> access;
  Id address = 0;           // For an access: its address, less the immediate.
  int64_t immediate = 0;    // Of an access or a barrier.
  bool is_function = true;  // A pure function of its sources, lane by lane.
  bool varies_by_thread = false;
  bool polls = false;
  bool shows_order = false;  // The order in which threads run it shows in the result: a sum of floats, or text.

  Operation operation() const { return meaning.operation; }
  bool writes(Id variable) const { return std::ranges::count(results, variable) != 0; }
  bool reads(Id variable) const {
    return std::ranges::count(sources, variable) != 0 || (access && address == variable);
  }
  bool needs_handler() const {
    return operation() == Operation::Opaque && (flow == Flow::Next || flow == Flow::Collective || flow == Flow::Call);
  }
};

struct ProgramBlock {
  std::vector<Node> nodes;
  std::vector<uint32_t> successors;
  uint32_t start = 0;  // In Origins::ops.

  Flow flow() const { return nodes.empty() ? Flow::Next : nodes.back().flow; }
  bool only_exits() const { return nodes.size() == 1 && flow() == Flow::Exit; }
};

struct Program {
  engine::Dim3 shape;
  uint32_t shared_bytes = 0;
  uint32_t local_bytes = 0;  // With the frames of inlined calls.
  bool is_in_clusters = false;
  std::vector<Variable> variables;
  std::vector<Node> invariants;      // Sources before their readers.
  std::vector<ProgramBlock> blocks;  // In the order in which the interpreter prefers them.
  size_t node_count = 0;

  // The value of a source that is constant, extended as a signed number.
  std::optional<int64_t> constant(const Node& node, size_t source) const;

  template <class Visit>
  void for_each_node(Visit visit) const {
    for (const Node& node : invariants) visit(node);
    for (const ProgramBlock& block : blocks) {
      for (const Node& node : block.nodes) visit(node);
    }
  }
};

// Throws a NotCompilable.
Program make_program(const engine::Launch& launch, Origins& origins);

}  // namespace warpwise::jit
