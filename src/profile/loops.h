// A function's loops, and which of them depend on other threads. Such a loop goes round more or less often here than
// on a card, because the blocks that a card runs side by side run one after another.
#pragma once

#include <vector>

#include "profile/listing.h"

namespace warpwise::profile {

struct Loop {
  enum class Kind : uint8_t {
    Plain,
    Wait,   // It only polls fixed addresses, until another thread changes one.
    Retry,  // It repeats a compare-and-swap on a fixed address.
    Queue,  // It takes work from a counter until none is left.
  };

  bool contains(size_t index) const { return begin <= index && index < end; }

  size_t begin = 0;
  size_t end = 0;  // Just after its last backward branch.
  Kind kind = Kind::Plain;
  bool is_in_shared_memory = false;  // All the addresses that give it its kind are.
  bool follows_memory = false;       // It is plain, and what it loads from global memory decides when it ends.
};

// Outer loops come before those inside them.
std::vector<Loop> find_loops(const Listing& listing);

// Whether it is an atomic addition whose result is used, as one that takes work from a queue is.
bool takes_ticket(const Listing& listing, size_t index);

}  // namespace warpwise::profile
