#include "runtime/settings.h"

#include <fmt/core.h>
#include <sched.h>

#include <charconv>
#include <set>
#include <thread>

#include "runtime/messages.h"
#include "support/environment.h"
#include "support/text.h"

namespace warpwise::runtime {
namespace {

constexpr int kMaxThreads = 4096;

std::optional<int> to_number(const std::string& text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

int count_from(const char* variable, int otherwise, int most) {
  const std::string text = support::environment_value(variable);
  if (text.empty()) return otherwise;
  const int value = to_number(text).value_or(0);
  if (value < 1 || value > most)
    stop(fmt::format("error: {} is '{}'; give a number from 1 to {}", variable, text, most));
  return value;
}

int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

// As with NVIDIA's driver, the list ends at its first entry that names no device.
int visible_among(int device_count) {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) return device_count;
  std::set<int> visible;
  for (const std::string& entry : support::split(list, ',')) {
    const int index = to_number(entry).value_or(-1);
    if (index < 0 || index >= device_count) break;
    visible.insert(index);
  }
  return static_cast<int>(visible.size());
}

}  // namespace

Settings read_settings() {
  const std::string id = support::environment_value("WARPWISE_GPU");
  const gpus::Model* model = id.empty() ? &gpus::models().front() : gpus::find_model(id);
  if (model == nullptr) stop(fmt::format("error: WARPWISE_GPU is '{}'; `warpwise devices` lists the models", id));
  return {model, visible_among(count_from("WARPWISE_GPUS", 1, kMaxDevices)),
          count_from("WARPWISE_THREADS", usable_cores(), kMaxThreads),
          to_number(support::environment_value("CUDA_LAUNCH_BLOCKING")).value_or(0) != 0};
}

}  // namespace warpwise::runtime
