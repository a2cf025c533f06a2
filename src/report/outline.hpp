#pragma once

// Puts a table's lines in the order in which they are shown, under their ranges and sites.

#include <span>

#include "analysis/summary/summary.hpp"

namespace gtime {

struct OutlineEntry {
  const Line* line = nullptr;
  std::string twigs;                   // what is drawn before its name
  std::optional<std::string> heading;  // for a branch
};

struct Outline {
  std::vector<OutlineEntry> entries;
  size_t hidden_branches = 0;
};

// It has all of `shown`, which is sorted, with the branches that they are under; and the
// `max_branches` largest branches. `subtotal` chooses a branch's kernels or its copies.
Outline outline_of(std::span<const Line> shown, const std::vector<Branch>& branches,
                   Line Branch::*subtotal, size_t max_branches, SortKey sort);

}  // namespace gtime
