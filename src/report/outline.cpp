#include "report/outline.hpp"

#include <algorithm>
#include <map>

namespace gtime {
namespace {

// Deeper entries are drawn at this depth, to leave room for their names.
constexpr size_t kDeepestDrawn = 12;

struct OutlineNode {
  const Line* line = nullptr;
  std::optional<size_t> branch;
};
using OutlineChildren = std::map<std::optional<size_t>, std::vector<OutlineNode>>;

double weight_of(const Line& line, SortKey sort) {
  if (sort == SortKey::launches) return static_cast<double>(line.counts.launches);
  return line.times ? line.times->total_ns : -1;
}

// Largest first, and so a parent before its children.
std::vector<size_t> ranked_branches(const std::vector<Branch>& branches, Line Branch::*subtotal,
                                    SortKey sort) {
  std::vector<size_t> ranked;
  for (size_t at = 0; at < branches.size(); ++at) {
    if ((branches[at].*subtotal).counts.launches > 0) ranked.push_back(at);
  }
  std::ranges::stable_sort(ranked, std::greater(),
                           [&](size_t at) { return weight_of(branches[at].*subtotal, sort); });
  return ranked;
}

std::vector<OutlineEntry> walk_outline(OutlineChildren children,
                                       const std::vector<Branch>& branches) {
  struct Level {
    std::span<const OutlineNode> rest;
    std::string stems;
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
    entries.push_back({node.line, is_root ? "" : level.stems + (level.rest.empty() ? "└ " : "├ ")});
    if (!node.branch) continue;
    const std::string text = branches[*node.branch].text();
    entries.back().heading = text.empty() ? "[no label]" : text;
    const bool indents = !is_root && levels.size() <= kDeepestDrawn;
    std::string stems = level.stems + (!indents ? "" : level.rest.empty() ? "  " : "│ ");
    levels.push_back({children[node.branch], std::move(stems)});
  }
  return entries;
}

}  // namespace

Outline outline_of(std::span<const Line> shown, const std::vector<Branch>& branches,
                   Line Branch::*subtotal, size_t max_branches, SortKey sort) {
  std::vector<bool> is_shown(branches.size());
  const auto show = [&](std::optional<size_t> at) {
    for (; at; at = branches[*at].parent) is_shown[*at] = true;
  };
  std::vector<size_t> ranked = ranked_branches(branches, subtotal, sort);
  for (size_t rank = 0; rank < std::min(max_branches, ranked.size()); ++rank) show(ranked[rank]);
  for (const Line& line : shown) show(line.branch);
  const size_t hidden = std::erase_if(ranked, [&](size_t at) { return !is_shown[at]; });
  if (sort == SortKey::name) {
    std::ranges::stable_sort(ranked, {}, [&](size_t at) { return branches[at].text(); });
  }

  OutlineChildren children;
  for (const size_t at : ranked)
    children[branches[at].parent].push_back({&(branches[at].*subtotal), at});
  for (const Line& line : shown) children[line.branch].push_back({&line});
  return {walk_outline(std::move(children), branches), hidden};
}

}  // namespace gtime
