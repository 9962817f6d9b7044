// Runs tasks as their dependencies allow. Streams, events and graphs are all ways of expressing those dependencies.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "engine/run/worker.h"
#include "runtime/tasks/eager_condition.h"

namespace warpwise::runtime {

class Task;
using TaskPtr = std::shared_ptr<Task>;

// This base class does nothing: it marks the moment at which its dependencies are done.
class Task {
 public:
  enum class Executor : uint8_t {
    None,
    Workers,
    Callbacks,  // One thread for the program's host callbacks, which may block.
    Caller,     // The thread that submitted it, in Scheduler::wait.
  };

  // What the active tool keeps about a task.
  struct Note {
    virtual ~Note() = default;
  };

  explicit Task(Executor executor = Executor::None) : executor_(executor) {}
  virtual ~Task() = default;

  bool is_done() const { return done_.load(std::memory_order_acquire); }
  std::chrono::steady_clock::time_point done_at() const { return done_at_; }
  // Whether later work can omit it as a dependency. A tool must notice an order that only held by luck, so under a tool
  // the host must also have seen that the task is done.
  bool may_be_forgotten() const;
  // Like is_done, for a host thread that will act on the answer.
  bool poll();

  std::shared_ptr<Note> note;

 protected:
  // Does some of the work. Exactly one call returns true, when all is done.
  virtual bool work() { return true; }
  // Whether one more worker should call work(); the scheduler's lock is held.
  virtual bool claim() { return !std::exchange(claimed_, true); }
  virtual uint64_t parallelism() const { return 1; }
  virtual bool only_polls() const { return false; }
  // Call from the last work(): delays the task's completion until these tasks are done.
  void end_after(std::vector<TaskPtr> tasks) { epilogue_ = std::move(tasks); }

 private:
  friend class Scheduler;

  Executor executor_;
  bool claimed_ = false;
  bool awaited_ = false;
  std::atomic<bool> done_ = false;
  std::atomic<bool> seen_done_ = false;
  std::chrono::steady_clock::time_point done_at_;
  size_t blockers_ = 0;
  std::vector<TaskPtr> successors_;
  std::vector<TaskPtr> epilogue_;
};

// Its threads start on demand and never end, so it must never be destroyed.
class Scheduler {
 public:
  explicit Scheduler(int worker_count) : worker_count_(worker_count) {}

  // Null dependencies are skipped.
  void submit(const TaskPtr& task, std::span<const TaskPtr> dependencies);
  void wait(const TaskPtr& task);
  // For a wait that a real GPU would not make. The tools still count the task as unfinished for the host.
  void wait_unnoticed(const TaskPtr& task);

  // Whether the workers have nothing to do but poll.
  bool is_stalled();

  // Whether this thread is running one of the program's callbacks, where CUDA calls are not allowed.
  static bool is_in_callback();
  static engine::Worker this_worker();

 private:
  void add_dependencies(const TaskPtr& task, std::span<const TaskPtr> dependencies);
  void release(TaskPtr first);
  void enqueue(const TaskPtr& task);
  static bool run(Task& task);
  void finish(const TaskPtr& task);
  void start_thread(void (Scheduler::*loop)());
  void work_loop();
  void callback_loop();

  const int worker_count_;
  std::mutex mutex_;
  int workers_started_ = 0;
  int workers_numbered_ = 0;
  bool callbacks_started_ = false;
  std::list<TaskPtr> ready_;
  std::deque<TaskPtr> callbacks_;
  EagerCondition work_available_;
  std::condition_variable callback_available_;
  EagerCondition awaited_changed_;
};

}  // namespace warpwise::runtime
