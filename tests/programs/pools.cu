// Memory pools, stream-ordered allocation and stream attributes.
#include <cstdint>

#include "status.h"

constexpr size_t kMiB = 1 << 20;

__global__ void put(int* cell, int value) { *cell = value; }
__global__ void add_to(int* sum, const int* cell) { *sum += *cell; }

static unsigned long long figure(cudaMemPool_t pool, cudaMemPoolAttr attribute) {
  unsigned long long value = 0;
  MUST(cudaMemPoolGetAttribute(pool, attribute, &value));
  return value;
}

// How much more than it uses a pool reserves is the allocator's own business.
static void describe(const char* when, cudaMemPool_t pool) {
  const auto used = figure(pool, cudaMemPoolAttrUsedMemCurrent);
  const auto reserved = figure(pool, cudaMemPoolAttrReservedMemCurrent);
  printf("%s: used %llu, at most %llu, reserves any %d, enough %d\n", when, used,
         figure(pool, cudaMemPoolAttrUsedMemHigh), reserved != 0, reserved >= used);
}

static cudaMemPool_t make_pool(size_t max_size = 0, cudaMemLocationType where = cudaMemLocationTypeDevice) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {where, 0};
  properties.maxSize = max_size;
  cudaMemPool_t pool = nullptr;
  MUST(cudaMemPoolCreate(&pool, &properties));
  return pool;
}

static void figures(cudaStream_t stream) {
  cudaMemPool_t pool = make_pool();
  for (int attribute = 1; attribute <= 8; ++attribute) printf("%llu ", figure(pool, cudaMemPoolAttr(attribute)));
  void *small, *large, *again;
  MUST(cudaMallocFromPoolAsync(&small, 1000, pool, stream));
  MUST(cudaMallocFromPoolAsync(&large, 3 * kMiB, pool, stream));
  describe("allocated", pool);
  MUST(cudaFreeAsync(large, stream));
  describe("one freed", pool);
  MUST(cudaFreeAsync(small, stream));
  MUST(cudaStreamSynchronize(stream));
  describe("both freed", pool);

  uint64_t value = UINT64_MAX;
  MUST(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &value));
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &value));
  value = 0;
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &value));
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &value));
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowOpportunistic, &value));
  SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttr(99), &value));
  printf("opportunistic %llu\n", figure(pool, cudaMemPoolReuseAllowOpportunistic));
  describe("reset", pool);
  MUST(cudaMallocFromPoolAsync(&large, 2 * kMiB, pool, stream));
  MUST(cudaFreeAsync(large, stream));
  MUST(cudaMallocFromPoolAsync(&again, 2 * kMiB, pool, stream));
  printf("reused %d\n", again == large);
  MUST(cudaFreeAsync(again, stream));
  MUST(cudaStreamSynchronize(stream));
  describe("kept", pool);
  MUST(cudaMemPoolTrimTo(pool, 0));
  describe("trimmed", pool);
  MUST(cudaMemPoolDestroy(pool));
}

static void choosing_pools(cudaStream_t stream) {
  cudaMemPool_t standard, current, own = make_pool(64 * kMiB);
  MUST(cudaDeviceGetDefaultMemPool(&standard, 0));
  SHOW(cudaDeviceGetDefaultMemPool(&current, 99));
  SHOW(cudaMemPoolDestroy(standard));
  MUST(cudaDeviceSetMemPool(0, own));
  int* cell;
  SHOW(cudaMallocAsync(&cell, 200 * kMiB, stream));
  MUST(cudaMallocAsync(&cell, 4096, stream));
  describe("current", own);
  MUST(cudaMemPoolDestroy(own));
  MUST(cudaDeviceGetMemPool(&current, 0));
  printf("the default is back %d\n", current == standard);
  put<<<1, 1, 0, stream>>>(cell, 1);
  SHOW(cudaFreeAsync(cell, stream));

  cudaMemAccessDesc access{{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtNone};
  SHOW(cudaMemPoolSetAccess(standard, &access, 1));
  MUST(cudaMemPoolGetAccess(&access.flags, standard, &access.location));
  printf("access %d\n", access.flags);
  SHOW(cudaMemPoolSetAccess(standard, &access, 1));
  cudaMemPoolProps none{};
  SHOW(cudaMemPoolCreate(&own, &none));

  own = make_pool(0, cudaMemLocationTypeHostNuma);
  MUST(cudaMemPoolSetAccess(own, &access, 1));
  MUST(cudaMallocFromPoolAsync(&cell, 4, own, stream));
  put<<<1, 1, 0, stream>>>(cell, 42);
  MUST(cudaStreamSynchronize(stream));
  if (cell != nullptr) printf("host pool %d\n", *cell);
  MUST(cudaFreeAsync(cell, stream));
  MUST(cudaMemPoolDestroy(own));
}

// Far more than the device has passes through, and the host never waits.
static void churn(cudaStream_t stream) {
  int *sum, *cell, result = 0;
  MUST(cudaMalloc(&sum, sizeof(int)));
  put<<<1, 1, 0, stream>>>(sum, 0);
  for (int round = 0; round < 600; ++round) {
    MUST(cudaMallocAsync(&cell, (1000 - round) * kMiB, stream));
    put<<<1, 1, 0, stream>>>(cell, round);
    add_to<<<1, 1, 0, stream>>>(sum, cell);
    MUST(cudaFreeAsync(cell, stream));
  }
  MUST(cudaMemcpyAsync(&result, sum, sizeof result, cudaMemcpyDeviceToHost, stream));
  SHOW(cudaFreeAsync(sum, stream));
  MUST(cudaStreamSynchronize(stream));
  printf("sum %d\n", result);
  MUST(cudaMallocAsync(&cell, 4, stream));
  SHOW(cudaFree(cell));
  SHOW(cudaMallocAsync(&cell, 0, stream));
  printf("null %d\n", cell == nullptr);
  SHOW(cudaFreeAsync(nullptr, stream));
  SHOW(cudaFreeAsync(&result, stream));
  SHOW(cudaMallocAsync(&cell, size_t{1} << 50, stream));
}

static void stream_attributes(cudaStream_t stream) {
  cudaStream_t other;
  MUST(cudaStreamCreateWithPriority(&other, 0, -2));
  cudaStreamAttrValue value{};
  for (auto id : {cudaStreamAttributePriority, cudaStreamAttributeMemSyncDomainMap, cudaStreamAttributeMemSyncDomain}) {
    value = {};
    MUST(cudaStreamGetAttribute(other, id, &value));
    printf("attribute %d is %d\n", id, value.priority);
  }
  SHOW(cudaStreamGetAttribute(other, cudaLaunchAttributeCooperative, &value));
  void* window;
  MUST(cudaMalloc(&window, 4096));
  value.accessPolicyWindow = {window, 4096, 0.5f, cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
  MUST(cudaStreamSetAttribute(other, cudaStreamAttributeAccessPolicyWindow, &value));
  MUST(cudaStreamCopyAttributes(stream, other));
  value = {};
  MUST(cudaStreamGetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
  printf("window of %zu, ratio %g\n", value.accessPolicyWindow.num_bytes, value.accessPolicyWindow.hitRatio);
  value.priority = -99;
  SHOW(cudaStreamSetAttribute(other, cudaStreamAttributePriority, &value));
  int copied, clamped;
  MUST(cudaStreamGetPriority(stream, &copied));
  MUST(cudaStreamGetPriority(other, &clamped));
  printf("priorities %d %d\n", copied, clamped);
  MUST(cudaFree(window));
  MUST(cudaStreamDestroy(other));
}

static void sharing(cudaStream_t stream) {
  constexpr auto kByFile = cudaMemHandleTypePosixFileDescriptor;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.handleTypes = kByFile;
  properties.location = {cudaMemLocationTypeHost, 0};
  cudaMemPool_t pool, imported;
  SHOW(cudaMemPoolCreate(&pool, &properties));
  properties.location.type = cudaMemLocationTypeDevice;
  MUST(cudaMemPoolCreate(&pool, &properties));
  int file;
  void* block;
  MUST(cudaMemPoolExportToShareableHandle(&file, pool, kByFile, 0));
  MUST(cudaMemPoolImportFromShareableHandle(&imported, reinterpret_cast<void*>(intptr_t{file}), kByFile, 0));
  SHOW(cudaMallocFromPoolAsync(&block, 8, imported, stream));
  SHOW(cudaDeviceSetMemPool(0, imported));
  cudaMemPoolPtrExportData exported;
  cudaIpcMemHandle_t handle;
  MUST(cudaMallocAsync(&block, 8, stream));
  SHOW(cudaMemPoolExportPointer(&exported, block));
  SHOW(cudaIpcGetMemHandle(&handle, block));
  MUST(cudaFreeAsync(block, stream));
  const cudaMemAccessDesc reading{{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtRead};
  SHOW(cudaMemPoolSetAccess(make_pool(0, cudaMemLocationTypeHost), &reading, 1));
  MUST(cudaStreamSynchronize(stream));
}

int main() {
  cudaStream_t stream;
  MUST(cudaStreamCreate(&stream));
  figures(stream);
  choosing_pools(stream);
  churn(stream);
  stream_attributes(stream);
  sharing(stream);
}
