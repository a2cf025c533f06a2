// The findings about the card, which rest on NVML's samples.

#include <algorithm>

#include "analysis/findings/rules.hpp"
#include "analysis/load/reading_doubts.hpp"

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

// The driver gives processes the card in turns of about 2 ms. Another's turn shows as a gap
// although work is queued, or as a kernel that takes longer than it can. Only for kernels
// that outlast a turn must NVML be trusted.
std::optional<Finding> shared_gpu(const GpuMetrics& metrics, const FindingInput& input) {
  constexpr double kMinShareOfTime = 0.25;
  constexpr double kMinShareOfGaps = 0.02;
  constexpr uint64_t kShortestTurnNs = 1'000'000;
  constexpr uint64_t kLongestTurnNs = 2'500'000;
  if (!metrics.others || metrics.others->share < kMinShareOfTime) return std::nullopt;
  double turns_ns =
      input.steps.usual.idle_with_work_queued_ns + input.steps.slow.idle_with_work_queued_ns;
  const bool has_gaps = turns_ns > kMinShareOfGaps * input.steps.total_ns();
  // NVML may name only one of two busy processes, so its 0 does not rule the other out.
  if (metrics.others->mean_utilization == 0.0 && !has_gaps) return std::nullopt;
  const double theirs = metrics.others->share * metrics.others->mean_utilization.value_or(0);
  for (const auto& [id, totals] : input.record.totals) {
    const Row* row = find_by_id(input.record.rows, id);
    const Distribution& times = totals.times;
    if (row == nullptr || row->graph != 0 || times.count == 0) continue;
    const RowTime time = input.steps.time_of(id);
    const bool is_beside_own_streams =
        ReadingDoubts::of(totals).concurrent_share() > kNoticeableShare;
    if (times.min_ns > kLongestTurnNs) {
      turns_ns += time.ns * (has_gaps ? 0.5 : std::min(theirs, 0.5));
    } else if (times.max_ns - times.min_ns > kShortestTurnNs && !is_beside_own_streams) {
      turns_ns += std::max(0.0, time.ns - time.launches * static_cast<double>(times.min_ns));
    }
  }
  // A turn that only fills the program's own idle time costs nothing.
  const auto others = static_cast<double>(metrics.others->peak_count);
  return Finding{SharedGpu{*metrics.others},
                 std::min(turns_ns, input.steps.total_ns() * others / (others + 1))};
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
    const std::array found = {throttled(*metrics, kernels_ns), shared_gpu(*metrics, input)};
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
