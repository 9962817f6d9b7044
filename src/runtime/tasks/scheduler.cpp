#include "runtime/tasks/scheduler.h"

#include <pthread.h>

#include <algorithm>
#include <cfenv>
#include <thread>

#include "runtime/tasks/tool.h"
#include "support/signals_blocked.h"

namespace warpwise::runtime {
namespace {

thread_local bool in_callback = false;
thread_local engine::Worker worker;

}  // namespace

bool Task::may_be_forgotten() const { return Tool::active() != nullptr ? seen_done_.load() : is_done(); }

bool Task::poll() {
  if (!is_done()) return false;
  if (Tool* tool = Tool::active()) {
    tool->on_seen_done(*this);
    seen_done_ = true;
  }
  return true;
}

bool Scheduler::is_in_callback() { return in_callback; }

engine::Worker Scheduler::this_worker() { return worker; }

void Scheduler::submit(const TaskPtr& task, std::span<const TaskPtr> dependencies) {
  const std::lock_guard lock(mutex_);
  add_dependencies(task, dependencies);
  if (task->blockers_ == 0) release(task);
}

void Scheduler::add_dependencies(const TaskPtr& task, std::span<const TaskPtr> dependencies) {
  if (Tool* tool = Tool::active()) tool->on_depend(*task, dependencies);
  for (const TaskPtr& dependency : dependencies) {
    if (dependency == nullptr || dependency->is_done()) continue;
    dependency->successors_.push_back(task);
    ++task->blockers_;
  }
}

// Called when a task's dependencies are done. A task with no work completes at once, and releases its successors.
void Scheduler::release(TaskPtr first) {
  for (std::deque<TaskPtr> released{std::move(first)}; !released.empty(); released.pop_front()) {
    Task& task = *released.front();
    if (task.awaited_) awaited_changed_.notify_all();
    if (task.executor_ != Task::Executor::None) {
      enqueue(released.front());
      continue;
    }
    if (Tool* tool = Tool::active()) tool->on_done(task);
    task.done_at_ = std::chrono::steady_clock::now();
    task.done_.store(true, std::memory_order_release);
    for (TaskPtr& successor : std::exchange(task.successors_, {})) {
      if (--successor->blockers_ == 0) released.push_back(std::move(successor));
    }
  }
}

void Scheduler::enqueue(const TaskPtr& task) {
  if (task->executor_ == Task::Executor::Workers) {
    ready_.push_back(task);
    const uint64_t wanted = std::min<uint64_t>(task->parallelism() + ready_.size() - 1, worker_count_);
    for (; std::cmp_less(workers_started_, wanted); ++workers_started_) start_thread(&Scheduler::work_loop);
    task->parallelism() > 1 ? work_available_.notify_all() : work_available_.notify_one();
  } else if (task->executor_ == Task::Executor::Callbacks) {
    callbacks_.push_back(task);
    if (!std::exchange(callbacks_started_, true)) start_thread(&Scheduler::callback_loop);
    callback_available_.notify_one();
  }
}

bool Scheduler::run(Task& task) {
  Tool* tool = Tool::active();
  if (tool != nullptr) tool->on_work(task);
  const bool is_done = task.work();
  if (tool != nullptr) tool->on_work_end(task, is_done);
  return is_done;
}

void Scheduler::finish(const TaskPtr& task) {
  task->executor_ = Task::Executor::None;
  add_dependencies(task, std::exchange(task->epilogue_, {}));
  if (task->blockers_ == 0) release(task);
}

void Scheduler::wait(const TaskPtr& task) {
  if (task == nullptr) return;
  wait_unnoticed(task);
  task->poll();
}

void Scheduler::wait_unnoticed(const TaskPtr& task) {
  if (task->is_done()) return;
  Tool* tool = Tool::active();
  if (tool != nullptr) tool->on_wait(true);
  std::unique_lock lock(mutex_);
  task->awaited_ = true;
  while (!task->is_done()) {
    if (task->executor_ != Task::Executor::Caller || task->blockers_ != 0 || !task->claim()) {
      awaited_changed_.wait(lock);
      continue;
    }
    lock.unlock();
    run(*task);
    lock.lock();
    finish(task);
  }
  lock.unlock();
  if (tool != nullptr) tool->on_wait(false);
}

bool Scheduler::is_stalled() {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(ready_, &Task::only_polls);
}

void Scheduler::start_thread(void (Scheduler::*loop)()) {
  const support::SignalsBlocked blocked;
  std::thread(loop, this).detach();
}

void Scheduler::work_loop() {
  pthread_setname_np(pthread_self(), "warpwise worker");
  std::fesetenv(FE_DFL_ENV);  // A program built with -ffast-math flushes denormals, and its threads inherit that.
  std::unique_lock lock(mutex_);
  worker = {workers_numbered_++, worker_count_};
  for (;;) {
    const auto found = std::ranges::find_if(ready_, [](const TaskPtr& task) { return task->claim(); });
    if (found == ready_.end()) {
      work_available_.wait(lock);
      continue;
    }
    // To the back, so that streams take turns and a kernel that waits for another stream cannot starve it.
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the worker that ends the task erases the entry.
    const TaskPtr task = *found;
    ready_.splice(ready_.end(), ready_, found);
    lock.unlock();
    const bool done = run(*task);
    lock.lock();
    if (done) {
      ready_.erase(found);
      finish(task);
    } else if (task->claim()) {
      work_available_.notify_one();
    }
  }
}

void Scheduler::callback_loop() {
  in_callback = true;
  std::unique_lock lock(mutex_);
  for (;;) {
    callback_available_.wait(lock, [this] { return !callbacks_.empty(); });
    const TaskPtr task = std::move(callbacks_.front());
    callbacks_.pop_front();
    lock.unlock();
    run(*task);
    lock.lock();
    finish(task);
  }
}

}  // namespace warpwise::runtime
