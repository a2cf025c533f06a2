#include "graph/graph_counters.hpp"

#include <map>

namespace gtime {

GraphCounters::GraphCounters(LaunchCache& cache, const CachedLaunch& graph,
                             const GraphLayout& layout, Seen& seen) {
  // A model's layers repeat a few kernels many times.
  std::map<std::tuple<const GraphKernel*, Shape, uint32_t>, Kernel> known;
  for (uint32_t index = 0; index < layout.nodes.size(); ++index) {
    const GraphNode& node = layout.nodes[index];
    if (node.kind != NodeKind::kernel) continue;
    const auto [entry, is_new] = known.try_emplace({node.kernel.get(), node.shape, node.stack});
    if (is_new) {
      const auto [kernel, cached] = cache.find_row_in_graph(
          graph, node.kernel->name, node.kernel->resources, node.shape, node.stack);
      entry->second = {0, cached, &seen[kernel]};
    }
    kernels_.emplace_back(entry->second).index = index;
    has_admitted_ = has_admitted_ || !entry->second.cached.excluded;
  }
}

}  // namespace gtime
