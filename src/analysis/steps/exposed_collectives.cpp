// Finds how much of each collective's time no other kernel hides.

#include <algorithm>

#include "analysis/steps/steps.hpp"

namespace gtime {
namespace {

// The time in which any kernel but a collective ran, up to a moment.
class ComputeTime {
 public:
  explicit ComputeTime(const Trace& trace) {
    std::vector<Interval> kernels;
    for (const TracedLaunch& launch : trace.launches) {
      if (trace.facts(launch).work == WorkClass::kernel) kernels.push_back(launch.gpu);
    }
    std::ranges::sort(kernels, {}, &Interval::start_ns);
    for (const Interval& kernel : kernels) {
      if (!busy_.empty() && kernel.start_ns <= busy_.back().end_ns) {
        busy_.back().end_ns = std::max(busy_.back().end_ns, kernel.end_ns);
        continue;
      }
      before_ns_.push_back(busy_.empty() ? 0 : before_ns_.back() + busy_.back().ns());
      busy_.push_back(kernel);
    }
  }

  int64_t until(int64_t ns) const {
    const auto count = std::ranges::upper_bound(busy_, ns, {}, &Interval::start_ns) - busy_.begin();
    if (count == 0) return 0;
    const Interval& last = busy_[count - 1];
    return before_ns_[count - 1] + std::min(ns, last.end_ns) - last.start_ns;
  }

 private:
  std::vector<Interval> busy_;
  std::vector<int64_t> before_ns_;
};

}  // namespace

void add_exposed_collectives(StepAnalysis& analysis, const Trace& trace) {
  const auto is_collective_row = [](const RowFacts& row) {
    return row.work == WorkClass::collective;
  };
  if (!analysis.split || std::ranges::none_of(trace.rows, is_collective_row)) return;
  // As under a filter. The time of such a kernel is only what the others leave.
  const auto is_guessed = [&](const TracedLaunch& launch) {
    return launch.placed == TracedLaunch::Placed::guessed &&
           trace.facts(launch).work != WorkClass::copy;
  };
  constexpr double kMostGuessed = 0.01;
  if (static_cast<double>(std::ranges::count_if(trace.launches, is_guessed)) >
      kMostGuessed * static_cast<double>(trace.launches.size()))
    return;
  const ComputeTime compute(trace);
  for (const Step& step : analysis.steps) {
    for (const TracedLaunch& launch :
         std::span(trace.launches).subspan(step.first_launch, step.launches)) {
      if (!is_collective_row(trace.facts(launch))) continue;
      const int64_t hidden_ns =
          compute.until(launch.gpu.end_ns) - compute.until(launch.gpu.start_ns);
      analysis.exposed_ns[launch.row] += static_cast<double>(launch.gpu.ns() - hidden_ns);
    }
  }
}

}  // namespace gtime
