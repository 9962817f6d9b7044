#include "records/profile.h"

#include <algorithm>

#include "support/symbols.h"

namespace warpwise::records {
namespace {

template <class Key, size_t Size>
std::string_view name_among(Key key, const char* const (&names)[Size]) {
  static_assert(Size == static_cast<size_t>(Key::Count));
  return names[static_cast<size_t>(key)];
}

void keep_worse(std::optional<Sample>& kept, const std::optional<Sample>& other) {
  if (other && (!kept || other->excess() > kept->excess())) kept = other;
}

// Where there is no estimate, the largest launch counts as the longest.
auto length_of(const LaunchFacts& launch) { return std::pair(launch.estimated_ns, launch.blocks()); }

void merge_advice(std::vector<Advice>& all, const std::vector<Advice>& others) {
  for (const Advice& other : others) {
    const auto same = std::ranges::find_if(all, [&](const Advice& advice) {
      return advice.problem == other.problem && advice.location == other.location;
    });
    if (same == all.end()) {
      all.push_back(other);
      continue;
    }
    same->saved_ns += other.saved_ns;
    same->launches += other.launches;
    if (same->padding && other.padding && same->padding->row_length == other.padding->row_length &&
        same->padding->spare_elements == other.padding->spare_elements) {
      same->padding->removed_wavefronts += other.padding->removed_wavefronts;
    } else {
      same->padding.reset();
    }
  }
}

}  // namespace

std::optional<int64_t> Sample::stride() const {
  constexpr size_t kEnoughLanes = 8;
  std::vector<int64_t> active;
  std::ranges::remove_copy(offsets, std::back_inserter(active), kIdle);
  if (active.size() < 2 || active[0] == active[1]) return std::nullopt;
  for (size_t i = 2; i < std::min(active.size(), kEnoughLanes); ++i) {
    if (active[i] - active[i - 1] != active[1] - active[0]) return std::nullopt;
  }
  return std::abs(active[1] - active[0]);
}

Unit Estimate::bottleneck() const {
  return static_cast<Unit>(std::ranges::max_element(unit_ns.values) - unit_ns.values.begin());
}

void KernelProfile::merge(const KernelProfile& other) {
  signature = other.signature;
  if (launches == 0 || length_of(other.launch) > length_of(launch)) launch = other.launch;
  launches += other.launches;
  faulted_launches += other.faulted_launches;
  coverage = {coverage.blocks + other.coverage.blocks, coverage.watched_blocks + other.coverage.watched_blocks,
              coverage.watched_launches + other.coverage.watched_launches};
  doubts.insert(other.doubts.begin(), other.doubts.end());
  counters += other.counters;
  estimate.ns += other.estimate.ns;
  estimate.unit_ns += other.estimate.unit_ns;
  for (const auto& [location, more] : other.lines) {
    LineProfile& line = lines[location];
    line.counters += more.counters;
    keep_worse(line.worst_global, more.worst_global);
    keep_worse(line.worst_shared, more.worst_shared);
  }
  merge_advice(advice, other.advice);
}

bool KernelProfile::is_of_library() const {
  const std::string name = support::without_signature(signature);
  return name.starts_with("cub::") || name.starts_with("thrust::");
}

void Profile::add(const Transfers& more) {
  const auto key = [](const Transfers& some) { return std::pair(some.kind, some.pageable); };
  const auto place = std::ranges::lower_bound(transfers, key(more), {}, key);
  if (place == transfers.end() || key(*place) != key(more)) {
    transfers.insert(place, more);
    return;
  }
  place->count += more.count;
  place->bytes += more.bytes;
  place->estimated_ns += more.estimated_ns;
}

void Profile::merge(const Profile& other) {
  unfinished_processes += other.unfinished_processes;
  if (is_selected && !other.is_selected) return;
  if (other.is_selected && !is_selected) *this = {.unfinished_processes = unfinished_processes, .is_selected = true};
  if (gpu.empty()) {
    gpu = other.gpu;
    peaks = other.peaks;
  }
  for (const auto& [signature, kernel] : other.kernels) kernels[signature].merge(kernel);
  for (const Transfers& more : other.transfers) add(more);
  for (const auto& [name, calls] : other.not_simulated) not_simulated[name] += calls;
  for (const auto& [name, reasons] : other.missing_launches) {
    for (const auto& [reason, count] : reasons) missing_launches[name][reason] += count;
  }
  unselected_launches += other.unselected_launches;
  for (const auto& [name, more] : other.library_calls) {
    LibraryCalls& all = library_calls[name];
    all = {all.calls + more.calls, all.operations + more.operations, all.bytes + more.bytes,
           all.rough_ns + more.rough_ns};
  }
  for (const Span& span : other.spans) {
    if (spans.size() == kMaxSpans) break;
    Span& added = spans.emplace_back(span);
    added.start_ns += elapsed_ns;
    added.end_ns += elapsed_ns;
  }
  elapsed_ns += other.elapsed_ns;
  overlapped_ns += other.overlapped_ns;
  merge_advice(advice, other.advice);
}

double Profile::busy_ns() const {
  double total = 0;
  for (const auto& [signature, kernel] : kernels) total += kernel.estimate.ns;
  for (const Transfers& some : transfers) total += some.estimated_ns;
  for (const auto& [name, some] : library_calls) total += some.rough_ns;
  return total;
}

std::string_view name_of(Counter counter) {
  return name_among(counter, {"warp_instructions",
                              "thread_instructions",
                              "fp32_instructions",
                              "fp64_instructions",
                              "logic_instructions",
                              "special_instructions",
                              "tensor_instructions",
                              "warpgroup_instructions",
                              "division_instructions",
                              "promotions",
                              "shuffles",
                              "fp16_operations",
                              "fp32_operations",
                              "fp64_operations",
                              "tensor_operations",
                              "branches",
                              "divergent_branches",
                              "barriers",
                              "global_load_requests",
                              "global_load_sectors",
                              "global_load_ideal_sectors",
                              "global_store_requests",
                              "global_store_sectors",
                              "global_store_ideal_sectors",
                              "shared_requests",
                              "shared_conflicted_requests",
                              "shared_wavefronts",
                              "shared_ideal_wavefronts",
                              "local_requests",
                              "local_sectors",
                              "spill_loads",
                              "spill_stores",
                              "constant_requests",
                              "constant_passes",
                              "texture_requests",
                              "atomic_requests",
                              "atomic_sectors",
                              "atomic_conflicts",
                              "atomic_rounds",
                              "l1_passes",
                              "l2_read_sectors",
                              "l2_read_lines",
                              "l2_write_sectors",
                              "l2_write_lines",
                              "dram_read_bytes",
                              "dram_write_bytes",
                              "idle_blocks"});
}

std::string_view name_of(Unit unit) {
  return name_among(unit, {"launch", "latency", "block_starts", "issue", "fp32", "fp64", "logic", "special", "tensor",
                           "l1", "constant", "texture", "l2", "atomics", "dram", "host_link"});
}

std::string_view name_of(Slowdown problem) {
  return name_among(
      problem, {"scattered-loads",   "scattered-stores", "bank-conflicts", "repeated-loads",   "repeated-shared-loads",
                "divergence",        "partial-warps",    "local-memory",   "spills",           "constant-serialisation",
                "atomic-contention", "retried-atomics",  "chained-blocks", "double-precision", "division",
                "low-occupancy",     "small-grid",       "tail",           "idle-blocks",      "pageable-copies",
                "small-copies",      "no-overlap"});
}

std::string_view name_of(Doubt doubt) {
  return name_among(doubt, {"spills", "local-memory", "work-queue", "waits", "rereads", "runtime-calls",
                            "managed-memory", "uneven-sample"});
}

std::string_view name_of(Activity activity) {
  return name_among(activity, {"kernel", "host-to-device", "device-to-host", "device-to-device", "fill"});
}

uint64_t floating_point_operations(const Counters& counters) {
  return counters[Counter::Fp16Operations] + counters[Counter::Fp32Operations] + counters[Counter::Fp64Operations] +
         counters[Counter::TensorOperations];
}

uint64_t dram_bytes(const Counters& counters) {
  return counters[Counter::DramReadBytes] + counters[Counter::DramWriteBytes];
}

double active_threads_per_warp(const Counters& counters) {
  return ratio(counters[Counter::ThreadInstructions], counters[Counter::WarpInstructions]);
}

double ratio(double part, double whole) { return whole != 0 ? part / whole : 0; }

}  // namespace warpwise::records
