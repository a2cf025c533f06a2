#include "graph/copy.hpp"

namespace gtime {

MemoryClaim::MemoryClaim(Use use, uint64_t bytes, const Settings& settings)
    : use_(use), bytes_(bytes) {
  if ((claimed_bytes_[use] += bytes) <= settings.graph_memory_bytes / 2) return;
  claimed_bytes_[use] -= bytes;
  throw WholeOnly{WholeReason::memory_cap};
}

bool MemoryClaim::is_nearly_full(Use use, const Settings& settings) {
  return claimed_bytes_[use] > settings.graph_memory_bytes / 2 / 4 * 3;
}

GraphCopy::GraphCopy(GraphCopier& owner, GraphHandle source, const Layout& layout,
                     std::span<const NodeHandle> nodes)
    : copier(owner), graph_(owner.clone(source), {&owner}), nodes_(nodes.size()) {
  for (size_t level = 0; level < layout.levels.size(); ++level) {
    GraphHandle clone = graph_of(layout, level);
    for (uint32_t i = layout.levels[level].begin; i < layout.levels[level].end; ++i) {
      nodes_[i] = copier.find_in_clone(nodes[i], clone);
    }
  }
}

GraphHandle GraphCopy::graph_of(const Layout& layout, size_t level) const {
  return level == 0 ? graph() : copier.child_of(nodes_[layout.levels[level].parent]);
}

void GraphCopy::replace_child(GraphReader& reader, uint32_t place, GraphHandle child,
                              const Pairing& pairing) {
  copier.set_child(nodes_[place], child);
  const Layout replaced = read_layout(reader, copier.child_of(nodes_[place]));
  if (replaced.nodes.size() != pairing.places.size()) throw WholeOnly();
  for (size_t i = 0; i < pairing.places.size(); ++i) {
    nodes_[pairing.places[i]] = replaced.nodes[i].handle;
  }
}

}  // namespace gtime
