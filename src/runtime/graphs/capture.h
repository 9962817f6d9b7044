// Stream capture: work that is submitted becomes nodes of a graph instead of running. A call that cannot be part of a
// graph fails, and spoils the capture that it disturbs.
#pragma once

#include <span>

#include "runtime/graphs/graph.h"

namespace warpwise::runtime {

// Without a graph, the capture makes its own.
void begin_capture(const Stream& stream, cudaStreamCaptureMode mode, Graph* graph = nullptr, Edges dependencies = {});
cudaGraph_t end_capture(const Stream& stream);
// For a stream that is being destroyed.
void abandon_capture(const Stream& stream);
cudaStreamCaptureMode exchange_capture_mode(cudaStreamCaptureMode mode);

// The arrays last until the next call about the stream.
struct CaptureInfo {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  uint64_t id = 0;
  cudaGraph_t graph = nullptr;
  std::span<const cudaGraphNode_t> dependencies;
  const cudaGraphEdgeData* edge_data = nullptr;
  bool has_edge_data = false;
};

CaptureInfo capture_info(const Stream& stream);
// Takes the flags of cudaStreamUpdateCaptureDependencies.
void update_capture_dependencies(const Stream& stream, const Edges& dependencies, unsigned flags);

// For a stream that is about to be used. Throws an Error if it is the legacy one and would wait for captured work.
bool is_capturing(const Stream& stream);
// These are for a stream that is capturing.
void capture(const Stream& stream, Operation operation);
// `edge` is for the edges that lead to it from other kernels.
void capture_kernel(const Stream& stream, KernelWork kernel, LaunchHints hints, const cudaGraphEdgeData& edge);
uint64_t capture_allocation(const Stream& stream, GraphBuffer::Request request);
void capture_free(const Stream& stream, uint64_t address);

// What an event that was recorded under capture stands for.
struct CapturePoint;
std::shared_ptr<const CapturePoint> capture_point(const Stream& stream, const cudaGraphEdgeData& edge);
// The stream joins the point's capture, if it is not part of it yet.
void wait_for(const CapturePoint& point, const Stream& stream);

// Does nothing unless the stream is capturing.
void spoil_capture(const Stream& stream);

// These throw an Error where a capture forbids the call.
void forbid_capture(const Stream& stream, cudaError_t code = cudaErrorStreamCaptureUnsupported);
void forbid_capture(const Context& context);
[[noreturn]] void forbid_capture(const CapturePoint& point);
// A call that waits or allocates takes effect now and not when the graph runs, which only the relaxed mode allows.
void check_unsafe_call();

}  // namespace warpwise::runtime
