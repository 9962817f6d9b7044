#include "runtime/kernels/kernel_task.h"

#include <algorithm>

#include "engine/run/grid.h"
#include "runtime/base/debugger.h"
#include "runtime/base/messages.h"
#include "runtime/contexts/runtime.h"
#include "runtime/graphs/device_launch.h"
#include "runtime/kernels/device_calls/launch_context.h"
#include "runtime/kernels/jit_choice.h"
#include "runtime/tasks/tool.h"

namespace warpwise::runtime {
namespace {

constexpr size_t kGridWorkspaceBytes = 64;

uint64_t max_resident_blocks(const KernelWork& work, const engine::Kernel& kernel) {
  const gpus::Model& model = platform().model();
  // Ignore registers, since counting them can take a run of ptxas; more resident blocks never break a program.
  const gpus::KernelUsage usage{.registers = 1,
                                .static_shared = kernel.static_shared_bytes,
                                .max_threads_per_block = model.attribute(cudaDevAttrMaxThreadsPerBlock),
                                .max_dynamic_shared = work.shape.dynamic_shared_bytes,
                                .barriers = 1};
  const int per_sm = gpus::active_blocks_per_sm(model, usage, static_cast<int>(work.shape.block.count()),
                                                work.shape.dynamic_shared_bytes);
  return uint64_t{1} * std::max(per_sm, 1) * model.attribute(cudaDevAttrMultiProcessorCount);
}

engine::Launch describe_launch(KernelWork work, engine::LaunchContext& state) {
  static std::atomic<uint64_t> last_id = 0;
  const gpus::Model& model = platform().model();
  const int device = state.context->device();
  work.shape = work.function->as_it_runs(work.shape);
  const engine::Dim3 cluster = work.shape.cluster.value_or(engine::Dim3());
  engine::Launch launch{.kernel = work.function->kernel(cluster.count() > 1),
                        .grid = work.shape.grid,
                        .block = work.shape.block,
                        .cluster = cluster,
                        .explicit_cluster = work.shape.cluster.has_value(),
                        .dynamic_shared_bytes = work.shape.dynamic_shared_bytes,
                        .memory = &platform().memory().page_table(device),
                        .textures = &state.context->textures().table(),
                        .context = &state,
                        .stack_limit = state.context->limit(cudaLimitStackSize),
                        .id = ++last_id,
                        .multiprocessors = static_cast<uint32_t>(model.attribute(cudaDevAttrMultiProcessorCount)),
                        .warps_per_multiprocessor = static_cast<uint32_t>(
                            model.attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / engine::kWarpSize),
                        .clock_khz = static_cast<uint32_t>(model.attribute(cudaDevAttrClockRate))};
  launch.max_resident_blocks = max_resident_blocks(work, *launch.kernel);
  launch.stack_frames = work.function->stack_frames(*launch.kernel);
  if (!launch.stack_frames.empty()) launch.stack_limit = std::max<size_t>(launch.stack_limit, launch.stack_frames[0]);
  if (work.graph_run != nullptr) launch.graph_exec = work.graph_run->handle();
  launch.parameters = std::move(work.parameters);
  if (work.shape.cooperative) {
    launch.grid_workspace =
        platform().memory().allocate({.size = kGridWorkspaceBytes, .device = device, .internal = true}).address;
  }
  return launch;
}

class KernelTask final : public Task {
 public:
  KernelTask(KernelWork work, const std::shared_ptr<Context>& context)
      : Task(Executor::Workers),
        state_{context, work.function, work.graph_run},
        grid_(describe_launch(std::move(work), state_)) {
    prints_ = std::ranges::count(grid_.launch().kernel->system_functions, &device_printf) != 0;
    if (prints_) context->output().expect();
    if (Tool* tool = Tool::active()) watch_ = tool->watch(*this, *state_.function, grid_);
    if (debugger() != nullptr)
      debugged_ = debugger()->adopt(grid_.launch(), context->device(), [this] { show_output(); });
    if (jit::Jit* jit = watch_ == nullptr ? chosen_jit() : nullptr) tiers_.emplace(*jit, grid_.launch());
  }

 private:
  bool claim() override { return grid_.has_work(); }
  uint64_t parallelism() const override { return grid_.launch().grid.count(); }

  bool work() override {
    Context& context = *state_.context;
    if (context.fault() != cudaSuccess) grid_.cancel();
    if (!(watch_ != nullptr ? work_watched() : work_unwatched())) {
      if (prints_ && state_.printed.is_overdue()) show_output();
      return false;
    }
    if (prints_) context.output().deliver(take_text());
    if (grid_.launch().grid_workspace != 0) platform().memory().release(grid_.launch().grid_workspace);
    if (const auto& fault = grid_.fault()) {
      if (fault->kind == engine::Fault::Kind::Unsupported) context.output().flush();
      context.set_fault(report(*fault, grid_.launch().kernel->name()));
    } else {
      end_after(state_.nested.submit(state_.context));
    }
    return true;
  }

  bool work_unwatched() {
    const engine::Worker worker = Scheduler::this_worker();
    return tiers_ ? tiers_->work(grid_, nullptr, worker) : grid_.work(nullptr, worker);
  }

  // The grid can end while another worker, which found nothing left to run, still holds an observer. So the last worker
  // to leave ends the LaunchObserver, and with it the task.
  bool work_watched() {
    {
      const std::lock_guard lock(watch_mutex_);
      if (grid_is_over_) return false;
      ++borrowers_;
    }
    engine::Observer* observer = watch_->borrow();
    const bool is_over = debugged_ ? work_debugged(observer) : work_observed(observer);
    watch_->give_back(observer);
    {
      const std::lock_guard lock(watch_mutex_);
      grid_is_over_ |= is_over;
      if (--borrowers_ != 0 || !grid_is_over_) return false;
    }
    watch_->on_end();
    return true;
  }

  bool work_observed(engine::Observer* observer) {
    jit::Jit* jit = watch_->leaves_blocks_out() ? chosen_jit() : nullptr;
    if (jit == nullptr) return grid_.work(observer, {});
    {
      const std::lock_guard lock(watch_mutex_);
      if (!tiers_) tiers_.emplace(*jit, grid_.launch());
    }
    return tiers_->work(grid_, observer, {});
  }

  bool work_debugged(engine::Observer* checker) {
    using Result = debug::DebuggedLaunch::Result;
    Result result = state_.context->fault() == cudaSuccess ? debugged_->work(checker) : Result{.is_over = true};
    if (!result.is_fully_checked) watch_->on_missed_events();
    if (result.is_over) grid_.end_with(std::move(result.fault));
    return result.is_over;
  }

  void show_output() {
    if (prints_) state_.context->output().write_now(take_text());
  }

  // If blocks cannot observe which ran first, their output is sorted by block, so that every run prints the same.
  std::string take_text() { return state_.printed.take(!grid_.launch().kernel->may_wait); }

  engine::LaunchContext state_;
  std::optional<jit::TieredLaunch> tiers_;
  engine::Grid grid_;
  std::unique_ptr<debug::DebuggedLaunch> debugged_;
  bool prints_ = false;

  std::unique_ptr<LaunchObserver> watch_;
  std::mutex watch_mutex_;
  int borrowers_ = 0;
  bool grid_is_over_ = false;
};

}  // namespace

TaskPtr make_kernel_task(KernelWork work, const std::shared_ptr<Context>& context) {
  const bool may_start_early = work.may_start_early;
  const std::shared_ptr<const void> launcher = work.launcher;
  TaskPtr task = std::make_shared<KernelTask>(std::move(work), context);
  if (Tool* tool = Tool::active()) tool->on_kernel(*task, may_start_early, launcher);
  return task;
}

}  // namespace warpwise::runtime
