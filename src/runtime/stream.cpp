#include "runtime/stream.h"

#include <algorithm>

#include "runtime/graphs/capture.h"
#include "runtime/runtime.h"
#include "runtime/tool.h"

namespace warpwise::runtime {
namespace {

// Like a GPU's, the queue is finite: a host that runs far ahead is made to wait, and memory stays flat.
constexpr size_t kQueueLength = 2048;

}  // namespace

void StreamSet::forget_finished() {
  for (Tails* tails : {&tails_, &since_legacy_})
    std::erase_if(*tails, [](const auto& entry) { return entry.second->may_be_forgotten(); });
  sweep_at_ = 2 * tails_.size() + 16;
}

void StreamSet::add_predecessors(uint64_t stream, Kind kind, std::vector<TaskPtr>& tasks) const {
  const auto add_tail_of = [&](uint64_t id) {
    const auto tail = tails_.find(id);
    if (tail != tails_.end() && !tail->second->may_be_forgotten()) tasks.push_back(tail->second);
  };
  add_tail_of(stream);
  if (kind == Kind::Blocking) add_tail_of(legacy_stream_);
  if (kind != Kind::Legacy) return;
  for (const auto& [id, tail] : since_legacy_) tasks.push_back(tail);
}

void StreamSet::append(uint64_t stream, Kind kind, const TaskPtr& task, std::vector<TaskPtr> others) {
  const std::lock_guard lock(mutex_);
  if (Tool* tool = Tool::active()) tool->on_append(*task, stream);
  if (tails_.size() >= sweep_at_) forget_finished();
  add_predecessors(stream, kind, others);
  if (gate_ != nullptr && !gate_->may_be_forgotten()) others.push_back(gate_);
  Runtime::get().scheduler().submit(task, others);
  tails_[stream] = task;
  if (kind == Kind::Blocking) since_legacy_[stream] = task;
  if (kind != Kind::Legacy) return;
  legacy_stream_ = stream;
  since_legacy_.clear();
}

std::vector<TaskPtr> StreamSet::unfinished(uint64_t stream, Kind kind) {
  const std::lock_guard lock(mutex_);
  std::vector<TaskPtr> tasks;
  // Only the legacy stream counts other streams' work as its own before something is submitted to it.
  add_predecessors(stream, kind == Kind::Legacy ? kind : Kind::NonBlocking, tasks);
  return tasks;
}

std::vector<TaskPtr> StreamSet::unfinished() {
  const std::lock_guard lock(mutex_);
  forget_finished();
  std::vector<TaskPtr> tasks;
  tasks.reserve(tails_.size());
  for (const auto& [id, tail] : tails_) tasks.push_back(tail);
  return tasks;
}

void StreamSet::hold_all(const TaskPtr& task) {
  const std::lock_guard lock(mutex_);
  const std::array awaited{gate_, task};
  gate_ = std::make_shared<Task>();
  Runtime::get().scheduler().submit(gate_, awaited);
}

void StreamSet::clear() {
  const std::lock_guard lock(mutex_);
  tails_.clear();
  since_legacy_.clear();
  gate_ = nullptr;
}

Stream::Stream(std::shared_ptr<Context> context, Kind kind, int priority)
    : context_(std::move(context)), kind_(kind), id_(next_id<Stream>()) {
  hints_.set(cudaLaunchAttributePriority, {.priority = priority});
}

Stream::~Stream() { abandon_capture(*this); }

LaunchHints Stream::hints() const {
  const std::lock_guard lock(mutex_);
  return hints_;
}

void Stream::set_hints(LaunchHints hints) {
  const std::lock_guard lock(mutex_);
  hints_ = std::move(hints);
}

TaskPtr Stream::enqueue(Work work, std::vector<TaskPtr> others) {
  context_->require_no_fault();
  if (is_capturing(*this)) {
    std::visit([&](auto& alternative) { capture(*this, std::move(alternative)); }, work);
    return nullptr;
  }
  TaskPtr task = make_task(std::move(work), context_);
  append(task, std::move(others));
  return task;
}

void Stream::append(const TaskPtr& task, std::vector<TaskPtr> others, size_t weight) {
  context_->streams().append(id_, kind_, task, std::move(others));
  if (Tool* tool = Tool::active()) tool->on_submitted(*task);
  apply_back_pressure(task, weight);
}

void Stream::apply_back_pressure(const TaskPtr& task, size_t weight) {
  TaskPtr earlier;
  {
    const std::lock_guard lock(mutex_);
    since_milestone_ += weight;
    if (since_milestone_ < kQueueLength) return;
    since_milestone_ = 0;
    earlier = std::exchange(milestone_, task);
  }
  Runtime::get().scheduler().wait(earlier);
}

void Stream::submit_and_wait(Work work) {
  forbid_capture(*this);
  const TaskPtr task = make_task(std::move(work), context_, true);
  context_->streams().append(id_, kind_, task, {});
  Runtime::get().scheduler().wait(task);
  context_->catch_up();
}

std::vector<TaskPtr> Stream::work_to_wait_for() const {
  forbid_capture(*this);
  check_unsafe_call();
  return context_->streams().unfinished(id_, kind_);
}

void Stream::after_launch(const TaskPtr& task) const {
  if (!Runtime::get().launches_block()) return;
  Runtime::get().scheduler().wait(task);
  context_->catch_up();
}

void Stream::synchronize() {
  for (const TaskPtr& task : work_to_wait_for()) Runtime::get().scheduler().wait(task);
  context_->catch_up();
}

bool Stream::is_idle() {
  const bool idle = std::ranges::all_of(work_to_wait_for(), &Task::poll);
  if (idle) context_->catch_up();
  return idle;
}

}  // namespace warpwise::runtime
