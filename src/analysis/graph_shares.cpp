#include "analysis/graph_shares.hpp"

#include <algorithm>

namespace gtime {

GraphShares::GraphShares(const std::vector<Part>& parts, const Pools& pools) {
  for (const Part& part : parts) {
    if (part.graph == nullptr) continue;
    Graph& graph = graphs_[part.graph];
    pools.add_to(part.is_graph() ? graph.whole : graph.kernels, part);
    (part.is_graph() ? graph.replays : graph.kernel_launches) += part.totals->launches;
    graph.has_unknown = graph.has_unknown || part.untimed[Reason::in_graph] > 0;
  }
  for (auto& [key, graph] : graphs_) {
    leaves_time_out_ = leaves_time_out_ || (graph.has_unknown && graph.whole.launches() == 0);
    if (graph.kernels.launches() == 0) continue;
    const double whole_ns = graph.whole.value().total_ns;
    graph.own_share = graph.has_unknown && whole_ns > 0
                          ? std::max(0.0, 1 - graph.kernels.value().total_ns / whole_ns)
                          : 0;
  }
}

double GraphShares::kernels_per_replay(const Part& part) const {
  const Graph& graph = graphs_.at(part.graph);
  return static_cast<double>(graph.kernel_launches) / static_cast<double>(graph.replays);
}

}  // namespace gtime
