#include "jit/jit.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <thread>

#include "jit/contest.h"

namespace warpwise::jit {
namespace {

using Clock = std::chrono::steady_clock;

// Compile time is only spent if it is at most this multiple of the kernel's own time, or will soon be won back.
constexpr double kRiskedPart = 1;
// The least fraction of time that compiled code saves, unless the time is spent in the interpreter's handlers.
constexpr double kSavedPart = 0.7;
constexpr double kSavedPartWithHandlers = 0.1;

// Rough costs, in seconds.
constexpr double kStartingLaunch = 20e-6;  // No tier saves it.
constexpr double kLookingInCache = 0.3e-3;
constexpr double kLookingPerOperation = 2e-6;
constexpr double kStartingCompiler = 0.02;
constexpr double kCompilingNode = 0.1e-3;
constexpr double kCompilingAccess = 2e-3;
// A kernel gets a quick version first, if the good one would take longer than this.
constexpr double kLongestWait = 0.2;
constexpr double kCostOfQuick = 0.6;  // As a part of the good one's.
// Another width may gain nothing, so it must wait this many times as long.
constexpr double kDoubtOfOtherWidth = 3;

double cost_of_compiling(const Program& program) {
  double seconds = kStartingCompiler;
  program.for_each_node([&](const Node& node) { seconds += node.access ? kCompilingAccess : kCompilingNode; });
  return seconds;
}

bool relies_on_handlers(const Program& program) {
  size_t opaque = 0;
  for (const ProgramBlock& block : program.blocks) opaque += std::ranges::count_if(block.nodes, &Node::needs_handler);
  return opaque * 20 > program.node_count;
}

}  // namespace

// A kernel with one shape of block and one size of shared memory.
class Jit::Candidate {
 public:
  Candidate(const Jit& jit, const engine::Launch& launch)
      : jit_(jit),
        kernel_(launch.kernel),
        cost_(kLookingInCache + kLookingPerOperation * static_cast<double>(launch.kernel->entry().code.ops.size())),
        versions_{{jit.options_.width}} {}
  Candidate(const Candidate&) = delete;
  Candidate& operator=(const Candidate&) = delete;
  ~Candidate() {
    if (job_.valid()) job_.wait();
  }

  bool can_be_dropped() const { return kernel_.expired() && !is_compiling_; }
  bool is_gone() const { return kernel_.expired(); }
  bool is_settled() const { return is_settled_; }
  bool needs_timing() const { return !is_settled_ || contest_.size() > 1; }

  void add_time(double seconds) {
    seconds_ += seconds;
    contest_.add_time(seconds);
  }

  const engine::Tier* tier() const {
    return contest_.size() != 0 && (jit_.options_.compiles_all || !contest_.champion().mostly_hands_over()) ? &contest_
                                                                                                            : nullptr;
  }

  // `ahead`: the seconds that the rest of the launch would take as it runs now.
  void consider(const engine::Launch& launch, double ahead) {
    const bool is_urgent = jit_.options_.compiles_all && contest_.size() == 0;
    std::unique_lock lock(mutex_, std::defer_lock);
    is_urgent ? lock.lock() : static_cast<void>(lock.try_lock());
    if (!lock || is_settled_) return;
    const auto must_compile = [&] { return is_urgent && contest_.size() == 0; };
    const auto pays = [&] {
      const Version& next = versions_.front();
      const double cost = cost_ * (next.is_quick                       ? kCostOfQuick
                                   : next.width != jit_.options_.width ? kDoubtOfOtherWidth
                                                                       : 1);
      return must_compile() || risked_part_ * seconds_ + saved_part_ * ahead >= cost;
    };
    try {
      if (!program_ && pays()) look_in_cache(launch);
      if (program_ && !versions_.empty() && !job_.valid() && pays()) start_job(must_compile());
      if (job_.valid() && (must_compile() || !is_compiling_)) finish_job(launch);
    } catch (const NotCompilable& refusal) {
      give_up(launch, refusal.what());
    } catch (const std::bad_alloc&) {
      give_up(launch, "there is no memory to compile it");
    } catch (const std::system_error& error) {
      give_up(launch, error.what());
    }
    if (versions_.empty()) program_.reset();
    is_settled_ = versions_.empty();
  }

 private:
  struct Compiled {
    MachineCode code;
    std::chrono::duration<double, std::milli> time;
  };

  void look_in_cache(const engine::Launch& launch) {
    if (const std::string obstacle = obstacle_to(jit_.options_.codegen); !obstacle.empty())
      throw NotCompilable(obstacle);
    program_ = make_program(launch, origins_);
    cost_ = cost_of_compiling(*program_);
    if (relies_on_handlers(*program_)) risked_part_ = saved_part_ = kSavedPartWithHandlers;
    while (!versions_.empty() && adopt_cached(launch)) {
    }
    if (!jit_.options_.width && contest_.size() == 0 && cost_ > kLongestWait) {
      versions_.insert(versions_.begin(), {.is_quick = true});
      adopt_cached(launch);
    }
  }

  bool adopt_cached(const engine::Launch& launch) {
    std::optional<MachineCode> code = jit_.compiler_.find(*program_, versions_.front());
    if (code) adopt(launch, std::move(*code), "was found in the cache");
    return code.has_value();
  }

  // An urgent job runs on this thread.
  void start_job(bool is_urgent) {
    // One more compiler is kept for kernels that are still interpreted, which gain most.
    if (!is_urgent && jit_.free_compilers_ < (contest_.size() == 0 ? 0 : 1)) return;
    --jit_.free_compilers_;
    is_compiling_ = true;
    std::packaged_task<Compiled()> task([this, version = versions_.front(), claim = Claim(this)]() mutable {
      const Claim held = std::move(claim);
      const Clock::time_point start = Clock::now();
      return Compiled{jit_.compiler_.compile(*program_, version), Clock::now() - start};
    });
    job_ = task.get_future();
    // The kernel may never run again, and a thread that nobody joins would keep its stack.
    is_urgent ? task() : std::thread(std::move(task)).detach();
  }

  void finish_job(const engine::Launch& launch) {
    Compiled compiled = job_.get();
    adopt(launch, std::move(compiled.code), fmt::format("was compiled in {:.0f} ms", compiled.time.count()));
  }

  void adopt(const engine::Launch& launch, MachineCode code, std::string_view origin) {
    const int width = code.layout.sizes.width;
    const std::string lanes = width == 1 ? "one lane" : fmt::format("{} lanes", width);
    const char* quality = versions_.front().is_quick ? ", not optimised yet" : "";
    versions_.erase(versions_.begin());
    for (const int other : code.layout.other_widths) versions_.push_back({other});
    contest_.add(std::make_unique<CompiledKernel>(NativeCode(code.object), std::move(code.layout), origins_));
    report(launch, fmt::format("{}, for {} at a time{}", origin, lanes, quality));
  }

  void give_up(const engine::Launch& launch, std::string_view reason) {
    versions_.clear();
    if (contest_.size() == 0) report(launch, fmt::format("stays in the interpreter: {}", reason));
  }

  void report(const engine::Launch& launch, const std::string& verdict) const {
    if (jit_.options_.report) jit_.options_.report(launch, verdict);
  }

  // Counts as a compiler at work for as long as it lives.
  struct Release {
    void operator()(Candidate* candidate) const {
      ++candidate->jit_.free_compilers_;
      candidate->is_compiling_ = false;
    }
  };
  using Claim = std::unique_ptr<Candidate, Release>;

  const Jit& jit_;
  std::weak_ptr<const engine::Kernel> kernel_;
  std::atomic<double> seconds_ = 0;  // Over all launches.
  std::atomic<bool> is_settled_ = false;
  std::atomic<bool> is_compiling_ = false;
  Origins origins_;
  Contest contest_;

  std::mutex mutex_;
  double cost_;  // The estimated cost of the next step.
  double risked_part_ = kRiskedPart;
  double saved_part_ = kSavedPart;
  std::optional<Program> program_;
  std::vector<Version> versions_;  // Those that are still to be compiled.
  std::future<Compiled> job_;
};

Jit::Jit(Options options)
    : options_(std::move(options)),
      compiler_(options_.codegen, options_.cache_folder),
      free_compilers_(static_cast<int>(std::max(std::thread::hardware_concurrency() / 2, 1U))) {}

std::shared_ptr<Jit::Candidate> Jit::candidate_for(const engine::Launch& launch) {
  const std::lock_guard lock(mutex_);
  if (candidates_.size() >= next_sweep_) {
    std::erase_if(candidates_, [](const auto& entry) { return entry.second->can_be_dropped(); });
    next_sweep_ = std::max(next_sweep_, 2 * candidates_.size());
  }
  const engine::Dim3& block = launch.block;
  std::shared_ptr<Candidate>& candidate = candidates_[{launch.kernel.get(), block.x, block.y, block.z,
                                                       launch.cluster.count(), engine::shared_memory_bytes(launch)}];
  // A new kernel may have the address of an unloaded one.
  if (!candidate || candidate->is_gone()) candidate = std::make_shared<Candidate>(*this, launch);
  return candidate;
}

bool TieredLaunch::work(engine::Grid& grid, engine::Observer* observer, engine::Worker worker) {
  if (!candidate_->is_settled()) {
    const double left = seconds_ > 0 ? grid.part_left() : 1;
    candidate_->consider(grid.launch(), left < 1 ? seconds_ * left / (1 - left) : 0);
  }
  grid.use(candidate_->tier());
  if (!candidate_->needs_timing()) return grid.work(observer, worker);
  const double start = thread_seconds();
  const bool is_over = grid.work(observer, worker);
  const double seconds = std::max(thread_seconds() - start - kStartingLaunch, 0.0);
  seconds_ += seconds;
  candidate_->add_time(seconds);
  return is_over;
}

}  // namespace warpwise::jit
