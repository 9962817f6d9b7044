// The barriers of a block or a cluster, and the collectives of a warp: the order that they make, and their misuse.
#pragma once

#include "check/state.h"

namespace warpwise::check {

void arrive_at_barrier(Focus& focus, const engine::Op& op);
void release_barrier(Focus& focus, uint32_t number);
// The running lanes branch, or write shared or global memory.
void note_step(Focus& focus, const Site& site);

void arrive_at_cluster(Focus& focus, const engine::Ordering& ordering);
// Before each try.
void wait_for_cluster(Focus& focus);

// All the lanes that take part have come.
void run_collective(Focus& focus, const engine::Op& op);

}  // namespace warpwise::check
