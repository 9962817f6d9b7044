#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/launch_hints.h"
#include "runtime/work.h"

namespace warpwise::runtime {

// The last task of each stream of a context, and the order that the legacy default stream imposes on them.
class StreamSet {
 public:
  enum class Kind : uint8_t { Legacy, Blocking, NonBlocking };

  // Submits the task behind those of the stream, and behind `others`.
  void append(uint64_t stream, Kind kind, const TaskPtr& task, std::vector<TaskPtr> others);
  // What a task appended to this stream would wait for.
  std::vector<TaskPtr> unfinished(uint64_t stream, Kind kind);
  std::vector<TaskPtr> unfinished();
  // All that is appended from now on waits for the task.
  void hold_all(const TaskPtr& task);
  void clear();

 private:
  using Tails = std::map<uint64_t, TaskPtr>;  // By stream id. A destroyed stream's stays until its work is done.

  void add_predecessors(uint64_t stream, Kind kind, std::vector<TaskPtr>& tasks) const;
  void forget_finished();

  std::mutex mutex_;
  Tails tails_;
  Tails since_legacy_;  // Those of blocking streams that the legacy stream's last task does not follow.
  TaskPtr gate_;
  uint64_t legacy_stream_ = 0;
  size_t sweep_at_ = 0;
};

class Stream {
 public:
  using Kind = StreamSet::Kind;

  Stream(std::shared_ptr<Context> context, Kind kind, int priority = 0);
  ~Stream();

  // The task is for events to remember. Under capture there is none: the work becomes a node.
  TaskPtr enqueue(Work work, std::vector<TaskPtr> others = {});
  void submit(Work work) { enqueue(std::move(work)); }
  void submit_and_wait(Work work);
  // Knows nothing of capture. The task takes up `weight` places in the queue.
  void append(const TaskPtr& task, std::vector<TaskPtr> others = {}, size_t weight = 1);

  // Follows the launch of a kernel or a graph. It waits only where CUDA_LAUNCH_BLOCKING asks for that.
  void after_launch(const TaskPtr& task) const;
  void synchronize();
  bool is_idle();

  const std::shared_ptr<Context>& context() const { return context_; }
  uint64_t id() const { return id_; }
  Kind kind() const { return kind_; }
  int priority() const { return hints().get(cudaLaunchAttributePriority).priority; }
  LaunchHints hints() const;
  void set_hints(LaunchHints hints);

 private:
  void apply_back_pressure(const TaskPtr& task, size_t weight);
  std::vector<TaskPtr> work_to_wait_for() const;

  const std::shared_ptr<Context> context_;
  const Kind kind_;
  const uint64_t id_;

  mutable std::mutex mutex_;
  LaunchHints hints_;
  size_t since_milestone_ = 0;
  TaskPtr milestone_;
};

}  // namespace warpwise::runtime
