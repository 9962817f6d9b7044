// Stream capture: what it records, and what breaks it.
#include <thread>

#include "status.h"

__global__ void affine(int* cell, int factor, int term) { *cell = *cell * factor + term; }

static cudaStream_t origin, side, apart;
static cudaEvent_t event, earlier;
static cudaGraph_t graph;
static int *cells, host;
static void* spare;

static void step(cudaStream_t stream) { affine<<<1, 1, 0, stream>>>(cells, 2, 1); }
static cudaError_t launch_on(cudaStream_t stream) { return step(stream), cudaGetLastError(); }
static cudaError_t join(cudaStream_t waiter, cudaStream_t stream) {
  const cudaError_t status = cudaEventRecord(event, stream);
  return status != cudaSuccess ? status : cudaStreamWaitEvent(waiter, event);
}

template <class Call>
static cudaError_t on_another_thread(Call call) {
  cudaError_t status;
  std::thread([&] { status = call(); }).join();
  return status;
}

template <class Call>
static void during_capture(const char* text, cudaStreamCaptureMode mode, Call call) {
  MUST(cudaStreamBeginCapture(origin, mode));
  step(origin);
  const cudaError_t answer = call();
  cudaGetLastError();
  cudaStreamCaptureStatus status;
  MUST(cudaStreamIsCapturing(origin, &status));
  const cudaError_t next = launch_on(origin);
  const cudaError_t end = cudaStreamEndCapture(origin, &graph);
  printf("mode %d, %s: %d, status %d, next launch %d, end %d\n", mode, text, answer, status, next, end);
  if (end == cudaSuccess) MUST(cudaGraphDestroy(graph));
  MUST(cudaStreamIsCapturing(origin, &status));
  if (status != cudaStreamCaptureStatusNone) printf("still capturing\n"), cudaStreamEndCapture(origin, &graph);
  cudaGetLastError();
  MUST(cudaDeviceSynchronize());
}

#define DURING(mode, ...) during_capture(#__VA_ARGS__, cudaStreamCaptureMode##mode, [] { return __VA_ARGS__; })
#define IN_BOTH_MODES(...) DURING(Global, __VA_ARGS__), DURING(Relaxed, __VA_ARGS__)

static cudaError_t allocate() { return cudaMalloc(&spare, 64); }
static cudaError_t allocate_relaxed() {
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  MUST(cudaThreadExchangeStreamCaptureMode(&mode));
  const cudaError_t status = allocate();
  MUST(cudaThreadExchangeStreamCaptureMode(&mode));
  return status;
}

static void prohibitions() {
  static cudaStreamCaptureStatus status;
  IN_BOTH_MODES(cudaStreamSynchronize(origin));
  IN_BOTH_MODES(cudaStreamQuery(origin));
  IN_BOTH_MODES(cudaStreamSynchronize(apart));
  IN_BOTH_MODES(cudaStreamQuery(apart));
  IN_BOTH_MODES(cudaStreamSynchronize(0));
  IN_BOTH_MODES(cudaDeviceSynchronize());
  IN_BOTH_MODES(cudaEventSynchronize(earlier));
  IN_BOTH_MODES(cudaEventQuery(earlier));
  IN_BOTH_MODES(cudaEventRecord(event, origin), cudaEventQuery(event));
  SHOW(cudaEventQuery(event));
  SHOW(cudaEventSynchronize(event));
  SHOW(cudaStreamWaitEvent(apart, event));
  IN_BOTH_MODES(cudaMallocHost(&spare, 64));
  IN_BOTH_MODES(allocate());
  IN_BOTH_MODES(cudaFree(spare));
  IN_BOTH_MODES(cudaMallocAsync(&spare, 64, apart));
  IN_BOTH_MODES(cudaMemcpy(&host, cells, 4, cudaMemcpyDeviceToHost));
  DURING(Global, cudaFree(nullptr));
  DURING(Global, allocate_relaxed());
  DURING(Global, on_another_thread(allocate));
  DURING(Global, on_another_thread(allocate_relaxed));
  DURING(ThreadLocal, allocate());
  DURING(ThreadLocal, on_another_thread(allocate));
  DURING(Global, launch_on(0));
  DURING(Global, launch_on(side));
  DURING(Global, cudaStreamIsCapturing(0, &status));
  DURING(Global, cudaMemcpyAsync(&host, cells, 4, cudaMemcpyDeviceToHost, apart));
  DURING(Global, cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  DURING(Global, cudaStreamWaitEvent(origin, earlier));
  DURING(Global, cudaStreamWaitEvent(origin, earlier, cudaEventWaitExternal));
  DURING(Global, cudaStreamAddCallback(origin, [](cudaStream_t, cudaError_t, void*) {}, nullptr, 0));
  DURING(Global, cudaFreeAsync(cells, origin));
  DURING(Global, join(side, origin));
  DURING(Global, join(side, origin), launch_on(side));
  DURING(Global, join(0, origin));
  DURING(Global, join(side, origin), cudaStreamEndCapture(side, &graph));
  SHOW(cudaStreamEndCapture(origin, &graph));
  SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamBeginCapture(origin, cudaStreamCaptureMode(7)));
  SHOW(cudaEventRecordWithFlags(event, origin, cudaEventRecordExternal));

  MUST(cudaStreamBeginCapture(apart, cudaStreamCaptureModeRelaxed));
  SHOW(launch_on(0));
  MUST(cudaStreamBeginCapture(origin, cudaStreamCaptureModeRelaxed));
  SHOW(join(apart, origin));
  SHOW(cudaStreamEndCapture(apart, &graph));
  SHOW(cudaStreamEndCapture(origin, &graph));
  MUST(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  SHOW(on_another_thread([] { return cudaStreamEndCapture(origin, &graph); }));
  SHOW(cudaStreamEndCapture(origin, &graph));
}

static void less_obvious_prohibitions() {
  static unsigned long long id;
  static unsigned flags;
  static float milliseconds;
  static char plain[64];
  static cudaArray_t array;
  static const cudaChannelFormatDesc channels = cudaCreateChannelDesc<int>();
  static cudaGraph_t empty;
  static cudaGraphExec_t executable;
  static cudaMemPool_t pool;
  MUST(cudaGraphCreate(&empty, 0));
  MUST(cudaDeviceGetDefaultMemPool(&pool, 0));
  DURING(Relaxed, cudaMemPrefetchAsync(cells, 4, {cudaMemLocationTypeDevice, 0}, 0, origin));
  DURING(Relaxed, cudaStreamAttachMemAsync(origin, cells, 0, cudaMemAttachGlobal));
  IN_BOTH_MODES(cudaMallocArray(&array, &channels, 4, 4));
  IN_BOTH_MODES(cudaHostRegister(plain, sizeof plain, 0));
  IN_BOTH_MODES(cudaGraphInstantiate(&executable, empty));
  IN_BOTH_MODES(cudaGraphUpload(executable, origin));
  IN_BOTH_MODES(cudaMemPoolTrimTo(pool, 0));
  IN_BOTH_MODES(cudaStreamGetId(origin, &id));
  IN_BOTH_MODES(cudaStreamGetFlags(origin, &flags));
  IN_BOTH_MODES(cudaStreamGetDevice(origin, &host));
  IN_BOTH_MODES(cudaStreamGetId(0, &id));
  DURING(Global, cudaStreamGetFlags(0, &flags));
  DURING(Global, cudaStreamGetDevice(0, &host));
  IN_BOTH_MODES(cudaMemcpyPeerAsync(cells, 0, spare, 0, 4, origin));
  IN_BOTH_MODES(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
  DURING(Global, cudaEventElapsedTime(&milliseconds, earlier, earlier));
  DURING(Global, affine<<<0, 1, 0, origin>>>(cells, 1, 1), cudaGetLastError());
  SHOW(cudaStreamWaitEvent(origin, earlier, cudaEventWaitExternal));
}

static void describe() {
  cudaGraphNode_t nodes[16];
  size_t count = 16, edges = 0;
  MUST(cudaGraphGetNodes(graph, nodes, &count));
  MUST(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
  printf("%zu edges, node types", edges);
  for (size_t i = 0; i < count; ++i) {
    cudaGraphNodeType type;
    MUST(cudaGraphNodeGetType(nodes[i], &type));
    printf(" %d", type);
    cudaKernelNodeParams kernel;
    cudaMemcpy3DParms copy;
    if (type == cudaGraphNodeTypeKernel && cudaGraphKernelNodeGetParams(nodes[i], &kernel) == cudaSuccess)
      printf("(affine %d, by %d)", kernel.func == (void*)affine, *static_cast<int*>(kernel.kernelParams[1]));
    if (type == cudaGraphNodeTypeMemcpy && cudaGraphMemcpyNodeGetParams(nodes[i], &copy) == cudaSuccess)
      printf("(%zu bytes, kind %d, to host %d)", copy.extent.width, copy.kind, copy.dstPtr.ptr == &host);
  }
  printf("\n");
}

// Pageable memory is read when the graph runs, not when it is captured.
static void recording() {
  int input = 1, *scratch;
  MUST(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  MUST(cudaMallocAsync(&scratch, 4, origin));
  MUST(cudaMemcpyAsync(scratch, &input, 4, cudaMemcpyHostToDevice, origin));
  MUST(join(side, origin));
  affine<<<1, 1, 0, origin>>>(scratch, 3, 1);
  MUST(cudaMemsetAsync(cells, 0, 4, side));
  MUST(join(origin, side));
  size_t count;
  cudaStreamCaptureStatus status;
  const cudaGraphNode_t* last;
  MUST(cudaStreamGetCaptureInfo(origin, &status, nullptr, &graph, &last, nullptr, &count));
  printf("%zu dependencies\n", count);
  SHOW(cudaGraphDestroy(graph));
  MUST(cudaMemcpyAsync(&host, scratch, 4, cudaMemcpyDeviceToHost, origin));
  MUST(cudaFreeAsync(scratch, origin));
  MUST(cudaLaunchHostFunc(origin, [](void*) { printf("the graph gave %d\n", host); }, nullptr));
  MUST(cudaEventRecordWithFlags(earlier, origin, cudaEventRecordExternal));
  MUST(cudaStreamEndCapture(origin, &graph));
  describe();
  SHOW(cudaStreamWaitEvent(apart, event));
  cudaGraphExec_t executable;
  MUST(cudaGraphInstantiate(&executable, graph));
  MUST(cudaGraphDestroy(graph));
  for (input = 10; input < 12; ++input) {
    MUST(cudaGraphLaunch(executable, apart));
    MUST(cudaEventSynchronize(earlier));
  }
  MUST(cudaGraphExecDestroy(executable));

  MUST(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  step(cudaStreamPerThread);
  MUST(cudaStreamUpdateCaptureDependencies(cudaStreamPerThread, nullptr, nullptr, 0, cudaStreamSetCaptureDependencies));
  step(cudaStreamPerThread);
  SHOW(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  describe();
  MUST(cudaGraphInstantiate(&executable, graph));
  MUST(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  SHOW(cudaGraphLaunch(executable, origin));
  if (cudaStreamEndCapture(origin, &graph) == cudaSuccess) describe();
}

int main() {
  MUST(cudaStreamCreate(&origin));
  MUST(cudaStreamCreate(&side));
  MUST(cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking));
  MUST(cudaEventCreate(&event));
  MUST(cudaEventCreate(&earlier));
  MUST(cudaMalloc(&cells, 4));
  MUST(cudaMemsetAsync(cells, 0, 4, apart));
  step(apart);
  MUST(cudaEventRecord(earlier, apart));
  MUST(cudaDeviceSynchronize());
  recording();
  cudaGetLastError();
  prohibitions();
  less_obvious_prohibitions();
}
