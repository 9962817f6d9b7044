// Loads, stores and atomics. Each tries the fastest path that its address allows, and falls back on a detour through
// the interpreter's handler, which handles the rare cases and reports faults.
#pragma once

#include <functional>

#include "jit/emit/bounds.h"
#include "jit/emit/operations.h"

namespace warpwise::jit {

class AccessEmitter {
 public:
  AccessEmitter(Machine& machine, const Node& node, Machine::Need need = Machine::Need::Always);

  std::vector<Term> run();
  // The same in two steps, for an access of a batch.
  Places test(std::span<const Node> batch, Label otherwise);
  std::vector<Term> run_at(const Places& places);
  // A vector for each of the 2 or 4 words at each lane's place.
  std::vector<Term> words_at(const Places& places, unsigned words);
  // For a load whose word is among those.
  std::vector<Term> run_with(const Term& word);

 private:
  using Kind = engine::Access::Kind;

  // Scratch vectors, after the offsets and an atomic's operands.
  static constexpr size_t kOldValues = 3;
  static constexpr size_t kPrivateCopy = 4;

  // accesses.cpp: the choice of a path, and those that move whole vectors.
  void move(const Item& address, Label otherwise);
  // Every path ends here, with the elements that it has loaded.
  void finish(std::vector<Term> elements = {});
  bool stores_uniform_values() const;
  bool moves_whole_vectors(int64_t stride) const;
  int64_t bytes_for_each_lane(const Shape& shape) const;
  Term stored_element(int index, bool as_vector);
  Term first_of_rising(const Term& vector, int64_t stride, Label uneven);
  void if_consecutive(const Places& places, const std::function<void(const Places&)>& move_row);
  void try_as_strided(const Item& address);
  void try_as_swizzled(const Item& address);
  Term swizzled(Term vector, const Term& bits);
  void move_strided(const Item& address, Label otherwise);
  void move_evenly(const Places& places);
  void move_vectors(const Places& places);
  void move_once(const Term& place);
  void load_vectors(const Places& places);
  Term interleaved(int first, int count);
  // `running` is empty, unless the values are in another order than the lanes.
  void store_vectors(const Term& values, Term running, const Places& places);
  Term is_whole(const Mask& mask);

  // prefetch.cpp
  void prefetch_for_later(const Places& places);
  void prefetch_along_walk(const Term& place);
  bool is_first_in_its_line() const;
  void prefetch(const Term& start, const Places& like);

  // lanes.cpp: lane by lane.
  Term pointers_to(const Places& places, int index);
  void move_by_processor(const Places& places);
  std::vector<Term> load_words(const Places& places, unsigned words);
  void move_lanes(const Places& places);
  void gather(const Places& places);
  void change_lanes(const Places& places, bool may_be_whole);
  void change_lane(const Places& places, const Term& lane, bool is_private);
  void for_each_running_lane(const std::function<void(const Term& lane)>& visit);
  Term scratch(size_t index);
  Term in_scratch(size_t index, Type type, const Term& lane);
  Term place_of(const Places& places, const Term& lane);
  Term element_at(const Term& place, int index);

  // atomics.cpp. The updates give the old value.
  Term updated(const Term& old, const std::vector<Term>& operands);
  Term update(const Term& place, const std::vector<Term>& operands, bool is_private);
  void update_row(const Places& places);
  Term update_in_loop(Type type, const Term& place, const std::function<Term(const Term& old)>& change);

  // local.cpp: interleaved local memory.
  void move_interleaved(const Item& address, Label otherwise);
  void move_rows(const Term& offset);

  Machine& machine_;
  Ir& ir_;
  const Node& node_;
  const engine::Access& access_;
  Bounds bounds_;
  unsigned width_;
  bool is_interleaved_;
  bool splits_elements_;  // Each 64-bit element is moved as two.
  Type element_;
  int64_t element_bytes_;
  int count_;        // Of elements.
  int value_count_;  // Of those that it takes from registers.
  bool is_rare_;     // So its code should be short.
  bool unrolls_;
  JoinPoint done_{ir_.label()};
};

}  // namespace warpwise::jit
