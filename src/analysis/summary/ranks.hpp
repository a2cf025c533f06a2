#pragma once

// Compares the ranks of a job, to find the stragglers that hold up the others.
// docs/reference/jobs.md gives the rules.

#include "analysis/estimate/estimator.hpp"
#include "names/kernel_kinds.hpp"

namespace gtime {

// For each row, whether it is one, or a graph that has one's time in its own.
std::vector<bool> find_collectives(RunRows rows);

struct RankLoad {
  int32_t rank = 0;
  std::vector<const Process*> processes;
  double compute_ns = 0;  // in all kernels but collectives
  double margin_ns = 0;   // by which that may be off
  double collective_ns = 0;
  bool estimated = false;
};

// One rank's figure, and the median of the others'.
struct VersusOthers {
  double own = 0;
  double usual = 0;
  double excess() const { return own - usual; }
};

struct Straggler {
  enum class Kind { slower_launches, more_work, waits_least };
  struct Culprit {
    KernelKey kernel;
    VersusOthers mean_ns;
    VersusOthers launches;
  };

  RankLoad load;
  Kind kind = Kind::slower_launches;
  double lost_ns = 0;  // what it holds the others up by
  double share = 0;    // of a usual rank's time
  VersusOthers collective_ns;
  std::optional<Culprit> culprit;
};

struct Ranks {
  int32_t size = 0;                   // of the job; 0 if unknown
  std::vector<RankLoad> loads;        // ascending; empty if no process has a rank
  std::vector<int32_t> missing;       // of those that --ranks leaves
  std::vector<Straggler> stragglers;  // the worst first
};

// With no times, and so no stragglers.
Ranks list_ranks(const Run& run);
Ranks compare_ranks(const Run& run, RunRows rows, const Estimator& estimator);

// "rank 3", "ranks 0, 4-7"; `ranks` ascend.
std::string ranks_text(std::span<const int32_t> ranks);

}  // namespace gtime
