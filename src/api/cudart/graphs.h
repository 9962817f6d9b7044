// What the entry points of graphs share.
#pragma once

#include "api/cudart/entry.h"
#include "runtime/graphs/executable.h"

namespace warpwise::api {

// Runs `body(T&)` with the Graph, Node or UserObject behind the handle.
template <class T, class Body>
cudaError_t tracked_call(const void* handle, Body body) noexcept {
  return api_call([&](Runtime&) { body(tracked<T>(handle)); });
}

template <class Body>
cudaError_t executable_call(cudaGraphExec_t handle, Body body) noexcept {
  return api_call([&](Runtime&) { body(*Executable::at(handle)); });
}

// For a query that may ask for the nodes at the ends of some edges, and for the edges' data.
inline void require_lossless(bool asks_for_nodes, bool asks_for_data, bool is_there_data) {
  require(asks_for_nodes || !asks_for_data, "the edges' data cannot be asked for without their nodes");
  require(!asks_for_nodes || asks_for_data || !is_there_data, "an edge has data, which must be asked for too",
          cudaErrorLossyQuery);
}

}  // namespace warpwise::api
