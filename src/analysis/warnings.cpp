#include "analysis/warnings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/values.hpp"
#include "record/run_folder.hpp"

namespace gtime {
namespace {

// On a busy host, a thread is descheduled within a few launches in a thousand.
constexpr uint64_t kLaunchesPerSlightLoss = 100;

// A mistyped pattern is valid, and would otherwise do nothing in silence.
void warn_of_idle_patterns(Summary& summary, const Run& run, const char* setting) {
  const auto patterns = run.facts.settings.find(setting);
  if (patterns == run.facts.settings.end() || summary.counts.launches == 0) return;
  for (const std::string_view text : split(patterns->second, "\n")) {
    const NameFilter filter{.include = {NamePattern(text)}};
    const auto matches = [&](const Line& line) { return filter.admits(line.mangled); };
    if (std::ranges::none_of(summary.lines, matches) &&
        std::ranges::none_of(summary.filtered, matches)) {
      summary.warnings.push_back(fmt::format("--{} '{}' matched no kernel", setting, text));
    }
  }
}

void warn_of_unsampled_kernels(Summary& summary) {
  uint64_t launches = 0;
  for (const Line& line : summary.lines) {
    if (!line.times) launches += line.counts.untimed.sampled_out();
  }
  if (launches == 0) return;
  summary.warnings.push_back(fmt::format(
      "the total leaves out {} launches of kernels that were never timed; run for longer, or allow "
      "more overhead",
      fmt::group_digits(launches)));
}

void warn_of_unlike_samples(Summary& summary) {
  const auto graph = std::ranges::find_if(
      summary.graphs, [](const Line& line) { return line.replays.has_unlike_samples; });
  if (graph == summary.graphs.end()) return;
  summary.warnings.push_back(fmt::format(
      "the sampled replays of {} were unlike its others, so its kernels' totals have no interval; "
      "run for longer, or use --graphs every",
      graph->name));
}

}  // namespace

void add_warnings(Summary& summary, const Run& run) {
  summary.warnings = run.warnings;
  warn_of_idle_patterns(summary, run, "include");
  warn_of_idle_patterns(summary, run, "exclude");
  warn_of_unsampled_kernels(summary);
  warn_of_unlike_samples(summary);
  const Counts& counts = summary.counts;
  if (counts.launches == 0 && run.state == State::finished) {
    summary.warnings.push_back(fmt::format("no kernel launch was seen. {}", kNoLaunchCauses));
  } else if (counts.launches > 0 && counts.untimed.filtered() == counts.launches) {
    summary.warnings.push_back(fmt::format("no launch was timed: the filters left out all {}",
                                           fmt::group_digits(counts.launches)));
  }
  const uint64_t lost = counts.untimed.lost();
  if (lost == 0) return;
  const bool slight = lost * kLaunchesPerSlightLoss < counts.timed &&
                      std::ranges::all_of(summary.lines, [](const Line& line) {
                        return line.counts.untimed.lost() <= line.counts.timed;
                      });
  (slight ? summary.slight_warnings : summary.warnings)
      .push_back(
          fmt::format("{} of {} launches could not be timed; their time is estimated from the same "
                      "kernel's other launches, or unknown where there are none",
                      fmt::group_digits(lost), fmt::group_digits(counts.launches)));
}

}  // namespace gtime
