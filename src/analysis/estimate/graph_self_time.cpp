#include "analysis/estimate/graph_self_time.hpp"

#include <algorithm>

namespace gtime {
namespace {

// What readings of like replays can differ by, as between an idle stream and a busy one.
constexpr double kReplayNoiseNs = 10'000;

// A mean that the slowest tenth does not move.
double min_mean_ns(const Distribution& times) {
  constexpr int kSlices = 10;
  double sum_ns = 0;
  for (int slice = 0; slice < kSlices; ++slice) {
    sum_ns += static_cast<double>(times.quantile_ns(static_cast<double>(slice) / kSlices));
  }
  return sum_ns / kSlices;
}

// The most of the replays' time that can be delays of the host, on an idle stream. Longer ones are
// stalls, which are in no reading, and the first launch may have one of its own.
double host_delays_ns(const GraphTimes& graph) {
  constexpr double kFirstLaunchNs = 10e6;
  constexpr double kEachReplayNs = 25'000;
  const auto replays = static_cast<double>(graph.replays);
  return std::min(graph.whole.value().total_ns - replays * min_mean_ns(graph.replay_times),
                  kFirstLaunchNs + kEachReplayNs * replays);
}

// What all replays would have taken if they were like the samples.
std::optional<double> sampled_whole_ns(const GraphTimes& graph) {
  const auto replays = static_cast<double>(graph.replays);
  if (graph.besides_kernels.weight > 0)
    return graph.kernels.value().total_ns + replays * graph.besides_kernels.mean_ns();
  if (graph.sampled_wholes.weight == 0) return std::nullopt;
  return replays * graph.sampled_wholes.sum_ns / graph.sampled_wholes.weight;
}

double unexplained_ns(const GraphTimes& graph) {
  // What the readings themselves can differ by. Among branches, it is not known which markers
  // lengthen a sample.
  constexpr double kShareOfWhole = 0.1;
  const double each_kernel_ns = graph.besides_kernels.weight > 0 ? 500 : 3'000;
  const std::optional<double> sampled_ns = sampled_whole_ns(graph);
  if (!sampled_ns || graph.has_unknown() || graph.is_cut_short || !graph.kernels.is_estimated() ||
      graph.whole.launches() != graph.replays) {
    return 0;
  }
  const TimeTotal::Value whole = graph.whole.value();
  const double margin_ns = kShareOfWhole * *sampled_ns + whole.sampling_ns.value_or(0) +
                           kReplayNoiseNs * static_cast<double>(graph.replays) +
                           each_kernel_ns * static_cast<double>(graph.kernel_launches);
  const double excess_ns = whole.total_ns - *sampled_ns;
  return excess_ns < -margin_ns || excess_ns > margin_ns + host_delays_ns(graph) ? excess_ns : 0;
}

// No sample could meet the replays before the first, so only their whole times can tell that they
// were unlike it. A time like those of later replays, or a drift that goes on among them, shows in
// how the samples differ.
double early_change_ns(const GraphTimes& graph) {
  constexpr double kBinShare = 0.01;  // the histogram's resolution
  const MeanAndMax& before = graph.before_sample;
  if (before.weight < 2 || graph.since_sample.bins.empty()) return 0;
  // Without the longest, since the first launch uploads the graph.
  const double mean_ns =
      (before.sum_ns - static_cast<double>(before.max_ns)) / static_cast<double>(before.weight - 1);
  const double noise_ns = kReplayNoiseNs + kBinShare * mean_ns;
  const auto low_ns = static_cast<double>(graph.since_sample.quantile_ns(0.1));
  const auto high_ns = static_cast<double>(graph.since_sample.quantile_ns(0.9));
  const double margin_ns = noise_ns + high_ns - low_ns;
  if (low_ns - margin_ns < mean_ns && mean_ns < high_ns + margin_ns) return 0;
  const double replays = static_cast<double>(graph.replays) * static_cast<double>(before.weight) /
                         static_cast<double>(std::max(before.weight, graph.replay_times.weight));
  return replays * (std::max(high_ns - mean_ns, mean_ns - low_ns) + noise_ns);
}

}  // namespace

double GraphTimes::kernels_per_replay() const {
  // What is filtered by name is counted as that, whether it was within the window or not.
  if (replays > 0 && filtered_replays + filtered_launches == 0)
    return static_cast<double>(kernel_launches) / static_cast<double>(replays);
  return static_cast<double>(all_kernel_launches) /
         static_cast<double>(std::max<uint64_t>(1, all_replays));
}

GraphSelfTime::GraphSelfTime(RunRows rows, const PooledReadings& pools) {
  for (const RunRow& row : rows) {
    if (row.graph == nullptr) continue;
    GraphTimes& graph = graphs_[row.graph];
    // A graph's copies are part of the time between its kernels, timed or not.
    if (row.is_transfer()) continue;
    pools.add_to(row.is_graph() ? graph.whole : graph.kernels, row);
    (row.is_graph() ? graph.replays : graph.kernel_launches) +=
        row.totals->launches - row.outside();
    (row.is_graph() ? graph.all_replays : graph.all_kernel_launches) += row.totals->launches;
    graph.is_cut_short =
        graph.is_cut_short || row.untimed()[Reason::warm_up] + row.untimed()[Reason::max_timed] > 0;
    graph.besides_kernels.merge(row.totals->besides_kernels);
    if (row.is_graph()) {
      graph.replay_times.merge(*row.times);
      // Unrelated graphs tell nothing of one another.
      if (row.graph->mangled.text() != kOtherGraphs)
        graph.before_sample.merge(row.totals->before_sample);
      graph.since_sample.merge(row.totals->since_sample);
      graph.replays_before_update += row.totals->replays_before_update;
      graph.sampled_wholes.merge(row.totals->sample_means);
      graph.has_whole_reason = graph.has_whole_reason || !row.totals->whole_reason.empty();
      graph.filtered_replays += row.untimed()[Reason::name_filter];
      const Variables& settings = row.process->info.settings;
      graph.was_asked_for = settings.contains("include") ||
                            settings.contains(std::string(kReportFilterPrefix) + "include");
    } else {
      graph.filtered_launches += row.untimed()[Reason::name_filter];
      graph.unknown_launches += row.untimed()[Reason::in_graph];
      graph.lost_launches += row.totals->untimed.lost() - row.untimed().lost();
      graph.unsplit_launches += row.totals->untimed[Reason::in_graph];
      graph.has_uncounted =
          graph.has_uncounted || (row.totals->is_lower_bound && !row.is_filtered_out());
    }
  }
  for (auto& [key, graph] : graphs_) settle(graph);
}

void GraphSelfTime::settle(GraphTimes& graph) {
  if (graph.has_unknown() && graph.whole.launches() == 0) leaves_time_out_ = true;
  if (graph.kernels.launches() == 0) {
    const bool is_emptied =
        graph.filtered_launches > 0 && graph.filtered_launches == graph.kernel_launches;
    if (is_emptied && !graph.has_uncounted && !graph.was_asked_for) graph.self_share = 0;
    return;
  }
  const double whole_ns = graph.whole.value().total_ns;
  const double kernels_ns = graph.kernels.value().total_ns;
  graph.unexplained_ns = unexplained_ns(graph);
  if (!graph.has_unlike_samples() && graph.kernels.is_estimated())
    graph.early_change_ns = early_change_ns(graph);
  // Among branches, the kernels add up to more than the whole.
  graph.before_update_ns = std::max(whole_ns, kernels_ns) *
                           static_cast<double>(graph.replays_before_update) /
                           static_cast<double>(std::max<uint64_t>(1, graph.replays));
  const double self_ns = graph.has_unknown() ? whole_ns - kernels_ns : graph.unexplained_ns;
  graph.self_share = self_ns > 0 ? self_ns / whole_ns : 0;
  if (!graph.has_unknown() || graph.besides_kernels.weight > 0) return;
  // Branches overlap, so their kernels' times leave too little of the whole.
  const double unsplit_share = static_cast<double>(graph.unsplit_launches) /
                               static_cast<double>(graph.kernel_launches - graph.filtered_launches);
  graph.self_share = std::max(graph.self_share, unsplit_share);
  if (graph.unknown_launches > graph.unsplit_launches) leaves_time_out_ = true;
}

}  // namespace gtime
