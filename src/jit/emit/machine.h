// The state of a slice as generated code holds it: its variables, and the lanes that are running.
#pragma once

#include <map>

#include "jit/abi.h"
#include "jit/emit/ir.h"

namespace warpwise::jit {

// A value, split into the parts that its shape has. All parts are integers, whatever the value's real type.
struct Item {
  Shape shape;
  Term base;
  Term lanes;  // The vector of a Varying one, or the index of a Scaled one.
  bool loose = false;
  Term bits;  // For a Varying predicate that scalar code can work out: the same, with a bit for each lane.

  static Item of(const Term& term) { return term.type.lanes == 0 ? Item{{}, term} : Item{Shape::varying(), {}, term}; }
};

// A set of the slice's lanes, both as bits and as a vector. LLVM drops the form that is not used.
struct Mask {
  Term bits;
  Term lanes;  // Booleans if the processor has mask registers, and else words of all ones or all zeros.
  bool is_full = false;
};

class Machine {
 public:
  explicit Machine(const Plan& plan);

  const Plan& plan() const { return plan_; }
  unsigned width() const { return plan_.width; }
  Ir& ir() { return ir_; }
  Layout& layout() { return layout_; }

  // The slice whose turn it is, and what the runner has prepared.
  void enter_slice(const Term& slice);
  Term in_slice(size_t offset) { return ir_.offset(slice_, static_cast<int64_t>(offset)); }
  Term in_context(size_t offset) { return ir_.offset(Ir::parameter(), static_cast<int64_t>(offset)); }
  Term from_context(Type type, size_t offset);

  // Masks.
  void enter_block(uint32_t block, const Mask& mask);
  uint32_t block() const { return block_; }
  const Mask& mask() const { return mask_; }
  Type mask_type() const;
  Mask full_mask() const;
  Mask empty_mask() const;
  Mask mask_of_bits(const Term& bits);
  // The running lanes in which the conditions hold. These are booleans, or a predicate.
  Mask running_where(const Term& conditions);
  Mask running_where(const Item& predicate);
  Term is_true(const Term& predicate) {
    return predicate.type.bits == 1 ? predicate : ir_.binary("icmp slt", predicate, 0);
  }
  Term first_running_lane();
  Term holds_in_running(const Term& conditions);
  // `otherwise` in the lanes that are not running.
  Term in_running(const Term& vector, const Term& otherwise);

  // Variables.
  Item read(Id variable);
  void write(Id variable, Item item);
  // For an item that has been read from the variable.
  void write_again(Id variable, const Item& item);
  // These give the exact bits, with canonical NaNs, unless the item is to stay loose (see Plan::loose).
  Item exact(Item item);
  Term vector_of(const Item& item);
  // For an item that has no vector.
  Term first_lane_of(const Item& item);
  Term rising(const Term& base, int64_t stride);

  // For nodes that are emitted more than once, each time from the values at the fork.
  using Values = std::map<Id, Item>;
  Values fork(std::span<const Node> nodes);
  void go_back_to(const Values& fork) { written_ = fork; }
  void join(std::span<const Node> nodes);

  // The slice's state. `save` returns an index into Layout::saved.
  uint32_t reserve_in_slice(uint32_t bytes);
  uint32_t save(Id variable);
  void restore(Id variable);

  // Has the interpreter run the node for the running lanes, and returns the results in their registers' types. The
  // interpreter then points `windows` at the memory around the node's address.
  enum class Need : uint8_t { Always, Rare };
  std::vector<Term> take_detour(const Node& node, Need need, std::vector<uint32_t> windows = {});

 private:
  struct Cells {
    Cell base;
    Cell lanes;
  };
  Type base_type(Id variable) const { return kWord.integer(plan_.program.variables[variable].bits()); }
  Type lanes_type(Id variable) const;
  template <class Visit>
  void for_each_part(Id variable, Visit visit);
  uint32_t saved_index(Id variable);
  Term first_lane_offset(bool wide);
  Item read_saved(Id variable);
  void set_cells(Id variable, const Item& item);
  Item read_invariant(Id variable);
  Term read_shared_invariant(const Variable& invariant);
  Item in_shape(const Item& item, const Shape& shape);

  const Plan& plan_;
  Ir ir_;
  Layout layout_;
  std::vector<Cells> cells_;
  IdSet lasting_;  // Variables that outlive a block or a batch. The others need no cells.
  IdSet crosses_barrier_;
  std::map<Id, uint32_t> saved_;
  Term slice_;
  uint32_t block_ = 0;
  Mask mask_;
  IdSet unsaved_;
  Values written_;  // By this block so far.
};

}  // namespace warpwise::jit
