#include "runtime/device_calls/table.h"

#include "runtime/device_calls/graphs.h"
#include "runtime/device_calls/heap.h"
#include "runtime/device_calls/nested.h"
#include "runtime/device_calls/print.h"

namespace warpwise::runtime {

engine::SystemFunction find_device_call(std::string_view name) {
  if (name == "vprintf") return device_printf;
  if (name == "__assertfail") return device_assert_failed;
  if (name == "malloc") return device_malloc;
  if (name == "__nv_aligned_device_malloc_impl") return device_aligned_malloc;
  if (name == "__cuda_syscall_aligned_malloc") return device_aligned_malloc;
  if (name == "free") return device_free;
  if (name == "cudaGraphSetConditional") return device_set_conditional;
  if (name == "cudaGraphLaunch") return device_launch_graph;
  return find_device_runtime_call(name);
}

}  // namespace warpwise::runtime
