#include "graph/clone.hpp"

namespace gtime {

MemoryReservation::MemoryReservation(Use use, uint64_t bytes, const Settings& settings)
    : use_(use), bytes_(bytes) {
  if ((reserved_bytes_[use] += bytes) <= settings.graph_memory_bytes / 2) return;
  reserved_bytes_[use] -= bytes;
  throw CannotInstrument{WholeReason::memory_cap};
}

bool MemoryReservation::is_nearly_full(Use use, const Settings& settings) {
  return reserved_bytes_[use] > settings.graph_memory_bytes / 2 / 4 * 3;
}

GraphClone::GraphClone(GraphEditor& owner, GraphHandle source, const GraphLayout& layout,
                       std::span<const NodeHandle> nodes)
    : editor(owner), graph_(owner.clone(source), {&owner}), nodes_(nodes.size()) {
  for (size_t level = 0; level < layout.levels.size(); ++level) {
    GraphHandle clone = graph_of(layout, level);
    for (uint32_t i = layout.levels[level].begin; i < layout.levels[level].end; ++i) {
      nodes_[i] = editor.find_in_clone(nodes[i], clone);
    }
  }
}

GraphHandle GraphClone::graph_of(const GraphLayout& layout, size_t level) const {
  return level == 0 ? graph() : editor.child_of(nodes_[layout.levels[level].parent]);
}

void GraphClone::replace_child(GraphReader& reader, uint32_t index, GraphHandle child,
                               const Pairing& pairing) {
  editor.set_child(nodes_[index], child);
  const GraphLayout replaced = read_layout(reader, editor.child_of(nodes_[index]));
  if (replaced.nodes.size() != pairing.indices.size()) throw CannotInstrument();
  for (size_t i = 0; i < pairing.indices.size(); ++i) {
    nodes_[pairing.indices[i]] = replaced.nodes[i].handle;
  }
}

}  // namespace gtime
