#include "graph/roster.hpp"

#include <map>

namespace gtime {

Roster::Roster(SiteCache& cache, const Site& graph, const Layout& layout, Seen& seen) {
  // A model's layers repeat a few kernels many times.
  std::map<std::tuple<const GraphKernel*, Shape, uint32_t>, Member> known;
  for (uint32_t place = 0; place < layout.nodes.size(); ++place) {
    const GraphNode& node = layout.nodes[place];
    if (node.kind != NodeKind::kernel) continue;
    const auto [entry, is_new] = known.try_emplace({node.kernel.get(), node.shape, node.stack});
    if (is_new) {
      KernelState& kernel = cache.session.catalog.kernel(node.kernel->name);
      entry->second = {0, cache.tally_in_graph(graph, kernel, node.shape, node.stack),
                       &seen[&kernel]};
      if (const std::optional<Resources>& taken = node.kernel->resources) {
        cache.session.catalog.add_resources(
            {kernel.id, graph.lease->context->info.device.id, *taken});
      }
    }
    members_.emplace_back(entry->second).place = place;
    has_admitted_ = has_admitted_ || !entry->second.tally.excluded;
  }
}

}  // namespace gtime
