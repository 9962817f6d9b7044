#include "cli/check.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "cli/host_lines.h"
#include "cli/report_file.h"
#include "cli/supervise.h"
#include "cli/suppressions.h"
#include "report/check_report.h"
#include "report/finding_words.h"
#include "support/exit_status.h"

namespace warpwise::cli {
namespace {

using records::Finding;

bool is_chosen(const CheckOptions& options, const Finding& finding) {
  const std::string_view kind = report::kind_of(finding.problem);
  return (options.kinds.empty() || std::ranges::count(options.kinds, kind) != 0) &&
         std::ranges::count(options.ignored_kinds, kind) == 0;
}

bool lacks_lines(const std::vector<Finding>& findings, bool in_kernels) {
  return std::ranges::any_of(findings, [&](const Finding& finding) {
    return std::ranges::any_of(finding.events, [&](const records::Event& event) {
      return event.is_in_kernel() == in_kernels && event.source.empty();
    });
  });
}

void add_warnings(report::CheckReport& report, const CheckOptions& options, bool ran_kernel) {
  if (!ran_kernel) {
    report.warnings.emplace_back(options.tool.kernels.empty()
                                     ? "no kernel ran, so little was checked; see that the program gets as far as a "
                                       "launch, and links the CUDA runtime with -cudart shared"
                                     : "no kernel that ran matches --kernel, so little was checked");
  }
  if (lacks_lines(report.findings, true)) {
    report.warnings.emplace_back("some kernels have no line information; compile them with nvcc -lineinfo");
  }
  if (lacks_lines(report.findings, false)) {
    report.warnings.emplace_back("some host code has no line information; compile it with -g, and install binutils");
  }
}

report::CheckReport make_report(const Outcome& outcome, const CheckOptions& options, const Suppressions& suppressions) {
  records::CheckRecords said = records::read_check_records(outcome.records);
  std::erase_if(said.findings, [&](const Finding& finding) { return !is_chosen(options, finding); });
  add_host_lines(said.findings, options.tool.program.sources.empty() ? nullptr : &outcome.executable);
  // Before merging, since a rule may name one of several kernels that share a line.
  std::vector<Finding> kept;
  std::vector<Finding> suppressed;
  for (Finding& finding : said.findings)
    (suppressions.match(finding) ? suppressed : kept).push_back(std::move(finding));
  std::erase_if(suppressed, report::is_only_warning);
  report::CheckReport report{.warnings = std::move(said.warnings),
                             .suppressed = report::merge_findings(std::move(suppressed)).size()};
  for (Finding& finding : report::merge_findings(std::move(kept))) {
    if (report::is_only_warning(finding)) {
      report.warnings.push_back(report::as_warning(finding));
    } else {
      report.findings.push_back(std::move(finding));
    }
  }
  add_warnings(report, options, said.ran_kernel);
  return report;
}

}  // namespace

int check(const CheckOptions& options) {
  for (const Words* kinds : {&options.kinds, &options.ignored_kinds}) std::ranges::for_each(*kinds, require_kind);
  const Suppressions suppressions(options.suppression_files);
  const ReportFile json("--json", options.tool.json);
  const ReportFile sarif("--sarif", options.sarif);

  setenv(records::kStrictFencesVariable, options.strict_fences ? "1" : "0", 1);
  setenv(records::kPatienceVariable, std::to_string(std::lround(options.patience_seconds * 1000)).c_str(), 1);
  const Outcome outcome = supervise("check", options.tool);

  const report::CheckReport report = make_report(outcome, options, suppressions);
  const std::string text = report::render_text(report, report::Palette::for_descriptor(STDERR_FILENO));
  std::fwrite(text.data(), 1, text.size(), stderr);
  if (json) json.write(report::render_json(report));
  if (sarif) sarif.write(report::render_sarif(report));
  const bool has_failed = !report.findings.empty() && options.error_exit_code != 0;
  return has_failed && outcome.status != support::kExitCannotRun ? options.error_exit_code : outcome.status;
}

}  // namespace warpwise::cli
