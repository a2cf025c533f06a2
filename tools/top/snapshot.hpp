#pragma once

// The last seconds of a run, as gtime top shows them.

#include "analysis/summary/grouping.hpp"
#include "analysis/summary/ranks.hpp"

namespace gtime::top {

// One process in the period.
struct ProcessRow {
  const Process* process = nullptr;
  std::string_view state;
  std::optional<double> busy;  // the share of its GPUs' time; unknown while nothing is timed
  bool may_overlap = false;    // so that it was busy for at most that
  bool estimated = false;
  double launches_per_s = 0;
  bool has_uncounted = false;  // so that the rate is a lower bound
};

class Snapshot {
 public:
  // Without --last, the period suits the run's flush interval. Throws std::runtime_error.
  Snapshot(const std::vector<std::filesystem::path>& folders, const Settings& settings);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;

  // Kernels and copies.
  std::vector<ReportLine> lines(bool by_rank) const;
  // A line for each, if the settings had --by op.
  std::vector<ReportLine> operators() const;
  double period_ns() const { return std::max(1.0, run.last->ns()); }

  const Run run;
  const std::vector<RunRow> rows;
  const Estimator estimator;
  const Ranks ranks;
  std::vector<ProcessRow> processes;  // those in trouble first, and then by rank
};

}  // namespace gtime::top
