#include "report/profile/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <span>

#include "report/common/opencl_words.h"
#include "report/common/terminal.h"
#include "report/common/units.h"
#include "support/symbols.h"

namespace warpwise::report {
namespace {

using namespace records;

struct Traffic {
  uint64_t actual;
  uint64_t ideal;
};

Traffic global_sectors(const Counters& count) {
  return {count[Counter::GlobalLoadSectors] + count[Counter::GlobalStoreSectors],
          count[Counter::GlobalLoadIdealSectors] + count[Counter::GlobalStoreIdealSectors]};
}

Traffic shared_wavefronts(const Counters& count) {
  return {count[Counter::SharedWavefronts], count[Counter::SharedIdealWavefronts]};
}

std::string over_ideal(Traffic traffic) {
  return traffic.actual != 0 ? fmt::format("{:.1f}x", ratio(traffic.actual, traffic.ideal)) : "";
}

std::string unless_zero(uint64_t count) { return count != 0 ? format_count(count) : ""; }

std::string lanes_of(const Counters& count) {
  return count[Counter::WarpInstructions] != 0 ? fmt::format("{:.1f}", active_threads_per_warp(count)) : "";
}

std::string extent_of(const std::array<uint32_t, 3>& extent) {
  std::string text = std::to_string(extent[0]);
  if (extent[1] * extent[2] != 1) text += fmt::format("x{}", extent[1]);
  return extent[2] != 1 ? fmt::format("{}x{}", text, extent[2]) : text;
}

std::string describe_not_simulated(const Profile& profile) {
  constexpr size_t kMostNames = 8;
  std::vector<std::pair<std::string, uint64_t>> operators(profile.not_simulated.begin(), profile.not_simulated.end());
  std::ranges::stable_sort(operators, std::greater(), &std::pair<std::string, uint64_t>::second);
  std::string list;
  for (const auto& [name, calls] : std::span(operators).first(std::min(operators.size(), kMostNames)))
    list += fmt::format("{}{} ({})", list.empty() ? "" : ", ", printable(name), count_of(calls, "call"));
  if (operators.size() > kMostNames) list += fmt::format(", and {} more in --json", operators.size() - kMostNames);
  return "Not simulated, and so in none of the times, because these operators ran on the CPU: " + list + '.';
}

// The word of the signature in which it parts from the one that is most like it.
std::string distinct_word(std::span<const KernelProfile* const> sorted, size_t index) {
  const std::string& own = sorted[index]->signature;
  size_t start = 0;
  for (const size_t other : {index - 1, index + 1}) {
    if (other < sorted.size())
      start = std::max<size_t>(start, std::ranges::mismatch(own, sorted[other]->signature).in1 - own.begin());
  }
  const auto is_of_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; };
  while (start != 0 && is_of_word(own[start - 1])) --start;
  const auto first = std::find_if(own.begin() + start, own.end(), is_of_word);
  return printable(std::string(first, std::find_if_not(first, own.end(), is_of_word)));
}

std::string marks_of(const KernelProfile& kernel) {
  const std::string sampled = kernel.coverage.is_sample() ? "sampled" : "";
  return kernel.doubts.empty() ? sampled : sampled + (sampled.empty() ? "unsure" : ", unsure");
}

constexpr support::EnumArray<Doubt, const char*> kReasons{
    {"ptxas does not say which of its spills are inside loops",
     "its local arrays overfill the caches, and what stays there depends on the order of its accesses",
     "its threads take work from a queue, which is assumed to spread evenly",
     "its threads depend on other blocks, and for how long depends on their order on the GPU",
     "it rereads more data than the L2 holds, so it may take much longer",
     "the time of printf, malloc and launches from the device is left out",
     "the time to move managed memory to the GPU is left out, and a first touch can take far longer",
     "the sampled blocks or launches differ much from each other; give --exact"}};

// "a, b and 3 more"
std::string first_few(const std::vector<std::string>& items) {
  constexpr size_t kMost = 3;
  const std::string list = fmt::format("{}", fmt::join(std::span(items).first(std::min(items.size(), kMost)), ", "));
  return items.size() > kMost ? fmt::format("{} and {} more", list, format_count(items.size() - kMost)) : list;
}

}  // namespace

std::string kernel_name(const KernelProfile& kernel) { return printable(support::without_signature(kernel.signature)); }

std::string short_name(const std::string& name, size_t width) {
  const size_t scope = name.rfind("::", name.find('<'));
  return shortened(name.size() > width && scope != std::string::npos ? name.substr(scope + 2) : name, width);
}

KernelNames short_names(const Profile& profile, size_t width) {
  std::map<std::string, std::vector<const KernelProfile*>> alike;
  for (const auto& [signature, kernel] : profile.kernels)
    alike[short_name(kernel_name(kernel), width)].push_back(&kernel);
  KernelNames names;
  std::map<std::string, int> uses;
  for (const auto& [common, kernels] : alike) {
    for (size_t i = 0; i < kernels.size(); ++i) {
      std::string name = common;
      if (kernels.size() > 1) {
        const std::string word = shortened(distinct_word(kernels, i), width / 2), whole = kernel_name(*kernels[i]);
        name = short_name(whole.substr(0, whole.find('<')), width - std::min(word.size(), width / 2) - 3);
        name += " [" + word + ']';
      }
      const int use = ++uses[name];
      names[kernels[i]] = use > 1 ? fmt::format("{} #{}", name, use) : name;
    }
  }
  return names;
}

std::string_view title_of(Unit unit) {
  constexpr support::EnumArray<Unit, const char*> kTitles{
      {"launch", "latency", "block starts", "instructions", "fp32", "fp64", "integer logic", "special functions",
       "tensor cores", "L1 and shared", "constant cache", "texture", "L2", "atomics", "DRAM", "host memory"}};
  return kTitles[unit];
}

std::string_view title_of(Activity activity) {
  constexpr support::EnumArray<Activity, const char*> kTitles{
      {"kernel", "host to device", "device to host", "device to device", "memset"}};
  return kTitles[activity];
}

std::vector<const KernelProfile*> kernels_by_time(const Profile& profile) {
  std::vector<const KernelProfile*> kernels;
  kernels.reserve(profile.kernels.size());
  for (const auto& [signature, kernel] : profile.kernels) kernels.push_back(&kernel);
  std::ranges::stable_sort(kernels, std::greater(), [](const KernelProfile* kernel) { return kernel->estimate.ns; });
  return kernels;
}

std::string in_words_of(const Profile& profile, std::string_view text) {
  const bool is_opencl = !profile.kernels.empty() && profile.kernels.begin()->second.launch.is_opencl;
  return is_opencl ? in_opencl_words(text) : std::string(text);
}

std::string kernel_table_legend(const Profile& profile) {
  return in_words_of(profile,
                     "Global, shared: sectors and wavefronts divided by the ideal. Lanes: active of 32, on average.");
}

ReportTable kernel_table(const Profile& profile, size_t name_width) {
  ReportTable table{"lrrlrrrrl",
                    {{"kernel", "launches", "est. time", "limited by", "global", in_words_of(profile, "shared"),
                      "lanes", "occupancy", ""}}};
  const KernelNames names = short_names(profile, name_width);
  for (const KernelProfile* kernel : kernels_by_time(profile)) {
    const Counters& count = kernel->counters;
    table.rows.push_back({names.at(kernel), format_count(kernel->launches), format_time(kernel->estimate.ns),
                          in_words_of(profile, title_of(kernel->estimate.bottleneck())),
                          over_ideal(global_sectors(count)), over_ideal(shared_wavefronts(count)), lanes_of(count),
                          format_percent(kernel->launch.occupancy), marks_of(*kernel)});
  }
  return table;
}

ReportTable library_table(const Profile& profile) {
  std::vector<std::pair<std::string, LibraryCalls>> all(profile.library_calls.begin(), profile.library_calls.end());
  std::ranges::stable_sort(all, std::greater(), [](const auto& entry) { return entry.second.rough_ns; });
  ReportTable table{"lrrrr", {{"library call", "calls", "operations", "operands", "rough time"}}};
  for (const auto& [name, some] : all) {
    table.rows.push_back({printable(name), format_count(some.calls),
                          unless_zero(static_cast<uint64_t>(some.operations)), format_bytes(some.bytes),
                          format_time(some.rough_ns)});
  }
  return table;
}

ReportTable transfer_table(const Profile& profile) {
  ReportTable table{"llrrr", {{"transfer", "host memory", "count", "size", "est. time"}}};
  for (const Transfers& some : profile.transfers) {
    table.rows.push_back({std::string(title_of(some.kind)),
                          !some.involves_host() ? ""
                          : some.pageable       ? "pageable"
                                                : "pinned",
                          format_count(some.count), format_bytes(some.bytes), format_time(some.estimated_ns)});
  }
  return table;
}

std::vector<std::string> line_headings() {
  return {"instructions", "lanes", "sectors", "/ideal", "wavefronts", "/ideal"};
}

std::vector<std::string> line_cells(const Counters& counters) {
  const Traffic global = global_sectors(counters), shared = shared_wavefronts(counters);
  return {unless_zero(counters[Counter::WarpInstructions]),
          lanes_of(counters),
          unless_zero(global.actual),
          over_ideal(global),
          unless_zero(shared.actual),
          over_ideal(shared)};
}

std::string describe_launch(const LaunchFacts& launch) {
  const std::string text = fmt::format(
      "grid {}, block {}, {} registers, {} shared; {} per multiprocessor, limited by {}; {:.2f} waves",
      extent_of(launch.grid), extent_of(launch.block), launch.registers_per_thread, format_bytes(launch.shared_bytes()),
      count_of(launch.max_warps_per_sm, "warp"), launch.occupancy_limiter, launch.waves);
  return launch.is_opencl ? in_opencl_words(text) : text;
}

std::string describe_overlap(const Profile& profile) {
  const bool overlaps = profile.overlapped_ns >= 1;
  return fmt::format(
      "The GPU would take about {} in all; {}.", format_time(profile.elapsed_ns),
      overlaps ? "overlap between streams saves " + format_time(profile.overlapped_ns) : "nothing overlaps");
}

bool saves_little(const Advice& advice, double whole_ns) { return advice.saved_ns < 0.02 * whole_ns; }

// Some advice names no one change, and its figure is for removing all of the waste.
std::string describe_saving(const Advice& advice, double whole_ns) {
  using enum Slowdown;
  if (saves_little(advice, whole_ns)) return "would save little at this size";
  constexpr std::array kOpenEnded{Divergence, Division, ChainedBlocks, SmallGrid, Tail, AtomicContention, NoOverlap};
  const bool is_bound =
      std::ranges::count(kOpenEnded, advice.problem) != 0 || (advice.problem == BankConflicts && !advice.padding);
  return fmt::format("{} {} ({})", is_bound ? "could save up to" : "would save about", format_time(advice.saved_ns),
                     format_percent(ratio(advice.saved_ns, whole_ns)));
}

std::vector<std::string> notes(const Profile& profile) {
  constexpr size_t kNameWidth = 28;
  const KernelNames names = short_names(profile, kNameWidth);
  std::vector<std::string> sampled, all;
  std::map<Doubt, std::vector<std::string>> unsure;
  for (const KernelProfile* kernel : kernels_by_time(profile)) {
    const Coverage& coverage = kernel->coverage;
    for (const Doubt doubt : kernel->doubts) unsure[doubt].push_back(names.at(kernel));
    if (!coverage.is_sample()) continue;
    const std::string launches =
        kernel->launches > 1 ? fmt::format(", in {} of its launches", format_count(coverage.watched_launches)) : "";
    sampled.push_back(fmt::format("{} ({} of {} blocks{})", names.at(kernel), format_count(coverage.watched_blocks),
                                  format_count(coverage.blocks), launches));
  }
  if (!sampled.empty())
    all.push_back(fmt::format("Scaled up from a sample: {}. Give --exact to watch everything.", first_few(sampled)));
  if (profile.unselected_launches != 0)
    all.push_back(fmt::format("The times leave out {} that --kernel did not select.",
                              count_of(profile.unselected_launches, "launch")));
  for (const auto& [doubt, kernels] : unsure)
    all.push_back(fmt::format("The estimate for {} is unsure: {}.", first_few(kernels), kReasons[doubt]));
  return all;
}

std::vector<std::string> caveats(const Profile& profile) {
  std::vector<std::string> all;
  bool lacks_lines = false;
  for (const auto& [signature, kernel] : profile.kernels) {
    lacks_lines |= kernel.lines.size() == 1 && kernel.lines.begin()->first.file.empty();
    if (kernel.faulted_launches != 0) {
      all.push_back(fmt::format("A fault cut short {} of {}, so its figures are incomplete; try `warpwise check`.",
                                count_of(kernel.faulted_launches, "launch"), kernel_name(kernel)));
    }
  }
  constexpr size_t kNameWidth = 44, kMostMissing = 10;
  size_t missing = 0;
  for (const auto& [name, reasons] : profile.missing_launches) {
    for (const auto& [reason, count] : reasons) {
      if (++missing > kMostMissing) continue;
      all.push_back(fmt::format("Not in the figures: {} of {} {}.", count_of(count, "launch"),
                                short_name(printable(name), kNameWidth), printable(reason)));
    }
  }
  if (missing > kMostMissing) all.emplace_back("More launches are missing: see --json.");
  if (lacks_lines) all.emplace_back("Some kernels have no line information. Compile them with -lineinfo.");
  if (!profile.not_simulated.empty()) all.push_back(describe_not_simulated(profile));
  if (profile.unfinished_processes > 0)
    all.emplace_back("A process ended without calling exit, so its last launches may be missing.");
  return all;
}

}  // namespace warpwise::report
