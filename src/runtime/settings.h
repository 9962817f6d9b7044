#pragma once

#include "gpus/model.h"

namespace warpwise::runtime {

constexpr int kMaxDevices = 16;

// What the command passes on in the environment: WARPWISE_GPU, WARPWISE_GPUS and WARPWISE_THREADS.
struct Settings {
  const gpus::Model* model;
  int device_count;  // Those that CUDA_VISIBLE_DEVICES leaves.
  int threads;
  bool launches_block;  // CUDA_LAUNCH_BLOCKING.
};

// Stops the program if a variable makes no sense.
Settings read_settings();

}  // namespace warpwise::runtime
