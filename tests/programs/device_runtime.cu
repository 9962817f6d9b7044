// What device code can ask of the runtime: launches, their order, errors, the heap, and a barrier over the grid.
// flags: -rdc=true
#include <cooperative_groups.h>

#include <cstdio>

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
}
