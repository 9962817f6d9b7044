// Memory, events and pools that are shared between processes.
#include <bit>

#include "api/driver/entry.h"

using namespace warpwise::api;

extern "C" {

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  return forward_to(cudaIpcGetMemHandle, handle, address);
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  return forward_to(cudaIpcOpenMemHandle, address, std::bit_cast<cudaIpcMemHandle_t>(handle), flags);
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  return cuIpcOpenMemHandle_v2(address, handle, flags);
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) { return forward_to(cudaIpcCloseMemHandle, address); }

CUresult cuIpcGetEventHandle(CUipcEventHandle* handle, CUevent event) {
  return forward_anywhere(cudaIpcGetEventHandle, handle, event);
}

CUresult cuIpcOpenEventHandle(CUevent* event, CUipcEventHandle handle) {
  return forward_to(cudaIpcOpenEventHandle, event, std::bit_cast<cudaIpcEventHandle_t>(handle));
}

CUresult cuMemPoolExportToShareableHandle(void* descriptor, CUmemoryPool pool, CUmemAllocationHandleType type,
                                          unsigned long long flags) {
  return forward_anywhere(cudaMemPoolExportToShareableHandle, descriptor, pool, type, flags);
}

CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool* pool, void* descriptor, CUmemAllocationHandleType type,
                                            unsigned long long flags) {
  return forward_anywhere(cudaMemPoolImportFromShareableHandle, pool, descriptor, type, flags);
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData* data, CUdeviceptr address) {
  return forward_to(cudaMemPoolExportPointer, data, address);
}

CUresult cuMemPoolImportPointer(CUdeviceptr* address, CUmemoryPool pool, CUmemPoolPtrExportData* data) {
  return forward_to(cudaMemPoolImportPointer, address, pool, data);
}
}
