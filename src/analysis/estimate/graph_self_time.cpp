#include "analysis/estimate/graph_self_time.hpp"

#include <algorithm>

namespace gtime {
namespace {

// A bound that the slowest tenth does not move: on an idle stream, a replay's reading includes any
// delay of the host.
double min_mean_ns(const Distribution& times) {
  constexpr int kSlices = 10;
  double sum_ns = 0;
  for (int slice = 0; slice < kSlices; ++slice) {
    sum_ns += static_cast<double>(times.quantile_ns(static_cast<double>(slice) / kSlices));
  }
  return sum_ns / kSlices;
}

}  // namespace

GraphShares::GraphShares(Parts parts, const Pools& pools) {
  for (const Part& part : parts) {
    if (part.graph == nullptr) continue;
    Graph& graph = graphs_[part.graph];
    pools.add_to(part.is_graph() ? graph.whole : graph.kernels, part);
    (part.is_graph() ? graph.replays : graph.kernel_launches) +=
        part.totals->launches - part.outside();
    (part.is_graph() ? graph.all_replays : graph.all_kernel_launches) += part.totals->launches;
    graph.is_cut_short = graph.is_cut_short ||
                         part.untimed()[Reason::warm_up] + part.untimed()[Reason::max_timed] > 0;
    graph.besides_kernels.merge(part.totals->besides_kernels);
    if (part.is_graph()) {
      graph.replay_times.merge(*part.times);
      const Variables& settings = part.process->info.settings;
      graph.was_asked_for =
          settings.contains("include") || settings.contains(std::string(kOnReading) + "include");
    } else {
      graph.filtered_launches += part.untimed()[Reason::name_filter];
      graph.unknown_launches += part.untimed()[Reason::in_graph];
      graph.unsplit_launches += part.totals->untimed[Reason::in_graph];
    }
  }
  for (auto& [key, graph] : graphs_) settle(graph);
}

void GraphShares::settle(Graph& graph) {
  if (graph.has_unknown() && graph.whole.launches() == 0) leaves_time_out_ = true;
  if (graph.kernels.launches() == 0) {
    const bool is_emptied =
        graph.filtered_launches > 0 && graph.filtered_launches == graph.kernel_launches;
    if (is_emptied && !graph.was_asked_for) graph.own_share = 0;
    return;
  }
  const double whole_ns = graph.whole.value().total_ns;
  graph.unexplained_ns = unexplained_ns(graph);
  const double own_ns =
      graph.has_unknown() ? whole_ns - graph.kernels.value().total_ns : graph.unexplained_ns;
  graph.own_share = own_ns > 0 ? own_ns / whole_ns : 0;
  if (!graph.has_unknown() || graph.besides_kernels.weight > 0) return;
  // Branches overlap, so their kernels' times leave too little of the whole.
  const double unsplit_share = static_cast<double>(graph.unsplit_launches) /
                               static_cast<double>(graph.kernel_launches - graph.filtered_launches);
  graph.own_share = std::max(graph.own_share, unsplit_share);
  if (graph.unknown_launches > graph.unsplit_launches) leaves_time_out_ = true;
}

double GraphShares::unexplained_ns(const Graph& graph) {
  // What the readings themselves can differ by.
  constexpr double kShareOfWhole = 0.1;
  constexpr double kEachReplayNs = 10'000;
  constexpr double kEachKernelNs = 500;
  if (graph.has_unknown() || graph.is_cut_short || !graph.kernels.is_estimated() ||
      graph.besides_kernels.weight == 0 || graph.whole.launches() != graph.replays) {
    return 0;
  }
  const auto replays = static_cast<double>(graph.replays);
  const TimeTotal::Value whole = graph.whole.value();
  const double sampled_ns =
      graph.kernels.value().total_ns + replays * graph.besides_kernels.mean_ns();
  const double margin_ns = kShareOfWhole * sampled_ns + whole.ci95_ns.value_or(0) +
                           kEachReplayNs * replays +
                           kEachKernelNs * static_cast<double>(graph.kernel_launches);
  const bool is_unlike = sampled_ns > whole.total_ns + margin_ns ||
                         sampled_ns < replays * min_mean_ns(graph.replay_times) - margin_ns;
  return is_unlike ? whole.total_ns - sampled_ns : 0;
}

double GraphShares::kernels_per_replay(const Part& part) const {
  const Graph& graph = graphs_.at(part.graph);
  return static_cast<double>(graph.all_kernel_launches) / static_cast<double>(graph.all_replays);
}

}  // namespace gtime
