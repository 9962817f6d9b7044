// Emits the tests that an access stays in memory that the kernel may use, and finds that memory.
#pragma once

#include "jit/emit/machine.h"

namespace warpwise::jit {

// Lane i's memory is at `base + scale * offsets[i]`, or without offsets at `base + scale * i`.
struct Places {
  Term base;
  Term offsets;
  int64_t scale = 1;
  bool signed_offsets = false;
};

// If a test fails, the code jumps to `otherwise`. That need not be a fault: the interpreter decides.
class Bounds {
 public:
  Bounds(Machine& machine, const Node& node);

  // For an address that has no vector. Ensures that `bytes` are accessible in every lane, running or not.
  Places strided(const Item& address, int64_t bytes, Label otherwise);
  // For any address. The lanes that are not running get an address that is safe to read.
  Places scattered(const Item& address, Label otherwise);

  // For an access of the batch. Accesses near each other get the same test, which LLVM then makes only once.
  Places in_batch(const Item& address, int64_t bytes, std::span<const Node> batch, Label otherwise);
  // For a local address, or a generic one that is to be tried as such. The offsets are a scalar if it is uniform.
  Term local_offsets(const Item& address, Label otherwise);
  // The same in the interpreter's local memory.
  Places in_local(const Item& address, Label otherwise);

  // The windows that the tests have used.
  const std::vector<uint32_t>& windows() const { return windows_; }

 private:
  struct WindowFields {
    Term start;
    Term count;
    Term contents;
  };
  WindowFields add_window(uint64_t bytes);
  Term of_main_range(Type type, size_t offset);
  Places in_shared(const Item& address, int64_t bytes, std::span<const Node> batch, Label otherwise);
  Places in_main_range(const Item& address, int64_t anchor, Label otherwise);
  Places scattered_in_main_range(const Item& address, int64_t anchor, Label otherwise);
  Term elements_in_main_range();
  bool fits_margin(const Shape& shape) const;
  std::pair<Term, Term> array_in_main_range(const Term& array, int64_t scale);
  Places indexed_in_main_range(const Item& address, int64_t anchor, Label otherwise);
  Term in_units(const Term& offset);
  bool is_proven(int64_t bytes, uint32_t limit) const;
  void require_no_wrap(const Item& address, Label otherwise);
  Term within_block(const Term& addresses);
  Term offsets_below(const Term& addresses, uint32_t limit, Label otherwise);
  Places indexed(const Item& address, Label otherwise);

  Machine& machine_;
  Ir& ir_;
  const Node& node_;
  const engine::Access& access_;
  int64_t immediate_;
  unsigned shift_;
  std::vector<uint32_t> windows_;
};

}  // namespace warpwise::jit
