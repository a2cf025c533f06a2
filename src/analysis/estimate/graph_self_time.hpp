#pragma once

#include "analysis/estimate/pooled_readings.hpp"

namespace gtime {

// What the rows of one graph and of its kernels add up to.
struct GraphTimes {
  TimeTotal whole;
  TimeTotal kernels;
  Distribution replay_times;
  MeanAndMax before_sample;  // these two are as in RowTotals
  Histogram since_sample;
  uint64_t all_replays = 0;
  uint64_t all_kernel_launches = 0;
  uint64_t replays = 0;  // this and the counts below it are within the range and the window
  uint64_t kernel_launches = 0;
  uint64_t replays_before_update = 0;
  uint64_t filtered_launches = 0;  // by name
  uint64_t filtered_replays = 0;
  uint64_t unknown_launches = 0;
  uint64_t unsplit_launches = 0;  // of those, in replays that could not have been sampled
  uint64_t lost_launches = 0;     // of those too
  bool has_uncounted = false;     // launches of kernels that no filter leaves out
  MeanAndMax besides_kernels;     // without branches
  SampleMeans sampled_wholes;     // with them
  bool has_whole_reason = false;  // other than too few replays
  bool was_asked_for = false;     // by an --include that its name matches
  bool is_cut_short = false;      // by --skip or --max-timed, unlike the graph's own row
  double unexplained_ns = 0;      // by which the replays took longer than the samples would have it
  double before_update_ns = 0;    // which the kernels may have shared in any way
  double early_change_ns = 0;     // by which the replays before the first sample may be unlike it
  // It is 0 if every kernel that the filters leave has a time, since the gaps and copies between
  // kernels are no kernel's time.
  double self_share = 1;

  bool has_unknown() const { return unknown_launches > 0 || has_uncounted; }
  // Kernels whose times were lost would have had them with no more replays.
  bool had_few_replays() const {
    return !has_whole_reason && (has_uncounted || unknown_launches > lost_launches);
  }
  bool has_unlike_samples() const { return unexplained_ns != 0; }
  bool has_changed_before_sample() const { return before_update_ns + early_change_ns > 0; }
  // A replay is no launch beside its kernels' launches, but stands for them if they are not shown.
  bool counts_replays() const {
    return kernel_launches == filtered_launches && !has_uncounted && self_share > 0;
  }
  double kernels_per_replay() const;
};

// Works out each graph's self time: the part of its replays' time that is not in its kernels' rows.
// So that time is counted once, in the kernels' rows as far as their times are known, and otherwise
// in the graph's.
class GraphSelfTime {
 public:
  GraphSelfTime(RunRows rows, const PooledReadings& pools);

  // Of the graph that the row is within, or has the replays of.
  const GraphTimes& of(const RunRow& row) const { return graphs_.at(row.graph); }
  // The share of a row's time that is in no other row.
  double self_share(const RunRow& row) const { return row.is_graph() ? of(row).self_share : 1; }
  // Whether the row's launches count in a sum over all kernels.
  bool counts_as_launches(const RunRow& row) const {
    return !row.is_graph() || of(row).counts_replays();
  }
  // Whether some kernel's time is in no row at all.
  bool leaves_time_out() const { return leaves_time_out_; }

 private:
  void settle(GraphTimes& graph);

  std::map<const Kernel*, GraphTimes> graphs_;
  bool leaves_time_out_ = false;
};

}  // namespace gtime
