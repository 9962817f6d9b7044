// The driver API's graphs, pools, shareable memory and stream memory operations; and batches of copies.
#include <cuda.h>
#include <unistd.h>

#include <atomic>
#include <initializer_list>

#include "driver_status.h"

__global__ void add(unsigned* cell, unsigned amount) { *cell += amount; }

constexpr CUmemLocation kDevice{CU_MEM_LOCATION_TYPE_DEVICE, 0};
constexpr auto kDescriptor = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
static CUcontext context;
static CUstream stream;
static CUdeviceptr cells;

static void print_cells(const char* what, CUdeviceptr from = cells) {
  unsigned words[4] = {};
  MUST(cuStreamSynchronize(stream));
  MUST(cuMemcpyDtoH(words, from, sizeof words));
  printf("%s: %x %x %x %x\n", what, words[0], words[1], words[2], words[3]);
}

static CUDA_MEMCPY3D word_copy(CUdeviceptr to, CUdeviceptr from) {
  CUDA_MEMCPY3D copy{};
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = from, copy.dstDevice = to;
  copy.WidthInBytes = 4, copy.Height = copy.Depth = 1;
  return copy;
}

static void run(const char* what, CUgraphExec executable) {
  MUST(cuGraphLaunch(executable, stream));
  print_cells(what);
}

static void typed_nodes(CUDA_KERNEL_NODE_PARAMS kernel, unsigned& amount) {
  CUgraph graph, clone;
  CUgraphNode filling, adding, copying, calling, recording, found;
  CUgraphExec executable;
  CUevent event, event_read;
  int calls = 0;
  CUDA_MEMSET_NODE_PARAMS fill{cells, 0, 5, 4, 4, 1};
  CUDA_MEMCPY3D copy = word_copy(cells + 4, cells);
  CUDA_HOST_NODE_PARAMS host{[](void* count) { ++*static_cast<int*>(count); }, &calls};
  MUST(cuEventCreate(&event, 0));
  MUST(cuGraphCreate(&graph, 0));
  MUST(cuGraphAddMemsetNode(&filling, graph, nullptr, 0, &fill, context));
  MUST(cuGraphAddKernelNode(&adding, graph, &filling, 1, &kernel));
  MUST(cuGraphAddMemcpyNode(&copying, graph, &adding, 1, &copy, context));
  MUST(cuGraphAddHostNode(&calling, graph, nullptr, 0, &host));
  MUST(cuGraphAddEventRecordNode(&recording, graph, &calling, 1, event));
  MUST(cuGraphAddDependencies(graph, &copying, &calling, nullptr, 1));

  const CUfunction function = kernel.func;
  kernel = {}, fill = {}, copy = {}, host = {};
  size_t roots, edges, before, after;
  MUST(cuGraphKernelNodeGetParams(adding, &kernel));
  MUST(cuGraphMemsetNodeGetParams(filling, &fill));
  MUST(cuGraphMemcpyNodeGetParams(copying, &copy));
  MUST(cuGraphHostNodeGetParams(calling, &host));
  MUST(cuGraphEventRecordNodeGetEvent(recording, &event_read));
  MUST(cuGraphGetRootNodes(graph, nullptr, &roots));
  MUST(cuGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
  MUST(cuGraphNodeGetDependencies(filling, nullptr, nullptr, &before));
  MUST(cuGraphNodeGetDependentNodes(filling, nullptr, nullptr, &after));
  printf("same function %d, amount %u, fill %u, copy of %zu by %lld from type %d, same data %d, same event %d\n",
         kernel.func == function, *static_cast<unsigned*>(kernel.kernelParams[1]), fill.value, copy.WidthInBytes,
         static_cast<long long>(copy.dstDevice - copy.srcDevice), copy.srcMemoryType, host.userData == &calls,
         event_read == event);
  printf("roots %zu, edges %zu, before %zu, after %zu\n", roots, edges, before, after);
  SHOW(cuGraphKernelNodeGetParams(filling, &kernel));

  CUDA_GRAPH_INSTANTIATE_PARAMS how{};
  MUST(cuGraphInstantiateWithParams(&executable, graph, &how));
  run("built", executable);
  fill.value = 16;
  MUST(cuGraphExecMemsetNodeSetParams(executable, filling, &fill, context));
  run("another fill", executable);
  MUST(cuGraphNodeSetEnabled(executable, adding, 0));
  run("without the kernel", executable);
  MUST(cuGraphNodeSetEnabled(executable, adding, 1));
  void* arguments[] = {&cells, &(amount = 7)};
  kernel.kernelParams = arguments;
  copy.dstDevice += 4;
  MUST(cuGraphKernelNodeSetParams(adding, &kernel));
  MUST(cuGraphMemcpyNodeSetParams(copying, &copy));
  CUgraphExecUpdateResultInfo outcome;
  MUST(cuGraphExecUpdate(executable, graph, &outcome));
  run("updated", executable);
  printf("host calls %d\n", calls);

  MUST(cuGraphClone(&clone, graph));
  MUST(cuGraphNodeFindInClone(&found, calling, clone));
  MUST(cuGraphDestroyNode(found));
  MUST(cuGraphGetRootNodes(clone, nullptr, &roots));
  printf("the clone's roots %zu\n", roots);
  SHOW(cuGraphRemoveDependencies(graph, &filling, &calling, nullptr, 1));
  MUST(cuGraphExecDestroy(executable));
  for (CUgraph each : {graph, clone}) MUST(cuGraphDestroy(each));
}

// An allocation is filled, added to if a condition holds, copied out and freed.
static void general_nodes(const CUDA_KERNEL_NODE_PARAMS& kernel, unsigned& amount) {
  CUgraph graph;
  CUgraphNode last = nullptr;
  MUST(cuGraphCreate(&graph, 0));
  const auto append = [&](CUgraphNodeParams& node) {
    const CUgraphNode before = last;
    MUST(cuGraphAddNode(&last, graph, before ? &before : nullptr, nullptr, before != nullptr, &node));
  };
  CUgraphNodeParams allocation{}, fill{}, choice{}, adding{}, copy{};
  allocation.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC;
  allocation.alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  allocation.alloc.poolProps.location = kDevice;
  allocation.alloc.bytesize = 64;
  append(allocation);
  fill.type = CU_GRAPH_NODE_TYPE_MEMSET;
  fill.memset = {allocation.alloc.dptr, 0, 0x30, 4, 1, 1, context};
  append(fill);
  choice.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  choice.conditional = {0, CU_GRAPH_COND_TYPE_IF, 1, nullptr, context};
  MUST(cuGraphConditionalHandleCreate(&choice.conditional.handle, graph, context, 1, CU_GRAPH_COND_ASSIGN_DEFAULT));
  append(choice);
  void* arguments[] = {&allocation.alloc.dptr, &amount};
  adding.type = CU_GRAPH_NODE_TYPE_KERNEL;
  adding.kernel = {kernel.func, 1, 1, 1, 1, 1, 1, 0, arguments, nullptr, nullptr, nullptr};
  CUgraphNode inner;
  MUST(cuGraphAddNode(&inner, choice.conditional.phGraph_out[0], nullptr, nullptr, 0, &adding));
  copy.type = CU_GRAPH_NODE_TYPE_MEMCPY;
  copy.memcpy = {0, 0, context, word_copy(cells + 12, allocation.alloc.dptr)};
  append(copy);
  CUgraphNode freeing;
  CUgraphExec executable;
  MUST(cuGraphAddMemFreeNode(&freeing, graph, &last, 1, allocation.alloc.dptr));
  MUST(cuGraphInstantiate(&executable, graph, 0));
  run("general nodes", executable);
  MUST(cuGraphExecDestroy(executable));
  MUST(cuGraphDestroy(graph));
  SHOW(cuDeviceGraphMemTrim(0));
}

// A wait that a card never meets would hang it, so those are in host_and_devices.cu.
static void values_in_streams() {
  SHOW(cuStreamWriteValue32(stream, cells, 0xfffffff0, 0));
  SHOW(cuStreamWriteValue64(stream, cells + 8, 0x100000002, CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER));
  MUST(cuStreamSynchronize(stream));
}

static void pools() {
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.handleTypes = kDescriptor;
  properties.location = kDevice;
  CUmemoryPool pool, current;
  CUdeviceptr block;
  cuuint64_t used;
  CUmemAccess_flags access;
  int descriptor = -1;
  MUST(cuMemPoolCreate(&pool, &properties));
  MUST(cuDeviceSetMemPool(0, pool));
  MUST(cuMemGetMemPool(&current, &properties.location, CU_MEM_ALLOCATION_TYPE_PINNED));
  MUST(cuMemAllocAsync(&block, 4096, stream));
  MUST(cuMemsetD32Async(block, 9, 4, stream));
  print_cells("from a pool", block);
  MUST(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used));
  MUST(cuMemPoolGetAccess(&access, pool, &properties.location));
  printf("current %d, used %zu, access %d\n", current == pool, size_t{used}, access);
  SHOW(cuMemPoolExportToShareableHandle(&descriptor, pool, kDescriptor, 0));
  close(descriptor);
  MUST(cuMemFreeAsync(block, stream));
  MUST(cuStreamSynchronize(stream));
  MUST(cuMemPoolDestroy(pool));
  MUST(cuDeviceGetDefaultMemPool(&pool, 0));
  SHOW(cuMemPoolDestroy(pool));
}

static void describe(CUmemGenericAllocationHandle handle) {
  CUmemAllocationProp properties{};
  MUST(cuMemGetAllocationPropertiesFromHandle(&properties, handle));
  printf("handle types %d, compression %d\n", properties.requestedHandleTypes, properties.allocFlags.compressionType);
}

// The second page of the range is the first, by way of a descriptor.
static void shareable_memory() {
  constexpr size_t kPage = 2 << 20;
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = kDevice;
  properties.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_GENERIC;
  CUmemGenericAllocationHandle own, imported;
  int descriptor = -1, ends[2];
  MUST(cuMemCreate(&own, kPage, &properties, 0));
  describe(own);
  SHOW(cuMemExportToShareableHandle(&descriptor, own, kDescriptor, 0));
  MUST(cuMemRelease(own));

  properties.allocFlags = {};
  properties.requestedHandleTypes = kDescriptor;
  MUST(cuMemCreate(&own, kPage, &properties, 0));
  describe(own);
  SHOW(cuMemExportToShareableHandle(&descriptor, own, kDescriptor, 1));
  SHOW(cuMemExportToShareableHandle(&descriptor, own, kDescriptor, 0));
  CUdeviceptr range;
  const CUmemAccessDesc access{kDevice, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  MUST(cuMemAddressReserve(&range, 2 * kPage, 0, 0, 0));
  MUST(cuMemMap(range, kPage, 0, own, 0));
  MUST(cuMemSetAccess(range, kPage, &access, 1));
  MUST(cuMemsetD32(range, 0x77, 4));
  MUST(cuCtxSynchronize());
  MUST(cuMemUnmap(range, kPage));
  MUST(cuMemRelease(own));
  SHOW(cuMemImportFromShareableHandle(&imported, reinterpret_cast<void*>(intptr_t{descriptor}), kDescriptor));
  close(descriptor);
  describe(imported);
  MUST(cuMemMap(range + kPage, kPage, 0, imported, 0));
  MUST(cuMemRelease(imported));
  MUST(cuMemSetAccess(range + kPage, kPage, &access, 1));
  print_cells("kept by the descriptor", range + kPage);
  MUST(cuMemUnmap(range + kPage, kPage));
  MUST(cuMemAddressFree(range, 2 * kPage));
  if (pipe(ends) == 0)
    SHOW(cuMemImportFromShareableHandle(&imported, reinterpret_cast<void*>(intptr_t{ends[0]}), kDescriptor));
}

static void batches_of_copies() {
  unsigned host[4] = {1, 2, 3, 4};
  auto* const device = reinterpret_cast<unsigned*>(cells);
  void* const to[] = {device, device + 2};
  const void* const from[] = {host + 2, host};
  const size_t sizes[] = {8, 8};
  size_t start = 0;
  cudaMemcpyAttributes attributes{};
  SHOW(cudaMemcpyBatchAsync(to, from, sizes, 2, &attributes, &start, 1, stream));
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderDuringApiCall;
  SHOW(cudaMemcpyBatchAsync(to, from, sizes, 2, &attributes, &start, 1, nullptr));
  SHOW(cudaMemcpyBatchAsync(to, from, sizes, 0, &attributes, &start, 1, stream));
  SHOW(cudaMemcpyBatchAsync(to, from, sizes, 2, &attributes, &start, 1, stream));
  print_cells("a batch");
  cudaMemcpy3DBatchOp column{};
  column.src.type = column.dst.type = cudaMemcpyOperandTypePointer;
  column.src.op.ptr.ptr = host + 1, column.src.op.ptr.rowLength = 8;
  column.dst.op.ptr.ptr = device;
  column.extent = {4, 2, 1};
  column.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  SHOW(cudaMemcpy3DBatchAsync(1, &column, 0, stream));
  print_cells("a column");
}

static void contexts_and_pointers() {
  CUevent event;
  MUST(cuEventCreate(&event, 0));
  MUST(cuMemsetD32Async(cells, 6, 4, stream));
  SHOW(cuCtxRecordEvent(context, event));
  SHOW(cuCtxWaitEvent(context, event));
  MUST(cuEventSynchronize(event));
  SHOW(cuStreamQuery(stream));
  CUstreamAttrValue value{};
  value.syncPolicy = CU_SYNC_POLICY_YIELD;
  MUST(cuStreamSetAttribute(stream, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
  MUST(cuStreamGetAttribute(stream, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &(value = {})));
  printf("policy %d\n", value.syncPolicy);
}

// The host function ends by itself in time, so that a call which waits cannot hang.
static void a_context_waits_without_the_host() {
  CUevent event;
  MUST(cuEventCreate(&event, 0));
  static std::atomic<bool> has_returned;
  const CUhostFn pause = [](void*) {
    for (int i = 0; i < 5000 && !has_returned; ++i) usleep(1000);
  };
  MUST(cuLaunchHostFunc(stream, pause, nullptr));
  MUST(cuMemsetD32Async(cells, 8, 4, stream));
  MUST(cuEventRecord(event, stream));
  MUST(cuCtxWaitEvent(context, event));
  MUST(cuMemsetD32Async(cells, 9, 2, nullptr));
  SHOW(cuEventQuery(event));
  has_returned = true;
  MUST(cuCtxSynchronize());
  print_cells("after the wait");
}

static void instantiate(const char* what, CUgraph graph, cuuint64_t flags, CUgraphNode suspect) {
  CUgraphExec executable;
  CUDA_GRAPH_INSTANTIATE_PARAMS parameters{};
  parameters.flags = flags;
  const CUresult status = cuGraphInstantiateWithParams(&executable, graph, &parameters);
  printf("%s: %d, result %d, names the node %d\n", what, status, parameters.result_out,
         parameters.hErrNode_out == suspect);
}

static void mix_contexts(const CUDA_KERNEL_NODE_PARAMS& ours, const CUDA_KERNEL_NODE_PARAMS& theirs) {
  CUgraph graph;
  CUgraphNode first, second;
  MUST(cuGraphCreate(&graph, 0));
  MUST(cuGraphAddKernelNode(&first, graph, nullptr, 0, &ours));
  MUST(cuCtxPushCurrent(theirs.ctx));
  MUST(cuGraphAddKernelNode(&second, graph, &first, 1, &theirs));
  MUST(cuCtxPopCurrent(nullptr));
  instantiate("two contexts", graph, 0, second);
  instantiate("in a device graph", graph, CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH, second);

  CUgraphNodeParams choice{};
  choice.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  choice.conditional = {0, CU_GRAPH_COND_TYPE_IF, 1, nullptr, context};
  MUST(cuGraphCreate(&graph, 0));
  MUST(cuGraphConditionalHandleCreate(&choice.conditional.handle, graph, context, 0, 0));
  MUST(cuGraphAddNode(&first, graph, nullptr, nullptr, 0, &choice));
  MUST(cuCtxPushCurrent(theirs.ctx));
  SHOW(cuGraphAddKernelNode(&second, choice.conditional.phGraph_out[0], nullptr, 0, &theirs));
  MUST(cuCtxPopCurrent(nullptr));
  instantiate("in a body", graph, 0, second);
}

static void a_kernel_of_another_context(CUDA_KERNEL_NODE_PARAMS kernel) {
  CUgraph graph;
  CUgraphNode node;
  CUgraphExec executable;
  CUcontext other;
  const CUDA_KERNEL_NODE_PARAMS ours = kernel;
  MUST(cuGraphCreate(&graph, 0));
  MUST(cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  MUST(cuGraphInstantiate(&executable, graph, 0));
  MUST(cuCtxCreate(&other, nullptr, 0, 0));
  MUST(cudaGetFuncBySymbol(&kernel.func, reinterpret_cast<const void*>(add)));
  SHOW(cuGraphExecKernelNodeSetParams(executable, node, &kernel));
  SHOW(cuGraphKernelNodeSetParams(node, &kernel));
  CUgraphExecUpdateResultInfo outcome;
  SHOW(cuGraphExecUpdate(executable, graph, &outcome));
  printf("result %d\n", outcome.result);
  MUST(cuCtxPopCurrent(&kernel.ctx));
  mix_contexts(ours, kernel);
}

int main() {
  unsigned amount = 3;
  void* arguments[] = {&cells, &amount};
  CUDA_KERNEL_NODE_PARAMS kernel{nullptr, 1, 1, 1, 1, 1, 1, 0, arguments, nullptr, nullptr, nullptr};
  MUST(cudaSetDevice(0));
  MUST(cudaGetFuncBySymbol(&kernel.func, reinterpret_cast<const void*>(add)));
  MUST(cuCtxGetCurrent(&context));
  MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  MUST(cuMemAlloc(&cells, 64));
  typed_nodes(kernel, amount);
  general_nodes(kernel, amount);
  pools();
  shareable_memory();
  batches_of_copies();
  contexts_and_pointers();
  values_in_streams();
  a_context_waits_without_the_host();
  a_kernel_of_another_context(kernel);
}
