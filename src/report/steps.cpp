#include "report/steps.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/findings.hpp"
#include "report/labels.hpp"
#include "report/units.hpp"
#include "report/work.hpp"

namespace gtime {
namespace {

constexpr double kNoticeablyEstimated = 0.02;

const StepAnalysis* analysis_of(const Run& run) {
  const Process* process = run.main_process();
  return process != nullptr && process->steps->total_ns() > 0 ? &*process->steps : nullptr;
}

double count_of(const StepAnalysis& analysis) {
  return analysis.repeats ? static_cast<double>(analysis.steps.size()) : 1;
}

std::string whose_text(const Run& run) {
  if (run.processes.size() < 2) return "";
  const ProcessInfo& info = run.main_process()->info;
  return info.rank >= 0 ? fmt::format(", on rank {}", info.rank)
                        : fmt::format(", in process {}", info.identity.pid);
}

std::string time_text(const StepAnalysis& analysis) {
  if (!analysis.repeats)
    return format_duration(analysis.total_ns()) + " with work for the GPU, and no repeating step";
  const double mean_ns = analysis.total_ns() / count_of(analysis);
  const bool differs = std::abs(mean_ns / static_cast<double>(analysis.median_ns) - 1) > 0.03;
  return fmt::format("{} (median of {}{}; {}p99 {}){}", format_duration(analysis.median_ns),
                     analysis.warm_up_ns ? "" : "the last ", format_count(analysis.steps.size()),
                     differs ? fmt::format("mean {}, ", format_duration(mean_ns)) : "",
                     format_duration(analysis.p99_ns),
                     analysis.warm_up_ns ? fmt::format(", after {} of warm-up",
                                                       format_duration(*analysis.warm_up_ns))
                                         : "");
}

// The time that no step holds, where that is much.
std::string left_out_text(const StepAnalysis& analysis) {
  std::vector<std::string> parts;
  if (10 * static_cast<double>(analysis.one_time_ns) >= analysis.total_ns())
    parts.push_back(
        fmt::format("{} in {}", format_duration(analysis.one_time_ns),
                    format_count(analysis.one_time_steps, "one-time step", "one-time steps")));
  if (2 * static_cast<double>(analysis.later_ns) >= analysis.total_ns())
    parts.push_back(format_duration(analysis.later_ns) + " after the last step");
  return parts.empty() ? "" : fmt::format("; without {}", fmt::join(parts, " and "));
}

std::string split_text(const StepAnalysis& analysis) {
  if (!analysis.split) return "too little was timed to tell where it goes";
  const char* mark = analysis.estimated_share > kNoticeablyEstimated ? "~" : "";
  std::vector<std::string> parts;
  for (const auto& [name, part] : kStepParts) {
    const double ns = *analysis.split.*part;
    if (ns > 0 || part == &TimeSplit::idle_ns)
      parts.push_back(fmt::format("{} {}{} ({})", name, mark,
                                  format_duration(ns / count_of(analysis)),
                                  format_share(ns / analysis.total_ns())));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

FooterEntry finding_entry(const Finding& finding) {
  const std::string where = where_text(finding);
  const std::string stake = fmt::format("{:.0f}% of {}", 100 * finding.share, whole_text(finding));
  if (where.empty())
    return {"Finding", {fmt::format("{}: {}", stake, finding_text(finding)), advice_text(finding)}};
  return {"Finding",
          {fmt::format("{}, at {}", stake, where), finding_text(finding), advice_text(finding)}};
}

void add_split(Json& object, const StepAnalysis& analysis, const Run& run) {
  for (const auto& [name, part] : kStepParts)
    object[std::string(name) + "_ns"] =
        analysis.split ? whole_ns(*analysis.split.*part / count_of(analysis)) : Json();
  object["estimated"] = analysis.estimated_share > kNoticeablyEstimated;
  object["process"] = process_identity(*run.main_process());
}

}  // namespace

std::vector<std::string> step_texts(const Run& run) {
  const StepAnalysis* analysis = analysis_of(run);
  if (analysis == nullptr) return {};
  return {time_text(*analysis) + whose_text(run) + left_out_text(*analysis), split_text(*analysis)};
}

std::vector<FooterEntry> lead_entries(const Run& run, const Summary& summary, size_t findings) {
  const StepAnalysis* analysis = analysis_of(run);
  if (analysis == nullptr) return {};
  std::vector<FooterEntry> entries = {{analysis->repeats ? "Step" : "Active", step_texts(run)}};
  std::ranges::move(work_texts(run, summary), std::back_inserter(entries.front().texts));
  for (const Finding& finding :
       std::span(summary.findings).first(std::min(summary.findings.size(), findings)))
    entries.push_back(finding_entry(finding));
  return entries;
}

Json steps_json(const Run& run) {
  const StepAnalysis* analysis = analysis_of(run);
  if (analysis == nullptr || !analysis->repeats) return nullptr;
  Json object = {
      {"count", analysis->steps.size()},
      {"median_ns", analysis->median_ns},
      {"p99_ns", analysis->p99_ns},
      {"warm_up_ns", or_null(analysis->warm_up_ns)},
      {"mean_ns", whole_ns(analysis->total_ns() / count_of(*analysis))},
      {"p25_ns", analysis->p25_ns},
      {"p75_ns", analysis->p75_ns},
      {"total_ns", whole_ns(analysis->total_ns())},
      {"launches", rounded(static_cast<double>(analysis->usual.launches + analysis->slow.launches) /
                           count_of(*analysis))},
      {"slow", analysis->slow.steps},
      {"one_time", analysis->one_time_steps},
      {"one_time_ns", analysis->one_time_ns},
      {"range", text_or_null(analysis->range)}};
  add_split(object, *analysis, run);
  return object;
}

Json busy_json(const Run& run) {
  const StepAnalysis* analysis = analysis_of(run);
  if (analysis == nullptr || analysis->repeats) return nullptr;
  Json object = {{"total_ns", whole_ns(analysis->total_ns())}, {"periods", analysis->steps.size()}};
  add_split(object, *analysis, run);
  return object;
}

}  // namespace gtime
