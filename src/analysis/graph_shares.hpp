#pragma once

#include "analysis/parts.hpp"

namespace gtime {

// Counts a graph's time once: in its kernels' rows as far as their times are known, and otherwise
// in its own.
class GraphShares {
 public:
  GraphShares(const std::vector<Part>& parts, const Pools& pools);

  // For a graph's part: the share of its time that stays its own. It is 0 if every kernel that the
  // filters leave has a time, since the gaps and copies between kernels are in no table.
  double own_share(const Part& graph) const { return graphs_.at(graph.graph).own_share; }
  bool has_unknown_kernels(const Part& graph) const { return graphs_.at(graph.graph).has_unknown; }
  // Of all the graph's replays, on any stream.
  double kernels_per_replay(const Part& graph) const;
  // Whether some kernel's time is in no row at all.
  bool leaves_time_out() const { return leaves_time_out_; }

 private:
  struct Graph {
    TimeTotal whole;
    TimeTotal kernels;
    uint64_t replays = 0;
    uint64_t kernel_launches = 0;
    bool has_unknown = false;
    double own_share = 1;
  };

  std::map<const Kernel*, Graph> graphs_;
  bool leaves_time_out_ = false;
};

}  // namespace gtime
