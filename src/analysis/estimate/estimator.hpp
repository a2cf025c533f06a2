#pragma once

#include "analysis/estimate/graph_self_time.hpp"
#include "analysis/estimate/work.hpp"

namespace gtime {

// Gives the GPU time of any row of a run, with an estimate for the launches that were not timed.
struct Estimator {
  explicit Estimator(RunRows rows) : pools(rows), graphs(rows, pools) {}

  void add_to(TimeTotal& total, const RunRow& row) const {
    const uint64_t earlier_launches = total.launches();
    pools.add_to(total, row);
    // What a replay runs uncounted is still in that replay's time.
    if (row.totals->is_lower_bound && !row.is_within_graph()) total.mark_lower_bound();
    if (!row.is_within_graph()) return;
    const GraphTimes& graph = graphs.of(row);
    if (graph.has_unlike_samples()) total.drop_interval();
    const double any_kernel_ns = std::max(graph.before_update_ns, graph.early_change_ns);
    if (any_kernel_ns > 0 && !row.is_transfer() && !row.is_raw()) {
      total.add_graph_error(row.graph, total.launches() - earlier_launches, graph.kernel_launches,
                            any_kernel_ns, graph.early_change_ns);
    }
  }

  PooledReadings pools;
  GraphSelfTime graphs;
};

Work work_of(const RunRow& row, const Estimator& estimator);

// The GPU time of some rows, in which a graph counts only with its self time.
struct SelfTimeTotal {
  TimeTotal total;
  double in_kernels_ns = 0;
  double concurrent_in_kernels_ns = 0;

  void add(const RunRow& row, const Estimator& estimator) {
    const double share = estimator.graphs.self_share(row);
    if (share == 0) return;
    estimator.add_to(total, row);
    if (share == 1) return;
    TimeTotal whole;
    estimator.pools.add_to(whole, row);
    const TimeTotal::Value replays = whole.value();
    in_kernels_ns += (1 - share) * replays.total_ns;
    concurrent_in_kernels_ns += (1 - share) * replays.concurrent_ns;
  }
  TimeTotal::Value value() const {
    TimeTotal::Value value = total.value();
    value.total_ns -= in_kernels_ns;
    value.concurrent_ns = std::max(0.0, value.concurrent_ns - concurrent_in_kernels_ns);
    return value;
  }
};

}  // namespace gtime
