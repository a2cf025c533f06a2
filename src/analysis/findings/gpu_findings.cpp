// The findings about the card, which rest on NVML's samples.

#include <algorithm>

#include "analysis/findings/rules.hpp"

namespace gtime {
namespace {

std::optional<Finding> throttled(const GpuMetrics& metrics, double kernels_ns) {
  constexpr double kMinShareOfTime = 0.25;
  // A healthy card under load runs somewhat below its highest clock too.
  constexpr double kUsualShareOfMaxClock = 0.9;
  if (!metrics.throttling || metrics.throttling->unusual < kMinShareOfTime ||
      !metrics.mean_sm_clock_mhz || metrics.max_sm_clock_mhz.value_or(0) <= 0)
    return std::nullopt;
  return Finding{Throttled{metrics},
                 kernels_ns * (1 - *metrics.mean_sm_clock_mhz /
                                       (kUsualShareOfMaxClock * *metrics.max_sm_clock_mhz))};
}

// The driver gives processes the card in turns. Another's turn shows as a gap although work is
// queued, or as a kernel that takes longer than it can.
double time_in_others_turns_ns(const FindingInput& input) {
  constexpr double kShortestTurnNs = 200'000;
  double ns =
      input.steps.usual.idle_with_work_queued_ns + input.steps.slow.idle_with_work_queued_ns;
  for (const auto& [id, totals] : input.record.totals) {
    const Row* row = find_by_id(input.record.rows, id);
    const Distribution& times = totals.times;
    if (row == nullptr || row->graph != 0 || times.count < 2 ||
        static_cast<double>(times.max_ns - times.min_ns) < kShortestTurnNs)
      continue;
    ns += input.steps.time_of(id).launches *
          std::max(0.0, times.mean_ns() - static_cast<double>(times.min_ns));
  }
  return ns;
}

std::optional<Finding> shared_gpu(const GpuMetrics& metrics, const FindingInput& input,
                                  double kernels_ns) {
  constexpr double kMinShareOfTime = 0.25;
  if (!metrics.others || metrics.others->share < kMinShareOfTime ||
      metrics.others->mean_utilization == 0.0)
    return std::nullopt;
  const double theirs = metrics.others->share * metrics.others->mean_utilization.value_or(0);
  return Finding{SharedGpu{*metrics.others},
                 std::max(time_in_others_turns_ns(input), kernels_ns * std::min(theirs, 0.5))};
}

}  // namespace

void add_gpu_findings(std::vector<Finding>& findings, const FindingInput& input) {
  if (!input.steps.split) return;
  const double kernels_ns = input.steps.split->kernels_ns;
  const UnixPeriod period{unix_ns_of(input.process, input.steps.steps.front().gpu.start_ns),
                          unix_ns_of(input.process, input.steps.steps.back().gpu.end_ns)};
  std::array<std::optional<Finding>, 2> worst;
  for (const auto& [id, device] : input.record.devices) {
    const std::optional<GpuMetrics> metrics =
        gpu_metrics(input.run, {input.process.info.identity.host, &device}, period);
    if (!metrics) continue;
    const std::array found = {throttled(*metrics, kernels_ns),
                              shared_gpu(*metrics, input, kernels_ns)};
    for (size_t kind = 0; kind < found.size(); ++kind) {
      if (found[kind] && (!worst[kind] || found[kind]->at_stake_ns > worst[kind]->at_stake_ns))
        worst[kind] = found[kind];
    }
  }
  for (const std::optional<Finding>& finding : worst) {
    if (finding && input.matters(finding->at_stake_ns)) findings.push_back(*finding);
  }
}

}  // namespace gtime
