
#include <fmt/format.h>

#include <algorithm>

#include "report/footer.hpp"
#include "report/labels.hpp"
#include "report/units.hpp"

namespace gtime {
namespace {

constexpr size_t kMaxBusyTexts = 8;
constexpr size_t kMaxGapTexts = 3;
// Timing itself leaves a few microseconds between two kernels.
constexpr int64_t kShortestShownGapNs = 20'000;

struct NamedUtilization {
  std::string whose;  // empty where the run has only one
  const Utilization* use;
};

std::vector<NamedUtilization> named_utilizations(const Run& run, const Summary& summary,
                                                 const View& view) {
  const std::vector<Gpu> gpus = gpus_of(run);
  std::vector<NamedUtilization> uses;
  for (const DeviceUtilization& device : summary.utilizations) {
    const bool one_host = gpus.front().host == gpus.back().host;
    const std::string gpu = fmt::format("{}{}GPU {}", one_host ? "" : device.gpu.host,
                                        one_host ? "" : " ", gpu_label(device.gpu, gpus));
    if (!view.by.contains(Dimension::process)) {
      uses.push_back({gpus.size() > 1 ? gpu + ": " : "", &device.whole});
      continue;
    }
    for (const Utilization& use : device.by_process) {
      uses.push_back({fmt::format("{}, process {}: ", gpu, use.process->info.identity.pid), &use});
    }
  }
  return uses;
}

const char* busy_caveat(const Run& run, const Summary& summary, const View& view,
                        std::span<const NamedUtilization> shown) {
  if (!view.by.contains(Dimension::process) &&
      std::ranges::any_of(summary.utilizations, &DeviceUtilization::is_shared)) {
    return "processes shared a GPU; --by process shows each";
  }
  if (std::ranges::any_of(shown, [](const NamedUtilization& each) { return !each.use->span_ns; })) {
    return "idle time and gaps need every launch timed, in one window";
  }
  if (summary.counts.untimed[Reason::outside_window] > 0) {
    return "the time of work that was launched outside the window counts as idle";
  }
  const bool lacks_copies = run.info.settings.contains("no_copies") && summary.transfers.empty();
  return lacks_copies ? "under --no-copies, the time of a copy counts as idle" : nullptr;
}

std::string busy_figures(const Utilization& use) {
  const char* mark = use.estimated ? "~" : "";
  if (use.span_ns && use.busy_ns) {
    return fmt::format("{0}{1} ({2}) of the {3} from first work to last; idle {0}{4}", mark,
                       format_duration(*use.busy_ns),
                       format_share(*use.span_ns > 0 ? *use.busy_ns / *use.span_ns : 1),
                       format_duration(*use.span_ns), format_duration(*use.span_ns - *use.busy_ns));
  }
  if (use.busy_ns) return mark + format_duration(*use.busy_ns);
  std::string least = "at least " + format_duration(use.busy_at_least_ns);
  if (!use.busy_at_most_ns) return least;
  return fmt::format("{}, and {}{} if nothing overlapped", least, mark,
                     format_duration(*use.busy_at_most_ns));
}

}  // namespace

std::vector<std::string> busy_texts(const Run& run, const Summary& summary, const View& view) {
  const std::vector<NamedUtilization> uses = named_utilizations(run, summary, view);
  if (uses.empty()) return {};
  const auto shown = std::span(uses).first(std::min(uses.size(), kMaxBusyTexts));
  std::vector<std::string> texts;
  for (const auto& [whose, use] : shown) texts.push_back(whose + busy_figures(*use));
  if (shown.size() < uses.size()) {
    texts.push_back(fmt::format("and {} more, in --format json", uses.size() - shown.size()));
  }
  if (const char* caveat = busy_caveat(run, summary, view, shown)) texts.emplace_back(caveat);
  return texts;
}

std::vector<std::string> gap_texts(const Run& run, const Summary& summary, const View& view) {
  std::vector<std::pair<const IdleGap*, std::string>> gaps;
  for (const auto& [whose, use] : named_utilizations(run, summary, view)) {
    for (const IdleGap& gap : use->longest_gaps) {
      if (gap.ns >= kShortestShownGapNs) gaps.emplace_back(&gap, whose);
    }
  }
  std::ranges::stable_sort(gaps, std::greater(), [](const auto& each) { return each.first->ns; });
  gaps.resize(std::min(gaps.size(), kMaxGapTexts));
  std::vector<std::string> texts;
  texts.reserve(gaps.size());
  for (const auto& [gap, whose] : gaps) {
    texts.push_back(fmt::format("{}{} at {} into the run, ended by {}", whose,
                                format_duration(gap->ns), format_duration(gap->at_ns),
                                short_name(gap->ended_by.second, gap->ended_by.first)));
  }
  return texts;
}

}  // namespace gtime
