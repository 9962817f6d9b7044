// Graphs as a whole, and stream capture.
#include "api/driver/entry.h"

using namespace warpwise::api;

static_assert(sizeof(CUgraphEdgeData) == sizeof(cudaGraphEdgeData) &&
              sizeof(CUDA_GRAPH_INSTANTIATE_PARAMS) == sizeof(cudaGraphInstantiateParams) &&
              sizeof(CUgraphExecUpdateResultInfo) == sizeof(cudaGraphExecUpdateResultInfo));

extern "C" {

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
  return forward_on_stream(cudaStreamBeginCapture, stream, mode);
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode* dependencies,
                                     const CUgraphEdgeData* data, size_t count, CUstreamCaptureMode mode) {
  return forward_on_stream(cudaStreamBeginCaptureToGraph, stream, graph, dependencies, data, count, mode);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return forward_on_stream(cudaStreamEndCapture, stream, graph);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return forward_on_stream(cudaStreamIsCapturing, stream, status);
}

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                   const CUgraphNode** dependencies, const CUgraphEdgeData** data, size_t* count) {
  return forward_on_stream(cudaStreamGetCaptureInfo, stream, status, id, graph, dependencies, data, count);
}

CUresult cuStreamUpdateCaptureDependencies_v2(CUstream stream, CUgraphNode* dependencies, const CUgraphEdgeData* data,
                                              size_t count, unsigned flags) {
  return forward_on_stream(cudaStreamUpdateCaptureDependencies, stream, dependencies, data, count, flags);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return forward_anywhere(cudaThreadExchangeStreamCaptureMode, mode);
}

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) { return forward_anywhere(cudaGraphCreate, graph, flags); }

CUresult cuGraphDestroy(CUgraph graph) { return forward_anywhere(cudaGraphDestroy, graph); }

CUresult cuGraphClone(CUgraph* clone, CUgraph graph) { return forward_anywhere(cudaGraphClone, clone, graph); }

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return forward_anywhere(cudaGraphGetNodes, graph, nodes, count);
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return forward_anywhere(cudaGraphGetRootNodes, graph, nodes, count);
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data, size_t* count) {
  return forward_anywhere(cudaGraphGetEdges, graph, from, to, data, count);
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data, size_t* count) {
  return forward_anywhere(cudaGraphNodeGetDependencies, node, nodes, data, count);
}

CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data, size_t* count) {
  return forward_anywhere(cudaGraphNodeGetDependentNodes, node, nodes, data, count);
}

CUresult cuGraphNodeFindInClone(CUgraphNode* found, CUgraphNode original, CUgraph clone) {
  return forward_anywhere(cudaGraphNodeFindInClone, found, original, clone);
}

CUresult cuGraphDestroyNode(CUgraphNode node) { return forward_anywhere(cudaGraphDestroyNode, node); }

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return forward_anywhere(cudaGraphNodeGetType, node, type);
}

CUresult cuGraphDebugDotPrint(CUgraph graph, const char* path, unsigned flags) {
  return forward_anywhere(cudaGraphDebugDotPrint, graph, path, flags);
}

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData* data, size_t count) {
  return forward_anywhere(cudaGraphAddDependencies, graph, from, to, data, count);
}

CUresult cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                      const CUgraphEdgeData* data, size_t count) {
  return forward_anywhere(cudaGraphRemoveDependencies, graph, from, to, data, count);
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph graph, CUcontext context,
                                        unsigned value, unsigned flags) {
  return forward_on(context, cudaGraphConditionalHandleCreate, handle, graph, value, flags);
}

CUresult cuGraphInstantiateWithParams(CUgraphExec* executable, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  return forward_anywhere(cudaGraphInstantiateWithParams, executable, graph, parameters);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return forward_anywhere(cudaGraphInstantiateWithFlags, executable, graph, flags);
}

CUresult cuGraphInstantiate_v2(CUgraphExec* executable, CUgraph graph, CUgraphNode* culprit, char* log,
                               size_t log_size) {
  store_if_wanted(culprit, nullptr);
  if (log_size != 0) store_if_wanted(log, '\0');
  return forward_anywhere(cudaGraphInstantiateWithFlags, executable, graph, 0ULL);
}

CUresult cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* outcome) {
  return forward_anywhere(cudaGraphExecUpdate, executable, graph, outcome);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return forward_on(stream, cudaGraphLaunch, executable, stream);
}

CUresult cuGraphUpload(CUgraphExec executable, CUstream stream) {
  return forward_on(stream, cudaGraphUpload, executable, stream);
}

CUresult cuGraphExecDestroy(CUgraphExec executable) { return forward_anywhere(cudaGraphExecDestroy, executable); }

CUresult cuGraphExecGetFlags(CUgraphExec executable, cuuint64_t* flags) {
  return forward_anywhere(cudaGraphExecGetFlags, executable, flags);
}

CUresult cuGraphNodeGetEnabled(CUgraphExec executable, CUgraphNode node, unsigned* enabled) {
  return forward_anywhere(cudaGraphNodeGetEnabled, executable, node, enabled);
}

CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned enabled) {
  return forward_anywhere(cudaGraphNodeSetEnabled, executable, node, enabled);
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void* value) {
  return forward_anywhere(cudaDeviceGetGraphMemAttribute, device, attribute, value);
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void* value) {
  return forward_anywhere(cudaDeviceSetGraphMemAttribute, device, attribute, value);
}

CUresult cuDeviceGraphMemTrim(CUdevice device) { return forward_anywhere(cudaDeviceGraphMemTrim, device); }

CUresult cuUserObjectCreate(CUuserObject* object, void* resource, CUhostFn destroy, unsigned references,
                            unsigned flags) {
  return forward_anywhere(cudaUserObjectCreate, object, resource, destroy, references, flags);
}

CUresult cuUserObjectRetain(CUuserObject object, unsigned count) {
  return forward_anywhere(cudaUserObjectRetain, object, count);
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
  return forward_anywhere(cudaUserObjectRelease, object, count);
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags) {
  return forward_anywhere(cudaGraphRetainUserObject, graph, object, count, flags);
}

CUresult cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned count) {
  return forward_anywhere(cudaGraphReleaseUserObject, graph, object, count);
}

// The versions of CUDA 10 and 11.

CUresult cuStreamBeginCapture(CUstream stream) {
  return cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id) {
  return cuStreamGetCaptureInfo_v3(stream, status, id, nullptr, nullptr, nullptr, nullptr);
}

CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, CUgraphNode* culprit, char* log, size_t log_size) {
  return cuGraphInstantiate_v2(executable, graph, culprit, log, log_size);
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphNode* culprit,
                           CUgraphExecUpdateResult* reason) {
  CUgraphExecUpdateResultInfo outcome{CU_GRAPH_EXEC_UPDATE_ERROR};
  const CUresult result = cuGraphExecUpdate_v2(executable, graph, &outcome);
  store_if_wanted(culprit, outcome.errorNode);
  store_if_wanted(reason, outcome.result);
  return result;
}

// The versions of CUDA 12, before edges had data.

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                   const CUgraphNode** dependencies, size_t* count) {
  return cuStreamGetCaptureInfo_v3(stream, status, id, graph, dependencies, nullptr, count);
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* dependencies, size_t count, unsigned flags) {
  return cuStreamUpdateCaptureDependencies_v2(stream, dependencies, nullptr, count, flags);
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, size_t* count) {
  return cuGraphGetEdges_v2(graph, from, to, nullptr, count);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  return cuGraphNodeGetDependencies_v2(node, nodes, nullptr, count);
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  return cuGraphNodeGetDependentNodes_v2(node, nodes, nullptr, count);
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  return cuGraphAddDependencies_v2(graph, from, to, nullptr, count);
}

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  return cuGraphRemoveDependencies_v2(graph, from, to, nullptr, count);
}
}
