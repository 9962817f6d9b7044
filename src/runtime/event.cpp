#include "runtime/event.h"

#include "runtime/graphs/capture.h"
#include "runtime/messages.h"
#include "runtime/runtime.h"
#include "runtime/tool.h"

namespace warpwise::runtime {

Event::Event(std::shared_ptr<Context> context, unsigned flags)
    : context_(std::move(context)),
      flags_(flags),
      timeline_((flags & cudaEventInterprocess) != 0 ? std::make_unique<Timeline>() : nullptr) {
  require((flags & ~(cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess)) == 0,
          "an event flag is unknown");
  require((flags & cudaEventInterprocess) == 0 || (flags & cudaEventDisableTiming) != 0,
          "an interprocess event cannot be timed");
}

Event::Event(std::shared_ptr<Context> context, const SharedFile::Name& name)
    : context_(std::move(context)),
      flags_(cudaEventInterprocess | cudaEventDisableTiming),
      timeline_(std::make_unique<Timeline>(SharedFile(name))) {}

SharedFile::Name Event::shared_name() const {
  require(timeline_ != nullptr, "the event was not created with cudaEventInterprocess", cudaErrorInvalidResourceHandle);
  return timeline_->name();
}

TaskPtr Event::latest() const {
  if (timeline_ != nullptr) return timeline_->latest(context_);
  const std::lock_guard lock(mutex_);
  return latest_;
}

void Event::set_latest(TaskPtr task) {
  if (timeline_ != nullptr) timeline_->record(std::exchange(task, nullptr), context_);
  const std::lock_guard lock(mutex_);
  latest_ = std::move(task);
  captured_ = nullptr;
}

std::shared_ptr<const CapturePoint> Event::captured() const {
  const std::lock_guard lock(mutex_);
  return captured_;
}

TaskPtr Event::latest_for_host() const {
  if (const auto point = captured()) forbid_capture(*point);
  return latest();
}

void Event::record(Stream& stream, bool external, const cudaGraphEdgeData& edge) {
  require(stream.context() == context_, "the event and the stream belong to different devices",
          cudaErrorInvalidResourceHandle);
  if (external) return capture(stream, RecordEvent{shared_from_this()});
  if (!is_capturing(stream)) {
    set_latest(stream.enqueue(NoWork()));
    // A process that ends once its stream is idle must have told the others by then.
    if (timeline_ != nullptr) stream.enqueue(NoWork(), {latest()});
    return;
  }
  auto point = capture_point(stream, edge);
  const std::lock_guard lock(mutex_);
  captured_ = std::move(point);
}

void Event::hold(Stream& stream, bool external) {
  if (external) return capture(stream, WaitForEvent{shared_from_this()});
  if (const auto point = captured()) return wait_for(*point, stream);
  const TaskPtr task = latest();
  if (task == nullptr) return;
  forbid_capture(stream, cudaErrorStreamCaptureIsolation);
  stream.enqueue(NoWork(), {task});
}

void Event::synchronize() const {
  const TaskPtr task = latest_for_host();
  check_unsafe_call();
  Runtime::get().scheduler().wait(task);
  context_->catch_up();
}

bool Event::is_done() const {
  const TaskPtr task = latest_for_host();
  check_unsafe_call();
  const bool done = task == nullptr || task->poll();
  if (done) context_->catch_up();
  return done;
}

std::optional<float> Event::time_since(const Event& start) const {
  const TaskPtr first = start.latest_for_host();
  const TaskPtr last = latest_for_host();
  require(first != nullptr && last != nullptr && ((flags_ | start.flags_) & cudaEventDisableTiming) == 0 &&
              context_ == start.context_,
          "both events must be timed, recorded and of one device", cudaErrorInvalidResourceHandle);
  if (!first->is_done() || !last->is_done()) return std::nullopt;
  if (Tool* tool = Tool::active()) {
    if (const auto time = tool->milliseconds_between(*first, *last)) return time;
  }
  static std::once_flag warned;
  std::call_once(warned,
                 [] { say("note: event times are CPU time on the virtual GPU, and say nothing about a real one."); });
  return std::chrono::duration<float, std::milli>(last->done_at() - first->done_at()).count();
}

}  // namespace warpwise::runtime
