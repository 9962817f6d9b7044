#include "check/progress.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <span>
#include <string_view>
#include <utility>

namespace warpwise::check {
namespace {

using namespace std::chrono_literals;

// Enough for the grid to have started any further blocks that it can.
constexpr uint32_t kEnoughLooks = 24;
constexpr size_t kLongestBareWait = 8;  // In operations.
constexpr auto kCertainAfter = 500ms;
constexpr auto kSurveyInterval = 20ms;

// All that the running lanes could count or remember in.
uint64_t state_of(const engine::Warp& warp, const engine::Op& op) {
  uint64_t hash = reinterpret_cast<uintptr_t>(&op) ^ warp.active;
  const auto mix = [&](uint64_t value) { hash = std::rotl(hash * 0x9E3779B97F4A7C15, 32) + value; };
  for (const int lane : engine::each_of(warp.active)) {
    for (const engine::Operand& lasting : warp.frame->routine->lasting_registers) mix(warp.read(lasting, lane));
    if (warp.frame->local_top == 0) continue;
    mix(std::hash<std::string_view>()({reinterpret_cast<const char*>(warp.local_of(lane)), warp.frame->local_top}));
  }
  return hash;
}

// Whether a loop whose state changes does no more than count its attempts or back off. A search that merely keeps an
// eye on a flag does more.
bool only_waits(const engine::Op& jump) {
  if (jump.flow == engine::Flow::Await) return true;
  if (jump.fuel != engine::kPollingFuel) return false;
  const std::span loop(&jump + jump.target, &jump);
  const auto sleeps = [](const engine::Op& op) { return op.flow == engine::Flow::Yield; };
  const auto works = [](const engine::Op& op) { return op.site->access && !op.site->polls; };
  return std::ranges::any_of(loop, sleeps) || (loop.size() <= kLongestBareWait && std::ranges::none_of(loop, works));
}

// Any of them may yet set a flag, whether or not it has ever called CUDA. Ours have names that say so.
int program_threads() {
  int count = 0;
  std::error_code ignored;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", ignored)) {
    std::string name;
    std::getline(std::ifstream(thread.path() / "comm"), name);
    count += name != "warpwise worker" ? 1 : 0;
  }
  return std::max(count, 1);
}

}  // namespace

void Progress::add(Resident resident) {
  residents_.insert(resident);
  note_change();
}

void Progress::remove(Resident resident) {
  residents_.erase(resident);
  note_change();
}

bool Progress::all_warps_have(uint32_t Patience::* looks) const {
  for (const auto& [block, warps] : residents_) {
    for (const int index : engine::each_of(block->runnable_warps)) {
      if (warps[index].since_change != changes_ || warps[index].*looks < kEnoughLooks) return false;
    }
  }
  return true;
}

bool Progress::look_at(const engine::Warp& warp, const engine::Op& op, Patience& patience, bool may_wait_for_host) {
  const uint64_t state = state_of(warp, op);
  const bool repeats = std::ranges::find(patience.states, state) != patience.states.end();
  if (!repeats) {
    std::shift_right(patience.states.begin(), patience.states.end(), 1);
    patience.states.front() = state;
  }
  // Time passes though the state repeats. Where there is nothing else to wait for, the loop will end by itself.
  const bool is_timed = std::exchange(patience.has_read_clock, false);
  if ((!repeats && !only_waits(op)) || (is_timed && !warp.launch().kernel->may_wait) || busy_tasks != 0) {
    note_change();
    return false;
  }

  if (std::exchange(patience.since_change, changes_) != changes_) patience.polls = patience.repeats = 0;
  ++patience.polls;
  patience.repeats = repeats && !is_timed ? patience.repeats + 1 : 0;
  if (patience.polls < kEnoughLooks) {
    if (!std::exchange(is_suspicious_, true)) suspicious_since_ = {};
    return false;
  }
  const Clock::time_point now = Clock::now();
  if (suspicious_since_ == Clock::time_point()) suspicious_since_ = next_survey_ = now;
  if (now < next_survey_) return false;
  next_survey_ = now + kSurveyInterval;
  if (!all_warps_have(&Patience::polls)) return false;
  const bool host_cannot_help = !may_wait_for_host && waiting_hosts == program_threads();
  const auto waited = now - suspicious_since_;
  return waited > patience_ || (host_cannot_help && waited > kCertainAfter && all_warps_have(&Patience::repeats));
}

}  // namespace warpwise::check
