// Managed memory, two devices, and streams that must really overlap. The expected output is reasoned, not recorded.
// gpu: no
// flags: -rdc=true
// environment: WARPWISE_GPUS=3 CUDA_VISIBLE_DEVICES=2,GPU-77617270-7769-7365-2067-707500000000,7,1 WARPWISE_THREADS=1
#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <initializer_list>

#define SHOW(...) printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(__VA_ARGS__))

__managed__ int shared_by_all = 5;
__device__ int one_on_each = 7;

__global__ void add(int* cell, int amount) { *cell += amount; }
__global__ void add_own() { shared_by_all += one_on_each++; }
__global__ void wait_for(volatile int* flag, int value) {
  while (*flag != value) {
  }
}
__global__ void set(volatile int* flag, int value) { *flag = value; }

__global__ void fill_and_copy(int* cell) {
  cudaMemsetAsync(cell, 0, sizeof *cell);
  add<<<1, 1>>>(cell, 3);
  cudaMemcpyAsync(&shared_by_all, cell, sizeof *cell, cudaMemcpyDeviceToDevice);
}

// Each call reads what the one before has written, in a cube of 2 by 2 by 2 bytes.
__global__ void fill_and_copy_rows(char* cube) {
  cudaMemset3DAsync({cube, 2, 2, 2}, 'a', {2, 2, 2});
  cudaMemset2DAsync(cube, 2, 'b', 1, 2);
  cudaMemcpy2DAsync(cube + 4, 1, cube, 2, 1, 2, cudaMemcpyDeviceToDevice);
  cudaMemcpy3DParms corner{};
  corner.srcPtr = corner.dstPtr = {cube, 2, 2, 2};
  corner.dstPos = {1, 1, 0};
  corner.extent = {1, 1, 2};
  corner.kind = cudaMemcpyDeviceToDevice;
  cudaMemcpy3DAsync(&corner);
}

static void managed_memory() {
  int* cell;
  cudaMallocManaged(&cell, sizeof *cell);
  *cell = shared_by_all;
  for (const int device : {0, 1, 0}) {
    cudaSetDevice(device);
    add<<<1, 1>>>(cell, 1);
    add_own<<<1, 1>>>();
    cudaDeviceSynchronize();
  }
  printf("5 + 3 is %d, 5 + 7 + 7 + 8 is %d\n", *cell, shared_by_all);
  SHOW(cudaMemPrefetchAsync(cell, sizeof *cell, {cudaMemLocationTypeDevice, 1}, 0));
  SHOW(cudaMemPrefetchAsync(cell, sizeof *cell, {cudaMemLocationTypeDevice, 2}, 0));
  SHOW(cudaStreamAttachMemAsync(nullptr, cell, 0, cudaMemAttachSingle));
  fill_and_copy<<<1, 1>>>(cell);
  cudaFree(cell);
  printf("0 + 3 is %d\n", shared_by_all);
  char* cube;
  cudaMallocManaged(&cube, 8);
  fill_and_copy_rows<<<1, 1>>>(cube);
  cudaDeviceSynchronize();
  printf("babbbbab is %.8s\n", cube);
  cudaFree(cube);
}

static void print_hints(const char* what, const char* start, size_t size) {
  int read_mostly, preferred, prefetched, accessors[3];
  void* results[] = {&read_mostly, &preferred, &prefetched, accessors};
  size_t sizes[] = {4, 4, 4, sizeof accessors};
  cudaMemRangeAttribute attributes[] = {cudaMemRangeAttributeReadMostly, cudaMemRangeAttributePreferredLocation,
                                        cudaMemRangeAttributeLastPrefetchLocation, cudaMemRangeAttributeAccessedBy};
  if (cudaMemRangeGetAttributes(results, sizes, attributes, 4, start, size) != cudaSuccess) return;
  printf("%s: read mostly %d, preferred %d, prefetched %d, accessed by %d %d %d\n", what, read_mostly, preferred,
         prefetched, accessors[0], accessors[1], accessors[2]);
}

// A hint holds for whole pages, and reads back only for a range that has it throughout.
static void managed_hints() {
  constexpr size_t kHalf = 1 << 20;
  cudaMemLocation host{cudaMemLocationTypeHost, 0}, second{cudaMemLocationTypeDevice, 1};
  char* memory;
  cudaMallocManaged(&memory, 2 * kHalf);
  cudaMemAdvise(memory, 2 * kHalf, cudaMemAdviseSetAccessedBy, second);
  cudaMemAdvise(memory, kHalf, cudaMemAdviseSetAccessedBy, host);
  cudaMemAdvise(memory, kHalf - 1, cudaMemAdviseSetReadMostly, {});
  cudaMemAdvise(memory, 2 * kHalf, cudaMemAdviseSetPreferredLocation, second);
  cudaMemAdvise(memory + kHalf, kHalf, cudaMemAdviseUnsetPreferredLocation, {});
  void* halves[] = {memory, memory + kHalf};
  size_t sizes[] = {kHalf, kHalf}, start = 0;
  cudaMemPrefetchBatchAsync(halves, sizes, 2, &host, &start, 1, 0, cudaStreamPerThread);
  print_hints("first half", memory, kHalf);
  print_hints("all", memory, 2 * kHalf);
  SHOW(cudaMemRangeGetAttribute(&start, 8, cudaMemRangeAttributeReadMostly, memory, kHalf));
  cudaFree(memory);
  cudaMallocManaged(&memory, 2 * kHalf);
  print_hints("new", memory, kHalf);
  cudaFree(memory);
}

// With one worker thread, each of these hangs unless a kernel that waits lets the others run.
static void overlapping_streams() {
  int* flag;
  cudaStream_t first, second;
  cudaMallocHost(&flag, sizeof *flag);
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  *flag = 0;
  wait_for<<<1, 1, 0, first>>>(flag, 1);
  SHOW(cudaStreamQuery(first));
  SHOW(cudaStreamQuery(nullptr));
  set<<<1, 1, 0, second>>>(flag, 1);
  SHOW(cudaStreamSynchronize(first));
  wait_for<<<1, 1, 0, first>>>(flag, 2);
  cudaLaunchHostFunc(first, [](void*) { SHOW(cudaDeviceSynchronize()); }, nullptr);
  std::atomic_ref(*flag) = 2;
  cudaDeviceSynchronize();
  cudaStreamDestroy(second);
  SHOW(cudaStreamQuery(second));
}

// One stream waits for a word under each condition in turn. Another writes one that does not meet it, then one that
// does.
static void waiting_for_values() {
  struct Case {
    unsigned condition, value, too_early, enough;
  };
  cudaStream_t waiter, writer;
  unsigned* word;
  cudaStreamCreate(&waiter);
  cudaStreamCreate(&writer);
  cudaMallocHost(&word, 2 * sizeof(uint64_t));
  const auto address = reinterpret_cast<CUdeviceptr>(word);
  for (const Case& each : {Case{CU_STREAM_WAIT_VALUE_GEQ, ~0U, ~1U, 3}, Case{CU_STREAM_WAIT_VALUE_EQ, 5, 6, 5},
                           Case{CU_STREAM_WAIT_VALUE_AND, 6, 9, 2}, Case{CU_STREAM_WAIT_VALUE_NOR, ~3U, 3, 1}}) {
    *word = each.too_early;
    cuStreamWaitValue32(waiter, address, each.value, each.condition);
    usleep(2000);
    const cudaError_t before = cudaStreamQuery(waiter);
    cuStreamWriteValue32(writer, address, each.enough, 0);
    printf("condition %u: %s, then %d\n", each.condition, cudaGetErrorName(before), cudaStreamSynchronize(waiter));
    cudaStreamSynchronize(writer);
  }

  CUstreamBatchMemOpParams batch[2] = {};
  batch[0].waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_64, address, {.value64 = 1ULL << 40}, CU_STREAM_WAIT_VALUE_EQ, 0};
  batch[1].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, address + 8, {42}, 0, 0};
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(waiter, cudaStreamCaptureModeGlobal);
  cuStreamBatchMemOp(waiter, 2, batch, 0);
  cudaStreamEndCapture(waiter, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, waiter);
  SHOW(cudaStreamQuery(waiter));
  cuStreamWriteValue64(writer, address, 1ULL << 40, 0);
  cudaDeviceSynchronize();
  printf("the graph wrote %u; a misaligned word gives %d\n", word[2], cuStreamWriteValue64(writer, address + 4, 0, 0));
}

static void pools_ignore_peers() {
  cudaMemPool_t pool;
  void* block;
  cudaDeviceGetDefaultMemPool(&pool, 1);
  cudaMallocFromPoolAsync(&block, 4 << 20, pool, nullptr);
  const cudaMemAccessDesc access{{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
  for (const bool is_given : {false, true}) {
    if (is_given) cudaMemPoolSetAccess(pool, &access, 1);
    cudaPointerAttributes found;
    cudaPointerGetAttributes(&found, block);
    printf("a peer's pool, given access %d, has a device pointer %d\n", is_given, found.devicePointer != nullptr);
  }
  cudaFreeAsync(block, nullptr);
}

static void peers() {
  int *far, *near;
  int value = 40;
  cudaSetDevice(1);
  cudaMalloc(&far, sizeof value);
  cudaMemcpy(far, &value, sizeof value, cudaMemcpyHostToDevice);
  cudaSetDevice(0);
  cudaMalloc(&near, sizeof value);
  cudaPointerAttributes found;
  cudaPointerGetAttributes(&found, far);
  printf("a stranger's memory has a device pointer %d\n", found.devicePointer != nullptr);
  SHOW(cudaDeviceEnablePeerAccess(1, 0));
  SHOW(cudaDeviceEnablePeerAccess(1, 0));
  pools_ignore_peers();
  add<<<1, 1>>>(far, 2);
  SHOW(cudaMemcpyPeer(near, 0, far, 1, sizeof value));
  cudaMemcpy(&value, near, sizeof value, cudaMemcpyDeviceToHost);
  printf("40 + 2 is %d\n", value);
  // A copy between devices follows the work of the other one too.
  cudaSetDevice(1);
  cudaLaunchHostFunc(nullptr, [](void*) { usleep(20000); }, nullptr);
  add<<<1, 1>>>(far, 1);
  cudaSetDevice(0);
  cudaMemcpy(near, far, sizeof value, cudaMemcpyDefault);
  cudaMemcpy(&value, near, sizeof value, cudaMemcpyDeviceToHost);
  printf("42 + 1 is %d\n", value);
  SHOW(cudaDeviceDisablePeerAccess(1));
  add<<<1, 1>>>(far, 2);
  SHOW(cudaDeviceSynchronize());
  cudaSetDevice(1);
  SHOW(cudaDeviceSynchronize());
}

static void after_a_fork() {
  fflush(stdout);
  const pid_t child = fork();
  if (child == 0) _exit(cudaDeviceSynchronize());
  int status = 0;
  waitpid(child, &status, 0);
  SHOW(static_cast<cudaError_t>(WEXITSTATUS(status)));
}

// Made before main, so it is destroyed after the program's kernels have been unregistered.
static struct Buffer {
  ~Buffer() { SHOW(cudaFree(memory)); }
  void* memory = nullptr;
} buffer;

static void visible_cards() {
  int count = 0;
  cudaGetDeviceCount(&count);
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, device);
    printf("device %d is card %d\n", device, properties.uuid.bytes[15]);
  }
}

int main() {
  visible_cards();
  managed_memory();
  managed_hints();
  overlapping_streams();
  waiting_for_values();
  peers();
  after_a_fork();
  cudaMalloc(&buffer.memory, 1);
}
