// What the CUDA and the OpenCL program share: the launches, their inputs, and the timing.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

// Each kernel of kernels.cl, and its number of threads as a power of two.
// clang-format off
#define WORKLOADS(X) \
  X(sparse_rows, 18) X(pull_ranks, 18) X(expand_frontier, 18) X(binary_search, 19) X(probe_table, 20) \
  X(local_sort, 17) X(merge_runs, 17) X(bitonic_sort, 19) X(block_scan, 22) X(grid_stride, 18) \
  X(clamped_filter, 22) X(row_products, 13) X(global_histogram, 21) X(half_scale, 22) X(fast_functions, 22) \
  X(calls, 20) X(collatz, 17) \
  X(relax_labels, 18) X(padded_rows, 18) X(decision_trees, 17) X(match_length, 22) X(rank_sort, 17) \
  X(nearest_centre, 18) X(normalise_rows, 19) X(random_walk, 18) \
  X(intersect_rows, 17) X(find_roots, 19) X(segment_maxima, 18) X(edit_distance, 17) X(median_of_five, 22) \
  X(resample, 21) X(softmax_rows, 22) X(compact_block, 21) X(hit_spheres, 18) X(checksums, 19) \
  X(step_particles, 20) X(count_in_block, 16) \
  X(scattered_entries, 21) X(relax_distances, 18) X(jump_pointers, 19) X(find_row, 18) X(count_pattern, 17) \
  X(odd_even_sort, 15) X(keep_four_best, 16) X(diffuse_cube, 21) X(filter_tile, 20) X(swing_pendulums, 17) \
  X(mix_hashes, 19) X(dense_layer, 17)
// clang-format on

namespace workloads {

constexpr int kWords = 1 << 22;
constexpr int kThreadsInBlock = 256;

struct Inputs {
  Inputs() {
    uint64_t state = 1;
    for (int i = 0; i < kWords; ++i) {
      state = state * 6364136223846793005 + 1442695040888963407;
      random[i] = state >> 32;
      rising[i] = static_cast<float>(i % (1 << 16)) * 0x1p-16F;
      starts[i] = i == 0 ? 0 : std::min(starts[i - 1] + static_cast<int>(random[i] >> 27), kWords);
    }
  }

  std::vector<uint32_t> random = std::vector<uint32_t>(kWords);
  std::vector<float> rising = std::vector<float>(kWords);
  std::vector<int> starts = std::vector<int>(kWords);
};

// Prints the kernel's name, its best time in seconds after a warm-up, the sum of its output, and a hash of its bits.
// `launch` waits for the kernel. The command line may name the kernels to run.
template <class Device, class Launch>
void measure(const std::vector<std::string>& chosen, const char* name, Device& device, Launch launch) {
  using Clock = std::chrono::steady_clock;
  if (!chosen.empty() && std::count(chosen.begin(), chosen.end(), name) == 0) return;
  std::chrono::duration<double> best = std::chrono::hours(1);
  int rounds = 0;
  for (const auto begin = Clock::now(); rounds < 4 || Clock::now() - begin < std::chrono::milliseconds(400); ++rounds) {
    device.clear_output();
    const auto start = Clock::now();
    launch();
    best = std::min<std::chrono::duration<double>>(best, Clock::now() - start);
  }
  double sum = 0;
  uint64_t hash = 0;
  for (const float value : device.output()) {
    uint32_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    sum += value;
    hash = (hash ^ bits) * 0x100000001B3;
  }
  std::printf("%s %.6f %.9g %016lx\n", name, best.count(), sum, hash);
}

}  // namespace workloads
