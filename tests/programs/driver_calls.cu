// The driver API, on its own and beside the runtime API.
#define CUDA_ENABLE_DEPRECATED
#include <cuda.h>
#include <cudaTypedefs.h>

#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <string>
#include <thread>

#include "driver_status.h"

static const std::string kHeader = ".version 8.0\n.target sm_75\n.address_size 64\n";
static const std::string kTwice = R"(.visible .func (.param .b32 result) twice(.param .b32 value) {
  .reg .b32 %r; ld.param.b32 %r, [value]; add.s32 %r, %r, %r; st.param.b32 [result], %r; ret; }
)";
// out[thread] = twice(value) + bias
static const std::string kFill = R"(.visible .global .u32 bias = 1;
.visible .entry fill(.param .u32 value, .param .u64 out) {
  .reg .b32 %r<3>; .reg .b64 %a; .param .b32 given; .param .b32 got;
  ld.param.u32 %r0, [value]; st.param.b32 [given], %r0; call (got), twice, (given); ld.param.b32 %r0, [got];
  ld.global.u32 %r1, [bias]; add.s32 %r0, %r0, %r1;
  ld.param.u64 %a, [out]; mov.u32 %r2, %tid.x; mad.wide.u32 %a, %r2, 4, %a; st.volatile.u32 [%a], %r0; ret; }
)";
static const std::string kWhole = kHeader + kTwice + kFill;

__global__ void seven(int* out) { *out = 7; }

static unsigned word_at(CUdeviceptr address) {
  unsigned word = 0;
  if (const CUresult result = cuMemcpyDtoH(&word, address, 4)) show_status("reading", result);
  return word;
}

static CUfunction load_fill(const void* image = kWhole.c_str()) {
  CUmodule module;
  CUfunction fill = nullptr;
  if (cuModuleLoadData(&module, image) == CUDA_SUCCESS) cuModuleGetFunction(&fill, module, "fill");
  return fill;
}

static CUresult run(CUfunction fill, unsigned value, CUdeviceptr out, unsigned threads = 1) {
  void* arguments[] = {&value, &out};
  return cuLaunchKernel(fill, 1, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr);
}

static void contexts() {
  int count, active;
  unsigned flags;
  CUdeviceptr memory;
  CUcontext primary, again, own, current;
  SHOW(cuDeviceGetCount(&count));
  SHOW(cuInit(1));
  SHOW(cuInit(0));
  SHOW(cuDeviceGet(&count, 99));
  SHOW(cuMemAlloc(&memory, 4));
  SHOW(cuCtxSynchronize());
  SHOW(cuStreamSynchronize(nullptr));
  SHOW(cuCtxPopCurrent(&current));
  SHOW(cuDevicePrimaryCtxRelease(0));
  SHOW(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_YIELD));
  cuDevicePrimaryCtxGetState(0, &flags, &active);
  printf("flags %u, active %d\n", flags, active);
  cuDevicePrimaryCtxRetain(&primary, 0);
  cuDevicePrimaryCtxGetState(0, &flags, &active);
  cuCtxGetCurrent(&current);
  printf("flags %u, active %d, current %d\n", flags, active, current != nullptr);
  cuDevicePrimaryCtxReset(0);
  cuDevicePrimaryCtxRetain(&again, 0);
  printf("same handle after a reset %d\n", again == primary);
  SHOW(cuCtxSetCurrent(primary));
  SHOW(cuCtxCreate(&own, nullptr, 3, 0));
  SHOW(cuCtxCreate(&own, nullptr, 0, 0));
  SHOW(cuMemAlloc(&memory, 4));
  cuPointerGetAttribute(&current, CU_POINTER_ATTRIBUTE_CONTEXT, memory);
  printf("owner %d\n", current == own);
  std::thread([] { SHOW(cuCtxSynchronize()); }).join();
  SHOW(cuCtxPushCurrent(own));
  SHOW(cuCtxDestroy(own));
  SHOW(cuCtxSynchronize());
  cuCtxPopCurrent(nullptr);
  cuCtxGetCurrent(&current);
  printf("back to the primary %d\n", current == primary);
  SHOW(cuPointerGetAttribute(&current, CU_POINTER_ATTRIBUTE_CONTEXT, memory));
}

static void modules(CUdeviceptr out) {
  CUmodule module;
  char log[200] = "stale";
  CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  const std::string broken = kHeader + ".entry broken() { mov.u32 ,; }";
  SHOW(cuModuleLoadDataEx(&module, broken.c_str(), 2, keys, values));
  printf("log filled %d\n", strlen(log) > 10 && reinterpret_cast<size_t>(values[1]) >= strlen(log));
  SHOW(cuModuleLoadData(&module, "neither one thing nor another"));
  SHOW(cuModuleLoadData(&module, nullptr));
  SHOW(cuModuleLoad(&module, "/no/such/file.ptx"));

  CUlibrary library;
  CUkernel kernel;
  CUfunction fill;
  CUdeviceptr bias;
  size_t size, offset;
  SHOW(cuLibraryLoadData(&library, kWhole.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cuLibraryGetKernel(&kernel, library, "twice"));
  SHOW(cuLibraryGetKernel(&kernel, library, "fill"));
  SHOW(cuKernelGetFunction(&fill, kernel));
  SHOW(cuLibraryGetGlobal(&bias, &size, library, "absent"));
  SHOW(cuLibraryGetGlobal(&bias, &size, library, "bias"));
  cuMemsetD32(bias, 100, 1);
  run(fill, 4, out);
  cuFuncGetParamInfo(fill, 1, &offset, &size);
  printf("from a library %u; second parameter at %zu, of %zu\n", word_at(out), offset, size);
  SHOW(cuLibraryUnload(library));

  CUlinkState link;
  void* image;
  std::string caller = kHeader + ".extern .func (.param .b32 result) twice(.param .b32 value);\n" + kFill;
  std::string callee = kHeader + kTwice;
  SHOW(cuLinkCreate(0, nullptr, nullptr, &link));
  for (std::string* unit : {&caller, &callee})
    SHOW(cuLinkAddData(link, CU_JIT_INPUT_PTX, unit->data(), unit->size() + 1, "unit", 0, nullptr, nullptr));
  SHOW(cuLinkComplete(link, &image, &size));
  const std::string copy(static_cast<char*>(image), size);
  SHOW(cuLinkDestroy(link));
  run(load_fill(copy.data()), 5, out);
  printf("linked %u\n", word_at(out));
}

static void launches(CUdeviceptr out) {
  const CUfunction fill = load_fill();
  struct {
    unsigned value;
    CUdeviceptr out;
  } packed{6, out};
  size_t size = sizeof packed;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  void* pointers[] = {&packed.value, &packed.out};
  const CUlaunchConfig config{1, 1, 1, 2, 1, 1, 0, nullptr, nullptr, 0};
  SHOW(cuLaunchKernelEx(&config, fill, nullptr, extra));
  printf("packed %u\n", word_at(out + 4));
  SHOW(cuLaunchKernelEx(&config, fill, pointers, extra));
  SHOW(cuLaunchKernelEx(&config, fill, nullptr, nullptr));
  SHOW(run(fill, 0, out, 1025));
  SHOW(run(nullptr, 0, out));
  SHOW(cuLaunchCooperativeKernel(fill, 2, 1, 1, 1, 1, 1, 0, nullptr, pointers));
  SHOW(cuLaunchCooperativeKernel(fill, 100000, 1, 1, 1, 1, 1, 0, nullptr, pointers));

  int value, blocks, threads;
  SHOW(cuFuncSetAttribute(fill, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 100000));
  SHOW(cuFuncSetAttribute(fill, CU_FUNC_ATTRIBUTE_NUM_REGS, 10));
  for (const int which : {0, 1, 5, 6, 8, 9}) {
    cuFuncGetAttribute(&value, static_cast<CUfunction_attribute>(which), fill);
    printf("attribute %d: %d\n", which, value);
  }
  cuOccupancyMaxPotentialBlockSize(&blocks, &threads, fill, nullptr, 0, 700);
  printf("%d blocks of %d\n", blocks, threads);
  cuOccupancyMaxPotentialBlockSize(&blocks, &threads, fill, [](int n) { return size_t{150} * n; }, 0, 0);
  printf("%d blocks of %d\n", blocks, threads);

  CUfunction from_runtime;
  cudaGetFuncBySymbol(&from_runtime, reinterpret_cast<const void*>(seven));
  SHOW(cuLaunchKernel(from_runtime, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers + 1, nullptr));
  printf("the runtime's kernel %u, its last error %d\n", word_at(out), cudaGetLastError());
}

static void memory() {
  CUdeviceptr rows, start;
  size_t pitch, size;
  SHOW(cuMemAlloc(&rows, 0));
  SHOW(cuMemAllocPitch(&rows, &pitch, 16, 4, 3));
  SHOW(cuMemAllocPitch(&rows, &pitch, 16, 4, 4));
  SHOW(cuMemsetD2D16(rows, pitch, 0x0102, 8, 4));
  SHOW(cuMemsetD8(rows + pitch + 4, 9, 2));
  SHOW(cuMemsetD32(rows + 1, 0, 1));
  SHOW(cuMemFree(rows + 4));
  cuMemGetAddressRange(&start, &size, rows + 5);
  printf("range %d of %zu\n", start == rows, size);
  SHOW(cuMemGetAddressRange(&start, &size, 4096));

  unsigned host[2][2] = {};
  CUDA_MEMCPY2D flat{};
  flat.srcMemoryType = CU_MEMORYTYPE_DEVICE, flat.srcDevice = rows, flat.srcPitch = pitch;
  flat.dstMemoryType = CU_MEMORYTYPE_HOST, flat.dstHost = host, flat.dstPitch = 8;
  flat.srcXInBytes = 4, flat.srcY = 1, flat.WidthInBytes = 8, flat.Height = 2;
  SHOW(cuMemcpy2D(&flat));
  printf("%08x %08x %08x\n", host[0][0], host[0][1], host[1][0]);
  flat.dstPitch = 4;
  SHOW(cuMemcpy2D(&flat));
  flat.dstPitch = 0, flat.srcY = 0;
  SHOW(cuMemcpy2D(&flat));
  printf("without a pitch %08x %08x\n", host[0][0], host[1][0]);
  flat.dstPitch = 8, flat.dstXInBytes = 4;
  SHOW(cuMemcpy2D(&flat));
  CUDA_MEMCPY3D box{};
  box.srcMemoryType = CU_MEMORYTYPE_HOST, box.srcHost = host, box.srcPitch = 4, box.srcHeight = 2;
  box.dstMemoryType = CU_MEMORYTYPE_DEVICE, box.dstDevice = rows, box.dstPitch = pitch, box.dstHeight = 2;
  box.dstZ = 1, box.WidthInBytes = 4, box.Height = 2, box.Depth = 1;
  SHOW(cuMemcpy3DAsync(&box, nullptr));
  printf("%08x\n", word_at(rows + 2 * pitch));

  void* pinned;
  cuMemAllocHost(&pinned, 64);
  for (const CUdeviceptr address : {rows, CUdeviceptr(pinned), CUdeviceptr(host)}) {
    unsigned type = 9, managed = 9;
    int device = 9;
    void* on_host = &type;
    CUpointer_attribute which[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_HOST_POINTER};
    void* results[] = {&type, &managed, &device, &on_host};
    SHOW(cuPointerGetAttributes(4, which, results, address));
    printf("type %u, managed %u, device %d, on the host %d\n", type, managed, device, CUdeviceptr(on_host) == address);
  }
}

static void kinds_of_pointer(CUdeviceptr plain) {
  CUdeviceptr pooled;
  CUmemoryPool pool;
  MUST(cuMemAllocAsync(&pooled, 64, nullptr));
  MUST(cuDeviceGetDefaultMemPool(&pool, 0));
  for (const CUdeviceptr address : {plain, pooled}) {
    CUcontext context;
    CUmemoryPool owner;
    unsigned shareable = 9;
    unsigned long long handle_types = 9;
    CUpointer_attribute which[] = {CU_POINTER_ATTRIBUTE_CONTEXT, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
                                   CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
                                   CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES};
    void* results[] = {&context, &owner, &shareable, &handle_types};
    MUST(cuPointerGetAttributes(4, which, results, address));
    printf("context %d, pool %d, shareable %u, handle types %llu\n", context != nullptr, owner == pool, shareable,
           handle_types);
  }
}

static void streams() {
  CUstream stream;
  CUevent event;
  CUcontext context, current;
  int calls = 0;
  cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  cuEventCreate(&event, 0);
  cuLaunchHostFunc(stream, [](void* count) { *static_cast<int*>(count) += 1; }, &calls);
  cuStreamAddCallback(stream, [](CUstream, CUresult, void* count) { *static_cast<int*>(count) *= 10; }, &calls, 0);
  cuEventRecord(event, stream);
  std::thread([&] {
    SHOW(cuEventSynchronize(event));
    SHOW(cuStreamQuery(stream));
    cuCtxGetCurrent(&current);
    printf("calls %d, context on a new thread %d\n", calls, current != nullptr);
  }).join();
  cuStreamGetCtx(stream, &context);
  cuCtxGetCurrent(&current);
  printf("the stream's context %d\n", context == current);
  CUgreenCtx green = reinterpret_cast<CUgreenCtx>(&calls);
  SHOW(cuStreamGetGreenCtx(stream, &green));
  SHOW(cuDeviceGetExecAffinitySupport(&calls, CU_EXEC_AFFINITY_TYPE_SM_COUNT, 0));
  printf("green context %d, affinity %d\n", green != nullptr, calls);
}

static void procedures() {
  const auto find = [](const char* name, int version, int flags = 0) {
    void* function = nullptr;
    auto status = static_cast<CUdriverProcAddressQueryResult>(3);
    const CUresult result = cuGetProcAddress(name, &function, version, flags, &status);
    printf("%s %d: result %d, status %d, found %d\n", name, version, result, status, function != nullptr);
    return function;
  };
  find("cuNothing", 12000);
  find("cuMemAlloc_v2", 12000);
  find("cuLibraryLoadData", 11000);
  find("cuMemAlloc", 99000);
  printf("newest %d\n", find("cuCtxCreate", 13000) == reinterpret_cast<void*>(cuCtxCreate));
  printf("older %d\n", find("cuCtxCreate", 12000) == reinterpret_cast<void*>(cuCtxCreate));
  unsigned long long legacy, own, named;
  reinterpret_cast<PFN_cuStreamGetId_v12000>(find("cuStreamGetId", 12000))(nullptr, &legacy);
  reinterpret_cast<PFN_cuStreamGetId_v12000>(find("cuStreamGetId", 12000, 2))(nullptr, &own);
  cuStreamGetId(CU_STREAM_PER_THREAD, &named);
  printf("per-thread stream %d %d\n", legacy == named, own == named);
  void* function = nullptr;
  int warp = 0;
  cudaGetDriverEntryPointByVersion("cuDeviceGetAttribute", &function, 12000, cudaEnableDefault);
  reinterpret_cast<PFN_cuDeviceGetAttribute_v2000>(function)(&warp, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0);
  printf("through the runtime %d\n", warp);
}

// Pages 0 and 2 of the range are the same memory.
static void virtual_memory() {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t page;
  CUdeviceptr range;
  CUmemGenericAllocationHandle first, second, retained;
  unsigned long long flags;
  cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  printf("page %zu\n", page);
  SHOW(cuMemCreate(&first, 100, &properties, 0));
  SHOW(cuMemCreate(&first, page, &properties, 0));
  SHOW(cuMemCreate(&second, page, &properties, 0));
  SHOW(cuMemAddressReserve(&range, 4 * page, 0, 0, 0));
  for (const int i : {0, 1, 2}) SHOW(cuMemMap(range + i * page, page, 0, i == 1 ? second : first, 0));
  SHOW(cuMemMap(range, page, 0, second, 0));
  SHOW(cuMemsetD8(range, 0, 4));
  SHOW(cuMemSetAccess(range, 4 * page, &access, 1));
  SHOW(cuMemSetAccess(range, 3 * page, &access, 1));
  cuMemGetAccess(&flags, &properties.location, range + page);
  cuMemRetainAllocationHandle(&retained, reinterpret_cast<void*>(range + 2 * page));
  printf("access %llu, same handle %d\n", flags, retained == first);
  for (const auto handle : {first, second, retained}) SHOW(cuMemRelease(handle));
  SHOW(cuMemsetD32(range, 3, page / 2));
  SHOW(run(load_fill(), 10, range + 2 * page - 4, 2));
  printf("%u %u %u\n", word_at(range), word_at(range + 4), word_at(range + 2 * page - 4));
  SHOW(cuMemUnmap(range + page, page));
  SHOW(cuMemsetD8(range + page, 0, 4));
  printf("%u %u\n", word_at(range), word_at(range + 2 * page));
  SHOW(cuMemAddressFree(range, 4 * page));
  for (const int i : {0, 2}) SHOW(cuMemUnmap(range + i * page, page));
  SHOW(cuMemAddressFree(range, 4 * page));
}

static void edges_of_mappings() {
  constexpr size_t kPage = 2 << 20;
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr range, start;
  CUmemGenericAllocationHandle two_pages;
  size_t size;
  MUST(cuMemCreate(&two_pages, 2 * kPage, &properties, 0));
  MUST(cuMemAddressReserve(&range, 8 * kPage, 0, 0, 0));
  SHOW(cuMemMap(range, kPage, 0, two_pages, 0));
  SHOW(cuMemMap(range, kPage, kPage, two_pages, 0));
  for (const int i : {0, 2}) MUST(cuMemMap(range + i * kPage, 2 * kPage, 0, two_pages, 0));
  MUST(cuMemSetAccess(range, 4 * kPage, &access, 1));
  MUST(cuMemGetAddressRange(&start, &size, range + 3 * kPage));
  printf("mapped: %zu pages from %llu\n", size / kPage, (start - range) / kPage);
  MUST(cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, range + 3 * kPage));
  MUST(cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, range + 3 * kPage));
  printf("reserved: %zu pages from %llu\n", size / kPage, (start - range) / kPage);
  SHOW(cuMemUnmap(range, kPage));
  SHOW(cuMemUnmap(range, 8 * kPage));
  SHOW(cuMemAddressFree(range, 8 * kPage));
}

static void settings(CUdeviceptr memory) {
  unsigned flag = 2;
  SHOW(cuPointerSetAttribute(&flag, CU_POINTER_ATTRIBUTE_IS_MANAGED, memory));
  SHOW(cuPointerSetAttribute(&flag, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, memory + 8));
  MUST(cuPointerGetAttribute(&flag, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, memory));
  CUdevprop properties;
  MUST(cuDeviceGetProperties(&properties, 0));
  printf("always synchronous %u, warp %d, grid %d\n", flag, properties.SIMDWidth, properties.maxGridSize[1]);

  constexpr auto kShared = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  CUlibrary library;
  CUkernel kernel;
  CUfunction function;
  int of_function, of_kernel;
  MUST(cuLibraryLoadData(&library, kWhole.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cuLibraryGetManaged(&memory, nullptr, library, "bias"));
  SHOW(cuLibraryGetGlobal(nullptr, nullptr, library, "bias"));
  MUST(cuLibraryGetKernel(&kernel, library, "fill"));
  MUST(cuKernelGetFunction(&function, kernel));
  MUST(cuFuncSetAttribute(function, kShared, 1000));
  MUST(cuKernelSetAttribute(kShared, 2000, kernel, 0));
  MUST(cuFuncGetAttribute(&of_function, kShared, function));
  MUST(cuKernelGetAttribute(&of_kernel, kShared, kernel, 0));
  printf("the function has %d, the kernel %d\n", of_function, of_kernel);
}

static void attached_contexts() {
  CUcontext own, attached;
  MUST(cuCtxCreate(&own, nullptr, 0, 0));
  SHOW(cuCtxAttach(&attached, 1));
  SHOW(cuCtxAttach(&attached, 0));
  for (int i = 0; i < 2; ++i) {
    SHOW(cuCtxDetach(attached));
    MUST(cuCtxGetCurrent(&attached));
    printf("still current %d\n", attached == own);
  }
}

int main() {
  CUdeviceptr out;
  setvbuf(stdout, nullptr, _IOLBF, 0);
  contexts();
  cuMemAlloc(&out, 64);
  modules(out);
  launches(out);
  memory();
  kinds_of_pointer(out);
  streams();
  procedures();
  virtual_memory();
  edges_of_mappings();
  settings(out);
  attached_contexts();
}
