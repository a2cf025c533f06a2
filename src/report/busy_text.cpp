#include "report/busy_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "names/shorten.hpp"
#include "report/footer.hpp"
#include "report/units.hpp"

namespace gtime {
namespace {

constexpr size_t kMostBusyTexts = 8;
constexpr size_t kMostGapTexts = 3;
constexpr size_t kGapNameWidth = 48;
// Timing itself leaves a few microseconds between two kernels.
constexpr int64_t kShortestShownGapNs = 20'000;

// Empty where the run has only one.
std::string whose_use(const DeviceUse& use, const Run& run) {
  const std::vector<Gpu> gpus = gpus_of(run);
  const std::string gpu = "GPU " + gpu_label(use.gpu, gpus);
  if (run.processes.size() == 1) return gpus.size() > 1 ? gpu + ": " : "";
  const bool one_host = gpus.front().host == gpus.back().host;
  return fmt::format("{}{}, process {}: ", one_host ? "" : fmt::format("{} ", use.gpu.host), gpu,
                     use.process->facts.identity.pid);
}

std::string busy_figures(const DeviceUse& use) {
  const char* doubt = use.estimated ? "~" : "";
  if (use.span_ns && use.busy_ns) {
    return fmt::format("{0}{1} ({2}) of the {3} from first work to last; idle {0}{4}", doubt,
                       format_duration(*use.busy_ns),
                       format_share(*use.span_ns > 0 ? *use.busy_ns / *use.span_ns : 1),
                       format_duration(*use.span_ns), format_duration(*use.span_ns - *use.busy_ns));
  }
  if (use.busy_ns) return doubt + format_duration(*use.busy_ns);
  const std::string least = "at least " + format_duration(use.busy_at_least_ns);
  if (!use.busy_at_most_ns) return least;
  return fmt::format("{}, and {}{} if no streams overlapped", least, doubt,
                     format_duration(*use.busy_at_most_ns));
}

}  // namespace

std::vector<std::string> busy_texts(const Run& run, const Summary& summary) {
  const std::span<const DeviceUse> uses = summary.device_uses;
  const auto shown = uses.first(std::min(uses.size(), kMostBusyTexts));
  std::vector<std::string> texts;
  for (const DeviceUse& use : shown) texts.push_back(whose_use(use, run) + busy_figures(use));
  if (shown.size() < uses.size()) {
    texts.push_back(fmt::format("and {} more, in --format json", uses.size() - shown.size()));
  }
  if (std::ranges::any_of(shown, [](const DeviceUse& use) { return !use.span_ns; })) {
    texts.emplace_back("idle time and gaps need every launch timed, in one window");
  } else if (!shown.empty() && run.facts.settings.contains("no_copies") &&
             summary.transfers.empty()) {
    texts.emplace_back("under --no-copies, the time of a copy counts as idle");
  }
  return texts;
}

std::vector<std::string> gap_texts(const Run& run, const Summary& summary) {
  std::vector<std::pair<const IdleGap*, const DeviceUse*>> gaps;
  for (const DeviceUse& use : summary.device_uses) {
    for (const IdleGap& gap : use.longest_gaps) {
      if (gap.ns >= kShortestShownGapNs) gaps.emplace_back(&gap, &use);
    }
  }
  std::ranges::stable_sort(gaps, std::greater(), [](const auto& each) { return each.first->ns; });
  gaps.resize(std::min(gaps.size(), kMostGapTexts));
  std::vector<std::string> texts;
  for (const auto& [gap, use] : gaps) {
    const std::string name = printable_ascii(gap->ended_by);
    texts.push_back(fmt::format("{}{} at {} into the run, ended by {}", whose_use(*use, run),
                                format_duration(static_cast<double>(gap->ns)),
                                format_duration(static_cast<double>(gap->at_ns)),
                                shorten_names({&name, 1}, kGapNameWidth).front()));
  }
  return texts;
}

}  // namespace gtime
