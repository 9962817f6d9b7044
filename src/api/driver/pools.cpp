// Memory pools and stream-ordered allocation. The structures of the two APIs are laid out alike.
#include "api/driver/entry.h"

using namespace warpwise::api;

static_assert(sizeof(CUmemPoolProps) == sizeof(cudaMemPoolProps) &&
              sizeof(CUmemAccessDesc) == sizeof(cudaMemAccessDesc));

extern "C" {

CUresult cuMemAllocAsync(CUdeviceptr* pointer, size_t size, CUstream stream) {
  return forward_on(stream, cudaMallocAsync, pointer, size, stream);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* pointer, size_t size, CUmemoryPool pool, CUstream stream) {
  return forward_on(stream, cudaMallocFromPoolAsync, pointer, size, pool, stream);
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream) {
  return forward_on(stream, cudaFreeAsync, pointer, stream);
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return forward_anywhere(cudaMemPoolCreate, pool, properties);
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) { return forward_anywhere(cudaMemPoolDestroy, pool); }

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t bytes) { return forward_anywhere(cudaMemPoolTrimTo, pool, bytes); }

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return forward_anywhere(cudaMemPoolGetAttribute, pool, attribute, value);
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return forward_anywhere(cudaMemPoolSetAttribute, pool, attribute, value);
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* location) {
  return forward_anywhere(cudaMemPoolGetAccess, flags, pool, location);
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc* list, size_t count) {
  return forward_anywhere(cudaMemPoolSetAccess, pool, list, count);
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return forward_anywhere(cudaDeviceGetDefaultMemPool, pool, device);
}

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  return forward_anywhere(cudaDeviceGetMemPool, pool, device);
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  return forward_anywhere(cudaDeviceSetMemPool, device, pool);
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  return forward_anywhere(cudaMemGetDefaultMemPool, pool, location, type);
}

CUresult cuMemGetMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  return forward_anywhere(cudaMemGetMemPool, pool, location, type);
}

CUresult cuMemSetMemPool(CUmemLocation* location, CUmemAllocationType type, CUmemoryPool pool) {
  return forward_anywhere(cudaMemSetMemPool, location, type, pool);
}
}
