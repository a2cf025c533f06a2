#pragma once

// Makes a report's lines from a run's parts.

#include <set>

#include "analysis/estimate/estimator.hpp"
#include "analysis/summary/report_line.hpp"
#include "config/settings.hpp"

namespace gtime {

enum class GraphTotal { own, whole };

std::vector<Line> lines_of(Parts parts, const Basis& basis, const std::set<Dimension>& by,
                           GraphTotal graph_total = GraphTotal::own);
void sort_lines(std::vector<Line>& lines, SortKey key);

Counts counts_of(const Part& part);
void add_resources(std::optional<MostResources>& known, const Part& part);

// Adds up parts of any kernels, counting no time twice.
class Subtotal {
 public:
  void add(const Part& part, const Basis& basis);
  // Its times have only a total and a mean.
  Line line() const;

 private:
  Line line_;
  CountedOnce time_;
};

}  // namespace gtime
