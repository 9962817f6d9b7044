// A system call that is given a closed page fails, where the program's own access would fault and be checked. So the
// calls that read and write files go through a copy when their buffer is pinned or managed.
#pragma once

#include <cstdint>

namespace warpwise::check {

// For buffers in this range. Call it again to reach the code that has been loaded since.
void watch_file_calls(uint64_t start, uint64_t size);

// The address to which this thread's file call returns, while it is making that copy. Otherwise null.
void* copying_file_call();

}  // namespace warpwise::check
