#pragma once

#include <cuda_runtime.h>

#include <vector>

// Device memory that a kernel may take as an array of anything.
struct Buffer {
  template <class T>
  operator T*() const {
    return static_cast<T*>(data);
  }

  void* data;
};

// Element i is make(i).
template <class Make>
Buffer filled(unsigned count, Make make) {
  std::vector<decltype(make(0))> values(count);
  for (unsigned i = 0; i < count; ++i) values[i] = make(i);
  Buffer buffer{};
  cudaMalloc(&buffer.data, count * sizeof values[0]);
  cudaMemcpy(buffer.data, values.data(), count * sizeof values[0], cudaMemcpyHostToDevice);
  return buffer;
}
