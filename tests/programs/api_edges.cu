// What the runtime answers at the edges of its calls: bad arguments, defaults and odd orders.
#include <cuda_runtime.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#define SHOW(call) show(#call, call)

static void show(const char* what, cudaError_t status) {
  printf("%s: %s\n", what, cudaGetErrorName(status));
  cudaGetLastError();
}

__device__ int counter[4] = {1, 2, 3, 4};
__constant__ float table[8];

__global__ void nothing() {}
__global__ void greet() { printf("hello\n"); }
__global__ void __launch_bounds__(64) bounded(int, double, char) {}
__global__ void with_shared(int* out) {
  __shared__ int cells[1000];
  cells[threadIdx.x] = out[0];
  __syncthreads();
  out[1] = cells[out[2]] + static_cast<int>(table[0]);
}
__global__ void pause(long long nanoseconds) {
  long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < nanoseconds);
}

static void describe(const char* what, const void* pointer) {
  cudaPointerAttributes found;
  const cudaError_t status = cudaPointerGetAttributes(&found, pointer);
  printf("%s: %s, type %d, device %d, device pointer %d, host pointer %d\n", what, cudaGetErrorName(status), found.type,
         found.device, found.devicePointer == pointer, found.hostPointer == pointer);
}

static void device_calls() {
  int value = -1, least, greatest;
  unsigned flags;
  cudaDeviceProp properties;
  SHOW(cudaGetDeviceFlags(&flags));
  printf("flags %u\n", flags);
  SHOW(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  SHOW(cudaGetDeviceFlags(&flags));
  printf("flags %u\n", flags);
  SHOW(cudaSetDeviceFlags(0x7));
  SHOW(cudaSetDeviceFlags(0x1000));
  SHOW(cudaGetDeviceCount(nullptr));
  SHOW(cudaGetDevice(nullptr));
  SHOW(cudaGetDeviceProperties(&properties, 99));
  SHOW(cudaGetDeviceProperties(nullptr, 0));
  SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 99));
  SHOW(cudaDeviceGetAttribute(&value, static_cast<cudaDeviceAttr>(9999), 0));
  SHOW(cudaDeviceCanAccessPeer(&value, 0, 0));
  printf("peer of itself %d\n", value);
  SHOW(cudaDeviceEnablePeerAccess(0, 0));
  SHOW(cudaDeviceDisablePeerAccess(0));
  SHOW(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  printf("priorities %d to %d\n", least, greatest);
  for (int limit = 0; limit < 6; ++limit) {
    size_t size = 0;
    const cudaError_t status = cudaDeviceGetLimit(&size, static_cast<cudaLimit>(limit));
    printf("limit %d: %s %zu\n", limit, cudaGetErrorName(status), size);
  }
  size_t size;
  SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 1 << 20));
  SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 2001));
  cudaDeviceGetLimit(&size, cudaLimitStackSize);
  printf("stack %zu\n", size);
  cudaFuncCache cache;
  SHOW(cudaDeviceSetCacheConfig(cudaFuncCachePreferShared));
  cudaDeviceGetCacheConfig(&cache);
  printf("cache %d\n", cache);
  SHOW(cudaDeviceSetCacheConfig(cudaFuncCachePreferNone));
  printf("%s; %s\n", cudaGetErrorName(static_cast<cudaError_t>(12345)),
         cudaGetErrorString(static_cast<cudaError_t>(12345)));
}

static void memory_calls() {
  static char plain[8192];
  char *device, *second, *pinned, *empty = plain;
  void* alias;
  unsigned flags;
  size_t pitch;
  SHOW(cudaMalloc(&empty, 0));
  printf("empty is null %d\n", empty == nullptr);
  empty = plain;
  SHOW(cudaMallocHost(&empty, 0));
  printf("empty is null %d\n", empty == nullptr);
  empty = plain;
  SHOW(cudaMalloc(&empty, ~size_t{0}));
  printf("refused is null %d\n", empty == nullptr);
  SHOW(cudaMalloc(nullptr, 8));
  SHOW(cudaHostAlloc(&pinned, 8, 0x100));
  SHOW(cudaMalloc(&device, 1000));
  SHOW(cudaMalloc(&second, 1));
  SHOW(cudaHostAlloc(&pinned, 1000, cudaHostAllocPortable));
  printf("distance %td, aligned %d\n", second - device, reinterpret_cast<uintptr_t>(device) % 512 == 0);
  describe("device", device + 5);
  describe("past device", device + 1000);
  describe("pinned", pinned + 5);
  describe("plain", plain);
  describe("null", nullptr);
  SHOW(cudaHostGetFlags(&flags, pinned));
  printf("flags %u\n", flags);
  SHOW(cudaHostGetFlags(&flags, plain));
  SHOW(cudaHostGetDevicePointer(&alias, plain, 0));
  SHOW(cudaHostGetDevicePointer(&alias, device, 0));
  SHOW(cudaHostGetDevicePointer(&alias, pinned, 1));
  SHOW(cudaMemcpy(device, plain, 1001, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(plain, device + 1, 1000, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(pinned + 1, device, 1000, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(plain, device, 8, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, plain, 8, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(device, plain, 8, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(plain, device, 8, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(device, plain, 8, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(plain, device, 8, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(device, device + 16, 8, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, device + 16, 8, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(plain, plain + 16, 8, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(plain, plain + 16, 8, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(pinned, device, 8, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, pinned, 8, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(device, pinned, 8, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(device, nullptr, 8, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(nullptr, device, 8, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy2D(device, 10, plain, 20, 16, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(device, 20, plain, 10, 16, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(device, 10, plain, 10, 16, 1, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(device, 500, plain, 16, 16, 3, cudaMemcpyHostToDevice));
  SHOW(cudaMemset(device, 0, 1001));
  SHOW(cudaMemset(plain, 0, 8));
  SHOW(cudaMemset(pinned, 0, 8));
  SHOW(cudaMemset(nullptr, 0, 0));
  SHOW(cudaMemset2D(device, 10, 0, 16, 4));
  SHOW(cudaFree(device + 1));
  SHOW(cudaFree(plain));
  SHOW(cudaFreeHost(device));
  SHOW(cudaFreeHost(plain));
  SHOW(cudaFreeHost(nullptr));
  SHOW(cudaHostRegister(plain, 100, 0));
  SHOW(cudaHostRegister(plain + 50, 100, 0));
  SHOW(cudaHostRegister(plain + 200, 100, 0));
  SHOW(cudaHostRegister(pinned, 100, 0));
  SHOW(cudaHostRegister(plain + 4096, 0, 0));
  SHOW(cudaHostUnregister(plain + 1));
  SHOW(cudaHostUnregister(plain));
  SHOW(cudaHostUnregister(plain + 200));
  SHOW(cudaHostUnregister(plain));
  SHOW(cudaFree(pinned));
  SHOW(cudaFree(second));
  SHOW(cudaFree(second));
  SHOW(cudaMemcpy(second, plain, 1, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(plain, second, 1, cudaMemcpyDeviceToHost));
  for (size_t width : {1, 512, 513, 5000}) {
    cudaMallocPitch(&second, &pitch, width, 3);
    printf("width %zu has pitch %zu\n", width, pitch);
    cudaFree(second);
  }
  SHOW(cudaMemcpyToSymbol(counter, plain, 17));
  SHOW(cudaMemcpyToSymbol(counter, plain, 8, 9));
  SHOW(cudaMemcpyToSymbol(plain, plain, 4));
  SHOW(cudaMemcpyToSymbol(counter, plain, 4, 0, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpyFromSymbol(plain, counter, 4, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpyToSymbol(table, device, 4, 0, cudaMemcpyDeviceToDevice));
  SHOW(cudaGetSymbolAddress(&alias, plain));
  SHOW(cudaGetSymbolAddress(&alias, table));
  describe("symbol", alias);
  SHOW(cudaFree(alias));
  SHOW(cudaFree(device));
}

static void stream_calls() {
  cudaStream_t stream;
  cudaEvent_t first, second;
  float milliseconds;
  int priority;
  unsigned flags;
  SHOW(cudaStreamCreateWithFlags(&stream, 8));
  SHOW(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -100));
  cudaStreamGetPriority(stream, &priority);
  cudaStreamGetFlags(stream, &flags);
  printf("priority %d, flags %u\n", priority, flags);
  SHOW(cudaStreamDestroy(nullptr));
  SHOW(cudaStreamDestroy(cudaStreamPerThread));
  SHOW(cudaEventCreateWithFlags(&first, 64));
  SHOW(cudaEventCreateWithFlags(&first, cudaEventInterprocess));
  SHOW(cudaEventCreate(&first));
  SHOW(cudaEventCreate(&second));
  SHOW(cudaEventQuery(first));
  SHOW(cudaEventSynchronize(first));
  SHOW(cudaStreamWaitEvent(stream, first));
  SHOW(cudaStreamWaitEvent(stream, first, 8));
  SHOW(cudaEventElapsedTime(&milliseconds, first, second));
  SHOW(cudaEventRecord(nullptr));
  SHOW(cudaEventDestroy(nullptr));
  cudaEventRecord(first, stream);
  pause<<<1, 1, 0, stream>>>(500'000'000);
  cudaEventRecord(second, stream);
  const cudaError_t answers[] = {cudaStreamQuery(stream), cudaEventQuery(second), cudaPeekAtLastError(),
                                 cudaEventElapsedTime(&milliseconds, first, second), cudaPeekAtLastError()};
  for (cudaError_t answer : answers) show("while it runs", answer);
  SHOW(cudaStreamQuery(nullptr));
  SHOW(cudaStreamDestroy(stream));
  SHOW(cudaEventSynchronize(second));
  SHOW(cudaEventElapsedTime(&milliseconds, second, first));
  printf("backwards is negative %d\n", milliseconds < 0);
}

static void function_calls() {
  cudaFuncAttributes found;
  int blocks = -1;
  size_t offset, size;
  const char* name;
  SHOW(cudaFuncGetAttributes(&found, with_shared));
  printf("shared %zu, constant %zu, local %zu, threads %d, registers %d, binary %d, dynamic %d, carveout %d\n",
         found.sharedSizeBytes, found.constSizeBytes, found.localSizeBytes, found.maxThreadsPerBlock, found.numRegs,
         found.binaryVersion, found.maxDynamicSharedSizeBytes, found.preferredShmemCarveout);
  SHOW(cudaFuncGetAttributes(&found, describe));
  SHOW(cudaFuncGetAttributes(&found, static_cast<const void*>(nullptr)));
  SHOW(cudaLaunchKernel(describe, 1, 1, nullptr));
  SHOW(cudaLaunchKernel(bounded, 1, 1, nullptr));
  SHOW(cudaFuncGetName(&name, bounded));
  SHOW(cudaFuncGetParamInfo(reinterpret_cast<const void*>(bounded), 2, &offset, &size));
  printf("%s has %zu bytes at %zu\n", name, size, offset);
  bounded<<<1, 65>>>(0, 0, 0);
  show("over the launch bound", cudaGetLastError());
  with_shared<<<1, 1, 49152 - 3999>>>(nullptr);
  show("static and dynamic over 48 KB", cudaGetLastError());
  SHOW(cudaFuncSetAttribute(with_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 232448 - 3999));
  SHOW(cudaFuncSetAttribute(with_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 232448 - 4000));
  SHOW(cudaFuncSetAttribute(with_shared, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
  SHOW(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 100));
  nothing<<<1, 1, 101>>>();
  show("over a lowered limit", cudaGetLastError());
  for (int threads : {0, 65, 1025}) {
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, threads, 0));
    printf("%d threads: %d blocks\n", threads, blocks);
  }
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 32, 100000));
  printf("%d blocks\n", blocks);
  SHOW(cudaLaunchCooperativeKernel(nothing, 100000, 1024, nullptr));
}

static void show_limit(cudaLimit limit, size_t wanted) {
  size_t granted = 0;
  const cudaError_t status = cudaDeviceSetLimit(limit, wanted);
  cudaDeviceGetLimit(&granted, limit);
  printf("limit %d at %zu: %s, %zu\n", limit, wanted, cudaGetErrorName(status), granted);
  cudaGetLastError();
}

static void limit_calls() {
  for (const cudaLimit limit : {cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize, cudaLimitDevRuntimeSyncDepth,
                                cudaLimitMaxL2FetchGranularity, cudaLimitPersistingL2CacheSize}) {
    show_limit(limit, 1);
    show_limit(limit, 5'000'001);
  }
  show_limit(cudaLimitDevRuntimePendingLaunchCount, 1);
  show_limit(cudaLimitPersistingL2CacheSize, 1 << 30);
  greet<<<1, 1>>>();
  cudaDeviceSynchronize();
  show_limit(cudaLimitPrintfFifoSize, 1 << 20);
  int devices[2] = {};
  char text[5];
  SHOW(cudaSetValidDevices(devices, 2));
  SHOW(cudaDeviceGetPCIBusId(text, sizeof text, 0));
  SHOW(cudaDeviceGetByPCIBusId(devices, "junk"));
}

static void shaped_copies() {
  alignas(4096) static char plain[4096];
  char* device;
  cudaArray_t array;
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<char>();
  cudaMalloc(&device, 4096);
  cudaMalloc3DArray(&array, &channels, {16, 16, 16});
  const auto copy = [&](size_t pitch, size_t ysize, cudaPos position, cudaExtent extent, cudaArray_t from = nullptr) {
    const cudaPitchedPtr rows{from == nullptr ? plain : nullptr, 64, 64, 16};
    const cudaMemcpy3DParms p{from, {}, rows, nullptr, position, {device, pitch, 0, ysize}, extent, cudaMemcpyDefault};
    return cudaMemcpy3D(&p);
  };
  SHOW(copy(16, 4, {}, {32, 2, 2}));
  SHOW(copy(16, 4, {8, 0, 0}, {16, 2, 2}));
  SHOW(copy(16, 4, {}, {32, 1, 1}));
  SHOW(copy(0, 0, {4, 0, 0}, {32, 1, 1}));
  SHOW(copy(16, 4, {}, {16, 5, 2}));
  SHOW(copy(16, 4, {}, {16, 5, 1}));
  SHOW(copy(16, 4, {}, {16, 5, 1}, array));
  SHOW(copy(16, 0, {}, {16, 5, 1}));
  SHOW(copy(16, 4, {0, 3, 0}, {16, 2, 1}));
  SHOW(cudaMemset3D({device, 16, 16, 4}, 1, {16, 5, 1}));
  SHOW(cudaMemset3D({device, 16, 16, 0}, 1, {16, 1, 2}));
  SHOW(cudaMemset3D({device, 16, 16, 0}, 1, {16, 2, 1}));
  SHOW(cudaMemset3D({device, 16, 16, 0}, 1, {16, 1, 1}));
  SHOW(cudaMemcpy2D(device, 0, plain, 0, 16, 1, cudaMemcpyDefault));

  void* to[] = {device, device + 64};
  const void* from[] = {device + 128, device + 128};
  size_t sizes[] = {8, 8};
  cudaMemcpyAttributes settings[2] = {};
  settings[0].srcAccessOrder = settings[1].srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  for (const size_t second : {0, 1, 2}) {
    size_t starts[] = {0, second};
    SHOW(cudaMemcpyBatchAsync(to, from, sizes, 2, settings, starts, 2, cudaStreamPerThread));
  }
  SHOW(cudaHostRegister(plain, sizeof plain, cudaHostRegisterReadOnly));
  SHOW(cudaMemcpy(device, plain, 4, cudaMemcpyDefault));
  SHOW(cudaMemcpy(plain + 8, device, 4, cudaMemcpyDefault));
  SHOW(cudaMemset(plain, 1, 4));
  SHOW(cudaHostUnregister(plain));
  SHOW(cudaMemcpy(plain + 8, device, 4, cudaMemcpyDefault));
}

// Each of these calls only returns once the stream is idle.
static void blocking_calls() {
  char *pinned, *device;
  cudaMallocHost(&pinned, 64);
  cudaMalloc(&device, 64);
  const auto after_a_pause = [](const char* what, auto call) {
    pause<<<1, 1>>>(20'000'000);
    call();
    show(what, cudaStreamQuery(nullptr));
  };
  after_a_pause("within the host", [&] { cudaMemcpyAsync(pinned, pinned + 8, 8, cudaMemcpyDefault); });
  after_a_pause("a new stack limit", [] { cudaDeviceSetLimit(cudaLimitStackSize, 4096); });
  cudaSetDeviceFlags(cudaDeviceSyncMemops);
  after_a_pause("a copy that must block", [&] { cudaMemcpy(device, device + 8, 8, cudaMemcpyDefault); });
  after_a_pause("a fill that must block", [&] { cudaMemset(device, 0, 8); });
}

static void reset_calls() {
  int values[4] = {};
  void* device;
  cudaMalloc(&device, 64);
  cudaMemcpyToSymbol(counter, values, sizeof values);
  cudaSetDevice(-1);
  const cudaError_t reset = cudaDeviceReset();
  printf("reset %s, last error %s\n", cudaGetErrorName(reset), cudaGetErrorName(cudaGetLastError()));
  SHOW(cudaFree(device));
  SHOW(cudaMemcpyFromSymbol(values, counter, sizeof values));
  size_t stack;
  cudaDeviceGetLimit(&stack, cudaLimitStackSize);
  printf("counter is %d again, stack %zu\n", values[3], stack);
}

// Each in a process of its own, since CUDA reads the variable once.
static void visible_devices() {
  for (const char* list : {"", "0,0", " 0x,-1,0", ",0", "GPU-"}) {
    if (fork() == 0) {
      setenv("CUDA_VISIBLE_DEVICES", list, 1);
      int count;
      _exit(cudaGetDeviceCount(&count));
    }
    int status;
    wait(&status);
    printf("visible '%s': %d\n", list, WEXITSTATUS(status));
  }
}

// The wording of the entries and their number for each failure are the driver's own.
static void log_calls() {
  static char text[25600];
  static int heard;
  cudaLogIterator position = 0;
  cudaLogsCallbackHandle listener;
  const auto dump = [&](cudaLogIterator* from, size_t size) {
    const cudaError_t status = cudaLogsDumpToMemory(from, text, &size, 0);
    printf("dump %d: empty %d, begins with an entry %d\n", status, size == 0, size != 0 && text[0] == '[');
  };
  SHOW(cudaLogsCurrent(&position, 0));
  SHOW(cudaLogsRegisterCallback([](void*, cudaLogLevel, char*, size_t) { ++heard; }, nullptr, &listener));
  dump(&position, sizeof text);
  nothing<<<1, 2000>>>();
  SHOW(cudaLogsUnregisterCallback(listener));
  dump(&position, sizeof text);
  printf("heard %d, an error %d, names the size %d\n", heard != 0, strstr(text, "[CUDA][E] ") != nullptr,
         strstr(text, "2000") != nullptr);
  dump(&position, sizeof text);
  for (int i = 0; i < 101; ++i) nothing<<<1, 2000>>>();
  dump(&position, sizeof text);
  dump(nullptr, 10);
  dump(&(position += 1000), sizeof text);
  SHOW(cudaLogsDumpToFile(nullptr, "/dev/null", 0));
  SHOW(cudaLogsDumpToFile(nullptr, "/dev/null/log", 0));
  SHOW(cudaLogsUnregisterCallback(nullptr));
}

static void closed_pages() {
  const size_t page = sysconf(_SC_PAGESIZE);
  char* pages = static_cast<char*>(mmap(nullptr, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  memset(pages, 1, 3 * page);
  mprotect(pages + page, page, PROT_READ);
  mprotect(pages + 2 * page, page, PROT_NONE);
  SHOW(cudaHostRegister(pages, 2 * page, 0));
  SHOW(cudaHostRegister(pages, 3 * page, cudaHostRegisterReadOnly));
  SHOW(cudaHostRegister(pages, 2 * page, cudaHostRegisterReadOnly));
  SHOW(cudaHostUnregister(pages));
}

int main() {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  visible_devices();
  device_calls();
  memory_calls();
  stream_calls();
  function_calls();
  limit_calls();
  shaped_copies();
  blocking_calls();
  log_calls();
  closed_pages();
  reset_calls();
}
