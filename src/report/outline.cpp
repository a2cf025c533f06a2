// Orders the lines of a report's table as a tree, under their ranges and call sites.

#include <algorithm>
#include <map>

#include "report/text_table.hpp"

namespace gtime {
namespace {

// Deeper entries are drawn at this depth, to leave room for their names.
constexpr size_t kDeepestDrawn = 12;

struct OutlineNode {
  const ReportLine* line = nullptr;
  std::optional<size_t> origin;
};
using OutlineChildren = std::map<std::optional<size_t>, std::vector<OutlineNode>>;

double weight_of(const ReportLine& line, SortKey sort) {
  if (sort == SortKey::launches) return static_cast<double>(line.counts.launches);
  return line.times ? line.times->total_ns : -1;
}

// Largest first, and so a parent before its children.
std::vector<size_t> ranked_origins(const std::vector<OriginNode>& origins,
                                   ReportLine OriginNode::*subtotal, SortKey sort) {
  std::vector<size_t> ranked;
  for (size_t at = 0; at < origins.size(); ++at) {
    if ((origins[at].*subtotal).has_rows) ranked.push_back(at);
  }
  std::ranges::stable_sort(ranked, std::greater(),
                           [&](size_t at) { return weight_of(origins[at].*subtotal, sort); });
  return ranked;
}

std::vector<OutlineEntry> walk_outline(OutlineChildren children,
                                       const std::vector<OriginNode>& origins) {
  struct Level {
    std::span<const OutlineNode> rest;
    std::string indent;
  };
  std::vector<OutlineEntry> entries;
  for (std::vector<Level> levels = {{children[std::nullopt], ""}}; !levels.empty();) {
    Level& level = levels.back();
    if (level.rest.empty()) {
      levels.pop_back();
      continue;
    }
    const OutlineNode& node = level.rest.front();
    level.rest = level.rest.subspan(1);
    const bool is_root = levels.size() == 1;
    entries.push_back(
        {node.line, is_root ? "" : level.indent + (level.rest.empty() ? "└ " : "├ ")});
    if (!node.origin) continue;
    const std::string text = origins[*node.origin].text();
    entries.back().heading = text.empty() ? "[no label]" : text;
    const bool indents = !is_root && levels.size() <= kDeepestDrawn;
    std::string indent = level.indent + (!indents ? "" : level.rest.empty() ? "  " : "│ ");
    levels.push_back({children[node.origin], std::move(indent)});
  }
  return entries;
}

}  // namespace

Outline outline_of(std::span<const ReportLine> shown, const std::vector<OriginNode>& origins,
                   ReportLine OriginNode::*subtotal, size_t max_origins, SortKey sort) {
  std::vector<bool> is_shown(origins.size());
  const auto show = [&](std::optional<size_t> at) {
    for (; at; at = origins[*at].parent) is_shown[*at] = true;
  };
  std::vector<size_t> ranked = ranked_origins(origins, subtotal, sort);
  for (size_t rank = 0; rank < std::min(max_origins, ranked.size()); ++rank) show(ranked[rank]);
  for (const ReportLine& line : shown) show(line.origin);
  const size_t hidden = std::erase_if(ranked, [&](size_t at) { return !is_shown[at]; });
  if (sort == SortKey::name) {
    std::ranges::stable_sort(ranked, {}, [&](size_t at) { return origins[at].text(); });
  }

  OutlineChildren children;
  for (const size_t at : ranked)
    children[origins[at].parent].push_back({&(origins[at].*subtotal), at});
  for (const ReportLine& line : shown) children[line.origin].push_back({&line});
  return {walk_outline(std::move(children), origins), hidden};
}

}  // namespace gtime
