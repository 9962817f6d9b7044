// Lets SHOW and MUST take the calls of the driver API too.
#pragma once

#include <cuda.h>

#include "status.h"

inline void show_status(const char* call, CUresult result) {
  const char* name = "?";
  cuGetErrorName(result, &name);
  printf("%s: %s\n", call, name);
  fflush(stdout);
}

inline void show_failure(const char* call, CUresult result) {
  if (result != CUDA_SUCCESS) show_status(call, result);
}
