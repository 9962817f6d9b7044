// A child process adds to its parent's memory, and an event orders the two. Each does half through the driver API.
// gpu: no
#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

struct Handles {
  cudaIpcMemHandle_t memory;
  cudaIpcEventHandle_t event;
  CUipcMemHandle second_memory;
  CUipcEventHandle second_event;
};

static void require(bool holds) {
  if (!holds) abort();
}

static void check(cudaError_t status) {
  if (status != cudaSuccess) printf("%s\n", cudaGetErrorName(status));
}

static void check(CUresult status) {
  if (status != CUDA_SUCCESS) printf("driver error %d\n", status);
}

__global__ void add(int* cell, int amount) { *cell += amount; }

static int child(int from_parent, int to_parent) {
  Handles handles;
  require(read(from_parent, &handles, sizeof handles) == sizeof handles);
  int* cell;
  cudaEvent_t event;
  check(cudaIpcOpenMemHandle(reinterpret_cast<void**>(&cell), handles.memory, cudaIpcMemLazyEnablePeerAccess));
  void* again;
  check(cudaIpcOpenMemHandle(&again, handles.memory, cudaIpcMemLazyEnablePeerAccess));
  require(again == cell);
  check(cudaIpcCloseMemHandle(again));
  check(cudaIpcOpenEventHandle(&event, handles.event));
  CUdeviceptr second_cell;
  CUevent second_event;
  check(cuIpcOpenMemHandle(&second_cell, handles.second_memory, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
  check(cuIpcOpenEventHandle(&second_event, handles.second_event));
  // Late enough that a parent which did not wait would miss it.
  check(cudaLaunchHostFunc(nullptr, [](void*) { usleep(100000); }, nullptr));
  add<<<1, 1>>>(cell, 2);
  check(cudaEventRecord(event));
  check(cuMemsetD32(second_cell, 7, 1));
  check(cuEventRecord(second_event, nullptr));
  require(write(to_parent, "", 1) == 1);
  check(cudaIpcCloseMemHandle(cell));
  check(cuIpcCloseMemHandle(second_cell));
  check(cudaDeviceSynchronize());
  return cudaIpcCloseMemHandle(cell) == cudaErrorInvalidValue ? 0 : 1;
}

int main() {
  int down[2], up[2];
  require(pipe(down) == 0 && pipe(up) == 0);
  if (fork() == 0) return child(down[0], up[1]);
  close(up[1]);

  int *neighbour, *cell, value = 40;
  cudaEvent_t event;
  Handles handles;
  check(cudaMalloc(&neighbour, sizeof value));
  check(cudaMalloc(&cell, sizeof value));
  check(cudaMemcpy(cell, &value, sizeof value, cudaMemcpyHostToDevice));
  check(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
  check(cudaIpcGetMemHandle(&handles.memory, cell));
  check(cudaIpcGetEventHandle(&handles.event, event));
  CUevent second_event;
  check(cuEventCreate(&second_event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING));
  check(cuIpcGetMemHandle(&handles.second_memory, reinterpret_cast<CUdeviceptr>(neighbour)));
  check(cuIpcGetEventHandle(&handles.second_event, second_event));
  char recorded;
  require(write(down[1], &handles, sizeof handles) == sizeof handles && read(up[0], &recorded, 1) == 1);
  check(cudaStreamWaitEvent(nullptr, event));
  check(cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost));
  int status, second_value = 0;
  check(cuEventSynchronize(second_event));
  check(cudaMemcpy(&second_value, neighbour, sizeof value, cudaMemcpyDeviceToHost));
  wait(&status);
  printf("sum %d, neighbour %d, child's status %d\n", value, second_value, status);
  printf("host memory: %s\n", cudaGetErrorName(cudaIpcGetMemHandle(&handles.memory, &value)));
  check(cudaFree(cell));
  check(cudaFree(neighbour));
}
