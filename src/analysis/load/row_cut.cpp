#include "analysis/load/row_cut.hpp"

#include <algorithm>
#include <cmath>

namespace gtime {
namespace {

// Makes a distribution from a bucket's sums, giving each reading the mean weight. Its spread is
// that of `like`, and its quantiles too if `like` holds the same readings.
Distribution distribution_of(const TimeSeries::Bucket& sums, double offset_ns,
                             const Distribution& like, bool is_same) {
  if (sums.timed == 0 || sums.weight < sums.timed || like.count == 0) return {};
  const auto weight = static_cast<double>(sums.weight);
  const double others = weight / static_cast<double>(sums.timed) - 1;
  Distribution times{.count = sums.timed, .weight = sums.weight};
  times.sum_ns = sums.sum_ns + std::llround(std::max(0.0, offset_ns) * weight);
  const double mean_ns = times.mean_ns();
  times.min_ns = is_same ? like.min_ns : std::llround(mean_ns);
  times.max_ns = std::max(times.min_ns, like.max_ns);
  times.sum_squares = weight * (like.variance() + mean_ns * mean_ns);
  times.unseen_weight = others * weight;
  times.unseen_sum = others * weight * mean_ns;
  times.unseen_squares = others * times.sum_squares;
  times.unseen_ns = others * static_cast<double>(sums.timed) * mean_ns;
  times.drawn = std::min(sums.timed, sums.weight - sums.timed);
  times.drawn_max_ns = times.max_ns;
  if (!is_same) return times;
  times.histogram = like.histogram;
  for (Histogram::Bin& bin : times.histogram.bins)
    bin.add(std::llround(static_cast<double>(bin.weight()) * others));
  return times;
}

// Buckets have no reasons, so `launches` are put down to those of the whole row, the latest to
// apply first. Returns how many found one.
uint64_t assign(uint64_t launches, bool excluded, const ReasonCounts& whole, ReasonCounts& part) {
  std::vector<Reason> reasons = whole.reasons();
  std::erase_if(reasons, [&](Reason reason) {
    return (describe(reason).kind == ReasonKind::excluded) != excluded;
  });
  const auto priority = [&](Reason reason) {
    const bool comes_last = reason == Reason::abrupt_end || reason == Reason::unfinished_at_exit ||
                            reason == Reason::fault || reason == Reason::max_timed;
    return std::tuple(comes_last, reason != Reason::warm_up, whole[reason]);
  };
  std::ranges::sort(reasons, std::greater(), priority);
  uint64_t left = launches;
  for (const Reason reason : reasons) left -= part[reason] = std::min(left, whole[reason]);
  return launches - left;
}

// Buckets do not tell how their readings were taken, so those are taken to be like the whole row's.
void share_out_readings(const RowTotals& whole, RowTotals& cut) {
  if (cut.times.count == 0 || whole.times.count == 0) return;
  const ReadingDoubts doubts = ReadingDoubts::of(whole);
  cut.error_ns = std::llround(doubts.scaled_to(cut.times.weight).error_ns);
  cut.concurrent_ns =
      std::llround(doubts.concurrent_share() * static_cast<double>(cut.times.sum_ns));
  const double share =
      static_cast<double>(cut.times.count) / static_cast<double>(whole.times.count);
  // Rounding the running sum keeps the methods adding up to the readings.
  double due = 0;
  uint64_t given = 0;
  for (size_t i = 0; i < kMethodCount; ++i) {
    due += share * static_cast<double>(whole.methods[i]);
    cut.methods[i] = std::llround(due) - given;
    given += cut.methods[i];
  }
}

// What the rows of one graph and of its kernels hold.
struct GraphSums {
  double samples = 0;
  double readings = 0;  // of its kernels
};

std::map<uint32_t, GraphSums> sums_by_graph(const ProcessRecord& record) {
  std::map<uint32_t, GraphSums> sums;
  for (const auto& [id, totals] : record.totals) {
    const Row* row = find_by_id(record.rows, id);
    if (row == nullptr) continue;
    if (row->graph != 0) sums[row->graph].readings += static_cast<double>(totals.times.count);
    if (totals.instrumented > 0)
      sums[row->kernel].samples += static_cast<double>(totals.instrumented);
  }
  return sums;
}

// Buckets do not count a graph's samples, and those are not evenly spread over its replays. Its
// kernels' readings tell how many fell in the period.
void cut_samples(ProcessRecord& record, const std::map<uint32_t, GraphSums>& whole) {
  std::map<uint32_t, GraphSums> cut = sums_by_graph(record);
  for (auto& [id, totals] : record.totals) {
    const Row* row = find_by_id(record.rows, id);
    if (row == nullptr || totals.instrumented == 0) continue;
    const GraphSums& before = whole.at(row->kernel);
    const GraphSums& after = cut[row->kernel];
    const double samples = before.samples * after.readings / std::max(1.0, before.readings);
    const double share = static_cast<double>(totals.instrumented) / after.samples;
    totals.instrumented = std::min<uint64_t>(totals.launches, std::llround(share * samples));
  }
}

}  // namespace

void RowEntries::add(const TimelineEntry& entry) {
  times.add(entry.duration_ns);
  raw_times.add(entry.raw_ns);
  calls.add(std::max<int64_t>(0, entry.call_ns));
  delays.add(std::llround(std::max(
      0.0, static_cast<double>(entry.start_ns) - static_cast<double>(entry.call_start_ns))));
}

void cut_row_to(Process& process, uint32_t id, const TimeSeries::Bucket& sums,
                const TimeSeries::Bucket& earlier, const RowEntries* entries) {
  // Buckets and timeline are cut a few milliseconds apart. With less, the timeline has lost some.
  constexpr double kMinShareInTimeline = 0.9;
  RowTotals& whole = process.record.totals[id];
  RowTotals cut{.besides_kernels = whole.besides_kernels,
                .whole_reason = whole.whole_reason,
                .bytes = sums.bytes,
                .is_lower_bound = whole.is_lower_bound};
  const bool is_same =
      entries != nullptr && static_cast<double>(entries->times.count + 1) >=
                                kMinShareInTimeline * static_cast<double>(sums.timed);
  cut.times = distribution_of(sums, 0, is_same ? entries->times : whole.times, is_same);
  if (whole.raw_times.count > 0 && whole.times.count > 0) {
    cut.raw_times = distribution_of(sums, whole.raw_times.mean_ns() - whole.times.mean_ns(),
                                    is_same ? entries->raw_times : whole.raw_times, is_same);
  }
  if (is_same && whole.calls.weight > 0) {
    const auto scaled = [&](const MeanAndMax& unweighted) {
      return MeanAndMax{sums.weight, unweighted.mean_ns() * static_cast<double>(sums.weight),
                        unweighted.max_ns};
    };
    cut.calls = scaled(entries->calls);
    cut.delays = scaled(entries->delays);
  }
  if (cut.times.count == 0 && earlier.timed > 0) {
    process.earlier_readings[id] = {distribution_of(earlier, 0, whole.times, false),
                                    ReadingDoubts::of(whole)};
  }
  share_out_readings(whole, cut);

  // A launch can be counted on one side of the cut and read on the other.
  uint64_t left = sums.launches - std::min(sums.launches, cut.times.count);
  left -= assign(std::min(left, sums.excluded), true, whole.untimed, cut.untimed);
  const uint64_t pending = std::min(left, whole.launches - whole.settled());
  assign(left - pending, false, whole.untimed, cut.untimed);
  cut.launches = cut.settled() + pending;
  const double share = static_cast<double>(cut.launches) /
                       static_cast<double>(std::max<uint64_t>(1, whole.launches));
  cut.instrumented = cut.launches > 0 ? whole.instrumented : 0;
  cut.programmatic = std::llround(share * static_cast<double>(whole.programmatic));
  whole = std::move(cut);
}

void cut_totals(Process& process, const std::function<void()>& cut_rows) {
  const std::map<uint32_t, GraphSums> graphs = sums_by_graph(process.record);
  cut_rows();
  cut_samples(process.record, graphs);
  // Busy times and gaps are known only for the whole run.
  process.record.status.activities.clear();
}

}  // namespace gtime
