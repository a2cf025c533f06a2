#pragma once

// The tree of ranges and call sites under which --by range and --by site put a run's kernels.

#include "analysis/sites/call_sites.hpp"
#include "analysis/summary/grouping.hpp"

namespace gtime {

struct OriginNode {
  enum class Kind { range, no_range, site };

  std::optional<size_t> parent;  // an earlier one
  Kind kind = Kind::range;
  std::string_view domain;
  std::string_view label;
  CallSite site;           // empty if it is unknown
  std::string short_file;  // as much of the end of the site's path as tells it from the others

  CallTotal visits;  // of a range, with their wall time

  // Of all that lies under it.
  ReportLine kernels;
  ReportLine transfers;

  // As --range takes it, or as tables show a site.
  std::string text() const;
};

struct OriginTree {
  std::vector<OriginNode> origins;
  std::vector<std::string> warnings;
};

// Sets each row's origin. Processes share the nodes that have the same labels or the same site.
OriginTree build_origin_tree(const Run& run, std::vector<RunRow>& rows,
                             const std::set<Dimension>& by);
void add_up_origins(std::vector<OriginNode>& origins, RunRows rows, const Estimator& estimator);

// The texts of the ranges from the root down to this node.
std::vector<std::string> range_path(const std::vector<OriginNode>& origins, size_t origin);

}  // namespace gtime
