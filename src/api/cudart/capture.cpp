// Stream capture.
#include "runtime/graphs/capture.h"

#include "api/cudart/graphs.h"

using namespace warpwise::api;

extern "C" {

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return stream_call(handle, [&](Stream& stream) { begin_capture(stream, mode); });
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t handle, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                                          const cudaGraphEdgeData* data, size_t count, cudaStreamCaptureMode mode) {
  return stream_call(handle, [&](Stream& stream) {
    begin_capture(stream, mode, &tracked<Graph>(graph), edges_at(dependencies, data, count));
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  return stream_call(handle, [&](Stream& stream) {
    if (graph != nullptr) *graph = nullptr;
    cudaGraph_t captured = end_capture(stream);
    if (graph != nullptr) *graph = captured;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t handle, cudaStreamCaptureStatus* status) {
  return stream_call(handle, [&](Stream& stream) { dereference(status) = capture_info(stream).status; });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t handle, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t* graph, const cudaGraphNode_t** dependencies,
                                     const cudaGraphEdgeData** data, size_t* count) {
  return stream_call(handle, [&](Stream& stream) {
    const CaptureInfo info = capture_info(stream);
    require_lossless(dependencies != nullptr, data != nullptr, info.has_edge_data);
    dereference(status) = info.status;
    if (id != nullptr) *id = info.id;
    if (graph != nullptr) *graph = info.graph;
    if (dependencies != nullptr) *dependencies = info.dependencies.data();
    if (data != nullptr) *data = info.edge_data;
    if (count != nullptr) *count = info.dependencies.size();
  });
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t handle, cudaGraphNode_t* dependencies,
                                                const cudaGraphEdgeData* data, size_t count, unsigned flags) {
  return stream_call(
      handle, [&](Stream& stream) { update_capture_dependencies(stream, edges_at(dependencies, data, count), flags); });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return api_call([&](Runtime&) { *mode = exchange_capture_mode(dereference(mode)); });
}
}
