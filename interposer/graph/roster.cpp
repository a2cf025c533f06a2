#include "graph/roster.hpp"

#include <map>

namespace gtime {

Roster::Roster(SiteCache& cache, const Site& graph, const Layout& layout) {
  // A model's layers repeat a few kernels many times.
  std::map<std::pair<const GraphKernel*, Shape>, Tally> known;
  for (uint32_t place = 0; place < layout.nodes.size(); ++place) {
    const GraphNode& node = layout.nodes[place];
    if (node.kind != NodeKind::kernel) continue;
    const auto [entry, is_new] = known.try_emplace({node.kernel.get(), node.shape});
    if (is_new) {
      KernelState& kernel = cache.session.catalog.kernel(node.kernel->name);
      entry->second = cache.tally_in_graph(graph, kernel, node.shape);
    }
    members_.push_back({place, entry->second});
    has_admitted_ = has_admitted_ || !entry->second.excluded;
  }
}

}  // namespace gtime
