#pragma once

// Groups a run's rows into the lines of a report, as --by asks, and sorts them.

#include <set>

#include "analysis/estimate/estimator.hpp"
#include "analysis/summary/report_line.hpp"
#include "config/settings.hpp"

namespace gtime {

// A graph's whole total goes with only its replays within the range and the window.
enum class GraphTotal { self, whole };

std::vector<ReportLine> lines_of(RunRows rows, const Estimator& estimator,
                                 const std::set<Dimension>& by,
                                 GraphTotal graph_total = GraphTotal::self);
void sort_lines(std::vector<ReportLine>& lines, SortKey key);

Counts counts_of(const RunRow& row);
void add_resources(std::optional<MaxResources>& known, const RunRow& row);

// Adds up rows of any kernels, counting no time twice.
class Subtotal {
 public:
  void add(const RunRow& row, const Estimator& estimator);
  // Its times have only a total and a mean.
  ReportLine line() const;

 private:
  ReportLine line_;
  SelfTimeTotal time_;
  // In the total: replays that do not count as launches, and the launches whose time they hold.
  uint64_t replays_ = 0;
  uint64_t in_replays_ = 0;
};

}  // namespace gtime
