// Workloads that are too large to watch whole, for comparing the time of `profile` with that of `run`, and a sample's
// figures with exact ones. The arguments are the workload's name and its size. It prints a checksum.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "buffer.h"

constexpr int kTile = 16;

__global__ void naive(const float* a, const float* b, float* c, int n) {
  const int x = blockIdx.x * kTile + threadIdx.x, y = blockIdx.y * kTile + threadIdx.y;
  if (x >= n || y >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[y * n + k] * b[k * n + x];
  c[y * n + x] = sum;
}

__global__ void tiled(const float* a, const float* b, float* c, int n) {
  __shared__ float left[kTile][kTile], right[kTile][kTile];
  const int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * kTile + tx, y = blockIdx.y * kTile + ty;
  float sum = 0;
  for (int base = 0; base < n; base += kTile) {
    left[ty][tx] = y < n && base + tx < n ? a[y * n + base + tx] : 0;
    right[ty][tx] = x < n && base + ty < n ? b[(base + ty) * n + x] : 0;
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += left[ty][k] * right[k][tx];
    __syncthreads();
  }
  if (x < n && y < n) c[y * n + x] = sum;
}

__global__ void relax(const float* in, float* out, int n, int step) {
  const int x = blockIdx.x * kTile + threadIdx.x, y = blockIdx.y * kTile + threadIdx.y, i = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) out[i] = (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]) / 4 + step % 2;
}

__global__ void attract(const float* places, float* out, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int j = 0; j < count; ++j) sum += rsqrtf((places[j] - places[i]) * (places[j] - places[i]) + 1);
  out[i] = sum;
}

// Its blocks differ in their work.
__global__ void mandelbrot(float* out, int n) {
  const int column = blockIdx.x * kTile + threadIdx.x, row = blockIdx.y * kTile + threadIdx.y;
  int steps = 0;
  for (float x = 0, y = 0; steps < 500 && x * x + y * y < 4; ++steps) {
    const float next = x * x - y * y + 3.F * column / n - 2;
    y = 2 * x * y + 3.F * row / n - 1.5F;
    x = next;
  }
  if (column < n && row < n) out[row * n + column] = steps;
}

// The naive product again, in clusters of two blocks.
void launch_in_pairs(dim3 grid, dim3 block, const float* a, const float* b, float* c, int n) {
  cudaLaunchAttribute pairs{};
  pairs.id = cudaLaunchAttributeClusterDimension;
  pairs.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{dim3((grid.x + 1) / 2 * 2, grid.y), block, 0, nullptr, &pairs, 1};
  cudaLaunchKernelEx(&config, naive, a, b, c, n);
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const std::string name = argv[1];
  const int n = std::atoi(argv[2]), launches = argc > 3 ? std::atoi(argv[3]) : 1;
  const auto digit = [](unsigned i) { return i % 7 * 1.F; };
  const Buffer first = filled(n * n, digit), second = filled(n * n, digit), third = filled(n * n, digit);
  float *in = first, *out = third;
  const dim3 block(kTile, kTile), grid((n + kTile - 1) / kTile, (n + kTile - 1) / kTile);
  for (int step = 0; step < launches; ++step) {
    if (name == "naive") naive<<<grid, block>>>(in, second, out, n);
    if (name == "clustered") launch_in_pairs(grid, block, in, second, out, n);
    if (name == "tiled") tiled<<<grid, block>>>(in, second, out, n);
    if (name == "attract") attract<<<n * n / 256, 256>>>(in, out, n * n);
    if (name == "mandelbrot") mandelbrot<<<grid, block>>>(out, n);
    if (name == "relax") std::swap(in, out), relax<<<grid, block>>>(in, out, n, step);
  }
  std::vector<float> result(n * n);
  cudaMemcpy(result.data(), out, result.size() * sizeof(float), cudaMemcpyDeviceToHost);
  double sum = 0;
  for (const float value : result) sum += value;
  printf("checksum %.17g\n", sum);
  return cudaGetLastError() != cudaSuccess;
}
