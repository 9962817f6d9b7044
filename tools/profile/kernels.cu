// Kernels of many shapes, each launched once, on which compare.py holds `warpwise profile` against Nsight Compute.
// With the argument `large` they run long enough to be timed.
#include <cuda_runtime.h>

#include <cstring>

#include "buffer.h"
#include "shared.cuh"

namespace {

struct Problem {
  int side;
  int n = side * side;
  int blocks = n / 256;
  Buffer in = filled(4 * n, [](unsigned i) { return scramble(i) % 1024 / 1024.F; });
  Buffer keys = filled(n, scramble);
  Buffer out = filled(4 * n, [](unsigned) { return 0.F; });
};

void launch_global(const Problem& problem) {
  const auto& [side, n, blocks, in, keys, out] = problem;
  saxpy<<<blocks, 256>>>(in, out);
  saxpy_grid_stride<<<blocks / 64, 256>>>(in, out, n);
  copy_float2_shifted<<<blocks, 256>>>(in, out);
  copy_float4_strided<<<blocks / 4, 256>>>(in, out);
  float4_shared_by_rows<<<blocks, 256>>>(in, out);
  doubles_shared_by_halves<<<blocks, 256>>>(in, out);
  gather<<<blocks, 256>>>(in, out, n);
  scatter<<<blocks, 256>>>(in, out, n);
  every_third_lane<<<blocks, 256>>>(in, out);
  narrow_blocks<<<dim3(side / 6 + 1, side / 7 + 1), dim3(6, 7)>>>(in, out, side);
  rgb_to_grey<<<blocks, 256>>>(in, out);
  stencil_2d<<<dim3(side / 16, side / 16), dim3(16, 16)>>>(in, out, side);
  stencil_3d<<<dim3(side / 128, side / 32), dim3(32, 8)>>>(in, out, side / 4, 16);
  column_sums<<<side / 128, 128>>>(in, out, side);
  row_sums<<<side / 128, 128>>>(in, out, side);
  row_sums_by_warp<<<side / 8, 256>>>(in, out, side);
  ragged_rows<<<blocks / 16, 256>>>(keys, in, out, n);
  histogram_global<<<blocks / 4, 256>>>(keys, out);
  sum_by_atomics<<<blocks / 64, 256>>>(in, out);
  count_by_atomics<<<blocks / 4, 256>>>(keys, out);
  local_table<<<blocks / 4, 256>>>(keys, out);
  constant_by_lane<<<blocks, 256>>>(keys, out);
  mandelbrot<<<blocks / 4, 256>>>(out, side / 2);
  option_prices<<<blocks, 256>>>(in, out);
  polynomial_fp64<<<blocks / 2, 256>>>(in, out);
  greatest_divisors<<<blocks / 4, 256>>>(keys, out);
}

void launch_shared(const Problem& problem) {
  const auto& [side, n, blocks, in, keys, out] = problem;
  const dim3 square(16, 16), squares(side / 16, side / 16);
  transpose_16<<<squares, square>>>(in, out, side);
  transpose_16_padded<<<squares, square>>>(in, out, side);
  transpose_fp64<<<dim3(side / 32, side / 32), dim3(32, 8)>>>(in, out, side);
  transpose_shorts<<<dim3(side / 32, side / 32), dim3(32, 8)>>>(in, out, side);
  scan_tree<<<blocks / 4, 256>>>(in, out);
  scan_tree_padded<<<blocks / 4, 256>>>(in, out);
  const int order = side < 512 ? 128 : 512;
  tiles_2x2<<<dim3(order / 32, order / 32), square>>>(in, out, order);
  tiles_4x4<<<dim3(order / 64, order / 64), square>>>(in, out, order);
  tiles_4x4_odd<<<dim3(order / 64, order / 64), square>>>(in, out, order);
  tiles_8x8<<<dim3(order / 128, order / 128), square>>>(in, out, order);
  tiles_fp64<<<dim3(order / 32, order / 32), square>>>(in, out, order);
  runs_of_3<<<blocks, 256>>>(in, out);
  runs_of_6<<<blocks, 256>>>(in, out);
  runs_of_8<<<blocks, 256>>>(keys, out);
  runs_of_shorts<<<blocks, 256>>>(in, out);
  random_words<<<blocks, 128>>>(out, 1);
  random_doubles<<<blocks, 128>>>(out, 1);
  random_quads<<<blocks, 128>>>(out, {1, 2, 3, 4});
  stencil_1d<<<blocks, 256>>>(in, out);
  convolution_5x5<<<squares, square>>>(in, out, side);
  scan_doubling<<<blocks / 2, 256, 2048>>>(in, out);
  scan_shuffles<<<blocks, 256>>>(in, out);
  sum_by_one_thread<<<blocks, 256, 1024>>>(in, out);
  bitonic_sort<<<blocks / 8, 256>>>(keys, out);
  butterflies<<<blocks / 8, 256>>>(in, out);
  gravity<<<side / 16, 128>>>(in, out, side);
  histogram_shared<<<blocks / 16, 256>>>(keys, out);
  weighted_histogram<<<blocks, 256>>>(keys, out);
  async_copy_and_ldmatrix<<<blocks, 256>>>(in, out);
}

}  // namespace

int main(int argc, char** argv) {
  const Problem problem{argc > 1 && std::strcmp(argv[1], "large") == 0 ? 2048 : 128};
  launch_global(problem);
  launch_shared(problem);
  return cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess;
}
