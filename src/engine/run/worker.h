#pragma once

namespace warpwise::engine {

// One of the threads that may run a launch. Those that all pass the default start the blocks in order.
struct Worker {
  int index = 0;
  int count = 1;
};

}  // namespace warpwise::engine
