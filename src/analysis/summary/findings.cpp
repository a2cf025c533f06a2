#include "analysis/summary/findings.hpp"

#include <algorithm>
#include <map>

#include "analysis/summary/summary.hpp"

namespace gtime {
namespace {

constexpr size_t kMaxFindings = 3;
constexpr double kMinAtStakeNs = 1e6;
constexpr double kNotableShare = 0.1;
constexpr double kMinIdleShare = 0.4;

// Whether most of the work came in seconds that kept the GPU busy.
bool is_busy_when_at_work(const ProcessRecord& record) {
  TimeSeries series;
  for (const auto& [id, totals] : record.totals) {
    const Row* row = find_by_id(record.rows, id);
    if (row != nullptr && row->graph == 0) series.merge(totals.activity);
  }
  double balance_ns = 0;
  for (const TimeSeries::Bucket& bucket : series.buckets) {
    const auto ns = static_cast<double>(bucket.sum_ns);
    balance_ns += ns > (1 - kMinIdleShare) * 1e9 * static_cast<double>(bucket.span_s) ? ns : -ns;
  }
  return balance_ns > 0;
}

// The time in which the process had work on the device or was about to give it some. Long pauses
// count only where they are not a warm-up's, and gtime's own cost is not the program's.
std::optional<double> working_period_ns(const Utilization& use) {
  constexpr double kLongestWarmUpNs = 5e9;
  if (!use.busy_ns) return std::nullopt;
  const ProcessRecord& record = use.process->record;
  auto period_ns = static_cast<double>(record.status.overhead.active_ns);
  if (use.span_ns) {
    double with_pauses_ns = *use.span_ns;
    for (const IdleGap& gap : use.longest_gaps) with_pauses_ns -= static_cast<double>(gap.ns);
    const bool pauses_recur = with_pauses_ns > kLongestWarmUpNs && use.process->is_examined &&
                              !is_busy_when_at_work(record);
    period_ns = pauses_recur ? with_pauses_ns : std::min(period_ns, with_pauses_ns);
  }
  return period_ns - static_cast<double>(record.status.overhead.cost_ns);
}

std::optional<Finding> host_bound(const Summary& summary) {
  constexpr uint64_t kMinLaunches = 100;
  constexpr double kLongestDelayNs = 100'000;
  const uint64_t launches = summary.kernel_launches;
  if (launches < kMinLaunches || summary.counts.untimed.filtered() > 0) return std::nullopt;
  // Work that is queued long before it starts may be waiting for another GPU.
  const MeanAndMax& delays = summary.latency.delays;
  if (summary.utilizations.size() > 1 && delays.mean_ns() > kLongestDelayNs) return std::nullopt;

  HostBound found{.mean_kernel_ns = *summary.total_ns / static_cast<double>(launches),
                  .launches = launches};
  for (const DeviceUtilization& device : summary.utilizations) {
    if (device.is_shared) return std::nullopt;
    for (const Utilization& use : device.by_process) {
      const std::optional<double> period_ns = working_period_ns(use);
      if (!period_ns) return std::nullopt;
      found.period_ns += *period_ns;
      found.idle_ns += *period_ns - *use.busy_ns;
      found.estimated = found.estimated || !use.span_ns;
    }
  }
  const double unexplained_ns = found.idle_ns - static_cast<double>(summary.latency.load_ns);
  if (unexplained_ns < kMinIdleShare * found.period_ns) return std::nullopt;
  return Finding{unexplained_ns, found};
}

std::optional<Finding> first_launches(const Summary& summary) {
  const auto load_ns = static_cast<double>(summary.latency.load_ns);
  if (summary.lower_bound || load_ns < *summary.total_ns) return std::nullopt;
  return Finding{load_ns, FirstLaunches{load_ns, *summary.total_ns}};
}

// Small kernels on several streams can fill a card together.
bool streams_overlap(const Summary& summary, RunRows rows) {
  constexpr double kMaxSumOverUnion = 1.25;
  double sum_ns = 0;
  std::set<const Stream*> streams;
  std::set<const Process*> processes;
  for (const RunRow& row : rows) {
    if (!row.is_graph()) sum_ns += row.times->timed_ns();
    if (!row.process->is_examined) continue;
    streams.insert(row.stream);
    processes.insert(row.process);
  }
  // Sampled launches seldom overlap each other, whatever the untimed ones do.
  if (summary.counts.untimed.sampled_out() > 0) return streams.size() > processes.size();
  double union_ns = 0;
  for (const DeviceUtilization& device : summary.utilizations)
    union_ns += device.whole.busy_at_least_ns;
  return sum_ns > kMaxSumOverUnion * union_ns;
}

// Those that the row's launches may use: fewer than the card's in a green context, for one.
uint32_t multiprocessors_of(const RunRow& row) {
  if (row.stream != nullptr && row.stream->multiprocessors != 0) return row.stream->multiprocessors;
  return row.device != nullptr ? row.device->multiprocessors : 0;
}

std::optional<Finding> small_grid(RunRows rows, const Estimator& estimator, double total_ns) {
  // A shorter kernel is mostly its own launch, however large its grid.
  constexpr double kMinMeanNs = 20'000;
  const auto blocks_of = [](const Shape& shape) {
    return static_cast<double>(shape.grid[0]) * shape.grid[1] * shape.grid[2];
  };
  std::map<uint32_t, std::vector<RunRow>> small_rows;  // by their multiprocessors
  for (const RunRow& row : rows) {
    if (!row.is_transfer() && 2 * blocks_of(row.shape) <= multiprocessors_of(row))
      small_rows[multiprocessors_of(row)].push_back(row);
  }
  std::optional<SmallGrid> found;
  double small_ns = 0;
  for (const auto& [multiprocessors, alike] : small_rows) {
    for (const ReportLine& line :
         lines_of(alike, estimator, {Dimension::shape, Dimension::device, Dimension::process})) {
      if (!line.shape || !line.times || line.times->mean_ns < kMinMeanNs ||
          is_collective(line.mangled))
        continue;
      small_ns += line.total_ns();
      if (!found || line.total_ns() > found->largest.total_ns())
        found = {line, static_cast<uint64_t>(blocks_of(*line.shape)), multiprocessors};
    }
  }
  if (!found || small_ns < kNotableShare * total_ns) return std::nullopt;
  found->share = small_ns / total_ns;
  return Finding{small_ns / 2, *found};
}

std::optional<Finding> pageable_copies(const std::vector<ReportLine>& sizes, double kernels_ns) {
  // Pinning does little for less.
  constexpr uint64_t kMinBytes = 64 << 10;
  PageableCopies found;
  double all_ns = kernels_ns;
  double pinned_ns = 0;
  double pinned_bytes = 0;
  for (const ReportLine& line : sizes) {
    all_ns += line.total_ns();
    const Kernel& copy = *line.transfer;
    const bool crosses_bus =
        copy.direction == "host_to_device" || copy.direction == "device_to_host";
    if (!crosses_bus || !line.shape || TransferShape(*line.shape).min_bytes < kMinBytes) continue;
    const bool is_pageable = copy.source == "pageable" || copy.destination == "pageable";
    (is_pageable ? found.ns : pinned_ns) += line.total_ns();
    (is_pageable ? found.bytes : pinned_bytes) += line.bytes_in_total;
  }
  if (found.ns < kNotableShare / 2 * all_ns) return std::nullopt;
  found.share = found.ns / all_ns;
  if (pinned_ns > 0) found.pinned_gb_per_s = pinned_bytes / pinned_ns;
  return Finding{found.ns, found};
}

// Splits the readings into a fast and a slow group, at the widest step between quantiles that are
// 5% apart. Both groups must be narrow.
std::optional<TwoSpeeds> split_speeds(const ReportLine& line) {
  constexpr int kSteps = 20;
  constexpr int kMinSteps = 3;
  constexpr double kMinRatio = 1.5;
  constexpr double kMinDifferenceNs = 5'000;
  constexpr double kWidestMode = 1.2;
  const auto at = [&](double step) {
    return static_cast<double>(line.histogram.quantile_ns(step / kSteps));
  };
  const auto rise_at = [&](int step) { return at(step + 0.5) - at(step - 0.5); };
  int cut = kMinSteps;
  for (int step = cut; step <= kSteps - kMinSteps; ++step) {
    if (rise_at(step) > rise_at(cut)) cut = step;
  }
  const double fast_ns = at(cut / 2.0);
  const double slow_ns = at((cut + kSteps) / 2.0);
  if (slow_ns < kMinRatio * fast_ns || slow_ns - fast_ns < kMinDifferenceNs ||
      at(cut - 0.5) > kWidestMode * at(0.5) || at(kSteps - 1) > kWidestMode * at(cut + 0.5)) {
    return std::nullopt;
  }
  double slow = 0;
  double all = 0;
  for (const Histogram::Bin& bin : line.histogram.bins) {
    all += static_cast<double>(bin.weight());
    if (2 * static_cast<double>(bin.low_ns()) > fast_ns + slow_ns)
      slow += static_cast<double>(bin.weight());
  }
  return TwoSpeeds{line, fast_ns, slow_ns, slow / all};
}

std::optional<Finding> two_speeds(const std::vector<ReportLine>& shapes, double total_ns) {
  constexpr uint64_t kMinReadings = 40;
  for (const ReportLine& line : shapes) {
    if (line.total_ns() < kNotableShare / 2 * total_ns) break;
    if (!line.shape || line.counts.timed < kMinReadings || line.histogram.bins.empty() ||
        is_collective(line.mangled))
      continue;
    if (const std::optional<TwoSpeeds> found = split_speeds(line)) {
      const double slow_launches = found->slow_share * line.total_ns() / line.times->mean_ns;
      return Finding{slow_launches * (found->slow_ns - found->fast_ns), *found};
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Finding> findings_of(const Summary& summary, RunRows rows, const Estimator& estimator) {
  std::vector<RunRow> examined;
  std::ranges::copy_if(rows, std::back_inserter(examined), [](const RunRow& row) {
    return row.process->is_examined || row.is_transfer();
  });
  std::vector<ReportLine> kernels =
      lines_of(examined, estimator, {Dimension::shape, Dimension::device, Dimension::process});
  sort_lines(kernels, SortKey::total);
  const auto copies = std::ranges::stable_partition(
      kernels, [](const ReportLine& line) { return line.transfer == nullptr; });
  const std::vector<ReportLine> sizes(copies.begin(), copies.end());
  kernels.erase(copies.begin(), copies.end());

  std::vector<Finding> findings;
  const auto add = [&](std::optional<Finding> found) {
    if (found && found->at_stake_ns >= kMinAtStakeNs) findings.push_back(std::move(*found));
  };
  const double total_ns = summary.total_ns.value_or(0);
  add(pageable_copies(sizes, total_ns));
  if (total_ns > 0) {
    add(host_bound(summary));
    add(first_launches(summary));
    double examined_ns = 0;
    for (const ReportLine& line : kernels) examined_ns += line.total_ns();
    if (!streams_overlap(summary, rows)) add(small_grid(examined, estimator, examined_ns));
    const auto gpus = static_cast<double>(
        std::max({size_t{1}, summary.utilizations.size(), summary.ranks.loads.size()}));
    add(two_speeds(kernels, total_ns / gpus));
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::at_stake_ns);
  findings.resize(std::min(findings.size(), kMaxFindings));
  return findings;
}

}  // namespace gtime
