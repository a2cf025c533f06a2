#include "graph/pairing.hpp"

#include <numeric>

namespace gtime {
namespace {

constexpr uint32_t kUnpaired = UINT32_MAX;

std::vector<uint32_t> all_of(const GraphLayout::Level& level) {
  std::vector<uint32_t> indices(level.end - level.begin);
  std::iota(indices.begin(), indices.end(), level.begin);
  return indices;
}

std::vector<uint32_t> exits_of(const GraphLayout& layout, const GraphLayout::Level& level) {
  std::vector<uint32_t> indices = all_of(level);
  std::erase_if(indices, [&](uint32_t index) { return layout.nodes[index].dependents > 0; });
  return indices;
}

std::optional<Pairing> pair_nodes(const GraphLayout& layout, uint32_t level,
                                  const GraphLayout& update, bool by_edges) {
  Pairing pairing{std::vector<uint32_t>(update.nodes.size(), kUnpaired)};
  std::vector<std::pair<uint32_t, uint32_t>> waiting;
  const auto begin_level = [&](const GraphLayout::Level& ours, const GraphLayout::Level& theirs) {
    const std::vector<uint32_t> left = by_edges ? exits_of(layout, ours) : all_of(ours);
    const std::vector<uint32_t> right = by_edges ? exits_of(update, theirs) : all_of(theirs);
    if (ours.end - ours.begin != theirs.end - theirs.begin || left.size() != right.size()) {
      return false;
    }
    // The driver keeps exit nodes in the order in which they became such, which it does not tell.
    if (by_edges && left.size() > 1) pairing.is_certain = false;
    for (size_t i = 0; i < left.size(); ++i) waiting.emplace_back(left[i], right[i]);
    return true;
  };
  if (!begin_level(layout.levels[level], update.levels[0])) return std::nullopt;
  const bool compares_edges = layout.has_edges && update.has_edges;
  std::vector<bool> taken(layout.nodes.size());
  while (!waiting.empty()) {
    const auto [index, update_index] = waiting.back();
    waiting.pop_back();
    if (pairing.indices[update_index] == index) continue;
    const GraphNode& ours = layout.nodes[index];
    const GraphNode& theirs = update.nodes[update_index];
    if (pairing.indices[update_index] != kUnpaired || taken[index] || ours.kind != theirs.kind ||
        (compares_edges && ours.dependencies.size() != theirs.dependencies.size())) {
      return std::nullopt;
    }
    pairing.indices[update_index] = index;
    taken[index] = true;
    for (size_t i = 0; by_edges && i < ours.dependencies.size(); ++i) {
      waiting.emplace_back(ours.dependencies[i].node, theirs.dependencies[i].node);
    }
    if (ours.kind == NodeKind::child &&
        !begin_level(layout.levels[ours.child_level], update.levels[theirs.child_level])) {
      return std::nullopt;
    }
  }
  return pairing;
}

}  // namespace

std::optional<Pairing> pair_by_order(const GraphLayout& layout, uint32_t level,
                                     const GraphLayout& update) {
  return pair_nodes(layout, level, update, false);
}

std::optional<Pairing> pair_by_edges(const GraphLayout& layout, const GraphLayout& update) {
  return pair_nodes(layout, 0, update, true);
}

}  // namespace gtime
