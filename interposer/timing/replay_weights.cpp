#include "timing/replay_weights.hpp"

#include <algorithm>
#include <cstdlib>

namespace gtime {
namespace {

// A replay is an outlier if it differs from the usual time by more than an eighth of it, and then
// this much.
constexpr int64_t kOutlierFraction = 8;
constexpr int64_t kMinOutlierNs = 10'000;
constexpr uint32_t kMaxOutliersForChange = 64;
// A sample's weight may lag by this fraction, so that it need not be written at every poll.
constexpr uint64_t kWeightPerLag = 64;

}  // namespace

void ReplayWeights::watch(uint32_t graph_row, const std::shared_ptr<ReplayTimes>& graph) {
  watches_[graph_row].graph = graph;
}

void ReplayWeights::notice_changes(std::span<const PollResult::Timed> readings) {
  if (watches_.empty()) return;
  for (const PollResult::Timed& reading : readings) {
    const auto found = watches_.find(reading.entry.row);
    if (found == watches_.end()) continue;
    Watch& watch = found->second;
    const int64_t ns = reading.entry.duration_ns;
    if (watch.usual_ns == 0) watch.usual_ns = ns;
    if (std::abs(ns - watch.usual_ns) <= watch.usual_ns / kOutlierFraction + kMinOutlierNs) {
      // The more a graph's time merely scatters, the more it takes to show a change.
      if (watch.outliers > 1 && watch.outliers_for_change < kMaxOutliersForChange) {
        ++watch.outliers_for_change;
      }
      watch.outliers = 0;
    } else if (++watch.outliers == watch.outliers_for_change) {
      watch.usual_ns = ns;
      watch.outliers = 0;
      if (const auto graph = watch.graph.lock()) graph->has_changed = true;
    }
  }
}

void ReplayWeights::Sample::extend(uint64_t replay, PollResult& polled) {
  if (replay <= to_replay) return;
  for (const auto& [id, row] : rows) {
    const double launches = row.launches;
    polled.weights.push_back(
        {id, SampleMeans::of_growth(static_cast<double>(row.sum_ns) / launches,
                                    launches * static_cast<double>(to_replay - from_replay),
                                    launches * static_cast<double>(replay - from_replay))});
  }
  to_replay = replay;
}

void ReplayWeights::add_sample(const std::shared_ptr<ReplayTimes>& graph, uint64_t earlier_replays,
                               std::span<const RowTime> times, PollResult& polled) {
  const auto [entry, is_first] = samples_.try_emplace(graph);
  Sample& sample = entry->second;
  if (!is_first) sample.extend(earlier_replays, polled);
  sample = {.from_replay = sample.to_replay, .to_replay = sample.to_replay};
  for (const RowTime& time : times) {
    Sample::Row& row = sample.rows[time.row];
    ++row.launches;
    row.sum_ns += time.ns;
  }
  sample.extend(std::max(earlier_replays, sample.to_replay) + 1, polled);
}

void ReplayWeights::catch_up(PollResult& polled) {
  bool some_ended = false;
  for (auto& [graph, sample] : samples_) {
    // In this order, since an instrumented replay is marked unread before it is counted.
    const uint64_t replays = graph->replays;
    if (graph->unread_instrumented > 0) continue;
    const bool has_ended = graph.use_count() == 1;
    some_ended = some_ended || has_ended;
    const uint64_t lag = has_ended ? 0 : (sample.to_replay - sample.from_replay) / kWeightPerLag;
    if (replays > sample.to_replay + lag) sample.extend(replays, polled);
  }
  if (!some_ended) return;
  std::erase_if(samples_, [](const auto& entry) { return entry.first.use_count() == 1; });
  std::erase_if(watches_, [](const auto& entry) { return entry.second.graph.expired(); });
}

}  // namespace gtime
