// The error that each kind of kernel fault gives, and which calls still work after one. A fault ends its
// context, so every scenario runs in a process of its own.
#include <cuda_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

__constant__ int constants[4];
static int host_cell;

__global__ void load(const int* from, int* to) { *to = *from; }
__global__ void store(int* to) { *to = 1; }
__global__ void load_wide(const float4* from, float4* to) { *to = *from; }
__global__ void add_atomically(int* to) { atomicAdd(to, 1); }
__global__ void touch_shared(int byte, int* to) {
  __shared__ char bytes[256];
  *reinterpret_cast<volatile int*>(bytes + byte) = 1;
  *to = bytes[*to];
}
__global__ void touch_local(int byte, int* to) {
  char bytes[256];
  for (int i = 0; i < 256; ++i) bytes[i] = static_cast<char>(*to + i);
  *reinterpret_cast<volatile int*>(bytes + byte) = 1;
  *to = bytes[*to & 255];
}
__global__ void read_constant(int index, int* to) { *to = constants[index]; }
__device__ __noinline__ int bump(int* cell) { return atomicAdd(cell, 1); }
__global__ void atomic_on_local(int* to) {
  int cell = 0;
  *to = bump(*to ? to : &cell);
}
__device__ __noinline__ int descend(int depth, volatile int* to) {
  return depth == 0 ? *to : descend(depth - 1, to) * *to + depth;
}
__global__ void recurse(int depth, int* to) { *to = descend(depth, to); }
__global__ void use_many_registers(float* cells) {
  float kept[120];
#pragma unroll
  for (int i = 0; i < 120; ++i) kept[i] = static_cast<volatile float*>(cells)[i];
#pragma unroll
  for (int i = 0; i < 120; ++i) static_cast<volatile float*>(cells)[i] = kept[119 - i];
}
__global__ void give_up() { __trap(); }
// The load has found the memory before the store asks for it.
__global__ void double_each(const int* from, int* to) { to[threadIdx.x] = 2 * from[threadIdx.x]; }

static int* read_only_cells() {
  auto* cells = static_cast<int*>(calloc(1, 4096));
  cudaHostRegister(cells, 4096, cudaHostRegisterReadOnly);
  return cells;
}

template <class Launch>
void scenario(const char* what, Launch launch) {
  fflush(stdout);
  if (fork() != 0) {
    wait(nullptr);
    return;
  }
  char* memory;
  cudaMalloc(&memory, 1024);
  cudaMemset(memory, 0, 1024);
  launch(reinterpret_cast<int*>(memory), memory);
  printf("%s: %s\n", what, cudaGetErrorName(cudaDeviceSynchronize()));
  fflush(stdout);
  _exit(0);
}

#define SHOW(call) printf("  %s: %s\n", #call, cudaGetErrorName(call))

static void after_a_fault(int* cell, char*) {
  cudaEvent_t event;
  cudaStream_t stream;
  cudaDeviceProp properties;
  cudaPointerAttributes attributes;
  int value;
  cudaEventCreate(&event);
  cudaStreamCreate(&stream);
  store<<<1, 1>>>(nullptr);
  SHOW(cudaMemcpy(&value, cell, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaGetLastError());
  SHOW(cudaGetLastError());
  SHOW(cudaPeekAtLastError());
  SHOW(cudaGetDevice(&value));
  SHOW(cudaGetDeviceCount(&value));
  SHOW(cudaSetDevice(0));
  SHOW(cudaGetDeviceProperties(&properties, 0));
  SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0));
  SHOW(cudaPointerGetAttributes(&attributes, cell));
  SHOW(cudaEventQuery(event));
  SHOW(cudaEventDestroy(event));
  SHOW(cudaStreamQuery(stream));
  SHOW(cudaStreamDestroy(stream));
  SHOW(cudaFree(cell));
  SHOW(cudaDeviceReset());
  SHOW(cudaGetLastError());
  SHOW(cudaMalloc(&cell, 4));
}

int main() {
  scenario("null load", [](int* cell, char*) { load<<<1, 1>>>(nullptr, cell); });
  scenario("host store", [](int*, char*) { store<<<1, 1>>>(&host_cell); });
  scenario("far store", [](int* cell, char*) { store<<<1, 1>>>(cell + (1LL << 33)); });
  scenario("near overrun", [](int* cell, char*) { store<<<1, 1>>>(cell + 1000); });
  scenario("freed store", [](int* cell, char*) {
    cudaMalloc(&cell, 64 << 20);
    cudaFree(cell);
    store<<<1, 1>>>(cell);
  });
  scenario("read-only load", [](int* cell, char*) { double_each<<<2, 64>>>(read_only_cells(), cell); });
  scenario("read-only store", [](int* cell, char*) {
    cell = read_only_cells();
    double_each<<<2, 64>>>(cell, cell);
  });
  scenario("read-only atomic", [](int*, char*) { add_atomically<<<1, 1>>>(read_only_cells()); });
  scenario("odd store", [](int*, char* bytes) { store<<<1, 1>>>(reinterpret_cast<int*>(bytes + 2)); });
  scenario("odd wild store", [](int*, char*) { store<<<1, 1>>>(reinterpret_cast<int*>(2)); });
  scenario("odd atomic", [](int*, char* bytes) { add_atomically<<<1, 1>>>(reinterpret_cast<int*>(bytes + 2)); });
  scenario("odd vector", [](int* cell, char*) {
    load_wide<<<1, 1>>>(reinterpret_cast<float4*>(cell + 2), reinterpret_cast<float4*>(cell));
  });
  scenario("shared, odd", [](int* cell, char*) { touch_shared<<<1, 1>>>(2, cell); });
  scenario("shared, just before", [](int* cell, char*) { touch_shared<<<1, 1>>>(-4, cell); });
  scenario("shared, just past", [](int* cell, char*) { touch_shared<<<1, 1>>>(256, cell); });
  scenario("shared, 1 KB past", [](int* cell, char*) { touch_shared<<<1, 1>>>(1280, cell); });
  scenario("shared, far past", [](int* cell, char*) { touch_shared<<<1, 1>>>(1 << 20, cell); });
  scenario("local, odd", [](int* cell, char*) { touch_local<<<1, 1>>>(2, cell); });
  scenario("local, just past", [](int* cell, char*) { touch_local<<<1, 1>>>(256, cell); });
  scenario("local, far past", [](int* cell, char*) { touch_local<<<1, 1>>>(1 << 20, cell); });
  scenario("constant, just past", [](int* cell, char*) { read_constant<<<1, 1>>>(5, cell); });
  scenario("constant, far past", [](int* cell, char*) { read_constant<<<1, 1>>>(1 << 24, cell); });
  scenario("atomic on local", [](int* cell, char*) { atomic_on_local<<<1, 1>>>(cell); });
  scenario("shallow recursion", [](int* cell, char*) { recurse<<<1, 1>>>(20, cell); });
  scenario("deep recursion", [](int* cell, char*) { recurse<<<1, 1>>>(100000, cell); });
  scenario("trap", [](int*, char*) { give_up<<<1, 1>>>(); });
  scenario("too many registers", [](int* cell, char*) {
    use_many_registers<<<1, 1024>>>(reinterpret_cast<float*>(cell));
    SHOW(cudaGetLastError());
  });
  scenario("after a reset", after_a_fault);
  setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
  scenario("with blocking launches", [](int*, char*) {
    store<<<1, 1>>>(nullptr);
    SHOW(cudaGetLastError());
  });
}
