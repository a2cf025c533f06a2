#pragma once

// Works out all that a report says of a run, whatever its format.

#include <optional>
#include <string>
#include <vector>

#include "analysis/findings/findings.hpp"
#include "analysis/summary/origin_tree.hpp"
#include "analysis/summary/ranks.hpp"
#include "analysis/summary/utilization.hpp"
#include "config/settings.hpp"

namespace gtime {

struct Slowdown {
  double fraction = 0;  // of the time that the program would have been active without gtime
  Overhead overhead;
  bool is_lower_bound = false;
};

// No value until the process has been active.
std::optional<Slowdown> slowdown_of(const Overhead& overhead);

struct Summary {
  // Sorted as the view asks, and not yet cut to its top. A graph's total is only its self time.
  std::vector<ReportLine> lines;
  std::vector<ReportLine> graphs;     // with their whole totals, even if the filters left them out
  std::vector<ReportLine> filtered;   // kernels and graphs, as far as the filters left them out
  std::vector<ReportLine> transfers;  // copies and memsets, which are in none of the above or below
  std::vector<ReportLine> filtered_transfers;
  ReportLine all_transfers;
  std::vector<OriginNode> origins;
  std::vector<DeviceUtilization> utilizations;
  std::vector<Finding> findings;
  Ranks ranks;
  Counts counts;                 // of kernels and of replays
  uint64_t kernel_launches = 0;  // that no filter left out, and with no replay beside its kernels
  LaunchLatency latency;
  Work work;
  std::optional<Slowdown> slowdown;
  std::optional<double> total_ns;
  std::optional<double> total_ci95_ns;
  double reading_error_ns = 0;  // these two as in Times
  double concurrent_ns = 0;
  bool lower_bound = false;           // some kernel has no time to estimate from
  std::vector<std::string> warnings;  // the run's, and what follows from its counts
  // Too slight to trouble a person with: the footer's counts tell them enough.
  std::vector<std::string> slight_warnings;

  bool is_estimated() const { return counts.untimed.estimated() > 0; }
  bool is_noticeably_estimated() const { return counts.is_noticeably_estimated(); }
};

Summary summarize(const Run& run, const View& view);

// Only its tree, for a run whose launches have been attributed.
std::vector<OriginNode> summarize_origins(const Run& run, const std::set<Dimension>& by);

// The last step of summarize(), which fills in the warnings: the run's own, and those that follow
// from its counts.
void add_warnings(Summary& summary, const Run& run, const View& view);

}  // namespace gtime
