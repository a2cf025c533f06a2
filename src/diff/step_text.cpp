#include "diff/step_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "report/units.hpp"

namespace gtime::diff {
namespace {

constexpr size_t kMaxFindings = 3;

std::string step_time_text(const char* name, const Change& change) {
  const double ratio = change.new_ns() / change.old_ns();
  const std::string verdict = change.verdict == Verdict::noise ? "within the noise"
                              : change.change_ns > 0           ? "slower"
                                                               : "faster";
  return fmt::format("{} {} → {}, {} ± {}: {}{}", name, format_duration(change.old_ns()),
                     format_duration(change.new_ns()), signed_share(change.fraction()),
                     format_share(change.noise_ns / change.old_ns()),
                     change.verdict != Verdict::noise && (ratio >= 2 || ratio <= 0.5)
                         ? fmt::format("{:.1f} times ", std::max(ratio, 1 / ratio))
                         : "",
                     verdict);
}

// The parts that moved, with the largest change first.
std::string moved_parts_text(const StepComparison& steps) {
  constexpr double kLeastShare = 0.02;
  std::multimap<double, std::string, std::greater<>> moved;
  for (size_t i = 0; i < kStepParts.size(); ++i) {
    const std::optional<double> before = steps.before.parts_ns[i];
    const std::optional<double> after = steps.after.parts_ns[i];
    if (!before || !after) return "";
    const double size_ns = std::abs(*after - *before);
    if (size_ns < kLeastShare * std::max(steps.before.mean_ns, std::abs(steps.mean.change_ns)))
      continue;
    moved.emplace(size_ns, fmt::format("{} {} → {}", kStepParts[i].first, format_duration(*before),
                                       format_duration(*after)));
  }
  std::vector<std::string> texts;
  for (const auto& [size_ns, text] : moved) texts.push_back(text);
  return fmt::format("{}", fmt::join(texts, ", "));
}

FooterEntry new_finding_entry(const ReportedFinding& finding) {
  return {"Finding",
          {fmt::format("new, {:.0f}% of the step{}{}", 100 * finding.share,
                       finding.where.empty() ? "" : ", at ", finding.where),
           finding.text, finding.advice}};
}

std::string scale_note(const Comparison& comparison, const StepComparison& steps) {
  const bool is_new_longer = steps.new_scale < steps.old_scale;
  return fmt::format(
      "a step of {} has the launches of {:.0f} steps of {}, and is divided by that{}",
      (is_new_longer ? comparison.after : comparison.before).path,
      1 / std::min(steps.old_scale, steps.new_scale),
      (is_new_longer ? comparison.before : comparison.after).path,
      steps.is_scale_in_doubt ? ", though it may do more work instead" : "");
}

std::string whole_runs_cause(const Comparison& comparison) {
  const Profile& before = comparison.before;
  const Profile& after = comparison.after;
  if (!before.steps || !after.steps)
    return fmt::format("only {} has steps", (before.steps ? before : after).path);
  if (!comparison.steps) return "the runs' steps are different parts of the program";
  if (!before.all.is_in_steps() || !after.all.is_in_steps())
    return "a run's steps have none of these kernels";
  return before.steps->is_burst && after.steps->is_burst ? "the step is only a kernel's launch"
                                                         : "there is other work beside the steps";
}

}  // namespace

std::string signed_time(double ns) { return (ns < 0 ? "-" : "+") + format_duration(std::abs(ns)); }

std::string signed_share(std::optional<double> fraction) {
  return fraction ? fmt::format("{:+.{}f}%", 100 * *fraction, std::abs(*fraction) < 0.9995 ? 1 : 0)
                  : "-";
}

const Change& leading_change(const StepComparison& steps) {
  const bool says_less =
      steps.median.verdict == Verdict::unknown ||
      (steps.median.verdict == Verdict::noise && steps.mean.verdict != Verdict::noise);
  return says_less ? steps.mean : steps.median;
}

std::vector<std::string> step_notes(const Comparison& comparison) {
  std::vector<std::string> notes;
  const std::optional<StepComparison>& steps = comparison.steps;
  if (steps && steps->old_scale != steps->new_scale)
    notes.push_back(scale_note(comparison, *steps));
  if (comparison.is_per_step()) return notes;
  if (comparison.before.steps || comparison.after.steps)
    notes.push_back(whole_runs_cause(comparison) + ", so the kernels are compared over whole runs");
  if (comparison.has_far_fewer_launches()) {
    notes.push_back(fmt::format(
        "the launches fell from {} to {}; if the run ends after a fixed time, it became slower",
        format_count(comparison.before.all.launches), format_count(comparison.after.all.launches)));
  }
  return notes;
}

std::vector<FooterEntry> step_entries(const Comparison& comparison) {
  std::vector<FooterEntry> entries;
  if (const std::optional<StepComparison>& steps = comparison.steps) {
    std::vector<std::string> texts;
    if (steps->median.verdict != Verdict::unknown)
      texts.push_back(step_time_text("median", steps->median));
    texts.push_back(step_time_text("mean", steps->mean));
    if (&leading_change(*steps) == &steps->mean) std::ranges::reverse(texts);
    entries.push_back({"Step", texts});
    if (const std::string parts = moved_parts_text(*steps); !parts.empty())
      entries.push_back({"Moved", {parts}});
    for (const ReportedFinding* finding :
         std::span(steps->new_findings).first(std::min(steps->new_findings.size(), kMaxFindings)))
      entries.push_back(new_finding_entry(*finding));
  }
  if (std::vector<std::string> notes = step_notes(comparison); !notes.empty())
    entries.push_back({"Note", std::move(notes)});
  return entries;
}

}  // namespace gtime::diff
