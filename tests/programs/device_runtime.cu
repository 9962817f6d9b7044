// What device code can ask of the runtime: launches of kernels and graphs, errors, the heap and a grid's barrier.
// flags: -rdc=true
#include <cooperative_groups.h>

#include "status.h"

namespace cg = cooperative_groups;

__device__ unsigned long long digits;
__device__ int cells[64];
__device__ int* heap_cells[64];

__global__ void append(int digit) { digits = digits * 10 + digit; }

__global__ void append_then_launch(int digit) {
  digits = digits * 10 + digit;
  append<<<1, 1>>>(digit + 1);
}

__global__ void order_children() {
  append_then_launch<<<1, 1, 0, cudaStreamTailLaunch>>>(6);
  append<<<1, 1, 0, cudaStreamTailLaunch>>>(8);
  cudaStream_t first, second;
  cudaEvent_t event;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  append_then_launch<<<1, 1, 0, first>>>(1);
  append<<<1, 1, 0, first>>>(3);
  cudaEventRecord(event, first);
  cudaStreamWaitEvent(second, event, 0);
  append_then_launch<<<1, 1, 0, second>>>(4);
  cudaEventDestroy(event);
  cudaStreamDestroy(first);
  cudaStreamDestroy(second);
}

__global__ void fail_to_launch() {
  append<<<1, 2000>>>(0);
  cells[3] = cudaPeekAtLastError();
  cells[4] = cudaGetLastError();
  cells[5] = cudaGetLastError();
  cudaDeviceGetAttribute(&cells[6], cudaDevAttrWarpSize, 0);
}

__global__ void allocate() {
  heap_cells[threadIdx.x] = new int[threadIdx.x + 1];
  heap_cells[threadIdx.x][threadIdx.x] = static_cast<int>(threadIdx.x * threadIdx.x);
}

__global__ void release() {
  cells[threadIdx.x] = heap_cells[threadIdx.x][threadIdx.x];
  delete[] heap_cells[threadIdx.x];
  if (threadIdx.x == 0) cells[0] = malloc(size_t{1} << 30) == nullptr;
}

__global__ void rotate(int rounds) {
  const cg::grid_group grid = cg::this_grid();
  const auto wide_tile = cg::tiled_partition<64>(cg::this_thread_block());
  for (int round = 0; round < rounds; ++round) {
    const int next = wide_tile.shfl(cells[(blockIdx.x + 1) % gridDim.x], 40);
    grid.sync();
    if (threadIdx.x == 0) cells[blockIdx.x] = next;
    grid.sync();
  }
}

__global__ void misuse() {
  cudaStream_t stream;
  cudaEvent_t event;
  void* block;
  const cudaError_t answers[] = {cudaStreamCreateWithFlags(&stream, 8), cudaEventCreateWithFlags(&event, 0),
                                 cudaStreamDestroy(nullptr), cudaMalloc(&block, 0),
                                 cudaMemcpyAsync(cells, cells + 1, 4, cudaMemcpyHostToDevice)};
  for (const cudaError_t answer : answers) printf("%s: %s\n", cudaGetErrorName(answer), cudaGetErrorString(answer));
}

__global__ void launch_as_ptx_does() {
  void* parameters = cudaGetParameterBuffer(alignof(int), sizeof(int));
  *static_cast<int*>(parameters) = 9;
  cudaLaunchDevice(reinterpret_cast<void*>(append), parameters, 1, 1, 0, nullptr);
}

struct alignas(256) Aligned {
  int value;
};

__global__ void allocate_aligned() {
  heap_cells[threadIdx.x] = &(new Aligned)->value;
  cells[threadIdx.x] = static_cast<int>(reinterpret_cast<size_t>(heap_cells[threadIdx.x]) % alignof(Aligned));
}

struct GraphLaunch {
  cudaGraphExec_t graph;
  cudaStream_t mode;
};

__global__ void launch_graphs(GraphLaunch first, GraphLaunch second) {
  cells[0] = cudaGraphLaunch(first.graph, first.mode);
  cells[1] = second.graph != nullptr ? cudaGraphLaunch(second.graph, second.mode) : -1;
}

__global__ void count_to(int last) {
  if (++digits < last) cudaGraphLaunch(cudaGetCurrentGraphExec(), cudaStreamGraphTailLaunch);
}

template <class... Argument>
static cudaGraph_t add_kernel(cudaGraph_t graph, void (*kernel)(Argument...), Argument... arguments) {
  void* pointers[] = {&arguments..., nullptr};
  const cudaKernelNodeParams parameters{reinterpret_cast<void*>(kernel), 1, 1, 0, pointers, nullptr};
  cudaGraphNode_t node;
  if (graph == nullptr) MUST(cudaGraphCreate(&graph, 0));
  MUST(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
  return graph;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned long long flags = cudaGraphInstantiateFlagDeviceLaunch) {
  cudaGraphExec_t executable = nullptr;
  MUST(cudaGraphInstantiate(&executable, graph, flags));
  MUST(cudaGraphUpload(executable, nullptr));
  return executable;
}

static void run(const char* what, cudaGraphExec_t executable) {
  unsigned long long number = 0;
  int answers[2] = {};
  MUST(cudaMemcpyToSymbol(digits, &number, sizeof number));
  MUST(cudaMemcpyToSymbol(cells, answers, sizeof answers));
  MUST(cudaGraphLaunch(executable, nullptr));
  MUST(cudaMemcpyFromSymbol(&number, digits, sizeof number));
  MUST(cudaMemcpyFromSymbol(answers, cells, sizeof answers));
  printf("%s: %llu, answers %d %d\n", what, number, answers[0], answers[1]);
}

static cudaGraph_t launcher(GraphLaunch first, GraphLaunch second = {}) {
  return add_kernel(nullptr, launch_graphs, first, second);
}

static void graphs_from_kernels() {
  const cudaStream_t tail = cudaStreamGraphTailLaunch, forget = cudaStreamGraphFireAndForget;
  const cudaGraphExec_t one = instantiate(add_kernel(nullptr, append, 1));
  const cudaGraphExec_t two = instantiate(add_kernel(nullptr, append, 2));
  const cudaGraphExec_t then_two = instantiate(launcher({two, tail}));
  run("a sibling", instantiate(launcher({one, cudaStreamGraphFireAndForgetAsSibling}), 0));
  run("a tail follows a child", instantiate(launcher({two, tail}, {one, forget}), 0));
  run("and the child's tail", instantiate(launcher({then_two, forget}, {one, tail}), 0));
  run("a tail's tail comes first", instantiate(launcher({then_two, tail}, {one, tail}), 0));
  run("twice at once", instantiate(launcher({one, forget}, {one, forget}), 0));
  run("a plain stream", instantiate(launcher({one, nullptr}), 0));
  run("itself again and again", instantiate(add_kernel(nullptr, count_to, 300)));

  const cudaGraphExec_t parent = instantiate(launcher({one, forget}), 0);
  cudaGraphExecUpdateResultInfo outcome;
  MUST(cudaGraphExecUpdate(one, add_kernel(nullptr, append, 7), &outcome));
  run("updated", parent);
  MUST(cudaGraphUpload(one, nullptr));
  run("and uploaded", parent);
  launch_graphs<<<1, 1>>>({one, forget}, {});
  SHOW(cudaGetLastError());
}

static void where_kernels_may_launch() {
  const cudaGraph_t plain = add_kernel(nullptr, append, 1), nesting = add_kernel(nullptr, append_then_launch, 1);
  cudaGraphExec_t executable = instantiate(nesting, 0);
  cudaGraphExecUpdateResultInfo outcome;
  SHOW(cudaGraphExecUpdate(executable, plain, &outcome));
  SHOW(cudaGraphExecUpdate(executable, nesting, &outcome));
  run("a kernel of a graph launches", executable);
  SHOW(cudaGraphExecUpdate(instantiate(plain, 0), nesting, &outcome));
  SHOW(cudaGraphExecUpdate(instantiate(plain, 0), launcher({}), &outcome));
  printf("result %d\n", outcome.result);
  SHOW(cudaGraphInstantiate(&executable, nesting, cudaGraphInstantiateFlagDeviceLaunch));
  SHOW(cudaLaunchCooperativeKernel(order_children, 1, 1, nullptr));
}

static void show(const char* what) {
  int values[8];
  const cudaError_t status = cudaMemcpyFromSymbol(values, cells, sizeof values);
  printf("%s: %s,", what, cudaGetErrorName(status));
  for (const int value : values) printf(" %d", value);
  printf("\n");
}

int main() {
  unsigned long long number = 0;
  order_children<<<1, 1>>>();
  cudaMemcpyFromSymbol(&number, digits, sizeof number);
  printf("order %llu\n", number);
  fail_to_launch<<<1, 1>>>();
  show("errors");
  allocate<<<1, 64>>>();
  release<<<1, 64>>>();
  show("heap");
  int rounds = 3;
  void* arguments[] = {&rounds};
  cudaLaunchCooperativeKernel(rotate, 64, 128, arguments);
  show("rotated");
  misuse<<<1, 1>>>();
  launch_as_ptx_does<<<1, 1>>>();
  cudaMemcpyFromSymbol(&number, digits, sizeof number);
  printf("one more %llu\n", number);
  allocate_aligned<<<1, 8>>>();
  show("aligned");
  graphs_from_kernels();
  where_kernels_may_launch();
}
