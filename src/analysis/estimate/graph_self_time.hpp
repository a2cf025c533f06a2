#pragma once

#include "analysis/estimate/pooled_readings.hpp"

namespace gtime {

// Works out each graph's self time: the part of its replays' time that is not in its kernels' rows.
// So that time is counted once, in the kernels' rows as far as their times are known, and otherwise
// in the graph's.
class GraphSelfTime {
 public:
  GraphSelfTime(RunRows rows, const PooledReadings& pools);

  // For a graph's row: the share of its time that is self time. It is 0 if every kernel that the
  // filters leave has a time, since the gaps and copies between kernels are in no table.
  double self_share(const RunRow& graph) const { return graphs_.at(graph.graph).self_share; }
  bool has_unknown_kernels(const RunRow& graph) const {
    return graphs_.at(graph.graph).has_unknown();
  }
  // Of all the graph's replays, on any stream.
  double kernels_per_replay(const RunRow& graph) const;
  // A replay's time between its kernels; 0 unless all of those have times and no branches.
  double besides_kernels_ns(const RunRow& row) const {
    const Graph& graph = graphs_.at(row.graph);
    const bool is_known =
        !graph.has_unknown() && graph.filtered_launches == 0 && graph.besides_kernels.weight > 0;
    return is_known ? graph.besides_kernels.mean_ns() : 0;
  }
  // Whether the replays as a whole took another time than the samples would have it.
  bool has_unlike_samples(const RunRow& row) const {
    return graphs_.at(row.graph).unexplained_ns != 0;
  }
  // Whether some kernel's time is in no row at all.
  bool leaves_time_out() const { return leaves_time_out_; }

 private:
  struct Graph {
    TimeTotal whole;
    TimeTotal kernels;
    Distribution replay_times;
    uint64_t all_replays = 0;
    uint64_t all_kernel_launches = 0;
    uint64_t replays = 0;  // this and the counts below it are within the range and the window
    uint64_t kernel_launches = 0;
    uint64_t filtered_launches = 0;  // by name
    uint64_t unknown_launches = 0;
    uint64_t unsplit_launches = 0;  // of those, in replays that could not have been sampled
    MeanAndMax besides_kernels;
    bool was_asked_for = false;  // by an --include that its name matches
    bool is_cut_short = false;   // by --skip or --max-timed, unlike the graph's own row
    double unexplained_ns = 0;
    double self_share = 1;

    bool has_unknown() const { return unknown_launches > 0; }
  };

  void settle(Graph& graph);
  static double unexplained_ns(const Graph& graph);

  std::map<const Kernel*, Graph> graphs_;
  bool leaves_time_out_ = false;
};

}  // namespace gtime
