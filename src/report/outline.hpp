#pragma once

// Orders the lines of a report's table as a tree, under their ranges and call sites.

#include <span>

#include "analysis/summary/summary.hpp"

namespace gtime {

struct OutlineEntry {
  const ReportLine* line = nullptr;
  std::string tree_prefix;             // what is drawn before its name
  std::optional<std::string> heading;  // for a range or a site
};

struct Outline {
  std::vector<OutlineEntry> entries;
  size_t hidden_origins = 0;
};

// It has all of `shown`, which is sorted, with the nodes that they are under; and the `max_origins`
// largest nodes. `subtotal` chooses a node's kernels or its copies.
Outline outline_of(std::span<const ReportLine> shown, const std::vector<OriginNode>& origins,
                   ReportLine OriginNode::*subtotal, size_t max_origins, SortKey sort);

}  // namespace gtime
